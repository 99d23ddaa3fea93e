"""A repair of the synthetic host, through each door."""

import re

import pytest

from agent.agent import Agent, decide
from agent.chat.conversation import Conversation
from tests import host_tools
from tests.fixing import QUESTION
from tests.skillway.test_mcp_server import hosting


@pytest.fixture(autouse=True)
def connected(host):
    host.configure(tools={"python": [host_tools.__file__]})


def test_the_command_line_diagnoses_shows_the_approver_and_fixes(host, cli):
    host.set("stopped")
    asked = cli("ask", QUESTION).stdout
    assert asked.startswith("cause=stopped, object=web") and not host.writes
    shown = cli("approvals", "list").stdout
    for part in ("status.running = false", 'start(host="web", tell="ana@example.org")', "7 of 8", "Checked by: page("):
        assert part in asked and part in shown
    done = cli("approvals", "approve", re.search(r"approvals approve (\w+)", asked)[1]).stdout
    assert "Worked (approved by tester)" in done and "Resolved" in done and host.writes == ["start"]

    assert "disk_full" in cli("fixes", "trust", "example", "disk_ful", status=1).stderr
    cli("fixes", "trust", "example", "disk_full", "--per-hour", 3)
    assert "trusted by tester, 3 an hour" in cli("fixes", "list").stdout
    host.set("full")
    assert cli("ask", QUESTION, "--json").json["resolved"]
    assert re.search(r"disk_full#\w+ +trusted by tester +worked", cli("fixes", "log").stdout)


def say(conversation, text):
    return list(conversation.turn(text))[-1].split("└─\n")[1]


def test_in_chat_confirming_the_cause_is_not_approving_its_fix(host):
    host.set("stopped", "full")
    with Agent(host.workspace) as agent:
        chat = Conversation(agent)
        assert "I can fix it with start(" in say(chat, QUESTION)
        offer = say(chat, "yes")
        assert 'tell="ana@example.org"' in offer and "Make the fix?" in offer
        assert say(chat, "what?") == offer and not host.writes
        assert "Fix: clean(" in say(chat, "fix it") and host.writes == ["start"]
        resumed = Conversation(agent, resume=chat.case)
        assert "Left: disk_full" in say(resumed, "no") and resumed.over and host.writes == ["start"]
    assert host.product.case(chat.case).truth == {"cause": "stopped", "object": "web"}


def test_chat_reports_a_fix_that_was_approved_elsewhere(host):
    host.set("full")
    with Agent(host.workspace) as agent:
        chat = Conversation(agent)
        say(chat, QUESTION), say(chat, "yes")
        decide(host.workspace, chat.ticket.pending, True, "bo")
        assert say(chat, "yes").startswith("The goal holds.") and host.writes == ["clean", "reload"]


def test_an_mcp_host_is_told_of_the_fix_and_of_its_end(host):
    async def session(client, use):
        asked = await use("diagnose", question=QUESTION)
        assert (asked["conclusion"]["cause"], asked["fixes"][0]["state"], host.writes) == ("disk_full", "proposed", [])
        assert (await use("read_repair", case=asked["case"]))["status"] == "awaiting approval"
        decide(host.workspace, asked["approval"], True, "bo")
        return await use("read_repair", case=asked["case"])

    host.set("full")
    assert hosting(session)["answer"].startswith("The goal holds.")


def test_the_site_shows_the_fix_and_takes_an_approval_and_trust(host, site):
    host.set("stopped")
    client = site()
    asked = client.post("/api/questions", json={"question": QUESTION}).json()
    inbox = client.get("/inbox").text
    assert all(part in inbox for part in ("status.running = false", "ana@example.org", "7 of 8", "Checked by"))
    assert "ana@example.org" not in client.get("/api/approvals").text
    case = client.post(f"/approvals/{asked['approval']}", data={"action": "approve"}, follow_redirects=True).text
    assert "The goal holds." in case and "against policy" not in case and host.writes == ["start"]

    page = client.get("/skills/example").text
    assert "Fix: call <code>start</code>" in page and "It is resolved when" in page
    form = {"action": "trust", "per_hour": 2, "branch": "stopped"}
    assert client.post("/skills/example/fixes", data=form | {"digest": "0ld"}).status_code == 409
    page = client.post("/skills/example/fixes", data=form | {"digest": asked["version"]}, follow_redirects=True).text
    assert "2 an hour" in page and host.ask("stopped").resolved
