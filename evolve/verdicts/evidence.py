"""How far the cases of two groups saw the same, as the log odds that they have one cause.

Most marks follow the investigator or the day, and not the cause. Those that count are the ones which kindred cases
share more than chance would have it. Each is taken for a coin whose bias depends on the cause: a beta-binomial.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evolve.verdicts.marks import Mark, Seen
from skill_store.text.words import is_alarming

Floats = NDArray[np.float64]
Counts = NDArray[np.intp]
MAX_CANDIDATES = 4000
MAX_MARKS = 400
# How far a mark follows the cause, from 0 to 1:
LEAST = 0.2
"""Below this it is ignored."""
MOST = 0.9
"""None is trusted more."""
IF_ALARMING = 0.5
"""What is assumed of an alarming phrase. Any other mark is assumed not to follow it."""
ASSUMPTION_CASES = 2
"""That assumption weighs as much as this many cases."""
# Two causes may share many marks, while one clear difference tells them apart:
AMPLE = 3.0
"""Past these log odds, further shared marks add less and less."""
IF_SAME = 1.5
"""The log odds that are added where they saw just the same. Among few causes, no mark is rare enough without."""
CLEAR = 0.8
"""A difference is clear if the shares of cases with the mark differ by this much."""
IF_CLEAR, IF_UNCLEAR = 0.7, 0.15
"""The weight of a difference. It is below 1, since a case also lacks a mark where nobody looked."""
SHARPLY = 4
"""The power that turns a share or a correlation into a weight, which is small unless that is near 1."""


def _holding(cases: Sequence[Seen], places: dict[Mark, int]) -> Floats:
    """A row for each case, with 1 under each mark that it has."""
    table = np.zeros((len(cases), len(places)))
    for row, seen in enumerate(cases):
        table[row, [places[mark] for mark in seen if mark in places]] = 1
    return table


def _following(holding: Floats, kin: Floats, assumed: Floats) -> Floats:
    """For each mark, how much likelier than chance the kin of a case with it are to have it too."""
    kin = kin * (1 - np.eye(len(kin)))
    kin /= np.maximum(1, kin.sum(1, keepdims=True))
    chance = (holding.sum(0) - 1) / (len(holding) - 1)
    trials, shared = kin.sum(1) @ holding, (holding * (kin @ holding)).sum(0)
    beyond_chance = (shared - chance * trials) / (1 - chance)
    return np.asarray((beyond_chance + ASSUMPTION_CASES * assumed) / (trials + ASSUMPTION_CASES))


def _telling(cases: Sequence[Seen], kin: Floats) -> dict[Mark, float]:
    """The marks that follow the cause most, and how far. Of those that the very same cases have, one is kept."""
    held = Counter(mark for seen in cases for mark in seen)
    marks = sorted((mark for mark in held if 1 < held[mark] < len(cases)), key=lambda mark: (-held[mark], mark))
    places = {mark: place for place, mark in enumerate(marks[:MAX_CANDIDATES])}
    holding = _holding(cases, places)
    assumed = np.array([IF_ALARMING * (mark.is_shown and is_alarming(" ".join(mark.words))) for mark in places])
    following = _following(holding, kin, assumed).round(6)
    by_holders: dict[bytes, int] = {}
    for place in np.argsort(-following, kind="stable"):
        if following[place] >= LEAST:
            by_holders.setdefault(holding[:, place].astype(bool).tobytes(), int(place))
    return {marks[place]: min(MOST, following[place]) for place in list(by_holders.values())[:MAX_MARKS]}


def _log_rising(start: Floats, steps: int) -> Floats:
    """Row n has the log of start * (start + 1) * ..., with n factors."""
    return np.vstack([np.zeros_like(start), np.log(start + np.arange(steps)[:, None]).cumsum(0)])


class Evidence:
    def __init__(self, cases: Sequence[Seen], kin: Floats, most_cases: int) -> None:
        """`kin` says, from 0 to 1, how likely each two cases are to have one cause. No group passes `most_cases`."""
        telling = _telling(cases, kin)
        self._places = {mark: place for place, mark in enumerate(telling)}
        holding, following = _holding(cases, self._places), np.array(list(telling.values()))
        self._shares = holding.sum(0) / max(1, len(cases))
        # The words of one line come and go together, so they divide one mark's weight among them.
        together = np.atleast_2d(np.corrcoef(holding, rowvar=False)) if telling else np.zeros((0, 0))
        self._weights = 1 / (np.maximum(0, together) ** SHARPLY).sum(1)
        firmness = (1 - following) / following
        self._with = _log_rising(self._shares * firmness, most_cases)
        self._without = _log_rising((1 - self._shares) * firmness, most_cases)
        self._either = _log_rising(firmness, most_cases)

    def count(self, cases: Sequence[Seen]) -> Counts:
        """How many of these cases have each mark; and last, how many cases there are."""
        return np.append(_holding(cases, self._places).sum(0), len(cases)).astype(np.intp)

    def _log_chance(self, counts: Counts) -> Floats:
        having, cases, marks = counts[..., :-1], counts[..., -1:], np.arange(len(self._places))
        return np.asarray(self._with[having, marks] + self._without[cases - having, marks] - self._either[cases, marks])

    def _overlap(self, one: Counts, others: Counts) -> Floats:
        """From 0 to 1: of the marks that either has, how much both have."""
        either = np.maximum(shares(one), shares(others)) @ self._weights
        return np.asarray(np.minimum(shares(one), shares(others)) @ self._weights / np.where(either, either, 1))

    def odds(self, one: Counts, others: Counts) -> Floats:
        """For each of the others, the log odds of one cause against two. That both lack a mark says nothing."""
        both = one + others
        by_mark = self._log_chance(both) - self._log_chance(one) - self._log_chance(others)
        by_mark *= (both[:, :-1] > 0) * self._weights
        agreement = AMPLE * np.log1p(np.maximum(by_mark, 0).sum(1) / AMPLE)
        agreement += IF_SAME * self._overlap(one, others) ** SHARPLY
        clarity = np.where(np.abs(shares(one) - shares(others)) >= CLEAR, IF_CLEAR, IF_UNCLEAR)
        rarity = (1 - self._shares) ** SHARPLY  # a common mark is more often a habit than the sign of one cause
        return np.asarray(agreement + (np.minimum(by_mark, 0) * clarity * rarity).sum(1))


def shares(counts: Counts) -> Floats:
    """Of the cases, the share that have each mark."""
    return np.asarray(counts[..., :-1] / np.maximum(1, counts[..., -1:]))
