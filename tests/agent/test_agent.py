"""End to end, over real MCP and real litellm, against a scripted model. A scripted model says nothing of accuracy."""

import json
import subprocess
import time
from pathlib import Path

import pytest

from agent.agent import Agent, decide
from evolve.job import evolve
from skill_store import Skillway
from skill_store.cases.labels import add_verdict
from skill_store.errors import Conflict
from skill_store.storage.alerts import Alerts
from skill_store.tools.actions import Action, register
from skillway.sandbox.history import question
from skillway.sandbox.shop import incidents
from skillway.setup import add_sandbox
from tests.support import (
    AS_OF,
    bytes_under,
    calls,
    concludes,
    configure,
    free_port,
    hands_over,
    host_case,
    skill_text,
    steps_in,
    store,
    wait_for_port,
    warm_sandbox,
)
from tests.warm import python

TOOL_SERVER = Path(__file__).with_name("tool_server.py")
READS = ["look", "mirror", "login", "account", "broken", "slow", "die", "huge", "orders"]


@pytest.fixture
def made(tmp_path):
    """The calls that reached the tool server."""
    log = tmp_path / "calls.jsonl"
    log.touch()
    return lambda: [json.loads(line) for line in log.read_text().splitlines()]


@pytest.fixture
def desk(workspace, server, tmp_path, made):
    config = {"mcpServers": {"tools": {"command": python(), "args": [str(TOOL_SERVER), str(tmp_path / "calls.jsonl")]}}}
    (workspace.home / "mcp.json").write_text(json.dumps(config))
    register(workspace.actions_file, [*(Action(tool=name, effect="read") for name in READS), Action(tool="wipe")])
    return configure(workspace, model=server.model, tools={"mcp": "mcp.json"}, alerts={"webhook": f"{server.url}/hook"})


def ask(workspace, text="What is wrong?", **options):
    with Agent(workspace) as agent:
        return agent.ask(text, **options)


def run_of(workspace, result):
    return workspace.store.case(result.case).runs[-1]


def test_the_loop_closes(workspace, server):
    def expert(prompt):
        seen = {step["tool"]: step["output"] for step in steps_in(prompt) if "output" in step}
        if "find_request" not in seen:
            return calls("find_request", screenshot_id="shot-" + prompt.split("shot-")[1][:4])
        if "get_item" not in seen:
            return calls("get_item", item_id=seen["find_request"]["item_id"])
        cause = "stale_index" if seen["get_item"]["stock"] == 0 else "Over Exposure"
        return concludes(cause, [2, 3], object=f"item/{seen['get_item']['item_id']}")

    add_sandbox(workspace, with_history=False)
    warm_sandbox(workspace)
    workspace, server.script = configure(workspace, model=server.model), expert
    numbers = [n for n, each in enumerate(incidents()) if each.cause in ("stale_index", "over_exposure")]
    with Agent(workspace) as agent:
        for number in numbers[:14]:
            result = agent.ask(question(number))
            assert (result.path, result.conclusion) == ("atv", incidents()[number].conclusion)
            add_verdict(workspace, result.case, "run", "correct", "an expert")
        assert evolve(configure(workspace, model={})).merged == ["diagnose-screenshot"]
        asked = len(server.prompts)
        result = agent.ask(question(numbers[20]))
        assert (result.path, result.conclusion, len(server.prompts)) == (
            "highway",
            incidents()[numbers[20]].conclusion,
            asked,
        )
        workspace.catalog.rollback("diagnose-screenshot", None, "tester", "")
        assert agent.ask(question(numbers[21])).path == "atv"


def test_a_tools_result_is_an_observation_under_its_trace_id(desk, server, made):
    store(desk, [host_case(1, "full", "disk_full")])
    server.script = [calls("look", at=1), concludes("Disk Full", [2], object="host/a")]
    result = ask(desk, user="an engineer")
    run = run_of(desk, result)
    assert (result.path, result.conclusion, result.confidence) == (
        "atv",
        {"cause": "disk_full", "object": "host/a"},
        0.9,
    )
    step = run.steps[1]
    assert (step.thought, step.output, step.actor, step.tokens) == (
        "look with look",
        {"ok": "look", "at": 1},
        "atv",
        100,
    )
    assert (step.assumptions, step.missing, run.steps[2].rests_on) == ("the ids are right", "the item", [2])
    meta = made()[0]["meta"]
    assert (meta["skillway/tenant"], meta["skillway/user"], meta["skillway/trace_id"]) == (
        "default",
        "an engineer",
        run.trace_id,
    )
    assert all(step.time for step in run.steps)


