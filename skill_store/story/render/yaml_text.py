"""From a Story to YAML, laid out for a reviewer. Any text in it reads back the same, and stays text to a host."""

import json
import re
from collections.abc import Iterator
from typing import Any

from skill_store.story.language import (
    Advice,
    AnyOf,
    Assert,
    CallStep,
    Conclude,
    EachOf,
    Ending,
    Find,
    HandOver,
    If,
    NoneOf,
    Pick,
    Read,
    Step,
    Steps,
    StopIfFound,
    Story,
    Value,
    walk,
)
from skill_store.story.steps import AT_MOST

WIDTH = 120
MANY_BRANCHES = 20
"""A Story with more has each simple branch on one line, so that one skill can hold all of a symptom's causes."""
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
    if "'" in value and '"' not in value and "\\" not in value:
        return f'"{value}"'
    return "'" + value.replace("'", "''") + "'"


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(held)}" for key, held in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_flow, value)) + "]"
    return _scalar(value, _PLAIN_IN_FLOW)


def _field(key: str, value: Any) -> str:
    return f"{key}: {_scalar(value, _PLAIN_IN_BLOCK) if isinstance(value, str) else _flow(value)}"


def _named(name: str, tight: bool, /, **fields: Any) -> list[str]:
    fields = {key: held for key, held in fields.items() if held}
    line = _field(name, fields)
    if tight or (len(line) < WIDTH - 20 and "'" not in line and '"' not in line):
        return [line]
    return [f"{name}:", *(f"  {_field(key, held)}" for key, held in fields.items())]


def _call(step: CallStep) -> list[str]:
    """A read takes one line, and so does each equivalent call."""
    kind = "read" if isinstance(step, Read) else "call"
    fields = {kind: step.tool, "args": step.args, "or_args": step.or_args}
    if isinstance(step, Read) and step.search:
        fields |= {"for": step.search.rows, "until": step.search.until}
    if kind == "call" and not step.alternatives:
        return _named(step.name, False, **fields)
    first = _field(step.name, {key: held for key, held in fields.items() if held})
    others = [_flow({kind: other.tool} | ({"args": other.args} if other.args else {})) for other in step.alternatives]
    if not others:
        return [first]
    return [f"{first[:-1]}, or: [", *(f"  {other}," for other in others[:-1]), f"  {others[-1]}]}}"]


def _branching(then: Steps | None, otherwise: Steps, tight: bool) -> Iterator[str]:
    if then and len(then) == 1 and isinstance(then[0], Conclude | Find | HandOver):
        yield from _lines(then[0], tight)
    elif then:
        yield from _list("then", then, tight)
    yield from _list("else", otherwise, tight)


def _advice(advice: Advice | None) -> list[str]:
    if not advice:
        return []
    lines = [_field(key, held) for key, held in (("section", advice.section), ("show", advice.show)) if held]
    lines += ["fix:", *(f"  - {_scalar(line, _PLAIN_IN_BLOCK)}" for line in advice.fix)] if advice.fix else []
    return ["advice:", *(f"  {line}" for line in lines)]


def _remedy(ending: Ending) -> dict[str, Any]:
    """The keys that say what removes a finding."""
    if not ending.fix:
        return {"needs_person": ending.needs_person} if ending.needs_person else {}
    calls = [{"call": write.tool} | ({"args": write.args} if write.args else {}) for write in ending.fix.writes]
    return {"fix": calls if len(calls) > 1 else calls[0]} | ({"goal": ending.fix.goal} if ending.fix.goal else {})


def _ending(key: str, ending: Ending) -> list[str]:
    lines = [_field(key, ending.fields), *_advice(ending.advice)]
    for name, held in _remedy(ending).items():
        if isinstance(held, list) and len(_flow(held)) > WIDTH - 20:
            lines += [f"{name}:", *(f"  - {_flow(call)}" for call in held)]
        else:
            lines.append(_field(name, held))
    return lines


def _lines(step: Step, tight: bool) -> list[str]:
    match step:
        case If(then=(Find(advice=None) | HandOver() as ending,), otherwise=()) if tight:
            last = (
                {"find": ending.fields, **_remedy(ending)} if isinstance(ending, Find) else {ending.key: ending.reason}
            )
            return [_flow({"if": step.condition} | ({"check": step.check} if step.check else {}) | last)]
        case CallStep():
            return _call(step)
        case EachOf():
            bound = step.at_most if step.at_most != AT_MOST else None
            head = _named(step.name, tight, each_of=step.rows, where=step.where, at_most=bound)
            return [*head, *_list("then", step.then, tight)]
        case Value():
            return _named(step.name, tight, value=step.value)
        case Pick():
            fields = {step.mode: step.rows, "where": step.where, "largest": step.largest, "smallest": step.smallest}
            return [*_named(step.name, tight, **fields), *_branching(step.then, step.otherwise, tight)]
        case NoneOf() | AnyOf():
            key = "none_of" if isinstance(step, NoneOf) else "any_of"
            return [_field(key, step.rows), *([_field("where", step.where)] if step.where else [])]
        case Assert():
            return [_field("assert", step.condition)]
        case If():
            check = [_field("check", step.check)] if step.check else []
            return [_field("if", step.condition), *check, *_branching(step.then, step.otherwise, tight)]
        case Conclude():
            return _ending("conclude", step)
        case Find():
            return _ending("find", step)
        case StopIfFound():
            return ["stop: if found"]
        case HandOver():
            return [_field(step.key, step.reason)]


def _list(key: str, steps: Steps, tight: bool) -> Iterator[str]:
    if steps:
        yield f"{key}:"
    for step in steps:
        for n, line in enumerate(_lines(step, tight)):
            yield f"  {'  ' if n else '- '}{line}"


def write_story(story: Story) -> str:
    head = {"about": story.about, "needs": story.needs, "from_question": story.from_question, "known": story.known}
    lines = [_field(key, held) for key, held in head.items() if held]
    lines += ["goals:"] if story.goals else []
    for goal in story.goals:
        lines += [f"  - {_field('when', goal.when)}"] if goal.when else []
        lines.append(f"  {' ' if goal.when else '-'} {_field('goal', goal.condition)}")
    tight = sum(isinstance(step, If) for step in walk(story.steps)) > MANY_BRANCHES
    return "\n".join([*lines, *_list("trigger", story.trigger, tight), *_list("steps", story.steps, tight)]) + "\n"
