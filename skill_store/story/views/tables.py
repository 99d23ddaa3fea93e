"""Tables in text: aligned, parted by tabs or bars, or ruled as a database's shell prints them."""

import re
from functools import lru_cache
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

from skill_store.story.views.gaps import CUT_MARK, listing

_GAP = re.compile(r"\s*\t\s*|\s{2,}")
_HEADER_CELL = re.compile(r"\S+(?: \S+)*")
_RULE = re.compile(r"[\s|+:=─-]*")
_HEADER_RULE = re.compile(r"-+(?:\+-+)*")
_ROW_COUNT = re.compile(r"\(\d+ (?:rows?|行记录)\)")
_NONE_FOUND = re.compile(r"No (?!such )\w+s found(?: in [\w .-]+)?\.?")
_NOT_A_HEADING = re.compile(r"[:：] |[:：.!?。]$|(?:\S+ ){4}")
_PREAMBLE_LINES = 3

Row = dict[str, str]


class Table(NamedTuple):
    columns: list[str]
    rows: list[Row]


def table(value: Any) -> list[Row]:
    """The rows of a table. JSON that is a list of rows is one already."""
    if isinstance(value, list) and all(isinstance(row, dict) for row in value):
        return value
    if not isinstance(value, str):
        raise ValueError("table() needs text, and this is JSON")
    if not (found := read_table(value)):
        raise ValueError("the text is not a table")
    return listing(found.rows, value)


@lru_cache(256)
def read_table(text: str) -> Table | None:
    every = [line.rstrip("\r ") for line in text.split("\n") if not CUT_MARK.fullmatch(line)]
    if ruled := _ruled(every):
        return ruled
    found = [line for line in every if not _RULE.fullmatch(line)]
    if not found or (len(found) == 1 and _NONE_FOUND.fullmatch(found[0])):
        return Table([], [])
    if len(found) == 1:
        return _header_alone(found[0])
    for skipped, header in enumerate(found[: _PREAMBLE_LINES + 1]):
        if rows := _rows(header, found[skipped + 1 :]):
            return Table(list(rows[0]), rows)
    return None


def _header_alone(line: str) -> Table | None:
    names = [name.strip() for name in (line.strip(" |").split("|") if "|" in line else _GAP.split(line.strip()))]
    return Table(names, []) if len(names) > 1 and not any(map(_NOT_A_HEADING.search, names)) else None


def _ruled(lines: list[str]) -> Table | None:
    """Perhaps a title, then headings over a rule like `---+---`, rows, and perhaps a count or notes."""
    place = next((n for n, line in enumerate(lines[: _PREAMBLE_LINES + 2]) if n and _HEADER_RULE.fullmatch(line)), 0)
    if not place:
        return None
    rule, below = lines[place], lines[place + 1 :]
    names = [name.strip() for name in lines[place - 1].split("|")]
    if len(names) != rule.count("+") + 1 or (len(names) == 1 and not any(map(_ROW_COUNT.fullmatch, below))):
        return None
    body = takewhile(lambda line: "|" in line if len(names) > 1 else not _ROW_COUNT.fullmatch(line), below)
    joints = [-1, *(n for n, mark in enumerate(rule) if mark == "+"), None]
    rows: list[Row] = []
    continued = False
    for line in body:
        if len(cells := line.split("|")) != len(names):  # a cell holds a bar: go by the joints of the rule
            if any(line[joint : joint + 1] != "|" for joint in joints[1:-1] if joint):
                return None
            cells = [line[(start or 0) + 1 : stop] for start, stop in pairwise(joints)]
        # A cell that goes on in the next line has a plus sign in place of its last space.
        goes_on = [
            cell.endswith("+") and len(cell) == len(part) for cell, part in zip(cells, rule.split("+"), strict=True)
        ]
        row = {
            name: (cell[:-1] if more else cell).strip() for name, cell, more in zip(names, cells, goes_on, strict=True)
        }
        if continued:
            rows[-1] = {name: f"{rows[-1][name]}\n{row[name]}".strip() for name in row}
        else:
            rows.append(row)
        continued = any(goes_on)
    return Table(names, rows)


def _rows(header: str, body: list[str]) -> list[dict[str, str]]:
    if separator := next((mark for mark in "|\t" if mark in header.strip(" |")), None):
        names, *cells = ([cell.strip() for cell in line.strip(" |").split(separator)] for line in [header, *body])
        if cells and len(cells[-1]) == 1:  # a footer, such as a count of rows
            cells.pop()
        return [dict(zip(names, row, strict=True)) for row in cells] if {*map(len, cells)} == {len(names)} else []
    columns = list(_HEADER_CELL.finditer(header))
    names = [column[0] for column in columns]
    if len(names) < 2 or any(name.endswith((":", "：")) for name in names):
        return []
    spans = list(pairwise([0, *(column.start() for column in columns[1:]), None]))
    rows = []
    for line in body:
        row = _GAP.split(line.strip())
        if len(row) != len(names):  # a cell is empty, or holds a gap: go by where the headings start
            if any(line[start - 1 : start].strip() for start, _ in spans[1:] if start):
                return []
            row = [line[start:stop].strip() for start, stop in spans]
        rows.append(dict(zip(names, row, strict=True)))
    return rows
