"""How many held-out incidents one night's skills diagnose, with no model, beside two baselines on the same split.

    uv run --group bench python -m bench.accuracy CASES [--tools tools.json] [--only clean unknown-causes]

CASES is a case file, or a checkout of Cloud-OpsBench. Each fourth of it is held out in turn, without its runs.
"""

import argparse
import gc
import multiprocessing
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

from bench import cloud_opsbench
from bench.histories import HISTORIES, renamed
from evolve.merge import Merger
from evolve.night import night
from replay.gate.submit import dispatcher
from replay.recorded import Recording
from replay.window import Window
from skill_store.cases.model import Case, Conclusion, agrees
from skill_store.importers.case_file import strictly
from skill_store.settings import Settings
from skill_store.story.dispatch import Dispatcher
from skill_store.tools.actions import Actions, read_tools_list
from skill_store.workspace import Workspace

FOLDS = 4
UNKNOWN = "unknown-causes"
Scores = dict[str, Counter[str]]
_cases: list[Case] = []
_actions = Actions()


def _night(history: Sequence[Recording], window: Window) -> Dispatcher:
    with tempfile.TemporaryDirectory() as folder:
        catalog = Workspace(folder).catalog
        latest_first = sorted(history, key=lambda case: case.question.time, reverse=True)
        night(Merger(catalog, latest_first, window, Settings(), _actions))
        return dispatcher(catalog, Settings())


def _score(tally: Counter[str], case: Case, said: Conclusion | None, calls: int) -> None:
    assert case.truth
    tally.update(cases=1, calls=calls, cause=int(bool(said and said["cause"] == case.truth["cause"])))
    tally["handed over" if not said else "right" if agrees(said, case.truth) else "wrong"] += 1


def _trial(job: tuple[str, int | str]) -> Scores:
    kind, part = job
    last = max(case.time for case in _cases if case.time)
    window = Window(
        last.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1), Settings().gate.window_days
    )
    out = [case.expert["cause"] == part if kind == UNKNOWN else n % FOLDS == part for n, case in enumerate(_cases)]
    held_out = [case.model_copy(update={"runs": []}) for case, held in zip(_cases, out, strict=True) if held]
    kept = [case for case, held in zip(_cases, out, strict=True) if not held]
    history = [
        Recording(case, _actions) for case in HISTORIES.get(kind, HISTORIES["clean"])(kept, window, random.Random(part))
    ]
    skills, sets = _night(history, window), {f"Skillway, {kind}": held_out}
    if kind == "clean":
        names = {
            case.expert["object"].removeprefix("app/") for case in _cases if case.expert["object"].startswith("app/")
        }
        sets["Skillway, clean; names and dates changed"] = [renamed(case, names) for case in held_out]
    scores: Scores = defaultdict(Counter)
    for label, cases in sets.items():
        for case in cases:
            answer = Recording(case, _actions).replay(skills)
            _score(scores[label], case, answer.conclusion, len(answer.calls))
    if kind == "clean":
        from bench.baselines import Baselines

        plain = Baselines(history)
        for label, diagnose in (
            ("Most similar past case, clean", plain.nearest),
            ("Text classifier, clean", plain.classified),
        ):
            for case in held_out:
                _score(scores[label], case, diagnose(Recording(case, _actions)), len(plain.opening))
    return scores


def main() -> None:
    global _actions
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--tools", type=Path)
    parser.add_argument("--only", nargs="+", choices=[*HISTORIES, UNKNOWN], default=[*HISTORIES, UNKNOWN])
    options = parser.parse_args()
    gc.disable()
    _cases.extend(cloud_opsbench.load(options.cases) if options.cases.is_dir() else strictly(options.cases))
    _actions = Actions(read_tools_list(options.tools) if options.tools else ())
    print(
        "| method and history | right | wrong | handed over | cause right | calls a case |\n|---|---|---|---|---|---|"
    )
    for kind in options.only:
        parts: Sequence[int | str] = (
            sorted({case.expert["cause"] for case in _cases}) if kind == UNKNOWN else range(FOLDS)
        )
        totals: Scores = defaultdict(Counter)
        with multiprocessing.get_context("fork").Pool(maxtasksperchild=1) as pool:
            for scores in pool.map(_trial, [(kind, part) for part in parts], 1):
                for label, tally in scores.items():
                    totals[label] += tally
        for label, tally in totals.items():
            shares = " | ".join(
                f"{tally[name] / tally['cases']:.1%}" for name in ("right", "wrong", "handed over", "cause")
            )
            print(f"| {label} | {shares} | {tally['calls'] / tally['cases']:.1f} |", flush=True)


if __name__ == "__main__":
    main()
