"""The nightly check of active skills, on the latest cases that they never saw."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

from evolve.equivalents import columns_of
from evolve.prune import POOR_RATING
from evolve.report import Check
from replay.agreement import Ending, ending
from replay.gate import Scored, above, branch_records, unseen
from replay.recorded import Recording, on_each
from replay.window import Window
from skill_store.catalog.catalog import Catalog
from skill_store.concurrency.workers import Workers
from skill_store.settings import Settings
from skill_store.story.dispatch import Dispatcher
from skill_store.story.language import CallStep
from skill_store.story.skill import Skill
from skill_store.story.views import Path

LATEST = 20
DRIFT_CASES = 3
"""A change of output is believed once this many cases in a row show it."""
POOR_RATING_WEIGHT = 0.5
WRONG_COSTS = 10
"""A wrong answer costs about this many hand-overs."""
Shapes = dict[tuple[str, str], frozenset[Path]]
"""The columns of each output, by its tool and its step's name."""
_once = lru_cache(4096)(frozenset[Path])  # most outputs have the same columns, and can share them


class Tried(NamedTuple):
    """One skill alone, on one case."""

    ended: Ending
    shapes: Shapes
    disliked: bool
    """Whether someone rated its answer to this case poorly."""


def _try_each_alone(alone: list[Dispatcher], each: Recording) -> dict[str, Tried]:
    found = {}
    for name, attempt in (item for skill in alone for item in each.replay(skill).attempts.items()):
        shapes = {
            (step.tool, step.name): _once(frozenset(columns_of(output)))
            for step, call in attempt.trail
            if isinstance(step, CallStep) and call.args.keys() == step.args.keys()
            if (output := attempt.scope.get(step.name))
        }
        disliked = any(run.skill == name and (run.rating or 5) <= POOR_RATING for run in each.case.runs)
        if ended := ending(attempt, each.truth):
            found[name] = Tried(ended, shapes, disliked)
    return found


def try_alone(
    skills: Sequence[Skill], cases: Sequence[Recording], workers: Workers
) -> dict[str, dict[Recording, Tried]]:
    """For each skill, the cases whose question and inputs fit it, in their order."""
    alone = [Dispatcher([replace(skill, records=None)]) for skill in skills]
    by_skill: dict[str, dict[Recording, Tried]] = {skill.name: {} for skill in skills}
    results = on_each(workers, partial(_try_each_alone, alone), cases) if skills else ()
    for each, found in zip(cases, results, strict=False):
        for name, tried in found.items():
            by_skill[name][each] = tried
    return by_skill


def check(
    skill: Skill, tried: Mapping[Recording, Tried], catalog: Catalog, window: Window, settings: Settings, actor: str
) -> tuple[Check, list[Scored]]:
    """Rescore one skill, or withdraw it. The cases come latest first."""
    fresh = unseen(tried, catalog.version(skill.name, skill.digest).shaping)
    answered = [(each, tried[each].ended) for each in fresh if tried[each].ended.outcome in ("agree", "disagree")]
    latest = [item for n, item in enumerate(answered) if n < LATEST or window.holds(item[0])]
    agree = sum(ended.outcome == "agree" for _, ended in latest)
    report = Check(name=skill.name, agree=agree, disagree=len(latest) - agree)
    report.drift = list(_drift(each.shapes for each in tried.values()))
    reached = [ended for ended, *_ in tried.values() if ended.end != "not mine" or ended.reason.startswith("stuck")]
    stuck = len(reached) >= settings.gate.minimum and all(
        a.reason.startswith("stuck") for a in reached[: settings.gate.minimum]
    )
    if report.disagree > 1 and not above(agree, len(latest), settings.gate.threshold):
        why = f"it agrees on {agree} of its latest {len(latest)} unseen cases"
    elif stuck and report.drift:
        why = f"its latest cases are all stuck: {report.drift[0]}"
    else:
        catalog.rescore(skill, (skill.records or {}) | branch_records(answered, _doubts(answered, tried)), actor)
        return report, answered
    catalog.withdraw(skill, {each.id: each.fingerprint for each, *_ in latest}, actor, why)
    report.withdrawn = True
    return report, []


def _doubts(answered: Sequence[Scored], tried: Mapping[Recording, Tried]) -> dict[str, float]:
    poor = Counter(ended.branch for each, ended in answered if ended.branch and tried[each].disliked)
    return {branch: count * POOR_RATING_WEIGHT for branch, count in poor.items()}


def _drift(tried: Iterable[Shapes]) -> Iterator[str]:
    """Fields and columns that a tool used to return nearly always, and that its latest outputs all lack."""
    outputs = defaultdict(list)
    for found in tried:
        for call, columns in found.items():
            outputs[call].append(columns)
    for (tool, name), shapes in outputs.items():
        counts = Counter(column for shape in shapes for column in shape)
        lacking = {column: n for n, shape in reversed(list(enumerate(shapes))) for column in shape}
        gone = [
            ".".join(column)
            for column, n in sorted(lacking.items())
            if n >= DRIFT_CASES <= len(shapes) - n and counts[column] > 0.95 * (len(shapes) - n)
        ]
        if gone:
            yield f"{tool} ({name}) no longer returns {', '.join(gone[:5])}"


def tighter_threshold(checked: Sequence[tuple[Skill, list[Scored]]], settings: Settings) -> Iterator[str]:
    """Suggest a higher `min_confidence` where the answers under it cost more than handing them over would."""
    tallies: dict[float, Counter[str]] = defaultdict(Counter)
    for skill, answered in checked:
        for _, ended in answered:
            if ended.branch and (record := (skill.records or {}).get(ended.branch)):
                if settings.highway.min_confidence <= record.confidence < 1:
                    tallies[record.confidence][ended.outcome] += 1
    below: Counter[str] = Counter()
    best = 0, ""
    for level in sorted(tallies):
        below += tallies[level]
        if (gain := (WRONG_COSTS - 1) * below["disagree"] - below["agree"]) > best[0]:
            best = (
                gain,
                (
                    f"Raise highway.min_confidence to {min(1, round(level + 0.006, 2))}: "
                    f"it would have handed over {below['disagree']} wrong answers and {below['agree']} right ones."
                ),
            )
    if best[0]:
        yield best[1]
