"""Skills to and from the folders that other agents read.

A list in that folder records what Skillway wrote. Any other file, and any that was edited since, is left alone.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from skill_store.catalog.catalog import Catalog
from skill_store.errors import SkillwayError
from skill_store.privacy.skills import secret_problem, skill_without_secrets
from skill_store.story.skill import SKILL_NAME, Skill, as_proved, file_digest, read_skill
from skill_store.text.files import read_text, write_text
from skill_store.tools.actions import Actions
from skill_store.workspace import Workspace

LIST = ".skillway-export.json"


@dataclass
class Exported:
    written: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    left_alone: list[str] = field(default_factory=list)


def published(workspace: Workspace) -> list[Skill]:
    """The running skills as other agents get them: with no secret, and no unproved branch stated as fact."""
    least = workspace.settings.highway.min_confidence
    return [skill_without_secrets(as_proved(skill, least)) for skill in workspace.catalog.running()]


def export_skills(skills: list[Skill], folder: Path) -> Exported:
    try:
        mine = dict(json.loads(read_text(folder / LIST))) if (folder / LIST).exists() else {}
    except (ValueError, TypeError) as error:
        raise SkillwayError(
            f"{folder / LIST}: damaged. Remove it, and any skills here that you no longer want."
        ) from error
    folder.mkdir(parents=True, exist_ok=True)
    done, active = Exported(), {skill.name: skill for skill in skills}
    for name in sorted(filter(SKILL_NAME.fullmatch, {*mine, *active})):
        path, skill = folder / name / "SKILL.md", active.get(name)
        if path.exists() and file_digest(path) not in (mine.get(name), skill and skill.digest):
            done.left_alone.append(name)
        elif skill:
            write_text(path, skill.text)
            mine[name] = skill.digest
            done.written.append(name)
        else:
            path.unlink(missing_ok=True)
            with suppress(OSError):  # it holds someone else's files
                path.parent.rmdir()
            del mine[name]
            done.removed.append(name)
    if mine or (folder / LIST).exists():
        write_text(folder / LIST, json.dumps(mine, indent=1) + "\n")
    return done


def add_skills(catalog: Catalog, folder: Path, actions: Actions) -> tuple[list[str], list[str]]:
    """Copy skills into the working copy, where they are drafts. Gives their names, and why any were skipped."""
    paths = (
        [folder]
        if folder.is_file()
        else sorted(path for pattern in ("SKILL.md", "*/SKILL.md") for path in folder.glob(pattern))
    )
    if not paths:
        raise SkillwayError(f"{folder}: holds no SKILL.md.")
    added, problems = [], []
    for path in paths:
        try:
            skill = read_skill(path, actions)
            if problem := secret_problem(skill):
                raise SkillwayError(f"{path}: {problem}")
            target = catalog.folder / skill.name / "SKILL.md"
            if target.exists() and file_digest(target) == skill.digest:
                continue
            if target.exists() and not catalog.stored_as(skill.name, target):
                raise SkillwayError(f"{path}: {target} holds an edit that is not gated yet. Move that away first.")
            write_text(target, skill.text)
            added.append(skill.name)
        except SkillwayError as error:
            problems.append(str(error))
    return added, problems
