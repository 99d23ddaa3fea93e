"""How far a case's repair has come, for whoever did not decide it. Its values are redacted."""

from typing import NamedTuple

from skill_store.cases.model import FIX, Status
from skill_store.live.approvals import Approval, Approvals
from skill_store.workspace import Workspace


class Progress(NamedTuple):
    status: Status
    answer: str
    waits_for: Approval | None = None


def progress(workspace: Workspace, case_id: str) -> Progress | None:
    """None where no fix was proposed."""
    waiting = Approvals(workspace).listed()
    case = workspace.store.case(case_id, recorded=False, shared=False)
    if not (run := next((run for run in reversed(case.runs) if run.path == FIX), None)):
        return None
    if approval := next((each for each in waiting if each.run_id == run.id), None):
        return Progress("awaiting approval", f"Its fix waits for approval {approval.id}.", approval)
    unfinished = f"Its repair is under way, or was cut short. `skillway cases show {case.id}` has its calls."
    return Progress(run.status, run.answer or unfinished)
