"""The text of an expression: its variables and parts, and how values and fields are written."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

STRING = r"""(?>"{3}(?:[^\\]|\\.)*?"{3}|'{3}(?:[^\\]|\\.)*?'{3}|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_RESERVED = """true false null in as break const continue else for function if import let loop package return var void
while int uint double bool string bytes list map type null_type"""
KEYWORDS = frozenset(_RESERVED.split())
_VARIABLE = re.compile(rf"{STRING}|(?<![\w.])({NAME})\b(?!\s*[(\"'])")
_BOUND = re.compile(rf"{STRING}|\.\s*(?:all|exists|exists_one|map|filter)\s*\(\s*({NAME})\s*,")


def rename(text: str, names: Mapping[str, str]) -> str:
    """The expression with its variables replaced."""
    return _VARIABLE.sub(lambda match: names.get(match[1], match[0]), text)


@lru_cache(65536)
def variables(text: str) -> tuple[str, ...]:
    local = KEYWORDS | {match[1] for match in _BOUND.finditer(text)}
    return tuple(dict.fromkeys(match[1] for match in _VARIABLE.finditer(text) if match[1] and match[1] not in local))


def quoted(value: Any) -> str:
    """A value as CEL writes it."""
    return json.dumps(value, ensure_ascii=False)


@lru_cache(65536)
def field(expression: str, *keys: str) -> str:
    """The expression for a field, however its keys are spelled."""
    for key in keys:
        plain = re.fullmatch(NAME, key) and key not in KEYWORDS and key != "namespace"
        expression += f".{key}" if plain else f"[{quoted(key)}]"
    return expression


@lru_cache(65536)
def operands(text: str, operator: str) -> list[str]:
    """The parts of an expression that `&&` or `||` joins at its top level."""
    parts, depth, start = [], 0, 0
    for match in re.finditer(rf"{STRING}|&&|\|\||[(\[{{)\]}}?]", text):
        depth += (match[0] in "([{") - (match[0] in ")]}")
        if depth == 0 and match[0] == operator:
            parts.append(text[start : match.start()].strip())
            start = match.end()
        elif depth == 0 and match[0] in ("||", "?"):  # binds more loosely, so the whole is one part
            return [text]
    return [*parts, text[start:].strip()]


def all_of(conditions: list[str]) -> str:
    loose = [len(conditions) > 1 and (len(operands(text, "||")) > 1 or " ? " in text) for text in conditions]
    return " && ".join(f"({text})" if wrap else text for text, wrap in zip(conditions, loose, strict=True))
