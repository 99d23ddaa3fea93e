"""Fields, views and comparisons of them, worked out with no copy of the output into CEL and back.

CEL has the last word: a shortcut raises at whatever is missing or of an unusual type, and the caller then asks CEL.
"""

import json
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from skill_store.story.syntax import KEYWORDS, NAME, operands

Shortcut = Callable[[Mapping[str, Any]], Any]
Views = Mapping[str, Callable[..., Any]]

_LITERAL = r'"[^"\\\x00-\x1f]*"|-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?'
_PATH = rf"{NAME}(?:\.{NAME})*"
_VIEW = rf"({NAME})\(({_PATH})((?:, (?:{_LITERAL}))*)\)"
_OPERAND = rf"{_LITERAL}|{_VIEW}|{_PATH}"
_COMPARISON = re.compile(rf"(?P<left>{_OPERAND}) (?P<sign>[=!<>]=|[<>]|in) (?P<right>{_OPERAND})")
_SIGNS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda item, items: item in items,
}
_ALIKE = {(str, str), (int, int), (float, float), (int, float), (float, int)}
_JSON = {str, int, float, bool, list, dict, type(None)}


def shortcut(text: str, views: Views) -> Shortcut | None:
    """None for an expression of any other form. It must be valid CEL."""
    for sign in ("||", "&&"):
        if len(parts := operands(text, sign)) > 1:
            found = [each for part in parts if (each := shortcut(part, views))]
            return _joined(found, sign == "||") if len(found) == len(parts) else None
    if match := _COMPARISON.fullmatch(text):
        left, right = shortcut(match["left"], views), shortcut(match["right"], views)
        return left and right and _compared(left, match["sign"], right)
    if match := re.fullmatch(rf"!(\(.*\)|{_OPERAND})", text):
        return (inner := shortcut(match[1], views)) and _negated(inner)
    if match := re.fullmatch(r"\((.*)\)", text):
        return shortcut(match[1], views)
    if (match := re.fullmatch(_VIEW, text)) and (view := views.get(match[1])) and (subject := _field(match[2])):
        rest = json.loads(f"[{match[3][2:]}]")
        return lambda scope: view(subject(scope), *rest)
    if re.fullmatch(_LITERAL, text):
        value = json.loads(text)
        return lambda _: value
    return _field(text) if re.fullmatch(_PATH, text) else None


def _field(text: str) -> Shortcut | None:
    def read(held: Any) -> Any:
        for key in path:
            held = held[key]
        if type(held) not in _JSON:
            raise TypeError
        return held

    path = text.split(".")
    return None if path[0] in KEYWORDS or path[0] == "time" else read


def _compared(left: Shortcut, sign: str, right: Shortcut) -> Shortcut:
    def test(scope: Mapping[str, Any]) -> bool:
        one, other = left(scope), right(scope)
        if (type(one), type(other)) not in types:
            raise TypeError
        return compare(one, other)

    compare, types = _SIGNS[sign], {(str, list)} if sign == "in" else _ALIKE
    return test


def _negated(inner: Shortcut) -> Shortcut:
    def test(scope: Mapping[str, Any]) -> bool:
        if type(value := inner(scope)) is not bool:
            raise TypeError
        return not value

    return test


def _joined(parts: list[Shortcut], decisive: bool) -> Shortcut:
    def test(scope: Mapping[str, Any]) -> bool:
        for part in parts:
            if type(value := part(scope)) is not bool:
                raise TypeError
            if value == decisive:
                return decisive
        return not decisive

    return test
