"""Scripted conversations, on the synthetic messaging SDK."""

import os
import pty
import select
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from agent.agent import Agent, decide
from agent.chat.conversation import Conversation
from agent.memory import Memory, daily_digest
from evolve.job import evolve
from skill_store.storage.alerts import Alerts
from skill_store.text.times import now
from skill_store.tools.actions import Action, register
from skill_store.workspace import Workspace
from skillway.setup import add_messaging, with_defaults
from tests.support import calls, concludes, configure, steps_in

both_languages = pytest.mark.parametrize("zh", [False, True], ids=["en", "zh"])
PUSH = (
    "Customer Acme says a push notification was not received yesterday, SDK 4.2.1",
    "客户星河科技反馈昨天收不到推送通知，SDK 4.2.1",
)
YES, NO = ("yes", "是"), ("no", "不是")
TRACE = (
    'Traceback (most recent call last):\n  File "/app/main.py", line 9, in go\n    x\n'
    '  File "/lib/relay/sender.py", line 22, in enqueue\n    raise\nRelayError: 5300'
)


class Chat:
    def __init__(self, agent, **options):
        self.conversation = Conversation(agent, **options)
        self.workspace = agent.workspace

    def __call__(self, text):
        self.replies = list(self.conversation.turn(text))
        assert self.replies and all(reply.startswith("┌─") for reply in self.replies)
        return "\n".join(reply.split("└─\n")[1] for reply in self.replies)

    @property
    def ticket(self):
        return self.conversation.ticket

    @property
    def case(self):
        return self.workspace.store.case(self.conversation.case)

    @property
    def ran(self):
        return [step.tool for step in self.case.calls() if step.tool != "search_knowledge" and step.answered]


@pytest.fixture
def relay(workspace):
    add_messaging(with_defaults(workspace))
    return Workspace()


@pytest.fixture
def chat():
    with ExitStack() as stack:
        yield lambda **options: Chat(stack.enter_context(Agent(Workspace())), **options)


@both_languages
def test_troubleshooting_asks_for_inputs_follows_a_lead_and_closes_with_a_verdict(relay, chat, zh):
    say = chat()
    say(("hi", "你好")[zh])
    assert "message_id" in say(PUSH[zh])
    ticket = say.ticket
    assert (ticket.product, ticket.feature, ticket.intent, ticket.description) == (
        "Relay",
        "Push",
        "troubleshoot",
        PUSH[zh],
    )
    assert (ticket.customer, ticket.versions, ticket.times, say.ran) == (
        ("Acme", "星河科技")[zh],
        ["4.2.1"],
        [("yesterday", "昨天")[zh]],
        [],
    )
    assert all(
        part in say.replies[-1]
        for part in ("[ ] message_id", "[ ] hops", ("optional", "可选")[zh], "which message to trace")
    )
    said = say("m-1001")
    assert "[x] app_id = app-301" in say.replies[0]
    assert all(
        part in said
        for part in ("error_code: 5102", "PUSH_CERT_EXPIRED", "certificate: expired", ("Ruled out", "排除")[zh])
    )
    assert all(reply.count(("Understanding:", "当前理解:")[zh]) == 1 for reply in say.replies)
    assert ("Closed.", "工单已结束")[zh] in say(("cause: expired certificate", "原因：expired certificate")[zh])
    assert (say.case.truth, say.case.inputs, say.case.runs[0].status) == (
        {"cause": "expired_certificate"},
        {"message_id": "m-1001"},
        "finished",
    )
    assert say.conversation.over


@both_languages
def test_a_consultation_is_answered_with_sources_and_collects_no_evidence(relay, chat, zh):
    say = chat()
    said = say(("How long are messages kept for an offline user?", "离线消息保存多久？")[zh])
    assert all(part in said for part in (("7 days", "7 天")[zh], ("guide.md", "guide.zh.md")[zh]))
    assert not any(word in say.replies[0] for word in ("Action", "动作", "Understanding", "当前理解"))
    say(YES[zh])
    assert (say.ran, say.case.runs[0].verdict) == ([], "correct")


