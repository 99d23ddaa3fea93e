"""Ways to make a clean history more like a real one, and held-out cases less like the history."""

import random
import re
from collections.abc import Callable
from datetime import date, timedelta

from replay.window import Window
from skill_store.cases.model import Case, Run, Step

Change = Callable[[list[Case], Window, random.Random], list[Case]]


def traces_only(cases: list[Case], _: Window, rng: random.Random) -> list[Case]:
    """One run a case, and no call that it did not make."""
    return [case.model_copy(update={"recorded": [], "runs": rng.sample(case.runs, 1)}) for case in cases]


def noisy(cases: list[Case], window: Window, rng: random.Random) -> list[Case]:
    """Five detours and a timeout in each run, and one older verdict in twenty taken from another case."""

    def wandering(run: Run, case: Case) -> Run:
        failed = rng.choice(run.steps)
        first, *rest = run.steps
        for step in (
            *rng.sample(case.recorded, min(5, len(case.recorded))),
            Step(tool=failed.tool, args=failed.args, error="timeout"),
        ):
            rest.insert(rng.randint(0, len(rest)), step)
        return Run(steps=[first, *rest])

    def verdict(case: Case) -> object:
        return rng.choice(cases).expert if not window.holds(case) and rng.random() < 0.05 else case.expert

    return [
        case.model_copy(update={"runs": [wandering(run, case) for run in case.runs], "expert": verdict(case)})
        for case in cases
    ]


def shuffled(cases: list[Case], _: Window, rng: random.Random) -> list[Case]:
    """Every verdict belongs to another case."""
    verdicts = [case.expert for case in cases]
    rng.shuffle(verdicts)
    return [case.model_copy(update={"expert": verdict}) for case, verdict in zip(cases, verdicts, strict=True)]


def shuffled_window(cases: list[Case], window: Window, rng: random.Random) -> list[Case]:
    """Only the last week's verdicts do."""
    return [case for case in cases if not window.holds(case)] + shuffled(list(filter(window.holds, cases)), window, rng)


HISTORIES: dict[str, Change] = {
    "clean": lambda cases, *_: cases,
    "traces-only": traces_only,
    "noisy": noisy,
    "shuffled": shuffled,
    "shuffled-window": shuffled_window,
}


def renamed(case: Case, names: set[str]) -> Case:
    """Each name spelled with other letters, so that tables stay aligned; and each date 400 days later."""
    letters = str.maketrans("abcdefghijklmnopqrstuvwxyz", "ocdfighjuklmnpaqrstvewxzby")
    pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    text = re.sub(pattern, lambda match: match[0].translate(letters), case.model_dump_json(exclude_unset=True))
    text = re.sub(
        r"\b20\d\d-[01]\d-[0-3]\d", lambda match: str(date.fromisoformat(match[0]) + timedelta(days=400)), text
    )
    return Case.model_validate_json(text)
