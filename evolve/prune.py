"""Pruning: what a case's runs may teach.

Wrong and unfinished runs go, and so do errors and retries. Detours stay, and so do the reads after a fix: both show
what is normal.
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
class Look:
    """A call that someone chose to make, and that answered."""

    call: Call
    output: Any


@dataclass(frozen=True, eq=False)
class Lesson:
    """A solved case, pruned."""

    recording: Recording
    truths: tuple[Conclusion, ...]
    looks: dict[Hashable, Look]
    """Those made before any write, in order, by the call's key."""
    after_fix: dict[Hashable, Look]
    """Those made after a run's last write."""
    run_lengths: tuple[int, ...]
    writes: tuple[Look, ...] = ()
    """Those that answered, in the last run that made any."""

    @property
    def causes(self) -> set[str]:
        return {truth["cause"] for truth in self.truths}


def _teaches(run: Run, causes: set[str]) -> bool:
    if run.verdict == "wrong" or run.status != "finished":
        return False
    return run.verdict == "correct" or not isinstance(run.conclusion, dict) or run.conclusion["cause"] in causes


def prune(recording: Recording) -> Lesson:
    actions, causes = recording.actions, {truth["cause"] for truth in recording.truths}
    runs = [run for run in recording.case.runs if _teaches(run, causes)]
    runs = [run for run in runs if (run.rating or 5) > POOR_RATING] or runs
    looks: dict[Hashable, Look] = {}
    after_fix: dict[Hashable, Look] = {}
    writes: list[Look] = []
    for run in runs:
        kept = looks
        for step in run.steps:
            if step.tool and actions.writes(step.tool, step.args):
                if kept is looks:
                    writes = []
                if step.answered:
                    writes.append(Look(Call(step.tool, actions.plain(step.tool, step.args)), parsed(step.output)))
                kept = after_fix = {}
            elif step.tool and step.answered and step.layer != "knowledge":
                call = Call(step.tool, actions.plain(step.tool, step.args))
                kept[key_apart_from_range(actions, call)] = Look(call, parsed(step.output))
    lengths = tuple(sum(bool(step.tool) for step in run.steps) for run in runs)
    return Lesson(recording, recording.truths, looks, after_fix, lengths, tuple(writes))
