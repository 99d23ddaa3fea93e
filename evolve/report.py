"""What a night did, as data."""

from typing import Literal

from skill_store.catalog.version import GateReport, Kept, Lineage

Result = Literal["merged", "held", "waiting", "failed", "unchanged", "skipped"]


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


class Check(Kept):
    """An active skill on its latest unseen cases."""

    name: str
    agree: int
    disagree: int
    withdrawn: bool = False
    stopped: list[str] = []
    """The causes of the branches that went wrong, and now hand over."""
    drift: list[str] = []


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
    """Causes that no active skill concludes, and how many cases each has."""
    advice: list[str] = []
