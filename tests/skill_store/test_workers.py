"""The same work in this process, on this machine's cores, and on a Dask cluster."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import timedelta
from functools import partial

import psutil
import pytest
from distributed import Client, LocalCluster

from bench.synthetic import lines
from evolve.job import evolve
from replay.files import replay_file
from replay.gate.submit import dispatcher
from skill_store.concurrency import workers
from skill_store.concurrency.workers import ALONE, Workers
from skill_store.errors import SkillwayError
from skill_store.importers.formats import Reader, in_tasks
from skill_store.importers.importing import store_cases
from skill_store.storage.verify import verify
from skill_store.workspace import Workspace
from skillway.setup import add_sandbox
from tests.support import AS_OF, END, free_port, skillway

COUNT = 120
SMALL_TASKS = {
    "skill_store.cases.lookup.BATCH": 25,
    "skill_store.cases.store.BATCH": 25,
    "skill_store.importers.formats.TASK_BYTES": 50_000,
    "replay.recorded.CASES_PER_TASK": 20,
}
IN_SMALL_TASKS = f"""
from unittest.mock import patch
from skillway.cli import main
for name, size in {SMALL_TASKS}.items():
    patch(name, size).start()
main()
"""


@pytest.fixture
def cores(monkeypatch):
    monkeypatch.setattr(workers, "PATIENCE", 0)
    with Workers(2) as two:
        yield two


@pytest.fixture
def week(tmp_path, monkeypatch):
    """Synthetic cases, and tasks so small that there are several of each kind."""
    for name, size in SMALL_TASKS.items():
        monkeypatch.setattr(name, size)
    (path := tmp_path / "week.jsonl").write_bytes(b"".join(lines(COUNT, END, 8)))
    assert len(list(in_tasks(Reader().read([path])))) > 2
    return path


def test_cores_give_what_one_process_gives(cores, week, workspace):
    with week.open("a") as file:
        file.write('{"question": "no id"}\n')

    def everything(workspace, workers):
        add_sandbox(workspace, with_history=False)
        done = store_cases(workspace, Reader().read([week]), workers=workers)
        nights = [evolve(workspace, end, workers=workers) for end in (END - timedelta(1), END)]
        rows = []
        with pytest.raises(SkillwayError, match=f"week.jsonl:{COUNT + 1}: id"):
            rows.extend(replay_file(week, dispatcher(workspace.catalog, workspace.settings), workspace, workers))
        assert nights[0].merged and nights[1].checks and len(rows) == done.cases == COUNT
        assert list(verify(workspace, workers)) == []
        return done.problems, done.tools.always, nights, rows, workspace.catalog.active()

    other = Workspace(workspace.home.with_name("other"), create=True)
    (other.home / "secret.key").write_bytes(workspace.key)
    assert everything(other, cores) == everything(workspace, ALONE)
    assert os.getpid() not in set(cores.map(lambda _: os.getpid(), range(4)))


def test_a_short_job_starts_no_process():
    with Workers(2) as two:
        assert set(two.map(lambda _: os.getpid(), range(9))) == {os.getpid()}


def test_a_job_on_a_large_file_starts_them_at_once(tmp_path):
    with (path := tmp_path / "large").open("wb") as file:
        file.truncate(workers.LARGE_BYTES)
    with Workers(2) as two:
        two.expect([tmp_path / "absent", path])
        assert os.getpid() not in set(two.map(lambda _: os.getpid(), range(9)))


def test_items_are_taken_only_a_little_ahead(cores):
    items = iter(range(1000))
    assert next(cores.map(str, items)) == "0" and next(items) < 10


def test_a_killed_worker_is_a_clear_error(cores):
    with pytest.raises(SkillwayError, match="A worker process was killed"):
        list(cores.map(os._exit, [1, 1]))


TWO = """from skill_store.concurrency import workers as w; w.PATIENCE = 0
with w.Workers(2) as two: print(*two.map(abs, [-1, -2]))"""


def test_workers_import_nothing_from_the_current_folder(tmp_path):
    for name in ("random", "queue", "signal", "agent"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported')")
    code = f"import sys; sys.path.remove('')\n{TWO}"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("1 2\n", "")


def test_a_machine_with_no_shared_memory_works_alone():
    without = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o ro none /dev/shm && "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*without, "true"], capture_output=True).returncode:
        pytest.skip("hiding shared memory needs root and unshare")
    assert subprocess.run([*without, sys.executable, "-c", TWO], capture_output=True, text=True).stdout == "1 2\n"


def test_a_killed_job_leaves_no_worker_behind():
    code = """
