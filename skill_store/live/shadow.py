"""Shadow runs: drafts that wait for recordings make their reads beside a live case, and never answer it."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from skill_store.cases.model import Step
from skill_store.live.trace import Trace
from skill_store.story.dispatch import Dispatcher
from skill_store.story.question import Question, inputs_for
from skill_store.story.skill import Skill
from skill_store.text.times import now
from skill_store.tools.calls import Call, CallFailed
from skill_store.tools.guard import Guard, LimitReached


class _ShadowTools:
    def __init__(self, trace: Trace, guard: Guard, known: Iterable[Step]) -> None:
        self._redactor, self._guard = trace.redactor, guard
        self._known = {
            guard.actions.key(step.tool, step.args): step.output for step in known if step.tool and step.answered
        }
        self._failed: set[Hashable] = set()
        self._budget = guard.limits.shadow_calls
        self.recorded: list[dict[str, Any]] = []

    def key(self, call: Call) -> Hashable:
        return self._guard.actions.key(call.tool, call.args)

    def writes(self, call: Call) -> bool:
        return False

    def answer(self, equivalents: Sequence[Call]) -> tuple[Call, Any]:
        for call in equivalents:
            if self.key(call) in self._known:
                return call, self._known[self.key(call)]
        call, redactor = equivalents[0], self._redactor
        if self.key(call) in self._failed:
            raise CallFailed(f"{call} has failed already")
        real = redactor.for_tool(call, from_environment=True)
        if self._guard.needs_approval(real) or not self._budget:
            raise CallFailed("a shadow run makes only a few reads")
        real = self._guard.check(real)
        self._budget -= 1
        try:
            given = self._guard.toolbox.call(real, self._guard.context, self._guard.take_step())
        except CallFailed:
            self._failed.add(self.key(call))
            raise
        output = redactor.redact_output(given)
        self._known[self.key(call)] = output
        self.recorded.append({"tool": call.tool, "args": call.args, "output": output, "actor": "shadow"})
        return call, output


def shadow(drafts: Sequence[Skill], trace: Trace, guard: Guard) -> int:
    """Store what the drafts would need to be judged on this case, and give the number of calls made."""
    case = trace.case
    known = [*case.recorded, *case.calls(), *trace.run.steps]
    if any(step.tool and guard.needs_approval(Call(step.tool, step.args)) and not step.refused for step in known):
        return 0  # after what may have been a write, a read may no longer show the fault
    tools = _ShadowTools(trace, guard, known)
    question = Question(case.question, case.inputs, case.time or now(), case.turns(), trace.redactor.doubt)
    with suppress(LimitReached):
        # A draft that must guess at its subject gets only the calls that the others leave.
        for draft in sorted(drafts, key=lambda draft: inputs_for(draft.story, question) is None):
            Dispatcher([draft]).answer(question, tools)
    if tools.recorded:
        trace.add_recorded(tools.recorded)
    return len(tools.recorded)
