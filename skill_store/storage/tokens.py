"""Named tokens for the site. Only their hashes are kept."""

import hashlib
import secrets
from typing import Any

from skill_store.errors import Conflict, NotFound
from skill_store.storage.audit import AuditLog
from skill_store.storage.table import Table
from skill_store.text.times import now, stamp


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


class Tokens(Table):
    names = ("tokens",)

    def add(self, name: str, role: str, actor: str) -> str:
        token = secrets.token_urlsafe(24)
        sql = "INSERT OR IGNORE INTO tokens (tenant, hash, name, role, time) VALUES (?, ?, ?, ?, ?) RETURNING 1"
        if not self._rows(sql, _hash(token), name, role, stamp(now())):
            raise Conflict(f"There is already a token named {name!r}. Revoke it first.")
        AuditLog(self).add(actor, "added a token", name, None, role)
        return token

    def revoke(self, name: str, actor: str) -> None:
        if not self._rows("DELETE FROM tokens WHERE tenant = ? AND name = ? RETURNING 1", name):
            raise NotFound(f"There is no token named {name!r}.")
        AuditLog(self).add(actor, "revoked a token", name, None, "")

    def listed(self) -> list[dict[str, Any]]:
        return self._records("SELECT name, role, time FROM tokens WHERE tenant = ?")

    def holder(self, token: str) -> dict[str, str] | None:
        """Of any tenant."""
        holders = self.state.records("SELECT name, role, tenant FROM tokens WHERE hash = ?", _hash(token))
        return holders[0] if holders else None