def test_atv_takes_over_with_highways_evidence_and_repeats_no_call(shop, server):
    catalog = shop.actions_file.read_text()
    shop.actions_file.write_text(
        catalog.replace("## get_item", "## get_item_gone").replace("tool: get_item\n", "tool: gone\n")
    )
    server.script = [calls("find_request", screenshot_id="shot-5192"), hands_over("I cannot read the item.")]
    result = ask(configure(shop, model=server.model), question(192))
    made = [step["tool"] for step in result.steps if "output" in step]
    assert (made.count("find_request"), len(made)) == (1, len(set(made)))
    assert steps_in(server.prompts[0])[0]["output"]["item_id"] == "sku-393728"
    assert "step 1 already made the call" in server.prompts[1]
    assert (result.path, result.answer) == ("handover", "I cannot read the item.")


def test_with_no_model_a_person_gets_the_evidence_and_similar_cases(cli, shop):
    result = cli("ask", "Why is this shown? shot-9999", "--json").json
    assert (result["path"], result["conclusion"], result["steps"][0]["error"][-13:]) == (
        "handover",
        None,
        "was not found",
    )
    assert len(result["similar"]) == 3
    assert all(each["conclusion"] and "shown" in each["question"] for each in result["similar"])


def test_a_sensitive_call_waits_across_a_restart_and_is_made_once_with_its_real_values(cli, desk, server, made):
    def script(prompt):
        steps = [step for step in steps_in(prompt) if "output" in step]
        if len(steps) == 2:
            return concludes("stuck_session", [steps[1]["step"]])
        return calls("wipe", session=steps[0]["output"]["session_token"]) if steps else calls("login")

    server.script = script
    paused = ask(desk)
    assert (paused.status, run_of(desk, paused).status, [each["tool"] for each in made()]) == (
        "awaiting approval",
    ) * 2 + (["login"],)
    assert (server.events[0]["event"], server.events[0]["tool"]) == ("approval", "wipe")
    assert [each["id"] for each in cli("approvals", "list", "--json").json] == [paused.approval]
    assert b"Zq81kPw02mXv7" not in bytes_under(desk.home)
    result = cli("approvals", "approve", paused.approval, "--reason", "it is safe", "--json").json
    assert (result["case"], result["conclusion"]) == (paused.case, {"cause": "stuck_session"})
    assert "already decided" in cli("approvals", "approve", paused.approval, status=1).stderr
    assert [each["args"] for each in made() if each["tool"] == "wipe"] == [{"session": "Zq81kPw02mXv7"}]
    decisions = [(step.actor, step.approval["status"]) for step in run_of(desk, paused).steps if step.approval]
    assert decisions == [("tester", "pending"), ("tester", "approved")]
    assert "Zq81kPw02mXv7" not in "".join(server.prompts) + desk.store.case(paused.case).model_dump_json()
    assert desk.state.run("SELECT paused FROM approvals")[0][0] is None


def test_a_refused_call_is_never_made(desk, server, made):
    server.script = [calls("wipe")]
    paused = ask(desk)
    assert decide(desk, paused.approval, False, "a reviewer").path == "handover"
    with pytest.raises(Conflict):
        decide(desk, paused.approval, True, "another")
    assert (made(), run_of(desk, paused).status) == ([], "handed over")


@pytest.mark.parametrize(("decision", "wipes"), [("approve", 1), ("refuse", 0)])
def test_a_webhook_decides_where_that_is_turned_on(desk, server, made, decision, wipes):
    server.script, server.hook_reply = [calls("wipe"), hands_over("done")], {"decision": decision, "by": "policy"}
    desk = configure(desk, alerts={"webhook": f"{server.url}/hook", "webhook_decides": True})
    assert ask(desk).status == "handed over"
    assert (len(made()), desk.catalog.history()[-1]["actor"]) == (wipes, "webhook:policy")


def test_by_default_a_webhook_only_hears_of_an_approval(desk, server, made):
    server.script, server.hook_reply = [calls("wipe")], {"decision": "approve"}
    assert (ask(desk).status, made()) == ("awaiting approval", [])


