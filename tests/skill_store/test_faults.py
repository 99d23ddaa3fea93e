"""Upkeep, and what goes wrong around a workspace."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
from datetime import timedelta
from pathlib import Path

import duckdb
import pytest

from bench.kills import storm
from evolve.job import evolve
from replay.recorded import Recording
from replay.submit import dispatcher
from skill_store import Skillway
from skill_store.cases.labels import add_verdict
from skill_store.times import now
from skill_store.workspace import Workspace
from skillway.sandbox.history import history, question
from skillway.sandbox.tools import READS
from tests.support import END, bytes_under, call, configure, store, write_lines

FIXTURES = Path(__file__).parent.parent / "fixtures"


def case(name, days=0, **fields):
    time = (now() - timedelta(days)).isoformat()
    return {"id": name, "question": f"about {name}", "time": time, "recorded": [call("look", name)], **fields}


def test_random_kills_lose_and_double_nothing(tmp_path):
    acknowledged, problems = storm(tmp_path, 12, 1)
    assert acknowledged and problems == []


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        ("DELETE FROM store.steps WHERE case_id = 'FEED-1016' AND n = 2", "step 3 is missing"),
        ("UPDATE store.steps SET body = '{}' WHERE case_id = 'FEED-1016' AND n = 0", "step 1 was altered"),
        ("INSERT INTO store.cases FROM store.cases WHERE case_id = 'FEED-1016'", "is stored 2 times"),
        ("INSERT INTO store.recorded VALUES ('default', 'FEED-1016', 0, 1, 'x')", "unreadable"),
        ("UPDATE versions SET text = text || 'x'", "was altered"),
        ("UPDATE skills SET active = NULL", "its active version"),
    ],
)
def test_verify_names_damage(cli, shop, damage, said):
    if "store." in damage:
        with duckdb.connect(shop.store.path) as db:
            db.execute(damage)
    else:
        shop.state.run(damage)
    assert said in cli("verify", status=1).stderr


def test_a_cut_database_is_an_error(cli, shop):
    os.truncate(shop.store.path, shop.store.path.stat().st_size // 3)
    assert "traces.duckdb" in cli("verify", status=1).stderr


def test_a_forgotten_case_is_quoted_nowhere_and_skills_still_run(cli, shop):
    example = shop.catalog.draft("diagnose-user-profile").gate.counterexamples[0]
    gone = [example.case, shop.catalog.version("diagnose-request").lineage.source_case]
    cli("forget", *gone)
    left = bytes_under(shop.home)
    assert not [text for text in (*gone, example.expert["object"]) if text.encode() in left]
    cli("verify")
    cli("skills", "show", "diagnose-request")
    assert Skillway(tools=READS).highway(question(192)).path == "highway"


def test_retention_forgets_old_cases_even_from_the_inbox(workspace):
    store(workspace, [case("ancient", 40), case("recent", 20)])
    add_verdict(workspace, "ancient", "expert", {"cause": "ancient"}, "tester")
    evolve(configure(workspace, retention={"days": 30}))
    assert [row["id"] for row in workspace.store.query("FROM cases")] == ["recent"]
    assert b"ancient" not in bytes_under(workspace.home)
    assert workspace.store.query("SELECT case_id FROM store.recorded") == [{"case_id": "recent"}]


def test_forgetting_a_tenant_leaves_the_others(cli, shop):
    store(other := Workspace(tenant="other"), [case("theirs")])
    cli("forget", "--all-of", "default")
    assert b"FEED-" not in bytes_under(shop.home) and shop.catalog.entries() == []
    assert other.store.case("theirs").recorded[0].output == "theirs"
    cli("verify")


def test_a_backup_made_while_an_agent_writes_restores(cli, shop, tmp_path):
    acknowledged, stop = [], threading.Event()

    def write():
        skillway = Skillway()
        while not stop.wait(0.005):
            with skillway.record("q") as run:
                run.step("look", {}, 1)
            acknowledged.append(run.case)
            shop.store.drain() if len(acknowledged) % 5 == 0 else None

    (writer := threading.Thread(target=write)).start()
    try:
        cli("skills", "list")
        before = list(acknowledged)
        cli("backup", tmp_path / "copy")
    finally:
        stop.set()
        writer.join()
    cli("--home", tmp_path / "copy", "verify")
    copy = Workspace(tmp_path / "copy")
    assert before and len(list(copy.store.load(before))) == len(before) and copy.key == shop.key
    assert Skillway(copy.home, tools=READS).highway(question(192)).path == "highway"


@pytest.mark.parametrize("room", [200_000, 3_000_000])
def test_a_disk_that_fills_gives_an_error_and_loses_nothing(cli, workspace, tmp_path, room):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    store(workspace, [case("first")])
    cases = [case(f"c{n}") | {"recorded": [call("look", os.urandom(20_000).hex())]} for n in range(200)]
    path = write_lines(tmp_path / "cases.jsonl", cases)
    done = subprocess.run([sys.executable, "-m", "skillway", "import", path], preexec_fn=limit, capture_output=True)
    assert (done.returncode, done.stderr[:7]) == (1, b"error: "), done.stderr
    cli("verify")
    cli("import", path)
    assert len(workspace.store.query("FROM cases")) == 201


def test_a_read_only_workspace_gives_an_error_and_stays_whole(cli, shop, tmp_path):
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if as_a_user and (not shutil.which("setpriv") or subprocess.run([*as_a_user, "true"]).returncode):
        pytest.skip("root can write anywhere")
    path = write_lines(tmp_path / "cases.jsonl", [case("new")])
    subprocess.run(["chmod", "-R", "a-w", shop.home], check=True)
    done = subprocess.run([*as_a_user, sys.executable, "-m", "skillway", "import", path], capture_output=True)
    subprocess.run(["chmod", "-R", "u+w", shop.home], check=True)
    assert (done.returncode, done.stderr[:7]) == (1, b"error: "), done.stderr
    cli("verify")


def test_a_verdict_given_after_the_clock_stepped_back_still_wins(workspace):
    store(workspace, [case("a")])
    add_verdict(workspace, "a", "expert", {"cause": "first"}, "tester", time=now() + timedelta(hours=1))
    add_verdict(workspace, "a", "expert", {"cause": "second"}, "tester")
    assert workspace.store.case("a").truth == {"cause": "second"}


def test_the_order_of_import_does_not_change_the_skills(shop, tmp_path):
    other = Workspace(tmp_path / "other", create=True)
    shutil.copytree(shop.references, other.references)
    store(other, reversed(list(history(END))))
    evolve(other, END)
    assert [each.text for each in other.catalog.active()] == [each.text for each in shop.catalog.active()] != []


def test_replay_equals_the_live_run(shop):
    skillway, skills = Skillway(tools=READS), dispatcher(shop.catalog, shop.settings)
    results = [skillway.highway(question(n)) for n in range(180, 210)]
    for result, stored in zip(results, shop.store.load(each.case for each in results), strict=True):
        replayed = Recording(stored, shop.actions).replay(skills)
        assert (replayed.conclusion, len(replayed.calls)) == (result.conclusion, len(result.steps))
    assert len({str(each.conclusion and each.conclusion["cause"]) for each in results}) > 5


@pytest.mark.parametrize("archive", sorted(FIXTURES.glob("format-*.tar.xz")), ids=lambda path: path.name)
def test_a_workspace_of_each_released_format_opens_whole(cli, home, archive):
    """Each holds the synthetic shop after one night, and one Highway run that is still in the inbox."""
    shutil.unpack_archive(archive, home, filter="data")
    cli("verify")
    assert cli("sql", "SELECT count(*) AS n, count(cause) AS labelled FROM cases", "--json").json == [
        {"n": 181, "labelled": 180}
    ]
    assert Skillway(tools=READS).highway(question(192)).conclusion["cause"] == "over_exposure"
