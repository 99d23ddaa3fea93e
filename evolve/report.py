"""What a night did, as data."""

from collections.abc import Sequence
from typing import Literal, Self

from skill_store.catalog.version import GateReport, Kept, Lineage

Result = Literal["merged", "held", "waiting", "failed", "unchanged", "skipped"]
Kind = Literal[
    "nothing to learn from",
    "too few cases",
    "untraced argument",
    "untraced conclusion",
    "mismatched commands",
    "oversized output",
    "taken for a fix",
    "no sign",
    "no check",
    "no contrast",
    "check not recorded",
    "disagreeing cases",
    "fragile rule",
    "low confidence",
    "unconfirmed tool",
    "draft failed",
    "no better",
    "awaits approval",
    "a person's decision",
]
MAX_EXAMPLES, MAX_QUOTED = 3, 400


class Example(Kept):
    """Whatever is quoted from a case stands in one of these, so that it goes when the case is forgotten."""

    case: str
    shows: str

    @classmethod
    def of(cls, case: str, shows: str) -> Self:
        return cls(case=case, shows=shows if len(shows) <= MAX_QUOTED else f"{shows[:MAX_QUOTED]}…")


class Obstacle(Kept):
    kind: Kind
    why: str
    fix: str
    examples: list[Example] = []

    @classmethod
    def of(cls, kind: Kind, why: str, fix: str, examples: Sequence[Example] = ()) -> Self:
        return cls(kind=kind, why=why, fix=fix, examples=list(examples[:MAX_EXAMPLES]))


class Stopped(Obstacle):
    """A cause with no working branch, and what stands in its way."""

    cause: str
    cases: int


class DraftReport(Kept):
    name: str
    result: Result
    why: str
    digest: str | None = None
    parent: str | None = None
    causes: list[str] = []
    gate: GateReport | None = None
    lineage: Lineage | None = None
    changed: int = 0
    """Past cases that now end differently."""
    diff: str = ""
    refused: dict[str, str] = {}
    """The causes whose rules were left out because a person had turned them down, and how."""


class Check(Kept):
    """An active skill on its latest unseen cases."""

    name: str
    agree: int
    disagree: int
    withdrawn: bool = False
    stopped: list[str] = []
    """The causes of the branches that went wrong, and now hand over."""
    drift: list[str] = []
    alert: str | None = None
    """What has gone wrong, where the skill is pinned."""


class NightReport(Kept):
    as_of: str
    dry_run: bool = False
    note: str | None = None
    """Why nothing was learned, if so."""
    learning_cases: int = 0
    gate_cases: int = 0
    merged: list[str] = []
    drafts: list[DraftReport] = []
    checks: list[Check] = []
    uncovered: dict[str, int] = {}
    """Causes with no working branch, and how many cases each has."""
    stopped: list[Stopped] = []
    advice: list[str] = []
