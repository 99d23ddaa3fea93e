"""What was made of a runbook, and what probation means."""

from collections.abc import Iterator, Sequence

from evolve.runbook.story import Reading
from skill_store.story.skill import Skill
from skill_store.tools.proposals import Proposal
from skillway.cli.common import cell

MAX_SHOWN = 12


def _listed(heading: str, lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield heading
        yield from (f"  {line}" for line in lines[:MAX_SHOWN])
    if len(lines) > MAX_SHOWN:
        yield f"  … and {len(lines) - MAX_SHOWN} more"


def reading_lines(skill: Skill, reading: Reading) -> Iterator[str]:
    story = skill.story
    known = ", ".join(name for names in story.known.values() for name in names)
    yield (
        f"{skill.name}: a runbook"
        + f" about one {' and '.join(story.needs)}" * bool(story.needs)
        + f" ({known})" * bool(known)
    )
    yield from _listed(
        "Each branch, and the phrases that lead to it:",
        [f"{cause}: {' or '.join(map(repr, phrases))}" for cause, phrases in reading.signs.items()],
    )
    if not story.tools:
        yield "It makes no read, so it looks for those phrases in the question alone."
    yield from _listed("No branch, as they quote nothing of their own to look for:", reading.passed_over)
    yield from _listed("Never run:", [f"{cell(text, 90)}  ({why})" for text, why in reading.never_run.items()])


def confirmation_lines(proposals: Sequence[Proposal], confirmed: bool) -> Iterator[str]:
    """Every one is shown, since a person vouches for them."""
    if proposals:
        yield "Confirmed as reads:" if confirmed else "These look like reads, and nobody has confirmed that they are:"
        yield from (f"  {each.tool}: {each.template}" for each in proposals)


def probation_line(skill: Skill) -> str:
    return (
        f"{skill.name}@{skill.digest} is on probation. It answers now, and says that it is unproved. Judge its answers "
        "with `skillway label`: each night's verdicts prove or withdraw its branches."
    )
