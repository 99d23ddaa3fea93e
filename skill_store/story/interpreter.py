"""The one interpreter. A live run and a replay differ only in the tools that they hand it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from skill_store.cases.model import Conclusion
from skill_store.story.expressions import Scope, Unknown, evaluate, fill, holds
from skill_store.story.language import (
    Assert,
    Branch,
    CallStep,
    Conclude,
    HandOver,
    If,
    NoneOf,
    Pick,
    Step,
    Steps,
    Story,
    Value,
    variable_for,
)
from skill_store.story.views import regex, representable, says
from skill_store.tools.calls import Call, Tools, Unanswered, Unrecorded, parsed

End = Literal["not mine", "unchecked", "triggered", "concluded", "handed over", "unrecorded", "error"]


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    inputs: dict[str, Any]
    time: datetime
    later: tuple[str, ...] = ()
    """What the person said afterwards. A value that the question lacks may be read from it."""


class Reads:
    """The calls of one case. No read is made twice, unless a write came between."""

    def __init__(self, tools: Tools) -> None:
        self.tools = tools
        self.asked: list[Call] = []
        self._known: dict[Hashable, tuple[Call, Any] | Unanswered] = {}

    def get(self, equivalents: Sequence[Call]) -> tuple[Call, Any]:
        keys = [self.tools.key(call) for call in equivalents]
        for key in keys:
            if isinstance(known := self._known.get(key), tuple):
                return known
        if all(key in self._known for key in keys) and isinstance(failure := self._known[keys[0]], Unanswered):
            raise failure
        if writes := self.tools.writes(equivalents[0]):
            self._known.clear()
        try:
            call, output = self.tools.answer(equivalents)
        except Unanswered as error:
            if keys[0] not in self._known:
                self.asked.append(equivalents[0])
            self._known.update(dict.fromkeys(keys, error))
            raise
        self.asked.append(call)
        answer = call, representable(parsed(output))
        if not writes:
            self._known[keys[equivalents.index(call)]] = answer
        return answer


@dataclass
class Attempt:
    """One Story on one case."""

    name: str
    story: Story
    scope: dict[str, Any]
    end: End = "triggered"
    reason: str = ""
    conclusion: Conclusion | None = None
    branch: Branch | None = None
    trail: list[tuple[Step, Any]] = field(default_factory=list)
    """Each step that ran, with its call, its row or value, or whether it held."""
    missing: Call | None = None


def is_about(story: Story, question: Question) -> bool:
    return not story.about or any(says(question.text.casefold(), word.casefold()) for word in story.about)


def inputs_for(story: Story, question: Question) -> dict[str, Any] | None:
    """The Story's starting variables, or None where the question and inputs do not fit it."""
    if not is_about(story, question):
        return None
    scope = {"question": representable(question.text), "time": question.time}
    for name in story.needs:
        if (value := input_value(question, name, story.from_question.get(name))) is None:
            return None
        scope[name] = value
    return scope


def input_value(question: Question, name: str, pattern: str | None) -> Any:
    value = question.inputs.get(name)
    if value is None:
        value = next((held for key, held in question.inputs.items() if variable_for(key) == name), None)
    if value is None and pattern:
        value = next(
            filter(None, (from_question(pattern, text) for text in (question.text, *reversed(question.later)))), None
        )
    return representable(value)


def from_question(pattern: str, text: str) -> str | None:
    """The one value that matches. Two different ones are no answer."""
    compiled = regex(pattern)
    found = {match.group(min(1, compiled.groups)) for match in compiled.finditer(text)}
    return found.pop() if len(found) == 1 else None


def calls_of(step: CallStep, scope: Scope, skill: str = "") -> list[Call]:
    args = fill(step.args, scope, words_only=True)
    if not step.or_args:
        return [Call(step.tool, args, f"{skill} needs {step.name}")]
    others = ({**args, **fill(changes, scope, words_only=True)} for changes in step.or_args)
    return [
        Call(step.tool, args, f"{skill} needs {step.name}"),
        *(Call(step.tool, {k: v for k, v in o.items() if v is not None}) for o in others),
    ]


