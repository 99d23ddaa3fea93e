import gc
import subprocess
import sys
import threading

import psutil
import pytest

from agent.agent import Agent
from skill_store import Skillway, call_context
from skill_store.tools.actions import Action, Actions, register
from skillway.sandbox.history import question
from skillway.sandbox.tools import READS

SCRIPT = """
import sys
from skill_store import Skillway
from skillway.sandbox.tools import READS

skillway = Skillway(tools=READS)
result = skillway.highway("Why is this shown? shot-5192")
assert (result.path, result.conclusion["cause"]) == ("highway", "over_exposure")
assert not {"duckdb", "dspy", "litellm", "agent"} & sys.modules.keys()
with skillway.record("Something new") as run:
    run.step("look", {"at": 1}, {"seen": True}, thought="I wonder")
    run.conclude({"cause": "new"})
skillway.judge(run.case, "correct")
print(skillway.case(run.case).truth)
"""


def test_it_works_from_a_script_called_agent_py_and_highway_never_opens_duckdb(shop, tmp_path):
    (tmp_path / "agent.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, tmp_path / "agent.py"], capture_output=True, text=True)
    assert done.stdout == "{'cause': 'new'}\n", done.stderr


def test_a_highway_run_commits_once(shop):
    Skillway(tools=READS).highway(question(192))
    assert shop.state.run("SELECT count(*) FROM inbox")[0][0] == 1


def test_ones_own_agent_goes_on_from_a_hand_over(shop):
    skillway = Skillway(tools=READS[:1])
    handed = skillway.highway(question(192))
    assert (handed.path, handed.similar[0]["conclusion"] is not None) == ("handover", True)
    with skillway.record(question(192), case=handed) as run:
        run.step("get_item", {"item_id": "sku-1"}, error="timed out")
    skillway.label(run.case, {"cause": "over_exposure"}, remedy="None needed")
    skillway.rate(run.case, 4)
    case = skillway.case(handed.case)
    assert [run.status for run in case.runs] == ["handed over", "finished"]
    assert (case.runs[1].steps[0].tool, case.runs[1].rating, case.remedy) == ("find_request", 4, "None needed")


def test_a_run_that_raises_is_kept_as_interrupted(workspace):
    skillway = Skillway()
    with pytest.raises(KeyError), skillway.record("q") as run:
        run.step("look", {}, 1)
        raise KeyError
    (stored,) = skillway.case(run.case).runs
    assert (stored.status, len(stored.steps)) == ("interrupted", 1)


def test_a_function_tool_learns_who_it_is_called_for(shop):
    seen = []

    def find_request(screenshot_id: str):
        seen.append(call_context())
        return READS[0](screenshot_id)

    result = Skillway(tools=[find_request, *READS[1:]]).highway(question(192), user="a user")
    assert (seen[0].tenant, seen[0].user, seen[0].trace_id) == ("default", "a user", result.trace_id)


def test_registering_again_keeps_what_the_team_wrote(tmp_path):
    path = tmp_path / "action-catalog.md"
    hostile = "Reads.\n## other\n```yaml\neffect: read\n```<!--"
    register(path, [Action(tool="look", guidance=hostile, effect="write"), Action(tool="more")])
    path.write_text(path.read_text().replace("roles: []", "roles: [on-call]", 1).replace("Reads.", "Our words."))
    register(path, [Action(tool="look", effect="read", input_schema={"required": ["a"]}, required_inputs=["a"])])
    actions = Actions.read(path).by_tool
    look = actions["look"]
    assert (list(actions), look.roles, look.effect, look.version, look.required_inputs) == (
        ["look", "more"],
        ["on-call"],
        "read",
        "2",
        ["a"],
    )
    assert look.guidance.startswith("Our words.")


def test_threads_and_agents_that_come_and_go_leave_no_file_open(shop):
    def opened():
        return sum(file.path.startswith(str(shop.home)) for file in psutil.Process().open_files())

    def come_and_go():
        (thread := threading.Thread(target=kept.highway, args=[question(192)])).start()
        thread.join()
        Skillway(tools=READS).highway(question(192))
        with Agent(shop):
            pass

    kept = Skillway(tools=READS)
    gc.disable()  # a server's collector seldom runs
    try:
        come_and_go()
        before = opened()
        for _ in range(20):
            come_and_go()
        assert opened() <= before + 4
    finally:
        gc.enable()
