"""Playing a history night by night: each day is answered by the catalog of the night before."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path

from evolve.night import Night
from replay.agreement import outcome
from replay.history import OLDER_PER_CAUSE
from replay.recorded import Recording
from replay.submit import dispatcher
from replay.window import Window
from skill_store.settings import Settings
from skill_store.tools.actions import Actions
from skill_store.workers import ALONE, Workers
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


def _known(cases: Sequence[Recording], window: Window) -> list[Recording]:
    """What that night would have loaded, latest first."""
    older: Counter[str] = Counter()
    known = []
    for each in cases:
        if each.truth and each.latest and each.latest <= window.end:
            older[each.truth["cause"]] += not window.holds(each)
            if older[each.truth["cause"]] <= OLDER_PER_CAUSE:
                known.append(each)
    return known


def backtest(
    cases: Sequence[Recording], settings: Settings, actions: Actions, every: int = 1, workers: Workers = ALONE
) -> Iterator[Day]:
    """It starts from an empty catalog, and stores nothing. A night is run each `every` days."""
    latest_first = sorted(cases, key=lambda each: (each.latest or each.question.time, each.id), reverse=True)
    settings = settings.model_copy(update={"gate": settings.gate.model_copy(update={"hold_merges": False})})
    days: dict[datetime, list[Recording]] = {}
    for each in sorted(cases, key=lambda each: each.question.time):
        days.setdefault(each.question.time.replace(hour=0, minute=0, second=0, microsecond=0), []).append(each)
    with tempfile.TemporaryDirectory() as folder:
        catalog, last = Workspace(Path(folder), "default").catalog, None
        for start, today in days.items():
            merged: list[str] = []
            window = Window(start - timedelta(microseconds=1), settings.gate.window_days)
            known = _known(latest_first, window)
            if any(window.holds(each) for each in known) and (not last or (start - last).days >= every):
                merged, last = Night(catalog, known, window, settings, actions, workers=workers).run().merged, start
            skills = dispatcher(catalog, settings)
            tally: Counter[str] = Counter()
            saved = 0.0
            for each in today:
                answer = each.replay(skills)
                tally[result := outcome(answer, each.truth)] += 1
                runs = len(each.case.runs)
                saved += (len(list(each.case.calls())) / runs if runs and result in ("agree", "answered") else 0) - len(
                    answer.calls
                )
            answered = tally["agree"] + tally["disagree"] + tally["answered"]
            yield Day(
                start.date(),
                len(today),
                answered,
                tally["agree"],
                tally["disagree"],
                round(saved, 1),
                len(skills.skills),
                tuple(merged),
            )
