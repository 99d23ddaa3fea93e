"""Past each stated limit comes a clear refusal, from a process that is capped in memory and in processor time."""

import gzip
import json
import resource
import subprocess
import sys
from compression import zstd
from contextlib import suppress
from functools import reduce
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from skill_store import Skillway
from skill_store.errors import SkillwayError
from skillway.site import access
from skillway.site.app import make_app
from tests.support import call, skill_text

MB = 2**20


def capped(*args, megabytes=1024, seconds=30):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes * MB, megabytes * MB))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))

    done = subprocess.run(
        [sys.executable, "-m", "skillway", *map(str, args)], preexec_fn=cap, capture_output=True, text=True
    )
    assert "Traceback" not in done.stderr and done.returncode in (0, 1), done.stderr[-2000:]
    return done


def refusal(*args):
    done = capped(*args)
    assert done.returncode == 1, done.stdout
    return done.stderr


def case(output):
    return json.dumps({"id": "a", "question": "q", "runs": [{"steps": [call("look", output)]}]})


def test_a_record_that_unpacks_to_gigabytes(tmp_path):
    with (path := tmp_path / "cases.jsonl.gz").open("wb") as file:
        file.write(gzip.compress(case("ok").encode() + b'\n{"id": "'))
        file.writelines([gzip.compress(b"a" * 16 * MB)] * 500)
    assert "cases.jsonl.gz:2: longer than the limit of 256 MB" in refusal("import", path)
    assert len(json.loads(capped("cases", "list", "--json").stdout)) == 1


def test_a_document_that_unpacks_to_gigabytes(tmp_path):
    (path := tmp_path / "cases.json.zst").write_bytes(zstd.compress(b"[\n" + b" 1,\n" * 80 * MB))
    assert "larger than the limit of 256 MB" in refusal("import", path)


@pytest.mark.parametrize("depth", [180, 193, 1_000_000])
def test_a_deeply_nested_record(tmp_path, depth):
    (path := tmp_path / "cases.jsonl").write_text(case("@").replace('"@"', "[" * depth + "]" * depth))
    if depth > 190:
        assert "cases.jsonl:1: " in refusal("import", path)
    else:
        assert capped("import", path).returncode == capped("replay", "a").returncode == capped("verify").returncode == 0


STEP = "  - assert: 1 < 2\n"
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("story", "said"),
    [
        (lambda: "steps:\n" + STEP * 2001, "2000 steps"),
        (lambda: "steps:\n" + STEP * 500_000, "limit of 8 MB"),
        (lambda: "steps: " + "[" * 100_000 + "]" * 100_000, "nesting"),
        (lambda: LAUGHS, "aliases"),
        (lambda: f"steps:\n  - assert: {'(' * 50_000}true{')' * 50_000}", "SKILL.md:"),
        (lambda: f"steps:\n  - assert: {' || '.join(['true'] * 500_000)}", "SKILL.md:"),
    ],
    ids=["steps", "bytes", "nesting", "aliases", "brackets", "operands"],
)
def test_a_story(tmp_path, story, said):
    (path := tmp_path / "SKILL.md").write_text(skill_text(story()))
    assert said in (message := refusal("gate", path)) and len(message) < 1000


def test_a_story_that_would_loop_for_long_hands_over(tmp_path):
    (cases := tmp_path / "cases.jsonl").write_text(case(list(range(5000))))
    story = """
steps:
  - rows: {call: look, args: {}}
  - assert: rows.all(a, rows.all(b, rows.all(c, a + b + c >= 0)))
  - conclude: {cause: found}"""
    (path := tmp_path / "SKILL.md").write_text(skill_text(story))
    row = json.loads(capped("replay", "--cases", cases, "--skill", path, "--json").stdout)
    assert row["conclusion"] is None and "stuck" in row["reason"]


def test_a_question(shop):
    assert "100,000 characters" in refusal("ask", "x" * 100_001)


def test_a_query(shop):
    assert "100,000 rows" in refusal("sql", "FROM range(10000000000)")


def test_an_output_with_many_personal_values_is_redacted_in_step_with_its_size(tmp_path):
    (path := tmp_path / "cases.jsonl").write_text(case([{"to": f"user{n}@example.com"} for n in range(100_000)]))
    assert capped("import", path).returncode == 0
    assert "user99999@" not in capped("cases", "export").stdout


def test_a_request(site, workspace):
    client = site(cold=True)
    resource.prlimit(client.process.pid, resource.RLIMIT_DATA, (1024 * MB, 1024 * MB))
    json_body = {"Content-Type": "application/json"}
    assert client.post("/api/cases", content=(b" " * MB for _ in range(65)), headers=json_body).status_code == 413
    bomb = gzip.compress(b" " * 200 * MB, 1)
    assert client.post("/v1/traces", content=bomb, headers=json_body | {"Content-Encoding": "gzip"}).status_code == 413
    for path in ("/api/cases", "/api/questions", "/api/verdicts", "/v1/traces"):
        for depth in (195, 230, 900, 100_000):
            nested = "[" * depth + "]" * depth
            body = f'{{"id": "a", "question": "q", "inputs": {{"deep": {nested}}}}}'
            status = client.post(path, content=body, headers=json_body).status_code
            assert 400 <= status < 500 or (path, depth, status) == ("/v1/traces", 195, 200), (path, depth)  # no spans
    assert client.post("/api/cases", content=case("ok"), headers=json_body).json()["cases"] == 1


def test_the_rate_of_one_token(workspace, monkeypatch):
    monkeypatch.setattr(access, "time", SimpleNamespace(monotonic=lambda: second))
    with TestClient(make_app(workspace, "t"), "http://127.0.0.1", headers={"Authorization": "Bearer t"}) as client:
        second = 1
        statuses = [client.get("/api/none").status_code for _ in range(1002)]
        second = 2
        assert statuses == [404] * 1000 + [429] * 2 and client.get("/api/approvals").json() == []


@pytest.mark.parametrize("depth", [189, 191, 230, 5000])
def test_nesting_that_an_agent_records_never_makes_a_case_unreadable(workspace, depth):
    value = reduce(lambda inner, _: [inner], range(depth - 1), [])
    for inputs, output in (({"deep": value}, 1), ({}, value)):
        with suppress(SkillwayError), Skillway().record("q", inputs, case="a") as run:
            run.step("look", {}, output)
    assert [step.output for step in workspace.store.case("a").calls()] == [1, value] * (depth < 190)
