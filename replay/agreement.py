"""How a replay ended, beside what the expert said; and what a number of such endings prove."""

from collections import Counter
from math import sqrt
from typing import Literal, NamedTuple

from skill_store.cases.model import Conclusion, agrees
from skill_store.story.dispatch import Answer
from skill_store.story.interpreter import Attempt, End

Outcome = Literal["agree", "disagree", "answered", "declined", "unrecorded", "error"]
"""`answered` is a conclusion on a case that no expert has labelled."""
Tally = Counter[Outcome]
PRIOR_CASES = 4
"""How many cases' worth of its skill's agreement a branch starts with."""


def _judged(conclusion: Conclusion, truth: Conclusion | None) -> Outcome:
    return "answered" if truth is None else "agree" if agrees(conclusion, truth) else "disagree"


def attempt_outcome(attempt: Attempt | None, truth: Conclusion | None) -> Outcome:
    """One Story's part in a replay, whatever the others made of the case."""
    if attempt and attempt.findings:
        return _judged(attempt.findings[0].conclusion, truth)
    return attempt.end if attempt and attempt.end in ("unrecorded", "error") else "declined"


class Ending(NamedTuple):
    """What the gate and the nightly check keep of one Story's attempt."""

    outcome: Outcome
    end: End
    reason: str
    conclusion: Conclusion | None
    branch: str | None
    """Its key."""
    missing: str | None
    """The tool whose call went unanswered."""


def ending(attempt: Attempt | None, truth: Conclusion | None) -> Ending | None:
    if not attempt:
        return None
    first = attempt.findings[0] if attempt.findings else None
    conclusion, branch = (first.conclusion, first.branch.key) if first else (None, None)
    missing = attempt.missing.tool if attempt.missing else None
    return Ending(attempt_outcome(attempt, truth), attempt.end, attempt.reason, conclusion, branch, missing)


def outcome(answer: Answer, truth: Conclusion | None) -> Outcome:
    if answer.conclusion:
        return _judged(answer.conclusion, truth)
    ends = {attempt.end for attempt in answer.attempts.values()}
    if "error" in ends:
        return "error"
    return "unrecorded" if "unrecorded" in ends or ("unchecked" in ends and not answer.skill) else "declined"


def counted(tally: Tally) -> int:
    """Once the trigger holds, all but a hand-over count."""
    return tally["agree"] + tally["disagree"] + tally["unrecorded"] + tally["error"]


def interval(agree: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval for the true agreement."""
    if not total:
        return 0.0, 1.0
    z = 1.96
    spread = z * sqrt(agree * (total - agree) / total + z * z / 4)
    return max(0.0, (agree + z * z / 2 - spread) / (total + z * z)), min(
        1.0, (agree + z * z / 2 + spread) / (total + z * z)
    )


def confidence(agree: int, disagree: float, skill_agreement: float) -> float:
    """A branch's agreement, shrunk toward its skill's. It is 0 until more cases agree than disagree."""
    if agree <= disagree:
        return 0.0
    return round((agree + PRIOR_CASES * skill_agreement) / (agree + disagree + PRIOR_CASES), 3)
