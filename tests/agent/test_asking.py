"""Plain questions and plain replies, with no model, on the demo's synthetic services."""

import shutil
from contextlib import ExitStack

import pytest

from agent.agent import Agent
from agent.chat.conversation import Conversation
from agent.chat.intake import intent_named
from agent.chat.replies import AGREES, NO, YES
from agent.fixes import asks_for_fix
from agent.knowledge.index import Index
from skill_store.story.replies import named_in_reply
from skill_store.tools.actions import Action, register
from skill_store.workspace import Workspace
from skillway.demo import run_demo
from tests.support import configure

RUNBOOK = """# On call

Billing, checkout and search log to /var/log. An error there is worth a look. The platform team owns the hosts.

## "could not write the upload"

Empty the service's tmp folder.

## Slow requests

Add a replica.
"""
DISK_FULL = {"cause": "disk_full", "object": "billing"}


@pytest.fixture(scope="module")
def _demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    run_demo(folder / "home", lambda _: None)
    (folder / "runbook.md").write_text(RUNBOOK)
    workspace = Workspace(folder / "home", "default")
    (index := Index(workspace)).add([folder / "runbook.md"])
    index.db.close()
    workspace.state.scrub()
    return folder / "home"


@pytest.fixture
def agent(_demo, home):
    shutil.copytree(_demo, home, ignore=shutil.ignore_patterns("*-shm", "*-wal"))
    with Agent(Workspace()) as connected:
        yield connected


class Chat:
    def __init__(self, agent):
        self.conversation, self.shown = Conversation(agent), ""
        self.ticket = self.conversation.ticket

    def __call__(self, text):
        replies = list(self.conversation.turn(text))
        self.shown += "\n".join(replies)
        return "\n".join(reply.split("└─\n")[1] for reply in replies)


def test_ask_finds_the_subject_or_asks_for_it_and_takes_a_plain_reply(agent):
    assert agent.ask("billing is throwing 500s").conclusion == DISK_FULL
    for question in ("we are getting 500s", "billing cannot reach search"):
        asked = agent.ask(question)
        assert asked.needs == ["service"]
        assert agent.ask("It's Billing.", case=asked.case).conclusion == DISK_FULL


def test_a_reply_that_names_a_new_subject_is_not_asked_for_again(agent):
    result = agent.ask("loyalty", case=agent.ask("we are getting 500s").case)
    assert result.needs == [] and "loyalty.log: no such file" in result.answer


def test_a_new_subject_whose_sign_is_ruled_out_is_handed_over_and_not_asked_for(agent):
    tools = agent.workspace.home / "demo_tools.py"
    tools.write_text(tools.read_text().replace('"mailer"', '"loyalty"'))
    with Agent(Workspace()) as other:
        result = other.ask("loyalty is throwing 500s")
    assert (result.needs, result.ruled_out[0].conclusion) == ([], {"cause": "certificate_expired", "object": "loyalty"})


def test_the_command_line_asks_in_words_that_can_be_typed_and_then_quotes_the_runbook(agent, cli):
    command = cli("ask", "we are getting 500s").stdout.splitlines()[0].partition("skillway ")[2]
    *words, placeholder = command.split()
    assert placeholder == "SERVICE" and "cause=disk_full" in cli(*words, "billing").stdout
    fix = agent.ask("how do I fix it?", case=words[-1])
    assert "Empty the service's tmp folder." in fix.answer and "Clear the temporary uploads of billing" in fix.answer
    assert {step["tool"] for step in fix.steps} == {"search_knowledge"}


def test_a_plain_report_starts_work_at_once_and_no_cause_is_named_before_a_call(agent):
    for report in (
        *("billing is throwing 500s", "billing just spins", "What is wrong with billing?", "billing 挂了"),
        *("Can I get help, billing is down", "billing is down, what is the cause?"),
    ):
        say = Chat(agent)
        (reply,) = say.conversation.turn(report)
        assert (say.ticket.conclusion, say.ticket.hypotheses) == (DISK_FULL, []) and "Likely" not in reply


def test_a_question_for_the_docs_is_not_diagnosed(agent):
    for question in ("Who owns billing?", "How do I silence billing alerts?"):
        say = Chat(agent)
        say(question)
        calls = {step.tool for step in agent.workspace.store.case(say.conversation.case).calls()}
        assert (say.ticket.intent, calls) == ("consult", {"search_knowledge"})


