"""Literals, variables, and the fields and members inside them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from skill_store.story.expressions.clues import Clue, field_pattern, shown
from skill_store.story.expressions.node import Binding, Kind, Node, Scope
from skill_store.story.expressions.spelling import quoted
from skill_store.story.expressions.values import Type, Uint, is_plain
from skill_store.story.views.gaps import is_error, listing
from skill_store.text.markup import code

GIVEN = ("question", "time")
"""The variables that every Story has."""


@dataclass(eq=False)
class Literal(Node):
    value: Any

    @property
    def binding(self) -> Binding:
        return Binding.PREFIX if is_plain(self.value) and math.copysign(1, self.value) < 0 else Binding.MEMBER

    @property
    def kind(self) -> Kind | None:
        if isinstance(self.value, bool):
            return "true or false"
        return "a number" if is_plain(self.value) else "text" if isinstance(self.value, str) else None

    def evaluate(self, scope: Scope) -> Any:
        return self.value

    def cel(self) -> str:
        if isinstance(self.value, bytes):
            return 'b"' + "".join(rf"\x{byte:02x}" for byte in self.value) + '"'
        if isinstance(self.value, Uint):
            return f"{self.value:d}u"
        return str(self.value) if isinstance(self.value, Type) else quoted(self.value)

    def words(self) -> str:
        if self.value == "":
            return "empty"
        return (
            code(self.value) if isinstance(self.value, str) else self.cel() if is_plain(self.value) else super().words()
        )


class Reference(Node):
    """A variable, or something inside one. It is its own evidence."""

    @property
    def key(self) -> str | None:
        """The name of the field that it ends in."""
        return None

    def claim(self) -> str:
        return f"{self.words()} is true"

    def denial(self) -> str:
        return f"{self.words()} is false"

    def clues(self, scope: Scope) -> Iterator[Clue]:
        if self.cel() not in GIVEN:
            yield Clue(
                self.source, f"{self.cel()} = {shown(self.evaluate(scope))}", self.key and field_pattern(self.key)
            )


@dataclass(eq=False)
class Variable(Reference):
    name: str
    at: int

    @property
    def kind(self) -> Kind | None:
        return "a time" if self.name == "time" else None

    def evaluate(self, scope: Scope) -> Any:
        try:
            return scope[self.name]
        except KeyError:
            raise self.unknown("has no value") from None

    def cel(self) -> str:
        return self.name

    def words(self) -> str:
        return {"time": "the case's time", "question": "the question"}.get(self.name) or code(self.name)

    def free(self) -> Iterator[tuple[str, int | None]]:
        yield self.name, self.at


def _member(node: Node, holder: dict[Any, Any], key: Any) -> Any:
    if key not in holder:
        raise node.unknown("the output is an error" if is_error(holder) else f"there is no field {quoted(str(key))}")
    held = holder[key]
    return listing(held, holder) if type(held) is list else held


@dataclass(eq=False)
class Select(Reference):
    holder: Node
    name: str

    @property
    def parts(self) -> tuple[Node, ...]:
        return (self.holder,)

    @property
    def key(self) -> str:
        return self.name

    def evaluate(self, scope: Scope) -> Any:
        if not isinstance(holder := self.holder.evaluate(scope), dict):
            raise self.unknown(f"{self.holder.cel()} has no fields")
        if (held := holder.get(self.name)) is not None and type(held) is not list:
            return held
        return _member(self, holder, self.name)

    def cel(self) -> str:
        return f"{self.holder.inside(Binding.MEMBER)}.{self.name}"


@dataclass(eq=False)
class Index(Reference):
    holder: Node
    place: Node

    @property
    def parts(self) -> tuple[Node, ...]:
        return self.holder, self.place

    @property
    def key(self) -> str | None:
        return self.place.value if isinstance(self.place, Literal) and isinstance(self.place.value, str) else None

    def evaluate(self, scope: Scope) -> Any:
        holder, place = self.holder.evaluate(scope), self.place.evaluate(scope)
        if isinstance(holder, dict) and isinstance(place, str | int | float):
            return _member(self, holder, place)
        if isinstance(holder, list) and is_plain(place) and 0 <= place < len(holder) and place == int(place):
            return holder[int(place)]
        raise self.unknown("there is no such member")

    def cel(self) -> str:
        return f"{self.holder.inside(Binding.MEMBER)}[{self.place.cel()}]"


@dataclass(eq=False)
class Has(Node):
    """The one way to ask whether a field is there."""

    field: Select
    kind = "true or false"

    @property
    def parts(self) -> tuple[Node, ...]:
        return (self.field,)

    def evaluate(self, scope: Scope) -> bool:
        if not isinstance(holder := self.field.holder.evaluate(scope), dict):
            raise self.unknown(f"{self.field.holder.cel()} has no fields")
        if self.field.name in holder:
            return True
        if is_error(holder):
            raise self.unknown("the output is an error")
        return False

    def cel(self) -> str:
        return f"has({self.field.cel()})"

    def words(self) -> str:
        return f"{self.field.holder.words()} has {code(self.field.name)}"

    def denial(self) -> str:
        return f"{self.field.holder.words()} has no {code(self.field.name)}"

    def clues(self, scope: Scope) -> Iterator[Clue]:
        if self.evaluate(scope):
            yield from self.field.clues(scope)
        else:
            yield Clue(self.source, f"{self.field.cel()} is absent")


@dataclass(eq=False)
class ListOf(Node):
    members: tuple[Node, ...]
    kind = "a list"

    @property
    def parts(self) -> tuple[Node, ...]:
        return self.members

    def evaluate(self, scope: Scope) -> list[Any]:
        return [member.evaluate(scope) for member in self.members]

    def cel(self) -> str:
        return f"[{', '.join(member.cel() for member in self.members)}]"

    def words(self) -> str:
        return ", ".join(member.words() for member in self.members) or "empty"


@dataclass(eq=False)
class MapOf(Node):
    entries: tuple[tuple[Node, Node], ...]
    kind = "a map"

    @property
    def parts(self) -> tuple[Node, ...]:
        return tuple(part for entry in self.entries for part in entry)

    def evaluate(self, scope: Scope) -> dict[Any, Any]:
        made = {}
        for key, held in self.entries:
            if not isinstance(name := key.evaluate(scope), str | int) or name in made:
                raise self.unknown("each key must be text or an integer, and come once")
            made[name] = held.evaluate(scope)
        return made

    def cel(self) -> str:
        return "{" + ", ".join(f"{key.inside(Binding.OR)}: {held.cel()}" for key, held in self.entries) + "}"
