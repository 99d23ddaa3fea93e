"""Pruning and generalizing on tau-bench's 200 gpt-4o airline runs.

    uv run python -m bench.airline tau_airline.json.gz

The runs have rewards and no causes. So that the learner has something to conclude, each run that earned its reward
is labelled with the first writing tool that it called.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from typing import Any

from evolve.origins import Origins
from evolve.phrases import Masker
from evolve.pool import Pool
from evolve.questions import find_inputs
from evolve.vocabulary import Identifiers

from evolve.generalize import generalize
from evolve.prune import prune
from replay.recorded import Recording
from skill_store.cases.provenance import origins
from skill_store.importers.case_file import strictly
from skill_store.story.language import CallStep, renamed
from skill_store.tools.actions import Action, Actions

WRITING = ("book_", "cancel_", "update_", "send_", "transfer_")


def measure(path: Path) -> dict[str, Any]:
    cases = list(strictly(path))
    tools = {str(step.tool) for case in cases for step in case.calls()}
    actions = Actions(Action(tool=tool, effect="write" if tool.startswith(WRITING) else "read") for tool in tools)
    every = [each for case in cases for each in origins(case, case.runs[0])]
    for case in cases:
        case.expert = {
            "cause": next(
                (step.tool for step in case.calls() if actions.writes(str(step.tool), step.args)), "no_change"
            )
        }
    solved = [prune(Recording(case, actions)) for case in cases if case.runs[0].verdict == "correct"]
    pool = Pool(solved, Identifiers(solved))
    sources = generalize(pool, Origins(pool), Masker(pool.identifiers), find_inputs(pool))
    templates = [source for source in sources if isinstance(source.step, CallStep)]
    labels = {source.name: source.label for source in sources}
    counts = Counter(
        all=sum(len(list(case.calls())) for case in cases), rewarded=sum(sum(each.run_lengths) for each in solved)
    )
    counts["kept"] = sum(
        any(s.used >> n & 1 and s.values[n] == made.output for s in templates)
        for n, each in enumerate(solved)
        for made in each.made
    )

    def traced(name: str | None) -> str:
        some = [each for each in every if name in (None, each.argument)]
        return f"{sum(bool(each.source) for each in some) / len(some):.1%} of {len(some)}"

    return {
        "traced": {
            "all arguments": traced(None),
            "user_id": traced("user_id"),
            "reservation_id": traced("reservation_id"),
        },
        "calls": dict(counts),
        "pruned": {
            "of all calls": f"{1 - counts['kept'] / counts['all']:.1%}",
            "of rewarded runs' calls": f"{1 - counts['kept'] / counts['rewarded']:.1%}",
        },
        "templates": sorted(
            f"{each.tool}({renamed(each, labels).args})"
            for each in (s.step for s in templates)
            if isinstance(each, CallStep)
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", type=Path)
    print(json.dumps(measure(parser.parse_args().runs), indent=1))


if __name__ == "__main__":
    main()
