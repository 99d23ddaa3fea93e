"""What the tests share: the command line, a scripted HTTP server, and small synthetic cases."""

import json
import socket
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

from replay.recorded import Recording
from skill_store.cases.model import Case
from skill_store.importers.importing import store_cases
from skill_store.story.skill import parse_skill
from skill_store.tools.actions import Action, Actions, register
from skill_store.workspace import Workspace
from skillway.setup import SANDBOX_MCP
from tests.warm import python

END = datetime(2026, 3, 1, tzinfo=UTC)
AS_OF = "2026-03-01T00:00:00Z"
ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="the public data in ../shared/data is absent")


def skillway(*args, status=0, stdin=None, cwd=None, cold=False, program=("-m", "skillway")):
    command = [sys.executable if cold else python(), *program, *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, input=stdin or "", cwd=cwd)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    if "--json" in args and done.stdout:
        done.lines = [json.loads(line) for line in done.stdout.splitlines()]
        done.json = done.lines[0]
    return done


def warm_sandbox(workspace):
    """Have the workspace start the sandbox's MCP server with the warm `python`."""
    path = workspace.home / SANDBOX_MCP
    config = json.loads(path.read_text())
    config["mcpServers"]["sandbox"]["command"] = python()
    path.write_text(json.dumps(config))


def configure(workspace, **sections):
    """Add settings, and open the workspace again."""
    path = workspace.settings_file
    known = yaml.safe_load(path.read_text()) if path.exists() else {}
    path.write_text(yaml.safe_dump(known | sections))
    return Workspace(workspace.home, workspace.tenant)


def write_lines(path, records):
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding="utf-8")
    return path


def store(workspace, cases):
    cases = (case if isinstance(case, Case) else Case.model_validate(case) for case in cases)
    done = store_cases(workspace, ((case.id, case) for case in cases))
    assert not done.problems
    return done


def store_confirmed(workspace, cases):
    """Store cases, and confirm that those of their tools which the action catalog lacks only read."""
    cases = [case if isinstance(case, Case) else Case.model_validate(case) for case in cases]
    tools = {step.tool for case in cases for step in case.calls()} - workspace.actions.by_tool.keys()
    register(workspace.actions_file, [Action(tool=tool, effect="read") for tool in sorted(tools)])
    return store(workspace, cases)


def skill_text(story, name="example"):
    return f"---\nname: {name}\ndescription: Use in tests.\n---\n\n```yaml\n{story.strip()}\n```\n"


def skill(story, name="example"):
    return parse_skill(skill_text(story, name))


def call(tool, output, **args):
    return {"tool": tool, "args": args, "output": output}


def recording(*steps, actions=None, **fields):
    case = {"id": "c", "question": "What is wrong?", "time": END, "runs": [{"steps": list(steps)}], **fields}
    return Recording(Case.model_validate(case), actions or Actions())


def host_case(number, state, cause, days_ago=1.0, detail=True):
    """A host whose status names its state."""
    host = f"host-{1000 + number}"
    steps = [call("status", {"host": host, "up": False}, host=host)]
    steps += [call("detail", {"host": host, "state": state}, host=host)] * detail
    return {
        "id": f"H-{number}",
        "time": (END - timedelta(days=days_ago)).isoformat(),
        "question": "The host is down",
        "inputs": {"host": host},
        "runs": [{"steps": steps}],
        "expert": {"cause": cause, "object": host},
    }


STATES = [("full", "disk_full"), ("hot", "overheated")]


def hosts(count, first=0, states=STATES, start=20.0, span=20.0, **options):
    return [
        host_case(first + n, *states[n % len(states)], days_ago=start - span * (n + 0.5) / count, **options)
        for n in range(count)
    ]


HOST_STORY = """
needs: [host]
trigger:
  - status: {call: status, args: {host: $host}}
  - assert: '!status.up'
steps:
  - detail: {call: detail, args: {host: $host}}
  - if: detail.state == "full"
    conclude: {cause: disk_full, object: $host}
  - if: detail.state == "hot"
    conclude: {cause: overheated, object: $host}
  - hand_over: an unknown state
"""


def bytes_under(folder):
    return b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for_port(port):
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise TimeoutError(port)


class ScriptedServer(ThreadingHTTPServer):
    """On loopback: an OpenAI-compatible model whose replies are scripted, and a webhook at /hook.

    `script` is a list of replies, of which the last repeats, or a function of the prompt. A reply is the model's
    JSON as a dict, raw text, an HTTP status, or a number of seconds (a float) to hang for. A pair is a status and its
    headers, or a finish reason and the message. `requests` has each request's headers and body.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.prompts, self.events, self.hook_reply = [], [], [], {}
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.model = {"name": "openai/scripted", "api_base": f"{self.url}/v1"}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *args):
        self.shutdown()
        super().__exit__(*args)

    def handle_error(self, *_):
        pass  # a client that gave up waiting


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, server = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server
        if self.path == "/hook":
            server.events.append(body)
            return self._send(200, server.hook_reply)
        server.requests.append((self.headers, body))
        if self.path.partition("?")[0].endswith("/embeddings"):
            data = [
                {"object": "embedding", "index": n, "embedding": each}
                for n, each in enumerate(server.embed(body["input"]))
            ]
            return self._send(
                200, {"object": "list", "model": "m", "data": data, "usage": {"prompt_tokens": 1, "total_tokens": 1}}
            )
        content = body["messages"][-1]["content"]
        server.prompts.append(content if isinstance(content, str) else "".join(part["text"] for part in content))
        script = server.script
        reply = script(server.prompts[-1]) if callable(script) else script.pop(0) if len(script) > 1 else script[0]
        if isinstance(reply, float):
            return time.sleep(reply)
        if not isinstance(reply, tuple):
            text = reply if isinstance(reply, str) else json.dumps(reply)
            reply = (reply, {}) if isinstance(reply, int) else ("stop", {"content": text})
        if isinstance(reply[0], int):
            return self._send(reply[0], {"error": {"message": "scripted", "type": "scripted"}}, reply[1])
        finish, message = reply[0], {"role": "assistant", **reply[1]}
        usage = {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100}
        choices = [{"index": 0, "message": message, "finish_reason": finish}]
        self._send(
            200,
            {
                "id": "1",
                "object": "chat.completion",
                "created": 1,
                "model": "scripted",
                "choices": choices,
                "usage": usage,
            },
        )

    def _send(self, status, value, headers=None):
        body = json.dumps(value).encode()
        self.send_response(status)
        for header in (headers or {}).items():
            self.send_header(*header)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _reply(action, **fields):
    blank = dict.fromkeys(["tool", "arguments", "cause", "concerns", "answer"], "")
    usual = {
        "thought": "a thought",
        "assumptions": "the ids are right",
        "missing": "the item",
        "confidence": 0.9,
        "rests_on": [],
    }
    return blank | usual | {"action": action} | fields


def calls(tool, confidence=0.9, **args):
    return _reply("call", tool=tool, arguments=json.dumps(args), thought=f"look with {tool}", confidence=confidence)


def concludes(cause, rests_on, answer="Found it.", confidence=0.9, **concerns):
    return _reply(
        "conclude", cause=cause, rests_on=rests_on, answer=answer, confidence=confidence, concerns=json.dumps(concerns)
    )


def hands_over(answer):
    return _reply("hand_over", answer=answer)


def steps_in(prompt):
    return [json.loads(line) for line in prompt.splitlines() if line.startswith('{"step"')]
