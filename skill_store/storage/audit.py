"""Who did what and why, and how each audited run was found."""

from collections.abc import Collection
from typing import Any

from skill_store.errors import SkillwayError
from skill_store.storage.table import LISTED, Table, listed
from skill_store.text.times import now, stamp

NEED_A_REASON = ("overrode the gate", "closed an investigation")
"""The decisions that overrule a check. To stop or undo something never waits for a reason."""
STOPPED, RESUMED = "stopped a branch", "resumed a branch"
_SHOWN = "read a case to write a skill"


class AuditLog(Table):
    names = ("audit",)

    def add(self, actor: str, action: str, subject: str, digest: str | None, reason: str) -> None:
        """Call it in the transaction that makes the change, which a missing reason then undoes."""
        if action in NEED_A_REASON and not reason.strip():
            raise SkillwayError("This overrules a check, so it takes a reason, which the audit record keeps.")
        sql = "INSERT INTO audit (tenant, time, actor, action, subject, digest, reason) VALUES (?, ?, ?, ?, ?, ?, ?)"
        self._rows(sql, stamp(now()), actor, action, subject, digest, reason)

    def history(self, subject: str | None = None) -> list[dict[str, Any]]:
        sql = """SELECT time, actor, action, subject, digest, reason FROM audit
                 WHERE tenant = ? AND subject = coalesce(?, subject) ORDER BY seq"""
        return self._records(sql, subject)

    def of_kinds(self, *actions: str) -> list[dict[str, Any]]:
        sql = f"SELECT actor, action, subject, digest, reason FROM audit WHERE tenant = ? AND action IN {LISTED}"
        return self._records(f"{sql} ORDER BY seq", listed(actions))

    def page(self, subject: str | None, start: int, count: int) -> list[dict[str, Any]]:
        """Latest first, without the nightly recounts."""
        sql = """SELECT time, actor, action, subject, digest, reason FROM audit
                 WHERE tenant = ? AND subject = coalesce(?, subject) AND action != 'rescored'
                 ORDER BY seq DESC LIMIT ? OFFSET ?"""
        return self._records(sql, subject, count, start)

    def note_shown(self, actor: str, case_id: str) -> None:
        """Someone who is writing a skill has read the case."""
        if case_id not in self.shown():
            self.add(actor, _SHOWN, f"case {case_id}", None, "")

    def shown(self) -> set[str]:
        sql = "SELECT substr(subject, 6) FROM audit WHERE tenant = ? AND action = ? AND subject GLOB 'case *'"
        return {case_id for (case_id,) in self._rows(sql, _SHOWN)}

    def forget(self, cases: Collection[str]) -> None:
        """Who did what stays, and so does a reason that a person gave. The case's id and what was found in it go."""
        names_it = f"""(subject GLOB 'case *' AND substr(subject, 6) IN {LISTED})
                       OR (action IN ('shared', 'stopped sharing') AND subject IN {LISTED})"""  # as 0.1.0 wrote these
        sql = f"""UPDATE audit SET subject = 'a forgotten case',
                                   reason = iif(action = 'opened an investigation', '', reason)
                  WHERE tenant = ? AND ({names_it})"""
        self._rows(sql, listed(cases), listed(cases))

    def latest(self) -> int | None:
        """The number of this tenant's last record."""
        return self._rows("SELECT max(seq) FROM audit WHERE tenant = ?")[0][0] or None

    def latest_of_all(self) -> int:
        return int(self.state.run("SELECT max(seq) FROM audit")[0][0] or 0)


class AuditedRuns(Table):
    names, of_a_case = ("audited",), "case_id"

    def note(self, case_id: str, run_id: str, result: str) -> None:
        """It writes only what is news, so that reading a case again commits nothing."""
        sql = "SELECT 1 FROM audited WHERE (tenant, case_id, run_id, result) = (?, ?, ?, ?)"
        if not self._rows(sql, case_id, run_id, result):
            self._rows("INSERT OR REPLACE INTO audited VALUES (?, ?, ?, ?)", case_id, run_id, result)
