"""Tracing a value back to where it came from."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product
from typing import Any

from evolve.offsets import offset_of
from evolve.pool import Pool, Source
from evolve.vocabulary import TOKEN
from skill_store.story import views
from skill_store.story.expressions import field, join_pieces, literal, placeholder, quoted
from skill_store.story.views import sorted_keys
from skill_store.text.words import STOP_WORDS

MAX_VALUE = 200
MAX_ORIGINS = 12
_SLICES = ((0, -1), (0, -2), (0, -3), (0, 1), (-1, 0), (1, 0), (1, 2))
_ANCHOR = re.compile(r"""((?:[A-Za-z][A-Za-z_-]* )?[A-Za-z][A-Za-z_-]*|[\u3400-\u9fff]{2,4})[ \t"'=:：]*$""")
_PIECE = re.compile(r"""[^\s"',;()\[\]{}，。]+""")


def direct(value: Any, expression: str) -> Iterator[tuple[str, Any]]:
    """Each scalar and list that fields alone lead to, with its expression. The nearest come first, by name."""
    found = deque([(expression, value)])
    while found:
        expression, value = found.popleft()
        if isinstance(value, dict):
            found.extend((field(expression, key), value[key]) for key in sorted_keys(value))
        else:
            yield expression, value


def with_parts(value: Any, expression: str) -> Iterator[tuple[str, str]]:
    """The scalar as text, and its leading and trailing parts, each with its expression."""
    if type(value) in (int, float):
        yield str(value), expression
    elif isinstance(value, str) and 0 < len(value) <= MAX_VALUE:
        yield value, expression
        for separator in "-/:_. ":
            if count := value.count(separator):
                for start, stop in _SLICES:
                    if max(start, -stop) <= count:
                        part = separator.join(value.split(separator)[start : stop or None])
                        yield part, f"part({expression}, {quoted(separator)}, {start}, {stop})"


def embedded(output: Any, name: str) -> tuple[Any, str]:
    """The JSON that a text carries after a short preface, or else the output itself; and its expression."""
    if isinstance(output, str) and '{"' in output[:200].replace("\n", "").replace(" ", ""):
        with suppress(ValueError):
            if len(views.text_of(inner := views.from_json(output))) > len(output) / 3:
                return inner, f"json({name})"
    return output, name


class Origins:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self._indexes: dict[tuple[str, int], dict[str, list[tuple[str, bool]]]] = {}

    def _index(self, source: Source, case: int) -> dict[str, list[tuple[str, bool]]]:
        if (key := (source.name, case)) not in self._indexes:
            index = self._indexes[key] = defaultdict(list)
            for expression, held in islice(direct(*embedded(source.values[case], source.name)), 500):
                if not self.pool.identifiers.in_path(expression):
                    for text, part in with_parts(held, expression):
                        index[text].append((part, part == expression and not isinstance(held, str)))
        return self._indexes[key]

    def of(self, value: Any, case: int, sources: list[Source]) -> list[str]:
        """Expressions that give this value in this case, the most direct first."""
        text, numeric = str(value), not isinstance(value, str)
        found = []
        for source in sources:
            if source.found >> case & 1:
                for expression, is_number in self._index(source, case).get(text, ()):
                    convert = "" if numeric == is_number else "string" if is_number else "int"
                    found.append(f"{convert}({expression})" if convert else expression)
        if text in self.pool.identifiers:
            for source in sources:
                if source.found >> case & 1 and source.step and isinstance(output := source.values[case], str):
                    in_text = self._in_text(text, output, source.name)
                    found += (f"int({expression})" if numeric else expression for expression in in_text)
        found.sort(key=lambda expression: expression.count("("))
        return [*found[:MAX_ORIGINS], *offset_of(value, self.pool.scopes[case]["time"])]

    def _in_text(self, text: str, output: str, name: str) -> Iterator[str]:
        for line in islice((line for line in output.splitlines() if text in line), 3):
            piece = next((piece for piece in _PIECE.finditer(line) if text in piece[0]), None)
            for start in {line.index(text), piece.start()} if piece else ():
                anchor = _ANCHOR.search(line[max(0, start - 80) : start])
                if anchor and anchor[1].lower() not in STOP_WORDS and not self.pool.identifiers.within(anchor[1]):
                    with suppress(ValueError):
                        parts = with_parts(views.after(output, anchor[1]), f"after({name}, {quoted(anchor[1])})")
                        yield from islice((expression for part, expression in parts if part == text), 2)

    def templates(self, value: Any, case: int, sources: list[Source]) -> list[Any]:
        """The ways to write a value with no identifier in it. The constant, if it may stay one, comes first."""
        identifiers = self.pool.identifiers
        if isinstance(value, dict | list):
            keys = list(value) if isinstance(value, dict) else range(len(value))
            options = islice(product(*(self.templates(value[key], case, sources)[:2] for key in keys)), 8)
            return [dict(zip(keys, each, strict=True)) if isinstance(value, dict) else list(each) for each in options]
        if value is None or isinstance(value, bool):
            return [value]
        text = str(value)
        found = [] if identifiers.within(text) else [literal(value)]
        found += map(placeholder, self.of(value, case, sources))
        tokens = [token for token in TOKEN.finditer(text) if token[0] != text] if isinstance(value, str) else []
        named = [token for token in tokens if token[0] in identifiers]
        for slots in [named] if named else [[token] for token in tokens[-3:]]:
            edges = [0, *(edge for token in slots for edge in token.span()), len(text)]
            between = [text[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True)]
            for filling in islice(product(*(self.of(token[0], case, sources) for token in slots)), MAX_ORIGINS):
                found.append(
                    join_pieces([*(x for pair in zip(between, filling, strict=False) for x in pair), between[-1]])
                )
        return found
