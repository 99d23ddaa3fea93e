"""What one Story made of one case."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from skill_store.cases.model import Conclusion
from skill_store.story.language import Branch, EachOf, Step, Story
from skill_store.story.scope import Variables
from skill_store.tools.calls import Call

End = Literal["not mine", "unchecked", "triggered", "concluded", "handed over", "unrecorded", "error"]
Truth = Literal["true", "false", "unknown", "not reached"]


@dataclass
class Finding:
    conclusion: Conclusion
    branch: Branch
    scope: dict[str, Any]
    """The variables as they were when it held."""
    calls: dict[str, Call]
    """By variable, the call that gave it."""
    again: list[Finding] = field(default_factory=list)
    """The same conclusion, as other branches reached it."""
    writes: tuple[Call, ...] = ()
    """The calls of its fix. None has been made."""
    no_fix: str = ""
    """What was unknown, if its branch has a fix and `writes` is empty."""


class Look(NamedTuple):
    """How one branch fared, on one row if it lies inside `each_of`."""

    branch: Branch
    sign: Truth
    check: Truth = "not reached"
    """Also `not reached` for a branch that has none."""
    row: Any = None
    missing: Call | None = None
    unchecked: str = ""
    """What was unknown, if anything was."""
    scope: Mapping[str, Any] | None = None
    """The variables as they were, where the sign held and no finding came of it."""


class LeftOut(NamedTuple):
    """Rows that an `each_of` did not look at."""

    step: EachOf
    past_bound: list[Any]
    unknown: list[Any]
    """Those for which `where` was unknown."""
    cut_off: bool
    """Whether the listing itself was not whole."""


@dataclass
class Attempt:
    name: str
    story: Story
    scope: Variables
    end: End = "triggered"
    reason: str = ""
    """Why it ended with no finding. For the skill's author, a hand-over's `notes` follow."""
    stopped_by: str = ""
    """The reason alone."""
    findings: list[Finding] = field(default_factory=list)
    looks: list[Look] = field(default_factory=list)
    """For each branch that was reached, in order."""
    left_out: list[LeftOut] = field(default_factory=list)
    trail: list[tuple[Step, Any]] = field(default_factory=list)
    """Each step that ran, with its call, its row or value, or whether it held. A read is here once it was made."""
    unanswered: list[Call] = field(default_factory=list)
    missing: Call | None = None
    """The unanswered call that ended the attempt, or else the first."""

    def notes(self) -> list[str]:
        """In the Story's own terms: suspicions that came to nothing, and rows not looked at."""
        notes = []
        for look in self.looks:
            cause = look.branch.cause
            if look.check == "false":
                notes.append(f"{cause} was ruled out: {' && '.join(look.branch.checks)} does not hold")
            elif look.sign == "true" and look.unchecked:
                notes.append(f"{cause} could not be checked: {look.unchecked}")
        return list(dict.fromkeys([*notes, *self.rows_left_out()]))

    def rows_left_out(self) -> list[str]:
        notes = []
        for step, past_bound, _, cut_off in self.left_out:
            if past_bound:
                notes.append(f"{len(past_bound)} more rows of {step.rows} fit, past the bound of {step.at_most}")
            if cut_off:
                notes.append(f"{step.rows} was cut off")
        return notes
