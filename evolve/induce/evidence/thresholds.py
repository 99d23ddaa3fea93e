"""Numbers, and the round thresholds that lie in the gaps between them."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from math import ceil, floor, log10
from operator import or_

from evolve.induce.evidence.base import Evidence, Output, Wanted
from evolve.induce.layout import Mask, mask_of, members
from skill_store.story.expressions import quoted

OUTLIERS = (0, 0.15, 0.4)
"""A threshold is tried that leaves out each of these shares of the wanted examples."""
NARROW_GAP = 0.8
"""The roughness of a threshold with no room on either side."""


def roundest(above: float, up_to: float) -> float:
    """The roundest number that is over the first and no more than the second, and well clear of both if it can be."""
    margin = (up_to - above) / 10
    low, high = above + margin, up_to - margin
    if low <= 0 <= high:
        return 0
    for power in range(floor(log10(max(abs(low), abs(high)))), -12, -1):
        for step in (10.0 ** (power + 1), 5 * 10.0**power, 10.0**power):
            if fitting := range(ceil(low / step), floor(high / step) + 1):
                return round(fitting[len(fitting) // 2] * step, 12)
    return up_to


class _Side:
    """One direction of a measure. For `at most` the values are negated, so that both read as `at least`."""

    def __init__(self, values: dict[int, float]) -> None:
        self.values = values
        at: dict[float, Mask] = {}
        for bit, value in values.items():
            at[value] = at.get(value, 0) | 1 << bit
        self.levels = sorted(at)
        self.at_level = [at[level] for level in self.levels]
        self.from_level = [*accumulate(reversed(self.at_level), or_, initial=0)][::-1]

    def at_least(self, cut: float) -> Mask:
        return self.from_level[bisect_left(self.levels, cut)]

    def below(self, value: float, among: Mask) -> float | None:
        places = range(bisect_left(self.levels, value) - 1, -1, -1)
        return next((self.levels[place] for place in places if self.at_level[place] & among), None)


@dataclass
class Measure:
    """A number to put a threshold on. Where an example has several, any one may meet it."""

    output: Output
    expression: str
    values: Mapping[int, Sequence[float]]
    words: str
    several: bool = False
    """Whether the expression gives a list."""
    unit: str = ""
    line: str = ""
    roughness: float = 0

    @cached_property
    def _sides(self) -> dict[int, _Side]:
        return {
            sign: _Side({bit: max(sign * value for value in held) for bit, held in self.values.items() if held})
            for sign in (1, -1)
        }

    @cached_property
    def _known(self) -> Mask:
        return self.output.known if self.several else mask_of(self.values)

    def _condition(self, sign: str, cut: float) -> str:
        shown = f"{cut + 0:.12g}"
        limit = f"number({quoted(shown + self.unit)})" if self.unit else shown
        return f"{self.expression}.exists(n, n {sign} {limit})" if self.several else f"{self.expression} {sign} {limit}"

    def evidence(self, wanted: Wanted) -> Iterator[Evidence]:
        examples = list(members(wanted.examples & self._known))
        for direction, side in self._sides.items():
            own = sorted(side.values[bit] for bit in examples if bit in side.values)
            for lowest in sorted({own[int(share * len(own))] for share in OUTLIERS}) if own else ():
                if (rival := side.below(lowest, wanted.teaching)) is None:
                    continue
                is_count = lowest - rival == 1 and lowest.is_integer()
                alike = len(own) > 2 and lowest == own[-1]  # every case has it exactly, such as a stock of 0
                cut = lowest if is_count or alike else roundest(rival, lowest)
                gap = 1 if is_count and abs(lowest) <= 10 else (lowest - rival) / max(abs(lowest), abs(rival))
                signs = (">=", "<") if direction > 0 else ("<=", ">")
                if wanted.served_by(holds := side.at_least(cut), self._known):
                    yield Evidence(
                        self._condition(signs[0], direction * cut),
                        "threshold",
                        holds,
                        self._known,
                        self.output.reads,
                        self.words,
                        f"{self.expression} {signs[0]}",
                        self.line,
                        self.roughness + NARROW_GAP * max(0, 1 - 2 * gap),
                        self.output.on_row,
                        "" if self.several else self._condition(signs[1], direction * cut),
                    )
