"""What a case's reads showed, and how far two cases showed the same.

A mark counts as far as it is rare and goes with one cause. So a warning that every log has counts for little, and
a read that was merely made, or that showed what it always shows, counts for nothing.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import pairwise
from math import log, sqrt
from typing import Any, NamedTuple

from skill_store.cases.model import Case, Step
from skill_store.story import views
from skill_store.story.expressions.clues import clip
from skill_store.text.times import now
from skill_store.text.words import is_alarming, is_code, is_reassuring, words

MAX_TEXT = 6000
MAX_LINES = 200
"""Of one output: the last of a log, and the first of anything else."""
ROUTINE = 0.2
"""An alarming line is left out where it tells less than this share of what the most telling one does."""
ALARMING = ""
_NUMBERED = re.compile(r"\b[A-Za-z_]*\d\w*")
_FIELD = re.compile(r"\s*([^\W\d][\w.-]*) ?[:=] ?(.{1,60})")


class Mark(NamedTuple):
    place: str
    """ALARMING, or else the field or tool in which it would be usual or rare."""
    words: tuple[str, ...]


Marks = dict[Mark, str]
"""Each with the last line that has it."""


def current_lines(output: Any, time: datetime) -> list[str]:
    """Of a log, only the recent events: the last incident's lines stay in it long after that is over."""
    with suppress(ValueError):
        end = output[-MAX_TEXT:] if isinstance(output, str) else output
        return views.text_of(views.recent(end, time)).splitlines()[-MAX_LINES:]
    return views.text_of(output)[:MAX_TEXT].splitlines()[:MAX_LINES]


@lru_cache(65536)
def _wording(text: str) -> tuple[str, ...]:
    """Without ids and numbers, which differ between two like cases. A code such as E1042 stays."""
    return (*words(_NUMBERED.sub(" ", text)), *filter(is_code, _NUMBERED.findall(text)))


@lru_cache(65536)
def _marks_in(line: str, tool: str) -> tuple[Mark, ...]:
    """A short field is one mark. Any other line has one for each pair of words."""
    if (field := _FIELD.fullmatch(line.rstrip())) and len(value := _wording(field[2])) <= 2:
        return Mark(field[1], ()), Mark(field[1], () if is_reassuring(line) else value)
    place = ALARMING if is_alarming(line) else tool
    return Mark(place, ()), *(Mark(place, pair) for pair in pairwise(_wording(line)))


def marks_of(case: Case, steps: Iterable[Step]) -> Marks:
    """A mark with no words says only that the case has that place. None names what the case is about."""
    reads = [step for step in steps if step.tool and step.answered and step.layer != "knowledge"]
    asked, given = f"{case.question} {views.text_of(case.inputs)}", views.text_of([step.args for step in reads])
    subject = {word for word in set(words(asked)) & set(words(given)) if not is_alarming(word)}
    time = case.time or now()
    return {
        mark: line
        for step in reads
        for line in current_lines(step.output, time)
        for mark in _marks_in(line[:1000], str(step.tool))
        if subject.isdisjoint(mark.words)
    }


def _entropy(causes: Iterable[str]) -> float:
    counts = Counter(causes).values()
    total = sum(counts)
    return -sum(count / total * log(count / total) for count in counts)


class Showings:
    """The marks of some solved cases."""

    def __init__(self, cases: Sequence[Marks], causes: Sequence[str]) -> None:
        self._cases = cases
        self._holders: dict[Mark, list[int]] = defaultdict(list)
        for number, marks in enumerate(cases):
            for mark in marks:
                self._holders[mark].append(number)
        spread = _entropy(causes)
        self._weights = {
            mark: self._rarity(mark) * (max(0, 1 - _entropy(causes[n] for n in holders) / spread) if spread else 1)
            for mark, holders in self._holders.items()
        }
        self._sizes = [defaultdict[str, float](float) for _ in cases]
        for sizes, marks in zip(self._sizes, cases, strict=True):
            for mark in marks:
                sizes[mark.place] += self._weights[mark]

    def _rarity(self, mark: Mark) -> float:
        if not mark.words:
            return 0
        among = len(self._cases) + 1 if mark.place == ALARMING else len(self._holders.get(Mark(mark.place, ()), ()))
        return log(max(1, among) / max(1, len(self._holders.get(mark, ()))))

    def _weight(self, mark: Mark) -> float:
        """One that no solved case has is as rare as can be."""
        return self._weights[mark] if mark in self._weights else self._rarity(mark)

    def tell_apart(self, marks: Marks) -> bool:
        return any(map(self._weight, marks))

    def scores(self, marks: Marks) -> dict[int, float]:
        """By number, the cosine with each case that shares a mark. A place that `marks` lack is left out of it."""
        shared: dict[int, float] = defaultdict(float)
        for mark in marks:
            if weight := self._weights.get(mark):
                for number in self._holders[mark]:
                    shared[number] += weight
        size, places = sum(map(self._weight, marks)), {mark.place for mark in marks}
        return {
            number: part / sqrt(size * sum(held for place, held in self._sizes[number].items() if place in places))
            for number, part in shared.items()
        }

    def _weightiest(self, marks: Marks) -> list[str]:
        by_line: dict[str, float] = defaultdict(float)
        for mark, line in marks.items():
            by_line[line] += self._weight(mark)
        return sorted(by_line, key=lambda line: -by_line[line])

    def shared_line(self, number: int, marks: Marks) -> str:
        """The line of that case which has most in common with these marks."""
        return clip(self._weightiest({mark: line for mark, line in self._cases[number].items() if mark in marks})[0])

    def abnormal(self, marks: Marks, shown: Iterable[str]) -> list[str]:
        """The alarming lines, the most telling first, less those worded as one that is `shown` already."""
        weights = {mark: self._weight(mark) for mark in marks if mark.place == ALARMING and mark.words}
        least = ROUTINE * max(weights.values(), default=0)
        lines = self._weightiest({mark: marks[mark] for mark, weight in weights.items() if weight >= least})
        said = [" ".join(_wording(line)) for line in shown]
        return [clip(line) for line in lines if not any(" ".join(_wording(line)) in other for other in said)]
