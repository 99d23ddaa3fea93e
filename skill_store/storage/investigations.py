"""Investigations: what an audit found, and what stays blocked until a person closes it."""

from collections.abc import Collection
from typing import Any

from skill_store.errors import Conflict
from skill_store.storage.audit import AuditLog
from skill_store.storage.table import LISTED, Table, listed
from skill_store.text.times import now, stamp


class Investigations(Table):
    names = ("investigations",)

    def open(self, case_id: str, run_id: str, cause: str, blocks: str | None = None) -> None:
        """One finding opens one investigation, and does not open it again once it is closed."""
        sql = """INSERT OR IGNORE INTO investigations (tenant, time, case_id, run_id, cause, blocks)
                 VALUES (?, ?, ?, ?, ?, ?) RETURNING id"""
        with self.state.transaction():
            if self._rows(sql, stamp(now()), case_id, run_id, cause, blocks):
                AuditLog(self).add("audit", "opened an investigation", f"case {case_id}", blocks, cause)

    def listed(self, closed: bool = False) -> list[dict[str, Any]]:
        sql = """SELECT id, time, case_id, run_id, cause, blocks, closed_by, reason FROM investigations
                 WHERE tenant = ? AND (? OR closed_by IS NULL) ORDER BY id DESC"""
        return self._records(sql, closed)

    def blocked(self) -> set[str]:
        """The skill versions and ATV policies that an open investigation keeps from running."""
        return {investigation["blocks"] for investigation in self.listed()}

    def close(self, number: int, actor: str, reason: str) -> None:
        sql = """UPDATE investigations SET closed_by = ?3, reason = ?4
                 WHERE (tenant, id) = (?1, ?2) AND closed_by IS NULL RETURNING case_id, blocks"""
        with self.state.transaction():
            if not (closed := self._rows(sql, number, actor, reason)):
                raise Conflict(f"Investigation {number} is not open.")
            ((case_id, blocks),) = closed
            AuditLog(self).add(actor, "closed an investigation", f"case {case_id}", blocks, reason)

    def forget(self, cases: Collection[str]) -> None:
        """What one blocks stays blocked."""
        sql = "UPDATE investigations SET case_id = 'forgotten ' || id, cause = 'its case was forgotten'"
        self._rows(f"{sql} WHERE tenant = ? AND case_id IN {LISTED}", listed(cases))
