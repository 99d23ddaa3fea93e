"""The SQLite file that agents share: its engine, its tables' owners, and the raw spans that wait in it."""

import re
import time
from datetime import timedelta
from pathlib import Path

import apsw
import pytest

from skill_store.errors import SkillwayError
from skill_store.privacy.forget import forget, forget_tenant
from skill_store.storage.alerts import Alerts
from skill_store.storage.audit import AuditedRuns, AuditLog
from skill_store.storage.backup import backup
from skill_store.storage.investigations import Investigations
from skill_store.storage.memories import Memories
from skill_store.storage.owners import owners
from skill_store.storage.shares import Shares
from skill_store.storage.spans import RawSpans
from skill_store.storage.state import refuse_unfixed
from skill_store.storage.tokens import Tokens
from skill_store.storage.wordings import Wordings
from skill_store.text.times import now, stamp
from skill_store.workspace import Workspace
from tests.support import bytes_under, store

ROOT = Path(__file__).parents[2]


def tables(workspace):
    sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    return sorted(name for (name,) in workspace.state.run(sql))


def test_the_sqlite_in_use_has_the_wal_reset_fix(workspace):
    ((version,),) = workspace.state.run("SELECT sqlite_version()")
    assert tuple(map(int, version.split("."))) >= (3, 51, 3)
    assert workspace.state.run("PRAGMA journal_mode; PRAGMA synchronous") == [("wal",), (2,)]
    for fixed in ("3.44.6", "3.50.7", "3.51.3", "3.100.0"):
        refuse_unfixed(fixed)


@pytest.mark.parametrize("version", ["3.40.1", "3.44.5", "3.45.9", "3.50.6", "3.51.2"])
def test_a_sqlite_without_the_fix_is_refused(home, monkeypatch, version):
    monkeypatch.setattr(apsw, "sqlite_lib_version", lambda: version)
    with pytest.raises(SkillwayError, match=f"SQLite {version} can lose commits"):
        Workspace(home, create=True)
    assert not (home / "inbox.sqlite").exists()


def test_each_table_has_one_owner_and_nothing_else_runs_sql_on_the_file(workspace):
    assert sorted(name for owner in owners(workspace) for name in owner.names) == tables(workspace)
    packages = ("skillway", "evolve", "agent", "replay", "skill_store")
    sources = {path: path.read_text() for package in packages for path in (ROOT / package).rglob("*.py")}
    running = {path for path, text in sources.items() if re.search(r"state\.(run|records)\(|import sqlite3", text)}
    modules = {type(owner).__module__ for owner in owners(workspace)} | {"skill_store.storage.table"}
    assert running <= {ROOT / f"{module.replace('.', '/')}.py" for module in modules}


def fill(workspace, case_id):
    store(workspace, [{"id": case_id, "question": "q"}])
    Alerts(workspace).add("high", case_id, f"about {case_id}")
    AuditedRuns(workspace).note(case_id, "run", "complete")
    Investigations(workspace).open(case_id, "run", "a step is missing", "a-version")
    Memories(workspace).add("default", "note", case_id, f"about {case_id}")
    RawSpans(workspace).add(case_id, "span", b"encrypted")
    Tokens(workspace).add(f"token-{len(case_id)}", "agent", "tester")
    Wordings(workspace).put({"it broke": "broken"}, "person", "tester")
    Shares(workspace).set("case", case_id, "third", True, "tester")
    AuditLog(workspace).add("tester", "shared", case_id, None, "with third")  # as the first release wrote it


def holding(workspace, text):
    return [table for table in tables(workspace) if text in str(workspace.state.run(f"SELECT * FROM {table}"))]


def test_every_owner_forgets_a_case_and_a_tenant_and_no_other(workspace):
    other = Workspace(tenant="other")
    for own, case_id in ((workspace, "kept-case"), (workspace, "gone-one"), (other, "theirs")):
        fill(own, case_id)
    kept = holding(workspace, "kept-case")
    assert forget(workspace, ["gone-one"], "tester") == 1
    assert holding(workspace, "gone-one") == []
    assert [(each["action"], each["reason"]) for each in AuditLog(workspace).history("a forgotten case")] == [
        ("opened an investigation", ""),
        *[("shared", "with third")] * 2,
    ]
    assert len(AuditLog(workspace).history("case kept-case")) == 2
    assert Shares(Workspace(tenant="third")).received("case") == [("kept-case", "default"), ("theirs", "other")]
    assert Investigations(workspace).blocked() == {"a-version"}
    forget_tenant(other)
    assert (holding(workspace, "'other'"), holding(workspace, "kept-case")) == ([], kept)


def raw_spans(workspace):
    """One whose day is over, of another tenant, and one with an hour left."""
    for tenant, hours in (("other", 25), ("default", 23)):
        received = stamp(now() - timedelta(hours=hours))
        body = f"aged {hours} hours".encode()
        workspace.state.run("INSERT INTO spans VALUES (?, 'trace', 'span', ?, ?)", tenant, received, body)


def on_disk(folder):
    return sorted(set(re.findall(rb"aged (\d+) hours", bytes_under(folder))))


@pytest.mark.parametrize("use", [lambda _: Workspace(), lambda workspace: workspace.store.query("FROM cases")])
def test_any_use_of_a_workspace_erases_the_spans_whose_day_is_over(workspace, use):
    raw_spans(workspace)
    use(workspace)
    assert on_disk(workspace.home) == [b"23"]


def test_a_server_that_nobody_calls_erases_them_too(workspace, site):
    site().get("/skills")
    raw_spans(workspace)
    deadline = time.monotonic() + 30
    while on_disk(workspace.home) != [b"23"]:
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_a_backup_holds_no_raw_span(workspace, tmp_path):
    raw_spans(workspace)
    backup(workspace, tmp_path / "copy")
    assert (on_disk(tmp_path / "copy"), RawSpans(workspace).of("trace")) == ([], [b"aged 23 hours"])
