"""Columns whose heading announces something: in aligned, barred, tabbed and comma-separated tables, and SQL inserts."""

import re
from collections.abc import Iterator
from functools import partial

from skill_store.privacy.finding.names import PERSONAL_STEMS, SECRET_STEMS
from skill_store.privacy.finding.reading import value_at
from skill_store.privacy.finding.rule import SECRETS, Kind, KindOf, Rule, Span
from skill_store.privacy.finding.values import within

Cell = tuple[int, str]
"""Where it starts in its line, and its text."""
_CELLS = {
    "|": re.compile(r"(?:^|\|)([^|]*)"),
    "│": re.compile(r"(?:^|│)([^│]*)"),
    "\t": re.compile(r"(?:^|\t)([^\t]*)"),
    "  ": re.compile(r"(\S+(?: \S+)*)"),
    ",": re.compile(r'(?:^|,)(?: *"([^"]*)"|([^,]*))'),
    ";": re.compile(r'(?:^|;)(?: *"([^"]*)"|([^;]*))'),
}
_HEADING = re.compile(r"\s*(?:[^\W\d][\w.()/-]*(?: [\w()]+){0,3}|#)?\s*")
_RULE = re.compile(r"[\s|│+:=─┼├┤┌┐└┘┬┴-]+")
_INSERT = r"(?i)\(([\w`\", ]+)\) *values *"
_SQL_VALUE = re.compile(r"\s*('(?:[^']|'')*'|[^,()']*(?:\([^()]*\))?)\s*([,)])")
_NAME_AND_VALUE = r"(?i)^[ |]*(?:key|name|setting|variable_name|parameter|field|property)[ |\t,]+(?:value|setting)\b"


def _cells(line: str, separator: str) -> list[Cell]:
    return [(cell.start(cell.lastindex or 0), cell[cell.lastindex or 0]) for cell in _CELLS[separator].finditer(line)]


def _heading(line: str) -> tuple[str, list[Cell]] | None:
    if ":" in line or len(line) > 2000:
        return None
    separator = next((mark for mark in _CELLS if mark in line.strip()), "|")
    cells = _cells(line, separator)
    return (separator, cells) if cells and all(_HEADING.fullmatch(text) for _, text in cells) else None


def _kinds(kind_of: KindOf, heading: list[Cell]) -> list[Kind | None]:
    names = [text.strip().lower() for _, text in heading]
    kinds = [kind_of(text.strip()) for _, text in heading]
    if "name" in names and (Kind.PHONE in kinds or "email" in names):
        kinds[names.index("name")] = Kind.PERSON
    return kinds


def _row(line: str, separator: str, heading: list[Cell]) -> list[Cell] | None:
    """The line's cells, one for each heading. None where the table has ended."""
    cells = _cells(line, separator)
    if len(cells) == len(heading):
        return cells
    if separator != "  " or len(cells) < 2:
        return None
    starts = dict(cells)  # a cell is empty, or holds a gap
    return [(start, starts.get(start, "")) for start, _ in heading]


def _columns(kind_of: KindOf, text: str) -> Iterator[Span]:
    table: tuple[str, list[Cell], list[Kind | None]] | None = None
    lines = list(re.finditer(r"(?m)^.*$", text))
    for line, following in zip(lines, [*lines[1:], None], strict=True):
        if _RULE.fullmatch(line[0]):
            continue
        if table and line[0].strip() and (row := _row(line[0], *table[:2])):
            kinds = table[2]
            if not kinds:  # each row is a name and its value
                named = next((n for n, (_, cell) in enumerate(row[:-1]) if cell.strip()), 0)
                kinds = [kind_of(row[named][1].strip()) if n == named + 1 else None for n in range(len(row))]
            for (start, cell), kind in zip(row, kinds, strict=True):
                yield from (span.moved(line.start() + start) for span in (within(kind, cell) if kind else ()))
            continue
        table = None
        if line[0].startswith("-[ RECORD"):
            table = "|", [(0, ""), (0, "")], []
        elif following and (heading := _heading(line[0])):
            # One word alone is a heading only if it is underlined.
            if len(heading[1]) > 1 or _RULE.fullmatch(following[0]):
                if re.match(_NAME_AND_VALUE, line[0]):
                    table = *heading, []
                elif any(kinds := _kinds(kind_of, heading[1])):
                    table = *heading, kinds


def _inserts(kind_of: KindOf, line: str) -> Iterator[Span]:
    for insert in re.finditer(_INSERT, line):
        kinds, place = [kind_of(name.strip('`" ')) for name in insert[1].split(",")], insert.end()
        while opening := re.compile(r",? *\(").match(line, place):
            place = opening.end()
            for kind in kinds:
                if not (value := _SQL_VALUE.match(line, place)):
                    return
                if kind and (kind not in SECRETS or value[1].startswith("'")):
                    yield from value_at(line, value.start(1), kind)
                place = value.end()


def rules(kind_of: KindOf, custom: tuple[str, ...]) -> list[Rule]:
    stems = "|".join([SECRET_STEMS, PERSONAL_STEMS, "email", *map(re.escape, custom)])
    words = r'[\w "|│,;.()/#\t-]*'
    heading = rf'(?i:{stems})(?:s|号码?|[ _]?(?i:number|no|hash|line)\d?|\d)?"?(?:(?: ?[|│,;\t]|  ){words}| ?)\r?$'
    triggers = rf"{heading}|^-\[ RECORD|(?:{_NAME_AND_VALUE})"
    return [Rule(triggers, partial(_columns, kind_of), whole_text=True), Rule(_INSERT, partial(_inserts, kind_of))]
