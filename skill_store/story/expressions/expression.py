"""An expression: its text, parsed once."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

from skill_store.story.expressions.logic import And
from skill_store.story.expressions.node import Binding, Clue, Node, Scope, Unknown
from skill_store.story.expressions.parser import Parser
from skill_store.story.expressions.steadiness import steadily

MAX_CLUES = 5
"""For each conjunct."""


@dataclass(frozen=True)
class Expression:
    text: str
    """As it was written. Branch keys hang on this, so it is never tidied."""
    root: Node = field(compare=False, repr=False)
    _joints: tuple[int, ...] = field(compare=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return parse, (self.text,)

    def evaluate(self, scope: Scope) -> Any:
        """Raises Unknown. The scope is read only for the names that evaluation reaches."""
        return self.root.evaluate(scope)

    def holds(self, scope: Scope) -> bool:
        """Raises Unknown, also for a value that is not true or false."""
        return self.root.truth(scope)

    @property
    def is_condition(self) -> bool:
        """Whether it may be true or false."""
        return self.root.kind in (None, "true or false")

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The names that it may read, in order. `time` is among them where `age` or `recent` needs it."""
        return tuple(dict.fromkeys(name for name, _ in self.root.free()))

    @cached_property
    def cel(self) -> str:
        """In one spelling, whatever the spaces, quotes and brackets of the text."""
        return self.root.cel()

    @cached_property
    def anonymous(self) -> str:
        """As `cel`, whatever its loops call their variables."""
        return parse(_replaced(self.text, self.root.bound())).cel

    @cached_property
    def words(self) -> str:
        """As a condition, in Markdown."""
        return self.root.claim()

    @cached_property
    def value_words(self) -> str:
        return self.root.words()

    @cached_property
    def conjuncts(self) -> tuple[Expression, ...]:
        """The parts that `&&` joins outside any bracket, or else itself."""
        if not isinstance(self.root, And) or not self._joints:
            return (self,)
        starts = (0, *(joint + len("&&") for joint in self._joints))
        return tuple(
            parse(self.text[start:stop].strip()) for start, stop in zip(starts, (*self._joints, None), strict=True)
        )

    def clues(self, scope: Scope) -> list[Clue]:
        found: list[Clue] = []
        with suppress(Unknown, ValueError):
            found.extend(islice(self.root.clues(scope), MAX_CLUES * len(self.conjuncts)))
        return found

    def evidence(self, scope: Scope) -> list[str]:
        """The lines and fields that its value rests on."""
        return list(dict.fromkeys(clue.text for clue in self.clues(scope)))


@lru_cache(65536)
def parse(text: str) -> Expression:
    """Raises ValueError."""
    parser = Parser(text)
    return Expression(text, parser.whole(), tuple(parser.joints))


def evaluate(text: str, scope: Scope) -> Any:
    return steadily(parse(text).root.evaluate, text, scope)


def holds(text: str, scope: Scope) -> bool:
    return steadily(parse(text).root.truth, text, scope)


def variables(text: str) -> tuple[str, ...]:
    return parse(text).variables


def conjuncts(text: str) -> list[str]:
    return [part.text.strip() for part in parse(text).conjuncts]


def all_of(conditions: Iterable[str]) -> str:
    texts = list(conditions)
    return " && ".join(f"({text})" if texts[1:] and parse(text).root.binding < Binding.AND else text for text in texts)


def rename(text: str, names: Mapping[str, str]) -> str:
    """The text with its variables replaced, and all else as it was written."""
    uses = parse(text).root.free()
    return _replaced(text, ((at, name, names[name]) for name, at in uses if at is not None and name in names))


def _replaced(text: str, changes: Iterable[tuple[int, str, str]]) -> str:
    for at, old, new in sorted(changes, reverse=True):
        text = text[:at] + new + text[at + len(old) :]
    return text
