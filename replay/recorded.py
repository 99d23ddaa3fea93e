"""Tools that answer from a case's record, and touch nothing live."""

import pickle
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain
from typing import Any

from replay.ranges import narrowed, range_of
from skill_store.cases.model import Case, Step
from skill_store.concurrency.workers import Workers, batches
from skill_store.privacy.doubt import Doubt
from skill_store.privacy.environment import as_recorded, variables_in
from skill_store.story.dispatch import Answer, Dispatcher
from skill_store.story.question import Question
from skill_store.text.times import now
from skill_store.tools.actions import Actions
from skill_store.tools.calls import Args, Call, CallFailed, Unrecorded

Writes = tuple[Hashable, ...]
CASES_PER_TASK = 400


class Recording:
    """A case, ready to be replayed any number of times."""

    def __init__(self, case: Case, actions: Actions, source: Callable[[], Case] | None = None) -> None:
        """`source` gives the case again, in another process, from something that is quick to send there."""
        vars(self)["case"], self.actions, self._source = case, actions, source
        self.id, self.latest, self.truth, self.remedy = case.id, case.latest, case.truth, case.remedy
        self.truths = case.truths
        doubt = Doubt(case.pseudonyms) if case.pseudonyms else None
        self.question = Question(case.question, case.inputs, case.time or now(), case.turns(), doubt)

    def __getstate__(self) -> dict[str, Any]:
        self._source = self._source or partial(pickle.loads, pickle.dumps(self.case))
        state = {name: held for name, held in vars(self).items() if name not in ("case", "steps", "asked")}
        return state | {"fingerprint": self.fingerprint}

    @cached_property
    def case(self) -> Case:
        assert self._source
        return self._source()

    @cached_property
    def fingerprint(self) -> str:
        return self.case.fingerprint()

    @cached_property
    def steps(self) -> dict[tuple[Writes, Hashable], Step]:
        """By the writes that came before, and the call. Of a run's retries the last counts; of two runs, the first."""
        key = self.actions.key
        found: dict[tuple[Writes, Hashable], Step] = {}
        failed: dict[tuple[Writes, Hashable], Step] = {}
        for steps, ordered in [(self.case.recorded, False), *((run.steps, True) for run in reversed(self.case.runs))]:
            writes: Writes = ()
            for step in steps:
                if step.tool:
                    call = key(step.tool, step.args)
                    if step.answered:
                        found[writes, call] = step
                    elif step.error:
                        failed[writes, call] = step
                    if ordered and self.actions.writes(step.tool, step.args):
                        writes += (call,)
        return failed | found

    @cached_property
    def asked(self) -> dict[tuple[str, str], tuple[Hashable, bool]]:
        """By its spelling, the key of each call that a replay made, and whether it writes. Most replays repeat them."""
        return {}

    def step_for(self, call: Call, writes: Writes = ()) -> Step | None:
        step = self.steps.get((writes, self.actions.key(call.tool, call.args)))
        return step or self._covering(call, writes) or self._with_secrets(call, writes)

    def _with_secrets(self, call: Call, writes: Writes) -> Step | None:
        """The call as it was made with a secret where the Story names a variable. Two that answer are no answer."""
        if not variables_in(call.args):
            return None
        steps = [
            step
            for (before, key), step in self.steps.items()
            if (before, step.tool) == (writes, call.tool)
            and any(
                self.actions.key(call.tool, args) == key
                for args in as_recorded(call.args, step.args, self.case.pseudonyms)
            )
        ]
        answered = [step for step in steps if step.answered]
        if any(step.output != answered[0].output for step in answered):
            return None
        return next(iter(answered or steps), None)

    def answered(self, call: Call) -> Step | None:
        """The step that answered the call before any write."""
        return step if (step := self.step_for(call)) and step.answered else None

    def _covering(self, call: Call, writes: Writes) -> Step | None:
        if not (wanted := range_of(call.args)) or self.actions.writes(call.tool, call.args):
            return None
        rest = self.actions.key(call.tool, wanted.rest)
        for (before, _), step in self.steps.items():
            if step.tool == call.tool and before == writes and step.answered and (had := range_of(step.args)):
                if self.actions.key(call.tool, had.rest) == rest:
                    with suppress(ValueError):
                        return step.model_copy(update={"args": call.args, "output": narrowed(step.output, had, wanted)})
        return None

    def spelled(self, call: Call) -> Args:
        """The call's arguments as the case has them, if it has the call."""
        return step.args if (step := self.step_for(call)) else call.args

    def replay(self, dispatcher: Dispatcher) -> Answer:
        return dispatcher.answer(self.question, RecordedTools(self))


def _each[R](function: Callable[[Recording], R], cases: list[Recording]) -> list[R]:
    return list(map(function, cases))


def on_each[R](workers: Workers, function: Callable[[Recording], R], cases: Iterable[Recording]) -> Iterator[R]:
    """The function's result for each case, in order."""
    return chain.from_iterable(workers.map(partial(_each, function), batches(cases, CASES_PER_TASK)))


class RecordedTools:
    """One replay. What was recorded before a write does not answer a call made after it."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._writes: Writes = ()
        self._latest: Call | None = None

    def _about(self, call: Call) -> tuple[Hashable, bool]:
        """Its key, and whether it writes. Both are asked for just before it is answered."""
        if call is not self._latest:
            asked, spelling = self._recording.asked, (call.tool, repr(call.args))
            if spelling not in asked:
                actions = self._recording.actions
                asked[spelling] = actions.key(call.tool, call.args), actions.writes(call.tool, call.args)
            self._latest, self._about_latest = call, asked[spelling]
        return self._about_latest

    def key(self, call: Call) -> Hashable:
        return self._about(call)[0]

    def writes(self, call: Call) -> bool:
        return self._about(call)[1]

    def answer(self, equivalents: Sequence[Call]) -> tuple[Call, Any]:
        error = None
        for call in equivalents:
            key, writes = self._about(call)
            if step := self._recording.steps.get((self._writes, key)) or self._recording.step_for(call, self._writes):
                if step.answered:
                    if writes:
                        self._writes += (self.key(Call(call.tool, step.args)),)
                    return call, step.output
                error = error or f"{call} failed: {step.error}"
        raise CallFailed(error) if error else Unrecorded(f"{equivalents[0]} was not recorded")
