"""A skill and its SKILL.md. The one YAML block is the only source of behaviour."""

import hashlib
import json
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from skill_store.errors import SkillwayError
from skill_store.story.language import Story
from skill_store.story.parse import parse_story
from skill_store.story.proved import without_unproved
from skill_store.story.record import Record
from skill_store.story.render.words import describe
from skill_store.story.render.yaml_text import write_story
from skill_store.text.files import read_text, read_yaml
from skill_store.text.markup import code, inert
from skill_store.tools.actions import Actions

SKILL_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*")
MAX_DESCRIPTION = 1024
_FRONT = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_BLOCK = re.compile(r"^```[ \t]*ya?ml[ \t]*\n(.*?)^```[ \t]*$", re.DOTALL | re.MULTILINE | re.IGNORECASE)
_FRONT_KEYS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def file_digest(path: Path) -> str:
    """The same however an editor or git has spelled the file's line ends."""
    return text_digest(path.read_text(encoding="utf-8-sig", errors="replace").strip() + "\n")


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    story: Story
    text: str
    records: dict[str, Record] | None = field(default=None, compare=False)
    """By branch key. None for a draft, all of whose branches answer; once gated, a branch without one hands over."""

    @cached_property
    def digest(self) -> str:
        return text_digest(self.text)

    @property
    def proved_causes(self) -> set[str]:
        proved = {key for key, record in (self.records or {}).items() if record.proved}
        return {branch.cause for branch in self.story.branches.values() if branch.key in proved}

    @property
    def on_probation(self) -> list[str]:
        """The causes of the branches that answer while unproved."""
        keys = {key for key, record in (self.records or {}).items() if record.probation}
        return [branch.cause for branch in self.story.branches.values() if branch.key in keys]

    def bare(self) -> Skill:
        """Without the cases, remedies and reviewers' words in its records, which are its owner's."""
        records = {
            key: replace(each, cases=(), remedy=None, stopped=each.stopped and "its owner stopped this branch")
            for key, each in (self.records or {}).items()
        }
        return replace(self, records=records)


def write_skill(name: str, description: str, story: Story) -> Skill:
    description = re.sub(r"-{3,}", "-", inert(description)).replace("<", "(").replace(">", ")")[:MAX_DESCRIPTION]
    front = (
        f"name: {json.dumps(name) if name[0].isdigit() else name}\ndescription: "
        f"{json.dumps(description, ensure_ascii=False)}"
    )
    return parse_skill(f"---\n{front}\n---\n\n{_body(name, story)}")


def _body(name: str, story: Story) -> str:
    return f"# {name}\n\n{describe(story)}\n\n## Story\n\n```yaml\n{write_story(story)}```\n"


def as_proved(skill: Skill, min_confidence: float) -> Skill:
    """The skill for other agents, which cannot see its records: a branch that may not answer hands over.

    A person's own words may state such a branch too, so then they give way to generated ones.
    """
    if skill.records is None:
        return skill
    proved = {key for key, record in skill.records.items() if record.answers(min_confidence)}
    unfixed = {key for key, record in skill.records.items() if record.fix and record.fix.withdrawn}
    if not unfixed and all(branch.key in proved for branch in skill.story.branches.values()):
        return skill
    front = _FRONT.match(skill.text)
    assert front
    return parse_skill(f"{front[0]}\n\n{_body(skill.name, without_unproved(skill.story, proved, unfixed))}")


def with_notice(skill: Skill, unproved: list[str]) -> Skill:
    """For other agents: the skill, opening with the causes whose branches are on probation, if it has any."""
    front = _FRONT.match(skill.text)
    assert front
    causes = ", ".join(map(code, unproved))
    notice = f"**Unproved.** These branches are on probation, so say that with any answer from them: {causes}."
    return parse_skill(f"{front[0]}\n\n{notice}{skill.text[front.end() :]}") if unproved else skill


def own_words(skill: Skill) -> str:
    """What a person wrote around the Story, and in its comments."""
    block = _BLOCK.search(skill.text)
    assert block
    around = skill.text[: block.start()].replace(describe(skill.story), "") + skill.text[block.end() :]
    return "\n".join([around, *re.findall(r"(?m)(?:^|\s)#(.*)", block[1])])


def with_story(skill: Skill, story: Story) -> Skill:
    """The skill with another Story. Generated words are written anew; a person's own are kept."""
    return _with_block(skill, story, write_story(story))


def _with_block(skill: Skill, story: Story, text: str) -> Skill:
    block = _BLOCK.search(skill.text)
    assert block
    before = skill.text[: block.start(1)].replace(describe(skill.story), describe(story))
    return parse_skill(before + text + skill.text[block.end(1) :])


def story_text(skill: Skill) -> str:
    block = _BLOCK.search(skill.text)
    assert block
    return block[1]


def with_story_text(skill: Skill, text: str, actions: Actions) -> Skill:
    """The skill with a Story as a person typed it, comments and all. An error gives the line within the Story."""
    text = "\n".join(text.splitlines()).rstrip() + "\n"
    return _with_block(skill, parse_story(text, "Story", 1, actions), text)


def holds_story(text: str) -> bool:
    """Whether a Markdown file is meant to have a Story, however mistaken that may be. Otherwise it is prose."""
    return any(re.search(r"(?m)^(?:steps|needs|trigger|about):", block[1]) for block in _BLOCK.finditer(text))


def parse_skill(text: str, source: object = "SKILL.md", actions: Actions | None = None) -> Skill:
    if not (front := _FRONT.match(text)):
        raise SkillwayError(f"{source}:1: start the file with `---`, lines for `name:` and `description:`, and `---`.")
    first = text.count("\n", 0, front.start(1)) + 1
    head = read_yaml(front[1], source, first)
    head = head if isinstance(head, dict) else {}
    for key in head:
        if key not in _FRONT_KEYS:
            line = first + head.lines[key]  # type: ignore[attr-defined]
            raise SkillwayError(f"{source}:{line}: {key!r} does not belong here. Move it under `metadata:`.")
    name, description = str(head.get("name") or ""), str(head.get("description") or "").strip()
    if not SKILL_NAME.fullmatch(name):
        raise SkillwayError(
            f"{source}:{first}: give a `name` of up to 64 lower-case letters, digits and single hyphens."
        )
    if not 0 < len(description) <= MAX_DESCRIPTION:
        raise SkillwayError(f"{source}:{first}: give a `description` of up to {MAX_DESCRIPTION} characters.")
    blocks = list(_BLOCK.finditer(text, front.end()))
    if len(blocks) != 1:
        line = text.count("\n", 0, blocks[1].start() if blocks else len(text.rstrip())) + 1
        raise SkillwayError(f"{source}:{line}: a skill holds its Story in exactly one block, from ```yaml to ```.")
    story = parse_story(blocks[0][1], source, text.count("\n", 0, blocks[0].start(1)) + 1, actions)
    return Skill(name, description, story, text.strip() + "\n")


def read_skill(path: Path, actions: Actions | None = None) -> Skill:
    """`path` is a SKILL.md, or its folder."""
    path = path / "SKILL.md" if path.is_dir() else path
    return parse_skill(read_text(path), path, actions)
