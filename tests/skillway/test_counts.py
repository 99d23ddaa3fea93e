"""Every door shows the counts beside a confidence."""

import pytest

from agent.agent import Agent
from agent.chat.conversation import Conversation
from skill_store.tools.actions import Action, register
from skill_store.workspace import Workspace
from tests.skill_store.test_answers import proved, version
from tests.skillway.test_mcp_server import hosting
from tests.support import configure

STORY = """
needs: [host]
steps:
  - detail: {read: detail, args: {host: $host}}
  - if: detail.state == "full"
    find: {cause: disk_full, object: $host}
"""
ASKED = {"question": "It is down", "inputs": {"host": "web-7"}}


@pytest.fixture(autouse=True)
def _active(workspace, tmp_path):
    (tools := tmp_path / "host_tools.py").write_text("def detail(host: str):\n    return {'state': 'full'}\n")
    configure(workspace, tools={"python": [str(tools)]})
    register(workspace.actions_file, [Action(tool="detail", effect="read", required_inputs=["host"])])
    workspace.catalog.merge(one := proved(STORY, counts={"disk_full": (18, 1)}), version(one))


def counts_in(said):
    return {(each["agree"], each["disagree"]) for each in (said, *said["findings"])}


def test_the_command_line(cli):
    assert counts_in(cli("ask", "It is down", "--input", "host=web-7", "--json").json) == {(18, 1)}
    assert "disk_full: 18 agree, 1 disagree, confidence 0.92" in cli("skills", "show", "example").stdout


def test_the_http_api_and_the_list_of_skills(site):
    client = site()
    assert counts_in(client.post("/api/questions", json=ASKED).json()) == {(18, 1)}
    assert "18 agree, 1 disagree" in client.get("/skills").text


def test_mcp():
    async def session(_, use):
        return await use("diagnose", **ASKED), await use("search_skills")

    said, found = hosting(session)
    assert counts_in(said) == {(each["agree"], each["disagree"]) for each in found["skills"]} == {(18, 1)}


def test_the_conversation():
    with Agent(Workspace()) as agent:
        chat = Conversation(agent)
        *_, proposal = (*chat.turn("It is down, host: web-7"), *chat.turn("troubleshoot"))
    assert "disk_full: confidence 0.92 (18 agree, 1 disagree)" in proposal
