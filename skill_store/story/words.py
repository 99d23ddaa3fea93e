"""A Story in plain words. Whatever came from a trace stands inside a code span that it cannot leave."""

import re
from collections.abc import Iterator
from typing import Any

from skill_store.story.expressions import pieces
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
from skill_store.story.syntax import NAME, STRING, operands
from skill_store.story.views import text_of

_SUBJECT = rf"{NAME}(?:\.{NAME}|\[(?:{STRING})\])*"
_COMPARE = {"==": "is", "!=": "is not", ">=": "is at least", "<=": "is at most", ">": "is over", "<": "is under"}
_SIGN = "(?P<sign>==|!=|>=|<=|>|<)"
_TEXT = r'"((?:[^"\\]|\\.)*)"'
_FORMS = [
    (re.compile(pattern), sentence)
    for pattern, sentence in {
        rf"says\(({_SUBJECT}), {_TEXT}\)": "{0} says {1}",
        rf"!says\(({_SUBJECT}), {_TEXT}\)": "{0} does not say {1}",
        rf"says\(({_SUBJECT}), ({_SUBJECT})\)": "{0} mentions {1}",
        rf"!says\(({_SUBJECT}), ({_SUBJECT})\)": "{0} does not mention {1}",
        rf"({_SUBJECT})\.contains\({_TEXT}\)": "{0} contains {1}",
        rf"differ\(({_SUBJECT}), {_TEXT}, {_TEXT}\)": "in {0}, {1} differs from {2}",
        rf"!differ\(({_SUBJECT}), {_TEXT}, {_TEXT}\)": "in {0}, {1} does not differ from {2}",
        rf"numbers\(({_SUBJECT}), {_TEXT}\)\.exists\(n, n {_SIGN} (\S+)\)": "{0} says {1} where the number {sign} {3}",
        rf"values\(({_SUBJECT}), {_TEXT}\)\.exists\(n, n {_SIGN} (\S+)\)": "some {1} in {0} {sign} {3}",
        rf"({STRING}|{_SUBJECT}|\w+) in values\(({_SUBJECT}), {_TEXT}\)": "some {2} in {1} is {0}",
        rf"!\(({STRING}|{_SUBJECT}|\w+) in values\(({_SUBJECT}), {_TEXT}\)\)": "no {2} in {1} is {0}",
        rf"(?:number|ratio)\(({_SUBJECT})\) {_SIGN} (\S+)": "{0}, as a number, {sign} {2}",
        rf"size\(({_SUBJECT})\) {_SIGN} (\S+)": "the size of {0} {sign} {2}",
        rf"({_SUBJECT}) {_SIGN} ({STRING}|\S+)": "{0} {sign} {2}",
    }.items()
]


def inert(text: str) -> str:
    """One line with no backtick, and no dollar sign that a host would expand."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).replace("`", "'").replace("$", "＄").split())


def code(value: Any) -> str:
    text = re.sub("!$", "！", inert(text_of(value)))  # a host runs what follows an exclamation mark and a backtick
    return f"`{text or ' '}`"


def condition(text: str) -> str:
    for operator, joint in (("||", "; or "), ("&&", " and ")):
        if len(parts := operands(text, operator)) > 1:
            return joint.join(map(condition, parts))
    for pattern, sentence in _FORMS:
        if match := pattern.fullmatch(text):
            return sentence.format(*map(code, match.groups()), sign=_COMPARE.get(match.groupdict().get("sign", "")))
    return code(text)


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
