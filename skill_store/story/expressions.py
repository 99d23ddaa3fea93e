"""Conditions and values, in CEL: a language with no side effects and bounded loops.

An expression gives a value or raises Stuck. So a missing field is never true or false.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import cache, lru_cache, reduce
from typing import Any

from cel_expr_python import cel

from skill_store.story import views
from skill_store.story.order import in_order, sorted_keys, with_ordered_loops
from skill_store.story.shortcuts import shortcut
from skill_store.story.syntax import NAME, STRING, rename, variables
from skill_store.text.times import stamp

Scope = Mapping[str, Any]
_T = cel.Type
_ANY = [_T.STRING, _T.LIST, _T.MAP, _T.INT, _T.DOUBLE, _T.BOOL, _T.NULL, _T.TIMESTAMP]
# Name: the function, its result and its parameters after the first, which takes any value.
FUNCTIONS: dict[str, tuple[Callable[..., Any], Any, list[Any]]] = {
    "says": (views.says, _T.BOOL, [_T.STRING]),
    "numbers": (views.numbers, _T.DYN, [_T.STRING]),
    "number": (views.number, _T.DYN, []),
    "ratio": (views.ratio, _T.DYN, []),
    "after": (views.after, _T.STRING, [_T.STRING]),
    "capture": (views.capture, _T.STRING, [_T.STRING]),
    "part": (views.part, _T.STRING, [_T.STRING, _T.INT, _T.INT]),
    "lines": (views.lines, _T.DYN, []),
    "table": (views.table, _T.DYN, []),
    "values": (views.values, _T.DYN, [_T.STRING]),
    "items": (views.items, _T.DYN, [_T.STRING]),
    "differ": (views.differ, _T.BOOL, [_T.STRING, _T.STRING]),
    "json": (views.from_json, _T.DYN, []),
    "yaml": (views.from_yaml, _T.DYN, []),
    "minutes": (views.minutes, _T.DYN, [_T.DYN]),
    "max": (max, _T.DYN, []),
    "min": (min, _T.DYN, []),
}
_READ = re.compile(rf"{STRING}|(?<![\w.])({NAME}(?:\.{NAME}\b(?!\s*\())*)")
_PLACEHOLDER = re.compile(rf"\$\$|\$({NAME}(?:\.{NAME})*)|\$\{{((?:{STRING}|[^}}\"'])*)\}}|\$\{{")
_WORD = re.compile(r"(?!.*(?:--|\.\.))\w[\w.@:/+-]*")


class Stuck(Exception):
    """An expression has no value, as when a field is missing."""


@cache
def _declarations() -> list[Any]:
    # CEL chooses an overload by the argument's type at run time, so "any value" takes one for each type.
    return [
        cel.FunctionDecl(
            name,
            [
                cel.Overload(f"{name}_{i}_{j}", result, [first, *rest], impl=function)
                for i, first in enumerate(_ANY)
                for j, rest in enumerate([[kind] for kind in _ANY] if others == [_T.DYN] else [others])
            ],
        )
        for name, (function, result, others) in (FUNCTIONS | {"_sorted_keys": (sorted_keys, _T.DYN, [])}).items()
    ]


@cache
def _environment(count: int) -> Any:
    return cel.NewEnv(variables={f"_{n}": _T.DYN for n in range(count)}, functions=_declarations())


@lru_cache(65536)
def compiled(text: str) -> tuple[Any, tuple[tuple[str, str], ...]]:
    """Raises ValueError. Variables are numbered first, so few environments are needed, and no name is reserved."""
    numbered = {name: f"_{n}" for n, name in enumerate(variables(text))}
    spelled = numbered | ({"time": f"timestamp({numbered['time']})"} if "time" in numbered else {})
    environment, text = _environment(len(numbered)), rename(text, spelled)
    try:
        program = environment.compile(text)
        if (ordered := with_ordered_loops(text)) != text:
            program = environment.compile(ordered)
        return program, tuple(numbered.items())
    except RuntimeError as error:
        raise ValueError(re.sub(r"^.*?<input>:[\d:-]+ | \(in container.*", "", str(error).split("\n")[0])) from error


Wanted = dict[str, "Wanted"]
"""The fields that are read, each with those read inside it. With none inside, all of it may be."""


@lru_cache(65536)
def _wanted(text: str) -> Wanted:
    wanted: Wanted = {}
    # The shortest paths come last, so that reading the whole of a field overrides reading parts of it.
    for *above, last in sorted((path.split(".") for path in _READ.findall(text) if path), key=len, reverse=True):
        reduce(lambda within, key: within.setdefault(key, {}), above, wanted)[last] = {}
    return wanted


def _for_cel(value: Any, wanted: Wanted | None) -> Any:
    """CEL copies all that it is given, so it is given only what it reads. It takes times in only as text."""
    if wanted and isinstance(value, dict):
        return {
            key: _for_cel(value[key], inner) if inner else value[key] for key, inner in wanted.items() if key in value
        }
    return stamp(value) if isinstance(value, datetime) else value


@lru_cache(65536)
def _shortcut(text: str) -> Callable[[Scope], Any] | None:
    compiled(text)
    return shortcut(text, {name: function for name, (function, *_) in FUNCTIONS.items()})


def evaluate(text: str, scope: Scope) -> Any:
    quick = _shortcut(text)
    try:
        value = quick(scope) if quick else None
    except Exception:  # CEL may have a value all the same, and else it words the error
        quick = None
    if not quick:
        value = by_cel(text, scope)
    return in_order(value) if isinstance(value, dict | list) else value


def by_cel(text: str, scope: Scope) -> Any:
    program, names = compiled(text)
    wanted = _wanted(text)
    data = {number: _for_cel(scope[name], wanted.get(name)) for name, number in names}
    try:
        result = program.eval(data=data)
    except RuntimeError as error:  # the bound on loops
        raise Stuck(f"{text}: {error}") from error
    value = result.plain_value()
    if isinstance(value, str) and result.type() == _T.ERROR:
        raise Stuck(f"{text}: {value.partition(': ')[2].replace('Key not found in map :', 'there is no field')}")
    return value


def holds(text: str, scope: Scope) -> bool:
    if not isinstance(value := evaluate(text, scope), bool):
        raise Stuck(f"{text}: is not true or false")
    return value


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


def sample(template: Any) -> Any:
    """With a harmless value for each placeholder, to see what kind of call it makes."""
    return map_strings(template, lambda text: "0".join(pieces(text)[::2]))


def fill(template: Any, scope: Scope, words_only: bool = False) -> Any:
    """A placeholder that stands alone keeps its value's type; among text it becomes text.

    The text around it may be a command or a query, so `words_only` refuses a value that could be syntax there.
    """
    if isinstance(template, dict):
        return {key: fill(held, scope, words_only) for key, held in template.items()}
    if isinstance(template, list):
        return [fill(held, scope, words_only) for held in template]
    if not isinstance(template, str):
        return template
    if len(given := pieces(template)) == 1:
        return given[0]
    if len(given) == 3 and not given[0] + given[2]:
        return _argument(given[1], scope)
    parts = list(given)
    parts[1::2] = (views.text_of(_argument(expression, scope)) for expression in given[1::2])
    if words_only and not all(map(_WORD.fullmatch, parts[1::2])):
        raise Stuck(f"{template}: a value is not one plain word, and could change the meaning of the text around it")
    return "".join(parts)


def _argument(expression: str, scope: Scope) -> Any:
    value = scope[expression] if expression in scope else evaluate(expression, scope)
    if value is None:
        raise Stuck(f"{expression}: is null")
    return views.as_json(value)
