"""The odds that two groups of wordings are one cause, by their evidence and by their words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from evolve.verdicts.evidence import Counts, Evidence, Floats
from evolve.verdicts.wording import Lexicon, Wording

Group = list[Wording]
MAX_SPEAKING = 30
"""A group's words are those of this many of its wordings, and of any with a code or a denial."""
MAX_CASES = 1500
"""This many cases tell which marks count."""
SAME_WORDS = 8.0
"""The log odds of one cause, for two wordings with the same terms."""
KIN = 0.45
"""Wordings less alike than this say nothing of which marks follow a cause."""


@dataclass
class Rivals:
    """Some groups, laid out to be compared with another all at once."""

    counts: Counts
    """A row for each group."""
    numbers: Counts
    """For each of the judge's wordings, its group's row; or one past the last."""


@dataclass(frozen=True)
class Odds:
    """Log odds, of one group being the same cause as each of its rivals."""

    by_evidence: Floats
    by_words: Floats
    told_apart: NDArray[np.bool_]

    @property
    def in_all(self) -> Floats:
        return self.by_evidence + self.by_words


def _speaking(group: Group) -> Group:
    return group[:MAX_SPEAKING] + [each for each in group[MAX_SPEAKING:] if each.is_particular][:MAX_SPEAKING]


class Judge:
    def __init__(self, groups: Sequence[Group], cases: int) -> None:
        """Only the wordings of these groups speak for a rival. `cases` is how many there are in all."""
        self._wordings = [each for group in groups for each in _speaking(group)]
        self._places = {wording: place for place, wording in enumerate(self._wordings)}
        self._compare, self._cases = cache(Lexicon(self._wordings).compare), cases
        kin = np.array([self._compare(wording).kin for wording in self._wordings])
        self._learn(kin * (kin >= KIN))

    def _learn(self, kin: Floats) -> None:
        in_turn = zip_longest(*([(place, seen) for seen in each.seen] for place, each in enumerate(self._wordings)))
        cases = [case for turn in in_turn for case in turn if case][:MAX_CASES]
        places = [place for place, _ in cases]
        evidence = self._evidence = Evidence([seen for _, seen in cases], kin[np.ix_(places, places)], 2 * self._cases)
        self._count = cache(lambda wording: evidence.count(wording.seen))

    def learn_from(self, groups: Sequence[Group]) -> None:
        """Groups tell better than words alone which marks follow a cause."""
        numbers = self.rivals(groups).numbers
        self._learn(np.equal.outer(numbers, numbers).astype(float))

    def count(self, group: Group) -> Counts:
        return np.asarray(sum(map(self._count, group)))

    def rivals(self, groups: Sequence[Group]) -> Rivals:
        numbers = np.full(len(self._wordings), len(groups))
        for number, group in enumerate(groups):
            numbers[[self._places[each] for each in group if each in self._places]] = number
        return Rivals(np.array([self.count(group) for group in groups]), numbers)

    def odds(self, group: Group, rivals: Rivals) -> Odds:
        """One clash of wordings tells two groups apart. Swapped words do where most of their wordings have them."""
        compared, size = list(map(self._compare, _speaking(group))), len(rivals.counts) + 1

        def by_rival(weights: Floats | None) -> Floats:
            return np.bincount(rivals.numbers, weights, size)[:-1].astype(float)

        alike = np.zeros(size)
        np.maximum.at(alike, rivals.numbers, np.max([each.alike for each in compared], axis=0))
        clashes = by_rival(np.mean([each.clashes for each in compared], axis=0))
        swaps = by_rival(np.mean([each.swaps for each in compared], axis=0))
        by_evidence = self._evidence.odds(self.count(group), rivals.counts)
        return Odds(by_evidence, SAME_WORDS * alike[:-1] ** 2, (clashes > 0) | (swaps > by_rival(None) / 2))
