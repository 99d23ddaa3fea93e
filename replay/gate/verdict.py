"""The acceptance rule: when a draft passes, and when one of its branches is proved."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import exp, lgamma, log
from typing import Literal, NamedTuple

from replay.agreement import interval
from replay.gate.trial import Mark, Marked
from skill_store.settings import GateSettings

LUCK = 0.02
"""A learned branch beats chance if guessing its cause would do as well less often than this."""
Verdict = Literal["pass", "fail", "wait"]


class Count(NamedTuple):
    agree: int = 0
    disagree: int = 0

    @classmethod
    def of(cls, agreements: Iterable[bool]) -> Count:
        listed = list(agreements)
        return cls(sum(listed), len(listed) - sum(listed))

    @property
    def total(self) -> int:
        return self.agree + self.disagree

    def above(self, threshold: float) -> bool:
        return self.agree > Fraction(str(threshold)) * self.total


def counted(marks: Sequence[Sequence[Mark]], threshold: float) -> Count:
    """Each member holds one case's marks. A check that nobody made counts neither for nor against.

    So the cases that lack one are counted only where the signs are right by themselves: adding a check to a skill must
    never make it harder to prove than leaving it out.
    """
    by_sign = Count.of(all(mark.agrees for mark in own) for own in marks if own)
    checked = ([mark for mark in own if not mark.unchecked] for own in marks)
    return by_sign if by_sign.above(threshold) else Count.of(all(mark.agrees for mark in own) for own in checked if own)


@dataclass(frozen=True)
class Standing:
    """What replay found of a whole draft."""

    window: Sequence[Marked]
    older: Sequence[Marked]
    """Latest first. They count only while the window is short of answers."""
    regressions: int
    unconfirmed: Sequence[str]
    """The tools that it calls which nobody has said only read."""

    def deciding(self, settings: GateSettings) -> list[Marked]:
        deciding = list(self.window)
        for case in self.older:
            if counted([each.marks for each in deciding], settings.threshold).total >= settings.minimum:
                break
            deciding.append(case)
        return deciding


def decide(standing: Standing, settings: GateSettings) -> tuple[Verdict, list[str]]:
    bar, deciding = f"{settings.threshold:.0%}", standing.deciding(settings)
    window, count = (
        counted([case.marks for case in cases], settings.threshold) for cases in (standing.window, deciding)
    )
    failures: list[str] = []
    waits: list[str] = []
    for each, which in ((count, "unseen cases"), (window, "cases in the window")):
        if each.total and not each.above(settings.threshold) and not failures:
            share = f"{each.agree / each.total:.0%}"
            failures.append(f"it agrees on {each.agree} of {each.total} {which} ({share}), and needs more than {bar}")
    if standing.regressions:
        failures.append(f"{standing.regressions} cases that the catalog has right would be wrong")
    if count.total < settings.minimum:
        lacking = sum(bool(case.missing) for case in deciding)
        waits.append(
            f"it answers {count.total} unseen cases, and needs {settings.minimum}"
            + f"; {lacking} more lack a recording of a call that it makes" * bool(lacking)
        )
    elif settings.require_lower_bound and (low := interval(count.agree, count.total)[0]) <= settings.threshold:
        waits.append(f"its interval starts at {low:.0%}, and needs more cases to clear {bar}")
    if tools := standing.unconfirmed:
        command = "skillway tools confirm " + " ".join(f"--read {tool}" for tool in tools)
        waits.append(
            f"nobody has said that {' and '.join(tools)} only read{'s' * (len(tools) == 1)}. If so, run `{command}`"
        )
    if failures or waits:
        return ("fail", failures) if failures else ("wait", waits)
    return "pass", [f"it agrees on {count.agree} of {count.total} unseen cases ({count.agree / count.total:.0%})"]


def _by_luck(count: Count, share: float) -> float:
    """The chance of agreeing this often or more by guessing a cause that this share of cases have."""
    if not 0 < share < 1:
        return share
    total = count.total
    ways = (
        lgamma(total + 1)
        - lgamma(right + 1)
        - lgamma(total - right + 1)
        + right * log(share)
        + (total - right) * log(1 - share)
        for right in range(count.agree, total + 1)
    )
    return sum(map(exp, ways))


def why_unproved(marks: Sequence[Mark], share: float, learned: bool, settings: GateSettings) -> str | None:
    """From a branch's marks on unseen cases. `share` is that of its cause among the cases that reach the skill.

    A learned rule is the best of thousands, so it must beat chance clearly. A person's need only not fall short of it.
    """
    count, agreeing = counted([[mark] for mark in marks], settings.threshold), [mark for mark in marks if mark.agrees]
    if not agreeing or not count.total:
        return "no unseen case has proved it"
    if frozenset.intersection(*(mark.unchecked for mark in agreeing)):
        return "no unseen case recorded its check"
    if not count.above(settings.threshold):
        return f"it agrees on {count.agree} of {count.total} unseen cases"
    if _by_luck(count, share) > LUCK if learned else count.agree < share * count.total:
        return f"{count.agree} of {count.total} is no better than chance, as {share:.0%} of cases have its cause"
    return None
