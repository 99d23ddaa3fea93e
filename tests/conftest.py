import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest
from hypothesis import settings

from skill_store.workspace import Workspace
from tests.support import END, ScriptedServer, skillway

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=80, database=None)
settings.load_profile("quick")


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
def _learned_shop(tmp_path_factory):
    from evolve.job import evolve
    from skill_store.importers.importing import store_cases
    from skillway.sandbox.history import history
    from skillway.setup import add_sandbox, with_defaults

    home = tmp_path_factory.mktemp("shop") / "home"
    add_sandbox(with_defaults(Workspace(home, "default", create=True)), with_history=False)
    workspace = Workspace(home, "default")
    store_cases(workspace, ((case.id, case) for case in history(END)))
    evolve(workspace, END)
    workspace.state.scrub()
    return home


@pytest.fixture
def shop(_learned_shop, home):
    """The synthetic shop after its first night: diagnose-screenshot is active, and diagnose-user has failed."""
    shutil.copytree(_learned_shop, home, ignore=shutil.ignore_patterns("*-shm", "*-wal"))
    return Workspace(home)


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

        def start():
            process = stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-m", "skillway", "serve", "--port", "0"], stdout=subprocess.PIPE, text=True
                )
            )
            stack.callback(process.kill)
            address = process.stdout.readline().strip()
            base, _, token = address.partition("/?token=")
            client = stack.enter_context(
                httpx.Client(base_url=base, headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False)
            )
            client.address, client.base, client.process = address, base, process
            return client

        yield start
