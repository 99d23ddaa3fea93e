"""What CEL's own functions do: sizes, conversions, and the parts of a time."""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from skill_store.story import views
from skill_store.story.expressions.values import integer, is_plain, type_of
from skill_store.story.views.gaps import AtLeast, Partial, require_whole
from skill_store.story.views.moments import span
from skill_store.text.times import stamp

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LAST_SECOND = 253402300799  # of the year 9999. A greater number counts milliseconds.
_TRUTHS = dict.fromkeys(["1", "t", "true", "TRUE", "True"], True) | dict.fromkeys(
    ["0", "f", "false", "FALSE", "False"], False
)
_OFFSET = re.compile(r"([-+]?)(\d\d?):(\d\d)")
_DURATION_PART = re.compile(r"(\d+\.?\d*|\.\d+)(ns|us|ms|s|m|h)")
_DURATION = re.compile(rf"[-+]?(?:(?:{_DURATION_PART.pattern})+|0)")


def _refuse(value: Any) -> ValueError:
    return ValueError(f"cannot take {type_of(value)}")


def size(value: Any) -> int:
    if isinstance(value, Partial):
        raise AtLeast(len(value))
    if not isinstance(value, str | bytes | list | dict):
        raise _refuse(value)
    return len(value)


def found_in(text: str, found: bool) -> bool:
    if not found:
        require_whole(text)
    return found


def to_int(value: Any, unsigned: bool = False) -> int:
    if unsigned and isinstance(value, bool | datetime):
        raise _refuse(value)
    if isinstance(value, datetime):
        return math.floor(value.timestamp())
    if isinstance(value, views.Quantity):
        value = value.amount
    if not isinstance(value, str | int | float) or (isinstance(value, str) and ("_" in value or not value.isascii())):
        raise _refuse(value)
    return integer(int(value), unsigned)


def to_double(value: Any) -> float:
    """A quantity gives its number as it was written, without the unit."""
    if isinstance(value, str | views.Quantity) or is_plain(value):
        return float(value)
    raise _refuse(value)


def to_string(value: Any) -> str:
    match value:
        case bool():
            return str(value).lower()
        case str() | int():
            return str(value)
        case float() | views.Quantity():
            return repr(float(value)).removesuffix(".0")
        case bytes():
            return value.decode()
        case datetime():
            return re.sub(r"(\.\d{3})000Z", r"\1Z", stamp(value))
        case timedelta():
            return f"{value.total_seconds():.6f}".removesuffix("000").removesuffix(".000") + "s"
    raise _refuse(value)


def to_bytes(value: Any) -> bytes:
    if not isinstance(value, str | bytes):
        raise _refuse(value)
    return value.encode() if isinstance(value, str) else value


def to_bool(value: Any) -> bool:
    if isinstance(value, bool):
        return value
    if not isinstance(value, str) or value not in _TRUTHS:
        raise ValueError("the value is not true or false")
    return _TRUTHS[value]


def to_timestamp(value: Any, near: datetime | None) -> datetime:
    if is_plain(value) and value <= _LAST_SECOND:
        return _EPOCH + timedelta(seconds=value)
    return views.moment(value, near)


def to_duration(value: Any) -> timedelta:
    if isinstance(value, str) and _DURATION.fullmatch(value):
        parts = (span(f"{float(digits):.9f}{unit}") for digits, unit in _DURATION_PART.findall(value))
        return sum(parts, timedelta()) * (-1 if value[0] == "-" else 1)
    return span(value)


def _zone(name: str) -> tzinfo:
    if offset := _OFFSET.fullmatch(name):
        return timezone(timedelta(hours=int(offset[2]), minutes=int(offset[3])) * (-1 if offset[1] == "-" else 1))
    try:
        return ZoneInfo(name)
    except (KeyError, OSError) as error:
        raise ValueError(f"{name!r} is not a time zone") from error


def _part(of_time: Callable[[datetime], int], of_seconds: Callable[[float], float] | None = None) -> Callable[..., int]:
    def part(value: Any, zone: str | None = None) -> int:
        if isinstance(value, datetime):
            return of_time(value.astimezone(_zone(zone) if zone else UTC))
        if isinstance(value, timedelta) and of_seconds and zone is None:
            return int(of_seconds(value.total_seconds()))
        raise _refuse(value)

    return part


TIME_PARTS = {
    "getFullYear": _part(lambda time: time.year),
    "getMonth": _part(lambda time: time.month - 1),
    "getDayOfYear": _part(lambda time: time.timetuple().tm_yday - 1),
    "getDayOfMonth": _part(lambda time: time.day - 1),
    "getDate": _part(lambda time: time.day),
    "getDayOfWeek": _part(lambda time: time.isoweekday() % 7),
    "getHours": _part(lambda time: time.hour, lambda seconds: seconds / 3600),
    "getMinutes": _part(lambda time: time.minute, lambda seconds: seconds / 60),
    "getSeconds": _part(lambda time: time.second, lambda seconds: seconds),
    "getMilliseconds": _part(
        lambda time: time.microsecond // 1000, lambda seconds: math.fmod(round(seconds * 1000, 3), 1000)
    ),
}
