"""Named tokens for the site. Only their hashes are kept."""

import hashlib
import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from skill_store.errors import Conflict, NotFound
from skill_store.storage.audit import AuditLog
from skill_store.storage.table import Table, listed
from skill_store.text.times import now, stamp


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


@dataclass(frozen=True)
class Visitor:
    """Whoever holds a token."""

    name: str
    role: str
    """On the site: `reviewer` or `agent`."""
    tenant: str
    may_claim: tuple[str, ...] | None
    """The action catalog's roles that it may ask a question in. None is any."""


class Tokens(Table):
    names = ("tokens",)

    def add(self, name: str, role: str, actor: str, may_claim: Sequence[str] = ()) -> str:
        token = secrets.token_urlsafe(24)
        sql = """INSERT OR IGNORE INTO tokens (tenant, hash, name, role, time, may_claim)
                 VALUES (?, ?, ?, ?, ?, ?) RETURNING 1"""
        if not self._rows(sql, _hash(token), name, role, stamp(now()), listed(may_claim)):
            raise Conflict(f"There is already a token named {name!r}. Revoke it first.")
        granted = f"{role}, who may claim {', '.join(may_claim)}" if may_claim else role
        AuditLog(self).add(actor, "added a token", name, None, granted)
        return token

    def revoke(self, name: str, actor: str) -> None:
        if not self._rows("DELETE FROM tokens WHERE tenant = ? AND name = ? RETURNING 1", name):
            raise NotFound(f"There is no token named {name!r}.")
        AuditLog(self).add(actor, "revoked a token", name, None, "")

    def listed(self) -> list[tuple[Visitor, str]]:
        """Each with the time that it was made."""
        rows = self._rows("SELECT name, role, tenant, may_claim, time FROM tokens WHERE tenant = ?")
        return [(_visitor(*fields), time) for *fields, time in rows]

    def holder(self, token: str) -> Visitor | None:
        """Of any tenant."""
        rows = self.state.run("SELECT name, role, tenant, may_claim FROM tokens WHERE hash = ?", _hash(token))
        return _visitor(*rows[0]) if rows else None


def _visitor(name: str, role: str, tenant: str, may_claim: str) -> Visitor:
    return Visitor(name, role, tenant, tuple(json.loads(may_claim)))
