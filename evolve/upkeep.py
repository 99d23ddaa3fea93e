"""The nightly check of active skills, on the latest cases that they never saw."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from evolve.equivalents import columns_of
from evolve.prune import POOR_RATING
from evolve.report import Check
from replay.agreement import attempt_outcome
from replay.gate import Scored, above, branch_records, unseen
from replay.recorded import Recording
from replay.window import Window
from skill_store.catalog.catalog import Catalog
from skill_store.settings import Settings
from skill_store.story.dispatch import Dispatcher
from skill_store.story.language import CallStep
from skill_store.story.skill import Skill

LATEST = 20
DRIFT_CASES = 3
"""A change of output is believed once this many cases in a row show it."""
POOR_RATING_WEIGHT = 0.5
WRONG_COSTS = 10
"""A wrong answer costs about this many hand-overs."""


def check(
    skill: Skill, catalog: Catalog, cases: Sequence[Recording], window: Window, settings: Settings, actor: str
) -> tuple[Check, list[Scored]]:
    """Rescore one skill, or withdraw it. `cases` come latest first."""
    alone = Dispatcher([replace(skill, records=None)])
    tried = [(each, attempt) for each in cases if (attempt := each.replay(alone).attempts.get(skill.name))]
    fresh = {id(each) for each in unseen(cases, catalog.version(skill.name, skill.digest).shaping)}
    scored = [(each, attempt, attempt_outcome(attempt, each.truth)) for each, attempt in tried if id(each) in fresh]
    answered = [item for item in scored if item[2] in ("agree", "disagree")]
    latest = [item for n, item in enumerate(answered) if n < LATEST or window.holds(item[0].case)]
    agree = sum(result == "agree" for *_, result in latest)
    report = Check(name=skill.name, agree=agree, disagree=len(latest) - agree)
    report.drift = list(_drift([(each, attempt, "declined") for each, attempt in tried]))
    reached = [attempt for _, attempt in tried if attempt.end != "not mine" or attempt.reason.startswith("stuck")]
    stuck = len(reached) >= settings.gate.minimum and all(
        a.reason.startswith("stuck") for a in reached[: settings.gate.minimum]
    )
    if report.disagree > 1 and not above(agree, len(latest), settings.gate.threshold):
        why = f"it agrees on {agree} of its latest {len(latest)} unseen cases"
    elif stuck and report.drift:
        why = f"its latest cases are all stuck: {report.drift[0]}"
    else:
        catalog.rescore(skill, (skill.records or {}) | branch_records(answered, _doubts(skill, answered)), actor)
        return report, answered
    catalog.withdraw(skill, {each.case.id: each.fingerprint for each, *_ in latest}, actor, why)
    report.withdrawn = True
    return report, []


def _doubts(skill: Skill, answered: Sequence[Scored]) -> dict[str, float]:
    doubts: dict[str, float] = defaultdict(float)
    for each, attempt, _ in answered:
        if attempt.branch and any(
            run.skill == skill.name and (run.rating or 5) <= POOR_RATING for run in each.case.runs
        ):
            doubts[attempt.branch.key] += POOR_RATING_WEIGHT
    return doubts


def _drift(tried: Sequence[Scored]) -> Iterator[str]:
    """Fields and columns that a tool used to return nearly always, and that its latest outputs all lack."""
    outputs = defaultdict(list)
    for _, attempt, _ in tried:
        for step, call in attempt.trail:
            if (
                isinstance(step, CallStep)
                and call.args.keys() == step.args.keys()
                and (output := attempt.scope[step.name])
            ):
                outputs[step.tool, step.name].append(columns_of(output))
    for (tool, name), shapes in outputs.items():
        gone = []
        for column in sorted(set().union(*shapes)):
            lacking = next(n for n, shape in enumerate(shapes) if column in shape)
            before = shapes[lacking:]
            if lacking >= DRIFT_CASES <= len(before) and sum(column in shape for shape in before) > 0.95 * len(before):
                gone.append(".".join(column))
        if gone:
            yield f"{tool} ({name}) no longer returns {', '.join(gone[:5])}"


def tighter_threshold(checked: Sequence[tuple[Skill, list[Scored]]], settings: Settings) -> Iterator[str]:
    """Suggest a higher `min_confidence` where the answers under it cost more than handing them over would."""
    tallies: dict[float, Counter[str]] = defaultdict(Counter)
    for skill, answered in checked:
        for _, attempt, result in answered:
            if attempt.branch and (record := (skill.records or {}).get(attempt.branch.key)):
                if settings.highway.min_confidence <= record.confidence < 1:
                    tallies[record.confidence][result] += 1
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
