"""How a branch has done on cases that it never saw, and how far that lets it be trusted."""

from dataclasses import dataclass
from typing import Any, Self

PRIOR_CASES = 2
PRIOR_AGREEMENT = 0.7
"""Each branch starts with two cases' worth of this agreement, so few cases cannot make its confidence high."""


def cause_of(key: str) -> str:
    """From the key of a branch, which is all that its record has."""
    return key.rpartition("#")[0]


def confidence(agree: int, disagree: float) -> float:
    """The chance that its next answer is right: 0.8 after one case that agrees, 0.9 after four, 0.99 after sixty."""
    return round((agree + PRIOR_CASES * PRIOR_AGREEMENT) / (agree + disagree + PRIOR_CASES), 3)


def counts(agree: int, disagree: int) -> str:
    """What stands beside a confidence, wherever one is shown."""
    return f"{agree} agree, {disagree} disagree"


def unproved_notice(agree: int, disagree: int) -> str:
    """What stands in place of a confidence, for a branch on probation."""
    so_far = f"so far {counts(agree, disagree)}" if agree + disagree else "no verdict has tested it yet"
    return f"Unproved: this branch is on probation, and {so_far}"


@dataclass(frozen=True)
class FixRecord:
    """How a branch's fix did in the unseen cases in which someone made it."""

    worked: int = 0
    failed: int = 0
    withdrawn: bool = False
    """The branch still diagnoses, and its fix is not proposed."""


@dataclass(frozen=True)
class Record:
    agree: int = 0
    disagree: int = 0
    confidence: float = 0
    """It is 0 for a branch that is not proved, or was withdrawn."""
    cases: tuple[str, ...] = ()
    remedy: str | None = None
    vouched: bool = False
    """Whether it answers on a person's word, however low its confidence."""
    probation: bool = False
    """Whether it answers while unproved, and says so, until verdicts prove or withdraw it."""
    called: str | None = None
    """For a runbook's section: the verdicts' name for its cause, where that is not its own."""
    refuted: int = 0
    """Of `disagree`, the answers that were judged wrong in cases that have no known cause."""
    fix: FixRecord | None = None
    stopped: str | None = None
    """Who stopped it, and why. The catalog sets this as it reads a record."""

    @classmethod
    def on_probation(cls) -> Self:
        return cls(confidence=confidence(0, 0), probation=True)

    @classmethod
    def vouched_for(cls, agree: int = 0, disagree: int = 0) -> Self:
        return cls(agree, disagree, confidence(agree, disagree), vouched=True)

    @classmethod
    def stored(cls, fields: dict[str, Any]) -> Self:
        """Workspace format 2 kept a confidence that one case could make 1, and an override as no cases at all."""
        agree, disagree, stated = fields["agree"], fields["disagree"], fields["confidence"]
        vouched = fields.get("vouched", stated == 1 and not agree + disagree)
        bounded = min(stated, confidence(agree, disagree))
        later: dict[str, Any] = {name: fields[name] for name in ("probation", "called", "refuted") if name in fields}
        later["fix"] = FixRecord(**fields["fix"]) if fields.get("fix") else None
        return cls(agree, disagree, bounded, tuple(fields["cases"]), fields["remedy"], vouched, **later)

    @property
    def proved(self) -> bool:
        return bool(self.confidence) and not self.probation

    @property
    def counts(self) -> str:
        return counts(self.agree, self.disagree)

    def answers(self, min_confidence: float) -> bool:
        on_a_word = self.vouched or self.probation
        return on_a_word or self.confidence >= min_confidence > 0 or self.confidence > min_confidence
