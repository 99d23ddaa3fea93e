"""The shape of an output: whether it is a log, which columns it has, and where its lists are."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from skill_store.story import views

NEAR = timedelta(days=1)
"""Dates further than this from the case's own say nothing of what is recent."""


def rows_of(output: Any) -> list[dict[str, str]]:
    """None, unless it is a table."""
    return _rows(output) if isinstance(output, str) else []


@lru_cache(8192)
def _rows(text: str) -> list[dict[str, str]]:
    with suppress(ValueError):
        return views.table(text)
    return []


def is_log(outputs: Sequence[tuple[Any, datetime]]) -> bool:
    """Whether most of a call's outputs that hold anything are dated events, up to about their case's time."""
    filled = [(views.events(output), time) for output, time in outputs if output]
    near = sum(any(abs(time - at) <= NEAR for at, _ in found) for found, time in filled)
    return near > len(filled) / 2 and any(len(found) > 1 for found, _ in filled)


def columns_of(output: Any) -> set[views.Path]:
    """A table's headings, or the paths to its fields."""
    if rows := rows_of(output):
        return {(name,) for name in rows[0]}
    return {path for path, _ in views.fields(output)}


def values_of(output: Any) -> list[Any]:
    return [*rows_of(output)] or sorted(map(str, views.fields(output)))


def narrowed(output: Any, columns: set[views.Path]) -> Any:
    """The output with these columns only."""
    if isinstance(output, list):
        return [narrowed(item, columns) for item in output]
    if isinstance(output, dict):
        inner = {key: {path[1:] for path in columns if path[:1] == (key,)} for key in output}
        return {key: narrowed(held, inner[key]) for key, held in output.items() if inner[key] or held in ([], {})}
    if not isinstance(output, str) or () in columns:
        return output
    if rows := rows_of(output):
        names = [name for name in rows[0] if (name,) in columns]
        return "\n".join(map("\t".join, [names, *([row[name] for name in names] for row in rows)]))
    keys = {path[-1] for path in columns}
    return "\n".join(line for line in output.splitlines() if any(path[-1] in keys for path, _ in views.fields(line)))


def list_paths(value: Any, path: views.Path = (), inside: bool = False) -> Iterator[tuple[views.Path, bool]]:
    """Where the lists in JSON are, and whether each lies inside another."""
    if isinstance(value, dict):
        for key, held in value.items():
            yield from list_paths(held, (*path, key), inside)
    elif isinstance(value, list):
        yield path, inside
        for held in value[:5]:
            if isinstance(held, dict):
                yield from list_paths(held, path, True)
