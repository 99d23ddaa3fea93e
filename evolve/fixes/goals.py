"""A kind's goal: the reading of its probe that ends solved runs, and no others."""

from collections.abc import Collection

from evolve.fixes import scoring
from evolve.fixes.history import History
from evolve.fixes.kinds import Kind
from evolve.induce.evidence.base import Evidence, Wanted
from evolve.induce.layout import mask_of
from replay.moments import JudgedRun
from skill_store.story.expressions import all_of


def find_goal(kind: Kind, history: History, teaching: Collection[JudgedRun]) -> str | None:
    """It is contrasted with the readings that ended failed runs, and those after which people went on fixing.

    Whether it fits the verdicts well enough is for the gate to say.
    """
    probe, runs, moments = kind.probe, kind.runs.intersection(teaching), history.timeline.moments
    examples, taken = history.layout.examples, history.taken[probe]
    fresh = mask_of(bit for bit in taken if taken[bit] == moments[examples[bit].lesson][1].number) & history.of(runs)
    well = fresh & history.ends & history.of(run for run in runs if run.ending == "solved")
    unwell = fresh & (~history.ends | history.of(run for run in runs if run.ending == "failed"))
    if history.count(well) < scoring.MIN_SHAPING:
        return None
    asked = " ".join(sorted({run.case.question.text for run in runs}))
    offered = history.evidence(Wanted(asked, well, well | unwell, scoring.NEARLY_ALL), (probe, *probe.needs))
    # That something is absent is no proof that anything works.
    options = [
        each
        for each in offered
        if each.kind != "absence"
        and probe in each.reads
        and history.count(each.holds & well) >= scoring.NEARLY_ALL * history.count(well)
    ]

    def merit(reading: Evidence) -> tuple[int, float, str]:
        gain = history.count(unwell & reading.known & ~reading.holds) - history.count(well & ~reading.holds)
        return gain, -round(scoring.cost_as_goal(reading, asked), 6), reading.text

    goal: list[str] = []
    while options and len(goal) < scoring.MAX_CONDITIONS:
        best = max(options, key=merit)
        if merit(best)[0] < (scoring.MIN_SHAPING if goal else 1):
            break
        goal.append(best.text)
        unwell &= best.holds | ~best.known
    return all_of(goal) if goal else None
