"""Made-up secrets go in at every door. They may come out only in the answer to the person who asked."""

import json

from skill_store import Skillway
from skill_store.tools.actions import Action, register
from tests.support import AS_OF, bytes_under, calls, concludes, configure, hosts, write_lines

MARK = "Pl4nted"
TOOLS = f"""
def peek(api_key: str = ""):
    return {{"state": "full", "config": "DB_PASSWORD={MARK}Out9x", "seen": api_key}}

def fail():
    raise ConnectionError("postgres://app:{MARK}Err9x@db refused")

def wipe():
    return "wiped"
"""


def planted(n):
    case = hosts(40)[n]
    case["question"] += f", and my password is {MARK}Ask{n}"
    case["inputs"]["api_key"] = f"{MARK}In{n}"
    status, detail = steps = case["runs"][0]["steps"]
    status["thought"] = f"try token={MARK}Thought{n}"
    detail["output"] |= {"secret": f"{MARK}Out{n}", "log": f"Authorization: Bearer {MARK}Header{n}abcd"}
    steps.append({"tool": "login", "args": {"password": f"{MARK}Arg{n}"}, "error": f"{MARK}Arg{n} was refused"})
    return case | {"remedy": f"set password={MARK}Remedy{n}"}


def test_planted_secrets_reach_no_file_skill_log_line_or_prompt(cli, workspace, server, site, tmp_path, capfd):
    (tools := tmp_path / "tools.py").write_text(TOOLS)
    register(
        workspace.actions_file, [Action(tool=tool, effect="read") for tool in ("peek", "fail", "status", "detail")]
    )
    register(workspace.actions_file, [Action(tool="wipe", effect="write")])
    configure(workspace, model=server.model, tools={"python": [str(tools)]}, alerts={"webhook": f"{server.url}/hook"})
    out = tmp_path / "out"

    broken = [planted(38) | {"time": []}, planted(0) | {"question": f"another, token={MARK}Again"}]
    logs = [cli("import", write_lines(tmp_path / "cases.jsonl", [*map(planted, range(37)), *broken]), status=1)]
    with Skillway().record(planted(37)["question"], case="recorded") as run:
        for step in planted(37)["runs"][0]["steps"]:
            run.step(**step)
        run.conclude(answer=f"It was {MARK}Out37")
    client = site()
    assert client.post("/api/cases", json=planted(39)).json()["cases"] == 1
    attributes = {"gen_ai.tool.name": "peek", "gen_ai.tool.call.arguments": json.dumps({"password": f"{MARK}Span"})}
    span = {"traceId": "ab" * 16, "spanId": "cd" * 8, "attributes": attributes, "status": {"code": 2}}
    span["status"]["message"] = f"{MARK}Span was refused"
    client.post("/v1/traces", json={"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).raise_for_status()

    server.script = ["junk"]
    logs.append(cli("evolve", "--as-of", AS_OF, "--report", out / "night.md"))
    server.script = [calls("peek"), calls("fail"), calls("wipe"), concludes("disk_full", [2])]
    asked = cli("ask", f"It broke; token={MARK}Live9", "--input", f"api_key={MARK}Given9", "--json")
    assert asked.json["status"] == "awaiting approval" and f"{MARK}Out9x" in asked.stdout
    logs += [
        cli("skills", "export", out),
        cli("cases", "export"),
        cli("approvals", "list"),
        cli("backup", out / "copy"),
    ]

    assert len(logs[3].stdout.splitlines()) == 41 and list(out.glob("*/SKILL.md")) and server.events
    assert "DB_PASSWORD=" in server.prompts[-1] and "postgres://app:" in server.prompts[-1]
    said = [*(text for done in logs for text in (done.stdout, done.stderr)), asked.stderr, *capfd.readouterr()]
    assert [text for text in (*said, *server.prompts, json.dumps(server.events)) if MARK in text] == []
    assert MARK.encode() not in bytes_under(workspace.home) + bytes_under(out)
