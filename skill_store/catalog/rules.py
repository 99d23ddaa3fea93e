"""Which rules two versions of a skill differ in, whatever their order and the names of their steps."""

from typing import Literal, NamedTuple

from skill_store.story.language import Branch, Story
from skill_store.story.render.words import condition, remedy


class RuleChange(NamedTuple):
    kind: Literal["added", "changed", "removed"]
    cause: str
    before: str = ""
    after: str = ""


def in_words(branch: Branch) -> str:
    tests = [each for each in branch.conditions if each not in branch.checks]
    sign = " and ".join(map(condition, tests)) or "always"
    check = f" Check: {' and '.join(map(condition, branch.checks))}." * bool(branch.checks)
    return f"{sign}.{check}{remedy(branch.conclude)}"


def _only_in(story: Story | None, other: Story | None) -> list[Branch]:
    def is_shared(branch: Branch) -> bool:
        twin = other.by_key.get(branch.key) if other else None
        return bool(twin and remedy(twin.conclude) == remedy(branch.conclude))

    return [branch for branch in story.by_key.values() if not is_shared(branch)] if story else []


def rule_changes(old: Story | None, new: Story) -> list[RuleChange]:
    """A rule that goes is paired with one that comes for the same cause: that with the most conditions in common."""
    gone, changes = _only_in(old, new), list[RuleChange]()
    for branch in _only_in(new, old):
        if alike := [each for each in gone if each.cause == branch.cause]:
            gone.remove(before := max(alike, key=lambda each: len({*each.conditions} & {*branch.conditions})))
            changes.append(RuleChange("changed", branch.cause, in_words(before), in_words(branch)))
        else:
            changes.append(RuleChange("added", branch.cause, after=in_words(branch)))
    return sorted([*changes, *(RuleChange("removed", branch.cause, in_words(branch)) for branch in gone)])
