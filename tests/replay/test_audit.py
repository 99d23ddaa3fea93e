import pytest

from agent.agent import Agent
from skill_store import Skillway
from skill_store.cases.model import Step
from skill_store.cases.rows import link, step_rows
from skill_store.storage.investigations import Investigations
from skillway.sandbox.history import question
from skillway.sandbox.tools import READS
from tests.support import calls, concludes, configure, hands_over, store


def tamper(workspace, sql, case):
    workspace.store.drain()
    with workspace.store.open() as db:
        db.execute(f"{sql} AND case_id = ?", [case])


@pytest.mark.parametrize(
    ("sql", "detail"),
    [
        ("UPDATE store.steps SET body = replace(body, 'TIDE', 'WAVE') WHERE n = 1", "step 2 was altered"),
        ("DELETE FROM store.steps WHERE n = 0", "step 1 is missing"),
        ("DELETE FROM store.steps WHERE n = 2", "step 3 is missing"),
    ],
)
def test_a_lost_or_altered_step_shows_and_blocks_the_version_that_ran(cli, shop, sql, detail):
    result = Skillway(tools=READS).highway(question(192))
    tamper(shop, sql, result.case)
    assert f"is incomplete: {detail}" in cli("replay", result.case).stderr
    assert [(each["case_id"], each["blocks"]) for each in Investigations(shop).listed()] == [
        (result.case, result.version)
    ]
    assert cli("skills", "list", "--json").json[0]["state"] == "blocked"
    cli("investigations", "close", "1", status=1)
    cli("investigations", "close", "1", "--reason", "restored from a backup")
    cli("replay", result.case)
    assert (Investigations(shop).listed(), len(shop.catalog.running())) == ([], 1)


def test_an_incomplete_atv_run_blocks_atv(cli, shop, server):
    server.script = [calls("get_item", item_id="sku-200000"), concludes("odd", [2])]
    with Agent(configure(shop, model=server.model)) as agent:
        result = agent.ask("Something new")
        tamper(shop, "DELETE FROM store.steps WHERE n = 1", result.case)
        cli("replay", result.case)
        assert "an open investigation blocks ATV" in agent.ask("Something new").answer
    assert len(server.prompts) == 2


def test_a_call_that_broke_policy_opens_an_investigation(shop, server):
    server.script = [calls("drop_tables"), hands_over("no")]
    with Agent(configure(shop, model=server.model)) as agent:
        agent.ask("Something new")
    assert "drop_tables is not in the action catalog" in Investigations(shop).listed()[0]["cause"]


def test_an_interrupted_run_or_one_without_outputs_is_shown_as_such_and_blocks_nothing(cli, workspace, tmp_path):
    runs = [{"id": "a", "steps": [{"tool": "look"}]}, {"id": "b", "status": "interrupted", "steps": [{"tool": "look"}]}]
    store(workspace, [{"id": "c", "question": "<b>q</b>", "runs": runs}])
    assert cli("replay", "c", "--json").json["runs"] == {"a": "without outputs", "b": "interrupted"}
    cli("report", "c", cwd=tmp_path)
    page = (tmp_path / "c.html").read_text()
    assert all(part in page for part in ("This run is interrupted", "&lt;b&gt;q", "<style>"))
    assert not any(part in page for part in ("href=", "src="))
    assert Investigations(workspace).listed() == []


@pytest.mark.parametrize(
    "facts",
    [
        {"writes": True, "refused": False, "instead_of": "a", "layer": "source", "rests_on": [1], "asks_for": "more"},
        {"approval": {"id": "1", "status": "approved", "reason": None, "more": [1]}},
        {"approval": "by mail", "writes": 1, "refused": "no", "layer": 7, "rests_on": ["1"], "asks_for": [{}]},
        {"approval": {"id": 1, "status": "approved"}, "instead_of": 2, "rests_on": [True]},
    ],
)
def test_a_step_keeps_its_hash_whatever_it_holds_under_the_names_of_live_facts(facts):
    given = {"tool": "look", "args": {}, "output": 1, **facts}
    assert step_rows("run", [Step.model_validate(given)])[0]["hash"] == link("", given)


def test_another_agents_use_of_those_names_is_no_live_fact():
    step = Step(tool="look", approval="by mail", writes=3, layer="source")
    assert (step.approval, step.writes, step.layer) == (None, False, "source")
    assert step.model_extra == {"approval": "by mail", "writes": 3}
