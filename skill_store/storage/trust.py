"""Each fix that was made, and the fixes that an operator lets run with no approval.

An attempt is stored before its first write. Trust covers one fix of one skill version. It is used in the same
transaction that counts the attempt, so rivals cannot pass its rate, and it ends in the one that stores a failure.
"""

from collections.abc import Collection
from datetime import timedelta
from typing import Any, NamedTuple

from skill_store.storage.audit import AuditLog
from skill_store.storage.table import LISTED, Table, listed
from skill_store.text.times import now, stamp

_THIS_FIX = "(tenant, skill, version, branch) = (?1, ?2, ?3, ?4)"


class FixId(NamedTuple):
    skill: str
    version: str
    branch: str


class Trust(NamedTuple):
    per_hour: int
    granted_by: str
    after: int
    """The last attempt before it was granted."""


class FixLedger(Table):
    names = ("fix_attempts", "trusted_fixes")

    def trust(self, fix: FixId, per_hour: int, actor: str, reason: str) -> None:
        sql = """INSERT OR REPLACE INTO trusted_fixes
                 VALUES (?, ?, ?, ?, ?, ?, (SELECT coalesce(max(id), 0) FROM fix_attempts))"""
        with self.state.transaction():
            self._rows(sql, *fix, per_hour, actor)
            said = f"{fix.branch}, up to {per_hour} an hour" + f": {reason}" * bool(reason)
            AuditLog(self).add(actor, "trusted a fix", fix.skill, fix.version, said)

    def distrust(self, fix: FixId, actor: str, reason: str) -> bool:
        """Whether it was trusted."""
        with self.state.transaction():
            if ended := bool(self._rows(f"DELETE FROM trusted_fixes WHERE {_THIS_FIX} RETURNING 1", *fix)):
                said = fix.branch + f": {reason}" * bool(reason)
                AuditLog(self).add(actor, "stopped trusting a fix", fix.skill, fix.version, said)
        return ended

    def trust_in(self, fix: FixId) -> Trust | None:
        rows = self._rows(f"SELECT per_hour, granted_by, after FROM trusted_fixes WHERE {_THIS_FIX}", *fix)
        return Trust(*rows[0]) if rows else None

    def may_run(self, fix: FixId, case_id: str) -> Trust | None:
        """Not past its rate, nor while another case's attempt has no outcome: that may be under way, or cut short."""
        if not (trust := self.trust_in(fix)):
            return None
        sql = f"""SELECT count(*) FILTER (WHERE trusted AND time > ?5),
                         count(*) FILTER (WHERE outcome IS NULL AND id > ?6 AND case_id IS NOT ?7)
                  FROM fix_attempts WHERE {_THIS_FIX}"""
        ((this_hour, unfinished),) = self._rows(sql, *fix, stamp(now() - timedelta(hours=1)), trust.after, case_id)
        return trust if this_hour < trust.per_hour and not unfinished else None

    def start(self, fix: FixId, case_id: str, allowed_by: str, trusted: bool = False) -> int:
        sql = """INSERT INTO fix_attempts (tenant, skill, version, branch, time, case_id, allowed_by, trusted)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id"""
        return int(self._rows(sql, *fix, stamp(now()), case_id, allowed_by, trusted)[0][0])

    def finish(self, attempt: int, outcome: str, failed: bool) -> bool:
        """Whether that took trust back."""
        sql = """UPDATE fix_attempts SET outcome = ?3, failed = ?4 WHERE (tenant, id) = (?1, ?2)
                 RETURNING skill, version, branch"""
        with self.state.transaction():
            rows = self._rows(sql, attempt, outcome, failed)
            return failed and any(self.distrust(FixId(*row), "skillway", f"it ended as {outcome}") for row in rows)

    def tally(self, fix: FixId) -> tuple[int, int]:
        """How often this version's fix has worked, and how often it has failed."""
        sql = f"""SELECT count(*) FILTER (WHERE NOT failed), count(*) FILTER (WHERE failed)
                  FROM fix_attempts WHERE {_THIS_FIX}"""
        ((worked, failed),) = self._rows(sql, *fix)
        return worked, failed

    def attempts(self, most: int) -> list[dict[str, Any]]:
        """Latest first. One with no outcome is under way, or was cut short."""
        sql = """SELECT time, case_id, skill, version, branch, allowed_by, trusted, outcome FROM fix_attempts
                 WHERE tenant = ? ORDER BY id DESC LIMIT ?"""
        return [row | {"trusted": bool(row["trusted"])} for row in self._records(sql, most)]

    def forget(self, cases: Collection[str]) -> None:
        """The attempts still count, towards a rate and a record."""
        self._rows(f"UPDATE fix_attempts SET case_id = NULL WHERE tenant = ? AND case_id IN {LISTED}", listed(cases))
