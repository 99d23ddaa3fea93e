"""How a branch has done on cases that it never saw, and how far that lets it be trusted."""

from dataclasses import dataclass
from typing import Any, Self

PRIOR_CASES = 2
PRIOR_AGREEMENT = 0.7
"""Each branch starts with two cases' worth of this agreement, so few cases cannot make its confidence high."""


def confidence(agree: int, disagree: float) -> float:
    """The chance that its next answer is right: 0.8 after one case that agrees, 0.9 after four, 0.99 after sixty."""
    return round((agree + PRIOR_CASES * PRIOR_AGREEMENT) / (agree + disagree + PRIOR_CASES), 3)


def counts(agree: int, disagree: int) -> str:
    """What stands beside a confidence, wherever one is shown."""
    return f"{agree} agree, {disagree} disagree"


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

    @classmethod
    def vouched_for(cls, agree: int = 0, disagree: int = 0) -> Self:
        return cls(agree, disagree, confidence(agree, disagree), vouched=True)

    @classmethod
    def stored(cls, fields: dict[str, Any]) -> Self:
        """Workspace format 2 kept a confidence that one case could make 1, and an override as no cases at all."""
        agree, disagree, stated = fields["agree"], fields["disagree"], fields["confidence"]
        vouched = fields.get("vouched", stated == 1 and not agree + disagree)
        bounded = min(stated, confidence(agree, disagree))
        return cls(agree, disagree, bounded, tuple(fields["cases"]), fields["remedy"], vouched)

    @property
    def counts(self) -> str:
        return counts(self.agree, self.disagree)

    def answers(self, min_confidence: float) -> bool:
        return self.vouched or self.confidence >= min_confidence > 0 or self.confidence > min_confidence
