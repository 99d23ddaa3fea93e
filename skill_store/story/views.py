"""Views of a tool's output: the functions that a Story's expressions can call.

A view that cannot make sense of its input raises ValueError, and the Story hands over.
"""

import json
import re
from datetime import datetime
from functools import lru_cache
from itertools import pairwise
from typing import Any

import re2
import yaml
from pydantic_core import to_jsonable_python

from skill_store.story.order import NESTING, sorted_keys
from skill_store.text.files import yaml_documents
from skill_store.text.times import parse_time, stamp

NUMBER = r"-?\d+(?:\.\d+)?"
ANY_NUMBER = "{n}"
Path = tuple[str, ...]

_FIRST_NUMBER = re.compile(r"-?\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+\b)?")
_GAP = re.compile(r"\s*\t\s*|\s{2,}")
_HEADER_CELL = re.compile(r"\S+(?: \S+)*")
_RULE = re.compile(r"[\s|+:=─-]*")
_FIELD = re.compile(r"( *(?:- +)*)([^\s:：#\-][^:：\n]{0,60}?)(?::(?: +|\t+|$)|：)(.*)")
_TOKEN = r"""[ \t"'=:：]*([^\s"',;()\[\]{}，。]+)"""
_PREAMBLE_LINES = 3


def leaves(value: Any) -> list[tuple[Path, Any]]:
    """Each scalar in JSON, with the keys that lead to it. Keys are visited in sorted order, lists in their own."""
    found: list[tuple[Path, Any]] = []
    _add_leaves(value, (), found)
    return found


def _add_leaves(value: Any, path: Path, found: list[tuple[Path, Any]]) -> None:
    if isinstance(value, dict):
        for key in sorted_keys(value):
            if isinstance(held := value[key], NESTING):
                _add_leaves(held, (*path, str(key)), found)
            else:
                found.append(((*path, str(key)), held))
    elif isinstance(value, list):
        for item in value:
            _add_leaves(item, path, found)
    else:
        found.append((path, value))


def _scalar(value: Any) -> str:
    if isinstance(value, str):
        return value
    return plain if isinstance(plain := as_json(value), str) else json.dumps(plain)


def text_of(value: Any) -> str:
    """Text as it is; JSON as one `key: value` line for each scalar."""
    if isinstance(value, str):
        return value
    shown = ((path, _scalar(held)) for path, held in leaves(value))
    return "\n".join(f"{path[-1]}: {held}" if path else held for path, held in shown)


@lru_cache(4096)
def phrase_pattern(phrase: str) -> re.Pattern[str]:
    """Whole words within one line, with any spacing between them."""
    phrase = phrase.strip()
    words = (f"({NUMBER})".join(map(re.escape, word.split(ANY_NUMBER))) for word in phrase.split())
    body = r"[^\S\n]+".join(words)
    if phrase.startswith(ANY_NUMBER):
        body = rf"(?<![\d.]){body}"
    elif first := re.match(r"[A-Za-z0-9]+", phrase):
        # The look-behind follows the first word, which lets `re` skip ahead to that word.
        body = rf"{first[0]}(?<![A-Za-z0-9]{first[0]}){body[first.end() :]}"
    return re.compile(body + (r"(?![A-Za-z0-9])" if re.search(r"[A-Za-z0-9]$", phrase) else ""))


def says(value: Any, phrase: str) -> bool:
    """Whether the phrase occurs, as whole words. `{n}` in it stands for any number."""
    return phrase_pattern(phrase).search(text_of(value)) is not None


def numbers(value: Any, phrase: str) -> list[float]:
    """The number at the phrase's first `{n}`, wherever the phrase occurs."""
    if ANY_NUMBER not in phrase:
        raise ValueError("numbers() needs {n} in its phrase")
    return [float(match[1]) for match in phrase_pattern(phrase).finditer(text_of(value))]


def number(value: Any) -> float:
    """The first number in a value, such as 2 in `2 (14s ago)`."""
    if isinstance(value, str) and (match := _FIRST_NUMBER.search(value)):
        return float(match[0].replace(",", ""))
    if type(value) in (int, float):
        return float(value)
    raise ValueError("there is no number in the value")


def ratio(value: Any) -> float:
    """A fraction such as `1/2`, as a number. `0/0` is 1."""
    if not (match := re.fullmatch(r"\s*(\d+) ?/ ?(\d+)\s*", str(value))):
        raise ValueError("the value is not a fraction such as 1/2")
    return int(match[1]) / int(match[2]) if int(match[2]) else 1.0


def after(value: Any, phrase: str) -> str:
    """The word that follows the first occurrence of the phrase."""
    if not (match := re.search(phrase_pattern(phrase).pattern + _TOKEN, text_of(value))):
        raise ValueError(f"nothing follows {phrase!r}")
    return match.groups()[-1].rstrip(".:") or match.groups()[-1]


