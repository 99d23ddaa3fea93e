"""A Story for a reader who has no records to go by: it states only the branches that may answer."""

from collections.abc import Collection
from dataclasses import replace

from skill_store.story.language import (
    CallStep,
    Conclude,
    EachOf,
    Ending,
    HandOver,
    If,
    Pick,
    Step,
    Steps,
    StopIfFound,
    Story,
    Value,
    only_finds,
)


def without_unproved(story: Story, proved: Collection[str], as_it_runs: bool = False) -> Story:
    """Each branch whose key is not among these hands over, and says why.

    In a running Story, an unproved finding still ends it at `stop: if found`. With `as_it_runs`, so does the hand-over.
    """

    def narrowed(step: Step) -> Step:
        if isinstance(step, Ending) and story.branches[id(step)].key not in proved:
            return HandOver(f"perhaps {step.fields['cause']}, but this branch is unproved")
        if isinstance(step, EachOf):
            return replace(step, then=block(step.then))
        if isinstance(step, If | Pick) and step.then:
            return replace(step, then=block(step.then), otherwise=block(step.otherwise))
        return step

    def block(steps: Steps) -> Steps:
        """A `find` let the Story go on and a hand-over does not, so it waits for the findings after it."""
        kept: list[Step] = []
        waiting: list[Step] = []
        for step in steps:
            changed = narrowed(step)
            if only_finds(step) and not only_finds(changed):
                waiting.append(changed)
            elif as_it_runs and isinstance(step, StopIfFound):
                kept, waiting = [*kept, step, *waiting], []
            elif only_finds(step) or isinstance(step, CallStep | Value | StopIfFound):
                kept.append(changed)
            else:
                kept, waiting = [*kept, *waiting, changed], []
        kept += waiting
        last = next((n for n, step in enumerate(kept) if isinstance(step, Conclude | HandOver)), len(kept))
        return tuple(kept[: last + 1])

    return replace(story, steps=block(story.steps))
