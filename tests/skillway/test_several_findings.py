"""Every door gives a case's further findings, and none gives an unproved one or states its branch as fact."""

import pytest
from mcp.extensions.skills.client import SkillsClientExtension

from agent.agent import Agent
from agent.chat.conversation import Conversation
from skill_store.tools.actions import Action, register
from skill_store.workspace import Workspace
from tests.skill_store.test_findings import HOST
from tests.skillway.test_mcp_server import hosting
from tests.support import AS_OF, configure, hosts, skill_text, store

TOOLS = 'def detail(host: str) -> dict:\n    return {"host": host, "state": "full\\nwet\\nhot"}\n'
ASKED = {"question": "It is down", "inputs": {"host": "web-7"}}
FULL, HOT = ({"cause": cause, "object": "web-7"} for cause in ("disk_full", "overheated"))


@pytest.fixture(autouse=True)
def _proved_but_for_flooding(cli, workspace, tmp_path):
    store(workspace, hosts(16, start=6, span=5))
    (tools := tmp_path / "host_tools.py").write_text(TOOLS)
    configure(workspace, tools={"python": [str(tools)]})
    register(workspace.actions_file, [Action(tool="detail", effect="read", required_inputs=["host"])])
    (path := tmp_path / "SKILL.md").write_text(skill_text(HOST))
    cli("gate", path, "--as-of", AS_OF, "--merge")


def test_ask_as_json(cli):
    said = cli("ask", "It is down", "--input", "host=web-7", "--json").json
    assert (said["conclusion"], said["also"]) == (FULL, [HOT])


def test_the_http_api(site):
    client = site()
    said = client.post("/api/questions", json=ASKED).json()
    assert (said["conclusion"], said["also"]) == (FULL, [HOT])
    assert client.get(f"/api/cases/{said['case']}").json()["runs"][0]["also"] == [HOT]


def test_mcp_diagnoses_and_serves_the_skill_with_its_unproved_branch_as_a_hand_over():
    async def session(client, use):
        skills = client.extension(SkillsClientExtension)
        (listed,) = (await skills.list_skills()).skills
        texts = await use("read_skill", name="example"), (await skills.read_file(listed)).text
        return await use("diagnose", **ASKED), texts

    said, texts = hosting(session)
    assert (said["conclusion"], said["also"]) == (FULL, [HOT])
    for text in texts:
        assert "hand_over_later: perhaps flooded, but this branch is unproved" in text
        assert "cause: overheated" in text and "cause: flooded" not in text


@pytest.mark.parametrize(("reply", "also"), [("yes", [HOT]), ("cause: bad_cable", [])])
def test_the_conversation_proposes_them_together_and_keeps_those_confirmed(reply, also):
    with Agent(Workspace()) as agent:
        first = Conversation(agent)
        *_, proposal = (*first.turn("It is down, host: web-7"), *first.turn("troubleshoot"))
        assert "Conclusion: disk_full, web-7\nAlso: overheated, web-7\n" in proposal and "flooded," not in proposal
        (summary,) = Conversation(agent, resume=first.case).turn(reply)
        assert ("; overheated, web-7" in summary) == bool(also)
        assert agent.workspace.store.case(first.case).runs[-1].also == also