def matching(step: Pick | NoneOf, scope: Scope) -> list[Any]:
    """The rows that meet the step's condition and, if it ranks them, share the top place."""
    if not isinstance(rows := evaluate(step.rows, scope), list):
        raise Unknown(f"{step.rows}: is not a list")
    if step.where:
        rows = [row for row in rows if holds(step.where, {**scope, "row": row})]
    if rows and isinstance(step, Pick) and (by := step.largest or step.smallest):
        ranks = [evaluate(by, {**scope, "row": row}) for row in rows]
        try:
            top = max(ranks) if step.largest else min(ranks)
        except TypeError as error:
            raise Unknown(f"{by}: gives values that cannot be ordered") from error
        rows = [row for row, rank in zip(rows, ranks, strict=True) if rank == top]
    return rows


def chosen(step: Pick, rows: list[Any]) -> Any:
    if step.mode == "one_of" and len(rows) > 1:
        raise Unknown(f"{len(rows)} rows of {step.rows} fit, where one was expected")
    return rows[-1 if step.mode == "last_of" else 0]


def start(name: str, story: Story, scope: dict[str, Any], reads: Reads) -> Attempt:
    """Check the trigger. The attempt ends as `triggered`, `not mine` or `unchecked`."""
    attempt = Attempt(name, story, scope)
    _guarded(attempt, story.trigger, reads)
    if attempt.end != "triggered":
        attempt.end = "unchecked" if attempt.end in ("unrecorded", "error") else "not mine"
    return attempt


def finish(attempt: Attempt, reads: Reads) -> None:
    """Run the steps of a Story whose trigger held."""
    _guarded(attempt, attempt.story.steps, reads)
    if attempt.end == "triggered":
        attempt.end, attempt.reason = "handed over", "no branch fits"


def _guarded(attempt: Attempt, steps: Steps, reads: Reads) -> None:
    try:
        _run(attempt, steps, reads)
    except Unknown as stuck:
        attempt.end, attempt.reason = "handed over", f"stuck at {stuck}"
    except Unanswered as failure:
        attempt.end, attempt.reason = "unrecorded" if isinstance(failure, Unrecorded) else "error", str(failure)


def _run(attempt: Attempt, steps: Steps, reads: Reads) -> None:
    scope, note = attempt.scope, attempt.trail.append
    for step in steps:
        match step:
            case If():
                note((step, held := holds(step.condition, scope)))
                _run(attempt, step.then if held else step.otherwise, reads)
            case CallStep():
                calls = calls_of(step, scope, attempt.name)
                attempt.missing = calls[0]
                call, scope[step.name] = reads.get(calls)
                attempt.missing = None
                note((step, call))
            case Value():
                scope[step.name] = evaluate(step.value, scope)
                note((step, scope[step.name]))
            case Pick():
                if rows := matching(step, scope):
                    scope[step.name] = chosen(step, rows)
                note((step, scope[step.name] if rows else None))
                if step.then:
                    _run(attempt, step.then if rows else step.otherwise, reads)
                elif not rows:
                    attempt.end, attempt.reason = "handed over", f"no row of {step.rows} fits"
            case NoneOf():
                note((step, held := not matching(step, scope)))
                if not held:
                    attempt.end, attempt.reason = "handed over", f"a row of {step.rows} fits {step.where}"
            case Assert():
                note((step, held := holds(step.condition, scope)))
                if not held:
                    attempt.end, attempt.reason = "handed over", f"an assertion failed: {step.condition}"
            case Conclude():
                attempt.conclusion = fill(step.fields, scope)
                attempt.end, attempt.branch = "concluded", attempt.story.branches[id(step)]
                note((step, attempt.conclusion))
            case HandOver():
                attempt.end, attempt.reason = "handed over", step.reason
                note((step, None))
        if attempt.end != "triggered":
            return
