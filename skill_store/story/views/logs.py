"""A log as events: dated lines with the undated ones that follow them, or JSON rows with a time field."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from skill_store.story.views.documents import text_of
from skill_store.story.views.gaps import Partial, is_cut_off, listing
from skill_store.story.views.moments import EPOCH, STAMP, moment
from skill_store.story.views.text import says
from skill_store.text import times

RECENT = timedelta(minutes=15)
_TIME_KEY = (
    r"[@_]?(?:ts|t|time|timestamp|datetime|date|at|(?:created|logged|event|occurred|last)_?(?:at|time|timestamp|seen))"
)
_TIME_FIELD = re.compile(f"(?i){_TIME_KEY}")
# Before its time a line may have a level, a process or a file's name, but no prose: that would only mention a time.
_LABEL = r"(?:[A-Z]+|[^\s\d]{0,40}[\d:\]|]\S{0,40}) +"
_DATED = [
    re.compile(rf"(?:{_LABEL}){{0,2}}?(?:[\w./-]{{1,80}}:)?\[?({STAMP})"),
    re.compile(rf"\[?({EPOCH})[\]\s:,]"),
    re.compile(rf"\S+ \S+ \S+ \[({STAMP})\]"),
    re.compile(rf"""(?:\{{.*?"|\{{?|\w+=.*? )(?i:{_TIME_KEY})(?:": ?|=)"?({STAMP}|{EPOCH})"""),
]

Event = tuple[datetime, str]


def _time_of(row: Any, near: datetime) -> datetime | None:
    if isinstance(row, dict):
        stamps = [row[key] for key in sorted(filter(_TIME_FIELD.fullmatch, map(str, row)), key=_created_last)]
    else:
        stamps = [match[1] for pattern in _DATED if isinstance(row, str) and (match := pattern.match(row))]
    for stamp in stamps:
        with suppress(ValueError):
            return moment(stamp, near)
    return None


def _created_last(key: str) -> tuple[bool, str]:
    """A row's own time counts before the time that it was created, or its date alone."""
    return key.lower().startswith(("created", "date")), key


@lru_cache(256)
def _text_events(text: str, near: datetime) -> list[Event]:
    found: list[tuple[datetime, list[str]]] = []
    for line in text.splitlines():
        if time := _time_of(line, near):
            found.append((time, [line]))
        elif found and line.strip():
            found[-1][1].append(line)
    return [(time, "\n".join(lines)) for time, lines in found]


def _dated_rows(rows: list[Any], near: datetime) -> list[tuple[datetime | None, Any]]:
    dated: list[tuple[datetime | None, Any]] = []
    for row in rows:
        time = _time_of(row, near)
        dated.append((dated[-1][0] if not time and dated and isinstance(row, str) else time, row))
    return dated


def events(value: Any, near: datetime | None = None) -> list[Event]:
    """Each event's time and text, in the log's order. A time with no year is put closest to `near`, or to now."""
    near = near or times.now()
    if isinstance(value, str):
        return list(_text_events(value, near))
    if isinstance(value, dict):
        return [event for key in _logs_in(value, near) for event in events(value[key], near)]
    rows = _dated_rows(value, near) if isinstance(value, list) else []
    return [(time, text_of(row)) for time, row in rows if time]


def _logs_in(value: dict[str, Any], near: datetime) -> list[str]:
    """The fields that hold events. A field that is a time and no more is not a log."""
    nested = (key for key in sorted(value, key=str) if not _TIME_FIELD.fullmatch(str(key)))
    logs = (key for key in nested if not isinstance(value[key], str) or not re.fullmatch(STAMP, value[key]))
    return [key for key in logs if events(value[key], near)]


def recent(value: Any, now: datetime, within: timedelta = RECENT) -> Any:
    """The log, in the same shape, without the events that are older than that."""
    since = now - within
    if isinstance(value, str):
        if (found := _text_events(value, now)) or not value.strip():
            kept = [text for time, text in found if time >= since]
            return "\n".join([*kept, "[truncated]"] if is_cut_off(value) else kept)
    elif isinstance(value, list):
        rows = _dated_rows(value, now)
        if not rows or any(time for time, _ in rows):
            kept = [row for time, row in rows if time and time >= since]
            return (
                Partial(kept) if any(not time and isinstance(row, dict) for time, row in rows) else listing(kept, value)
            )
    elif isinstance(value, dict):
        if logs := _logs_in(value, now):
            narrowed = {key: recent(value[key], now, within) for key in logs}
            return value | narrowed | ({"truncated": True} if any(map(is_cut_off, narrowed.values())) else {})
        lists = [held for held in value.values() if isinstance(held, list)]
        if not value or (lists and not any(lists)):
            return value
    raise ValueError("the output has no dated event")


def unusual(value: Any, routine: list[Any]) -> list[str]:
    """The events that say none of the routine phrases."""
    found = [text for _, text in events(value)]
    if not found and isinstance(value, str) and value.strip():
        raise ValueError("the output has no dated event")
    return listing([text for text in found if not any(says(text, str(phrase)) for phrase in routine)], value)
