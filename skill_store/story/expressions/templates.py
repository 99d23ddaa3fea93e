"""Arguments and conclusions, in which `$item.id` and `${EXPR}` stand for values."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from skill_store.story import views
from skill_store.story.expressions.expression import evaluate, rename
from skill_store.story.expressions.node import Scope, Unknown
from skill_store.story.expressions.tokens import NAME, STRING

_PLACEHOLDER = re.compile(rf"\$\$|\$({NAME}(?:\.{NAME})*)|\$\{{((?:{STRING}|[^}}\"'])*)\}}|\$\{{")
_WORD = re.compile(r"(?!.*(?:--|\.\.))\w[\w.@:/+-]*")


def literal(value: Any) -> Any:
    """A template that gives exactly this value."""
    return map_strings(value, lambda text: text.replace("$", "$$"))


def placeholder(expression: str) -> str:
    return f"${expression}" if re.fullmatch(rf"{NAME}(\.{NAME})*", expression) else f"${{{expression}}}"


def map_strings(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return {key: map_strings(held, change) for key, held in value.items()}
    if isinstance(value, list):
        return [map_strings(held, change) for held in value]
    return change(value) if isinstance(value, str) else value


@lru_cache(65536)
def pieces(template: str) -> tuple[str, ...]:
    """A template as text, expression, text, ... Raises ValueError."""
    parts, start = [""], 0
    for match in _PLACEHOLDER.finditer(template):
        parts[-1] += template[start : match.start()]
        start = match.end()
        if match[0] == "${":
            raise ValueError("${ is never closed by }")
        if match[0] == "$$":
            parts[-1] += "$"
        else:
            parts += [match[1] or match[2], ""]
    return (*parts[:-1], parts[-1] + template[start:])


def join_pieces(parts: list[str]) -> str:
    text = literal(parts[0])
    for expression, following in zip(parts[1::2], parts[2::2], strict=True):
        text += (f"${{{expression}}}" if re.match(r"[\w.]", following) else placeholder(expression)) + literal(
            following
        )
    return str(text)


def expressions_in(template: Any) -> Iterator[str]:
    for _, held in views.leaves(template):
        if isinstance(held, str):
            yield from pieces(held)[1::2]


def rename_in(template: Any, names: Mapping[str, str]) -> Any:
    def renamed(text: str) -> str:
        return join_pieces([rename(piece, names) if n % 2 else piece for n, piece in enumerate(pieces(text))])

    return map_strings(template, renamed)


def sample(template: Any, known: Mapping[str, Sequence[str]] | None = None) -> Any:
    """With a harmless value for each placeholder, to see what kind of call it makes. A `known` one comes first."""

    def filled(text: str) -> str:
        parts = list(pieces(text))
        for place in range(1, len(parts), 2):
            starts_a_name = parts[place + 1].startswith("_")  # in SQL, no name starts with a digit
            parts[place] = next(iter((known or {}).get(parts[place], ())), "a" if starts_a_name else "0")
        return "".join(parts)

    return map_strings(template, filled)


def fill(template: Any, scope: Scope, words_only: bool = False) -> Any:
    """A placeholder that stands alone keeps its value's type; among text it becomes text.

    The text around it may be a command or a query, so `words_only` refuses a value that could be syntax there.
    """
    if isinstance(template, dict):
        filled = {}
        for key, held in template.items():
            filled[key] = _filled(held, scope, words_only) if type(held) is str else fill(held, scope, words_only)
        return filled
    if isinstance(template, str):
        return _filled(template, scope, words_only)
    if isinstance(template, list):
        return [fill(held, scope, words_only) for held in template]
    return template


def _filled(template: str, scope: Scope, words_only: bool) -> Any:
    if len(given := pieces(template)) == 1:
        return given[0]
    if len(given) == 3 and not given[0] + given[2]:
        return _argument(given[1], scope)
    parts = list(given)
    for place in range(1, len(parts), 2):
        parts[place] = views.text_of(_argument(parts[place], scope))
    if words_only and not all(map(_WORD.fullmatch, parts[1::2])):
        raise Unknown(f"{template}: a value is not one plain word, and could change the meaning of the text around it")
    return "".join(parts)


def _argument(expression: str, scope: Scope) -> Any:
    value = evaluate(expression, scope)
    if value is None:
        raise Unknown(f"{expression}: is null")
    return value if type(value) is str else views.as_json(value)
