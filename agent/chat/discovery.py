"""Looking beyond the action catalog: among the connected tools, and the skills installed for other agents."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agent.chat.actions import shared_words
from agent.chat.ticket import Ticket
from agent.knowledge.library import SOURCE
from skill_store.errors import SkillwayError
from skill_store.text.files import read_text, read_yaml
from skill_store.tools.actions import Action
from skill_store.tools.guard import Guard

SKILL_FOLDERS = (".agents/skills", ".claude/skills")


@dataclass(frozen=True)
class Candidate:
    name: str
    reason: list[str]
    """The ticket's words that its description shares."""
    action: Action | None = None
    """For a tool."""
    text: str = ""
    """For a skill: what it says to do."""


def _skills(topic: str) -> Iterator[Candidate]:
    for path in (
        path
        for base in (Path.cwd(), Path.home())
        for folder in SKILL_FOLDERS
        for path in sorted((base / folder).glob("*/SKILL.md"))
    ):
        with suppress(SkillwayError):  # another agent's file, which is not ours to judge
            if (parts := re.match(r"(?s)---\n(.*?)\n---\n(.*)", read_text(path))) and isinstance(
                front := read_yaml(parts[1], path), dict
            ):
                yield Candidate(
                    path.parent.name,
                    shared_words(topic, f"{path.parent.name} {front.get('description')}"),
                    text=parts[2].strip(),
                )


def discover(ticket: Ticket, guard: Guard) -> list[Candidate]:
    """Best first."""
    topic, offers = ticket.direction or ticket.topic(), []
    for name, tool in guard.toolbox.describe().items():
        if not guard.action(name) and name != SOURCE:
            action = Action.from_mcp(tool)
            changes = {"effect": "read" if action.effect == "read" else "unknown", "discovered": "at run time"}
            offers.append(
                Candidate(name, shared_words(topic, f"{name} {action.guidance}"), action.model_copy(update=changes))
            )
    return sorted((offer for offer in (*offers, *_skills(topic)) if offer.reason), key=lambda offer: -len(offer.reason))
