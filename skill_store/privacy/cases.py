"""Redacting a whole case."""

from skill_store.cases.model import Case
from skill_store.privacy.redaction import Redactor

_STRUCTURE = frozenset({"id", "run", "tool", "time", "status", "verdict", "kind", "source", "path", "skill", "version"})


def redacted(case: Case, redactor: Redactor) -> Case:
    """The case with its content redacted. Ids, times and tool names are left, since rows are found by them."""
    records = [case, *case.runs, *case.verdicts, *case.recorded, *(step for run in case.runs for step in run.steps)]
    fields = [
        (holder, name)
        for record in records
        for holder in (record.__dict__, record.model_extra or {})
        for name, value in holder.items()
        if value and name not in _STRUCTURE and name not in ("runs", "steps", "recorded", "verdicts", "pseudonyms")
    ]
    content = [{name: holder[name]} for holder, name in fields]
    clean = redactor.redact(content)
    if clean is not content:
        for (holder, name), value in zip(fields, clean, strict=True):
            (holder[name],) = value.values()
        case.pseudonyms = sorted(redactor.pseudonyms)
    return case
