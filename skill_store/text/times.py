"""Times are aware and in UTC everywhere inside. One written without a zone is taken as UTC."""

import re
import warnings
from datetime import UTC, date, datetime, tzinfo
from functools import cache, partial
from typing import Annotated

from pydantic import BeforeValidator

_MILLISECONDS_FROM = 10**11  # as seconds, this would be the year 5138
_ZONES = {
    "HST": -10, "AKST": -9, "AKDT": -8, "PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CDT": -5, "EST": -5, "EDT": -4,
    "BRT": -3, "WET": 0, "WEST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2, "EET": 2, "SAST": 2, "EEST": 3,
    "MSK": 3, "HKT": 8, "SGT": 8, "AWST": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}  # fmt: skip
"""Hours ahead of UTC. CST, IST, BST and AST are left out: each is in common use for several zones."""


def now() -> datetime:
    return datetime.now(UTC)


def stamp(time: datetime) -> str:
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def parse_time(value: object, zone: tzinfo = UTC) -> datetime:
    """Read ISO 8601, Unix time, or any other spelling that has one meaning. Raises ValueError.

    `zone` is that of a time which names none, and settles what a name such as CST means.
    """
    try:
        if isinstance(value, datetime):
            time = value
        elif isinstance(value, date):
            time = datetime(value.year, value.month, value.day, tzinfo=zone)
        elif isinstance(value, bool) or not isinstance(value, str | int | float):
            raise ValueError(f"{value!r} is not a time; write it like 2026-02-20T09:14:00Z")
        elif re.fullmatch(r"\d{9,13}(\.\d+)?", text := str(value).strip()):
            time = datetime.fromtimestamp(float(text) / (1000 if float(text) > _MILLISECONDS_FROM else 1), UTC)
        else:
            time = _from_text(text, zone)
        return (time if time.tzinfo else time.replace(tzinfo=zone)).astimezone(UTC)
    except OverflowError as error:
        raise ValueError(f"{value!r} is out of range for a time") from error


@cache
def _zone_names(zone: tzinfo) -> dict[str, tzinfo | int]:
    own = {str(now().replace(month=month, day=1, tzinfo=zone).tzname()): zone for month in (1, 7)}
    return own | {name: hours * 3600 for name, hours in _ZONES.items()}


def _from_text(text: str, zone: tzinfo) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        from dateutil import parser

    spelled = re.sub("[年月]", "-", text).replace("日", " ")
    spelled = re.sub(r"(?:GMT|UTC)(?=[+-]\d)", "", spelled)  # dateutil reads GMT+8 as POSIX does: eight hours behind
    year_first = bool(re.match(r"\d{4}\D", spelled))
    dotted = bool(re.match(r"\d\d?\.\d\d?\.\d{4}", spelled))
    read = partial(parser.parse, spelled, tzinfos=_zone_names(zone))
    try:
        with warnings.catch_warnings(action="error"):  # an unknown zone name only warns
            # A part that is missing or could be either day or month differs between the two readings.
            first = read(default=datetime(2000, 1, 1, tzinfo=zone), dayfirst=dotted)
            second = read(default=datetime(2004, 3, 2, tzinfo=zone), dayfirst=not year_first)
    except Warning as error:
        raise ValueError(f"{text!r} is not a time in one known zone; write it like 2026-02-20T09:14+08:00") from error
    except (ValueError, ArithmeticError) as error:
        raise ValueError(f"{text!r} is not a time; write it like 2026-02-20T09:14:00Z") from error
    if first != second:
        raise ValueError(f"{text!r} could be more than one date; write it like {first:%Y-%m-%d}")
    return first


Time = Annotated[datetime, BeforeValidator(lambda value: parse_time(value))]
