"""What the asker gets. Its values are the real ones, though the trace holds pseudonyms."""

from dataclasses import dataclass, field
from typing import Any, Literal

from skill_store.cases.model import Conclusion, Status

Path = Literal["highway", "atv", "handover", "chat"]


@dataclass
class Result:
    path: Path
    conclusion: Conclusion | None = None
    answer: str | None = None
    """In words: ATV's answer, or why the case goes to a person."""
    confidence: float | None = None
    evidence: list[str] = field(default_factory=list)
    remedy: str | None = None
    similar: list[dict[str, Any]] = field(default_factory=list)
    """Past cases: those of the branch, or for a hand-over the solved ones most like this."""
    skill: str | None = None
    version: str | None = None
    status: Status = "finished"
    approval: str | None = None
    needs: list[str] = field(default_factory=list)
    """Inputs that Highway asks for. Give them in a follow-up."""
    case: str = ""
    run: str = ""
    trace_id: str = ""
    steps: list[dict[str, Any]] = field(default_factory=list)
    """Each call made, with its output or error."""
    also: list[Conclusion] = field(default_factory=list)
    """Further conclusions, where the case has several faults."""
