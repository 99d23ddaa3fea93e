"""Auditing runs: whether every step is there, unaltered, and within policy."""

from dataclasses import dataclass
from typing import Literal

from skill_store.cases.chains import broken_chains
from skill_store.cases.lookup import CHAINS
from skill_store.cases.model import ON_TRUST, Case, Run
from skill_store.storage.audit import AuditedRuns
from skill_store.storage.investigations import Investigations
from skill_store.workspace import Workspace


@dataclass(frozen=True)
class Audit:
    result: Literal["complete", "incomplete", "against policy", "interrupted", "paused", "without outputs"]
    detail: str = ""


def _audit(run: Run, broken: str | None) -> Audit:
    if broken:
        return Audit("incomplete", broken)
    if run.status == "awaiting approval":
        return Audit("paused", "it waits for an approval")
    if run.status in ("running", "interrupted", "failed"):
        return Audit("interrupted", "it has not finished")
    allowed = 0
    for number, step in enumerate(run.steps, 1):
        if step.tool and not step.answered and not step.error:
            if run.path:
                return Audit("incomplete", f"step {number} has no observation")
            return Audit("without outputs", "it was imported without them, so it cannot be replayed")
        if step.writes and not allowed:
            return Audit("against policy", f"step {number} wrote with no approval")
        if step.approval:
            granted = step.approval.get("calls", 1) if step.approval["status"] == "approved" else 0
            allowed = granted + allowed * (step.approval["id"] == ON_TRUST)  # it may come amid approved fixes
        elif step.writes:
            allowed -= 1
    return Audit("complete")


def audit_case(workspace: Workspace, case: Case) -> dict[str, Audit]:
    """By run. One that is incomplete or against policy opens an investigation, and blocks what ran it."""
    [[(_, rows)]] = workspace.store.rows([case.id], CHAINS)
    broken = broken_chains(rows)
    audits = {str(run.id): _audit(run, broken.get(str(run.id))) for run in case.runs}
    for run in case.runs if rows["runs"] else ():  # a case that another tenant shares is that tenant's to audit
        audit = audits[str(run.id)]
        if audit.result in ("incomplete", "against policy"):
            cause, blocks = f"{audit.result}: {audit.detail}", run.version if run.path else None
            Investigations(workspace).open(case.id, str(run.id), cause, blocks)
        AuditedRuns(workspace).note(case.id, str(run.id), audit.result)
    return audits
