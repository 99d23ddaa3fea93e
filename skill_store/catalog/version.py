"""What the database keeps beside a skill's text: how it was made, and how it fared at the gate."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Status = Literal["active", "superseded", "held", "waiting", "failed", "dropped", "rejected", "withdrawn", "rolled back"]


class Kept(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Counterexample(Kept):
    case: str
    outcome: str
    said: dict[str, Any] | None
    expert: dict[str, Any] | None
    reason: str = ""


class GateReport(Kept):
    verdict: Literal["pass", "fail", "wait"]
    reasons: list[str]
    cases: int
    """Unseen cases that were replayed."""
    outcomes: dict[str, int]
    agreement: float | None
    interval: tuple[float, float]
    unchecked: int = 0
    """Those in which a sign held, and its check was not recorded."""
    from_older: int = 0
    set_aside: int = 0
    """Cases that shaped the draft, and copies."""
    counterexamples: list[Counterexample] = []
    regressions: list[Counterexample] = []
    missing: dict[str, int] = {}
    """Tools whose recordings were lacking, and in how many cases."""
    branches: dict[str, tuple[int, int, list[str]]] = {}
    """For each branch: how many cases agree, how many disagree, and some that agree."""
    unproved: list[str] = []
    """Causes whose branches hand over until unseen cases prove them."""
    why_unproved: dict[str, str] = {}
    """By branch."""
    doubted: list[str] = []
    """Older cases whose recordings contradict their verdicts, and which were not held against a branch's proof."""
    fixes: dict[str, tuple[int, int]] = {}
    """For each branch with a proved fix: the unseen cases in which it worked, and those in which it did not."""
    why_no_fix: dict[str, str] = {}
    """By branch, where a fix was learned and left out."""
    goal: tuple[int, int] | None = None
    """Of the unseen runs at whose end its goal held: those that were marked correct, and those marked wrong."""


class Change(Kept):
    """A past case that ends differently under a new version."""

    case: str
    before: dict[str, Any] | None
    after: dict[str, Any] | None
    outcome: str


class Variable(Kept):
    name: str
    origin: str
    example: str
    example_case: str | None = None


class Lineage(Kept):
    cases: int = 0
    steps_before: float = 0
    """Calls in a source run, on average."""
    steps_after: float = 0
    pruned: int = 0
    variables: list[Variable] = []
    source_case: str | None = None


class Version(Kept):
    name: str
    digest: str
    status: Status
    parent: str | None
    author: str
    by_person: bool
    time: str
    tenant: str | None = None
    """Its owner, where that is another tenant."""
    probation: bool = False
    """Whether a person let it answer with no gate."""
    gate: GateReport | None = None
    lineage: Lineage | None = None
    changed: int = 0
    changes: list[Change] = []
    """The first of the `changed` cases, those that get worse before the rest."""
    shaping: dict[str, str] = {}
    """The cases that shaped it, and their fingerprints. They are never evidence for it."""
    judged: list[str] = []
    judged_until: str | None = None
    """The other cases that its gate counted, with the verdicts of that time. No later night recounts them."""
    spent: dict[str, str] = {}
    """The cases that its failure showed, which therefore shape whatever follows it."""
