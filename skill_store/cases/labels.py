"""What people say of a case afterwards. Each is appended with its author and time; nothing is overwritten."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from skill_store.cases.lookup import SELECT, fetch
from skill_store.cases.model import FIX, READ_FROM_PROSE, TAKEN_BACK, Case, Verdict, agrees
from skill_store.cases.rows import Rows, assemble, case_row, verdict_row
from skill_store.errors import Conflict, NotFound, SkillwayError, explain, suggest
from skill_store.text.times import now
from skill_store.workspace import Workspace

_UNDER_WAY = ("running", "awaiting approval")


def add_verdict(
    workspace: Workspace,
    case_id: str,
    kind: str,
    value: Any,
    author: str,
    run: str | None = None,
    remedy: str | None = None,
    time: datetime | None = None,
    seen: str | None = None,
    source: str = "person",
) -> Verdict:
    """An expert's conclusion, `correct` or `wrong` on a run, or a run's rating.

    By default the run is the latest that is no repair, since a verdict is about a conclusion.
    `seen` is the revision of the case that its author read. If the case has changed since, nothing is stored.
    """
    case, run = _labelled_in(workspace, case_id, run, seen)
    if kind != "expert":
        run = _run_id(case, run)
    if kind == "run" and any(each.id == run and each.status in _UNDER_WAY for each in case.runs):
        raise Conflict(f"Run {run} of {case.id!r} has not ended. Judge it later, or give the case's cause.")
    redactor = workspace.redactor(case.pseudonyms)
    value, remedy = redactor.redact([value, remedy])
    time = time or _after_all(case)
    try:
        verdict = Verdict.model_validate(
            {"kind": kind, "value": value, "run": run, "source": source, "author": author, "time": time}
        )
    except ValidationError as error:
        raise SkillwayError(explain(error)) from error
    rows: Rows = {"verdicts": [verdict_row(verdict)]}
    if value == "correct" and kind == "run" and _contradicts_label(case, run, has_seen_it=bool(seen)):
        rows["verdicts"].append(verdict_row(Verdict(kind="expert", source=TAKEN_BACK, author=author, time=time)))
    if remedy or redactor.real:
        case.remedy, case.pseudonyms = remedy or case.remedy, sorted(redactor.pseudonyms)
        rows["cases"] = [case_row(case)]
    with _unchanged(workspace, case.id, seen, author) if seen else nullcontext():
        workspace.inbox.append([(case.id, rows)])
    return verdict


def take_back(workspace: Workspace, case_id: str, author: str, seen: str | None = None) -> Verdict:
    """Undo the verdict that a case's label rests on. What was said before it stands again."""
    case, _ = _labelled_in(workspace, case_id, None, seen)
    if not (last := case.standing_verdict):
        raise Conflict(f"Case {case.id!r} has no label to take back.")
    said: list[Any] = []
    for each in case.verdicts:
        if (each.kind, each.run) == (last.kind, last.run) and each.source != READ_FROM_PROSE:
            said = [*said, each.value] if each.source != TAKEN_BACK else said[:-1] if each.value else []
    before, time = said[-2] if len(said) > 1 else None, _after_all(case)
    verdict = Verdict(kind=last.kind, run=last.run, value=before, source=TAKEN_BACK, author=author, time=time)
    with _unchanged(workspace, case.id, seen, author) if seen else nullcontext():
        workspace.inbox.append([(case.id, {"verdicts": [verdict_row(verdict)]})])
    return verdict


def as_seen(case: Case) -> str:
    """Its revision, and how many verdicts it has, so that nobody writes over a label that they never saw."""
    return f"{case.revision()}.{len(case.verdicts)}"


def merged_into(workspace: Workspace, case_id: str) -> str | None:
    """The ticket's case, if this trace is now part of one."""
    sql = "SELECT merged_into FROM store.cases WHERE tenant = ? AND case_id = ?"
    return next((row["merged_into"] for row in workspace.store.query(sql, workspace.tenant, case_id)), None)


def copy_id(trace: str, run: str | None) -> str:
    """Of a trace's run, in the case that the trace is part of."""
    return f"{trace}/{str(run).replace('/', '|')}"


def _labelled_in(workspace: Workspace, case_id: str, run: str | None, seen: str | None) -> tuple[Case, str | None]:
    """The case that takes the verdict, and the run's id there."""
    case = workspace.store.case(case_id, recorded=False, shared=False)
    if not (main := merged_into(workspace, case.id)):
        return case, run
    if seen:
        raise Conflict(f"{case.id!r} is now part of the case {main!r}. Read that, and label it there.")
    copy = copy_id(case.id, _run_id(case, run)) if case.runs else None
    return workspace.store.case(main, recorded=False, shared=False), copy


def _after_all(case: Case) -> datetime:
    """A clock that stepped back must not let an older verdict outrank a new one."""
    return max(filter(None, (now(), *(verdict.time for verdict in case.verdicts))))


def _contradicts_label(case: Case, run_id: str | None, has_seen_it: bool) -> bool:
    """Whether calling this run correct overrules a label: one that a person typed, or that the author has seen."""
    said, label = next(run.conclusion for run in case.runs if run.id == run_id), case.deciding_verdict
    if not isinstance(said, dict) or not isinstance(case.expert, dict) or agrees(said, case.expert):
        return False
    return has_seen_it or bool(label and label.source == "person")


@contextmanager
def _unchanged(workspace: Workspace, case_id: str, seen: str, author: str) -> Iterator[None]:
    """Both stores are held, so no run or label can come between the check and the verdict."""
    revision, _, known = seen.partition(".")
    with workspace.store.open() as db:
        ((_, rows),) = fetch(db, workspace.tenant, [case_id], SELECT, {})
        case = assemble(case_id, rows, None)
        with workspace.state.transaction():
            if case.revision() != revision or workspace.inbox.waiting(case_id, "runs"):
                raise Conflict(f"Case {case_id!r} has changed since you read it. Read it again.")
            if known.isdecimal():
                since = [*map(verdict_row, case.verdicts[int(known) :]), *workspace.inbox.waiting(case_id, "verdicts")]
                if other := next((row for row in since if row["kind"] != "rating" and row["author"] != author), None):
                    who = other["author"] or "someone"
                    raise Conflict(f"Case {case_id!r} was labelled by {who} since you read it. Read it again.")
            yield


def _run_id(case: Case, wanted: str | None) -> str:
    ids = [str(run.id) for run in case.runs]
    if not ids:
        raise NotFound(f"Case {case.id!r} has no run. Give it a conclusion with --cause.")
    if wanted and wanted not in ids:
        raise NotFound(f"Case {case.id!r} has no run {wanted!r}. {suggest(wanted, ids)}")
    return wanted or next((str(run.id) for run in reversed(case.runs) if run.path != FIX), ids[-1])
