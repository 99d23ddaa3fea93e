"""The acceptance rule for a fix. One that is not proved is left out of its Story, whose diagnosis stands."""

from collections.abc import Mapping
from dataclasses import replace
from math import comb
from typing import NamedTuple

from replay.gate.judge import Gated
from replay.gate.verdict import Count
from skill_store.settings import GateSettings
from skill_store.story.proved import without_unproved
from skill_store.story.record import FixRecord
from skill_store.story.skill import with_story

MIN_WORKED = 2
"""A write needs this many unseen cases in which it worked. One may have come right by itself."""


class Tried(NamedTuple):
    """How a fix did in the cases that it was learned without."""

    unseen: Count
    in_window: Count


def by_blind_choice(picked: Count, among: Count) -> float:
    """The chance that as many runs, picked blindly from these, would hold as many that agree."""
    ways = (
        comb(among.agree, right) * comb(among.disagree, picked.total - right)
        for right in range(picked.agree, picked.total + 1)
    )
    return sum(ways) / comb(among.total, picked.total)


def why_no_fix(tried: Tried, settings: GateSettings) -> str | None:
    for count, which in ((tried.unseen, "unseen cases"), (tried.in_window, "cases in the window")):
        if count.total and not count.above(settings.threshold):
            return f"its fix worked in {count.agree} of {count.total} {which}"
    if tried.unseen.agree < MIN_WORKED:
        return f"its fix was seen to work in {tried.unseen.agree} unseen cases, and needs {MIN_WORKED}"
    return None


def with_proved_fixes(gated: Gated, tried: Mapping[str, Tried], settings: GateSettings) -> Gated:
    """`tried` is by the key of each fix's branch."""
    if not tried:
        return gated
    skill, records = gated.skill, gated.skill.records or {}
    unproved = {key: reason for key, own in tried.items() if (reason := why_no_fix(own, settings))}
    proved = {key: FixRecord(*own.unseen) for key, own in tried.items() if key in records and key not in unproved}
    every = [branch.key for branch in skill.story.branches.values()]
    skill = with_story(skill, without_unproved(skill.story, every, unproved))
    skill = replace(skill, records={key: replace(record, fix=proved.get(key)) for key, record in records.items()})
    counts = {key: (record.worked, record.failed) for key, record in proved.items()}
    return replace(gated, skill=skill, report=gated.report.model_copy(update={"fixes": counts, "why_no_fix": unproved}))
