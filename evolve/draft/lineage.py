"""Where a draft came from: what was pruned, and which identifiers became which variables."""

from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean

from evolve.prune import Lesson
from skill_store.catalog.version import Lineage, Variable
from skill_store.story.attempt import Finding
from skill_store.story.expressions import Unknown, evaluate, expressions_in, variables
from skill_store.story.language import CallStep, EachOf, Story, Value
from skill_store.story.views import text_of


def _origins(story: Story, finding: Finding) -> dict[str, str]:
    origins = {
        name: "the conversation" if name in {**story.from_question, **story.known} else "an input"
        for name in story.needs
    }
    steps = finding.branch.defined.values()
    rows = {
        step.name: f"each row of {step.rows}" + (f" where {step.where}" if step.where else "")
        for step in steps
        if isinstance(step, EachOf)
    }
    origins |= {step.name: step.value for step in steps if isinstance(step, Value)}
    for text in expressions_in(
        [*(step.args for step in steps if isinstance(step, CallStep)), finding.branch.conclude.fields]
    ):
        other = "the case's time" if variables(text) == ("time",) else "an earlier output"
        origins.setdefault(text, next((rows[name] for name in variables(text) if name in rows), other))
    return origins


def lineage(story: Story, solved: Sequence[tuple[Lesson, Finding, int]], cases: int) -> Lineage:
    """`solved` has each case that the draft gets right, with its first finding and the number of calls that it took."""
    runs = [(length, calls) for lesson, _, calls in solved for length in lesson.run_lengths]
    found: dict[str, Variable] = {}
    for lesson, finding, _ in solved:
        for name, origin in _origins(story, finding).items():
            with suppress(Unknown, KeyError):
                if name not in found and (example := text_of(evaluate(name, finding.scope))[:80]):
                    found[name] = Variable(name=name, origin=origin, example=example, example_case=lesson.recording.id)
    most_pruned = max(solved, key=lambda each: max(each[0].run_lengths, default=0) - each[2], default=None)
    return Lineage(
        cases=cases,
        steps_before=round(fmean(length for length, _ in runs), 1) if runs else 0,
        steps_after=round(fmean(calls for _, _, calls in solved), 1) if solved else 0,
        pruned=sum(max(0, length - calls) for length, calls in runs),
        variables=list(found.values()),
        source_case=most_pruned[0].recording.id if most_pruned else None,
    )
