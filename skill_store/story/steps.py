"""The kinds of step. A `condition`, `check`, `rows`, `where` or `value` is an expression; args are templates.

Some branch keys digest the `repr` of a step, so a field that is added to one must stay out of its `repr`.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar

AT_MOST = 5
SEARCHED = 10
"""The most rows for which a search makes its read."""


@dataclass(frozen=True)
class Alternative:
    """An equivalent call, perhaps of another tool."""

    tool: str
    args: dict[str, Any]


@dataclass(frozen=True)
class CallStep:
    name: str
    tool: str
    args: dict[str, Any]
    or_args: tuple[dict[str, Any], ...] = ()
    """Each is laid over `args` to give an equivalent call, which replay takes if the first was not recorded."""
    alternatives: tuple[Alternative, ...] = field(default=(), repr=False)
    """Under `or`. A live run makes the first call; replay takes the first that was recorded."""


@dataclass(frozen=True)
class Search:
    """A read is made for each `row` in turn, until its output meets a condition."""

    rows: str
    until: str


@dataclass(frozen=True)
class Read(CallStep):
    """A call that only reads, and is put off until an expression needs its output."""

    search: Search | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Value:
    name: str
    value: str


@dataclass(frozen=True)
class Pick:
    name: str
    mode: str
    rows: str
    where: str | None = None
    largest: str | None = None
    smallest: str | None = None
    then: Steps | None = None
    otherwise: Steps = ()


@dataclass(frozen=True)
class EachOf:
    name: str
    rows: str
    then: Steps
    where: str | None = None
    at_most: int = AT_MOST
    otherwise: ClassVar[Steps] = ()


@dataclass(frozen=True)
class AnyOf:
    rows: str
    where: str | None = None


@dataclass(frozen=True)
class NoneOf:
    rows: str
    where: str | None = None


@dataclass(frozen=True)
class Assert:
    condition: str


@dataclass(frozen=True)
class If:
    condition: str
    then: Steps
    otherwise: Steps = ()
    check: str | None = None
    """The separate look that confirms the condition, which is then the sign."""


@dataclass(frozen=True)
class Advice:
    """What an answer says beside its conclusion. It decides nothing, so it is no part of a branch's key."""

    section: str | None = None
    """The heading of the runbook's section that the branch comes from."""
    show: tuple[str, ...] = ()
    """Reads to make once the branch holds, whose outputs join the evidence."""
    fix: tuple[str, ...] = ()
    """Lines of text, each a template. They are shown, and never run."""


@dataclass(frozen=True)
class Write:
    tool: str
    args: dict[str, Any]


@dataclass(frozen=True)
class Fix:
    """The writes that remove a finding. The interpreter fills in their arguments, and never makes them."""

    writes: tuple[Write, ...]
    goal: str | None = None
    """The condition that shows it worked, in place of the ticket's goal."""


@dataclass(frozen=True)
class Goal:
    """What must hold for a ticket to be resolved."""

    condition: str
    when: str | None = None
    """The tickets that it is for. By default, all."""


@dataclass(frozen=True)
class Conclude:
    fields: dict[str, Any]
    advice: Advice | None = field(default=None, repr=False)
    fix: Fix | None = field(default=None, repr=False)
    needs_person: str | None = field(default=None, repr=False)
    """Why only a person can remove the finding."""


@dataclass(frozen=True)
class Find:
    """A conclusion after which the Story goes on."""

    fields: dict[str, Any]
    advice: Advice | None = field(default=None, repr=False)
    fix: Fix | None = field(default=None, repr=False)
    needs_person: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class HandOver:
    reason: str
    later: bool = False
    """Whether the Story goes on, as after a finding, and hands over where a finding would have stopped it."""

    @property
    def key(self) -> str:
        return "hand_over_later" if self.later else "hand_over"


@dataclass(frozen=True)
class StopIfFound:
    """What follows needs further calls, which are not worth making once there is a finding."""


Named = CallStep | Value | Pick | EachOf
Branching = If | Pick | EachOf
Ending = Conclude | Find
Step = Named | NoneOf | AnyOf | Assert | If | Ending | HandOver | StopIfFound
Steps = tuple[Step, ...]
