"""Real DSPy and litellm, against a scripted model on loopback that answers as providers do."""

import json
import os
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from agent.agent import Agent
from agent.knowledge.vectors import embed
from agent.model import Model, ModelFailed
from evolve.reflect import Advisor
from skill_store.settings import KnowledgeSettings, ModelSettings
from skill_store.tools.actions import Action, Actions, register
from tests.support import ROOT, calls, concludes, configure

READY = {"answer": "ready"}
SCHEMA = {"type": "object", "properties": {"host": {"type": "string"}}, "required": ["host"]}


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr("agent.model.time", SimpleNamespace(monotonic=time.monotonic, sleep=waits.append))
    return waits


@pytest.fixture
def ask(workspace, server):
    (workspace.home / "tools.py").write_text("def look(host: str):\n    return {'disk': 'full'}\n")
    register(workspace.actions_file, [Action(tool="look", effect="read", input_schema=SCHEMA)])

    def ask(**model):
        with Agent(configure(workspace, model=server.model | model, tools={"python": ["tools.py"]})) as agent:
            result = agent.ask("What is wrong?")
        return result, workspace.store.case(result.case).runs[-1].steps[1:]

    return ask


def predict(server, **model):
    return Model(ModelSettings(**server.model | model)).predict("question -> answer", question="Ready?")[0].answer


def native(tool, **args):
    call = {"id": "1", "type": "function", "function": {"name": tool, "arguments": json.dumps(args)}}
    return "tool_calls", {"content": None, "tool_calls": [call]}


def test_a_reply_may_give_objects_and_leave_out_what_it_does_not_use(ask, server):
    server.script = [
        {"thought": "look", "action": "call", "tool": "look", "arguments": {"host": "a"}, "rests_on": ""},
        {"action": "conclude", "cause": "full", "concerns": {"object": "a", "sure": True}, "rests_on": 2}
        | {"confidence": 0.9, "tool": None, "answer": None},
    ]
    result, steps = ask()
    assert (result.conclusion, result.answer or "") == ({"cause": "full", "object": "a", "sure": True}, "")
    assert [step.error for step in steps] == [None, None]
    assert "little confidence" not in server.prompts[1]


@pytest.mark.parametrize("left_out", ["confidence", "cause", "rests_on"])
def test_a_conclusion_still_needs_what_it_uses(ask, server, left_out):
    server.script = [calls("look", host="a"), concludes("full", [2]) | {left_out: None}]
    assert ask()[0].path == "handover"


def test_a_reply_that_was_cut_off_is_refused(server):
    server.script = [("length", {"content": '{"answer": "do not'})]
    with pytest.raises(ModelFailed, match="cut off") as failure:
        predict(server)
    assert failure.value.spent.tokens == 100


def test_a_native_call_that_was_cut_off_is_not_made(ask, server):
    server.script = [("length", native("look", host="a")[1])]
    assert {(step.tool, "cut off" in step.error) for step in ask(native_tools=True)[1] if step.error} == {(None, True)}


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize("status", [429, 500, 503, 529])
def test_a_busy_provider_is_given_time_and_the_time_that_it_asks_for(server, waits, monkeypatch, provider, status):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "scripted")
    server.script = [status, status, (status, {"Retry-After": "7"}), 401]
    with pytest.raises(ModelFailed, match="Auth"):
        predict(server, name=f"{provider}/scripted")
    assert (waits, len(server.prompts)) == ([0.5, 2, 7], 4)


def test_a_wait_that_would_outlast_the_call_is_not_begun(server, waits):
    server.script = [(503, {"Retry-After": "3600"})]
    with pytest.raises(ModelFailed):
        predict(server)
    assert (waits, len(server.prompts)) == ([], 1)