def capture(value: Any, pattern: str) -> str:
    """The first match of a regular expression (RE2), or its first group."""
    if not (match := regex(pattern).search(text_of(value))):
        raise ValueError(f"nothing matches {pattern!r}")
    return str(match.group(min(1, match.re.groups)) or "")


@lru_cache(1024)
def regex(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(f"not a regular expression: {error.args[0].decode()}") from error


def part(value: Any, separator: str, start: int, stop: int) -> str:
    """Some pieces of a value, counted as in a Python slice. A stop of 0 means to the end."""
    text = text_of(value) if isinstance(value, NESTING) else str(value)
    if not (pieces := text.split(separator)[start : stop or None]):
        raise ValueError("the value has too few parts")
    return separator.join(pieces)


def lines(value: Any) -> list[str]:
    """The lines that are not blank."""
    return [line.strip() for line in text_of(value).splitlines() if line.strip()]


def table(value: Any) -> list[dict[str, str]]:
    """The rows of a table whose columns are aligned, or parted by tabs or bars. One line or none has no rows."""
    if not isinstance(value, str):
        raise ValueError("table() needs text, and this is JSON")
    return _table(value)


@lru_cache(256)
def _table(text: str) -> list[dict[str, str]]:
    found = [line.rstrip("\r ") for line in text.split("\n") if not _RULE.fullmatch(line)]
    if len(found) < 2:
        return []
    for skipped, header in enumerate(found[: _PREAMBLE_LINES + 1]):
        if rows := _rows(header, found[skipped + 1 :]):
            return rows
    raise ValueError("the text is not a table")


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


@lru_cache(256)
def _text_fields(text: str) -> list[tuple[Path, Any]]:
    found: list[tuple[Path, Any]] = []
    above: list[tuple[int, Path]] = []
    for line in text.splitlines():
        if match := _FIELD.fullmatch(line):
            while above and above[-1][0] >= len(match[1]):
                above.pop()
            path = (*(above[-1][1] if above else ()), match[2].strip())
            above.append((len(match[1]), path))
            if held := match[3].partition(" # ")[0].strip().strip("\"'"):
                found.append((path, held))
    return found


def fields(value: Any) -> list[tuple[Path, Any]]:
    """Each field of JSON, or of text in which `key: value` lines nest by indentation, as YAML does."""
    return _text_fields(value) if isinstance(value, str) else leaves(value)


def values(value: Any, path: str) -> list[Any]:
    """The values, at any depth, of every field whose path ends with this one, such as `ports.name`."""
    last, ending = path.rpartition(".")[2], f".{path}"
    likely = [field for field in fields(value) if (field[0] or ("",))[-1].endswith(last)]
    return [held for keys, held in likely if f".{'.'.join(keys)}".endswith(ending)]


def items(value: Any, path: str) -> list[Any]:
    """The members of the JSON lists at a path, such as `orders.lines`. Where there is no such list, none."""
    if isinstance(value, str):
        raise ValueError("items() needs JSON, and this is text")
    found = value if isinstance(value, list) else [value]
    for key in path.split("."):
        held = (each.get(key) for each in found if isinstance(each, dict))
        found = [one for each in held if each is not None for one in (each if isinstance(each, list) else [each])]
    return found


def differ(value: Any, path: str, other: str) -> bool:
    """Whether both fields are there, and the first has a value that the second has not."""
    first, second = ({str(held) for held in values(value, name)} for name in (path, other))
    return bool(second and first - second)


def from_json(value: Any) -> Any:
    """The first JSON object or list inside a text."""
    if not isinstance(value, str):
        return value
    for _, start in zip(range(50), re.finditer(r"[{\[]", value), strict=False):
        try:
            return representable(json.JSONDecoder().raw_decode(value, start.start())[0])
        except (ValueError, RecursionError):
            continue
    raise ValueError("there is no JSON in the text")


def from_yaml(value: Any) -> Any:
    """A YAML document, or a list of them if the text has several."""
    try:
        documents = [document for document in yaml_documents(text_of(value)) if document is not None]
    except yaml.YAMLError as error:
        raise ValueError("the text is not YAML") from error
    return representable(documents[0] if len(documents) == 1 else documents)


def minutes(start: Any, end: Any) -> float:
    """The minutes from one time to another."""
    first, last = (time if isinstance(time, datetime) else parse_time(time) for time in (start, end))
    return (last - first).total_seconds() / 60


def representable(value: Any) -> Any:
    """The value as CEL can hold it: it would cut text at a NUL, and refuses integers past 64 bits."""
    if isinstance(value, str):
        return value.replace("\0", "␀")
    if isinstance(value, dict):
        return {
            key: held if type(held) is str and "\0" not in held else representable(held) for key, held in value.items()
        }
    if isinstance(value, list):
        return [representable(held) for held in value]
    return str(value) if type(value) is int and not -(2**63) <= value < 2**63 else value


def as_json(value: Any) -> Any:
    """A value of an expression as a tool takes it: a time becomes ISO 8601 text."""
    if isinstance(value, str | int):
        return value
    return stamp(value) if isinstance(value, datetime) else to_jsonable_python(value)
