"""A Story in plain words. Whatever came from a trace stands inside a code span that it cannot leave."""

from collections.abc import Iterator
from typing import Any

from skill_store.story.expressions import parse, pieces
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
from skill_store.story.views import text_of
from skill_store.text.markup import code


def condition(text: str) -> str:
    return parse(text).words


def _fields(fields: dict[str, Any]) -> str:
    def shown(value: Any) -> str:
        parts = pieces(value) if isinstance(value, str) else [text_of(value)]
        return "".join(f"<{piece}>" if n % 2 else piece for n, piece in enumerate(parts))

    return ", ".join(code(f"{name}: {shown(value)}") for name, value in fields.items())


def sentence(step: Step) -> str:
    """What one step does, without the steps inside it."""
    where = f" where {condition(step.where)}" if isinstance(step, Pick | NoneOf) and step.where else ""
    match step:
        case CallStep():
            return f"call {code(step.tool)}{' with ' * bool(step.args)}{_fields(step.args)}, as {code(step.name)}"
        case Value():
            return f"take {code(step.value)} as {code(step.name)}"
        case Pick():
            which = {"one_of": "the one", "first_of": "the first", "last_of": "the last"}[step.mode]
            best = "".join(f" with the {k} {code(by)}" for k in ("largest", "smallest") if (by := getattr(step, k)))
            return f"find {which} row of {code(step.rows)}{where}{best}, as {code(step.name)}"
        case NoneOf():
            return f"check that {code(step.rows)} has no row{where}"
        case Assert():
            return f"check that {condition(step.condition)}"
        case If():
            return f"if {condition(step.condition)}"
        case Conclude():
            return f"conclude {_fields(step.fields)}"
        case HandOver():
            return f"hand over: {code(step.reason)}"


def _bullets(steps: Steps, indent: str = "") -> Iterator[str]:
    for step in steps:
        text = sentence(step)
        start = f"{indent}- {text[0].upper()}{text[1:]}"
        if not isinstance(step, If | Pick) or not step.then:
            yield f"{start}."
            continue
        start += ". If there is one" if isinstance(step, Pick) else ""
        if len(step.then) == 1 and isinstance(step.then[0], Conclude | HandOver):
            yield f"{start}, {sentence(step.then[0])}."
        else:
            yield f"{start}:"
            yield from _bullets(step.then, indent + "  ")
        if step.otherwise:
            yield f"{indent}- Otherwise:"
            yield from _bullets(step.otherwise, indent + "  ")


def describe(story: Story) -> str:
    """The Markdown that stands above the Story in SKILL.md."""
    applies = [f"- The question mentions {' or '.join(map(code, story.about))}."] if story.about else []
    for name in story.needs:
        read = f", or stands in the question as {code(pattern)}" if (pattern := story.from_question.get(name)) else ""
        applies.append(f"- The input {code(name)} is given{read}.")
    applies += _bullets(story.trigger)
    return "\n".join(
        [
            "## When it applies\n",
            *(applies or ["- To any question."]),
            "\n## What it does\n",
            "It stops at the first conclusion. Where a check fails or a field is missing, it hands over.\n",
            *_bullets(story.steps),
        ]
    )