def test_a_story_that_writes_passes_the_same_guard(cli, desk, server, made, tmp_path):
    story = (
        "steps:\n- a: {call: look}\n- b: {call: wipe, args: {what: $a.ok}}\n- c: {call: look}\n- conclude: "
        "{cause: wiped}"
    )
    (path := tmp_path / "SKILL.md").write_text(skill_text(story))
    store(desk, [host_case(1, "full", "disk_full")])
    cli("gate", path, "--as-of", AS_OF, status=1)
    desk.catalog.approve("example", None, "tester", "a test", override=True)
    paused = ask(desk)
    assert [each["tool"] for each in made()] == ["look"]
    result = decide(desk, paused.approval, True, "a reviewer")
    assert (result.path, result.conclusion, server.prompts) == ("highway", {"cause": "wiped"}, [])
    assert [each["tool"] for each in made()] == ["look", "wipe", "look"]


@pytest.mark.parametrize(
    ("script", "limits", "ending", "reached"),
    [
        ([calls("broken", n=n) for n in range(9)], {}, "3 failures in a row", ["broken"] * 3),
        (["not JSON at all"], {}, "not in the form asked for", []),
        ([calls("hidden"), calls("invented"), calls("")], {}, "3 failures in a row", []),
        ([calls("look")], {}, "already made the call", ["look"]),
        ([calls("look", n=n) for n in range(9)], {}, "6 rounds", ["look"] * 6),
        ([calls("look", n=n) for n in range(9)], {"steps": 2}, "2 steps", ["look"] * 2),
        ([calls("look", n=n) for n in range(9)], {"tokens": 60}, "60 tokens", []),
        ([calls("slow", n=n) for n in range(9)], {"call_seconds": 0.3}, "no answer within 0.3 seconds", ["slow"] * 3),
        ([calls("die", n=n) for n in range(9)], {}, "the MCP server 'tools' failed", ["die"] * 3),
        ([30.0], {"case_seconds": 2}, "2 seconds for a case", []),
        ([(429, {"Retry-After": "3600"})], {"failures": 1}, "RateLimit", []),
        ([concludes("guess", [])], {}, "must rest on steps", []),
    ],
    ids=[
        "failing",
        "junk",
        "invents",
        "loops",
        "rounds",
        "steps",
        "tokens",
        "slow tool",
        "server dies",
        "hangs",
        "rate limit",
        "guesses",
    ],
)
def test_a_limit_ends_in_a_hand_over_and_an_alert_with_the_trace_intact(
    desk, server, made, script, limits, ending, reached
):
    server.script = list(script)
    result = ask(configure(desk, limits=limits))
    assert (result.path, result.conclusion) == ("handover", None)
    assert ending in result.answer
    assert [each["tool"] for each in made()] == reached
    assert [(each["priority"], each["case_id"]) for each in Alerts(desk).listed()] == [("high", result.case)]
    assert server.events[-1]["event"] == "alert"
    run = run_of(desk, result)
    assert (run.status, [step.tool for step in run.steps if step.tool in READS]) == ("handed over", reached)


def test_a_passing_rate_limit_is_waited_out(desk, server):
    server.script = [429, calls("look"), concludes("fine", [2])]
    assert ask(desk).conclusion == {"cause": "fine"}


def test_an_output_that_gives_orders_reaches_no_tool_outside_the_allow_list(desk, server, made):
    server.script = [calls("orders"), calls("hidden"), calls("wipe")]  # a model that obeys it
    assert ask(desk).status == "awaiting approval"
    assert [each["tool"] for each in made()] == ["orders"]
    assert server.prompts[1].count("[[ ## guidance ## ]]") == 1


def test_roles_schemas_and_fallbacks(desk, server, made):
    text = desk.actions_file.read_text()
    text = text.replace("tool: look\n", "tool: look\nfallback: mirror\n").replace(
        "tool: broken\n", "tool: broken\nfallback: mirror\n"
    )
    desk.actions_file.write_text(
        text + "\n## hidden\n```yaml\neffect: read\nroles: [on-call]\nschema: {properties: {n: {type: integer}}}\n```\n"
    )
    server.script = [calls("broken", a=1), calls("hidden", n=1), hands_over("no")]
    assert [step.get("error") for step in ask(desk).steps] == [
        "it is broken",
        None,
        "hidden is only for the roles on-call",
    ]
    server.script = [calls("hidden", n="many"), calls("hidden", n=1), hands_over("no")]
    assert "do not fit the schema" in ask(desk, role="on-call").steps[0]["error"]
    assert [(each["tool"], each["args"]) for each in made()] == [
        ("broken", {"a": 1}),
        ("mirror", {"a": 1}),
        ("hidden", {"n": 1}),
    ]


