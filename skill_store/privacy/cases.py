"""Redacting a whole case."""

from skill_store.cases.model import Case
from skill_store.privacy.redaction import Redactor

_STRUCTURE = frozenset({"id", "run", "tool", "time", "status", "verdict", "kind", "source", "path", "skill", "version"})
_NOT_CONTENT = _STRUCTURE | {"runs", "steps", "recorded", "verdicts", "pseudonyms"}


def redacted(case: Case, redactor: Redactor) -> Case:
    """The case with its content redacted. Ids, times and tool names are left, since rows are found by them."""
    records = [case, *case.runs, *case.verdicts, *case.recorded, *(step for run in case.runs for step in run.steps)]
    holders = [holder for record in records for holder in (record.__dict__, record.model_extra) if holder]
    content = [{name: held for name, held in holder.items() if held and name not in _NOT_CONTENT} for holder in holders]
    # Under its own name, a step's short turn would be taken for the name of a user.
    named = [{"turn" if name == "user" else name: held for name, held in own.items()} for own in content]
    named = [own if "turn" in own else renamed for own, renamed in zip(content, named, strict=True)]
    clean = redactor.redact(named)
    if clean is not named:
        for holder, before, after in zip(holders, content, clean, strict=True):
            holder.update(zip(before, after.values(), strict=True))
        case.pseudonyms = sorted(redactor.pseudonyms)
    return case
