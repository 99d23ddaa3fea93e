"""The nightly check of active skills, on the latest cases that they never saw."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

from evolve import probation
from evolve.generalize.outputs import columns_of
from evolve.prune import POOR_RATING
from evolve.report import Check
from replay.gate.records import Marks, by_branch, record_of, right_cases
from replay.gate.strain import Strain
from replay.gate.trial import Marked, Scored, marked, unseen
from replay.gate.verdict import Count, counted
from replay.recorded import Recording, on_each
from replay.window import Window
from skill_store.catalog.catalog import Catalog
from skill_store.catalog.version import Version
from skill_store.concurrency.workers import Workers
from skill_store.settings import Settings
from skill_store.story.dispatch import Dispatcher
from skill_store.story.language import CallStep
from skill_store.story.record import Record, cause_of
from skill_store.story.skill import Skill
from skill_store.story.views import Path
from skill_store.text.times import parse_time
from skill_store.tools.actions import Actions

AUTHOR = "night"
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

    result: Marked
    stuck: bool | None
    """Whether an output was not as the Story expects. None where the case is not the skill's, or lacks its calls."""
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
        unreadable = attempt.reason.startswith("stuck") or any(
            look.unchecked and not look.missing for look in attempt.looks
        )
        reached = unreadable or (attempt.end != "not mine" and bool(shapes))
        found[name] = Tried(
            marked(attempt, each), unreadable and not attempt.findings if reached else None, shapes, disliked
        )
    return found


