"""Tracing a value back to where it came from: a subject, a field, a part of one, or the case's time."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from evolve.generalize.survey import Example, Frame, Survey
from evolve.generalize.times import offset_of
from evolve.prune import Lesson
from skill_store.story import views
from skill_store.story.expressions import Unknown, field, parse, quoted
from skill_store.text.words import STOP_WORDS, looks_like_id

MAX_VALUE = 200
MAX_FIELDS = 500
PER_OUTPUT = 4
"""An output may hold one value in many places. Only the nearest few are offered."""
_SLICES = ((0, -1), (0, -2), (0, -3), (0, 1), (-1, 0), (1, 0), (1, 2))
_ANCHOR = re.compile(r"""((?:[A-Za-z][A-Za-z_-]* )?[A-Za-z][A-Za-z_-]*|[\u3400-\u9fff]{2,4})[ \t"'=:：]*$""")
_PLAIN = re.compile(r"[\w .:/=-]+")
_PIECE = re.compile(r"""[^\s"',;()\[\]{}，。]+""")


@dataclass(frozen=True)
class Origin:
    expression: str
    frame: Frame
    """The listing whose row it comes through, or else the whole case."""
    in_text: bool = False
    """Whether it is found by the words before it, which is less sure than by a field's name."""


def direct(value: Any, expression: str) -> Iterator[tuple[str, Any]]:
    """Each scalar and list that fields alone lead to, with its expression. The nearest come first, by name."""
    found = deque([(expression, value)])
    while found:
        expression, value = found.popleft()
        if isinstance(value, dict):
            found.extend((field(expression, key), value[key]) for key in sorted(value) if not looks_like_id(key))
        else:
            yield expression, value


def embedded(output: Any, name: str) -> tuple[Any, str]:
    """The JSON that a text carries after a short preface, or else the output itself; and its expression."""
    if isinstance(output, str) and '{"' in output[:200].replace("\n", "").replace(" ", ""):
        with suppress(Unknown):
            inner = parse("json(text)").evaluate({"text": output})
            if len(views.text_of(inner)) > len(output) / 2:
                return inner, f"json({name})"
    return output, name


def _as_part(wanted: str, value: Any, expression: str) -> Iterator[str]:
    """The expression, if the scalar is the wanted text; or that for its leading or trailing part which is."""
    if type(value) in (int, float, str) and str(value) == wanted:
        yield expression
    elif isinstance(value, str) and wanted in value and len(value) <= MAX_VALUE:
        for separator in filter(value.__contains__, "-/:_. "):
            for start, stop in _SLICES:
                if separator.join(value.split(separator)[start : stop or None]) == wanted:
                    yield f"part({expression}, {quoted(separator)}, {start}, {stop})"


def _in_text(wanted: str, output: str, name: str) -> Iterator[str]:
    """By the words that come before it on its line."""
    for line in islice((line for line in output.splitlines() if wanted in line), 3):
        piece = next((piece for piece in _PIECE.finditer(line) if wanted in piece[0]), None)
        for start in sorted({line.index(wanted), piece.start()}) if piece else ():
            anchor = _ANCHOR.search(line[max(0, start - 80) : start])
            if anchor and anchor[1].lower() not in STOP_WORDS:
                with suppress(Unknown):
                    word = parse(f"after(text, {quoted(anchor[1])})").evaluate({"text": output})
                    yield from islice(_as_part(wanted, word, f"after({name}, {quoted(anchor[1])})"), 1)


def places_in(wanted: str, output: Any, name: str) -> list[str]:
    """The expressions that give the wanted text from one output or row, the most direct first."""
    if isinstance(output, dict) and _PLAIN.fullmatch(wanted) and wanted not in str(output):
        return []
    value, name = embedded(output, name)
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
        fields = [(f"field({name}, {quoted(key)})", held) for key, held in value[0].items()]
    else:
        fields = list(islice(direct(value, name), MAX_FIELDS))
    found = [place for expression, held in fields for place in _as_part(wanted, held, expression)]
    if not found and isinstance(value, str) and wanted in value:
        found = list(dict.fromkeys(_in_text(wanted, value, name)))
    return sorted(found, key=lambda place: place.count("("))[:PER_OUTPUT]


def origins_in(value: Any, example: Example, frame: Frame, seen: set[str]) -> Iterator[Origin]:
    """From one example's row, and from those of its frame's reads that are `seen`."""
    for name in (*filter(None, [frame.row]), *(read.name for read in frame.reads if read.name in seen)):
        for place in places_in(str(value), example.scope[name], name) if name in example.scope else ():
            yield Origin(
                _typed(place, value, example), frame, isinstance(example.scope[name], str) and name != frame.row
            )


def _typed(expression: str, value: Any, example: Example) -> str:
    """With a conversion, where the value is a number in one place and text in the other."""
    if not str(value).lstrip("-").isdecimal():
        return expression
    is_text = isinstance(parse(expression).evaluate(example.scope), str)
    return expression if is_text == isinstance(value, str) else f"{'int' if is_text else 'string'}({expression})"


def origins(survey: Survey, lesson: Lesson, value: Any, unlike: Any = None) -> list[Origin]:
    """From the subjects, the time, and what the case's own runs read. No output feeds a call that gave `unlike` it."""
    case, whole = survey.case(lesson), survey.whole
    given = [
        Origin(_typed(place, value, case), whole)
        for subject in survey.subjects
        if subject.name in case.scope
        for place in places_in(str(value), case.scope[subject.name], subject.name)
    ]
    if given:
        return given
    listed = {frame.listing.name for frame in survey.listings if frame.listing}

    def seen(example: Example) -> set[str]:
        return {name for name in example.made if example.scope.get(name) != unlike}

    plain = {name for name in seen(case) if name not in listed or not isinstance(case.scope.get(name), str)}
    found = list(origins_in(value, case, whole, plain))
    made, sought = seen(case), str(value) if _PLAIN.fullmatch(str(value)) else ""
    for frame in survey.listings:
        if frame.listing and frame.listing.name in made:
            rows = (row for row in frame.examples[lesson] if row.made or sought in row.row_text)
            found += (each for row in rows for each in origins_in(value, row, frame, seen(row)))
    found += (Origin(expression, whole) for expression in offset_of(value, case.scope["time"]))
    return list(dict.fromkeys([origin for origin in found if not origin.in_text] or found))
