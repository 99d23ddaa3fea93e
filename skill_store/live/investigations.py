"""Investigations: what an audit found, and what stays blocked until a person closes it."""

from typing import Any

from skill_store.errors import Conflict, SkillwayError
from skill_store.text.times import now, stamp
from skill_store.workspace import Workspace


def open_investigation(workspace: Workspace, case_id: str, run_id: str, cause: str, blocks: str | None = None) -> None:
    """One finding opens one investigation, and does not open it again once it is closed."""
    with workspace.state.transaction():
        sql = """INSERT OR IGNORE INTO investigations (tenant, time, case_id, run_id, cause, blocks)
                 VALUES (?, ?, ?, ?, ?, ?) RETURNING id"""
        if workspace.state.run(sql, workspace.tenant, stamp(now()), case_id, run_id, cause, blocks):
            workspace.catalog.audit("audit", "opened an investigation", f"case {case_id}", blocks, cause)


def investigations(workspace: Workspace, closed: bool = False) -> list[dict[str, Any]]:
    sql = """SELECT id, time, case_id, run_id, cause, blocks, closed_by, reason FROM investigations
             WHERE tenant = ? AND (? OR closed_by IS NULL) ORDER BY id DESC"""
    return [dict(row) for row in workspace.state.run(sql, workspace.tenant, closed)]


def close_investigation(workspace: Workspace, number: int, actor: str, reason: str) -> None:
    if not reason.strip():
        raise SkillwayError("Closing an investigation takes a reason.")
    with workspace.state.transaction():
        sql = """UPDATE investigations SET closed_by = ?, reason = ?
                 WHERE tenant = ? AND id = ? AND closed_by IS NULL RETURNING case_id, blocks"""
        if not (rows := workspace.state.run(sql, actor, reason, workspace.tenant, number)):
            raise Conflict(f"Investigation {number} is not open.")
        workspace.catalog.audit(actor, "closed an investigation", f"case {rows[0][0]}", rows[0][1], reason)