def _try_alone(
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


def _not_yet_counted(cases: Iterable[Recording], version: Version) -> list[Recording]:
    """Those that neither shaped it nor were counted at its gate, unless their verdict has changed since."""
    judged, until = set(version.judged), version.judged_until and parse_time(version.judged_until)
    return [
        case
        for case in unseen(cases, version.shaping)
        if case.id not in judged or (until and case.latest and case.latest > until)
    ]


class _Upkeep:
    """One active skill. Its cases come latest first."""

    def __init__(
        self, skill: Skill, version: Version, tried: Mapping[Recording, Tried], window: Window, settings: Settings
    ) -> None:
        self.skill, self.version, self.tried, self.window, self.settings = skill, version, tried, window, settings.gate
        self.fresh = [(case, tried[case].result) for case in _not_yet_counted(tried, version)]

    def on_probation(self, shaping: Mapping[str, str]) -> Iterator[tuple[str, Marks, Record]]:
        """Each such branch's key, marks and new record. `shaping` are the cases that its author had read."""
        skill, known = self.skill, self.skill.records or {}
        marks = by_branch((case, self.tried[case].result) for case in unseen(self.tried, shaping))
        names = probation.names_in_verdicts(skill, list(self.tried))
        for branch in skill.story.branches.values():
            if known.get(key := branch.key, Record()).probation:
                own = probation.as_called(marks[key], names.get(key), skill, branch)
                record = probation.reviewed(known[key], own, names.get(key), self.settings)
                is_weak = record.proved and not self._bears_strain(key, own)
                yield key, own, replace(record, probation=True) if is_weak else record

    def latest(self, marks: Marks) -> Count:
        recent = (mark for place, (case, mark) in enumerate(marks) if place < LATEST or self.window.holds(case))
        return counted([[mark] for mark in recent], self.settings.threshold)

    def record(self, key: str, marks: Marks) -> Record:
        """One wrong answer lowers a branch's confidence. Two that take it to the threshold or under withdraw it."""
        threshold, known = self.settings.threshold, (self.skill.records or {}).get(key, Record())
        at_gate = self.version.gate.branches.get(key) if self.version.gate and self.version.judged_until else None
        since, latest = counted([[mark] for _, mark in marks], threshold), self.latest(marks)
        count = Count(since.agree + at_gate[0], since.disagree + at_gate[1]) if at_gate else since
        count = Count(count.agree, count.disagree + known.refuted)
        record = record_of(count, marks, POOR_RATING_WEIGHT * sum(self.tried[case].disliked for case, _ in marks))
        record = replace(
            record, cases=record.cases or known.cases, remedy=record.remedy or known.remedy, vouched=known.vouched
        )
        record = replace(record, called=known.called, refuted=known.refuted, fix=known.fix)
        gone_wrong = latest.disagree > 1 and not latest.above(threshold)
        unproved = not known.confidence and not (
            count.above(threshold) and since.agree and self._bears_strain(key, marks)
        )
        return replace(record, confidence=0, vouched=False) if gone_wrong or unproved else record

    def _bears_strain(self, key: str, marks: Marks) -> bool:
        return not Strain(self.skill, list(self.tried)).weakness(key, right_cases(marks))

    def is_stuck(self) -> bool:
        stuck = [each.stuck for each in self.tried.values() if each.stuck is not None]
        return len(stuck) >= self.settings.minimum and all(stuck[: self.settings.minimum])


def _writes(skill: Skill, actions: Actions) -> list[str]:
    return sorted({call.tool for call in skill.story.sample_calls if actions.writes(call.tool, call.args)})


def _why_withdraw(upkeep: _Upkeep, report: Check, records: Mapping[str, Record], writes: list[str]) -> str | None:
    if writes:
        return f"it was learned with {' and '.join(writes)} taken for a read"
    if report.stopped and not any(record.confidence or record.stopped for record in records.values()):
        return f"it agrees on {report.agree} of its latest {report.agree + report.disagree} unseen cases"
    if report.drift and upkeep.is_stuck():
        return f"its latest cases are all stuck: {report.drift[0]}"
    return None


def _pinned_alert(report: Check, why: str | None) -> str | None:
    stopped = report.stopped and f"its branches for {', '.join(report.stopped)} now hand over"
    wrong = "; ".join(each for each in (why, stopped) if each)
    return f"{report.name} is pinned, and has gone wrong: {wrong}." if wrong else None


def _check(upkeep: _Upkeep, catalog: Catalog, actions: Actions) -> Check:
    """Rescore each branch, and withdraw those that have gone wrong. The rest stay."""
    skill, known, marks = upkeep.skill, upkeep.skill.records or {}, by_branch(upkeep.fresh)
    marks = {key: own for key, own in marks.items() if not known.get(key, Record()).stopped}
    records = known | {key: upkeep.record(key, own) for key, own in marks.items()}
    if skill.on_probation:
        adopted = [version for version in catalog.versions(skill.name) if version.probation]
        for key, own, record in upkeep.on_probation(adopted[-1].shaping):
            marks[key], records[key] = own, record
    latest = [upkeep.latest(own) for own in marks.values()]
    report = Check(
        name=skill.name, agree=sum(count.agree for count in latest), disagree=sum(count.disagree for count in latest)
    )
    report.drift = list(_drift(each.shapes for each in upkeep.tried.values()))
    report.stopped = sorted(cause_of(key) for key in known if known[key].confidence and not records[key].confidence)
    writes = [] if upkeep.version.by_person else _writes(skill, actions)
    why = _why_withdraw(upkeep, report, records, writes)
    if catalog.entry(skill.name).pinned:
        report.alert = _pinned_alert(report, why)
        why = why if writes else None  # a pin keeps a skill that has gone wrong, but not one that writes
    if not why:
        catalog.rescore(skill, records, AUTHOR)
        return report
    catalog.withdraw(
        skill, {case.id: case.fingerprint for own in marks.values() for case, _ in own[:LATEST]}, AUTHOR, why
    )
    report.withdrawn = True
    return report


def check_active(
    catalog: Catalog, cases: Sequence[Recording], window: Window, settings: Settings, actions: Actions, workers: Workers
) -> tuple[list[Check], list[str]]:
    """Each active skill's report, and any advice. The cases come latest first."""
    # One that was learned from runs with no known cause has its own names for what it finds, which no verdict uses.
    skills = [skill for skill in catalog.active() if not skill.story.goals or catalog.version(skill.name).by_person]
    tried = _try_alone(skills, cases, workers)
    upkeeps = [
        _Upkeep(skill, catalog.version(skill.name, skill.digest), tried[skill.name], window, settings)
        for skill in skills
    ]
    checks = [_check(upkeep, catalog, actions) for upkeep in upkeeps]
    kept = (upkeep for upkeep, check in zip(upkeeps, checks, strict=True) if not check.withdrawn)
    rescored = [(catalog.skill(upkeep.skill.name, upkeep.skill.digest), upkeep.fresh) for upkeep in kept]
    before = {skill.name: skill for skill in skills}
    news = [line for skill, _ in rescored for line in probation.changes(before[skill.name], skill.records or {})]
    return checks, [*news, *_tighter_threshold(rescored, settings)]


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


def _tighter_threshold(checked: Sequence[tuple[Skill, list[Scored]]], settings: Settings) -> Iterator[str]:
    """Suggest a higher `min_confidence` where the answers under it cost more than handing them over would."""
    tallies: dict[float, Counter[str]] = defaultdict(Counter)
    for skill, answered in checked:
        for mark in (mark for _, result in answered for mark in result.marks if not mark.unchecked):
            record = (skill.records or {}).get(mark.branch, Record())
            if record.proved and settings.highway.min_confidence <= record.confidence:
                tallies[record.confidence]["agree" if mark.agrees else "disagree"] += 1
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
