"""Dealing the cases into turns, before anything is learned. Each turn's cases are held out while the rest teach."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from replay.recorded import Recording
from replay.window import Window

WINDOW = 0
"""The turn that holds the window's cases."""
MAX_TURNS = 5
"""Older weeks share turns, so that a long history does not multiply the night."""
MAX_LESSONS = 200
"""A cause is learned from this many cases at most, the latest, so that a busy week does not slow induction."""
THIN = 5
"""A cause lends cases to another turn if holding one turn out would leave it fewer than this, and under half."""


@dataclass(frozen=True)
class Split:
    turn_of: dict[Recording, int]
    """Each case, oldest first. Of several copies of one incident, only the first is here."""
    teaching: list[Recording]
    """The cases that may be learned from."""

    @property
    def turns(self) -> list[int]:
        return sorted({WINDOW, *self.turn_of.values()})

    def held_out(self, turn: int) -> list[Recording]:
        """Latest first."""
        return [case for case, own in reversed(self.turn_of.items()) if own == turn]


def _week(case: Recording, window: Window) -> int:
    assert case.latest
    if window.holds(case):
        return WINDOW
    return 1 + int((window.start - case.latest) / timedelta(window.days)) % (MAX_TURNS - 1)


def _spread(cases: list[Recording], turn_of: dict[Recording, int]) -> None:
    """Where nearly all of a cause's cases fall in one turn, as on a first day, move the earlier half to another."""
    turns = [turn_of[case] for case in cases]
    fullest = max(sorted(set(turns)), key=turns.count)
    crowded = [case for case in cases if turn_of[case] == fullest]
    if len(cases) - len(crowded) < min(THIN, len(cases) // 2):
        for case in crowded[: len(crowded) - (len(cases) + 1) // 2]:
            turn_of[case] = fullest % (MAX_TURNS - 1) + 1


def split(cases: Sequence[Recording], window: Window) -> Split:
    """It goes by date and by cause alone, never by how a rule does on a case."""
    originals: dict[tuple[str, str], Recording] = {}
    by_cause: dict[str, list[Recording]] = defaultdict(list)
    for case in sorted(cases, key=lambda case: (case.latest, case.id)):
        cause = case.truths[0]["cause"]
        if originals.setdefault((case.fingerprint, cause), case) is case:
            by_cause[cause].append(case)
    turn_of = {case: _week(case, window) for case in originals.values()}
    teaching: set[Recording] = set()
    for own in by_cause.values():
        _spread(own, turn_of)
        teaching.update([case for case in own if turn_of[case] != WINDOW][-MAX_LESSONS // 2 :])
        teaching.update([case for case in own if turn_of[case] == WINDOW][-MAX_LESSONS // 2 :])
    return Split(turn_of, [case for case in turn_of if case in teaching])
