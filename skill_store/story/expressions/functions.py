"""Every function that an expression can call: what it does, how it reads in words, and where its evidence lies."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial, reduce
from typing import Any

from skill_store.story import views
from skill_store.story.expressions import standard, values
from skill_store.story.expressions.calls import Call, Clues, Function
from skill_store.story.expressions.clues import MAX_LINE, Clue, clip, field_pattern, line_of, shown
from skill_store.story.expressions.node import Kind, Node
from skill_store.story.expressions.terms import Literal
from skill_store.story.views.logs import RECENT
from skill_store.story.views.text import fraction_pattern, loose_pattern, mentions, surely_says

_LONG_UNITS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}


def _sum(value: Any) -> Any:
    """Text in the list counts as the number in it, so that a column can be summed."""
    members = [member if values.is_measure(member) else views.number(member) for member in values.whole_list(value)]
    return reduce(values.add, members) if members else 0


def _recent(value: Any, now: datetime | None, within: Any = RECENT) -> Any:
    return views.recent(value, views.moment(now), standard.to_duration(within))


def _current(value: Any, now: datetime | None, within: Any = RECENT) -> Any:
    return _recent(value, now, within) if views.events(value, views.moment(now)) else value


def _part(value: Any, separator: str, start: Any, stop: Any) -> str:
    if not isinstance(start, int) or not isinstance(stop, int):
        raise ValueError("part() counts in whole numbers")
    return views.part(value, separator, start, stop)


def _span_words(span: timedelta) -> str:
    seconds = span.total_seconds()
    unit = next((unit for unit, length in _LONG_UNITS.items() if seconds and seconds % length == 0), "second")
    amount = seconds / _LONG_UNITS[unit]
    return f"{amount:g} {unit}{'s' * (amount != 1)}"


def _duration_words(arguments: Sequence[Node]) -> str:
    if isinstance(arguments[0], Literal):
        with suppress(ValueError, OverflowError):
            return _span_words(standard.to_duration(arguments[0].value))
    return arguments[0].words()


def _recent_words(arguments: Sequence[Node]) -> str:
    within = _duration_words(arguments[1:]) if arguments[1:] else _span_words(RECENT)
    return f"the last {within.removeprefix('1 ')} of {arguments[0].words()}"


def _saying(singular: str, plural: str) -> Callable[[Sequence[Node]], str]:
    def words(arguments: Sequence[Node]) -> str:
        subject, phrase = (argument.words() for argument in arguments)
        several = subject.startswith("the last ") and subject.split()[2][0].isdigit()
        return f"{subject} {plural if several else singular} {phrase}"

    return words


def _lines_matching(pattern_of: Callable[[str], Any], every: bool = False) -> Clues:
    def clues(call: Call, given: list[Any]) -> Iterator[Clue]:
        pattern, found = pattern_of(given[1]), False
        mark = pattern.pattern if isinstance(pattern, re.Pattern) else None
        for match in pattern.finditer(views.text_of(given[0])):
            found = True
            line = _whole_row(given[0], match) or line_of(match)
            yield Clue(call.source, f"{call.subject}: {line}", mark or re.escape(match[0]))
            if not every:
                break
        if not found:
            yield Clue(call.source, f"{call.subject}: no line says {shown(given[1])}")

    return clues


def _count_clues(call: Call, given: list[Any]) -> Iterator[Clue]:
    pattern = views.phrase_pattern(given[1])
    saying = [match for line in views.lines(given[0]) if (match := pattern.search(line))]
    example = f", as in {line_of(saying[-1])}" if saying else ""
    how_many = "1 line says" if len(saying) == 1 else f"{len(saying)} lines say"
    yield Clue(call.source, f"{call.subject}: {how_many} {shown(given[1])}{example}", pattern.pattern)


def _unusual_clues(call: Call, given: list[Any]) -> Iterator[Clue]:
    found = views.unusual(*given)
    for event in reversed(found):
        yield Clue(call.source, f"{call.subject}: {clip(event)}", re.escape(max(event.splitlines(), key=len)))
    if not found:
        count, where = len(views.events(given[0])), call.arguments[0].words().replace("`", "")
        routine = f"{count} event{'s' * (count != 1)}, and nothing unusual" if count else "no event"
        yield Clue(call.source, f"{where}: {routine}")


def _dependency_clues(call: Call, given: list[Any]) -> Iterator[Clue]:
    verb = "depends on" if views.depends(*given) else "does not depend on"
    yield Clue(call.source, f"{call.subject}: {shown(given[1])} {verb} {shown(given[2])}", re.escape(given[2]))


def _whole_row(output: Any, match: re.Match[str]) -> str | None:
    """The row of a JSON listing in which a phrase was found, since its other columns say which one is meant."""
    line = match.string.count("\n", 0, match.start())
    for row in output if isinstance(output, list) and all(isinstance(row, dict) for row in output) else ():
        text = views.text_of(row)
        line -= text.count("\n") + 1 if text else 0
        if line < 0:
            return shown(row) if len(row) > 1 and not views.events([row]) and len(shown(row)) < MAX_LINE else None
    return None


def _field_clues(read: Callable[[Any, str], Any]) -> Clues:
    def clues(call: Call, given: list[Any]) -> Iterator[Clue]:
        for path in given[1:]:
            yield Clue(call.source, f"{call.subject}: {path} = {shown(read(given[0], path))}", field_pattern(path))

    return clues


_PHRASE = _lines_matching(views.phrase_pattern)
_LITERALLY = _lines_matching(lambda text: re.compile(re.escape(text)))
_PATTERN = _lines_matching(views.regex)
_AND_TEXT: tuple[Kind | None, ...] = (None, "text")
_TEXTS: tuple[Kind | None, ...] = ("text", "text")
_SIZE = Function(standard.size, "a number", words="the size of {0}")
_MATCHES = Function(
    lambda text, pattern: standard.found_in(text, bool(views.regex(pattern).search(text))),
    "true or false",
    _TEXTS,
    "{0} matches {1}",
    "{0} does not match {1}",
    clues=_PATTERN,
)

FUNCTIONS: dict[str, Function] = {
    "says": Function(
        surely_says,
        "true or false",
        _AND_TEXT,
        _saying("says", "say"),
        _saying("does not say", "do not say"),
        clues=_PHRASE,
    ),
    "mentions": Function(
        mentions,
        "true or false",
        _AND_TEXT,
        _saying("mentions", "mention"),
        _saying("does not mention", "do not mention"),
        clues=_lines_matching(loose_pattern),
    ),
    "count": Function(
        views.count, "a number", _AND_TEXT, "the number of lines in {0} that say {1}", clues=_count_clues
    ),
    "numbers": Function(
        views.numbers,
        "a list",
        _AND_TEXT,
        "the numbers at {1} in {0}",
        member="number at {1} in {0}",
        clues=_lines_matching(views.phrase_pattern, every=True),
        clue_per_member=True,
    ),
    "ratios": Function(
        views.ratios,
        "a list",
        _AND_TEXT,
        "the fractions after {1} in {0}",
        member="fraction after {1} in {0}",
        clues=_lines_matching(fraction_pattern, every=True),
        clue_per_member=True,
    ),
    "after": Function(views.after, "text", _AND_TEXT, "the word after {1} in {0}", clues=_PHRASE),
    "capture": Function(views.capture, "text", _AND_TEXT, "the match of {1} in {0}", clues=_PATTERN),
    "part": Function(_part, "text", (None, "text", "a number", "a number")),
    "lines": Function(views.lines, "a list", words="the lines of {0}", member="line of {0}"),
    "table": Function(views.table, "a list", words="the rows of {0}"),
    "json": Function(views.from_json, None, words="the JSON in {0}"),
    "yaml": Function(views.from_yaml, None, words="the YAML in {0}"),
    "field": Function(views.field, None, _AND_TEXT, "{1} in {0}", clues=_field_clues(views.field), reads_errors=True),
    "values": Function(
        views.values,
        "a list",
        _AND_TEXT,
        "the {1} values in {0}",
        member="{1} in {0}",
        clues=_field_clues(views.values),
        reads_errors=True,
        searches=True,
    ),
    "items": Function(views.items, "a list", _AND_TEXT, "the {1} of {0}", searches=True),
    "differ": Function(
        views.differ,
        "true or false",
        (None, *_TEXTS),
        "in {0}, {1} differs from {2}",
        "in {0}, {1} does not differ from {2}",
        clues=_field_clues(views.values),
        searches=True,
    ),
    "depends": Function(
        views.depends,
        "true or false",
        (None, *_TEXTS),
        "{1} depends on {2} in {0}",
        "{1} does not depend on {2} in {0}",
        clues=_dependency_clues,
    ),
    "number": Function(views.number, "a number", words="{0}"),
    "ratio": Function(views.ratio, "a number", words="the fraction {0}"),
    "numerator": Function(views.numerator, "a number", words="the first number of {0}"),
    "denominator": Function(views.denominator, "a number", words="the second number of {0}"),
    "sum": Function(_sum, "a number", ("a list",), "the sum of {0}"),
    "max": Function(partial(values.extreme, True), None, ("a list",), "the greatest of {0}"),
    "min": Function(partial(values.extreme, False), None, ("a list",), "the least of {0}"),
    "recent": Function(_recent, None, (None, None), _recent_words, optional=1, needs_time=True),
    "current": Function(_current, None, (None, None), _recent_words, optional=1, needs_time=True),
    "unusual": Function(
        views.unusual,
        "a list",
        (None, "a list"),
        "the events in {0} that say none of {1}",
        emptiness=("every event in {0} is routine (it says one of {1})", "some event in {0} is not routine"),
        clues=_unusual_clues,
    ),
    "age": Function(
        lambda value, now: views.age(value, views.moment(now)), "a number", words="the age of {0}", needs_time=True
    ),
    "minutes": Function(views.minutes, "a number", (None, None), "the number of minutes from {0} to {1}"),
    "timestamp": Function(standard.to_timestamp, "a time", words="{0}", needs_time=True),
    "duration": Function(standard.to_duration, "a number", words=_duration_words),
    "size": _SIZE,
    "matches": _MATCHES,
    "int": Function(standard.to_int, "a number"),
    "uint": Function(partial(standard.to_int, unsigned=True), "a number"),
    "double": Function(standard.to_double, "a number", words="{0}"),
    "string": Function(standard.to_string, "text", words="{0}"),
    "bytes": Function(standard.to_bytes, None),
    "bool": Function(standard.to_bool, "true or false"),
    "dyn": Function(lambda value: value, None, reads_errors=True),
    "type": Function(values.type_of, None),
}

METHODS: dict[str, Function] = {
    "size": _SIZE,
    "matches": _MATCHES,
    "contains": Function(
        lambda text, part: standard.found_in(text, part in text),
        "true or false",
        _TEXTS,
        "{0} contains {1}",
        "{0} does not contain {1}",
        clues=_LITERALLY,
    ),
    "startsWith": Function(
        str.startswith, "true or false", _TEXTS, "{0} starts with {1}", "{0} does not start with {1}"
    ),
    "endsWith": Function(str.endswith, "true or false", _TEXTS, "{0} ends with {1}", "{0} does not end with {1}"),
    **{name: Function(part, "a number", _AND_TEXT, optional=1) for name, part in standard.TIME_PARTS.items()},
}
