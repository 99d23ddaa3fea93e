"""When each ticket of a sheet was closed. A column is read as a whole: one cell may not tell what it means."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from typing import Any

from evolve.verdicts.columns import Column
from evolve.verdicts.doubts import AFTER_CLOSING
from skill_store.text.times import now, parse_time

LONGEST_OPEN = timedelta(days=365)
OLDEST_SHEET = timedelta(days=5 * 365)
_DAY_ZERO = datetime(1899, 12, 30, tzinfo=UTC)
"""A spreadsheet counts days from here, and shows the count in a cell that has lost its format."""
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")
_DAY_COUNT = re.compile(r"\d{5}([.,]\d+)?")
_UNIT = r"[wdhms]|(?:week|day|hour|hr|min(?:ute)?|sec(?:ond)?)s?|天|小时|分钟?|秒"
_NOT_A_DATE = re.compile(rf"(?i)\D*|-?(?:[\d.,]+ ?(?:{_UNIT})[ ,]*)*(?:\d+(?::\d\d){{1,3}}(?:\.\d+)?)?")
"""Words alone, or a duration."""
_DAY_AND_MONTH = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)\b(.*)")
_MONTH_BY_NAME = re.compile(r"\d\d?[/ .-]+\d{0,2}[^\W\d]+[/ .-]+\d{2,4}\b.*")
_YEAR_FIRST = re.compile(r"\d{4}\D+\d\d?\D+\d.*")
_ZONE_NAME = re.compile(r"\b[A-Z]{3,5}$")


@dataclass
class Closings:
    column: Column | None
    times: dict[int, datetime] = field(default_factory=dict)
    """By row."""
    problems: dict[int, str] = field(default_factory=dict)


def _from_number(cell: str, zone: tzinfo) -> datetime:
    if _DAY_COUNT.fullmatch(cell):
        time = _DAY_ZERO + timedelta(seconds=round(float(cell.replace(",", ".")) * 86400))
        return time.replace(tzinfo=zone).astimezone(UTC)
    return parse_time(cell, zone)


def _could_close(cell: str, raised: datetime | None) -> bool:
    earliest = raised - AFTER_CLOSING if raised else now() - OLDEST_SHEET
    with suppress(ValueError):
        return earliest <= _from_number(cell, UTC) <= (raised + LONGEST_OPEN if raised else now() + AFTER_CLOSING)
    return False


def holds_dates(column: Column, raised: Mapping[int, datetime | None]) -> bool:
    """36000 may be a day in 1998, or ten hours. Numbers are dates where most fall soon after their rows' cases."""
    numbers = {row: cell for row, cell in column.cells.items() if _NUMBER.fullmatch(cell)}
    if any(row not in numbers and not _NOT_A_DATE.fullmatch(cell) for row, cell in column.cells.items()):
        return True
    fits = [_could_close(cell, raised[row]) for row, cell in numbers.items() if row in raised]
    return sum(fits) > len(fits) / 2


def _is_day_first(cells: Collection[str]) -> bool | None:
    dates = list(filter(None, map(_DAY_AND_MONTH.fullmatch, cells)))
    day_first, month_first = (any(int(date[place]) > 12 for date in dates) for place in (1, 3))
    if day_first != month_first:
        return day_first
    return True if all(date[2] == "." for date in dates) else None


@cache
def _any_language(order: str) -> Any:
    from dateparser.date import DateDataParser

    settings = {"DATE_ORDER": order, "STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    return DateDataParser(settings=settings)


def _time(cell: str, zone: tzinfo, day_first: bool | None) -> datetime:
    if _NUMBER.fullmatch(cell):
        return _from_number(cell, zone)
    if (date := _DAY_AND_MONTH.fullmatch(cell)) and day_first is not None:
        day, month = (date[1], date[3]) if day_first else (date[3], date[1])
        cell = f"{('20' + date[4])[-4:]}-{int(month):02}-{int(day):02}{date[5]}"
    try:
        return parse_time(cell, zone)
    except ValueError:
        # Jira and Excel write months, and AM and PM, in their user's language: 05/août/25, 2026/3/3 下午4:15.
        order = "YMD" if _YEAR_FIRST.fullmatch(cell) else "DMY" if _MONTH_BY_NAME.fullmatch(cell) else None
        has_words = re.search(r"[^\W\d]", cell) and not _ZONE_NAME.search(cell)
        if not (order and has_words and (time := _any_language(order).get_date_data(cell).date_obj)):
            raise
        return parse_time(time, zone)


def read_dates(column: Column, zone: tzinfo, day_first: bool | None) -> Closings:
    """Unless it is given, whether the day or the month comes first is told by the column's other dates."""
    closings = Closings(column)
    day_first = _is_day_first(column.cells.values()) if day_first is None else day_first
    for row, cell in column.cells.items():
        try:
            if any(map(str.isdigit, cell)):  # an open ticket has a blank, a dash or a word
                closings.times[row] = _time(cell, zone, day_first)
        except ValueError as error:
            is_unordered = day_first is None and _DAY_AND_MONTH.fullmatch(cell)
            option = "--day-first or --month-first" if is_unordered else "--zone" if _ZONE_NAME.search(cell) else None
            closings.problems[row] = f"{error}, or give {option}." if option else f"{error}."
    return closings
