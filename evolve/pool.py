"""The steps that a Story could take, each already tried on every learning case."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from evolve.bits import Mask, mask_of, members
from evolve.equivalents import columns_of, narrowed
from evolve.prune import Solved
from evolve.vocabulary import Identifiers
from replay.ranges import key_apart_from_range
from replay.recorded import RecordedTools
from skill_store.story.expressions import Unknown, evaluate, variables
from skill_store.story.interpreter import input_value
from skill_store.story.language import GIVEN, CallStep, Named, Pick, Value, uses
from skill_store.story.reads import Reads, calls_of
from skill_store.story.rows import chosen, matching
from skill_store.tools.calls import Unanswered


@dataclass(eq=False)
class Source:
    """An input, call, pick or value. Its `name` is provisional; a draft calls it by its `label`."""

    name: str
    label: str
    step: Named | None
    values: dict[int, Any] = field(default_factory=dict)
    found: Mask = 0
    unknown: Mask = 0
    """Where a Story that came this way would stop: a call is unrecorded or failed, or a step is stuck."""
    used: Mask = 0
    """Where a run made this call."""
    wider: Mask = 0
    """Where an equivalent call answered."""
    needs: frozenset["Source"] = frozenset()
    """Itself and all that it is made from."""
    pattern: str | None = None
    """For an input that can be read out of the question."""
    kept: bool = False
    """Whether the active version has it, under its label."""

    @property
    def order(self) -> int:
        return int(self.name[1:]) if self.name not in GIVEN else -1

    @property
    def is_call(self) -> bool:
        return isinstance(self.step, CallStep)

    @property
    def is_pick(self) -> bool:
        return isinstance(self.step, Pick)


class Pool:
    def __init__(self, cases: Sequence[Solved], identifiers: Identifiers) -> None:
        self.cases, self.identifiers = cases, identifiers
        self.all: Mask = (1 << len(cases)) - 1
        self.sources: dict[str, Source] = {}
        self.scopes: list[dict[str, Any]] = [
            {"question": each.recording.question.text, "time": each.recording.question.time} for each in cases
        ]
        self._reads = [Reads(RecordedTools(each.recording)) for each in cases]
        self._by_step: dict[str, Source] = {}
        self.causes: dict[str, Mask] = {}
        for index, each in enumerate(cases):
            self.causes[each.cause] = self.causes.get(each.cause, 0) | 1 << index

    def _new(self, identity: str, label: str, step: Named | None) -> Source:
        name = f"v{len(self.sources)}"
        source = Source(name, label, step and replace(step, name=name))
        source.needs = self.needs_of(uses(step) if step else ()) | {source}
        self.sources[name] = self._by_step[identity] = source
        return source

    def _set(self, source: Source, index: int, value: Any) -> None:
        source.values[index] = self.scopes[index][source.name] = value
        source.found |= 1 << index

    def input(self, label: str, pattern: str | None = None) -> Source:
        if known := self._by_step.get(identity := f"{label} {pattern}"):
            return known
        source = self._new(identity, label, None)
        source.pattern = pattern
        for index, each in enumerate(self.cases):
            if (value := input_value(each.recording.question, label, pattern)) is not None:
                self._set(source, index, value)
        source.used = source.found
        return source

    def add(self, step: Named, label: str) -> Source:
        """The step's variables are the provisional names of sources. The same step gives the same source."""
        if known := self._by_step.get(identity := repr(replace(step, name=""))):
            return known
        source = self._new(identity, label, step)
        reached, source.unknown = self.reach(source.needs - {source})
        for index in members(reached):
            try:
                self._try(source, index)
            except (Unknown, Unanswered):
                source.unknown |= 1 << index
        if narrow := [source.values[index] for index in members(source.found & ~source.wider)]:
            # Which form of a call was recorded is no evidence, so a wider output is cut down to the plain one.
            columns = {column for output in narrow[:20] for column in columns_of(output)} if source.wider else set()
            for index in members(source.wider):
                self._set(source, index, narrowed(source.values[index], columns))
        if not source.is_call:
            source.used = source.found
            for other in source.needs:
                source.used &= other.used
        return source

    def _try(self, source: Source, index: int) -> None:
        scope, step = self.scopes[index], source.step
        if isinstance(step, CallStep):
            calls, reads = calls_of(step, scope), self._reads[index]
            call, output = reads.get(calls)
            self._set(source, index, output)
            if call != calls[0] and step.or_args:
                source.wider |= 1 << index
            actions = self.cases[index].recording.actions
            if {key_apart_from_range(actions, call) for call in calls} & {made.key for made in self.cases[index].made}:
                source.used |= 1 << index
        elif isinstance(step, Value):
            self._set(source, index, evaluate(step.value, scope))
        elif isinstance(step, Pick) and (rows := matching(step, scope)):
            self._set(source, index, chosen(step, rows))

    def needs_of(self, names: Sequence[str]) -> frozenset[Source]:
        return frozenset().union(*(self.sources[name].needs for name in names if name not in GIVEN))

    def reach(self, sources: frozenset[Source]) -> tuple[Mask, Mask]:
        """The cases in which all these have a value, and those in which a Story would stop on the way."""
        found = possible = self.all
        for source in sources:
            found &= source.found
            possible &= source.found | source.unknown
        return found, possible & ~found

    def values(self, expression: str) -> dict[int, Any]:
        """The expression's value in each case that has one."""
        found = {}
        for index in members(self.reach(self.needs_of(variables(expression)))[0]):
            try:
                found[index] = evaluate(expression, self.scopes[index])
            except Unknown:
                continue
        return found

    def where(self, condition: str) -> tuple[Mask, Mask]:
        """The cases in which a condition holds, and those in which it cannot be checked."""
        found, unknown = self.reach(self.needs_of(variables(condition)))
        values = self.values(condition)
        return mask_of(index for index, value in values.items() if value is True), unknown | found & ~mask_of(values)
