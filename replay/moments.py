"""A run that set out to fix something, as the moments between its writes.

Nobody reads everything again after each write, so a moment holds the last reading of each call, and says when it was
taken. Whoever needs a reading from after some write must check that.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from replay.recorded import Recording
from skill_store.cases.model import FIX, Case, Run, Step
from skill_store.privacy.environment import as_recorded, variables_in
from skill_store.story import views
from skill_store.tools.calls import Call, parsed

NEARLY_ALWAYS = 0.9
Ending = Literal["solved", "passed on", "failed"]
"""A run that was marked correct either solved its ticket, or rightly passed it on to a person."""


class Reading(NamedTuple):
    step: Step
    taken: int
    """The number of the moment in which it was read."""
    is_echo: bool = False
    """Whether it is part of a write's output, and so was nobody's choice."""


@dataclass(frozen=True, eq=False)
class Moment:
    case: Recording
    number: int
    """How many writes came before it."""
    readings: dict[Hashable, Reading]
    """By the call's key."""
    write: Call | None
    """The one that ends it. The last moment has none."""
    written: Any = None
    """That write's output."""

    @cached_property
    def recording(self) -> Recording:
        """The case as a Story would have found it then."""
        whole = self.case.case
        steps = [reading.step for reading in self.readings.values()]
        case = Case.model_construct(id=whole.id, question=whole.question, recorded=steps, pseudonyms=whole.pseudonyms)
        recording = Recording(case, self.case.actions)
        recording.question = self.case.question
        return recording

    def reading(self, call: Call) -> Reading | None:
        return self.readings.get(self.case.actions.key(call.tool, call.args))


@dataclass(frozen=True, eq=False)
class JudgedRun:
    case: Recording
    moments: tuple[Moment, ...]
    is_correct: bool
    was_passed_on: bool

    @property
    def ending(self) -> Ending:
        return "failed" if not self.is_correct else "passed on" if self.was_passed_on else "solved"

    @cached_property
    def writes(self) -> list[Hashable]:
        """The key of each, by the number of the moment that it ended."""
        return [self.case.actions.key(each.write.tool, each.write.args) for each in self.moments if each.write]

    def key_of(self, call: Call) -> Hashable:
        """Where the call names a variable for a secret, the key of the write that this run made with the secret."""
        key, pseudonyms = self.case.actions.key, self.case.case.pseudonyms
        made = (each.write for each in self.moments if each.write and variables_in(call.args))
        guesses = (key(call.tool, args) for write in made for args in as_recorded(call.args, write.args, pseudonyms))
        return next((guess for guess in guesses if guess in self.writes), key(call.tool, call.args))

    @cached_property
    def as_found(self) -> Moment:
        """All that it read, each call as it first answered."""
        readings = dict(self.moments[-1].readings)
        for moment in reversed(self.moments):
            readings.update(moment.readings)
        return Moment(self.case, 0, readings, None)


def judged(case: Recording) -> list[Run]:
    """Those of its runs that made calls, came to an end, and were marked correct or wrong.

    Highway diagnoses in one run and repairs in the next, and the two count as one. A diagnosis alone is left out.
    """
    runs = case.case.runs
    whole = [run for run in runs if run.path != FIX and not run.skill]
    for diagnosis, fix in pairwise(runs):
        if fix.path == FIX and any(step.writes and step.answered for step in fix.steps):
            joined = {"steps": [*diagnosis.steps, *fix.steps], "verdict": fix.verdict or diagnosis.verdict}
            whole.append(fix.model_copy(update=joined))
    ended = (run for run in whole if run.verdict and run.status in ("finished", "handed over"))
    return [run for run in ended if any(step.tool for step in run.steps)]


def _records_in(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        for held in value.values():
            yield from _records_in(held)


def echo(written: Any, read: Step) -> Any:
    """The part of a write's output that has all the fields of this read's, and is about the same thing. Or None."""
    before = parsed(read.output)
    found: Any = None
    if isinstance(before, dict) and len(before) > 1:
        found = next((record for record in _records_in(written) if record.keys() == before.keys()), None)
    elif isinstance(before, str) and isinstance(written, str) and (names := [path for path, _ in views.fields(before)]):
        lines = {path: line for line in written.splitlines() for path, _ in views.fields(line)}
        if len(names) == len(before.strip().splitlines()) and lines.keys() >= set(names):
            found = "\n".join(lines[path] for path in names)
    return found if found and all(views.says(found, str(held)) for held in read.args.values()) else None


def _moments(case: Recording, steps: Iterable[Step]) -> Iterator[Moment]:
    actions, readings, number = case.actions, dict[Hashable, Reading](), 0
    for step in steps:
        assert step.tool
        if not actions.writes(step.tool, step.args):
            readings[actions.key(step.tool, step.args)] = Reading(step, number)
            continue
        write, written = Call(step.tool, actions.plain(step.tool, step.args)), parsed(step.output)
        yield Moment(case, number, dict(readings), write, written)
        number += 1
        for key, (read, *_) in readings.items():
            if output := echo(written, read):
                readings[key] = Reading(read.model_copy(update={"output": output}), number, is_echo=True)
    yield Moment(case, number, readings, None)


def _closing_tools(runs: Sequence[tuple[Recording, Run, list[Step]]]) -> dict[str, bool]:
    """The writes after which nobody looks again, and whether each passes the ticket on.

    One that ends most runs is only the way that tickets are closed.
    """
    used, closed = Counter[str](), Counter[str]()
    for case, _, steps in runs:
        reads = [n for n, step in enumerate(steps) if step.tool and not case.actions.writes(step.tool, step.args)]
        used.update({step.tool for step in steps if step.tool})
        closed.update({step.tool for step in steps[max(reads, default=-1) + 1 :] if step.tool})
    return {
        tool: count < len(runs) / 2 for tool, count in closed.items() if count >= max(2, NEARLY_ALWAYS * used[tool])
    }


def judged_runs(cases: Iterable[Recording]) -> list[JudgedRun]:
    """Oldest first. Of several copies of one incident, only the first is here."""
    originals: dict[Hashable, Recording] = {}
    for case in sorted(cases, key=lambda case: (case.latest, case.id)):
        originals.setdefault((case.fingerprint, *(run.verdict for run in judged(case))), case)
    runs = [
        (case, run, [step for step in run.steps if step.tool and step.answered and step.layer != "knowledge"])
        for case in originals.values()
        for run in judged(case)
    ]
    closing = _closing_tools(runs)
    return [
        JudgedRun(
            case,
            tuple(_moments(case, (step for step in steps if step.tool not in closing))),
            run.verdict == "correct",
            run.status == "handed over" or any(closing.get(step.tool or "") for step in steps),
        )
        for case, run, steps in runs
    ]
