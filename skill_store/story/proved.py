"""A Story for a reader who has no records to go by: it states only the branches that may answer."""

from collections.abc import Collection
from dataclasses import replace

from skill_store.story.language import Ending, Find, HandOver, Step, Story, rewrite


def without_unproved(
    story: Story, proved: Collection[str], unfixed: Collection[str] = (), why: str = "this branch is unproved"
) -> Story:
    """Each branch whose key is not among these hands over, and says why. Those in `unfixed` lose their fix."""

    def narrowed(step: Step) -> Step:
        if isinstance(step, Ending) and story.branches[id(step)].key not in proved:
            return HandOver(f"perhaps {step.fields['cause']}, but {why}", isinstance(step, Find))
        if isinstance(step, Ending) and story.branches[id(step)].key in unfixed:
            return replace(step, fix=None)
        return step

    return replace(story, steps=rewrite(story.steps, narrowed))
