"""JSON records from files, folders and standard input: JSON Lines or whole documents, plain or compressed."""

import bz2
import gzip
import io
import json
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from compression import zstd
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any

from skill_store.text.surrogates import read_json

MAX_CHARACTERS = 256 * 2**20
"""Of one line, or of a document that is not JSON Lines."""
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open, ".zst": zstd.open}
_MAGIC = {b"\x1f\x8b": ".gz", b"\xfd7": ".xz", b"BZ": ".bz2", b"\x28\xb5": ".zst"}
_ENDINGS = {".json", ".jsonl", ".ndjson"}
_BETWEEN = re.compile(r"[\s,]*")


@dataclass(frozen=True)
class Problem:
    """A record that could not be read."""

    place: str
    cause: str

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


Records = Iterator[tuple[str, Any] | Problem]
"""Each value comes with its `file:line`."""


def files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = (
        each for each in path.rglob("*") if each.is_file() and _ENDINGS & {suffix.lower() for suffix in each.suffixes}
    )
    return sorted(each for each in found if not any(part.startswith(".") for part in each.relative_to(path).parts))


def _text(raw: Any) -> IO[str]:
    opener = OPENERS.get(_MAGIC.get(raw.peek(2)[:2], ""))
    # Bytes that are not UTF-8 are carried to the parser, which refuses their line alone.
    return io.TextIOWrapper(opener(raw, "rb") if opener else raw, encoding="utf-8-sig", errors="surrogateescape")


def _line(text: str, place: str) -> tuple[str, Any] | Problem:
    try:
        return place, read_json(text.lstrip("\ufeff").encode())
    except UnicodeEncodeError:
        return Problem(place, "not UTF-8 text; save the file as UTF-8")
    except ValueError as error:
        return Problem(place, f"not JSON: {re.sub(r'line [0-9]+ ', '', str(error))}")


def _lines(lines: Iterable[tuple[int, str]], path: Path) -> Records:
    return (_line(text, f"{path}:{number}") for number, text in lines if text.strip("\ufeff \t\r\n"))


def _document(text: str, path: Path, line: int) -> Records:
    """A list is read a member at a time, so that each has its line, and those before a fault are kept."""
    decoder, listed = json.JSONDecoder(), text.lstrip().startswith("[")
    position, counted = text.index("[") + 1 if listed else 0, 0
    while (position := _BETWEEN.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, position), position
        if listed and text[position] == "]" and text[position:].strip() == "]":
            return
        try:
            end = decoder.raw_decode(text, position)[1]
        except (json.JSONDecodeError, RecursionError) as error:
            at = line + text.count("\n", position, getattr(error, "pos", position))
            yield Problem(
                f"{path}:{at}", f"not JSON: {getattr(error, 'msg', 'nested too deeply')}; nothing after this was read"
            )
            return
        yield _line(text[position:end], f"{path}:{line}")
        position = end
    if listed:
        yield Problem(f"{path}:{line}", "the list is never closed, so the file may be cut short")


def records(path: Path) -> Records:
    number = 0

    def numbered(file: IO[str]) -> Iterator[tuple[int, str]]:
        nonlocal number
        while text := file.readline(MAX_CHARACTERS + 1):
            if len(text) > MAX_CHARACTERS:
                raise OSError(
                    f"longer than the limit of {MAX_CHARACTERS // 2**20} MB for one record; nothing after this was read"
                )
            number += 1
            yield number, text

    try:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as raw, _text(raw) as file:
            lines = (each for each in numbered(file))
            if not (first := next((each for each in lines if each[1].strip()), None)):
                return
            if not isinstance(record := _line(first[1], f"{path}:{first[0]}"), Problem):
                yield from chain([record], _lines(lines, path))
                return
            second = next((each for each in lines if each[1].strip()), (first[0] + 1, ""))
            # The second line of a document is never a whole record that starts at the margin.
            if first[1].strip()[0] not in "[{" or (
                second[1].startswith('{"') and not first[1].lstrip().startswith("[")
            ):
                yield from chain([record], _lines(chain([second], lines), path))
            elif len(rest := file.read(MAX_CHARACTERS + 1)) > MAX_CHARACTERS:
                yield Problem(
                    f"{path}:1",
                    f"larger than the limit of {MAX_CHARACTERS // 2**20} MB for one document; save it as JSON Lines",
                )
            else:
                yield from _document(first[1] + "\n" * (second[0] - first[0] - 1) + second[1] + rest, path, first[0])
    except (OSError, EOFError, lzma.LZMAError, zlib.error, zstd.ZstdError) as error:
        yield Problem(f"{path}:{number + 1}" if number else str(path), getattr(error, "strerror", None) or str(error))