@pytest.mark.parametrize(
    ("script", "answered"),
    [
        ([503] * 4 + [READY], [False, True, True, True]),
        ([400, "junk", "junk", READY], [False, False, False, True]),
        ([503] * 12 + [READY], [False] * 4),
        ([401, READY], [False] * 4),
    ],
    ids=["an outage", "bad requests and replies", "three outages", "a wrong key"],
)
def test_a_night_gives_up_on_its_model_only_for_a_lasting_fault(server, waits, script, answered):
    server.script = list(script)
    advisor = Advisor(Model(ModelSettings(**server.model)), Actions())
    assert [advisor._ask("notes -> answer", []) == READY for _ in answered] == answered


def test_a_model_that_has_native_tool_calls_is_offered_them(ask, server):
    notes = {"thought": "see the disk", "assumptions": "a is meant", "confidence": 0.8}
    server.script = [native("look", host="a", round_notes=notes), concludes("full", [2])]
    result, (step, _) = ask(name="openai/gpt-4o")
    assert (result.conclusion, step.args, step.output) == ({"cause": "full"}, {"host": "a"}, {"disk": "full"})
    assert (step.thought, step.assumptions, step.confidence) == ("see the disk", "a is meant", 0.8)
    _, body = server.requests[0]
    offered = {tool["function"]["name"]: tool["function"]["parameters"] for tool in body["tools"]}
    assert (offered["look"]["required"], "response_format" in body) == (["round_notes", "host"], False)


def test_a_native_call_needs_no_notes_and_passes_the_guard(ask, server):
    server.script = [native("hidden"), native("look", host="a"), concludes("full", [3])]
    result, steps = ask(native_tools=True)
    assert (result.conclusion, steps[0].error) == ({"cause": "full"}, "hidden is not in the action catalog")


def test_a_provider_that_refuses_the_tools_is_asked_in_text(ask, server):
    server.script = [400, calls("look", host="a"), concludes("full", [2])]
    assert ask(native_tools=True)[0].conclusion == {"cause": "full"}
    assert ["tools" in body for _, body in server.requests] == [True, False, False]


@pytest.mark.parametrize(
    ("name", "variable", "header", "sent"),
    [
        ("azure/m", "AZURE_API_KEY", "api-key", "theirs"),
        ("litellm_proxy/m", "LITELLM_PROXY_API_KEY", "Authorization", "Bearer theirs"),
        ("openai/m", "OPENAI_API_KEY", "Authorization", "Bearer theirs"),
        ("openai/m", "UNRELATED", "Authorization", "Bearer none"),
        ("text-embedding-3-small", "UNRELATED", "Authorization", "Bearer none"),
        ("litellm_proxy/m", "UNRELATED", "Authorization", "Bearer none"),
    ],
)
def test_an_embedding_provider_gets_its_own_key(server, monkeypatch, name, variable, header, sent):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv(variable, "theirs")
    server.embed = lambda texts: [[1.0, 0.0] for _ in texts]
    embed(KnowledgeSettings(embeddings=name, api_base=server.url), ["a"])
    assert server.requests[0][0][header] == sent


def test_an_anthropic_model_looks_up_no_other_host(server):
    program = f"""
import sys
def refuse(event, args):
    if event == "socket.getaddrinfo" and args[0] not in ("127.0.0.1", b"127.0.0.1"):
        print(args[0])
        raise OSError
sys.addaudithook(refuse)
from agent.model import Model, ModelFailed, ModelSettings
try:
    Model(ModelSettings(name="anthropic/claude-sonnet-4-5", api_base={server.url!r})).predict("q -> a", q="?")
except ModelFailed:
    pass
"""
    server.script = [401]
    env = {name: value for name, value in os.environ.items() if "LITELLM" not in name and "PROXY" not in name.upper()}
    env["ANTHROPIC_API_KEY"] = "scripted"
    done = subprocess.run([sys.executable, "-c", program], env=env, cwd=ROOT, capture_output=True, check=True)
    assert (done.stdout, len(server.prompts)) == (b"", 1)
