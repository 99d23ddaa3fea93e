"""Comparing a listing with its wider forms."""

from contextlib import suppress
from typing import Any

from skill_store.story import views


def columns_of(output: Any) -> set[views.Path]:
    """A table's headings, or the paths to JSON's fields."""
    if not isinstance(output, str):
        return {path for path, _ in views.leaves(output)}
    with suppress(ValueError, IndexError):
        return {(name,) for name in views.table(output)[0]}
    return set()


def narrowed(output: Any, columns: set[views.Path]) -> Any:
    """The output with these columns only."""
    if isinstance(output, list):
        return [narrowed(item, columns) for item in output]
    if isinstance(output, dict):
        inner = {key: {path[1:] for path in columns if path[:1] == (key,)} for key in output}
        return {key: narrowed(held, inner[key]) for key, held in output.items() if inner[key] or held in ([], {})}
    if names := [name for name in (views.table(output)[0] if columns_of(output) - {()} else ()) if (name,) in columns]:
        return "\n".join(map("\t".join, [names, *([row[name] for name in names] for row in views.table(output))]))
    return output
