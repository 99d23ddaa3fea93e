"""Reading case files: JSON Lines, plain or compressed, one line at a time."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from pydantic import ValidationError
from pydantic_core import from_json, to_json

from skill_store.cases.model import Case
from skill_store.errors import SkillwayError, explain
from skill_store.files import replacing

MAX_RECORD_CHARACTERS = 64 * 2**20
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


@dataclass(frozen=True)
class Problem:
    """A record that could not be read."""

    place: str
    cause: str

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


def _open(path: Path) -> IO[str]:
    raw = sys.stdin.buffer if str(path) == "-" else _OPENERS.get(path.suffix.lower(), open)(path, "rb")
    # Bytes that are not UTF-8 are carried to the parser, which refuses their line alone.
    return io.TextIOWrapper(raw, encoding="utf-8-sig", errors="surrogateescape")


def read_cases(path: Path) -> Iterator[tuple[str, Case] | Problem]:
    """Each case with its `file:line`, or what is wrong there."""
    number = 0
    try:
        with _open(path) as file:
            while line := file.readline(MAX_RECORD_CHARACTERS + 1):
                number += 1
                place = f"{path}:{number}"
                if len(line) > MAX_RECORD_CHARACTERS:
                    yield Problem(place, f"longer than the limit of {MAX_RECORD_CHARACTERS // 2**20} MB for one case")
                    while line and not line.endswith("\n"):
                        line = file.readline(MAX_RECORD_CHARACTERS)
                elif not line.isspace():
                    yield _case(line, place)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        yield Problem(f"{path}:{number + 1}" if number else str(path), getattr(error, "strerror", None) or str(error))


def _case(line: str, place: str) -> tuple[str, Case] | Problem:
    try:
        return place, Case.model_validate(from_json(line.lstrip("\ufeff").encode()))
    except ValidationError as error:
        return Problem(place, explain(error))
    except UnicodeEncodeError:
        return Problem(place, "not UTF-8 text; save the file as UTF-8")
    except ValueError as error:
        return Problem(place, f"not JSON: {str(error).replace('line 1 ', '')}. A case file has one JSON object a line.")


def write_cases(path: Path, cases: Iterable[Case]) -> None:
    """The file appears whole, or an earlier one stays as it was."""
    lines = (to_json(case.data()) + b"\n" for case in cases)
    if str(path) == "-":
        sys.stdout.buffer.writelines(lines)
        return
    with replacing(path) as partial, _OPENERS.get(path.suffix.lower(), open)(partial, "wb") as file:
        file.writelines(lines)


def strictly(path: Path) -> Iterator[Case]:
    """The cases of a file, stopping at the first that cannot be read."""
    for item in read_cases(path):
        if isinstance(item, Problem):
            raise SkillwayError(str(item))
        yield item[1]
