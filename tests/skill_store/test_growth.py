"""A log that is imported again after it has grown."""

import pytest

from skill_store import Skillway
from skill_store.importers.formats import Reader
from skill_store.importers.importing import store_cases
from skill_store.storage.verify import verify
from tests.support import write_lines


def conversation(output="100%", first_id="df"):
    def call(name, call_id):
        return {"role": "assistant", "tool_calls": [{"id": call_id, "function": {"name": name, "arguments": "{}"}}]}

    return [
        {"role": "user", "content": "Why is it down?"},
        call("df", first_id),
        {"role": "tool", "tool_call_id": first_id, "content": output},
        {"role": "assistant", "content": "The disk is full."},
        {"role": "user", "content": "With what?"},
        call("du", "du"),
        {"role": "tool", "tool_call_id": "du", "content": "9G logs"},
        {"role": "assistant", "content": "With logs."},
    ]


CHAT = conversation()


@pytest.fixture
def imported(workspace, tmp_path):
    """Imports some records, and gives every stored case."""

    def run(*records):
        assert not store_cases(workspace, Reader().read([write_lines(tmp_path / "log.jsonl", records)])).problems
        return list(workspace.store.load(row["id"] for row in workspace.store.query("FROM cases ORDER BY time")))

    return run


@pytest.mark.parametrize(
    "form",
    [
        lambda messages: messages,
        lambda messages: [{"messages": messages, "session_id": "s"}],
        lambda messages: [{"messages": messages, "id": f"req-{len(messages)}", "created": 1770000000 + len(messages)}],
    ],
    ids=["a message a line", "with an id", "the latest request"],
)
def test_every_state_of_a_log_is_one_run_of_one_case(workspace, imported, form):
    for length in (1, 2, 4, 5, 6, 8, 4, 3, 2, 8):
        (case,) = imported(*form(CHAT[:length]))
    (run,) = case.runs
    assert ([step.output or step.user for step in run.steps], run.answer) == (
        ["100%", "With what?", "9G logs"],
        "With logs.",
    )
    assert list(verify(workspace)) == []


@pytest.mark.parametrize(
    "other",
    [
        {"messages": conversation("3%")},
        {"messages": CHAT, "user": "bob"},
        {"messages": CHAT, "time": "2026-02-09"},
        {"messages": [*CHAT[:3], *CHAT[5:]]},
        {"messages": conversation(first_id="call_2")},
    ],
    ids=["output", "person", "week", "ending", "call id"],
)
def test_a_log_that_only_begins_alike_is_another_case(imported, other):
    first = {"messages": CHAT[:4], "user": "ann", "time": "2026-02-01"}
    imported(first)
    assert len(imported(first | other)) == 2


def test_a_verdict_stays_with_the_run_as_it_was_judged(imported):
    (case,) = imported(*CHAT[:4])
    Skillway().judge(case.id, "correct")
    for length in (6, 8, 8, 4):
        (case,) = imported(*CHAT[:length])
    assert [(run.answer, run.verdict) for run in case.runs] == [("The disk is full.", "correct"), ("With logs.", None)]


def test_a_reward_that_comes_later_judges_the_stored_run(imported):
    imported({"messages": CHAT})
    (case,) = imported({"messages": CHAT, "reward": 1})
    assert [run.verdict for run in case.runs] == ["correct"]
