"""Importing tau2-bench's results. These are synthetic, in the shape of its `Results` and `SimulationRun` models."""

import json

TASKS = [{"id": "t1", "ticket": "No signal on 555-010-0000.", "evaluation_criteria": {"actions": [{"name": "secret"}]}}]
INFO = {"git_commit": "0", "environment_info": {"domain_name": "telecom", "tool_defs": None}}


def said(role, content=None, **calls):
    made = [{"id": key, "name": name, "arguments": {}, "requestor": role} for key, name in calls.items()]
    return {"role": role, "content": content, "tool_calls": made or None, "timestamp": "2025-06-01T10:00:01.5"}


def reply(key, content, error=False):
    return {"id": key, "role": "tool", "content": content, "requestor": "assistant", "error": error}


def simulation(name, reward, messages, ended="agent_stop"):
    fields = {"task_id": "t1", "start_time": "2025-06-01T10:00:00.1", "termination_reason": ended, "trial": 0}
    return {"id": name, "reward_info": {"reward": reward}, "messages": messages, **fields}


ALONE = [
    said("assistant", a="status", b="bills"),
    {"role": "tool", "tool_messages": [reply("b", "Error: none", error=True), reply("a", '{"on": false}')]},
    said("assistant", "###STOP###"),
]
WITH_A_USER = [
    said("assistant", "Hi! How can I help you today?"),
    said("user", "My phone has no signal."),
    said("assistant", "Please restart it."),
    said("user", c="reboot"),
    reply("c", "Restarting"),
    said("user", "It works now. ###STOP###"),
]


def test_a_results_file_gives_a_judged_case_for_each_simulation(cli, workspace, tmp_path):
    simulations = [
        simulation("alone", 1.0, ALONE),
        simulation("again", 0.5, ALONE),
        simulation("talk", 0.0, WITH_A_USER, "user_stop"),
        simulation("cut", 0.0, ALONE[:1], "infrastructure_error"),
    ]
    (path := tmp_path / "r.json").write_text(
        json.dumps({"info": INFO, "tasks": TASKS, "simulations": simulations}, indent=2)
    )
    assert cli("import", path, "--json").json["cases"] == 4
    alone, again, talk, cut = map(workspace.store.case, ("alone", "again", "talk", "cut"))
    assert [case.runs[0].verdict for case in (alone, again, talk, cut)] == ["correct", "wrong", "wrong", None]
    assert alone.question.startswith("No signal on") and alone.time.year == 2025 and "secret" not in str(alone)
    assert [(step.output, step.error) for step in alone.calls()] == [({"on": False}, None), (None, "Error: none")]
    assert (talk.question, talk.turns()) == ("My phone has no signal.", ("It works now.",))
    assert [(step.tool, step.output) for step in talk.calls()] == [("reboot", "Restarting")]


def test_a_results_folder_is_read_and_a_voice_run_is_named(cli, workspace, tmp_path):
    (folder := tmp_path / "run" / "simulations").mkdir(parents=True)
    (folder.parent / "results.json").write_text(json.dumps({"info": INFO, "tasks": TASKS, "simulation_index": []}))
    (folder / "a.json").write_text(json.dumps(simulation("alone", 1.0, ALONE)))
    assert "results.json" in cli("import", folder, status=1).stderr
    (folder / "b.json").write_text(json.dumps(simulation("voice", 1.0, None)))
    assert "voice runs are not read" in cli("import", folder.parent, status=1).stderr
    assert workspace.store.case("alone").question.startswith("No signal on")
