"""Real MCP servers on loopback that restart, refuse and change, and the files that hosts list them in."""

import json
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

from agent.mcp_config import read_servers
from agent.toolbox import Connected, Connection
from skill_store.errors import SkillwayError
from skill_store.settings import Limits
from skill_store.tools.actions import Action, Actions
from skill_store.tools.calls import Call, CallFailed, Context
from skill_store.tools.guard import Guard
from tests.support import free_port, wait_for_port
from tests.warm import python

PROGRAM = str(Path(__file__).with_name("changing_server.py"))
CONTEXT = Context("default", "tester", "0" * 32)
ACTIONS = Actions([Action(tool="wipe"), *(Action(tool=name, effect="read") for name in ("look", "grow", "grown"))])


class HttpServer:
    def __init__(self, form, log):
        self.form, self.log, self.port, self.process = form, log, free_port(), None
        self.entry = {"url": f"http://127.0.0.1:{self.port}/{'sse' if form == 'sse' else 'mcp'}"}
        self.entry["type"] = "sse" if form == "sse" else "http"

    def start(self):
        self.close()
        self.process = subprocess.Popen([python(), PROGRAM, self.form, str(self.log), str(self.port)])
        wait_for_port(self.port)
        return self

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            with suppress(OSError):  # a warm process outlives its launcher by a moment
                while True:
                    socket.create_connection(("127.0.0.1", self.port)).close()
                    time.sleep(0.01)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def http(stack, tmp_path):
    return lambda form: stack.enter_context(closing(HttpServer(form, tmp_path / "log")))


@pytest.fixture
def connect(stack, tmp_path):
    def connect(entry, file="mcp.json"):
        (path := tmp_path / file).parent.mkdir(exist_ok=True)
        path.write_text(entry if isinstance(entry, str) else json.dumps({"mcpServers": {"theirs": entry}}))
        return stack.enter_context(closing(Connected(Connection(str(path)))))

    return connect


def use(tools, tool, **args):
    return tools.call(Guard(ACTIONS, tools, Limits(), CONTEXT).check(Call(tool, args)), CONTEXT, 20)


def next_change(tools):
    changed = threading.Event()
    tools.servers.watchers.append(changed.set)
    return changed


@pytest.mark.parametrize("form", ["sessions", "http", "sse"])
def test_calls_go_on_after_a_restart_and_a_write_is_sent_once(http, connect, form):
    server = http(form).start()
    reader, writer = connect(server.entry), connect(server.entry)
    server.start()
    assert (use(reader, "look"), use(writer, "wipe")) == ("seen", "wiped")
    with pytest.raises(CallFailed, match="may have taken effect"):
        use(writer, "wipe", then_die=True)
    with pytest.raises(CallFailed, match="cannot be reached"):
        use(reader, "look")
    server.start()
    assert use(writer, "look") == "seen"
    assert server.log.read_text().split() == ["look", "wipe", "wipe", "look"]


def test_a_server_that_was_down_at_the_start_joins_and_its_changes_are_followed(http, connect, monkeypatch):
    monkeypatch.setattr("agent.mcp_tools.TRY_AGAIN_SECONDS", 0.05)
    server = http("sessions")
    tools = connect(server.entry)
    joined = next_change(tools)
    assert "cannot be reached" in tools.problems[0]
    server.start()
    assert joined.wait(20)
    changed = next_change(tools)
    use(tools, "grow")
    assert changed.wait(20)
    assert (use(tools, "grown"), "look" in tools.describe()) == ("new", False)


@pytest.mark.parametrize("form", ["http", "sse"])
def test_variables_fill_an_address_and_a_refused_token_is_explained_but_not_shown(http, connect, monkeypatch, form):
    server = http(form).start()
    monkeypatch.setenv("THEIR_PORT", str(server.port))
    url = server.entry["url"].replace(str(server.port), "${THEIR_PORT}") + "?key=Zq81kPw02mXv7"
    assert use(connect({"url": url, "headers": {"Authorization": "Bearer ${THEIR_TOKEN:-right}"}}), "look") == "seen"
    assert connect({"url": url, "headers": {"Authorization": "Bearer ${THEIR_TOKEN}"}}).problems == [
        "the MCP server 'theirs' cannot be reached: it answered HTTP 401 Unauthorized. "
        "Check the token in its `headers`. Not set in the environment: THEIR_TOKEN"
    ]


def test_a_file_of_vs_code(connect, monkeypatch, tmp_path):
    monkeypatch.setenv("THEIR_PYTHON", python())
    monkeypatch.setenv("API_KEY", "a key")
    (tmp_path / ".env").write_text("FROM_FILE=1")
    text = """{
      // Comments and trailing commas are allowed.
      "inputs": [{"id": "api-key", "type": "promptString"}],
      "servers": {"theirs": {
        "type": "stdio",
        "command": "${env:THEIR_PYTHON}",
        "args": [PROGRAM, "${THEIR_FORM:-stdio}", "${workspaceFolder}/log", 1],
        "env": {"SHOWN": "${input:api-key}, $API_KEY", "PORT": 5432, "DEBUG": true, "GONE": null},
        "envFile": "${workspaceFolder}/.env",
      }},
    }"""
    tools = connect(text.replace("PROGRAM", json.dumps(PROGRAM)), ".vscode/mcp.json")
    assert (use(tools, "look"), (tmp_path / "log").read_text()) == ("a key, a key", "look\n")
    env = read_servers(tmp_path / ".vscode/mcp.json")["theirs"].env
    assert (env["PORT"], env["DEBUG"], env["FROM_FILE"]) == ("5432", "true", "1")


def test_a_server_that_crashes_says_why_without_its_secrets(connect):
    program = "import os; raise OSError('the database refused ' + os.environ['PASS'])"
    (problem,) = connect({"command": python(), "args": ["-c", program], "env": {"PASS": "hunter-two"}}).problems
    assert problem.endswith("It last wrote: OSError: the database refused ***")
    assert connect({"command": "no-such-program"}).problems[0].endswith("no-such-program was not found")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"servers": {"a" 1}}', "mcp.json:2: not JSON"),
        ("[]", "needs a map"),
        ('{"servers": {"a": {"command": "x", "args": "y"}}}', "the server 'a': args"),
    ],
)
def test_a_wrong_file_is_explained(connect, text, message):
    with pytest.raises(SkillwayError, match=message):
        connect(text)
