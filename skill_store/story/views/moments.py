"""Times as tools print them, and the time since."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from skill_store.story.views.quantities import Number, Quantity, number, seconds_of
from skill_store.text.times import parse_time

_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_MONTH = f"(?:{'|'.join(_MONTHS)})"
_CLOCK = r"\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?"
# A zone's name is taken along, so that one with several meanings, such as CST, is refused and not read as UTC.
_ZONE = r"(?:Z|[+-]\d\d(?::?\d\d)?(?!\d)| [+-]\d\d:?\d\d(?!\d)| (?:UTC|GMT|[A-Z]{1,2}[SD]T|[CEW]ET|MSK|HKT|SGT)\b)?"
_YEARLESS = re.compile(rf"({_MONTH}) +(\d\d?) (\d\d):(\d\d):(\d\d)")
_COMMON_LOG = re.compile(rf"(\d\d)/({_MONTH})/(\d{{4}}):")
STAMP = "|".join(
    [
        rf"\d{{4}}[-/]\d\d[-/]\d\d[T ]{_CLOCK}{_ZONE}",
        rf"\d\d/{_MONTH}/\d{{4}}:{_CLOCK}{_ZONE}",
        rf"\d\d? {_MONTH} \d{{4}} {_CLOCK}{_ZONE}",
        rf"(?:[A-Z][a-z]{{2}} )?{_MONTH} +\d\d? {_CLOCK}{_ZONE} (?:19|20)\d\d\b",
        rf"{_MONTH} +\d\d? \d\d:\d\d:\d\d",
    ]
)
EPOCH = r"1\d{9}(?:\d{3}|\.\d+)?(?!\d)"
_STAMP = re.compile(STAMP)
_AGO = re.compile(r"(?<![\w.])((?:\d+(?:\.\d+)? ?[a-zµ]+ ?){1,4}) ago\b")
_ONLY_A_SPAN = re.compile(r"\s*(?:(?:\d+(?:\.\d+)? ?[a-zµ]+ ?){1,4}|(?:\d+(?: days?,? |-))?\d+:\d\d:\d\d(?:\.\d+)?)\s*")
_SPAN_PART = re.compile(r"\d+(?:\.\d+)? ?[a-zµ]+")
_LONGEST_TIME = 200


def moment(value: Any, near: datetime | None = None) -> datetime:
    """The time that a value is, or the only one in it. With no year, as in syslog, it is the one closest to `near`."""
    if not isinstance(value, str):
        return parse_time(value)
    if yearless := _YEARLESS.fullmatch(value.strip()):
        return _closest(yearless, near)
    if time := _spelled(value):
        return time
    if len(inside := set(_STAMP.findall(value))) == 1 and value not in inside:
        return moment(inside.pop(), near)
    raise ValueError(f"{value[:60]!r} is not a time")


@lru_cache(16384)
def _spelled(text: str) -> datetime | None:
    if len(text) > _LONGEST_TIME:
        return None
    try:
        return parse_time(_COMMON_LOG.sub(r"\1 \2 \3 ", text).removesuffix(" UTC"))
    except ValueError:
        return None


def _closest(stamp: re.Match[str], near: datetime | None) -> datetime:
    if near is None:
        raise ValueError(f"{stamp[0]!r} has no year")
    day, hour, minute, second = map(int, stamp.groups()[1:])
    times = []
    for year in range(near.year - 1, near.year + 2):
        with suppress(ValueError):
            times.append(datetime(year, _MONTHS.index(stamp[1]) + 1, day, hour, minute, second, tzinfo=UTC))
    if not times:
        raise ValueError(f"{stamp[0]!r} is not a time")
    return min(times, key=lambda time: abs(time - near))


def span(value: Any) -> timedelta:
    """A duration such as `90s`, `2m14s`, `3 days` or `00:06:00`."""
    if isinstance(value, timedelta):
        return value
    parts: list[Number] = [value] if isinstance(value, Quantity) else []
    if isinstance(value, str) and _ONLY_A_SPAN.fullmatch(value):
        parts = [number(part) for part in ([value] if ":" in value else _SPAN_PART.findall(value))]
    seconds = [known for part in parts if (known := seconds_of(part)) is not None]
    if not parts or len(seconds) < len(parts):
        raise ValueError(f"{str(value)[:60]!r} is not a duration")
    return timedelta(seconds=sum(seconds))


def age(value: Any, now: datetime) -> timedelta:
    """The duration in `3 (9d ago)` or in `9d`, or the time from a timestamp until now."""
    if isinstance(value, str) and (ago := _AGO.search(value)):
        return span(ago[1])
    try:
        return span(value)
    except ValueError:
        return now - moment(value, now)


def minutes(start: Any, end: Any) -> float:
    """The minutes from one time to another."""
    return (moment(end) - moment(start)).total_seconds() / 60
