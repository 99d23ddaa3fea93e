"""A Story in plain words. Whatever came from a trace stands inside a code span that it cannot leave."""

import re
from collections.abc import Iterator
from typing import Any

from skill_store.story.expressions import parse, pieces
from skill_store.story.language import (
    AnyOf,
    Assert,
    Branching,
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
    Write,
    walk,
)
from skill_store.story.views import text_of
from skill_store.text.markup import code

KNOWN_SHOWN = 6


def condition(text: str) -> str:
    return parse(text).words


def _rows(text: str) -> str:
    return parse(text).value_words.removeprefix("the rows of ")


def _shown(value: Any) -> str:
    parts = pieces(value) if isinstance(value, str) else [text_of(value)]
    return "".join(f"<{piece}>" if n % 2 else piece for n, piece in enumerate(parts))


def _fields(fields: dict[str, Any]) -> str:
    return ", ".join(code(f"{name}: {_shown(value)}") for name, value in fields.items())


def _call(step: CallStep | Write) -> str:
    return f"{code(step.tool)}{' with ' * bool(step.args)}{_fields(step.args)}"


def remedy(ending: Ending | HandOver) -> str:
    """What removes the finding, as sentences that follow it."""
    if isinstance(ending, HandOver):
        return ""
    if not ending.fix:
        return f" Only a person can fix it: {code(ending.needs_person)}." if ending.needs_person else ""
    worked = f" It has worked when {condition(ending.fix.goal)}." if ending.fix.goal else ""
    return f" Fix: call {', then '.join(map(_call, ending.fix.writes))}.{worked}"


def _finding(step: If, ending: Ending) -> str:
    """A whole branch in one line: its cause and object, its sign, and its check."""
    cause, rest = _shown(ending.fields["cause"]), {key: held for key, held in ending.fields.items() if key != "cause"}
    name = cause if re.fullmatch(r"[^\W_]+(?:[_-][^\W_]+)*", cause) else code(cause)
    about = code(_shown(rest["object"])) if list(rest) == ["object"] else _fields(rest)
    check = f" Check: {condition(step.check)}." if step.check else ""
    stops = " Stop there." if isinstance(ending, Conclude) else ""
    section = f" See {code(ending.advice.section)}." if ending.advice and ending.advice.section else ""
    return f"**{name}**{about and f' ({about})'}: {condition(step.condition)}.{check}{remedy(ending)}{section}{stops}"


def sentence(step: Step) -> str:
    """What one step does, without the steps inside it."""
    where = f" where {condition(step.where)}" if isinstance(step, Pick | NoneOf | AnyOf | EachOf) and step.where else ""
    match step:
        case CallStep():
            verb = "when needed, read" if isinstance(step, Read) else "call"
            search = step.search if isinstance(step, Read) else None
            each = f" for each row of {_rows(search.rows)} until {condition(search.until)}" if search else ""
            return f"{verb} {_call(step)}{each}, as {code(step.name)}"
        case EachOf():
            return f"for each row of {_rows(step.rows)}{where}, up to {step.at_most}, as {code(step.name)}"
        case AnyOf():
            return f"check that {_rows(step.rows)} has a row{where}"
        case Value():
            return f"take {code(step.value)} as {code(step.name)}"
        case Pick():
            which = {"one_of": "the one", "first_of": "the first", "last_of": "the last"}[step.mode]
            best = "".join(f" with the {k} {code(by)}" for k in ("largest", "smallest") if (by := getattr(step, k)))
            return f"find {which} row of {_rows(step.rows)}{where}{best}, as {code(step.name)}"
        case NoneOf():
            return f"check that {_rows(step.rows)} has no row{where}"
        case Assert():
            return f"check that {condition(step.condition)}"
        case If():
            check = f", and as a check {condition(step.check)}" if step.check else ""
            return f"if {condition(step.condition)}{check}"
        case Find():
            return f"report {_fields(step.fields)}"
        case Conclude():
            return f"conclude {_fields(step.fields)}"
        case StopIfFound():
            return "stop here if something was found"
        case HandOver():
            return f"hand over{' unless something else is found' * step.later}: {code(step.reason)}"


def _bullets(steps: Steps, indent: str = "") -> Iterator[str]:
    for step in steps:
        if isinstance(step, Read):
            continue
        text = sentence(step)
        start = f"{indent}- {text[0].upper()}{text[1:]}"
        if not isinstance(step, Branching) or not step.then:
            yield f"{start}.{remedy(step) if isinstance(step, Ending) else ''}"
            continue
        start += ". If there is one" if isinstance(step, Pick) else ""
        only = step.then[0] if len(step.then) == 1 else None
        if isinstance(step, If) and isinstance(only, Ending) and (step.check or isinstance(only, Find)):
            yield f"{indent}- {_finding(step, only)}"
        elif isinstance(only, Ending | HandOver):
            yield f"{start}, {sentence(only)}.{remedy(only)}"
        else:
            yield f"{start}:"
            yield from _bullets(step.then, indent + "  ")
        if step.otherwise:
            yield f"{indent}- Otherwise:"
            yield from _bullets(step.otherwise, indent + "  ")


def _manner(story: Story) -> str:
    kinds = {type(step) for step in walk((*story.trigger, *story.steps))}
    manner = "It stops at the first conclusion. Where a check fails or a field is missing, it hands over."
    if kinds & {Find, EachOf}:
        manner = "It reports each cause whose sign and check both hold, and passes over one that it cannot check."
    return manner + " The Story below names each read, which is made only when needed." * (Read in kinds)


def when_asked(story: Story) -> list[str]:
    """What the question and its inputs must have, a sentence for each."""
    applies = [f"The question mentions {' or '.join(map(code, story.about))}."] if story.about else []
    for name in story.needs:
        read = f", or stands in the question as {code(pattern)}" if (pattern := story.from_question.get(name)) else ""
        if known := story.known.get(name):
            more = f" and {len(known) - KNOWN_SHOWN} more" * (len(known) > KNOWN_SHOWN)
            seen = ", ".join(map(code, known[:KNOWN_SHOWN]))
            read += f", or is named in the question. Those seen so far: {seen}{more}"
        applies.append(f"The input {code(name)} is given{read}.")
    return applies


def goals(story: Story) -> list[str]:
    return [
        f"{f'If {condition(goal.when)}, the' if goal.when else 'The'} goal is that {condition(goal.condition)}."
        for goal in story.goals
    ]


def _fixing(story: Story) -> list[str]:
    if not story.fixes and not story.goals:
        return []
    manner = (
        "Each fix needs a person's approval, is made once, and only while its finding holds and its goal does not. "
        "With no goal, nothing is written. If the goal still fails after the fixes, it looks for new findings, and "
        "otherwise hands over."
    )
    return ["\n## When it is fixed\n", manner + "\n" * bool(story.goals), *(f"- {goal}" for goal in goals(story))]


def describe(story: Story) -> str:
    """The Markdown that stands above the Story in SKILL.md."""
    applies = [*(f"- {line}" for line in when_asked(story)), *_bullets(story.trigger)]
    return "\n".join(
        [
            "## When it applies\n",
            *(applies or ["- To any question that reports a problem."]),
            "\n## What it does\n",
            f"{_manner(story)}\n",
            *_bullets(story.steps),
            *_fixing(story),
        ]
    )
