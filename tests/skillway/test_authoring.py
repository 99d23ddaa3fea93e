"""A coding agent's tools, through the official MCP client; and the examples of the guide that it is given."""

import json
import re

import pytest
from mcp.extensions.skills.client import SkillsClientExtension
from skills_ref import validate

from skill_store.story.dispatch import Dispatcher
from skill_store.story.expressions import Unknown, evaluate, fill
from skill_store.story.language import CallStep, walk
from skill_store.workspace import Workspace
from skillway.authoring import Authoring
from skillway.resources import GUIDE
from tests.runbooks import RUNBOOK
from tests.skillway.test_mcp_server import hosting
from tests.support import (
    AS_OF,
    END,
    HOST_STORY,
    call,
    host_case,
    hosts,
    recording,
    skill,
    skill_text,
    store,
    store_confirmed,
)

TEXT = GUIDE.read_text(encoding="utf-8")
MISTAKEN = HOST_STORY.replace('detail.state == "full"', 'detail.state != "cold"')


def test_an_agent_reads_cases_gates_a_draft_mends_it_and_cannot_merge(workspace):
    cases = hosts(30)
    cases[0]["runs"][0]["steps"].append(call("detail", "password=Zq81kPw02mXv7 " + "x " * 9000, host="h"))
    store_confirmed(workspace, cases)
    store(other := Workspace(workspace.home, "other"), [host_case(99, "full", "theirs")])
    other.share("case", "H-99", "default")

    async def session(client, use):
        assert [
            each.frontmatter["name"] for each in (await client.extension(SkillsClientExtension).list_skills()).skills
        ] == ["write-a-story"]
        assert await use("read_guide") == TEXT
        assert [each["tool"] for each in (await use("list_reads"))["reads"]] == ["detail", "status"]
        assert "rm -r /srv/SERVICE/tmp" in (await use("draft_from_runbook", markdown=RUNBOOK, name="svc"))["never_run"]
        listed = (await use("list_cases"))["causes"]
        assert (set(listed), listed["disk_full"]["ids"][0]) == ({"disk_full", "overheated"}, "H-0")
        assert (await client.call_tool("read_case", {"case": "H-99"})).is_error
        shown = json.dumps(await use("read_case", case="H-0"))
        assert '"full"' in shown and "Zq81k" not in shown and len(shown) < 2500

        assert (
            "is not a step"
            in (await client.call_tool("gate_draft", {"skill": skill_text("steps: [x: 1]")})).content[0].text
        )
        assert (await use("gate_draft", skill=skill_text(MISTAKEN), as_of=AS_OF))["verdict"] == "fail"
        mistake = (await use("read_counterexamples", name="example"))["counterexamples"][0]
        assert (mistake["expert"]["cause"], mistake["evidence"][-1]) == ("overheated", 'detail.state = "hot"')
        return await use("gate_draft", skill=skill_text(HOST_STORY), as_of=AS_OF), mistake["case"]

    passed, mistaken = hosting(session, "--authoring")
    draft = workspace.catalog.draft("example")
    assert (passed["verdict"], draft.status, workspace.catalog.active()) == ("pass", "held", [])
    assert {"H-0", mistaken} <= draft.shaping.keys() and not {"H-0", mistaken} & set(draft.judged)


def test_the_tools_are_offered_only_when_asked_for(workspace):
    async def session(client, _):
        return {tool.name for tool in (await client.list_tools()).tools}

    assert "read_case" not in hosting(session)


def test_reading_the_cases_that_a_draft_has_wrong_does_not_get_it_through_under_any_name(workspace):
    cases = hosts(30)
    store_confirmed(workspace, cases)
    tools = Authoring(workspace, "ann")
    for case in cases[1::2]:
        tools.read_case(case["id"])
    gated = tools.gate_draft(skill_text(MISTAKEN, "another"), AS_OF)
    assert (gated["verdict"], gated["reasons"]) == ("fail", ["it is wrong on 15 cases that were read to write it"])


def test_with_no_case_a_draft_waits_and_a_person_can_put_it_on_probation(cli, workspace):
    store_confirmed(workspace, [host_case(1, "full", "x") | {"expert": None}])
    assert "skills probation example" in Authoring(workspace, "ann").gate_draft(skill_text(HOST_STORY))["next"]
    cli("skills", "probation", "example")
    assert workspace.catalog.active()[0].on_probation == ["disk_full", "overheated"]


def test_the_guide_is_a_valid_agent_skill(cli, tmp_path):
    cli("skills", "guide", tmp_path)
    assert validate(tmp_path / "write-a-story") == []


def cells(row):
    return [cell.strip(" `").replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", row)[1:-1]]


def examples():
    for story, table in re.findall(r"(?s)```yaml\n(.*?)```\n.*?(\| `.*?)\n\n", TEXT):
        heading, _, *rows = map(cells, table.splitlines())
        yield from ((story, dict(zip(heading, row, strict=True))) for row in rows)


@pytest.mark.parametrize(("story", "row"), list(examples()))
def test_a_story_of_the_guide(story, row):
    written, scope = skill(story), {"service": "billing", "job": {"NAME": "report"}}
    reads = (step for step in walk((*written.story.trigger, *written.story.steps)) if isinstance(step, CallStep))
    steps = (call(read.tool, json.loads(row[read.name]), **fill(read.args, scope)) for read in reads)
    said = recording(*steps, question="billing is failing").replay(Dispatcher([written])).conclusion
    assert (said["cause"] if said else "nothing") == row["finds"]


@pytest.mark.parametrize(
    "row", TEXT.partition("| `x` | expression | gives |\n")[2].partition("\n\n")[0].splitlines()[1:]
)
def test_an_expression_of_the_guide(row):
    x, text, gives = cells(row)
    if gives == "unknown":
        with pytest.raises(Unknown):
            evaluate(text, {"x": json.loads(x), "time": END})
    else:
        assert evaluate(text, {"x": json.loads(x), "time": END}) == json.loads(gives)
