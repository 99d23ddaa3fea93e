"""From a runbook's text to a skill, and the confirmation that its commands only read."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from evolve.runbook.outline import front_matter
from evolve.runbook.story import Reading, read_runbook
from replay.gate.probation import not_reads
from skill_store.errors import SkillwayError
from skill_store.privacy.skills import skill_without_secrets
from skill_store.story.expressions import pieces
from skill_store.story.skill import SKILL_NAME, Skill, write_skill
from skill_store.text.files import read_yaml
from skill_store.tools.actions import Action, Actions
from skill_store.tools.commands import syntax_of
from skill_store.tools.plain import doubt
from skill_store.tools.proposals import Proposal, accepted
from skill_store.tools.templates import flaw, opens_a_host

MAX_LENGTH = 300_000


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()))[:64].strip("-")


def runbook_skill(
    markdown: str,
    source: str | Path,
    actions: Actions,
    name: str | None = None,
    tools: Sequence[str] = (),
    subjects: Sequence[str] = (),
) -> tuple[Skill, Reading]:
    """It is named by its front matter, its file or its title. A secret gives way to the name of a variable."""
    if name and not SKILL_NAME.fullmatch(name):
        raise SkillwayError(
            f"{name!r} cannot name a skill: use up to 64 lower-case letters, digits and single hyphens."
        )
    if len(markdown) > MAX_LENGTH:
        raise SkillwayError(f"{source}: a runbook may have {MAX_LENGTH:,} characters. Split it by symptom.")
    path, (front, text) = Path(source), front_matter(markdown)
    head = {}
    with suppress(SkillwayError, TypeError, ValueError):  # a site generator's front matter need not be plain YAML
        head = dict(read_yaml(front, path))
    stem = path.resolve().parent.name if path.stem.lower() in ("skill", "readme", "index") else path.stem
    reading = read_runbook(text, str(head.get("title") or stem), actions, tools, subjects)
    if not reading.story.branches:
        raise SkillwayError(
            f"{path}: it holds no Story, and no section says how to tell that it applies. Put the message that "
            'one would see in each heading, as in ## "too many connections".'
        )
    name = (
        name
        or _slug(str(head.get("name") or ""))
        or _slug(stem * (stem.lower() != "runbook"))
        or _slug(reading.title)
        or "runbook"
    )
    description = str(
        head.get("description") or f"Use when someone reports a problem that this covers: {reading.title}"
    )
    return skill_without_secrets(write_skill(name, description, reading.story)), reading


def reads_to_confirm(skill: Skill, actions: Actions) -> list[Proposal]:
    """The skill's commands that plainly only read, and that nobody has confirmed."""
    proposals = {}
    for step in not_reads(skill, actions):
        if len(step.args) == 1 and isinstance(text := next(iter(step.args.values())), str):
            (name,), template = step.args, "<word>".join(pieces(text)[::2])
            declared = actions.by_tool.get(step.tool, Action(tool=step.tool)).syntax or {}
            syntax = declared.get(name) or syntax_of(name, template)
            syntax = "sql" if syntax == "text" and name in ("query", "statement") else syntax
            if not (
                doubt(template, syntax) or flaw(template, syntax) or (syntax == "shell" and opens_a_host(template))
            ):
                proposals[step.tool, template] = Proposal(step.tool, template, "read", "", 0, argument=(name, syntax))
    return list(proposals.values())


def confirming(proposals: Sequence[Proposal], actions: Actions) -> dict[str, Action]:
    """The action catalog's entries, once a person has confirmed these. A tool that it lacks gets one."""
    new = {each.tool: Action(tool=each.tool, required_inputs=[each.argument[0]]) for each in proposals if each.argument}
    return accepted(proposals, new | actions.by_tool)
