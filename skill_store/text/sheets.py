"""Reading and writing CSV and Excel sheets as people save them. Every cell comes out as text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from statistics import median_high
from typing import Any

from skill_store.errors import SkillwayError
from skill_store.text.files import read_bytes, write_text

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SHEETS = (".csv", ".tsv", *WORKBOOKS)
MAX_BYTES = 200 * 2**20
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5", "cp932", "cp949", "cp874"),
    *(f"cp{page}" for page in range(1250, 1259)),
)
"""Those in which Excel saves, in any country."""
_SEPARATORS = ",;\t|"
_SAMPLE = 100_000


@dataclass(frozen=True)
class Sheet:
    name: str
    headings: list[str]
    rows: dict[int, list[str]]
    """By their number in the sheet, counted from 1."""
    overfull: list[int]
    """The rows with a cell past the last heading's, as when a separator inside a cell was not quoted."""


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, datetime) else str(cell).replace("\xa0", " ").strip()


def _decoded(path: Path, encoding: str | None) -> str:
    import chardet

    data = read_bytes(path, MAX_BYTES)
    encoding = encoding or chardet.detect(data, max_bytes=MAX_BYTES, include_encodings=_ENCODINGS)["encoding"]
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding or "utf-8").read().removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise SkillwayError(f"{path}: cannot be read as text ({error}). Save it as CSV UTF-8 or as .xlsx.") from error


def _separator(text: str) -> str:
    """Every exporter quotes as Excel does, so only the separator is left to CleverCSV."""
    from clevercsv import field_size_limit
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    field_size_limit(MAX_BYTES)
    dialects = [SimpleDialect(separator, '"', "") for separator in _SEPARATORS]
    scores = ConsistencyDetector().compute_consistency_scores(text[:_SAMPLE].replace("\0", ""), dialects)
    return str(max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter)


def _is_well_quoted(lines: Iterable[str], separator: str) -> bool:
    unpadded = (re.sub('" +', '"', line) for line in lines)
    try:
        return bool(list(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True)))
    except csv.Error:
        return False


def _csv(path: Path, encoding: str | None) -> Iterator[tuple[int, list[str]]]:
    """A stray quote within one line loses nothing, and passes. One that would swallow later lines is refused."""
    text = _decoded(path, encoding)
    separator, lines, start = _separator(text), io.StringIO(text + "\n").readlines(), 0
    csv.field_size_limit(MAX_BYTES)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for number, row in enumerate(reader, 1):
        if "\n" in "".join(row) and not _is_well_quoted(lines[start : reader.line_num], separator):
            raise SkillwayError(
                f"{path}:{start + 1}: a quote in row {number} is never closed, so the rows after it cannot be told "
                'apart. Close it, and write a quote inside a cell as "".'
            )
        if not (number == 1 and lines[0].lstrip('"').startswith("sep=")):
            yield number, row
        start = reader.line_num


def _workbook(path: Path) -> dict[str, dict[int, list[Any]]]:
    import pandas

    try:
        frames = pandas.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine")
    except Exception as error:  # each format's reader has errors of its own
        raise SkillwayError(f"{path}: cannot be read as a workbook: {error}") from error
    return {str(name): dict(enumerate(frame.to_numpy().tolist(), 1)) for name, frame in frames.items()}


def _sheet(name: str, rows: dict[int, list[str]]) -> Sheet:
    """The headings are the first row that is about as full as any."""
    filled = {number: sum(map(bool, row)) for number, row in rows.items()}
    usual_width = median_high([len(row) for row in rows.values() if len(row) > 1] or [1])
    fullest, width = min(max(list(filled.values())[:50]), usual_width), max(map(len, rows.values()))
    first = next(number for number, count in filled.items() if count >= min(fullest, max(2, fullest * 0.7)))
    body = {number: row + [""] * (width - len(row)) for number, row in rows.items() if number >= first}
    overfull = [number for number, row in body.items() if any(row[len(rows[first]) :])]
    return Sheet(name, body.pop(first), body, overfull)


def read_sheets(path: Path, encoding: str | None = None) -> list[Sheet]:
    """Titles above the headings, empty rows and empty sheets are passed over."""
    book = _workbook(path) if path.suffix.lower() in WORKBOOKS else {path.stem: dict(_csv(path, encoding))}
    sheets = []
    for name, cells in book.items():
        if rows := {number: texts for number, row in cells.items() if any(texts := list(map(_text, row)))}:
            sheets.append(_sheet(name, rows))
    return sheets


def write_csv(path: Path, headings: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """A cell that a spreadsheet would run as a formula gets an apostrophe before it."""
    text = io.StringIO()
    cells = (["" if cell is None else _text(cell) for cell in row] for row in rows)
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(
        [headings, *(["'" * cell.startswith(tuple("=+-@＝＋－＠")) + cell for cell in row] for row in cells)]
    )
    write_text(path, "\ufeff" + text.getvalue())  # without the mark, Excel misreads Chinese