@both_languages
def test_where_the_sources_fall_short_it_says_what_is_missing_and_searches_again(relay, chat, zh):
    say = chat()
    assert ("hologram", "全息")[zh] in say(("How do I configure hologram rooms?", "如何开启全息房间？")[zh])
    assert say.case.runs[0].steps[1].output["failed"]
    assert "100 MB" in say(("the size of an attachment", "附件最大大小")[zh])
    say(NO[zh])
    assert say.ticket.waiting == "more"


@both_languages
def test_a_question_that_needs_a_table_and_a_document_logs_a_mixed_search(relay, chat, zh):
    question = (
        "What does error 5102 mean, and where do I upload a new one?",
        "错误码5102是什么意思，在哪里上传新证书？",
    )[zh]
    say = chat()
    said = say(question)
    assert all(part in said for part in ("PUSH_CERT_EXPIRED", ("console", "控制台")[zh]))
    search = next(say.case.calls()).output
    assert (search["strategy"], search["failed"]) == ("mix of keyword, graph", False)
    assert {"table", "doc"} <= {
        each["kind"] for each in search["passages"] if each["id"] and each["score"] and each["by"]
    }
    docs = relay.home / "messaging-sdk" / "docs"
    for path in docs.iterdir():
        path.write_text(
            "\n".join(
                line for line in path.read_text().splitlines() if not any(w in line.lower() for w in ("cert", "证书"))
            )
        )
    Agent(relay).library.index.add([docs])
    say = chat()
    say(question)
    assert (say.ticket.waiting, next(say.case.calls()).output["failed"]) == ("more", True)


@both_languages
def test_collecting_evidence_prefers_live_data(relay, chat, zh):
    say = chat()
    say(("Pull the logs for message m-1002\n", "帮我取证：消息m-1002\n")[zh] + TRACE)
    assert (say.ticket.intent, say.ticket.stack_trace, say.ran[0], say.ran[-1]) == (
        "collect evidence",
        TRACE,
        "get_delivery",
        "analyse_source",
    )


@both_languages
def test_assigning_responsibility_looks_at_live_data_and_the_source(relay, chat, zh):
    say = chat()
    said = say(("Message m-1002 failed. Is it our SDK?", "消息m-1002发送失败，是谁的责任？")[zh])
    assert (say.ticket.intent, say.ran[:2]) == ("assign responsibility", ["get_delivery", "analyse_source"])
    assert all(part in said for part in ("sender.py:22", "raise RelayError(QUEUE_CORRUPT)"))


@both_languages
def test_an_unclear_intent_is_asked_for_and_any_field_can_be_corrected(relay, chat, zh):
    say = chat()
    assert ("1 troubleshoot", "1 排障")[zh] in say(("Acme and their push notifications", "关于推送通知")[zh])
    assert list(say.case.calls()) == []
    say("1")
    say(("feature: token; customer is Globex", "功能改为登录；客户是Globex")[zh])
    say(("Customer Initech mentions push too", "客户Initech也提到推送")[zh])
    assert (say.ticket.feature, say.ticket.customer) == ("Login", "Globex")
    assert ("Login (confirmed)", "Login (已确认)")[zh] in say.replies[-1]


def many_tools(relay, outputs):
    source = "".join(
        f'def probe_{n}():\n    """Probe the gateway. 探测网关。"""\n    return {output!r}\n'
        for n, output in enumerate(outputs)
    )
    (relay.home / "many.py").write_text(source)
    register(
        relay.actions_file,
        [
            Action(tool=f"probe_{n}", guidance="Probe the gateway. 探测网关。", effect="read")
            for n in range(len(outputs))
        ],
    )
    configure(relay, tools={"python": ["many.py"]})


GATEWAY = ("The gateway is broken", "网关异常")


@both_languages
def test_after_five_evidence_actions_it_has_run_out_and_a_new_direction_starts_again(relay, chat, zh):
    many_tools(relay, ["fine"] * 7)
    say = chat()
    assert ("5 evidence actions", "已取证 5 次")[zh] in say(GATEWAY[zh])
    assert len(say.ran) == 5
    say(("try the other gateway probes", "再探测一下网关")[zh])
    assert len(say.ran) == 7


