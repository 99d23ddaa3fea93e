"""The first half of pruning: what a case's runs may teach at all.

The second half falls out of induction: a call stays only if a conclusion rests on it, or on a call that it feeds.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from replay.ranges import key_apart_from_range
from replay.recorded import Recording
from skill_store.cases.model import Conclusion, Run
from skill_store.tools.calls import Call, parsed

POOR_RATING = 2


@dataclass(frozen=True)
class Made:
    """A read that someone chose to make, and that answered."""

    call: Call
    key: Hashable
    output: Any
    opens: bool


@dataclass(frozen=True)
class Solved:
    recording: Recording
    truth: Conclusion
    made: tuple[Made, ...]
    run_lengths: tuple[int, ...]

    @property
    def cause(self) -> str:
        return str(self.truth["cause"])


def _teaches(run: Run, truth: Conclusion) -> bool:
    if run.verdict == "wrong" or run.status != "finished":
        return False
    return run.verdict == "correct" or not isinstance(run.conclusion, dict) or run.conclusion["cause"] == truth["cause"]


def prune(recording: Recording) -> Solved:
    """Drop wrong and unfinished runs, errors, retries, and all from the first write on."""
    assert recording.truth
    actions = recording.actions
    runs = [run for run in recording.case.runs if _teaches(run, recording.truth)]
    runs = [run for run in runs if (run.rating or 5) > POOR_RATING] or runs
    made: dict[Hashable, Made] = {}
    for run in runs:
        opens = True
        for step in run.steps:
            if step.tool and actions.writes(step.tool, step.args):
                break
            if step.tool and step.answered and step.layer != "knowledge":
                call = Call(step.tool, actions.plain(step.tool, step.args))
                key = key_apart_from_range(actions, call)
                made[key] = Made(call, key, parsed(step.output), opens or (key in made and made[key].opens))
                opens = False
    lengths = tuple(sum(bool(step.tool) for step in run.steps) for run in runs)
    return Solved(recording, recording.truth, tuple(made.values()), lengths)
