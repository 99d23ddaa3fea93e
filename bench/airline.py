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

from evolve.generalize.reads import generalize
from evolve.generalize.survey import Frame
from evolve.prune import Lesson, Look, prune
from evolve.symptoms import find_symptoms
from replay.recorded import Recording
from skill_store.cases.provenance import origins
from skill_store.importers.case_file import strictly
from skill_store.tools.actions import Action, Actions

WRITING = ("book_", "cancel_", "update_", "send_", "transfer_")


def _kept(lesson: Lesson, frames: list[Frame]) -> list[Look]:
    """The looks that some template stands for."""
    examples = (example for frame in frames for example in frame.examples.get(lesson, ()))
    outputs = [example.scope[name] for example in examples for name in example.made]
    return [look for look in (*lesson.looks.values(), *lesson.after_fix.values()) if look.output in outputs]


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
    frames = [frame for symptom in find_symptoms(solved) for frame in generalize(symptom, symptom.lessons).frames]
    counts = Counter(
        all=sum(len(list(case.calls())) for case in cases),
        rewarded=sum(sum(lesson.run_lengths) for lesson in solved),
        kept=sum(len(_kept(lesson, frames)) for lesson in solved),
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
        "templates": sorted({str(read.calls[0]) for frame in frames for read in frame.reads}),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", type=Path)
    print(json.dumps(measure(parser.parse_args().runs), indent=1))


if __name__ == "__main__":
    main()
