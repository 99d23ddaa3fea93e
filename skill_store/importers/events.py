"""A conversation as a flat list of events, whatever format it came in; and the case that it makes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from skill_store.cases.model import Case
from skill_store.text.words import is_greeting
from skill_store.tools.calls import parsed

_TEXT_PARTS = ("text", "input_text", "output_text")


@dataclass(frozen=True)
class Event:
    kind: Literal["user", "assistant", "thought", "call", "result", "error"]
    value: Any
    """The text, a call's arguments, or its output."""
    call_id: str | None = None
    tool: str | None = None
    time: Any = None


class Transcript(Case):
    """A case of one run, read from a record of a conversation. The next export may hold more of it."""


def text_in(content: Any) -> str:
    """The text of a message's content: a string, or a list of typed parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_in, content)))
    if isinstance(content, dict):
        return (
            text_in(content.get("text") or content.get("content"))
            if content.get("type", "text") in (*_TEXT_PARTS, "summary_text")
            else ""
        )
    return content if isinstance(content, str) else ""


def arguments(value: Any) -> dict[str, Any]:
    value = parsed(value)
    return value if isinstance(value, dict) else {} if value in (None, "") else {"input": value}


def outcome(value: Any, call_id: str | None = None, tool: str | None = None, failed: bool = False) -> Event:
    """A tool's result, without the wrapping of text parts or of an MCP result."""
    value = parsed(value)
    if (
        isinstance(value, dict)
        and isinstance(value.get("content"), list)
        and value.keys() <= {"content", "isError", "is_error", "structuredContent", "_meta"}
    ):
        failed, value = failed or bool(value.get("isError") or value.get("is_error")), value["content"]
    if (
        isinstance(value, list)
        and value
        and all(isinstance(part, dict) and part.get("type") in _TEXT_PARTS for part in value)
    ):
        value = parsed(text_in(value))
    return Event("error", value or "it failed", call_id, tool) if failed else Event("result", value, call_id, tool)


def _steps(events: Iterable[Event]) -> tuple[list[dict[str, Any]], str | None]:
    steps: list[dict[str, Any]] = []
    unanswered: list[tuple[Event, dict[str, Any]]] = []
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
            steps.append(
                {
                    "tool": event.tool,
                    "args": arguments(event.value),
                    "thought": "\n".join(said) or None,
                    "time": event.time,
                }
            )
            unanswered.append((event, steps[-1]))
            said, answer = [], None
        else:
            # By id where both have one, which some logs reuse; or else the oldest call of that tool.
            by_id = [pair for pair in unanswered if event.call_id and pair[0].call_id == event.call_id]
            by_tool = [
                pair
                for pair in unanswered
                if not (event.call_id and pair[0].call_id) and event.tool in (None, pair[0].tool)
            ]
            for pair in (by_id or by_tool)[:1]:
                pair[1]["output" if event.kind == "result" else "error"] = event.value
                unanswered = [other for other in unanswered if other is not pair]
    return steps, answer


def case_of(
    case_id: str,
    events: Iterable[Event],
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
