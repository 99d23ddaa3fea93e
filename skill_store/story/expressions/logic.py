"""Not, and, or and if, over three values: true, false and unknown."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from skill_store.story.expressions.node import Binding, Clue, Kind, Node, Scope, Unknown


@dataclass(eq=False)
class Not(Node):
    operand: Node
    binding = Binding.PREFIX
    kind = "true or false"

    def __post_init__(self) -> None:
        self.operand.expect("true or false")

    @property
    def parts(self) -> tuple[Node, ...]:
        return (self.operand,)

    def evaluate(self, scope: Scope) -> bool:
        return not self.operand.truth(scope)

    def cel(self) -> str:
        return f"!{self.operand.inside(Binding.MEMBER)}"

    def words(self) -> str:
        return self.operand.denial()

    def denial(self) -> str:
        return self.operand.inner_words()


@dataclass(eq=False)
class Junction(Node):
    """Left to right, until one side decides. An unknown side decides nothing, so the next is tried."""

    sides: tuple[Node, ...]
    sign: ClassVar[str]
    word: ClassVar[str]
    decisive: ClassVar[bool]
    kind = "true or false"

    def __post_init__(self) -> None:
        for side in self.sides:
            side.expect("true or false")

    @property
    def parts(self) -> tuple[Node, ...]:
        return self.sides

    def evaluate(self, scope: Scope) -> bool:
        unknown = None
        for side in self.sides:
            try:
                if side.truth(scope) is self.decisive:
                    return self.decisive
            except Unknown as error:
                unknown = unknown or error
        if unknown:
            raise unknown
        return not self.decisive

    def cel(self) -> str:
        return f" {self.sign} ".join(side.inside(self.binding + 1) for side in self.sides)

    def words(self) -> str:
        return f" {self.word} ".join(side.inner_words() for side in self.sides)

    def clues(self, scope: Scope) -> Iterator[Clue]:
        """Those of the side that decided, or else of all that are known."""
        known = []
        for side in self.sides:
            try:
                if side.truth(scope) is self.decisive:
                    known = [side]
                    break
            except Unknown:
                continue
            known.append(side)
        for side in known:
            yield from side.clues(scope)


class And(Junction):
    sign, word, decisive, binding = "&&", "and", False, Binding.AND

    def lacks_field(self, scope: Scope) -> bool:
        return any(side.lacks_field(scope) for side in self.sides)


class Or(Junction):
    sign, word, decisive, binding = "||", "or", True, Binding.OR

    def lacks_field(self, scope: Scope) -> bool:
        """Where that is so of each side that is not false."""
        try:
            lacking = [side.lacks_field(scope) for side in self.sides]
            others = (side for side, lacks in zip(self.sides, lacking, strict=True) if not lacks)
            return any(lacking) and not any(side.truth(scope) for side in others)
        except Unknown:
            return False


@dataclass(eq=False)
class Choice(Node):
    condition: Node
    then: Node
    otherwise: Node
    binding = Binding.CHOICE

    def __post_init__(self) -> None:
        self.condition.expect("true or false")

    @property
    def kind(self) -> Kind | None:
        return kind if (kind := self.then.kind) == self.otherwise.kind else None

    @property
    def parts(self) -> tuple[Node, ...]:
        return self.condition, self.then, self.otherwise

    def _chosen(self, scope: Scope) -> Node:
        return self.then if self.condition.truth(scope) else self.otherwise

    def evaluate(self, scope: Scope) -> Any:
        return self._chosen(scope).evaluate(scope)

    def cel(self) -> str:
        return f"{self.condition.inside(Binding.OR)} ? {self.then.inside(Binding.OR)} : {self.otherwise.cel()}"

    def words(self) -> str:
        return f"{self.then.words()} if {self.condition.inner_words()}, or else {self.otherwise.words()}"

    def clues(self, scope: Scope) -> Iterator[Clue]:
        yield from self.condition.clues(scope)
        yield from self._chosen(scope).clues(scope)