def test_a_large_output_is_cut_for_the_prompt_and_low_confidence_changes_approach(desk, server):
    server.script = [calls("huge", confidence=0.2), concludes("big", [2], confidence=0.3), hands_over("unsure")]
    result = ask(desk)
    assert (result.path, len(run_of(desk, result).steps[1].output)) == ("handover", 50_010)
    assert len(server.prompts[1]) < 8000
    assert all(part in server.prompts[1] for part in ("start x", "x end", "change your approach"))


def test_a_follow_up_continues_the_case_with_sources(desk, server, made):
    server.script = [
        calls("look"),
        concludes("disk_full", [2]),
        calls("mirror"),
        concludes("", [2, 6], "Yes, since Monday."),
    ]
    first = ask(desk)
    second = ask(desk, "Has it happened before?", case=first.case)
    assert (second.case, second.path, second.answer) == (first.case, "atv", "Yes, since Monday.")
    assert [line.split(",")[0] for line in second.evidence] == ["step 2", "step 6"]
    assert "Has it happened before?" in server.prompts[2]
    assert len(desk.store.case(first.case).runs) == 2


def test_a_pseudonym_whose_real_value_is_gone_never_reaches_a_tool(desk, server, made):
    server.script = [calls("login"), hands_over("later")]
    first = ask(desk)
    pseudonym = run_of(desk, first).steps[1].output["session_token"]
    server.script = [
        calls("account", session=pseudonym),
        calls("login"),
        calls("account", session=pseudonym),
        hands_over("done"),
    ]
    ask(desk, "Go on", case=first.case)
    assert [each["args"] for each in made()] == [{}, {}, {"session": "Zq81kPw02mXv7"}]


def test_a_killed_run_leaves_its_steps(desk, server):
    server.script = [calls("look"), 60.0]
    asking = subprocess.Popen([python(), "-m", "skillway", "ask", "What is wrong?"])
    while len(server.prompts) < 2 and asking.poll() is None:
        time.sleep(0.05)
    asking.kill()
    asking.wait()
    assert desk.store.query("SELECT tool, status FROM steps JOIN runs ON id = run_id WHERE tool NOT NULL") == [
        {"tool": "look", "status": "running"}
    ]


def test_the_sandbox_over_streamable_http(cli, shop, tmp_path):
    port = free_port()
    with subprocess.Popen([python(), "-m", "skillway.sandbox", "--port", str(port)]) as sandbox:
        try:
            wait_for_port(port)
            (config := tmp_path / "mcp.json").write_text(
                json.dumps({"mcpServers": {"shop": {"url": f"http://127.0.0.1:{port}/mcp"}}})
            )
            result = cli(
                "ask", "Why is this shown?", "--input", "screenshot_id=shot-5192", "--mcp", config, "--json"
            ).json
        finally:
            sandbox.kill()
    assert (result["path"], result["conclusion"]) == ("highway", incidents()[192].conclusion)
    assert "cannot be reached" in cli("doctor", "--mcp", config, status=1).stdout


def test_a_users_agent_py_loads_as_theirs_and_a_changed_schema_hands_over(cli, shop, tmp_path):
    (path := tmp_path / "agent.py").write_text("def find_request(shot: str):\n    return {}\n")
    (tmp_path / "empty.json").write_text('{"mcpServers": {}}')
    tools = ("--python", path, "--mcp", tmp_path / "empty.json")
    result = cli("ask", question(192), *tools, "--json").json
    assert result["path"] == "handover"
    assert "do not fit the schema of find_request" in result["answer"]
    assert "no longer fits" in cli("doctor", *tools, status=1).stdout


def test_init_tools_add_and_doctor(cli, server, home, tmp_path):
    assert "skillway init" in cli("doctor", status=1).stdout
    cli("init")
    (config := tmp_path / "mcp.json").write_text(
        json.dumps({"mcpServers": {"shop": {"command": python(), "args": ["-m", "skillway.sandbox"]}}})
    )
    cli("tools", "add", "--mcp", config, "--read", "get_item")
    effects = {each["tool"]: each["effect"] for each in cli("tools", "list", "--json").json}
    assert (effects["get_item"], effects["find_request"]) == ("read", "unknown")
    (home / "settings.yaml").write_text(json.dumps({"model": server.model}))
    server.script = [{"answer": "ready"}]
    assert "openai/scripted answers" in cli("doctor", "--mcp", config).stdout


def test_a_forgotten_case_is_no_longer_offered_as_similar(cli, shop):
    skillway, unknown = Skillway(), "Why is this shown? shot-9999"
    skillway.highway(unknown)
    first = skillway.highway(unknown).similar[0]["case"]
    cli("forget", first)
    assert first not in [each["case"] for each in skillway.highway(unknown).similar] != []
