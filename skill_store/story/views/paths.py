"""Fields, wherever they lie in JSON or in text."""

import re
from functools import lru_cache
from typing import Any

from skill_store.story.views.documents import NESTING, Path, leaves, sorted_keys
from skill_store.story.views.gaps import CUT_OFF, Absent, Partial, is_cut_off, listing, no_field, require_output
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
    if isinstance(value, str):
        return listing(_in_text(value, path), value)
    if not path.lower().startswith("error"):
        require_output(value)
    search = _Search(path)
    search.through(value, "")
    if not (search.found or search.met_empty_list or value == []):
        raise no_field(path, value)
    return Partial(search.found) if search.met_row_without else listing(search.found, value)


def _in_text(text: str, path: str) -> list[Any]:
    last, ending = path.rpartition(".")[2], f".{path}"
    likely = [(keys, held) for keys, held in _text_fields(text) if keys[-1].endswith(last)]
    if found := [held for keys, held in likely if f".{'.'.join(keys)}".endswith(ending)]:
        return found
    if (table := read_table(text)) and path in table.columns:
        return [row[path] for row in table.rows]
    raise no_field(path, text)


@lru_cache(1024)
def _openings(ending: str) -> tuple[str, ...]:
    """Of `.a.b`, they are `.a` and `.a.b`."""
    keys = ending.split(".")
    return tuple(".".join(keys[:n]) for n in range(2, len(keys) + 1))


class _Search:
    """One walk through JSON for a path. A place in it is written like `.orders.lines`."""

    def __init__(self, path: str) -> None:
        self.ending = f".{path}"
        self.holder, _, self.last = self.ending.rpartition(".")
        self.found: list[Any] = []
        self.met_empty_list = self.met_row_without = False

    def through(self, value: Any, place: str) -> None:
        if isinstance(value, dict):
            self._through_map(value, place)
        elif isinstance(value, list):
            self._through_list(value, place)

    def _through_map(self, value: dict[Any, Any], place: str) -> None:
        keys, last = [], self.last
        for key, held in value.items():
            if isinstance(held, NESTING) or (last in f"{key}" and f"{place}.{key}".endswith(self.ending)):
                keys.append(key)
        for key in sorted_keys(keys) if len(keys) > 1 else keys:
            if isinstance(held := value[key], dict):
                self._through_map(held, f"{place}.{key}")
            elif isinstance(held, list):
                self._through_list(held, f"{place}.{key}")
            else:
                self.found.append(held)

    def _through_list(self, value: list[Any], place: str) -> None:
        if not value:
            self.met_empty_list |= place.endswith(_openings(self.ending))
        is_sought, holds_it = place.endswith(self.ending), self.holder and place.endswith(self.holder)
        for row in value:
            if isinstance(row, dict):
                if holds_it and self.last not in row:
                    self.met_row_without = True
                self._through_map(row, place)
            elif isinstance(row, list):
                self._through_list(row, place)
            elif is_sought:
                self.found.append(row)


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
            raise ValueError(CUT_OFF) if cut_off else Absent(f"there is no field {key!r}")
        cut_off = cut_off or any(map(is_cut_off, holders))
        found = [one for each in holders for one in (each[key] if isinstance(each[key], list) else [each[key]])]
    return Partial(found) if cut_off else found


def differ(value: Any, path: str, other: str) -> bool:
    """Whether the first field has a value that the second has not."""
    if is_cut_off(value):
        raise ValueError(CUT_OFF)
    first, second = ({str(held) for held in values(value, name)} for name in (path, other))
    return bool(second and first - second)
