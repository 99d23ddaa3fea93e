"""What people say of a case afterwards. Each is appended with its author and time; nothing is overwritten."""

from datetime import datetime
from typing import Any

from pydantic import ValidationError

from skill_store.cases.model import Case, Verdict
from skill_store.cases.rows import Rows, case_row, verdict_row
from skill_store.errors import NotFound, SkillwayError, explain, suggest
from skill_store.text.times import now
from skill_store.workspace import Workspace


def add_verdict(
    workspace: Workspace,
    case_id: str,
    kind: str,
    value: Any,
    author: str,
    run: str | None = None,
    remedy: str | None = None,
    time: datetime | None = None,
) -> Verdict:
    """An expert's conclusion, `correct` or `wrong` on a run, or a run's rating. By default the run is the latest."""
    case = workspace.store.case(case_id, recorded=False, shared=False)
    if kind != "expert":
        run = _run_id(case, run)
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
    workspace.inbox.append([(case.id, rows)])
    return verdict


def _run_id(case: Case, wanted: str | None) -> str:
    ids = [str(run.id) for run in case.runs]
    if not ids:
        raise NotFound(f"Case {case.id!r} has no run. Give it a conclusion with --cause.")
    if wanted and wanted not in ids:
        raise NotFound(f"Case {case.id!r} has no run {wanted!r}. {suggest(wanted, ids)}")
    return wanted or ids[-1]
