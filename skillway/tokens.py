"""Named tokens for the site. Only their hashes are kept."""

import hashlib
import secrets
import sqlite3
from typing import Any

from skill_store.errors import Conflict, NotFound
from skill_store.text.times import now, stamp
from skill_store.workspace import Workspace, current_user


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def add_token(workspace: Workspace, name: str, role: str) -> str:
    token = secrets.token_urlsafe(24)
    try:
        workspace.state.run(
            "INSERT INTO tokens VALUES (?, ?, ?, ?, ?)", _hash(token), workspace.tenant, name, role, stamp(now())
        )
    except sqlite3.IntegrityError as error:
        raise Conflict(f"There is already a token named {name!r}. Revoke it first.") from error
    workspace.catalog.audit(current_user(), "added a token", name, None, role)
    return token


def revoke_token(workspace: Workspace, name: str) -> None:
    if not workspace.state.run("DELETE FROM tokens WHERE tenant = ? AND name = ? RETURNING 1", workspace.tenant, name):
        raise NotFound(f"There is no token named {name!r}.")
    workspace.catalog.audit(current_user(), "revoked a token", name, None, "")


def tokens(workspace: Workspace) -> list[dict[str, Any]]:
    return [
        dict(row)
        for row in workspace.state.run("SELECT name, role, time FROM tokens WHERE tenant = ?", workspace.tenant)
    ]


def holder(workspace: Workspace, token: str) -> dict[str, str] | None:
    return next(
        map(dict, workspace.state.run("SELECT name, role, tenant FROM tokens WHERE hash = ?", _hash(token))), None
    )
