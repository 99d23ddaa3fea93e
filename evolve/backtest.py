"""Playing a history night by night: each day is answered by the catalog of the night before."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from itertools import groupby
from pathlib import Path

from evolve.merge import Merger
from evolve.night import night
from replay.agreement import outcome
from replay.gate.submit import dispatcher
from replay.history import OLDER_PER_CAUSE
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


def _score(skills: Dispatcher, each: Recording) -> tuple[str, float]:
    """The outcome, and the calls saved."""
    answer = each.replay(skills)
    result, runs = outcome(answer, each.truths), len(each.case.runs)
    replaced = len(list(each.case.calls())) / runs if runs and result in ("agree", "answered") else 0
    return result, replaced - len(answer.calls)


def backtest(
    cases: Iterable[Recording], settings: Settings, actions: Actions, every: int = 1, workers: Workers = ALONE
) -> Iterator[Day]:
    """The cases come oldest first. It starts from an empty catalog, and runs a night each `every` days."""
    settings = settings.model_copy(update={"gate": settings.gate.model_copy(update={"hold_merges": False})})
    actions = _TakenForReads(actions.by_tool.values())
    days = groupby(cases, lambda each: each.question.time.replace(hour=0, minute=0, second=0, microsecond=0))
    with tempfile.TemporaryDirectory() as folder:
        catalog, last, past = Workspace(Path(folder), "default").catalog, None, list[Recording]()
        for start, group in days:
            merged: list[str] = []
            window = Window(start - timedelta(microseconds=1), settings.gate.window_days)
            past = _still_of_use(past, window)
            known = [each for each in past if each.latest and each.latest <= window.end]
            if any(map(window.holds, known)) and (not last or (start - last).days >= every):
                merged, last = night(Merger(catalog, known, window, settings, actions, workers=workers)).merged, start
            skills, today = dispatcher(catalog, settings), list(group)
            scores = list(on_each(workers, partial(_score, skills), today))
            tally, saved = Counter(result for result, _ in scores), sum(calls for _, calls in scores)
            past += (each for each in today if each.truth and each.latest)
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
            )
