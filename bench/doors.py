"""What a program waits for at the Python API, the HTTP API, OTLP and MCP. The cases and tools are synthetic.

uv run --group bench python -m bench.doors [1000 100000]
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.stdio import StdioServerParameters
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from bench.process import skillway as command
from bench.site import serving
from bench.synthetic import case_id, lines
from skill_store import Skillway
from skill_store.text.times import now
from skill_store.workspace import Workspace
from skillway.sandbox.history import question
from skillway.sandbox.tools import READS, find_request
from skillway.setup import add_sandbox, with_defaults

ROUNDS = 20
KNOWN, UNKNOWN = question(192), "Why is this shown? shot-9999"
Jobs = Iterator[tuple[str, Callable[[int], Any]]]


def _export(traces: int) -> bytes:
    """Each trace has an agent's span and four tool calls."""
    request = ExportTraceServiceRequest()
    spans, output = (
        request.resource_spans.add().scope_spans.add().spans,
        find_request(KNOWN[KNOWN.index("shot-") :][:9]),
    )
    call = {"tool.name": "find_request", "input.value": '{"n": 1}', "output.value": json.dumps(output)}
    for _ in range(traces):
        trace, root, start = os.urandom(16), os.urandom(8), time.time_ns()
        for n, fields in enumerate([{"input.value": KNOWN}, *[call] * 4]):
            ids = {"span_id": os.urandom(8), "parent_span_id": root} if n else {"span_id": root}
            span = spans.add(trace_id=trace, start_time_unix_nano=start + n * 10**6, **ids)
            for key, value in (fields | {"openinference.span.kind": "TOOL" if n else "AGENT"}).items():
                span.attributes.add(key=key).value.string_value = value
    return request.SerializeToString()


def _python() -> Jobs:
    skillway = Skillway(tools=READS)

    def record(n: int) -> None:
        with skillway.record(KNOWN) as run:
            for step in range(4):
                run.step("look", {"step": step}, n)

    assert [skillway.highway(text).path for text in (KNOWN, UNKNOWN)] == ["highway", "handover"]
    yield "Python: an answer", lambda _: skillway.highway(KNOWN)
    yield "Python: a hand-over", lambda _: skillway.highway(UNKNOWN)
    yield "Python: recording four steps, each durably", record
    yield "Python: a verdict", lambda n: skillway.label(case_id(n), {"cause": "other"})


def _http(count: int) -> Jobs:
    cases = list(lines((ROUNDS + 1) * 101, now(), 1, first=count))
    exports = {traces: [_export(traces) for _ in range(ROUNDS + 1)] for traces in (1, 100)}
    with serving() as client:

        def post(path: str, body: bytes, kind: str = "application/json") -> None:
            client.post(path, content=body, headers={"Content-Type": kind}).raise_for_status()

        yield "HTTP: an answer", lambda _: post("/api/questions", json.dumps({"question": KNOWN}).encode())
        yield "HTTP: storing a case", lambda _: post("/api/cases", cases.pop())
        yield "HTTP: storing 100", lambda _: post("/api/cases", b"[%s]" % b",".join(cases.pop() for _ in range(100)))
        yield "HTTP: reading a case", lambda n: client.get(f"/api/cases/{case_id(n)}").raise_for_status()
        yield "OTLP: a trace of five spans", lambda n: post("/v1/traces", exports[1][n], "application/x-protobuf")
        yield "OTLP: 100 such traces", lambda n: post("/v1/traces", exports[100][n], "application/x-protobuf")


def _mcp() -> Jobs:
    server = StdioServerParameters(command=sys.executable, args=["-m", "skillway", "mcp"], env=dict(os.environ))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:

        def use(tool: str, **arguments: str) -> None:
            assert not portal.call(client.call_tool, tool, arguments).is_error

        yield "MCP: an answer", lambda _: use("diagnose", question=KNOWN)
        yield "MCP: a hand-over", lambda _: use("diagnose", question=UNKNOWN)
        yield "MCP: `search_skills`", lambda _: use("search_skills", query="stale index")


def measure(count: int, folder: Path) -> None:
    os.environ["SKILLWAY_HOME"] = str(folder / "home")
    add_sandbox(with_defaults(Workspace(create=True)), with_history=False)
    with (path := folder / "cases.jsonl").open("wb") as file:
        file.writelines(lines(count, now()))
    command("import", path)
    command("evolve")
    print(f"\n| with {count:,} cases | first ms | median ms |\n|---|---|---|")
    for jobs in (_python(), _http(count), _mcp()):
        for name, work in jobs:
            taken = []
            for n in range(ROUNDS + 1):
                start = time.perf_counter()
                work(n)
                taken.append((time.perf_counter() - start) * 1000)
            print(f"| {name} | {taken[0]:.1f} | {median(taken[1:]):.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sizes", type=int, nargs="*", default=[1000, 100_000])
    for count in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory() as folder:
            measure(count, Path(folder))


if __name__ == "__main__":
    main()
