"""From a Story to YAML, laid out for a reviewer. Any text in it reads back the same, and stays text to a host."""

import json
import re
from collections.abc import Iterator
from typing import Any

from skill_store.story.language import (
    Assert,
    CallStep,
    Conclude,
    HandOver,
    If,
    NoneOf,
    Pick,
    Step,
    Steps,
    Story,
    Value,
)

WIDTH = 120
# Hosts that load a skill run backticks after `!`, and expand $1 and $ARGUMENTS. Backticks could also end the block.
_HAZARD = re.compile(r"`|\$(?=\d|ARGUMENTS|\{CLAUDE)")
_PLAIN_IN_FLOW = re.compile(r"(?:[^\W\d]|\$)[\w$./ -]*(?<! )")
_PLAIN_IN_BLOCK = re.compile(r"(?:[^\W\d]|[$(])(?:(?!: | #).)*(?<![ :])")


def _scalar(value: Any, plain: re.Pattern[str]) -> str:
    if isinstance(value, float):
        return re.sub(r"^(-?\d+)e", r"\1.0e", repr(value))  # YAML reads 1e-07 as text
    if not isinstance(value, str):
        return json.dumps(value)
    if _HAZARD.search(value) or not value.isprintable():
        escaped = (c if c.isprintable() and c not in '"\\`$' else rf"\U{ord(c):08x}" for c in value)
        return (
            '"' + "".join(escaped).replace(r"\U0000", r"\u").replace(r"\u0022", r"\"").replace(r"\u005c", r"\\") + '"'
        )
    if plain.fullmatch(value) and value.lower() not in ("true", "false", "null"):
        return value
    return "'" + value.replace("'", "''") + "'"


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(held)}" for key, held in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_flow, value)) + "]"
    return _scalar(value, _PLAIN_IN_FLOW)


def _field(key: str, value: Any) -> str:
    return f"{key}: {_scalar(value, _PLAIN_IN_BLOCK) if isinstance(value, str) else _flow(value)}"


def _named(name: str, **fields: Any) -> list[str]:
    fields = {key: held for key, held in fields.items() if held}
    line = _field(name, fields)
    if len(line) < WIDTH - 20 and "'" not in line:
        return [line]
    return [f"{name}:", *(f"  {_field(key, held)}" for key, held in fields.items())]


def _branching(then: Steps | None, otherwise: Steps) -> Iterator[str]:
    if then and len(then) == 1 and isinstance(then[0], Conclude | HandOver):
        yield from _lines(then[0])
    elif then:
        yield from _list("then", then)
    yield from _list("else", otherwise)


def _lines(step: Step) -> list[str]:
    match step:
        case CallStep():
            return _named(step.name, call=step.tool, args=step.args, or_args=step.or_args)
        case Value():
            return _named(step.name, value=step.value)
        case Pick():
            fields = {step.mode: step.rows, "where": step.where, "largest": step.largest, "smallest": step.smallest}
            return [*_named(step.name, **fields), *_branching(step.then, step.otherwise)]
        case NoneOf():
            return [_field("none_of", step.rows), *([_field("where", step.where)] if step.where else [])]
        case Assert():
            return [_field("assert", step.condition)]
        case If():
            return [_field("if", step.condition), *_branching(step.then, step.otherwise)]
        case Conclude():
            return [_field("conclude", step.fields)]
        case HandOver():
            return [_field("hand_over", step.reason)]


def _list(key: str, steps: Steps) -> Iterator[str]:
    if steps:
        yield f"{key}:"
    for step in steps:
        for n, line in enumerate(_lines(step)):
            yield f"  {'  ' if n else '- '}{line}"


def write_story(story: Story) -> str:
    head = {"about": story.about, "needs": story.needs, "from_question": story.from_question}
    lines = [_field(key, held) for key, held in head.items() if held]
    return "\n".join([*lines, *_list("trigger", story.trigger), *_list("steps", story.steps)]) + "\n"
