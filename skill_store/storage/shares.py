"""Which cases, skills and memories one tenant lets another see."""

from collections.abc import Collection

from skill_store.storage.audit import AuditLog
from skill_store.storage.state import Row
from skill_store.storage.table import LISTED, Table, listed


class Shares(Table):
    names = ("shares",)

    def set(self, kind: str, subject: str, other: str, shared: bool, actor: str) -> None:
        insert = "INSERT OR IGNORE INTO shares VALUES (?, ?, ?, ?)"
        delete = "DELETE FROM shares WHERE (owner, kind, subject, tenant) = (?, ?, ?, ?)"
        with self.state.transaction():
            self._rows(insert if shared else delete, kind, subject, other)
            named = subject if kind == "skill" else f"{kind} {subject}"
            AuditLog(self).add(actor, "shared" if shared else "stopped sharing", named, None, f"with {other}")

    def received(self, kind: str) -> list[Row]:
        """What others share with this tenant: each subject, and its owner."""
        return self._rows("SELECT subject, owner FROM shares WHERE tenant = ? AND kind = ? ORDER BY 1, 2", kind)

    def forget(self, cases: Collection[str]) -> None:
        self._rows(f"DELETE FROM shares WHERE owner = ? AND kind = 'case' AND subject IN {LISTED}", listed(cases))

    def forget_tenant(self) -> None:
        self._rows("DELETE FROM shares WHERE ? IN (owner, tenant)")
