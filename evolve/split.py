"""Setting the gate's cases aside, before anything is learned."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from replay.recorded import Recording
from replay.window import Window

THIN = 5
"""A cause with fewer cases than this to learn from borrows from the window."""
MAX_LESSONS = 200
"""A cause is learned from this many cases at most, the latest, so that a busy week does not slow induction."""


@dataclass(frozen=True)
class Split:
    learning: list[Recording]
    window: list[Recording]
    older: list[Recording]
    """Held out to fill the window's counts, latest first."""


def split(cases: Sequence[Recording], window: Window, shaping: Mapping[str, str], hold: Collection[str] = ()) -> Split:
    """`shaping` cases can no longer be evidence, so they are learned from. Those in `hold` are kept for the gate."""
    shaped = set(shaping.values())
    by_cause: dict[str, list[Recording]] = defaultdict(list)
    for each in sorted(cases, key=lambda each: (each.latest, each.id)):
        assert each.truth
        by_cause[each.truth["cause"]].append(each)
    held: list[Recording] = []
    for group in by_cause.values():
        free = [each for each in group if each.id not in shaping and each.fingerprint not in shaped]
        recent = sum(window.holds(each) for each in free)
        if len(group) - recent < THIN:
            lendable = len(group) - max(THIN, min(len(group) // 2, MAX_LESSONS))
            recent = min(recent, max(lendable, len(group) // 4))
        count = max(recent, len(group) > 1)
        held += [each for n, each in enumerate(reversed(free)) if n < count or each.id in hold]
    held.sort(key=lambda each: (each.latest, each.id), reverse=True)
    held_ids, held_copies = {each.id for each in held}, {each.fingerprint for each in held}
    learning: list[Recording] = []
    for _, group in sorted(by_cause.items()):
        lessons: dict[str, Recording] = {}
        for each in group:
            # A copy of a held case would disqualify it; one that is in the window is itself evidence, not a lesson.
            if each.id not in held_ids and not (each.fingerprint in held_copies and window.holds(each)):
                lessons.setdefault(each.fingerprint, each)
        learning += list(lessons.values())[-MAX_LESSONS:]
    recent_cases = [each for each in held if window.holds(each)]
    return Split(learning, recent_cases, [each for each in held if not window.holds(each)])
