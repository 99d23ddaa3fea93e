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
from replay.gate.submit import dispatcher
from replay.recorded import Recording
from skill_store import Skillway
from skill_store.cases.labels import add_verdict
from skill_store.storage.verify import verify
from skill_store.text.times import now
from skill_store.workspace import Workspace
from skillway.sandbox.history import history, question
from skillway.sandbox.tools import READS
from tests.support import AS_OF, END, HOST_STORY, bytes_under, call, configure, hosts, skill_text, store, write_lines
from tests.warm import python

FIXTURES = Path(__file__).parent.parent / "fixtures"


def case(name, days=0, **fields):
    time = (now() - timedelta(days)).isoformat()
    return {"id": name, "question": f"about {name}", "time": time, "recorded": [call("look", name)], **fields}


def test_random_kills_lose_and_double_nothing(tmp_path):
    acknowledged, _, problems = storm(tmp_path, 12, 1)
    assert acknowledged and problems == []


KILLED_AT_A_WRITE = """
import apsw, itertools, os, sys
from skillway.cli import main
def trace(cursor, sql, values, writes=itertools.count(), last=int(sys.argv.pop())):
    if sql.startswith(("INSERT", "UPDATE", "DELETE", "COMMIT")) and next(writes) == last:
        os.kill(os.getpid(), 9)
    return True
apsw.connection_hooks.append(lambda db: db.set_exec_trace(trace))
main()
"""


def test_a_drain_and_a_merge_killed_at_each_write_in_turn_happen_whole_or_not_at_all(workspace, tmp_path):
    def catalog():
        return [workspace.state.run(f"SELECT * FROM {t}") for t in ("skills", "versions", "audit")]

    store(workspace, hosts(12, start=6, span=6))
    workspace.catalog.folder.joinpath("example").mkdir(parents=True)
    workspace.catalog.folder.joinpath("example", "SKILL.md").write_text(skill_text(HOST_STORY))
    evolve(workspace, END)
    with Skillway().record("q", case="logged") as run:
        run.step("look", {}, 1)
    (path := tmp_path / "SKILL.md").write_text(skill_text(HOST_STORY) + "An edit.")
    before, command = catalog(), [python(), "-c", KILLED_AT_A_WRITE, "gate", path, "--merge", "--as-of", AS_OF]
    for write in (0, *range(20)):  # the first is the inbox's, after DuckDB has the trace; then the merge's follow
        if (status := subprocess.run([*command, str(write)], capture_output=True).returncode) == 0:
            break
        assert (status, catalog(), list(verify(workspace))) == (-9, before, [])
    assert write > 5 and workspace.catalog.active()[0].text.endswith("An edit.\n")
    assert len(list(workspace.store.case("logged").calls())) == 1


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
    example = shop.catalog.draft("diagnose-user").gate.counterexamples[0]
    gone = [example.case, shop.catalog.version("diagnose-screenshot").lineage.source_case]
    cli("forget", *gone)
    left = bytes_under(shop.home)
    assert not [text for text in (*gone, example.expert["object"]) if text.encode() in left]
    cli("verify")
    cli("skills", "show", "diagnose-screenshot")
    assert Skillway(tools=READS).highway(question(192)).path == "highway"


def test_a_variables_example_goes_with_its_own_case_and_no_other(cli, shop):
    def variables():
        return shop.catalog.version("diagnose-screenshot").lineage.variables

    before = variables()
    shot = next(each for each in before if each.name == "screenshot_id")
    store(shop, [case("unrelated")])
    cli("forget", "unrelated")
    assert variables() == before
    cli("forget", shot.example_case)
    assert [each.name for each in variables()] == [each.name for each in before]
    assert not [text for text in (shot.example, shot.example_case) if text.encode() in bytes_under(shop.home)]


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


FILLING = """
import apsw, itertools, os, subprocess, sys
from skill_store import Skillway
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=6m", "none", home := os.environ["SKILLWAY_HOME"]], check=True)
skillway, command = Skillway(), [sys.executable, "-m", "skillway"]
try:
    for n in itertools.count():
        with skillway.record("q", case=str(n)) as run:
            run.step("look", {}, os.urandom(20_000).hex())
except apsw.FullError as error:
    print(n, error, flush=True)
for each in (["evolve"], ["cases", "list"]):
    assert subprocess.run([*command, *each]).returncode == 1
subprocess.run(["mount", "-o", "remount,size=90m", home], check=True)
skillway.label("0", {"cause": "it works again"})
subprocess.run([*command, "backup", sys.argv[1]], check=True)
"""


FORGETTING = """
import os, shutil, subprocess, sys
from skill_store.privacy.forget import forget
from skill_store.workspace import Workspace
shutil.copytree(home := os.environ["SKILLWAY_HOME"], sys.argv[1])
subprocess.run(["mount", "-t", "tmpfs", "none", home], check=True)
shutil.copytree(sys.argv[1], home, dirs_exist_ok=True)
for room in range(100_000, 10**7, 100_000):
    subprocess.run(["mount", "-o", f"remount,size={shutil.disk_usage(home).used + room}", home], check=True)
    try:
        forgot = forget(Workspace(), ["FEED-1016"], "tester")
    except Exception:
        forgot = 0
    subprocess.run(["mount", "-o", "remount,size=90m", home], check=True)
    print(len(Workspace().store.query("FROM cases")))
    if forgot:
        break
"""


def on_a_small_disk(code, tmp_path):
    """The code mounts one over the workspace, which only it can see."""
    mount = ["unshare", "--mount", "mount", "-t", "tmpfs", "none", tmp_path]
    if not shutil.which("unshare") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root and unshare")
    done = subprocess.run([*mount[:2], sys.executable, "-c", code, tmp_path / "copy"], capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done


def test_forgetting_with_too_little_room_keeps_the_other_cases(shop, tmp_path):
    *failed, last = on_a_small_disk(FORGETTING, tmp_path).stdout.split()
    assert "180" in failed and set(failed) <= {"180", "179"} and last == "179"


def test_a_real_disk_that_fills_keeps_every_acknowledged_trace(workspace, tmp_path):
    done = on_a_small_disk(FILLING, tmp_path)
    assert done.stderr.count("error: ") == 2
    acknowledged, said = done.stdout.split(" ", 1)
    copy = Workspace(tmp_path / "copy")
    steps = [len(list(each.calls())) for each in copy.store.load(map(str, range(int(acknowledged))))]
    assert "disk is full" in said and steps == [1] * int(acknowledged) != [] and list(verify(copy)) == []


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
    """Each holds the synthetic shop after one night, and two Highway runs, one of them still in the inbox."""
    shutil.unpack_archive(archive, home, filter="data")
    cli("verify")
    assert cli("sql", "SELECT count(*) AS n, count(cause) AS labelled FROM cases", "--json").json == [
        {"n": 182, "labelled": 180}
    ]
    assert Skillway(tools=READS).highway(question(192)).conclusion["cause"] == "over_exposure"
