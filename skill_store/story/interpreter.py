"""The one interpreter. A live run and a replay differ only in the tools that they hand it."""

from contextlib import suppress
from functools import partial
from typing import Any

from skill_store.story.attempt import Attempt, End, Finding, LeftOut, Look, Truth
from skill_store.story.expressions import Scope, Unknown, evaluate, fill, holds, parse
from skill_store.story.language import (
    AnyOf,
    Assert,
    Branch,
    CallStep,
    Conclude,
    EachOf,
    Ending,
    Find,
    Fix,
    HandOver,
    If,
    NoneOf,
    Pick,
    Read,
    Step,
    Steps,
    StopIfFound,
    Story,
    Value,
    only_finds,
)
from skill_store.story.reads import Reads
from skill_store.story.rows import any_fits, chosen, matching, rows_of
from skill_store.story.scope import Unread, Variables, WithRow
from skill_store.story.views import Partial
from skill_store.tools.calls import Call, Unrecorded


def start(name: str, story: Story, scope: Scope, reads: Reads) -> Attempt:
    """Check the trigger. The attempt ends as `triggered`, `not mine` or `unchecked`."""
    attempt = Attempt(name, story, Variables(scope))
    if _Run(attempt, reads).until_end(story.trigger):
        attempt.end = "unchecked" if attempt.end in ("unrecorded", "error") else "not mine"
        attempt.scope.close()
    return attempt


def finish(attempt: Attempt, reads: Reads) -> None:
    """Run the steps of a Story whose trigger held."""
    if not (run := _Run(attempt, reads)).until_end(attempt.story.steps):
        attempt.end, attempt.reason = "handed over", run.put_off or "no branch fits"
    attempt.scope.close()
    if attempt.findings:
        attempt.end, attempt.reason = "concluded", ""
    elif attempt.end == "handed over":
        attempt.stopped_by = attempt.reason
        attempt.reason = "; ".join([attempt.reason, *attempt.notes()])


Stop = tuple[End, str]
"""How some steps ended, and why. Steps that run out give None, and those after them go on."""


