"""What a case saw, as marks: the phrases that its reads showed, and the words of the calls that people chose."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from evolve.verdicts.names import Names
from skill_store.cases.model import Case
from skill_store.cases.showing import current_lines
from skill_store.story.views import leaves
from skill_store.text.times import now
from skill_store.text.words import is_code, words
from skill_store.tools.calls import parsed

MAX_LINE = 1000
_NUMBERED = re.compile(r"\b[A-Za-z_]*\d\w*")
_FIELD = re.compile(r"\s*([^\W\d][\w.-]*) ?[:=] ?(.+)")


class Mark(NamedTuple):
    is_shown: bool
    """By an output. Otherwise it is a word of a call."""
    words: tuple[str, ...]


Seen = frozenset[Mark]


def _without_numbers(text: str) -> str:
    """A code such as E1042 stays."""
    return _NUMBERED.sub(lambda token: token[0] if is_code(token[0]) else " ", text[:MAX_LINE])


@lru_cache(65536)
def _shown(line: str, subject: tuple[str, ...]) -> tuple[Mark, ...]:
    """A short field is one mark. Any other line has one for each pair of words, whichever tool showed it."""
    name, text = field.groups() if (field := _FIELD.fullmatch(line)) else ("", line)
    said = ["" if word in subject else word for word in (*words(text), *_NUMBERED.findall(text))]
    if name and len(said) <= 2:
        return (Mark(True, (name, *said)),) if said else ()
    return tuple(Mark(True, pair) for pair in pairwise(said))


def seen_in(case: Case, names: Names) -> Seen:
    """The subject is blanked, so that one fault in two services leaves the same marks."""
    subject, time, marks = words(names.subject or ""), case.time or now(), set[Mark]()
    for step in case.calls():
        if step.answered and step.layer != "knowledge":
            call = " ".join([str(step.tool), *(str(held) for _, held in leaves(step.args))])
            called = words(_without_numbers(call))
            marks.update(Mark(False, (word,)) for word in called if len(word) > 2 and word not in subject)
            for line in set(current_lines(parsed(step.output), time)):
                marks.update(_shown(_without_numbers(line), subject))
    return frozenset(marks)
