"""Candidate conditions, each with the cases it holds in and a cost.

A cost is counted in cases: it is how many more cases a condition must explain to be believed. It is low for what
a person would point to, and high for what may well be chance.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from math import floor, log10
from operator import or_

from evolve.bits import Mask, members
from skill_store.text.words import stems

NEGATION = 0.7
AFFINITY = 0.3
"""Taken off for each word, up to two, that a condition shares with the name of the cause."""


@dataclass(eq=False)
class Condition:
    text: str
    holds: Mask
    cost: float
    words: str = ""
    """What it says, for comparing with the name of a cause."""
    opposite: str | None = None
    opposite_cost: float = 0
    positive: bool = True
    """Whether it finds something, rather than the lack of something."""
    measure: "Measure | None" = None
    at_least: bool = True
    line: str = ""

    def cost_for(self, cause: frozenset[str]) -> float:
        return max(0.1, self.cost - AFFINITY * min(2, len(cause & stems(self.words)))) if self.positive else self.cost

    def negated(self, known: Mask) -> "Condition":
        assert self.opposite
        return Condition(self.opposite, known & ~self.holds, self.opposite_cost, self.words, positive=False)


@dataclass(eq=False)
class Measure:
    """A number to put a threshold on. Where a case has several, any one may meet it."""

    template: str
    """With `<?>` in place of the comparison."""
    cost: float
    words: str
    low: dict[int, float] = field(default_factory=dict)
    high: dict[int, float] = field(default_factory=dict)

    def note(self, case: int, value: float) -> None:
        if abs(value) < 1e15:  # also leaves out NaN
            self.low[case] = min(value, self.low.get(case, value))
            self.high[case] = max(value, self.high.get(case, value))

    def side(self, at_least: bool) -> dict[int, float]:
        """Each case's value, negated for `at most`, so that both sides read as `at least`."""
        return self.high if at_least else self._negated

    @cached_property
    def _negated(self) -> dict[int, float]:
        return {case: -value for case, value in self.low.items()}

    @cached_property
    def _sorted(self) -> dict[bool, tuple[list[float], list[Mask]]]:
        found = {}
        for at_least in (True, False):
            ranked = sorted((value, case) for case, value in self.side(at_least).items())
            masks = list(accumulate((1 << case for _, case in reversed(ranked)), or_, initial=0))[::-1]
            found[at_least] = [value for value, _ in ranked], masks
        return found

    def condition(self, at_least: bool, cut: float) -> Condition:
        values, masks = self._sorted[at_least]
        shown = f"{(cut if at_least else -cut) + 0:.12g}"
        text = self.template.replace("<?>", f"{'>=' if at_least else '<='} {shown}")
        return Condition(text, masks[bisect_left(values, cut)], self.cost, self.words, measure=self, at_least=at_least)

    def cuts(self, wanted: Mask, shares: tuple[float, ...] = (0, 0.1, 0.25, 0.5)) -> Iterator[Condition]:
        """Thresholds that keep all of the wanted cases, or all but the lowest share of them."""
        cases = list(members(wanted))
        for at_least in (True, False):
            side = self.side(at_least)
            if values := sorted(side[case] for case in cases if case in side):
                for cut in sorted({values[min(len(values) - 1, -int(-share * len(values) // 1))] for share in shares}):
                    if cut > self._sorted[at_least][0][0]:
                        yield self.condition(at_least, cut)

    def settle(self, at_least: bool, inside: Mask, rivals: Mask) -> tuple[Condition, float]:
        """Move a threshold to a round number midway to the nearest rival. Also gives how clear the gap is, 0 to 1."""
        side = self.side(at_least)
        own = [side[case] for case in members(inside)]
        lowest = min(own)
        below = [side[case] for case in members(rivals) if case in side and side[case] < lowest]
        below = below or [value for value in side.values() if value < lowest]
        if not below:
            return self.condition(at_least, lowest), 0
        gap = lowest - max(below)
        if len(own) > 2 and lowest == max(own):  # a value that every case has exactly, such as a stock of 0
            return self.condition(at_least, lowest), 1 if lowest == 0 else gap / max(abs(lowest), gap)
        if gap == 1 and all(value.is_integer() for value in (*own, *below)):
            return self.condition(at_least, lowest), 1 if abs(lowest) <= 3 else 1 / abs(lowest)
        middle, digits = lowest - gap / 2, -floor(log10(gap)) - 1
        while abs(round(middle, digits) - middle) > gap * 0.4:
            digits += 1
        return self.condition(at_least, round(middle, digits)), gap / max(abs(lowest), abs(lowest - gap), gap)