class _Run:
    def __init__(self, attempt: Attempt, reads: Reads) -> None:
        self.attempt, self.reads, self.scope, self.story = attempt, reads, attempt.scope, attempt.story
        self.note = attempt.trail.append
        self.row: Any = None
        self.doubts = 0
        """How often something was passed over because it was unknown."""
        self.put_off = ""
        """The reason of the first `hand_over_later` that was reached."""

    def until_end(self, steps: Steps) -> bool:
        """Whether the Story ended in these steps."""
        try:
            stop = self.steps(steps)
        except Unread as unread:
            self.attempt.missing = unread.call
            stop = "unrecorded" if isinstance(unread.failure, Unrecorded) else "error", str(unread)
        except Unknown as unknown:
            stop = "handed over", f"stuck at {unknown}"
        except RecursionError:
            stop = "handed over", "stuck at reads and expressions that nest too deep"
        if stop:
            self.attempt.end, self.attempt.reason = stop
        return bool(stop)

    def steps(self, steps: Steps) -> Stop | None:
        doubts = self.doubts
        for step in steps:
            if self.put_off and isinstance(step, Conclude):
                return "handed over", self.put_off
            if self.doubts > doubts and isinstance(step, Conclude):  # it would be concluded by elimination
                return "handed over", f"perhaps {step.fields['cause']}, but not all else could be checked"
            looked = len(self.attempt.looks)
            try:
                if stop := self.step(step):
                    return stop
            except Unknown as unknown:
                self.unchecked((step,), looked, unknown)
                if not (only_finds(step) or self.lacks_field(step)):
                    raise
        return None

    def lacks_field(self, step: Step) -> bool:
        """Whether it is a rule that does not apply, as it looks in a field that the output does not have."""
        if not isinstance(step, If | Pick) or not step.then or step.otherwise:
            return False
        return parse(step.condition if isinstance(step, If) else step.rows).root.lacks_field(self.scope)

    def step(self, step: Step) -> Stop | None:
        scope = self.scope
        match step:
            case If():
                self.note((step, held := self.both_hold(step)))
                return self.steps(step.then if held else step.otherwise)
            case Read():
                scope.put_off(step.name, partial(self.call, step))
            case CallStep():
                scope[step.name] = self.call(step)
            case Conclude():
                self.find(step)
                return "concluded", ""
            case Value():
                scope[step.name] = evaluate(step.value, scope)
                self.note((step, scope[step.name]))
            case Pick():
                if rows := matching(step, scope):
                    scope[step.name] = chosen(step, rows)
                self.note((step, scope[step.name] if rows else None))
                if step.then:
                    return self.steps(step.then if rows else step.otherwise)
                if not rows:
                    return "handed over", f"no row of {step.rows} fits"
            case EachOf():
                self.each_row(step)
            case NoneOf():
                return self.require(step, not matching(step, scope), f"a row of {step.rows} fits {step.where}")
            case AnyOf():
                return self.require(step, any_fits(step, scope), f"no row of {step.rows} fits")
            case Assert():
                return self.require(step, holds(step.condition, scope), f"an assertion failed: {step.condition}")
            case Find():
                self.find(step)
            case StopIfFound():
                if self.attempt.findings:
                    return "concluded", ""
                if self.put_off:
                    return "handed over", self.put_off
            case HandOver():
                self.note((step, None))
                if not step.later:
                    return "handed over", self.put_off or step.reason
                self.put_off = self.put_off or step.reason
        return None

    def require(self, step: Step, held: bool, otherwise: str) -> Stop | None:
        self.note((step, held))
        return None if held else ("handed over", otherwise)

    def call(self, step: CallStep) -> Any:
        try:
            call, output = self.reads.output_of(step, self.scope, self.attempt.name)
        except Unread as unread:
            self.attempt.missing = self.attempt.missing or unread.call
            if unread.call not in self.attempt.unanswered:
                self.attempt.unanswered.append(unread.call)
            raise
        self.scope.calls[step.name] = call
        self.note((step, call))
        return output

    def both_hold(self, step: If) -> bool:
        if not holds(step.condition, self.scope):
            self.look(self.story.branches_in(step.then), "false")
            return False
        try:
            if not step.check or holds(step.check, self.scope):
                return True
        except Unknown as unknown:
            self.look(self.story.branches_in(step.then), "true", "unknown", unknown)
            raise
        self.look(self.story.branches_in(step.then), "true", "false")
        return False

    def each_row(self, step: EachOf) -> None:
        listed, fitting, unknown_rows = rows_of(step, self.scope), [], []
        outer_row = self.row
        for row in listed:
            try:
                if not step.where or holds(step.where, WithRow(self.scope, row)):
                    fitting.append(row)
            except Unknown:
                unknown_rows.append(row)
        left_out = LeftOut(step, fitting[step.at_most :], unknown_rows, isinstance(listed, Partial))
        if left_out.past_bound or left_out.unknown or left_out.cut_off:
            self.attempt.left_out.append(left_out)
            self.doubts += 1
        for row in fitting[: step.at_most]:
            self.scope[step.name] = self.row = row
            self.note((step, row))
            looked = len(self.attempt.looks)
            try:
                self.steps(step.then)
            except Unknown as unknown:
                self.unchecked(step.then, looked, unknown)
        self.row = outer_row

    def find(self, step: Ending) -> None:
        branch = self.story.branches[id(step)]
        check: Truth = "true" if branch.checks else "not reached"
        for name in step.advice.show if step.advice else ():
            with suppress(Unknown):  # the finding does not rest on it
                self.scope[name]
        try:
            finding = Finding(fill(step.fields, self.scope), branch, dict(self.scope), dict(self.scope.calls))
        except Unknown as unknown:
            self.look([branch], "true", check, unknown)
            raise
        self.look([branch], "true", check)
        if step.fix:
            self.prepare(step.fix, finding)
        self.note((step, finding.conclusion))
        first = next((each for each in self.attempt.findings if each.conclusion == finding.conclusion), None)
        if not first:
            self.attempt.findings.append(finding)
        elif all(each.branch.key != branch.key for each in (first, *first.again)):
            first.again.append(finding)

    def prepare(self, fix: Fix, finding: Finding) -> None:
        """Fill in the fix's arguments. The finding does not rest on them, nor on any read that they need."""
        attempt, why = self.attempt, f"{self.attempt.name} fixes {finding.conclusion['cause']}"
        missing, unanswered = attempt.missing, list(attempt.unanswered)
        try:
            finding.writes = tuple(Call(w.tool, fill(w.args, self.scope, words_only=True), why) for w in fix.writes)
        except Unknown as unknown:
            finding.no_fix = str(unknown)
            attempt.missing, attempt.unanswered = missing, unanswered

    def look(
        self, branches: list[Branch], sign: Truth, check: Truth = "not reached", unknown: Unknown | None = None
    ) -> None:
        missing = unknown.call if isinstance(unknown, Unread) else None
        unchecked = str(unknown) if unknown else ""
        scope = dict(self.scope) if check in ("false", "unknown") else None
        for branch in branches:
            self.attempt.looks.append(Look(branch, sign, check, self.row, missing, unchecked, scope))

    def unchecked(self, steps: Steps, looked: int, unknown: Unknown) -> None:
        """These steps were cut short. Each of their branches that has had no look since `looked` is unknown."""
        self.doubts += 1
        seen = {id(look.branch) for look in self.attempt.looks[looked:]}
        self.look([each for each in self.story.branches_in(steps) if id(each) not in seen], "unknown", unknown=unknown)
