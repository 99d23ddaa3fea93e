"""Reading and writing CSV and Excel sheets as people save them. Every cell comes out as text."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from skill_store.errors import SkillwayError
from skill_store.text.files import read_text, write_text

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SHEETS = (".csv", ".tsv", *WORKBOOKS)
MAX_BYTES = 200 * 2**20


@dataclass(frozen=True)
class Sheet:
    name: str
    headings: list[str]
    rows: dict[int, list[str]]
    """By their number in the sheet, counted from 1."""


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, datetime) else str(cell).replace("\xa0", " ").strip()


def _csv(path: Path) -> dict[int, list[str]]:
    text = read_text(path, MAX_BYTES)

    def regularity(separator: str) -> tuple[int, int]:
        widths = Counter(
            len(row) for row in csv.reader(io.StringIO(text[:100_000]), delimiter=separator) if len(row) > 1
        )
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    try:
        reader = csv.reader(io.StringIO(text), delimiter=max(",;\t|", key=regularity), skipinitialspace=True)
        return {
            number: row for number, row in enumerate(reader, 1) if not (number == 1 and "".join(row).startswith("sep="))
        }
    except csv.Error as error:
        raise SkillwayError(f"{path}: not a CSV file: {error}") from error


def _workbook(path: Path) -> dict[str, dict[int, list[Any]]]:
    import pandas

    try:
        frames = pandas.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine")
    except Exception as error:  # each format's reader has errors of its own
        raise SkillwayError(f"{path}: cannot be read as a workbook: {error}") from error
    return {str(name): dict(enumerate(frame.to_numpy().tolist(), 1)) for name, frame in frames.items()}


def read_sheets(path: Path) -> list[Sheet]:
    """Titles above the headings, empty rows and empty sheets are passed over."""
    sheets = []
    for name, cells in (_workbook(path) if path.suffix.lower() in WORKBOOKS else {path.stem: _csv(path)}).items():
        rows = {number: texts for number, row in cells.items() if any(texts := list(map(_text, row)))}
        filled = {number: sum(map(bool, row)) for number, row in rows.items()}
        if widest := max(list(filled.values())[:50], default=0):
            first = next(number for number, count in filled.items() if count >= min(widest, max(2, widest * 0.7)))
            width = max(map(len, rows.values()))
            headings, *body = (row + [""] * (width - len(row)) for number, row in rows.items() if number >= first)
            sheets.append(
                Sheet(name, headings, dict(zip((number for number in rows if number > first), body, strict=True)))
            )
    return sheets


def write_csv(path: Path, headings: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """A cell that a spreadsheet would run as a formula gets an apostrophe before it."""
    text = io.StringIO()
    cells = (["" if cell is None else _text(cell) for cell in row] for row in rows)
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(
        [headings, *(["'" * cell.startswith(tuple("=+-@＝＋－＠")) + cell for cell in row] for row in cells)]
    )
    write_text(path, "\ufeff" + text.getvalue())  # without the mark, Excel misreads Chinese
