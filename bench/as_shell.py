"""The Kubernetes incidents with each call as a shell command line, and each verdict as a varied sentence.

    uv run python -m bench.as_shell CASES [--seed 1]

Folds are those of bench.accuracy. Nobody edits the vocabulary. For scoring, each confirmed cause stands for the true
one of most of its cases, and an object is compared without its kind: `cart` for `app/cart`.
"""

import argparse
import gc
import multiprocessing
import random
import tempfile
from collections import Counter
from datetime import timedelta
from pathlib import Path

from bench.accuracy import FOLDS
from bench.first_month import true_names
from evolve.job import evolve
from evolve.verdicts.causes import confirm, vocabulary
from replay.gate.submit import dispatcher
from replay.recorded import Recording
from skill_store.cases.model import Case, Step
from skill_store.importers.case_file import strictly
from skill_store.importers.importing import store_cases
from skill_store.text.words import words
from skill_store.tools.actions import Action, register
from skill_store.workspace import Workspace

SYNONYMS = {
    "mismatch": ["mismatch", "doesn't match", "is wrong"],
    "unavailable": ["unavailable", "is down", "stopped"],
    "exceeded": ["exceeded", "used up"],
    "incorrect": ["incorrect", "wrong", "bad"],
    "missing": ["missing", "no"],
    "memory": ["memory", "mem"],
}
FORMS = ["{o}: {c}", "{c} on {o}", "restarted {o}, {c} again", "Root cause: {c} ({o})", "redeployed {o} because {c}"]
_cases: list[Case] = []


def command(step: Step, rng: random.Random) -> Step:
    args = {name: value for name, value in step.args.items() if value}
    verb = {"GetResources": "kubectl get", "DescribeResource": "kubectl describe"}.get(str(step.tool))
    plain = [args.pop(name) for name in ("resource_type", "name") if verb and name in args]
    flags = {"namespace": "-n {}", "output_wide": "-o wide", "show_labels": "--show-labels", "label_selector": "-l {}"}
    options = [
        flags.get(name, f"--{name.replace('_', '-')}{rng.choice(' =')}{{}}").format(rng.choice([value, f"'{value}'"]))
        for name, value in args.items()
    ]
    line = [verb or "-".join(words(str(step.tool))), *plain, *rng.sample(options, len(options))]
    return step.model_copy(update={"tool": "shell", "args": {"command": " ".join(line)}})


def rewritten(case: Case, rng: random.Random) -> Case:
    cause = " ".join(rng.choice(SYNONYMS.get(word, [word])) for word in case.expert["cause"].split("_"))
    runs = [run.model_copy(update={"steps": [command(step, rng) for step in run.steps]}) for run in case.runs]
    said = rng.choice(FORMS).format(c=cause, o=case.expert["object"].partition("/")[2])
    return case.model_copy(update={"runs": runs, "recorded": [command(s, rng) for s in case.recorded], "expert": said})


def _fold(job: tuple[int, int]) -> Counter[str]:
    fold, rng, tally = job[0], random.Random(job[1]), Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(folder, create=True)
        register(workspace.actions_file, [Action(tool="shell", effect="read")])
        store_cases(workspace, ((c.id, rewritten(c, rng)) for n, c in enumerate(_cases) if n % FOLDS != fold))
        confirm(workspace, {w: c.name for c in vocabulary(workspace) if not c.in_doubt for w in c.wordings}, "bench")
        evolve(workspace, max(case.time for case in _cases if case.time) + timedelta(hours=1))
        names = true_names(workspace, {case.id: case.expert["cause"] for case in _cases})
        skills = dispatcher(workspace.catalog, workspace.settings)
        for case in _cases[fold::FOLDS]:
            unseen = rewritten(case.model_copy(update={"runs": []}), rng)
            said = Recording(unseen, workspace.actions).replay(skills).conclusion
            truth = (case.expert["cause"], case.expert["object"].partition("/")[2])
            tally[
                "handed over"
                if not said
                else "right"
                if (names[said["cause"]], said.get("object")) == truth
                else "wrong"
            ] += 1
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    gc.disable()
    _cases.extend(strictly(options.cases))
    with multiprocessing.get_context("fork").Pool(maxtasksperchild=1) as pool:
        tally = sum(pool.map(_fold, [(fold, options.seed) for fold in range(FOLDS)], 1), Counter())
    print(", ".join(f"{name} {count / tally.total():.1%}" for name, count in tally.items()))


if __name__ == "__main__":
    main()