@both_languages
def test_after_three_reorientations_it_has_run_out(relay, chat, zh):
    many_tools(relay, [{"error_code": 7000 + n} for n in range(7)])
    say = chat()
    assert ("3 re-orientations", "已重新定位 3 次")[zh] in say(GATEWAY[zh])
    assert [step.tool for step in say.case.calls()].count("search_knowledge") == 4


@both_languages
def test_stop_takes_effect_at_once_and_a_conversation_can_be_resumed(relay, chat, zh):
    many_tools(relay, ["fine"] * 4)
    say = chat()
    replies = say.conversation.turn(GATEWAY[zh])
    next(replies), next(replies)
    assert ("Stopped", "已停止")[zh] in say(("stop", "停止")[zh])
    assert say.ran == ["probe_0"]
    again = chat(resume=say.conversation.case)
    assert ("Stopped", "已停止")[zh] in again.conversation.opening()
    again(("continue", "继续")[zh])
    assert (again.ran, len(again.case.runs)) == ([f"probe_{n}" for n in range(4)], 1)


WEBHOOK = ("The webhook callbacks for app app-301 are failing", "应用app-301的回调日志异常")


@both_languages
@pytest.mark.parametrize("append", [True, False])
def test_a_discovered_tool_is_allowed_by_a_yes_and_catalogued_by_another(relay, chat, zh, append):
    relay.actions_file.write_text("# Action catalog\n")
    say = chat()
    assert "get_webhook_log" in say(WEBHOOK[zh])
    assert say.ran == []
    assert ("needs approval", "需要审批")[zh] in say(YES[zh])  # nothing says that it only reads
    assert "refused by the customer's server" in say(YES[zh])
    assert "discovered: at run time" in say(("cause: their server refuses", "原因：对方服务器拒绝")[zh])
    say(("guidance: Use it for webhooks", "说明：Use it for webhooks")[zh])
    assert relay.actions.by_tool == {}
    say((YES if append else NO)[zh])
    added = [(each.tool, each.guidance, each.discovered, each.effect) for each in relay.actions.by_tool.values()]
    assert added == [("get_webhook_log", "Use it for webhooks", "at run time", "unknown")] * append


@both_languages
def test_declined_candidates_come_one_at_a_time_and_end_in_a_capability_gap(relay, chat, zh, tmp_path, monkeypatch):
    relay.actions_file.write_text("# Action catalog\n")
    (folder := tmp_path / ".agents" / "skills" / "hooks").mkdir(parents=True)
    (folder / "SKILL.md").write_text(
        "---\nname: hooks\ndescription: For a webhook 回调\n---\nAsk for their firewall rules."
    )
    monkeypatch.chdir(tmp_path)
    say = chat()
    offers = [say(WEBHOOK[zh])]
    while say.ticket.waiting == "offer":
        offers.append(say((YES if say.ticket.pending == "hooks" else NO)[zh]))
    assert any("Ask for their firewall rules." in each for each in offers)
    assert ("capability gap", "能力缺口")[zh] in offers[-1]
    assert (say.ran, Alerts(relay).listed()[0]["message"][:14]) == ([], "Capability gap")


@both_languages
@pytest.mark.parametrize("answer", ["yes", "no", "elsewhere"])
def test_a_write_needs_approval_in_a_conversation_too(relay, chat, zh, answer):
    say = chat()
    say(("Message m-1003 is missing", "消息m-1003收不到")[zh])
    assert ("needs approval", "需要审批")[zh] in say(("resend it then", "那就重发吧")[zh])
    assert "resend" not in say.ran
    if answer == "elsewhere":
        decide(relay, say.ticket.pending, True, "a reviewer")
    say({"yes": YES, "no": NO, "elsewhere": ("and now?", "现在呢")}[answer][zh])
    assert say.ran.count("resend") == (answer != "no")


