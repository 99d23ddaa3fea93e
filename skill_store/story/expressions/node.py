"""What every part of an expression can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from enum import IntEnum
from functools import cached_property
from typing import Any, Literal

from skill_store.story.expressions.clues import Clue
from skill_store.text.markup import code

__all__ = ["Binding", "Clue", "Kind", "Node", "Scope", "Unknown"]

Scope = Mapping[str, Any]
Kind = Literal["true or false", "a number", "text", "a list", "a map", "a time"]


class Unknown(Exception):
    """An expression has no value, as when a field is absent. A condition is then neither true nor false."""


class Binding(IntEnum):
    """How tightly a node holds its parts. One that is looser than its place needs brackets."""

    CHOICE = 0
    OR = 1
    AND = 2
    RELATION = 3
    SUM = 4
    PRODUCT = 5
    PREFIX = 6
    MEMBER = 7


class Node(ABC):
    @property
    def binding(self) -> Binding:
        return Binding.MEMBER

    @property
    def kind(self) -> Kind | None:
        """What it gives, where that is known before it runs."""
        return None

    @property
    def parts(self) -> tuple[Node, ...]:
        return ()

    @abstractmethod
    def evaluate(self, scope: Scope) -> Any:
        """Raises Unknown."""

    @abstractmethod
    def cel(self) -> str: ...

    def words(self) -> str:
        """Markdown, in which whatever may have come from a trace stands in a code span."""
        return code(self.cel())

    def denial(self) -> str:
        """The words for its being false."""
        return f"it is not so that {self.inner_words()}"

    def claim(self) -> str:
        """The words for its being true."""
        return self.words()

    def clues(self, scope: Scope) -> Iterator[Clue]:
        """The lines and fields that its value rests on. It reads no name that evaluating it does not."""
        for part in self.parts:
            yield from part.clues(scope)

    def free(self) -> Iterator[tuple[str, int | None]]:
        """Each use of a name from the scope, with its place in the text if it is written there."""
        for part in self.parts:
            yield from part.free()

    def bound(self) -> Iterator[tuple[int, str, str]]:
        """Each place where a loop's variable is written, its name, and a name that the author had no say in."""
        for part in self.parts:
            yield from part.bound()

    @cached_property
    def depth(self) -> int:
        return 1 + max((part.depth for part in self.parts), default=0)

    @property
    def source(self) -> str:
        """The name that it is chiefly about."""
        return next((name for name, _ in self.free()), "")

    def inside(self, binding: int) -> str:
        """Its CEL, for a place that binds so tightly."""
        return self.cel() if self.binding >= binding else f"({self.cel()})"

    def inner_words(self) -> str:
        return f"({self.claim()})" if self.binding <= Binding.AND else self.claim()

    def unknown(self, why: object) -> Unknown:
        return Unknown(f"{self.cel()}: {why}")

    def truth(self, scope: Scope) -> bool:
        if (value := self.evaluate(scope)) is True or value is False:
            return value
        raise self.unknown("is not true or false")

    def lacks_field(self, scope: Scope) -> bool:
        """Whether it looks for something in a field that the output simply does not have.

        It is unknown then, and so is its denial. But it has found nothing, so the Story may try its next rule.
        """
        return False

    def expect(self, kind: Kind) -> None:
        if self.kind not in (None, kind):
            raise ValueError(f"{self.cel()} is never {kind}")
