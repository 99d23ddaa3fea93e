"""What depends on what, as tools print it: an indented tree, lines with arrows, or a JSON map of names to names."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

from skill_store.story.views.gaps import require_whole

Graph = dict[str, set[str]]
_NAME = re.compile(r"\w(?:[\w.@/-]*\w)?")
_ARROW = re.compile(r" *(?:-+>|→) *")


def _edges_in_text(text: str) -> Iterator[tuple[str, str]]:
    above: list[tuple[int, str]] = []
    for line in text.splitlines():
        if len(sides := _ARROW.split(line)) > 1:
            for left, right in pairwise(sides):
                targets = (_NAME.search(target) for target in right.split(","))
                yield from ((name, each[0]) for each in targets if each for name in _NAME.findall(left)[-1:])
        elif name := _NAME.search(line):
            while above and above[-1][0] >= name.start():
                above.pop()
            if above:
                yield above[-1][1], name[0]
            above.append((name.start(), name[0]))


def _edges_in_json(value: Any, parent: str | None = None) -> Iterator[tuple[str, str]]:
    if isinstance(value, list):
        for member in value:
            yield from _edges_in_json(member, parent)
    elif isinstance(value, dict):
        for name, held in value.items():
            yield from _edges_in_json(name, parent)
            yield from _edges_in_json(held, name)
    elif isinstance(value, str) and parent:
        yield parent, value


def _graph(edges: Iterator[tuple[str, str]]) -> Graph:
    graph: Graph = defaultdict(set)
    for name, needed in edges:
        graph[name].add(needed)
        graph.setdefault(needed, set())
    return dict(graph)


@lru_cache(256)
def _graph_in_text(text: str) -> Graph:
    return _graph(_edges_in_text(text))


def graph_of(value: Any) -> Graph:
    """For each name, those that it depends on directly."""
    return _graph_in_text(value) if isinstance(value, str) else _graph(_edges_in_json(value))


def needed_by(graph: Graph, name: str) -> set[str]:
    """Directly or not."""
    found: set[str] = set()
    waiting = [name]
    while waiting:
        waiting += (new := graph.get(waiting.pop(), set()) - found)
        found |= new
    return found


def depends(value: Any, name: str, needed: str) -> bool:
    graph = graph_of(value)
    if needed in needed_by(graph, name):
        return True
    require_whole(value)
    if name not in graph:
        raise ValueError(f"nothing says what {name!r} depends on")
    return False
