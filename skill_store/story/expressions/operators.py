"""Comparisons, membership and arithmetic."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

from skill_store.story.expressions import values
from skill_store.story.expressions.calls import Call, Uncounted
from skill_store.story.expressions.node import Binding, Clue, Kind, Node, Scope
from skill_store.story.expressions.terms import ListOf, Literal, Reference
from skill_store.story.views.gaps import require_whole
from skill_store.story.views.quantities import Quantity, Share, readings
from skill_store.text.markup import code


class Relation(NamedTuple):
    test: Callable[[Any, Any], bool]
    words: str
    of_times: str
    opposite: str


_PLAINLY_COMPARED = {(str, str), *product((int, float, Share), repeat=2)}
RELATIONS = {
    "==": Relation(operator.eq, "is", "is", "!="),
    "!=": Relation(operator.ne, "is not", "is not", "=="),
    "<": Relation(operator.lt, "is under", "is before", ">="),
    "<=": Relation(operator.le, "is at most", "is not after", ">"),
    ">": Relation(operator.gt, "is over", "is after", "<="),
    ">=": Relation(operator.ge, "is at least", "is not before", "<"),
}


@dataclass(eq=False)
class Infix(Node):
    left: Node
    sign: str
    right: Node

    @property
    def parts(self) -> tuple[Node, ...]:
        return self.left, self.right

    def cel(self) -> str:
        return f"{self.left.inside(self.binding)} {self.sign} {self.right.inside(self.binding + 1)}"


class Compare(Infix):
    binding = Binding.RELATION
    kind = "true or false"

    def __init__(self, left: Node, sign: str, right: Node) -> None:
        super().__init__(left, sign, right)
        if left.kind:
            right.expect(left.kind)
        self._test = RELATIONS[sign].test

    def evaluate(self, scope: Scope) -> bool:
        try:
            one = self.left.evaluate(scope)
        except Uncounted as uncounted:
            return self._from_least(uncounted, scope)
        other = self.right.evaluate(scope)
        if (type(one), type(other)) in _PLAINLY_COMPARED:
            return self._test(one, other)
        try:
            if type(one) is Quantity and isinstance(self.right, Literal) and values.is_plain(other):
                return self._agreed(one, {self._test(reading, other) for reading in readings(one)})
            if type(other) is Quantity and isinstance(self.left, Literal) and values.is_plain(one):
                return self._agreed(other, {self._test(one, reading) for reading in readings(other)})
            if self.sign in ("==", "!="):
                return values.equal(one, other) == (self.sign == "==")
            return self._test(*values.ordered(one, other))
        except ValueError as error:
            raise self.unknown(error) from None

    def _agreed(self, value: Quantity, answers: set[bool]) -> bool:
        """A bare threshold does not say its unit, so it decides only where each likely unit gives one answer."""
        if len(answers) > 1:
            raise self.unknown(f'the value is {value}, and the threshold has no unit. Write it like number("{value}")')
        return answers.pop()

    def _from_least(self, uncounted: Uncounted, scope: Scope) -> bool:
        """A count that was cut off still decides, once what was seen is past the other side."""
        if uncounted.call is self.left and values.is_plain(other := self.right.evaluate(scope)):
            if uncounted.least > other or (uncounted.least == other and self.sign in (">=", "<")):
                return self._test(uncounted.least, other)
        raise uncounted

    def _worded(self, sign: str) -> str:
        if isinstance(self.left, Call) and self.right.cel() == "0" and sign in ("==", "!=", ">", "<="):
            if words := self.left.emptiness_words(sign in ("==", "<=")):
                return words
        relation = RELATIONS[sign]
        verb = relation.of_times if "a time" in (self.left.kind, self.right.kind) else relation.words
        return f"{self.left.words()} {verb} {self.right.words()}"

    def words(self) -> str:
        return self._worded(self.sign)

    def denial(self) -> str:
        return self._worded(RELATIONS[self.sign].opposite)


class In(Infix):
    binding = Binding.RELATION
    kind = "true or false"

    def evaluate(self, scope: Scope) -> bool:
        sought, holder = self.left.evaluate(scope), self.right.evaluate(scope)
        try:
            if isinstance(holder, list):
                found = values.among(sought, holder)
            elif isinstance(holder, dict) and isinstance(sought, str | int | float):
                found = values.among(sought, list(holder))
            else:
                raise ValueError("`in` needs a list, or a map and a key")
            if not found:
                require_whole(holder)
        except ValueError as error:
            raise self.unknown(error) from None
        return found

    def lacks_field(self, scope: Scope) -> bool:
        return self.right.lacks_field(scope)

    def _worded(self, some: str, among: str) -> str:
        if isinstance(self.right, Call) and (member := self.right.member_words()):
            return f"{some} {member} is {self.left.words()}"
        return (
            f"{self.left.words()} {among} {'one of' if isinstance(self.right, ListOf) else 'in'} {self.right.words()}"
        )

    def words(self) -> str:
        return self._worded("some", "is")

    def denial(self) -> str:
        return self._worded("no", "is not")

    def clues(self, scope: Scope) -> Iterator[Clue]:
        yield from self.left.clues(scope)
        sought = rf"\W*{re.escape(str(self.left.evaluate(scope)))}"
        for clue in self.right.clues(scope):
            is_field = isinstance(self.right, Call) and self.right.name == "values"
            yield replace(clue, pattern=clue.pattern + sought) if clue.pattern and is_field else clue


class Operation(NamedTuple):
    apply: Callable[[Any, Any], Any]
    words: str
    binding: Binding


OPERATIONS = {
    "+": Operation(values.add, "plus", Binding.SUM),
    "-": Operation(values.subtract, "minus", Binding.SUM),
    "*": Operation(values.multiply, "times", Binding.PRODUCT),
    "/": Operation(values.divide, "divided by", Binding.PRODUCT),
    "%": Operation(values.remainder, "modulo", Binding.PRODUCT),
}


class Arithmetic(Infix):
    @property
    def binding(self) -> Binding:
        return OPERATIONS[self.sign].binding

    @property
    def kind(self) -> Kind | None:
        if self.binding == Binding.PRODUCT:
            return "a number"
        kinds = self.left.kind, self.right.kind
        if kinds == ("a time", "a time"):
            return "a number"
        return "a time" if kinds == ("a time", "a number") else kinds[0] if kinds[0] == kinds[1] else None

    def evaluate(self, scope: Scope) -> Any:
        one, other = self.left.evaluate(scope), self.right.evaluate(scope)
        try:
            return OPERATIONS[self.sign].apply(one, other)
        except (ValueError, ArithmeticError) as error:
            raise self.unknown(error) from None

    def _as_template(self) -> str | None:
        """Names and texts that are joined, as in `<service>_state`."""
        pieces = []
        for part in self.parts:
            if isinstance(part, Arithmetic):
                pieces.append(part._as_template())
            elif isinstance(part, Literal):
                pieces.append(part.value if isinstance(part.value, str) else None)
            else:
                pieces.append(f"<{part.cel()}>" if isinstance(part, Reference) else None)
        joins_text = self.sign == "+" and not all(isinstance(part, Reference) for part in self.parts)
        return "".join(map(str, pieces)) if joins_text and None not in pieces else None

    def words(self) -> str:
        if template := self._as_template():
            return code(template)
        left, right = (f"({part.words()})" if part.binding < Binding.PREFIX else part.words() for part in self.parts)
        return f"{left} {OPERATIONS[self.sign].words} {right}"


@dataclass(eq=False)
class Negate(Node):
    operand: Node
    binding = Binding.PREFIX
    kind = "a number"

    @property
    def parts(self) -> tuple[Node, ...]:
        return (self.operand,)

    def evaluate(self, scope: Scope) -> Any:
        try:
            return values.multiply(self.operand.evaluate(scope), -1)
        except (ValueError, ArithmeticError) as error:
            raise self.unknown(error) from None

    def cel(self) -> str:
        text = self.operand.inside(Binding.MEMBER)
        return f"-({text})" if text[0].isdigit() else f"-{text}"
