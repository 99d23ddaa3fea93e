"""Replaying a skill on cases that it never saw, and marking each branch by what the experts said."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from replay.agreement import Outcome, attempt_outcome, is_true
from replay.recorded import Recording, on_each
from skill_store.cases.model import Conclusion, digest
from skill_store.concurrency.workers import Workers
from skill_store.story.attempt import Attempt, Look
from skill_store.story.dispatch import Dispatcher
from skill_store.story.expressions import Unknown, holds
from skill_store.story.skill import Skill


@dataclass(frozen=True)
class Turn:
    """Some cases, and the skill as it was learned without them."""

    skill: Skill
    cases: Sequence[Recording]


class Mark(NamedTuple):
    """One branch on one case in which its sign held and nothing ruled it out."""

    branch: str
    """Its key."""
    agrees: bool
    unchecked: frozenset[int] = frozenset()
    """The parts of its check, by their place, that the case did not record."""


class Marked(NamedTuple):
    """What one skill made of one case."""

    outcome: Outcome
    marks: tuple[Mark, ...]
    said: Conclusion | None
    """Its first wrong finding, or else its first."""
    reason: str
    missing: str | None
    """The tool whose call went unanswered."""


Scored = tuple[Recording, Marked]


def _unchecked(look: Look, attempt: Attempt) -> frozenset[int]:
    def is_unknown(condition: str) -> bool:
        with suppress(Unknown, KeyError):
            return look.row is not None or not holds(condition, attempt.scope)  # only the last row's scope is left
        return True

    return frozenset(place for place, condition in enumerate(look.branch.checks) if is_unknown(condition))


def marked(attempt: Attempt, case: Recording) -> Marked:
    marks: dict[str, Mark] = {}
    for finding in (each for first in attempt.findings for each in (first, *first.again)):
        key = finding.branch.key
        marks[key] = Mark(key, is_true(finding.conclusion, case.truths) and marks.get(key, Mark(key, True)).agrees)
    for look in attempt.looks:
        if look.check == "unknown" and look.missing and look.branch.key not in marks:
            agrees = any(truth["cause"] == look.branch.cause for truth in case.truths)
            marks[look.branch.key] = Mark(look.branch.key, agrees, _unchecked(look, attempt))
    said = sorted((finding.conclusion for finding in attempt.findings), key=lambda each: is_true(each, case.truths))
    outcome = attempt_outcome(attempt, case.truths)
    wanted = next((look.missing for look in attempt.looks if look.check == "unknown" and look.missing), attempt.missing)
    missing = wanted.tool if wanted and outcome == "unrecorded" else None
    return Marked(outcome, tuple(marks.values()), said[0] if said else None, attempt.reason, missing)


def _replayed(name: str, skills: Dispatcher, case: Recording) -> Marked | None:
    attempt = case.replay(skills).attempts.get(name)
    return marked(attempt, case) if attempt else None


def try_out(turn: Turn, name: str, catalog: Dispatcher, workers: Workers) -> list[Scored]:
    """Through the real dispatcher, with the catalog in place. Cases that the skill does not fit are left out."""
    skills = catalog.including(replace(turn.skill, name=name, records=None))
    results = on_each(workers, partial(_replayed, name, skills), turn.cases)
    return [(case, result) for case, result in zip(turn.cases, results, strict=True) if result]


def unseen(cases: Iterable[Recording], shaping: Mapping[str, str]) -> list[Recording]:
    """Without the cases that shaped a draft, their copies, and copies of each other."""
    shaped = set(shaping.values())
    kept: dict[tuple[str, str], Recording] = {}
    for case in cases:
        if case.truth and case.id not in shaping and case.fingerprint not in shaped:
            kept.setdefault((case.fingerprint, digest(case.truth)), case)
    return list(kept.values())
