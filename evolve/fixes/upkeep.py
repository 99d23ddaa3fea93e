"""The nightly check of skills that fix tickets, on the latest judged runs that they never saw."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from evolve.report import Check
from evolve.upkeep import AUTHOR, LATEST
from replay.gate.repair_trial import Trial, try_on
from replay.gate.verdict import Count
from replay.moments import JudgedRun, judged
from replay.recorded import Recording
from skill_store.catalog.catalog import Catalog
from skill_store.settings import GateSettings
from skill_store.story.dispatch import Dispatcher
from skill_store.story.record import FixRecord, cause_of
from skill_store.story.skill import Skill


class Labelled(NamedTuple):
    diagnosed: list[Recording]
    judged: list[Recording]
    """They have no known cause, and runs that were marked correct or wrong."""


def apart(cases: Iterable[Recording], catalog: Catalog) -> Labelled:
    """A finding that a skill named for itself is no known cause, though its run was marked correct."""
    stored = (catalog.stored(catalog.version(entry.name)) for entry in catalog.entries())
    fixing, labelled = {skill.name for skill in stored if skill.story.goals}, Labelled([], [])
    for case in cases:
        is_own_word = (
            fixing and not isinstance(case.case.expert, dict) and any(r.skill in fixing for r in case.case.runs)
        )
        if case.truth and not is_own_word:
            labelled.diagnosed.append(case)
        elif judged(case):
            labelled.judged.append(case)
    return labelled


def _has_gone_wrong(marks: Iterable[bool | None], settings: GateSettings) -> bool:
    """As for a diagnosis: two wrong, which take its latest runs to the threshold or under."""
    count = Count.of([mark for mark in marks if mark is not None][:LATEST])
    return count.disagree > 1 and not count.above(settings.threshold)


def _check(skill: Skill, trials: Sequence[Trial], catalog: Catalog, settings: GateSettings) -> Check:
    count = Count.of([all(trial.marks) for trial in trials if trial.marks][:LATEST])
    report, records = Check(name=skill.name, agree=count.agree, disagree=count.disagree), dict(skill.records or {})
    wrong_claims = _has_gone_wrong((trial.goal_agrees for trial in trials), settings)
    for key, record in records.items():
        # With no proved goal a Story writes nothing, even if it is pinned.
        if wrong_claims or _has_gone_wrong((trial.branches.get(key) for trial in trials), settings):
            fix = record.fix or FixRecord()
            if skill.story.by_key[key].conclude.fix and not fix.withdrawn:
                records[key] = replace(record, fix=replace(fix, withdrawn=True))
                report.stopped.append(cause_of(key))
    pinned = catalog.entry(skill.name).pinned
    why = "its goal no longer agrees with the verdicts"
    if wrong_claims and not pinned:
        catalog.withdraw(skill, {}, AUTHOR, why)
        return report.model_copy(update={"withdrawn": True})
    if pinned and report.stopped:
        report.alert = f"{skill.name} is pinned, and has gone wrong: it no longer fixes {', '.join(report.stopped)}."
    catalog.rescore(skill, records, AUTHOR)
    return report


def check_repairs(catalog: Catalog, runs: Sequence[JudgedRun], settings: GateSettings) -> list[Check]:
    """A fix that has gone wrong is withdrawn, and the rest stay. A goal that has gone wrong takes the skill with it."""
    checks = []
    for skill in (skill for skill in catalog.active() if skill.story.goals and runs):
        shaping, alone = catalog.version(skill.name, skill.digest).shaping, Dispatcher([replace(skill, records=None)])
        trials = [try_on(run, skill.name, alone) for run in reversed(runs) if run.case.id not in shaping]
        checks.append(_check(skill, trials, catalog, settings))
    return checks
