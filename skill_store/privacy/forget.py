"""Removing cases for good: from both stores, and from the reports and records that quote them."""

import shutil
from collections.abc import Collection, Sequence
from datetime import timedelta

from skill_store.storage.audit import AuditLog
from skill_store.storage.owners import owners
from skill_store.text.times import now
from skill_store.workspace import DEFAULT_TENANT, Workspace


def older_than(workspace: Workspace, days: float) -> list[str]:
    return workspace.store.ids(before=now() - timedelta(days))


def forget(workspace: Workspace, ids: Sequence[str], actor: str) -> int:
    """What quotes them goes first, so that a run which is cut short can be repeated."""
    if not ids:
        return 0

    def unquote(gone: Collection[str]) -> None:
        with workspace.state.transaction():
            for owner in owners(workspace):
                owner.forget(gone)

    unquote(set(ids))
    erased = set(workspace.store.erase(ids))
    if parts := erased - set(ids):
        unquote(parts)
    AuditLog(workspace).add(actor, "forgot cases", str(len(erased)), None, "")
    workspace.state.scrub()
    return len(erased)


def forget_tenant(workspace: Workspace) -> int:
    """Its cases, skills, tokens, memory, knowledge index and audit record."""
    state, tenant = workspace.state, workspace.tenant
    ids = workspace.store.ids()
    if ids:
        workspace.store.erase(ids)
    with state.transaction():
        for owner in owners(workspace):
            owner.forget_tenant()
    state.scrub()
    own = ("skills", "drafts") if tenant == DEFAULT_TENANT else (".",)
    for folder in (workspace.own_folder / name for name in own):
        if folder.exists():
            shutil.rmtree(folder)
    for path in workspace.own_folder.glob("knowledge.sqlite*"):
        path.unlink()
    return len(ids)
