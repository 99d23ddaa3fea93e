import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest
from filelock import FileLock
from hypothesis import settings

from skill_store.concurrency.workers import spare_the_collector
from skill_store.workspace import Workspace
from tests.support import END, ScriptedServer, skillway, warm_sandbox
from tests.warm import python, serving

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=80, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--cold", action="store_true", help="Start every process afresh, with nothing imported.")


def pytest_configure(config):
    spare_the_collector()
    if not config.getoption("cold") and not hasattr(config, "workerinput"):
        stack = ExitStack()
        stack.enter_context(serving())
        config.add_cleanup(stack.close)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("SKILLWAY_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SKILLWAY_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("SKILLWAY_USER", "tester")
    return tmp_path / "home"


@pytest.fixture
def workspace(home):
    return Workspace(home, create=True)


@pytest.fixture(scope="session")
def built_once(tmp_path_factory, worker_id):
    """`built_once(name, build)` gives a folder that `build(folder)` made, once for all of xdist's workers."""
    root = tmp_path_factory.getbasetemp()
    root = root if worker_id == "master" else root.parent

    def built(name, build):
        folder, done = root / f"{name}.built", root / f"{name}.done"
        with FileLock(root / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                build(folder)
                done.touch()
        return folder

    return built


def learn_the_shop(home):
    from evolve.job import evolve
    from skill_store.importers.importing import store_cases
    from skillway.sandbox.history import history
    from skillway.setup import add_sandbox, with_defaults

    add_sandbox(with_defaults(Workspace(home, "default", create=True)), with_history=False)
    workspace = Workspace(home, "default")
    store_cases(workspace, ((case.id, case) for case in history(END)))
    evolve(workspace, END)
    workspace.state.scrub()
    warm_sandbox(workspace)


@pytest.fixture(scope="session")
def _learned_shop(built_once):
    return built_once("shop", learn_the_shop)


@pytest.fixture
def shop(_learned_shop, home):
    """The synthetic shop after its first night: diagnose-screenshot is active, and diagnose-user has failed."""
    shutil.copytree(_learned_shop, home, ignore=shutil.ignore_patterns("*-shm", "*-wal"))
    return Workspace(home)


@pytest.fixture
def host(workspace, tmp_path, monkeypatch):
    """A synthetic host, and a skill that can fix it."""
    from tests.fixing import Host

    monkeypatch.setenv("HOST_FILE", str(tmp_path / "host.json"))
    return Host(workspace, tmp_path / "host.json")


@pytest.fixture
def server():
    with ScriptedServer() as running:
        yield running


@pytest.fixture
def cli():
    return skillway


@pytest.fixture
def site():
    """Starts `skillway serve`, and gives a client that carries the printed token."""
    with ExitStack() as stack:

        def start(cold=False):
            command = [sys.executable if cold else python(), "-m", "skillway", "serve", "--port", "0"]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            address = process.stdout.readline().strip()
            base, _, token = address.partition("/?token=")
            client = stack.enter_context(
                httpx.Client(base_url=base, headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False)
            )
            client.address, client.base, client.process = address, base, process
            return client

        yield start
