"""Times in a call, as offsets from the case's time."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from replay.ranges import moment
from skill_store.story.expressions import placeholder

MAX_OFFSET = 100 * 86400
"""A time further than this from the case's is a fact of its own, such as a birthday."""
_ROUND_MINUTES = (10080, 1440, 720, 360, 120, 60, 30, 15, 10, 5, 0)


def _shifted(seconds: int, like: Any) -> str:
    """The case's time with an offset, as an expression of the same type as `like`."""
    units = ((3600, "h"), (60, "m"), (1, "s"))
    span = next(f"{abs(seconds) // size}{unit}" for size, unit in units if not seconds % size)
    shifted = f'time {"-" if seconds < 0 else "+"} duration("{span}")' if seconds else "time"
    if not str(like).isdigit():
        return shifted
    number = f"int({shifted})" + " * 1000" * (len(str(like)) == 13)
    return number if isinstance(like, int) else f"string({number})"


def offset_of(value: Any, time: datetime) -> Iterator[str]:
    """Written as the tool takes it."""
    is_date = bool(re.fullmatch(r"\d{4}-\d\d-\d\d", str(value)))
    if at := moment(f"{value}T00:00:00Z" if is_date else value):
        origin = time.replace(hour=0, minute=0, second=0, microsecond=0) if is_date else time
        if abs(seconds := int((at - origin).total_seconds())) <= MAX_OFFSET:
            yield f'part(string({_shifted(seconds, value)}), "T", 0, 1)' if is_date else _shifted(seconds, value)


def within_range(value: Any, time: datetime, is_start: bool) -> list[str]:
    """For one end of a range, the round offsets inside it, widest first: no two runs ask for quite the same range."""
    at = moment(value)
    assert at
    offset, sign = (at - time).total_seconds(), -1 if is_start else 1
    inside = [sign * 60 * minutes for minutes in _ROUND_MINUTES if 60 * minutes <= sign * offset]
    found = [_shifted(seconds, value) for seconds in inside if seconds or not is_start]
    return [placeholder(each) for each in found[:5] or offset_of(value, time)]
