"""What people say of a case afterwards. Each is appended with its author and time; nothing is overwritten."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from skill_store.cases.lookup import SELECT, fetch
from skill_store.cases.model import FIX, Case, Verdict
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
) -> Verdict:
    """An expert's conclusion, `correct` or `wrong` on a run, or a run's rating.

    By default the run is the latest that is no repair, since a verdict is about a conclusion.
    `seen` is the revision of the case that its author read. If the case has changed since, nothing is stored.
    """
    case = workspace.store.case(case_id, recorded=False, shared=False)
    if kind != "expert":
        run = _run_id(case, run)
    if kind == "run" and any(each.id == run and each.status in _UNDER_WAY for each in case.runs):
        raise Conflict(f"Run {run} of {case.id!r} has not ended. Judge it later, or give the case's cause.")
    redactor = workspace.redactor(case.pseudonyms)
    value, remedy = redactor.redact([value, remedy])
    # A clock that stepped back must not let an older verdict outrank this one.
    time = time or max(filter(None, (now(), *(verdict.time for verdict in case.verdicts))))
    try:
        verdict = Verdict.model_validate(
            {"kind": kind, "value": value, "run": run, "source": "person", "author": author, "time": time}
        )
    except ValidationError as error:
        raise SkillwayError(explain(error)) from error
    rows: Rows = {"verdicts": [verdict_row(verdict)]}
    if remedy or redactor.real:
        case.remedy, case.pseudonyms = remedy or case.remedy, sorted(redactor.pseudonyms)
        rows["cases"] = [case_row(case)]
    with _unchanged(workspace, case.id, seen) if seen else nullcontext():
        workspace.inbox.append([(case.id, rows)])
    return verdict


@contextmanager
def _unchanged(workspace: Workspace, case_id: str, seen: str) -> Iterator[None]:
    """Both stores are held, so no run can come between the check and the verdict."""
    with workspace.store.open() as db:
        ((_, rows),) = fetch(db, workspace.tenant, [case_id], SELECT, {})
        revision = assemble(case_id, rows, None).revision()
        with workspace.state.transaction():
            if revision != seen or workspace.inbox.has_runs(case_id):
                raise Conflict(f"Case {case_id!r} has changed since you read it. Read it again.")
            yield


def _run_id(case: Case, wanted: str | None) -> str:
    ids = [str(run.id) for run in case.runs]
    if not ids:
        raise NotFound(f"Case {case.id!r} has no run. Give it a conclusion with --cause.")
    if wanted and wanted not in ids:
        raise NotFound(f"Case {case.id!r} has no run {wanted!r}. {suggest(wanted, ids)}")
    return wanted or next((str(run.id) for run in reversed(case.runs) if run.path != FIX), ids[-1])
