"""Auditing runs: whether every step is there, unaltered, and within policy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic_core import from_json

from skill_store.cases.lookup import CHAINS
from skill_store.cases.model import Case, Run
from skill_store.cases.rows import link
from skill_store.storage.audit import AuditedRuns
from skill_store.storage.investigations import Investigations
from skill_store.workspace import Workspace


@dataclass(frozen=True)
class Audit:
    result: Literal["complete", "incomplete", "against policy", "interrupted", "paused", "without outputs"]
    detail: str = ""


def broken_chains(rows: dict[str, list[Any]]) -> dict[str, str]:
    """For each of one case's runs whose hash chain does not hold, where it breaks."""
    broken, steps = {}, {run_id: list[tuple[int, str, str]]() for run_id, *_ in (*rows["runs"], *rows["steps"])}
    for run_id, *step in rows["steps"]:
        steps[run_id].append(tuple(step))
    heads = {run_id: (length, head) for run_id, length, head in rows["runs"]}
    for run_id, stored in steps.items():
        if problem := _break(stored, heads.get(run_id)):
            broken[run_id] = problem
    return broken


def _break(steps: Sequence[tuple[int, str, str]], end: tuple[int, str] | None) -> str | None:
    head = ""
    for place, (n, stored, body) in enumerate(steps):
        if n != place:
            return f"step {place + 1} is missing"
        try:
            head = link(head, from_json(body))
        except ValueError:
            return f"step {place + 1} is unreadable"
        if head != stored:
            return f"step {place + 1} was altered"
    if not end:
        return "the run's own record is missing"
    return (
        f"step {len(steps) + 1} is missing"
        if len(steps) < end[0]
        else None
        if head == end[1]
        else "its last step was altered"
    )


def _audit(run: Run, broken: str | None) -> Audit:
    if broken:
        return Audit("incomplete", broken)
    if run.status == "awaiting approval":
        return Audit("paused", "it waits for an approval")
    if run.status in ("running", "interrupted", "failed"):
        return Audit("interrupted", "it has not finished")
    approved = False
    for number, step in enumerate(run.steps, 1):
        extra = step.model_extra or {}
        if step.tool and not step.answered and not step.error:
            if run.path:
                return Audit("incomplete", f"step {number} has no observation")
            return Audit("without outputs", "it was imported without them, so it cannot be replayed")
        if extra.get("writes") and not approved:
            return Audit("against policy", f"step {number} wrote with no approval")
        approved = (
            extra["approval"].get("status") == "approved"
            if isinstance(extra.get("approval"), dict)
            else approved and not extra.get("writes")
        )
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