import os, time
from skill_store.concurrency import workers
workers.PATIENCE = 0
with workers.Workers(2) as two:
    for _ in two.map(time.sleep, [0, 600, 600]):
        print(flush=True)"""
    with psutil.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
        job.stdout.readline()
        children = job.children()
        job.kill()

    def running(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    for _ in range(600):
        time.sleep(0.05 * any(map(running, children)))
    assert len(children) >= 2 and not any(map(running, children))


@pytest.fixture
def cluster(tmp_path):
    """On loopback. Its two workers cannot enter a folder that belongs to another user."""
    without_rights = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    if os.geteuid() or not shutil.which("setpriv") or subprocess.run([*without_rights, "true"]).returncode:
        pytest.skip("keeping workers out of the workspace needs root and setpriv")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with ExitStack() as stack:
        address = stack.enter_context(LocalCluster(n_workers=0, processes=True, **local)).scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny", "--nthreads=1"]
        command += [f"--{name.replace('_', '-')}={value}" for name, value in local.items()]
        for _ in range(2):
            process = stack.enter_context(subprocess.Popen([*without_rights, *command], stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
        client = stack.enter_context(Client(address))
        client.wait_for_workers(2, timeout=120)
        yield client


def test_a_cluster_that_cannot_read_the_workspace_and_loses_a_worker_gives_the_same(cluster, week, workspace, tmp_path):
    cli = partial(skillway, program=("-c", IN_SMALL_TASKS))

    def die_once_in_induction(mark):
        import evolve.night

        def induce(*args, real=evolve.night.induce):
            try:
                mark.touch(exist_ok=False)
            except FileExistsError:
                return real(*args)
            os.kill(os.getpid(), 9)

        evolve.night.induce = induce

    add_sandbox(workspace, with_history=False)
    store_cases(workspace, Reader().read([week]))
    expected = evolve(workspace, END, dry_run=True).model_dump(mode="json") | {"dry_run": False}
    os.chown(workspace.home, 65534, 65534)
    with pytest.raises(PermissionError):
        cluster.run(os.listdir, workspace.home)
    cluster.run(die_once_in_induction, tmp_path / "died")
    there = ["--as-of", AS_OF, "--json", "--scheduler", cluster.scheduler.address]
    assert cli("evolve", *there).json == expected and expected["merged"]
    assert len(cluster.nthreads()) == 1
    assert cli("replay", *there).lines == cli("replay", *there[:3]).lines
    skill = workspace.home / "skills" / expected["merged"][0]
    assert cli("gate", skill, *there).json == cli("gate", skill, *there[:3]).json

    def upgrade():
        workers._version = lambda: "99"

    cluster.run(upgrade)
    assert "A worker has Skillway 99" in cli("replay", *there, status=1).stderr


def test_a_scheduler_that_is_absent_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with pytest.raises(SkillwayError, match="No Dask scheduler answers"), Workers(scheduler=f"127.0.0.1:{free_port()}"):
        pass


def test_a_cluster_with_no_workers_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(workers, "STALLED_SECONDS", 0.2)
    with (
        LocalCluster(n_workers=0, processes=True, host="127.0.0.1", dashboard_address="127.0.0.1:0") as empty,
        pytest.raises(SkillwayError, match="has no workers"),
        Workers(scheduler=empty.scheduler_address) as there,
    ):
        list(there.map(str, [1]))


def test_a_file_that_is_not_yet_redacted_does_not_go_to_a_cluster(cli, week):
    assert "stored cases" in cli("replay", "--cases", week, "--scheduler", "127.0.0.1:1", status=2).stderr
