"""One run's calls: each is checked by the guard, made with real values, and recorded with redacted ones."""

import time
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

from skill_store.cases.model import Step
from skill_store.live.trace import Trace
from skill_store.storage.investigations import Investigations
from skill_store.story.dispatch import Answer, Dispatcher
from skill_store.story.question import Question
from skill_store.text.times import now
from skill_store.tools.calls import Call, CallFailed, parsed
from skill_store.tools.guard import Forbidden, Guard, Refused

HIGHWAY, CHAT = "highway", "chat"


class NeedsApproval(Exception):
    def __init__(self, call: Call) -> None:
        self.call = call


class LiveRun:
    """To a Story it is the tools; ATV and the conversation use `make`."""

    def __init__(self, trace: Trace, guard: Guard) -> None:
        self.trace, self.guard = trace, guard
        self.wrote = False
        self._made: dict[tuple[int, Hashable], Step] = {}
        """By the number of writes before it, and the call."""
        self._writes = self._replayed = self._first = 0
        for run in (*(run for run in trace.case.runs if run.id != trace.run.id), trace.run):
            self._first = self._writes
            for step in run.steps:
                # An earlier run's failure may have passed, and its secrets can only be had by reading again.
                if step.tool and (run is trace.run or (step.answered and not trace.redactor.has_lost(step.output))):
                    self._remember(step)

    @property
    def steps(self) -> list[Step]:
        """All that is known of the case, earlier runs included."""
        earlier = (step for run in self.trace.case.runs if run.id != self.trace.run.id for step in run.steps)
        return [*earlier, *self.trace.run.steps]

    def _remember(self, step: Step) -> None:
        assert step.tool
        if not step.refused:
            for tool in filter(None, (step.tool, step.instead_of)):
                self._made[self._writes, self.key(Call(tool, step.args))] = step
            self._writes += self.writes(Call(step.tool, step.args))

    def key(self, call: Call) -> Hashable:
        return self.guard.actions.key(call.tool, self.guard.typed(call))

    def writes(self, call: Call) -> bool:
        return bool(self.guard.action(call.tool)) and self.guard.needs_approval(call)

    def highway(self, dispatcher: Dispatcher) -> Answer:
        """A run that was paused starts its Story again, and is answered from its own steps as far as they go."""
        self._replayed = self._first
        return dispatcher.answer(self.question, self)

    @property
    def question(self) -> Question:
        case = self.trace.case
        later = tuple(step.user for step in self.steps if step.user)
        return Question(case.question, case.inputs, case.time or now(), later, self.trace.redactor.doubt)

    def answer(self, equivalents: Sequence[Call]) -> tuple[Call, Any]:
        call = equivalents[0]
        step = self._made.get((self._replayed, self.key(call))) or self.make(call, HIGHWAY)
        self._replayed += self.writes(call)
        if not step.answered:
            raise CallFailed(f"{call} failed: {step.error}")
        return call, step.output

    def earlier(self, call: Call) -> Step | None:
        """The step that made this call, unless a write has come since. A write is never made twice."""
        epochs = range(self._writes + 1) if self.writes(call) else [self._writes]
        return next(filter(None, (self._made.get((epoch, self.key(call))) for epoch in epochs)), None)

    def make(self, call: Call, actor: str, approved: bool = False, **notes: Any) -> Step:
        """Make a call, or its fallback, and record what came of it. Raises NeedsApproval or LimitReached."""
        step = self._attempt(call, actor, approved, notes)
        action, refused = self.guard.action(call.tool), step.refused
        # A write that failed may have taken effect all the same, so only reads fall back.
        if (
            step.error
            and action
            and action.fallback
            and not self.writes(call)
            and (not refused or "not connected" in step.error)
        ):
            step = self._attempt(replace(call, tool=action.fallback), actor, False, {"instead_of": call.tool})
        if not step.error:
            self.guard.failures = 0
        elif not call.may_fail and not (refused and actor == HIGHWAY):  # many Stories may ask for an absent tool
            self.guard.failed(f"{step.tool}: {step.error}")
        return step

    def write(self, call: Call) -> Step:
        """Make one of a fix's calls, which a person has allowed. Raises LimitReached, only before it is sent."""
        return self._attempt(call, HIGHWAY, True, {})

    def _attempt(self, call: Call, actor: str, approved: bool, notes: dict[str, Any]) -> Step:
        redactor = self.trace.redactor
        call = Call(call.tool, self.guard.typed(call), call.why)
        result: dict[str, Any]
        try:
            real = self.guard.check(redactor.for_tool(call, from_environment=actor == HIGHWAY or approved))
        except Refused as refusal:
            result = {"error": str(refusal), "refused": True}
            if isinstance(refusal, Forbidden) and actor != HIGHWAY:  # it was stopped, so nothing need be blocked
                cause = redactor.redact(f"{actor} tried a call that breaks policy: {refusal}")
                Investigations(self.trace.workspace).open(self.trace.case.id, str(self.trace.run.id), cause)
        else:
            writes = self.writes(real)
            if writes and not approved:
                if notes:
                    self.trace.add(actor, thought=call.why, **notes)
                raise NeedsApproval(call)
            seconds, started = self.guard.take_step(), time.perf_counter()
            self.wrote |= writes
            try:
                result = {"output": parsed(self.guard.toolbox.call(real, self.guard.context, seconds))}
            except CallFailed as failure:
                result = {"error": str(failure) or "it failed"}
            if writes:
                result["writes"] = True
            if (action := self.guard.action(call.tool)) and action.layer != "live-data":
                result["layer"] = action.layer
            result["ms"] = round((time.perf_counter() - started) * 1000, 1)
        step = self.trace.add(actor, tool=call.tool, args=call.args, thought=call.why or None, **result, **notes)
        self._remember(step)
        if actor != HIGHWAY or self.wrote:
            self.trace.commit()
        return step
