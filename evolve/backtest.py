"""Playing a history night by night: each day is answered by the catalog of the night before."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from evolve.fixes.upkeep import apart
from evolve.merge import Merger
from evolve.night import night
from replay.agreement import outcome
from replay.gate.repair_trial import try_on
from replay.gate.submit import dispatcher
from replay.history import MAX_JUDGED, OLDER_PER_CAUSE
from replay.moments import JudgedRun, judged_runs
from replay.recorded import Recording, on_each
from replay.window import Window
from skill_store.concurrency.workers import ALONE, Workers
from skill_store.settings import Settings
from skill_store.story.dispatch import Dispatcher
from skill_store.tools.actions import Actions
from skill_store.tools.calls import Args
from skill_store.workspace import Workspace


@dataclass(frozen=True)
class Day:
    date: date
    cases: int
    answered: int
    agree: int
    disagree: int
    calls_saved: float
    """The calls of the runs that Highway's answers replace, less all that Highway made."""
    skills: int
    merged: tuple[str, ...]
    """On the night before."""
    fixes: int = 0
    """The answered cases for which Highway would have proposed a fix."""


class _Score(NamedTuple):
    outcome: str
    calls_saved: float
    has_fix: bool


class _TakenForReads(Actions):
    """A backtest runs nothing live, so it need not wait for anyone to confirm a tool."""

    def unconfirmed(self, tool: str, args: Args) -> bool:
        return False


def _still_of_use(cases: list[Recording], window: Window) -> list[Recording]:
    """What that night would have loaded, and the cases whose verdict is yet to come. Latest first."""
    older: Counter[str] = Counter()
    kept = []
    for each in sorted(cases, key=lambda each: (each.latest, each.id), reverse=True):
        assert each.truth and each.latest
        older[each.truth["cause"]] += each.latest < window.start
        if older[each.truth["cause"]] <= OLDER_PER_CAUSE:
            kept.append(each)
    return kept


def _score(skills: Dispatcher, each: Recording) -> _Score:
    answer = each.replay(skills)
    result, runs = outcome(answer, each.truths), len(each.case.runs)
    replaced = len(list(each.case.calls())) / runs if runs and result in ("agree", "answered") else 0
    fixes = (found.record.fix for found in answer.kept if found.finding.writes)
    return _Score(result, replaced - len(answer.calls), any(not fix or not fix.withdrawn for fix in fixes))


def _score_repair(skills: Dispatcher, run: JudgedRun) -> _Score:
    """As at the gate. No calls count as saved: what Highway would read after its own writes was never recorded."""
    trials = {skill: try_on(run, skill, skills) for skill in skills.skills if skills.skills[skill].story.goals}
    marks = [mark for trial in trials.values() if trial.found for mark in trial.marks]
    found = [skills.skills[skill].story.by_key[key] for skill, trial in trials.items() for key in trial.found]
    result = "declined" if not found else "answered" if not marks else "agree" if all(marks) else "disagree"
    return _Score(result, 0, any(branch.conclude.fix for branch in found))


def _scores(skills: Dispatcher, today: list[Recording], judged: list[Recording], workers: Workers) -> list[_Score]:
    """`judged` are the cases so far that have no known cause, today's among them."""
    fixing = any(skill.story.goals for skill in skills.skills.values())
    runs = {run.case: run for run in judged_runs(judged) if run.case in today} if fixing else {}
    diagnosed = on_each(workers, partial(_score, skills), (case for case in today if case not in runs))
    return [*diagnosed, *(_score_repair(skills, run) for run in runs.values())]


def backtest(
    cases: Iterable[Recording], settings: Settings, actions: Actions, every: int = 1, workers: Workers = ALONE
) -> Iterator[Day]:
    """The cases come oldest first. It starts from an empty catalog, and runs a night each `every` days."""
    settings = settings.model_copy(update={"gate": settings.gate.model_copy(update={"hold_merges": False})})
    actions = _TakenForReads(actions.by_tool.values())
    days = groupby(cases, lambda each: each.question.time.replace(hour=0, minute=0, second=0, microsecond=0))
    with tempfile.TemporaryDirectory() as folder:
        catalog, last = Workspace(Path(folder), "default").catalog, None
        past, judged = list[Recording](), list[Recording]()
        for start, group in days:
            merged: list[str] = []
            window = Window(start - timedelta(microseconds=1), settings.gate.window_days)
            past, judged = _still_of_use(past, window), judged[-MAX_JUDGED:]
            known, runs = (
                [each for each in own if each.latest and each.latest <= window.end] for own in (past, judged)
            )
            if any(map(window.holds, (*known, *runs))) and (not last or (start - last).days >= every):
                merger = Merger(catalog, known, window, settings, actions, workers=workers, judged=runs)
                merged, last = night(merger).merged, start
            skills, today = dispatcher(catalog, settings), list(group)
            labelled = apart((each for each in today if each.latest), catalog)
            past, judged = past + labelled.diagnosed, judged + labelled.judged
            scores = _scores(skills, today, judged, workers)
            tally, saved = Counter(score.outcome for score in scores), sum(score.calls_saved for score in scores)
            answered = tally["agree"] + tally["disagree"] + tally["answered"]
            yield Day(
                start.date(),
                len(today),
                answered,
                tally["agree"],
                tally["disagree"],
                round(float(saved), 1),
                len(skills.skills),
                tuple(merged),
                sum(score.has_fix for score in scores),
            )
