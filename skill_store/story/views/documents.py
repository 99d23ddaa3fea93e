"""JSON and YAML, and any value as text."""

import json
import re
from datetime import datetime
from functools import partial
from typing import Any

import yaml
from pydantic_core import to_json, to_jsonable_python

from skill_store.story.views.quantities import Quantity
from skill_store.text.files import yaml_documents
from skill_store.text.times import stamp

Path = tuple[str, ...]
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
NESTING = (dict, list)
sorted_keys = partial(sorted, key=str)
"""The one order of a map's keys, so that a live run and its replay agree however the output was stored."""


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


def from_json(value: Any) -> Any:
    """The first JSON object or list inside a text."""
    if not isinstance(value, str):
        return value
    for _, start in zip(range(50), re.finditer(r"[{\[]", value), strict=False):
        try:
            return representable(json.JSONDecoder().raw_decode(value, start.start())[0])
        except ValueError, RecursionError:
            continue
    raise ValueError("there is no JSON in the text")


def from_yaml(value: Any) -> Any:
    """A YAML document, or a list of them if the text has several."""
    try:
        documents = [document for document in yaml_documents(text_of(value)) if document is not None]
    except yaml.YAMLError as error:
        raise ValueError("the text is not YAML") from error
    return representable(documents[0] if len(documents) == 1 else documents)


def representable(value: Any) -> Any:
    """The value as a Story sees it: with a sign for each NUL, and integers past 64 bits as text."""
    return value if isinstance(value, NESTING) and _has_neither(value) else _represented(value)


def _has_neither(value: Any) -> bool:
    """True of nearly every output, which its JSON shows sooner than a walk through it does."""
    try:
        written = to_json(value).translate(_DIGITS_AS_ZERO)
    except ValueError:
        return False
    return b"\\u0000" not in written and b"0" * 19 not in written


def _represented(value: Any) -> Any:
    if isinstance(value, str):
        return value.replace("\0", "␀")
    if isinstance(value, dict):
        return {
            key: held if type(held) is str and "\0" not in held else _represented(held) for key, held in value.items()
        }
    if isinstance(value, list):
        return [_represented(held) for held in value]
    return str(value) if type(value) is int and not -(2**63) <= value < 2**63 else value


def as_json(value: Any) -> Any:
    """A value of an expression as a tool takes it: a time becomes ISO 8601 text, and a quantity its number."""
    if isinstance(value, str | int):
        return value
    if isinstance(value, float | Quantity):
        return float(value)
    if isinstance(value, datetime):
        return stamp(value)
    if isinstance(value, list):
        return [as_json(held) for held in value]
    if isinstance(value, dict):
        return {str(key): as_json(value[key]) for key in sorted_keys(value)}
    return to_jsonable_python(value, bytes_mode="utf8", fallback=str)
