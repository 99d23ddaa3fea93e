"""Fields, wherever they lie in JSON or in text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from skill_store.story.views.documents import NESTING, Path, leaves
from skill_store.story.views.gaps import CUT_OFF, Partial, is_cut_off, listing, require_output
from skill_store.story.views.tables import read_table

_FIELD = re.compile(r"( *(?:- +)*)([^\s:：#\-][^:：\n]{0,60}?)(?::(?: +|\t+|$)|：)(.*)")
_SETTING = re.compile(r"([ \t]*)([^\W\d][\w.-]{0,60})(?:[ \t]+=[ \t]*|=(?=\S*\s*$)|:(?!//)(?=\S+\s*$))(.*)")
_SECTION = re.compile(r"\[([^\W\d][\w.-]*)\]\s*")


@lru_cache(256)
def _text_fields(text: str) -> list[tuple[Path, Any]]:
    found: list[tuple[Path, Any]] = []
    above: list[tuple[int, Path]] = []
    section: Path = ()
    for line in text.splitlines():
        if match := _SETTING.fullmatch(line) or _FIELD.fullmatch(line):
            while above and above[-1][0] >= len(match[1]):
                above.pop()
            path = (*(above[-1][1] if above else section), match[2].strip())
            if match.re is _FIELD:
                above.append((len(match[1]), path))
            if held := match[3].partition(" # ")[0].strip().strip("\"'"):
                found.append((path, held))
        elif heading := _SECTION.fullmatch(line):
            section, above = (heading[1],), []
    return found


def fields(value: Any) -> list[tuple[Path, Any]]:
    """Each field of JSON, or of text with `key: value`, `key:value` or `key = value` lines, nested by indentation."""
    return _text_fields(value) if isinstance(value, str) else leaves(value)


def values(value: Any, path: str) -> list[Any]:
    """The values, at any depth, of every field whose path ends with this one, such as `ports.name`, or of a column.

    There are none only where the list that would hold them is there and empty. Otherwise the field is absent.
    """
    last, ending = path.rpartition(".")[2], f".{path}"
    if not path.lower().startswith("error"):
        require_output(value)
    likely = [field for field in fields(value) if (field[0] or ("",))[-1].endswith(last)]
    found = [held for keys, held in likely if f".{'.'.join(keys)}".endswith(ending)]
    if isinstance(value, str):
        if found:
            return listing(found, value)
        if (table := read_table(value)) and path in table.columns:
            return listing([row[path] for row in table.rows], value)
    else:
        holders = list(_lists_along(value, "", path)) if "." in path or not found else []
        lacking = any(isinstance(row, dict) and key not in row for rows, key in holders if key for row in rows)
        if found or value == [] or any(not rows for rows, _ in holders):
            return Partial(found) if lacking else listing(found, value)
    raise ValueError(f"there is no field {path!r}")


def _lists_along(value: Any, at: str, path: str) -> Iterator[tuple[list[Any], str]]:
    """Each list that the path leads into, with the key that its rows should have if that is the path's last."""
    if isinstance(value, list):
        for start, key in _starts(path):
            if at.endswith(start):
                yield value, key
        for row in value:
            if isinstance(row, NESTING):
                yield from _lists_along(row, at, path)
    elif isinstance(value, dict):
        for key, held in value.items():
            if isinstance(held, NESTING):
                yield from _lists_along(held, f"{at}.{key}", path)


@lru_cache(4096)
def _starts(path: str) -> list[tuple[str, str]]:
    keys = path.split(".")
    return [("." + ".".join(keys[:n]), keys[-1] if n == len(keys) - 1 else "") for n in range(1, len(keys) + 1)]


def field(value: Any, path: str) -> Any:
    """The one value of a field, however often it is given."""
    found = values(value, path)
    if isinstance(found, Partial):
        raise ValueError(CUT_OFF)
    if not found:
        raise ValueError(f"there is no field {path!r}")
    if any(held != found[0] for held in found):
        raise ValueError(f"{path!r} has several values")
    return found[0]


def items(value: Any, path: str) -> list[Any]:
    """The members of the JSON lists at a path, such as `orders.lines`."""
    if isinstance(value, str):
        raise ValueError("items() needs JSON, and this is text")
    found, cut_off = value if isinstance(value, list) else [value], is_cut_off(value)
    for key in path.split("."):
        holders = [each for each in found if isinstance(each, dict) and each.get(key) is not None]
        if found and not holders:
            raise ValueError(f"there is no field {key!r}")
        cut_off = cut_off or any(map(is_cut_off, holders))
        found = [one for each in holders for one in (each[key] if isinstance(each[key], list) else [each[key]])]
    return Partial(found) if cut_off else found


def differ(value: Any, path: str, other: str) -> bool:
    """Whether the first field has a value that the second has not."""
    if is_cut_off(value):
        raise ValueError(CUT_OFF)
    first, second = ({str(held) for held in values(value, name)} for name in (path, other))
    return bool(second and first - second)
