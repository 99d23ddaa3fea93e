"""The acceptance rule for a goal. With no proved goal, a Story writes nothing."""

from collections.abc import Sequence

from replay.gate.fixes import MIN_WORKED, by_blind_choice
from replay.gate.repair_trial import Trial
from replay.gate.verdict import LUCK, Count
from replay.moments import JudgedRun
from skill_store.settings import GateSettings


def claims_in(trials: Sequence[Trial]) -> Count:
    """The runs at whose end the goal held, and whether they were solved."""
    return Count.of(bool(trial.goal_agrees) for trial in trials if trial.claims and trial.goal_agrees is not None)


def why_wrong(trials: Sequence[Trial], settings: GateSettings) -> str | None:
    claims, every = (
        claims_in(trials),
        Count.of(bool(each.goal_agrees) for each in trials if each.goal_agrees is not None),
    )
    if claims.total and not claims.above(settings.threshold):
        return f"its goal held at the end of {claims.total} runs, and {claims.disagree} of those were marked wrong"
    if every.total and not every.above(settings.threshold):
        return f"its goal agrees with the verdict on {every.agree} of {every.total} runs"
    return None


def why_unproved(unseen: Sequence[Trial]) -> str | None:
    """It must tell solved runs from the others, and not merely hold at the end of all."""
    claims = claims_in(unseen)
    read = Count.of(trial.run.ending == "solved" for trial in unseen if trial.goal_agrees is not None)
    if claims.agree < MIN_WORKED:
        return f"its goal was seen to hold at the end of {claims.agree} unseen solved runs, and needs {MIN_WORKED}"
    if by_blind_choice(claims, read) > LUCK:
        return f"too few unsolved runs ({read.disagree}) read its probe at their end, to show that its goal fails there"
    return None


def why_verdicts_say_nothing(claims: Count, runs: Sequence[JudgedRun]) -> str | None:
    """A hand-over is unsolved whatever its verdict, so a small kind could pass on verdicts that were given at random.

    `claims` are those of all the kinds that pass so far, which must together beat the share of runs marked correct.
    """
    marked = Count.of(run.is_correct for run in runs)
    if by_blind_choice(claims, marked) > LUCK:
        return (
            f"{claims.agree} of the {claims.total} runs that reached a goal were marked correct, which is no better "
            f"than chance, as {marked.agree} of all {marked.total} were"
        )
    return None
