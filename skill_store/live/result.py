"""What the asker gets. Its values are the real ones, though the trace holds pseudonyms."""

from dataclasses import dataclass, field
from typing import Any, Literal

from skill_store.cases.model import Conclusion, Status
from skill_store.live.account import Diagnosis, RuledOut, listed
from skill_store.live.fixes import FixReport

Path = Literal["highway", "atv", "handover", "chat"]


@dataclass
class Result:
    path: Path
    conclusion: Conclusion | None = None
    answer: str | None = None
    """In words: ATV's answer, why the case goes to a person, or Highway's section and whether it is unproved."""
    confidence: float | None = None
    evidence: list[str] = field(default_factory=list)
    remedy: str | None = None
    similar: list[dict[str, Any]] = field(default_factory=list)
    """Past cases: those of the branch, or for a hand-over the solved ones whose reads showed the same."""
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
    agree: int | None = None
    disagree: int | None = None
    """The unseen cases behind Highway's `confidence`. ATV's is the model's own word, and has none."""
    findings: list[Diagnosis] = field(default_factory=list)
    """Highway's `conclusion` and each of `also`, with its own confidence, counts, evidence and remedy."""
    ruled_out: list[RuledOut] = field(default_factory=list)
    no_sign_of: list[str] = field(default_factory=list)
    """For a hand-over: the causes that were looked for, and of which nothing showed."""
    left_open: list[str] = field(default_factory=list)
    """What could not be checked, and findings of branches that may not answer."""
    abnormal: list[str] = field(default_factory=list)
    """For a hand-over: the recent alarming lines of the reads, those that solved cases seldom had first."""
    probation: bool = False
    """Whether any finding is unproved, and was given because a person put its skill on probation."""
    fixes: list[FixReport] = field(default_factory=list)
    """For a skill that can fix: each finding, with its calls and what became of them."""
    resolved: bool | None = None
    """True once the goal has been read and holds. False where a repair was handed over. Otherwise None."""

    def notes(self) -> list[str]:
        """What came to nothing, a line for each."""
        return [
            *(f"Ruled out {each}" for each in self.ruled_out),
            *([f"No sign of {listed(self.no_sign_of)}"] if self.no_sign_of else ()),
            *(f"Left open: {note}" for note in self.left_open),
        ]

    def in_full(self) -> str | None:
        """`answer`, and for a hand-over its notes, as one text."""
        return ". ".join([self.answer, *self.notes()]) if self.answer and self.path == "handover" else self.answer
