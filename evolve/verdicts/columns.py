"""Which columns of a sheet hold the ticket, the verdict, the remedy and the date of closing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evolve.verdicts.join import key_of
from evolve.verdicts.states import is_state
from skill_store.errors import SkillwayError, suggest
from skill_store.text.sheets import Sheet

# The headings for each use, the likeliest first.
_CAUSE = (
    r"root ?causes?( (analysis|description|details?|summary|notes?))?|根因(分析)?|根本原因",
    r"(probable |actual )?cause( notes?)?|rca|diagnosis|verdict|(问题|故障)?原因(分析)?",
    r"(root ?)?cause (category|code|type)",
)
_REMEDY = (
    r"(resolution|solution|fix|remedy|clos(e|ing|ure)) ?(notes?|details?|summary|comments?|description)",
    r"solution|fix|remedy|corrective action|actions? taken|解决(方案|方法|办法)|处理(方式|说明|方法)",
    r"resolution|(处理|解决)结果",
)
_CLOSED = (
    r"(date )?(re)?solved ?(at|on|date|time)?|resolution ?date|解决(时间|日期)|已解决",
    r"(date )?(closed|completed) ?(at|on|date|time)?|clos(e|ing|ure) ?(date|time)|(关闭|完成)(时间|日期)",
    r"resolution ?time",
)
_BRACKETED = re.compile(r"(.+?) ?\((.+)\)")
_DISTINCT = 0.8
"""A column of tickets has at least this share of different values."""


@dataclass(frozen=True)
class Column:
    heading: str
    cells: dict[int, str]
    """By row."""


def _column(sheet: Sheet, heading: str) -> Column:
    """Jira repeats a heading for each value of a field that has several."""
    places = [place for place, own in enumerate(sheet.headings) if own == heading]
    values = {number: dict.fromkeys(row[place] for place in places) for number, row in sheet.rows.items()}
    return Column(heading, {number: " + ".join(filter(None, own)) for number, own in values.items()})


def _names(heading: str) -> list[str]:
    """Jira's `Custom field (Root Cause)`, in any language, and ServiceNow's `u_root_cause` are both `root cause`."""
    plain = " ".join(re.sub(r"^u_|[_*:-]", " ", key_of(heading)).split())
    return [plain, *(match.groups() if (match := _BRACKETED.fullmatch(plain)) else ())]


def _ranks(sheet: Sheet, patterns: Sequence[str]) -> Iterator[list[Column]]:
    for pattern in patterns:
        headings = (each for each in sheet.headings if any(re.fullmatch(pattern, name) for name in _names(each)))
        yield [_column(sheet, heading) for heading in dict.fromkeys(headings)]


def _only(sheet: Sheet, columns: Sequence[Column], advice: str) -> Column:
    if len(columns) > 1:
        names = " and ".join(repr(column.heading) for column in columns)
        raise SkillwayError(f"In {sheet.name}, {names} could both be meant. {advice}")
    return columns[0]


def named(sheet: Sheet, name: str) -> Column:
    headings = [each for each in sheet.headings if key_of(each) == key_of(name)]
    headings = headings or [each for each in sheet.headings if _names(name)[0] in _names(each)]
    if not headings:
        raise SkillwayError(f"{sheet.name} has no column {name!r}. {suggest(name, sheet.headings)}")
    return _only(sheet, [_column(sheet, heading) for heading in dict.fromkeys(headings)], "Give its whole heading.")


def key_columns(sheet: Sheet, every: bool = False) -> list[Column]:
    """Those of mostly different values."""
    columns = [
        Column(heading, {number: row[place] for number, row in sheet.rows.items()})
        for place, heading in enumerate(sheet.headings)
    ]
    filled = ([cell for cell in column.cells.values() if cell] for column in columns)
    return [
        column
        for column, cells in zip(columns, filled, strict=True)
        if every or len(set(cells)) > _DISTINCT * len(cells)
    ]


def _telling(sheet: Sheet, patterns: Sequence[str]) -> list[Column]:
    """Of the likeliest headings, the columns that hold more than states such as Done."""
    for columns in _ranks(sheet, patterns):
        if telling := [each for each in columns if any(cell and not is_state(cell) for cell in each.cells.values())]:
            return telling
    return []


def verdict_columns(sheet: Sheet) -> tuple[Column, Column | None]:
    """The verdict's, and the remedy's where the sheet has the two apart."""
    causes, remedies = _telling(sheet, _CAUSE), _telling(sheet, _REMEDY)
    if causes or remedies:
        verdicts = _only(sheet, causes or remedies, "Choose one with --verdict.")
        return verdicts, remedies[0] if causes and remedies else None
    for columns in _ranks(sheet, (*_REMEDY[::-1], *_CAUSE)):
        if columns:
            return columns[0], None
    headings = ", ".join(dict.fromkeys(filter(None, sheet.headings)))
    raise SkillwayError(f"Which column of {sheet.name} holds the verdict? Give --verdict with one of: {headings}.")


def closed_columns(sheet: Sheet) -> list[Column]:
    """Those headed like a date of closing, the likeliest first. Some hold a duration, or yes and no."""
    return [column for columns in _ranks(sheet, _CLOSED) for column in columns]
