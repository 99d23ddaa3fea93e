"""Removing cases for good: from both stores, and from the reports and records that quote them."""

import json
import shutil
from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import Any

from skill_store.text.times import now, stamp
from skill_store.workspace import DEFAULT_TENANT, Workspace

_BY_CASE = {
    **dict.fromkeys(("approvals", "alerts", "memories", "audited"), ("tenant", "case_id")),
    "spans": ("tenant", "trace_id"),
    "shares": ("owner", "subject"),
}
_QUOTING = (("versions", "record"), ("versions", "branches"), ("nights", "report"))


def older_than(workspace: Workspace, days: float) -> list[str]:
    sql = "SELECT case_id FROM store.cases WHERE tenant = ? AND time < ?::TIMESTAMP"
    return [row["case_id"] for row in workspace.store.query(sql, workspace.tenant, stamp(now() - timedelta(days)))]


def _without(value: Any, gone: Collection[str]) -> Any:
    """A stored report, less what it says of these cases. Its counts stay."""
    if isinstance(value, list):
        return [
            _without(each, gone)
            for each in value
            if not (isinstance(case := each.get("case") if isinstance(each, dict) else each, str) and case in gone)
        ]
    if not isinstance(value, dict):
        return value
    kept = {name: _without(held, gone) for name, held in value.items()}
    for name in ("shaping", "spent") if "shaping" in kept and "digest" in kept else ():
        # Its fingerprint stays, so that a copy of it never counts as unseen.
        kept[name] = {held if case in gone else case: held for case, held in kept.get(name, {}).items()}
    if kept.keys() >= {"name", "origin", "example"} and (not (case := kept.get("example_case")) or case in gone):
        kept |= {"example": "…", "example_case": None}  # one whose case is not recorded may be from any
    if kept.get("source_case") in gone:
        kept["source_case"] = None
    if "remedy" in kept and value.get("cases") and not kept["cases"]:
        kept["remedy"] = None
    return kept


def forget(workspace: Workspace, ids: Sequence[str], actor: str) -> int:
    """What quotes them goes first, so that a run which is cut short can be repeated."""
    if not ids:
        return 0
    state, tenant = workspace.state, workspace.tenant

    def unquote(gone: Collection[str]) -> None:
        listed = json.dumps(list(gone))
        with state.transaction():
            for table, (owner, column) in _BY_CASE.items():
                sql = f"DELETE FROM {table} WHERE {owner} = ? AND {column} IN (SELECT value FROM json_each(?))"
                state.run(sql, tenant, listed)
            state.run(
                """UPDATE investigations SET case_id = 'forgotten ' || id, cause = 'its case was forgotten'
                   WHERE tenant = ? AND case_id IN (SELECT value FROM json_each(?))""",
                *(tenant, listed),
            )
            for table, column in _QUOTING:
                for seq, text in state.run(f"SELECT seq, {column} FROM {table} WHERE tenant = ?", tenant):
                    kept = json.dumps(_without(json.loads(text), gone))
                    state.run(f"UPDATE {table} SET {column} = ? WHERE seq = ?", kept, seq)

    unquote(set(ids))
    erased = set(workspace.store.erase(ids))
    if parts := erased - set(ids):
        unquote(parts)
    workspace.catalog.audit(actor, "forgot cases", str(len(erased)), None, "")
    state.run("PRAGMA wal_checkpoint(TRUNCATE)")
    return len(erased)


def forget_tenant(workspace: Workspace) -> int:
    """Its cases, skills, tokens, memory, knowledge index and audit record."""
    state, tenant = workspace.state, workspace.tenant
    ids = [row["case_id"] for row in workspace.store.query("SELECT case_id FROM store.cases WHERE tenant = ?", tenant)]
    if ids:
        workspace.store.erase(ids)
    with state.transaction():
        for (table,) in state.run("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'"):
            state.run(f"DELETE FROM {table} WHERE tenant = ?", tenant)
        state.run("DELETE FROM shares WHERE owner = ?", tenant)
    state.run("PRAGMA wal_checkpoint(TRUNCATE)")
    own = ("skills", "drafts") if tenant == DEFAULT_TENANT else (".",)
    for folder in (workspace.own_folder / name for name in own):
        if folder.exists():
            shutil.rmtree(folder)
    for path in workspace.own_folder.glob("knowledge.sqlite*"):
        path.unlink()
    return len(ids)
