"""A conversation as a flat list of events, whatever format it came in; and the case that it makes."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from pydantic import Field

from skill_store.cases.model import Case
from skill_store.importers.wrappers import bare_result
from skill_store.text.words import is_greeting
from skill_store.tools.calls import parsed


class Event(NamedTuple):
    kind: Literal["user", "assistant", "thought", "call", "result", "error", "unread"]
    value: Any
    """The text, a call's arguments, or its output. For `unread`, what looked like a call and could not be read."""
    call_id: str | None = None
    tool: str | None = None
    time: Any = None

    @property
    def is_outcome(self) -> bool:
        return self.kind in ("result", "error")

    @property
    def is_about_a_call(self) -> bool:
        return self.kind not in ("user", "assistant", "thought")


class Transcript(Case):
    """A case of one run, read from a record of a conversation. The next export may hold more of it."""

    unread: list[str] = Field(default_factory=list, exclude=True)
    """What looked like calls and could not be read. It is told to whoever imports, and is not stored."""


def arguments(value: Any) -> dict[str, Any]:
    value = parsed(value)
    return value if isinstance(value, dict) else {} if value in (None, "") else {"input": value}


def outcome(value: Any, call_id: str | None = None, tool: str | None = None, failed: bool = False) -> Event:
    """A tool's result, without its wrapping."""
    value, says_failed = bare_result(value)
    if failed or says_failed:
        return Event("error", value or "it failed", call_id, tool)
    return Event("result", value, call_id, tool)


def _answered(result: Event, calls: list[Event], unanswered: list[int]) -> int | None:
    """Which call a result is for: by id where both have one, which some logs reuse; or else that tool's oldest."""
    for place in unanswered if result.call_id else ():
        if calls[place].call_id == result.call_id:
            return place
    for place in unanswered:
        if not (result.call_id and calls[place].call_id) and result.tool in (None, calls[place].tool):
            return place
    return None


def paired(events: Iterable[Event]) -> list[tuple[Event, Event | None]]:
    """Each call, with its result."""
    calls: list[Event] = []
    results: dict[int, Event] = {}
    unanswered: list[int] = []
    for event in events:
        if event.kind == "call":
            unanswered.append(len(calls))
            calls.append(event)
        elif event.is_outcome and (place := _answered(event, calls, unanswered)) is not None:
            results[place] = event
            unanswered.remove(place)
    return [(call, results.get(place)) for place, call in enumerate(calls)]


def _steps(events: list[Event]) -> tuple[list[dict[str, Any]], str | None]:
    steps: list[dict[str, Any]] = []
    results = (result for _, result in paired(events))
    said: list[str] = []
    answer = None
    for event in events:
        if event.kind == "user":
            steps.append({"user": event.value, "time": event.time})
            said = []
        elif event.kind in ("assistant", "thought"):
            said.append(event.value)
            answer = event.value if event.kind == "assistant" else answer
        elif event.kind == "call":
            thought = "\n".join(said) or None
            steps.append({"tool": event.tool, "args": arguments(event.value), "thought": thought, "time": event.time})
            if result := next(results):
                steps[-1]["output" if result.kind == "result" else "error"] = result.value
            said, answer = [], None
    return steps, answer


def _unread(events: list[Event], steps: list[dict[str, Any]]) -> list[str]:
    """A result that answers no call shows a call that was missed, in whatever shape it was written."""
    unread = [event.value for event in events if event.kind == "unread"]
    spare = sum(event.is_outcome for event in events) - sum("output" in step or "error" in step for step in steps)
    return unread + ["a result whose call was not found"] * (spare - len(unread))


def case_of(
    case_id: str,
    events: list[Event],
    time: Any = None,
    attributes: dict[str, Any] | None = None,
    run: str | None = None,
) -> Transcript:
    """The question is the first thing that the person asked, and not their greeting. Raises ValidationError."""
    steps, answer = _steps(events)
    turns = [step for step in steps if "user" in step]
    asked = next((step for step in turns if not is_greeting(step["user"])), turns[0] if turns else None)
    opening = turns[: turns.index(asked) + 1] if asked else []
    said = parsed(answer)
    is_conclusion = isinstance(said, dict) and isinstance(said.get("cause"), str) and said["cause"].strip()
    conclusion = (
        {name: held for name, held in said.items() if not isinstance(held, dict | list)} if is_conclusion else None
    )
    return Transcript.model_validate(
        {
            "id": case_id,
            "question": asked["user"] if asked else "",
            "time": time or next((step["time"] for step in steps if step["time"]), None),
            "attributes": attributes or None,
            "unread": _unread(events, steps),
            "runs": [
                {
                    "id": run,
                    "steps": [step for step in steps if not any(step is each for each in opening)],
                    "answer": answer,
                    "conclusion": conclusion,
                }
            ],
        }
    )


def scalars(fields: Any, skip: Iterable[str] = ()) -> dict[str, Any]:
    """The short, plain fields of a record."""
    found = parsed(fields)
    plain = (
        {name: held for name, held in found.items() if isinstance(held, str | int) and len(str(held)) <= 200}
        if isinstance(found, dict)
        else {}
    )
    return {name: held for name, held in plain.items() if name not in skip and held != ""}
