import pytest

from replay.recorded import RecordedTools
from skill_store.tools.calls import Call, Unrecorded
from tests.support import call, recording


def at(minute):
    return f"2026-03-01T10:{minute:02}:00Z"


ROWS = [{"ts": at(minute), "n": minute} for minute in (5, 20, 40)]


def ask(output, start=10, end=30, app="a", **rest):
    tools = RecordedTools(recording(call("logs", output, app="a", start=at(0), end=at(45), **rest)))
    return tools.answer([Call("logs", {"app": app, "start": at(start), "end": at(end), **rest})])[1]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (ROWS, ROWS[1:2]),
        ({"rows": ROWS, "total": 3, "more": False}, {"rows": ROWS[1:2], "total": 1, "more": False}),
        (f"{at(5)} up\n[2026-03-01 10:20:00] down", "[2026-03-01 10:20:00] down"),
        ([], []),
    ],
)
def test_a_recording_that_covers_the_range_answers_with_its_rows(output, expected):
    assert ask(output) == expected


@pytest.mark.parametrize(
    ("output", "changes"),
    [
        (ROWS, {"end": 50}),
        (ROWS, {"app": "b"}),
        (ROWS, {"limit": 3}),
        ({"rows": ROWS, "truncated": True}, {}),
        ({"rows": ROWS, "mean": 2.5}, {}),
        ([{"n": 1}], {}),
        ("3 errors", {}),
        ([{"ts": at(55)}], {}),
    ],
)
def test_otherwise_the_call_is_unrecorded(output, changes):
    with pytest.raises(Unrecorded):
        ask(output, **changes)
