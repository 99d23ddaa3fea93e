"""CEL's macros, which go through a list or a map's keys. Loops inside each other share one bound."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

from skill_store.story.expressions.calls import Call
from skill_store.story.expressions.node import Binding, Clue, Node, Scope, Unknown
from skill_store.story.expressions.operators import RELATIONS, Compare
from skill_store.story.expressions.terms import Variable
from skill_store.story.views import sorted_keys
from skill_store.story.views.gaps import CUT_OFF, Partial, is_error, listing
from skill_store.text.markup import code

MAX_TURNS = 10_000


class _Inner(dict[str, Any]):
    """The loop's variable, in front of a scope that is still read only on demand."""

    def __init__(self, outer: Scope) -> None:
        self.outer = outer
        self.turns_taken: list[int] = outer.turns_taken if isinstance(outer, _Inner) else [0]

    def __missing__(self, name: str) -> Any:
        return self.outer[name]


@dataclass(eq=False)
class Loop(Node):
    over: Node
    name: str
    at: int
    """Where in the text its variable is declared."""
    body: tuple[Node, ...]
    macro: ClassVar[str]

    @property
    def parts(self) -> tuple[Node, ...]:
        return self.over, *self.body

    def members(self, scope: Scope) -> list[Any]:
        over = self.over.evaluate(scope)
        if isinstance(over, list):
            return over
        if not isinstance(over, dict) or is_error(over):
            raise self.over.unknown("the output is an error" if is_error(over) else "is not a list or a map")
        return sorted_keys(over)

    def turns(self, members: list[Any], scope: Scope) -> Iterator[Scope]:
        inner = _Inner(scope)
        for member in members:
            inner.turns_taken[0] += 1
            if inner.turns_taken[0] > MAX_TURNS:
                raise self.unknown(f"loops may take {MAX_TURNS} turns")
            inner[self.name] = member
            yield inner

    def cel(self) -> str:
        body = ", ".join(part.cel() for part in self.body)
        return f"{self.over.inside(Binding.MEMBER)}.{self.macro}({self.name}, {body})"

    def free(self) -> Iterator[tuple[str, int | None]]:
        yield from self.over.free()
        yield from (use for part in self.body for use in part.free() if use[0] != self.name)

    def bound(self) -> Iterator[tuple[int, str, str]]:
        yield from super().bound()
        uses = (at for part in self.body for name, at in part.free() if name == self.name and at is not None)
        yield from ((at, self.name, f"_{self.depth}") for at in (self.at, *uses))

    def clues(self, scope: Scope) -> Iterator[Clue]:
        return self.over.clues(scope)

    def quantified(self, how_many: str) -> str:
        test, member = self.body[0], self.over.member_words() if isinstance(self.over, Call) else None
        if member and isinstance(test, Compare) and self._is_member(test.left):
            if all(name != self.name for name, _ in test.right.free()):
                return f"{how_many} {member} {RELATIONS[test.sign].words} {test.right.words()}"
        return f"for {how_many} {code(self.name)} in {self.over.words()}, {test.inner_words()}"

    def _is_member(self, node: Node) -> bool:
        node = node.arguments[0] if isinstance(node, Call) and node.name == "number" else node
        return isinstance(node, Variable) and node.name == self.name


class Search(Loop):
    """As `||` or `&&` over the members. Those that were cut off are unknown."""

    decisive: ClassVar[bool]
    kind = "true or false"

    def evaluate(self, scope: Scope) -> bool:
        members, unknown = self.members(scope), None
        for inner in self.turns(members, scope):
            try:
                if self.body[0].truth(inner) is self.decisive:
                    return self.decisive
            except Unknown as error:
                unknown = unknown or error
        if unknown or isinstance(members, Partial):
            raise unknown or self.unknown(CUT_OFF)
        return not self.decisive

    def clues(self, scope: Scope) -> Iterator[Clue]:
        """Those of the member that decided, if one did."""
        for place, inner in enumerate(self.turns(self.members(scope), scope)):
            with suppress(Unknown):
                if self.body[0].truth(inner) is self.decisive:
                    own = self.over.member_clue(place, scope) if isinstance(self.over, Call) else None
                    yield from [own] if own else self.over.clues(scope)
                    yield from (clue for clue in self.body[0].clues(inner) if clue.source != self.name)
                    return
        yield from self.over.clues(scope)


class Exists(Search):
    macro, decisive = "exists", True

    def lacks_field(self, scope: Scope) -> bool:
        return self.over.lacks_field(scope)

    def words(self) -> str:
        return self.quantified("some")

    def denial(self) -> str:
        return self.quantified("no")


class All(Search):
    macro, decisive = "all", False

    def words(self) -> str:
        return self.quantified("every")

    def denial(self) -> str:
        return self.quantified("not every")


class ExistsOne(Loop):
    macro = "exists_one"
    kind = "true or false"

    def evaluate(self, scope: Scope) -> bool:
        members = self.members(scope)
        found = sum(self.body[0].truth(inner) for inner in self.turns(members, scope))
        if found < 2 and isinstance(members, Partial):
            raise self.unknown(CUT_OFF)
        return found == 1

    def words(self) -> str:
        return self.quantified("exactly one")


class Filter(Loop):
    macro = "filter"
    kind = "a list"

    def evaluate(self, scope: Scope) -> list[Any]:
        members = self.members(scope)
        return listing([inner[self.name] for inner in self.turns(members, scope) if self.body[0].truth(inner)], members)

    def words(self) -> str:
        return f"the {code(self.name)} in {self.over.words()} where {self.body[0].inner_words()}"


class Map(Loop):
    """Its body is a value, with perhaps a test before it."""

    macro = "map"
    kind = "a list"

    def evaluate(self, scope: Scope) -> list[Any]:
        members, (*tests, value) = self.members(scope), self.body
        kept = (inner for inner in self.turns(members, scope) if all(test.truth(inner) for test in tests))
        return listing([value.evaluate(inner) for inner in kept], members)


LOOPS: dict[str, type[Loop]] = {loop.macro: loop for loop in (Exists, All, ExistsOne, Filter, Map)}
