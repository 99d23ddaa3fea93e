"""Times are aware and in UTC everywhere inside. One written without a zone is taken as UTC."""

import re
import warnings
from datetime import UTC, date, datetime
from typing import Annotated

from pydantic import BeforeValidator

_MILLISECONDS_FROM = 10**11  # as seconds, this would be the year 5138


def now() -> datetime:
    return datetime.now(UTC)


def stamp(time: datetime) -> str:
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def parse_time(value: object) -> datetime:
    """Read ISO 8601, Unix time, or any other spelling that has one meaning. Raises ValueError."""
    try:
        if isinstance(value, datetime):
            time = value
        elif isinstance(value, date):
            time = datetime(value.year, value.month, value.day, tzinfo=UTC)
        elif isinstance(value, bool) or not isinstance(value, str | int | float):
            raise ValueError(f"{value!r} is not a time; write it like 2026-02-20T09:14:00Z")
        elif re.fullmatch(r"\d{9,13}(\.\d+)?", text := str(value).strip()):
            time = datetime.fromtimestamp(float(text) / (1000 if float(text) > _MILLISECONDS_FROM else 1), UTC)
        else:
            time = _from_text(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError as error:
        raise ValueError(f"{value!r} is out of range for a time") from error


def _from_text(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        from dateutil import parser

    spelled = re.sub("[年月]", "-", text).replace("日", " ")
    spelled = re.sub(r"(?:GMT|UTC)(?=[+-]\d)", "", spelled)  # dateutil reads GMT+8 as POSIX does: eight hours behind
    year_first = bool(re.match(r"\d{4}\D", spelled))
    dotted = bool(re.match(r"\d\d?\.\d\d?\.\d{4}", spelled))
    try:
        with warnings.catch_warnings(action="error"):  # an unknown zone name only warns
            # A part that is missing or could be either day or month differs between the two readings.
            first = parser.parse(spelled, default=datetime(2000, 1, 1, tzinfo=UTC), dayfirst=dotted)
            second = parser.parse(spelled, default=datetime(2004, 3, 2, tzinfo=UTC), dayfirst=not year_first)
    except (ValueError, ArithmeticError, Warning) as error:
        raise ValueError(f"{text!r} is not a time; write it like 2026-02-20T09:14:00Z") from error
    if first != second:
        raise ValueError(f"{text!r} could be more than one date; write it like {first:%Y-%m-%d}")
    return first


Time = Annotated[datetime, BeforeValidator(parse_time)]
