"""A piece of evidence: a condition, and the examples in which it holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal, Protocol

from evolve.generalize.survey import Read
from evolve.induce.layout import Mask
from skill_store.story.expressions import Unknown, parse
from skill_store.text.times import now
from skill_store.text.words import stems

Kind = Literal["relation", "value", "threshold", "absence"]


@dataclass(frozen=True)
class Output:
    """One read's output, one row or one input, across the examples that have it."""

    expression: str
    values: dict[int, Any]
    known: Mask
    reads: frozenset[Read]
    """All that must be read to have it."""
    on_row: bool = False


@dataclass(frozen=True)
class Evidence:
    text: str
    """The condition, as a Story has it."""
    kind: Kind
    holds: Mask
    known: Mask
    """Where it is true or false. Elsewhere a call was not recorded, or a field is absent."""
    reads: frozenset[Read]
    words: str
    """What it says, for comparing with the name of a cause."""
    about: str
    """The field or line that it is about. A rule says one thing of each."""
    line: str = ""
    """The whole line, of which a phrase is part."""
    roughness: float = 0
    """What is added to its cost because it reads badly, or its threshold lies in a narrow gap."""
    on_row: bool = False
    """Whether it needs only the row, and so can choose among rows with no call."""
    opposite: str = ""
    differs: str = ""
    """For a phrase: that the output says something else. An empty one lacks the phrase too, and shows nothing."""
    lacked: str = ""
    """The value that it says a field does not have."""

    @cached_property
    def stems(self) -> frozenset[str]:
        """Of its words, less those of its own calls, which are bound to be in their outputs."""
        return stems(self.words).difference(*(read.stems for read in self.reads))

    @cached_property
    def is_echo(self) -> bool:
        """Whether it only repeats what its own call searched for, and so says no more than that something was found."""
        said = self.words.partition(' "')[2].rstrip('"') or self.words
        return " " in said and any(said in str(read.calls[0].args) for read in self.reads)

    @property
    def negation(self) -> str:
        return self.opposite or f"!({self.text})"


@dataclass(frozen=True)
class Wanted:
    """What evidence is sought for."""

    cause: str
    examples: Mask
    teaching: Mask
    """Nothing outside these may shape a threshold or a wording."""
    share: float = 1 / 3
    """Evidence must hold in this share of those wanted examples in which it is known."""

    def served_by(self, holds: Mask, known: Mask) -> bool:
        count = (holds & self.examples).bit_count()
        return count > 0 and count >= self.share * (known & self.examples).bit_count()


class Offer(Protocol):
    """Evidence of one kind."""

    def evidence(self, wanted: Wanted) -> Iterator[Evidence]: ...


@dataclass(frozen=True)
class Fixed:
    """Evidence that is the same whatever it is wanted for."""

    found: list[Evidence]

    def evidence(self, wanted: Wanted) -> Iterator[Evidence]:
        return (each for each in self.found if wanted.served_by(each.holds, each.known))


@lru_cache(65536)
def value_of(expression: str, text: str) -> Any:
    """What a Story would make of a text, which the expression calls `x`. None where that is unknown."""
    try:
        return parse(expression).evaluate({"x": text, "time": now()})
    except Unknown:
        return None
