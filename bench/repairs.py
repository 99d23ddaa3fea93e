"""How many fixes a night merges from runs that name no cause: as they are, shuffled, and with some left out.

python -m bench.repairs CASES TOOLS --as-of 2026-03-01
"""

import argparse
import json
import random
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from evolve.merge import Merger
from evolve.night import night
from replay.recorded import Recording
from replay.window import Window
from skill_store.cases.model import Case, Step
from skill_store.importers.case_file import strictly
from skill_store.text.times import parse_time
from skill_store.tools.actions import Actions, read_tools_list
from skill_store.workspace import Workspace

DROPPED = 0.15


def shuffle_verdicts(cases: Sequence[Case], rng: random.Random) -> None:
    runs = [run for case in cases for run in case.runs]
    for run, verdict in zip(runs, rng.sample([run.verdict for run in runs], len(runs)), strict=True):
        run.verdict = verdict


def shuffle_outputs(cases: Sequence[Case], rng: random.Random) -> None:
    """Among the calls of each tool, so that every output still looks like its tool's."""
    by_tool: dict[str | None, list[Step]] = defaultdict(list)
    for step in (step for case in cases for step in case.calls() if step.answered):
        by_tool[step.tool].append(step)
    for steps in by_tool.values():
        for step, output in zip(steps, rng.sample([step.output for step in steps], len(steps)), strict=True):
            step.output = output


def drop_some(cases: Sequence[Case], rng: random.Random) -> None:
    """To show how much rests on a few runs."""
    for case in rng.sample(cases, round(DROPPED * len(cases))):
        case.runs = []


def merged_fixes(cases: Sequence[Case], actions: Actions, window_end: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        workspace, judged = Workspace(Path(folder), "default"), [Recording(case, actions) for case in cases]
        window = Window(parse_time(window_end), workspace.settings.gate.window_days)
        night(Merger(workspace.catalog, [], window, workspace.settings, actions, judged=judged))
        return sum(len(skill.story.fixes) for skill in workspace.catalog.active())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("tools", type=Path, help="an MCP tools/list result")
    parser.add_argument("--as-of", required=True)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    actions = Actions(read_tools_list(options.tools))

    def fixes(alter: Callable[[Sequence[Case], random.Random], None] | None = None, seed: int = 0) -> int:
        cases = list(strictly(options.cases))
        if alter:
            alter(cases, random.Random(seed))
        return merged_fixes(cases, actions, options.as_of)

    altered = {
        alter.__name__: [fixes(alter, seed) for seed in range(options.seeds)]
        for alter in (shuffle_verdicts, shuffle_outputs, drop_some)
    }
    print(json.dumps({"as_recorded": fixes(), **altered}))


if __name__ == "__main__":
    main()
