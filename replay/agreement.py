"""How a replay ended, beside what the expert said; and what a number of such endings prove."""

from collections.abc import Iterable, Sequence
from math import sqrt
from typing import Literal

from skill_store.cases.model import Conclusion, agrees
from skill_store.story.attempt import Attempt
from skill_store.story.dispatch import Answer

Outcome = Literal["agree", "disagree", "answered", "declined", "unrecorded", "error"]
"""`answered` is a conclusion on a case that no expert has labelled."""
Truths = Sequence[Conclusion]
"""The expert's conclusion, and any further ones. A case with no verdict has none."""


def is_true(conclusion: Conclusion, truths: Truths) -> bool:
    return any(agrees(conclusion, truth) for truth in truths)


def _judged(conclusions: Iterable[Conclusion], truths: Truths) -> Outcome:
    """To find one of two faults is to agree. To find one that is not there is not."""
    return "answered" if not truths else "agree" if all(is_true(each, truths) for each in conclusions) else "disagree"


def attempt_outcome(attempt: Attempt | None, truths: Truths) -> Outcome:
    """One Story's part in a replay, whatever the others made of the case."""
    if not attempt:
        return "declined"
    if attempt.findings:
        return _judged((finding.conclusion for finding in attempt.findings), truths)
    if attempt.end in ("unrecorded", "error"):
        return attempt.end
    unchecked = any(look.check == "unknown" and look.missing for look in attempt.looks)
    blind = attempt.missing and all(look.sign == "unknown" for look in attempt.looks)
    return "unrecorded" if unchecked or blind or attempt.end == "unchecked" else "declined"


def outcome(answer: Answer, truths: Truths) -> Outcome:
    if answer.conclusion:
        return _judged((answer.conclusion, *answer.also), truths)
    attempts = (each for each in answer.attempts.values() if each.end != "unchecked" or not answer.skill)
    outcomes = {attempt_outcome(attempt, truths) for attempt in attempts}
    return "error" if "error" in outcomes else "unrecorded" if "unrecorded" in outcomes else "declined"


def interval(agree: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval for the true agreement."""
    if not total:
        return 0.0, 1.0
    z = 1.96
    spread = z * sqrt(agree * (total - agree) / total + z * z / 4)
    return max(0.0, (agree + z * z / 2 - spread) / (total + z * z)), min(
        1.0, (agree + z * z / 2 + spread) / (total + z * z)
    )
