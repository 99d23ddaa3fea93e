"""What a repair knows of the world. It decides for itself which readings are too old to use."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from skill_store.live.run import HIGHWAY, LiveRun
from skill_store.story.attempt import Finding
from skill_store.story.expressions import variables
from skill_store.story.language import CallStep, EachOf, Pick, uses
from skill_store.tools.calls import Call, CallFailed

Reading = tuple[str, dict[str, Any], Any]
"""A tool, its arguments, and its output."""


class Readings:
    """Tools for a Story that can only read, and that make a call only where no reading of it is kept."""

    def __init__(self, live: LiveRun, kept: Iterable[Reading] = ()) -> None:
        self._live = live
        self._kept = {self.key(Call(tool, args)): (tool, args, output) for tool, args, output in kept}

    def key(self, call: Call) -> Hashable:
        return self._live.key(call)

    def writes(self, call: Call) -> bool:
        return self._live.writes(call)

    def answer(self, equivalents: Sequence[Call]) -> tuple[Call, Any]:
        call = equivalents[0]
        if self.writes(call):
            raise CallFailed(f"{call} may write, and only a fix's own calls do during a repair")
        if (key := self.key(call)) not in self._kept:
            if not (step := self._live.make(call, HIGHWAY)).answered:
                raise CallFailed(f"{call} failed: {step.error}")
            self._kept[key] = call.tool, call.args, step.output
        return call, self._kept[key][2]

    def clear(self) -> None:
        self._kept.clear()

    def without(self, calls: Iterable[Call]) -> list[Reading]:
        dropped = set(map(self.key, calls))
        return [reading for key, reading in self._kept.items() if key not in dropped]


def showing(finding: Finding) -> list[Call]:
    """The reads in which a finding showed, without those that only gave another read its arguments."""
    branch = finding.branch
    names = {name for condition in branch.conditions for name in variables(condition)}
    for name, step in reversed(branch.defined.items()):
        if isinstance(step, Pick | EachOf) or (name in names and not isinstance(step, CallStep)):
            names.update(uses(step))
    return [call for name, call in finding.calls.items() if name in names]
