"""A question, and the inputs that a Story takes from it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache, partial
from typing import Any

from skill_store.privacy.doubt import Doubt
from skill_store.story.language import Story, variable_for
from skill_store.story.views import regex, representable, says
from skill_store.text.reports import likely_names, reports_problem

MAX_GUESSES = 3


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    inputs: dict[str, Any]
    time: datetime
    later: tuple[str, ...] = ()
    """What the person said afterwards. A value that the question lacks may be read from it."""
    doubt: Doubt | None = field(default=None, compare=False)
    """What knows the case's pseudonyms, if it may have any."""


def is_report(question: Question) -> bool:
    """Whether anything that the person said reports a problem."""
    return any(map(reports_problem, (question.text, *question.later)))


def is_about(story: Story, question: Question) -> bool:
    return not story.about or any(says(question.text.casefold(), word.casefold()) for word in story.about)


@lru_cache(4096)  # every skill and draft that is replayed on a case asks again
def from_question(pattern: str, text: str) -> str | None:
    """The one value that matches. Two different ones are no answer."""
    compiled = regex(pattern)
    found = {match.group(min(1, compiled.groups)) for match in compiled.finditer(text)}
    return found.pop() if len(found) == 1 else None


def _is_whole(value: str, pattern: str, text: str, question: Question) -> bool:
    """Not a piece of a pseudonym, nor one that only happens to fit."""
    return not question.doubt or question.doubt.is_steady(value, partial(_matched, pattern), {"text": text}, ())


def _matched(pattern: str, said: dict[str, str]) -> str | None:
    return from_question(pattern, said["text"])


@lru_cache(256)
def names_in(text: str) -> frozenset[str]:
    """`billing` is not named by `billing-eu`, which may be another."""
    return frozenset(word.casefold() for word in re.findall(r"[A-Za-z0-9_]+(?:[.-][A-Za-z0-9_]+)*", text))


def _known_in(text: str, known: tuple[str, ...]) -> list[str]:
    named = names_in(text)
    return [value for value in known if value.casefold() in named]


def input_value(story: Story, question: Question, name: str) -> Any:
    """None where it is not given, and the conversation does not name exactly one."""
    value = question.inputs.get(name)
    if value is None:
        value = next((held for key, held in question.inputs.items() if variable_for(key) == name), None)
    for text in (question.text, *reversed(question.later)) if value is None else ():
        if (pattern := story.from_question.get(name)) and (value := from_question(pattern, text)):
            return representable(value) if _is_whole(value, pattern, text, question) else None
        if len(named := _known_in(text, story.known.get(name, ()))) == 1:
            return named[0]
    return representable(value)


def lacking(story: Story, question: Question) -> list[str]:
    return [name for name in story.needs if input_value(story, question, name) is None]


def inputs_for(story: Story, question: Question) -> dict[str, Any] | None:
    """The Story's starting variables, or None where the question and inputs do not fit it."""
    if not is_about(story, question):
        return None
    scope = {"question": representable(question.text), "time": question.time}
    for name in story.needs:
        if (value := input_value(story, question, name)) is None:
            return None
        scope[name] = value
    return scope


def guesses(story: Story, question: Question) -> Iterator[tuple[str, Question]]:
    """Where no known subject is named: the input, and the question with each likely word as that input."""
    if story.known and len(missing := lacking(story, question)) == 1 and (name := missing[0]) in story.known:
        text = " ".join((*reversed(question.later), question.text))
        lower_case = all(value.islower() for value in story.known[name])
        for word in () if _known_in(text, story.known[name]) else likely_names(text)[:MAX_GUESSES]:
            inputs = question.inputs | {name: word.lower() if lower_case else word}
            yield name, replace(question, inputs=inputs)