@both_languages
def test_solved_conversations_become_a_skill_whose_answer_the_engineer_judges(relay, chat, zh):
    (relay.home / "own.py").write_text(
        'def get_delivery(message_id: str):\n    return {"id": message_id, "state": ["blocked", '
        '"expired"][int(message_id[-1]) % 2]}\n'
    )
    configure(relay, tools={"python": ["own.py"]})

    def opened(number):
        say = chat()
        return say, say(("Message m-{} was not received", "消息m-{}收不到")[zh].format(2000 + number))

    for number in range(14):
        opened(number)[0](f"cause: {['recipient_blocked', 'too_old'][number % 2]}")
    assert evolve(Workspace()).merged == ["diagnose-message"]
    say, said = opened(20)
    assert "recipient_blocked" in said
    say(YES[zh])
    assert (say.case.truth, say.case.runs[0].skill) == ({"cause": "recipient_blocked"}, "diagnose-message")
    say, _ = opened(21)
    say(NO[zh])
    assert (say.case.truth, say.ticket.rejected, say.ticket.waiting) == (None, [{"cause": "too_old"}], "direction")


@both_languages
def test_a_scripted_model_fills_in_the_judgements_and_a_broken_one_leaves_the_rules(relay, chat, server, zh):
    def script(prompt):
        if "[[ ## signals" in prompt:
            return {"product": "Relay", "feature": "Push", "customer": "", "intent": "troubleshoot"}
        if "[[ ## sources" in prompt:
            return {"answer": "", "passage_ids": [], "hypotheses": ["an expired certificate"]}
        if "[[ ## observation" in prompt:
            return {
                "found": "the push was rejected",
                "ruled_out": "",
                "new_lead": "",
                "understanding": "It points to the certificate.",
            }
        seen = [step["step"] for step in steps_in(prompt) if step.get("tool") == "get_delivery"]
        return concludes("certificate_expired", seen) if seen else calls("get_delivery")

    configure(relay, model=server.model)
    server.script, say = script, chat()
    said = say(("Phones stay silent", "手机一直没有动静")[zh])
    assert (say.ticket.feature, say.ticket.waiting, "an expired certificate" in said) == ("Push", "inputs", True)
    said = say("m-1001")
    assert all(part in said for part in ("the push was rejected", "certificate_expired"))
    assert "It points to the certificate." in say.replies[-1]
    say(YES[zh])
    assert say.case.truth == {"cause": "certificate_expired"}
    server.script, say = ["junk"], chat()
    assert "error_code: 5102" in say(PUSH[zh] + " message m-1001")


def test_memory_takes_only_verified_findings_and_is_private_unless_shared(cli, relay, chat):
    say = chat()
    say("Message m-1001 was not received by the zeppelin fleet")
    case = say.conversation.case
    assert "has no verdict" in cli("memory", "add", case, "a guess", status=1).stderr
    assert "push failed" in Memory(relay).entries("note", case)[-1]["text"]
    say("cause: expired certificate")
    (finding,) = Memory(relay).entries("finding")
    assert "expired_certificate" in daily_digest(relay, now())[case]
    assert cli("knowledge", "search", "zeppelin fleet", "--json").json[0]["kind"] == "finding"
    assert cli("knowledge", "search", "zeppelin fleet", "--agent", "other", "--json").json == []
    cli("memory", "share", finding["id"])
    assert Memory(relay, "other").entries() == [finding]
    assert Memory(Workspace(tenant="elsewhere")).entries() == []


def test_through_a_real_terminal_where_stop_interrupts_the_work(relay):
    many_tools(relay, ["fine"] * 5)
    path = relay.home / "many.py"
    path.write_text("import time\n" + path.read_text().replace("    return", "    time.sleep(1)\n    return"))
    ours, theirs = pty.openpty()
    process = subprocess.Popen([sys.executable, "-m", "skillway", "chat"], stdin=theirs, stdout=theirs, stderr=theirs)
    screen = b""

    def wait_for(text):
        nonlocal screen
        deadline = time.monotonic() + 90
        while text.encode() not in screen:
            assert time.monotonic() < deadline, screen.decode()
            screen += os.read(ours, 4096) if select.select([ours], [], [], 0.1)[0] else b""

    try:
        wait_for("What is the ticket about?")
        os.write(ours, b"The gateway is broken\n")
        wait_for("Ran probe_0")
        os.write(ours, b"stop\n")
        wait_for("Stopped.")
        os.write(ours, b"\x04")
        wait_for("skillway chat --resume")
        assert process.wait() == 0
    finally:
        process.kill()
    assert b"Ran probe_4" not in screen
