"""A finding's fix as people see it: what the approver is shown, and afterwards what was done and what is left."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from skill_store.cases.model import Conclusion
from skill_store.live.account import named
from skill_store.tools.calls import Call

State = Literal[
    "proposed",
    "made",
    "worked",
    "cleared",
    "no effect",
    "failed",
    "unconfirmed",
    "not needed",
    "not made",
    "needs a person",
]
"""`made` is not yet checked. `cleared` removed its finding, while another keeps the goal from holding."""
FAILURES: tuple[State, ...] = ("failed", "no effect", "unconfirmed")
WRITTEN: tuple[State, ...] = ("made", "worked", "cleared", *FAILURES)


@dataclass
class FixReport:
    conclusion: Conclusion
    state: State
    why: str = ""
    """What the state alone does not say."""
    evidence: list[str] = field(default_factory=list)
    calls: list[dict[str, Any]] = field(default_factory=list)
    """Each `tool`, with its `args`."""
    made: int = 0
    """How many of them were sent."""
    check: str = ""
    """Its goal, in words."""
    record: str = ""
    """How often it has worked, in words."""
    allowed_by: str = ""

    @property
    def writes(self) -> list[Call]:
        return [Call(call["tool"], call["args"]) for call in self.calls]

    @property
    def outcome(self) -> str:
        return self.state + f": {self.why}" * bool(self.why)

    def lines(self) -> Iterator[str]:
        """What follows the finding and its evidence."""
        for place, call in enumerate(self.writes):
            unsent = self.state in WRITTEN and place >= self.made
            yield f"{'Then' if place else 'Fix'}: {call}{' (not sent)' * unsent}"
        if self.state == "proposed":
            yield f"Its record: {self.record}"
            yield f"Checked by: {self.check}"
        else:
            yield self.outcome[0].upper() + self.outcome[1:] + f" ({self.allowed_by})" * bool(self.allowed_by)

    def in_full(self) -> list[str]:
        return [named(self.conclusion), *(f"  {line}" for line in (*self.evidence, *self.lines()))]


def done_and_left(fixes: Sequence[FixReport]) -> str:
    """One text, for whoever takes the case over."""
    done = [
        f"{' and '.join(map(str, fix.writes[: fix.made]))} for {named(fix.conclusion)} ({fix.outcome})"
        for fix in fixes
        if fix.made
    ]
    left = [
        named(fix.conclusion) + f" ({fix.outcome})" * (not fix.made)
        for fix in fixes
        if fix.state not in ("worked", "cleared", "not needed")
    ]
    return ". ".join([f"Done: {'; '.join(done) or 'nothing'}", *([f"Left: {'; '.join(left)}"] if left else ())])
