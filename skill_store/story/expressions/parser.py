"""From CEL text to a tree. Every mistake that can be seen without running it raises ValueError."""

import math
from collections.abc import Callable
from typing import NoReturn

from skill_store.story.expressions.calls import Call
from skill_store.story.expressions.functions import FUNCTIONS, METHODS
from skill_store.story.expressions.logic import And, Choice, Not, Or
from skill_store.story.expressions.loops import LOOPS
from skill_store.story.expressions.node import Binding, Node
from skill_store.story.expressions.operators import OPERATIONS, RELATIONS, Arithmetic, Compare, In, Negate
from skill_store.story.expressions.spelling import KEYWORDS
from skill_store.story.expressions.terms import Has, Index, ListOf, Literal, MapOf, Select, Variable
from skill_store.story.expressions.tokens import Token, tokens, unquoted
from skill_store.story.expressions.values import TYPES, integer

MAX_LENGTH = 100_000
MAX_DEPTH = 50
_CONSTANTS = {"true": True, "false": False, "null": None, **TYPES}
_BINDINGS = dict.fromkeys([*RELATIONS, "in"], Binding.RELATION) | {
    sign: each.binding for sign, each in OPERATIONS.items()
}


class NoSuchFunction(ValueError):
    def __init__(self, name: str, known: list[str]) -> None:
        super().__init__(f"there is no function {name!r}")
        self.name, self.known = name, known


class Parser:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise ValueError(f"an expression may have {MAX_LENGTH} characters")
        self._tokens, self._place, self._depth = tokens(text), 0, 0
        self.joints: list[int] = []
        """Where each `&&` stands that is inside no bracket."""

    def whole(self) -> Node:
        node = self._expression()
        if self._next.kind != "end":
            self._fail()
        return node

    @property
    def _next(self) -> Token:
        return self._tokens[self._place]

    def _take(self) -> Token:
        if (token := self._next).kind == "end":
            self._fail()
        self._place += 1
        return token

    def _skip(self, sign: str) -> bool:
        found = self._next.text == sign
        self._place += found
        return found

    def _need(self, sign: str) -> None:
        if not self._skip(sign):
            self._fail(f", where {sign!r} should be")

    def _fail(self, where: str = "") -> NoReturn:
        raise ValueError(
            f"it ends too soon{where}"
            if self._next.kind == "end"
            else f"{self._next.text!r} does not belong here{where}"
        )

    def _bounded(self, node: Node) -> Node:
        if node.depth > MAX_DEPTH:
            raise ValueError(f"an expression may nest {MAX_DEPTH} deep")
        return node

    def _expression(self) -> Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise ValueError(f"an expression may nest {MAX_DEPTH} deep")
        node = self._either()
        if self._skip("?"):
            then = self._either()
            self._need(":")
            node = Choice(node, then, self._expression())
        self._depth -= 1
        return self._bounded(node)

    def _either(self) -> Node:
        sides = [self._both()]
        while self._skip("||"):
            sides.append(self._both())
        return Or(tuple(sides)) if sides[1:] else sides[0]

    def _both(self) -> Node:
        sides = [self._infix(Binding.RELATION)]
        while self._next.text == "&&":
            joint = self._take()
            if self._depth == 1:
                self.joints.append(joint.at)
            sides.append(self._infix(Binding.RELATION))
        return And(tuple(sides)) if sides[1:] else sides[0]

    def _infix(self, loosest: int) -> Node:
        node = self._prefixed()
        while (binding := _BINDINGS.get(self._next.text, Binding.CHOICE)) >= loosest:
            sign = self._take().text
            kind = In if sign == "in" else Compare if sign in RELATIONS else Arithmetic
            node = self._bounded(kind(node, sign, self._infix(binding + 1)))
        return node

    def _prefixed(self) -> Node:
        signs = []
        while self._next.text in ("!", "-"):
            signs.append(self._take().text)
        if signs[-1:] == ["-"] and self._next.kind in ("integer", "double"):
            node = self._members(self._number(signs.pop()))
        else:
            node = self._members(self._primary())
        for sign in reversed(signs):
            node = self._bounded(Not(node) if sign == "!" else Negate(node))
        return node

    def _members(self, node: Node) -> Node:
        while True:
            if self._skip("["):
                node = Index(node, self._expression())
                self._need("]")
            elif self._skip("."):
                if self._next.kind != "name":
                    self._fail(", where the name of a field should be")
                name = self._take().text
                node = self._method(node, name) if self._skip("(") else Select(node, name)
            else:
                return node
            self._bounded(node)

    def _method(self, holder: Node, name: str) -> Node:
        arguments = self._several(self._expression, ")")
        if name in LOOPS:
            if len(arguments) not in ((2, 3) if name == "map" else (2,)) or not isinstance(arguments[0], Variable):
                raise ValueError(f"{name}() takes a name and an expression, like {name}(n, n > 0)")
            return LOOPS[name](holder, arguments[0].name, arguments[0].at, arguments[1:])
        if name in FUNCTIONS and name not in METHODS:
            raise ValueError(f"write {name}(x, …), and not x.{name}(…)")
        if name not in METHODS:
            raise NoSuchFunction(name, [*METHODS, *LOOPS])
        return Call(name, METHODS[name], (holder, *arguments), as_method=True)

    def _function(self, name: str) -> Node:
        arguments = self._several(self._expression, ")")
        if name == "has":
            if len(arguments) != 1 or not isinstance(arguments[0], Select):
                raise ValueError("has() takes a field, like has(order.coupon)")
            return Has(arguments[0])
        if name not in FUNCTIONS:
            raise NoSuchFunction(name, list(FUNCTIONS))
        return Call(name, FUNCTIONS[name], arguments)

    def _primary(self) -> Node:
        if self._next.kind in ("integer", "double"):
            return self._number("")
        if self._next.kind == "string":
            return Literal(unquoted(self._take().text))
        if self._skip("("):
            node = self._expression()
            self._need(")")
            return node
        if self._skip("["):
            return ListOf(self._several(self._expression, "]"))
        if self._skip("{"):
            return MapOf(self._several(self._entry, "}"))
        if self._next.kind != "name":
            self._fail()
        token = self._take()
        if self._skip("("):
            return self._function(token.text)
        if token.text in _CONSTANTS:
            return Literal(_CONSTANTS[token.text])
        if token.text in KEYWORDS:
            raise ValueError(f"{token.text!r} is a reserved word")
        return Variable(token.text, token.at)

    def _number(self, sign: str) -> Node:
        token = self._take()
        if token.kind == "double":
            if math.isinf(value := float(sign + token.text)):
                raise ValueError(f"{token.text} is out of range")
            return Literal(value)
        digits = token.text.lower()
        return Literal(integer(int(sign + digits.removesuffix("u"), 16 if "x" in digits else 10), digits.endswith("u")))

    def _entry(self) -> tuple[Node, Node]:
        key = self._expression()
        self._need(":")
        return key, self._expression()

    def _several[T](self, one: Callable[[], T], closing: str) -> tuple[T, ...]:
        found = []
        while not self._skip(closing):
            found.append(one())
            if not self._skip(","):
                self._need(closing)
                break
        return tuple(found)