def test_chat_asks_once_for_the_subject_and_it_can_be_changed(agent):
    say = Chat(agent)
    assert say("nobody can pay").startswith("Which service is it about? Those seen so far: billing, checkout")
    assert "connection_leak, checkout" in say("checkout")
    assert "Conclusion" not in say("checkout") and say.ticket.waiting == "confirmation"
    assert "disk_full, billing" in say("sorry, I meant billing")
    assert not any("pool" in line for line in say.ticket.found)
    say = Chat(agent)
    say("nobody can pay")
    assert "I go on without the service" in say("no idea") and say.shown.count("Which service") == 1
    assert "disk_full, billing" in say("billing")


def test_a_reply_fills_one_of_several_inputs_and_only_the_rest_is_asked_for(workspace):
    (workspace.home / "own.py").write_text("def search_logs(query: str, service: str):\n    return 'ERROR ' + query\n")
    register(workspace.actions_file, [Action(tool="search_logs", effect="read", required_inputs=["query", "service"])])
    with ExitStack() as stack:
        say = Chat(stack.enter_context(Agent(configure(workspace, tools={"python": ["own.py"]}))))
        assert "I need: query; service." in say("the logs are full of 500s")
        assert say("billing") == "To run search_logs I need: query."
        assert 'Ran search_logs(query="timed out", service="billing")' in say('"timed out"')


def test_how_do_i_fix_it_quotes_the_section_for_the_finding_and_leaves_it_to_be_confirmed(agent):
    say = Chat(agent)
    say("billing is throwing 500s")
    said = say("how do I fix it?")
    assert 'runbook.md:5 "could not write the upload"' in said and "replica" not in said
    assert "platform team" in say("Who owns the hosts?") and say.ticket.waiting == "confirmation"
    assert "Make the fix?" in say("yeah, that was it") and say.ticket.closed
    assert agent.workspace.store.case(say.conversation.case).truth == DISK_FULL


def test_the_section_comes_unasked_with_a_yes_and_none_is_made_up_where_the_runbook_has_none(agent):
    say = Chat(agent)
    say("billing is throwing 500s")
    assert "tmp folder" in say("yes")
    assert "tmp folder" in Chat(agent)("billing is throwing 500s, how do I fix it?")
    say = Chat(agent)
    say("checkout is throwing 500s")
    assert say("what should I do?").startswith("Usual remedy: Restart checkout") and "runbook.md" not in say.shown


def test_a_hand_over_says_what_was_ruled_out_and_suggests_none_of_it(agent):
    say = Chat(agent)
    said = say("mailer is throwing errors")
    assert "Ruled out: certificate_expired (mailer)" in said and "No sign of connection_leak, disk_full" in said
    assert "as in case" not in said and say("how do I fix it?").startswith("No cause is established")


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        *((each, "billing") for each in ("billing", "Billing.", "it's the billing service", "service: billing")),
        *(
            (each, "billing")
            for each in ("oh, `billing` please", "是 billing 服务", "billing吧", "I think it is billing")
        ),
        *(("Loyalty", "loyalty"), ("api-2.eu", "api-2.eu")),
        *((each, None) for each in ("no", "not sure", "the service", "it", "billing and search", "not billing", "")),
        *((each, None) for each in ("a; rm b", "$(id)", "it's down")),
    ],
)
def test_a_reply_that_only_names_something_is_read(reply, value):
    assert named_in_reply(reply, "service", ["billing", "search"]) == value


def test_short_replies_are_understood_and_only_a_clear_yes_approves_a_call():
    assert all(AGREES.fullmatch(each) for each in ("yeah", "Yes, that's it, thanks!", "looks right", "that fixed it"))
    assert not any(AGREES.fullmatch(each) for each in ("yes but no", "that is not it", "thanks", "is it?"))
    assert not any(YES.fullmatch(each) for each in ("looks right", "that fixed it", "thanks", "yes, but wait"))
    assert all(NO.fullmatch(each) for each in ("nah", "no it's not", "that's not it", "not really"))
    assert [intent_named(each) for each in ("1.", "the second one", "troubleshooting please", "4 定责", "billing")] == [
        *("troubleshoot", "consult", "troubleshoot", "assign responsibility", None)
    ]
    assert all(map(asks_for_fix, ("How can we solve this", "what's the fix", "ok what now?", "怎么修？")))
    assert not any(map(asks_for_fix, ("the fix did not help", "how many errors?")))
