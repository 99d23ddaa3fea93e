"""From real instrumentors to a live answer, set up as the manual says. The hosts are synthetic, the model scripted."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from evolve.job import evolve
from tests.support import STATES, configure, store

AGENT = Path(__file__).parents[1] / "instrumented_agent.py"
TOOLS = '''
def status(host: str):
    """Whether a host is up."""
    return {"host": host, "up": False}

def detail(host: str, depth: int):
    """What state it is in."""
    return {"host": host, "state": "hot" if int(host[-1]) % 2 else "full"}
'''
CASES = 24


def plan(host):
    calls = [["status", {"host": host}], ["detail", {"host": host, "depth": 2}]]
    return {"calls": calls, "answer": json.dumps({"cause": STATES[int(host[-1]) % 2][1], "object": host})}


@pytest.mark.parametrize(("framework", "switched_off"), [("langgraph", "openai"), ("openai", "langchain")])
def test_traces_come_in_a_skill_merges_and_it_answers_live(workspace, site, tmp_path, framework, switched_off):
    script = {f"The host host-{1000 + n} is down": plan(f"host-{1000 + n}") for n in range(CASES)}
    (script_file := tmp_path / "script.json").write_text(json.dumps(script))
    (tools_file := workspace.home / "tools.py").write_text(TOOLS)
    workspace.references.mkdir()
    workspace.actions_file.write_text(
        "".join(f"## {name}\n```yaml\neffect: read\n```\n" for name in ("status", "detail"))
    )
    configure(workspace, tools={"python": ["tools.py"]})
    client = site()
    environment = {
        "PATH": os.environ["PATH"],
        "OTEL_EXPORTER_OTLP_ENDPOINT": client.base,
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_EXPORTER_OTLP_HEADERS": "Authorization=" + client.headers["Authorization"].replace(" ", "%20"),
        "OTEL_METRICS_EXPORTER": "none",
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "EVENT_ONLY",
        "OTEL_PYTHON_DISABLED_INSTRUMENTATIONS": switched_off,
    }
    instrument = Path(sys.executable).with_name("opentelemetry-instrument")
    command = [instrument, sys.executable, AGENT, framework, tools_file, script_file]
    ran = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120, check=False)
    assert ran.returncode == 0, ran.stderr

    workspace.store.drain()
    cases = list(workspace.store.load([row["case_id"] for row in workspace.store.query("FROM store.cases")]))
    assert sorted(case.question for case in cases) == list(script), ran.stderr
    for case in cases:
        assert [[step.tool, step.args] for step in case.calls()] == script[case.question]["calls"]
        assert all("host" in step.output for step in case.calls())
        assert case.runs[0].answer == script[case.question]["answer"]
    store(workspace, [{"id": case.id, "question": case.question, "expert": case.runs[0].conclusion} for case in cases])

    # A week after this moment, the gate's window holds the last third of the cases.
    parting = datetime.fromtimestamp(float(ran.stdout.split()[CASES * 2 // 3]), UTC)
    night = evolve(workspace, parting + timedelta(days=7))
    assert night.merged, night
    answer = client.post("/api/questions", json={"question": "The host host-7001 is down"}).json()
    assert (answer["path"], answer["conclusion"]) == ("highway", {"cause": "overheated", "object": "host-7001"}), answer
