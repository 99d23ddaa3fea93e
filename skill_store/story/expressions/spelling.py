"""How values and fields are written in CEL."""

import json
import re
from functools import lru_cache
from typing import Any

from skill_store.story.expressions.tokens import NAME
from skill_store.story.views import Quantity

_RESERVED = """true false null in as break const continue else for function if import let loop package return var void
while int uint double bool string bytes list map type null_type"""
KEYWORDS = frozenset(_RESERVED.split())


def quoted(value: Any) -> str:
    """A JSON value or a quantity, as CEL writes it."""
    return f'number("{value}")' if isinstance(value, Quantity) else json.dumps(value, ensure_ascii=False)


@lru_cache(65536)
def field(expression: str, *keys: str) -> str:
    """The expression for a field, however its keys are spelled."""
    for key in keys:
        plain = re.fullmatch(NAME, key) and key not in KEYWORDS and key != "namespace"
        expression += f".{key}" if plain else f"[{quoted(key)}]"
    return expression
