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
from skill_store.story.skill import SKILL_NAME, Skill, as_proved, file_digest, with_notice
from skill_store.text.files import read_text, write_text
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
    skills = workspace.catalog.running()
    return [with_notice(skill_without_secrets(as_proved(skill, least)), skill.on_probation) for skill in skills]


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


def skill_files(path: Path) -> list[Path]:
    """The file itself; or a folder's skills; or, if it has none, its Markdown files."""
    if not path.is_dir():
        return [path]
    skills = sorted(found for pattern in ("SKILL.md", "*/SKILL.md") for found in path.glob(pattern))
    if not (files := skills or sorted(path.glob("*.md"))):
        raise SkillwayError(f"{path}: holds no SKILL.md, and no runbook in Markdown.")
    return files


def add_draft(catalog: Catalog, skill: Skill, source: Path, actor: str) -> bool:
    """Copy a skill into the working copy, where it is a draft. False if it is there already."""
    if problem := secret_problem(skill):
        raise SkillwayError(f"{source}: {problem}")
    target = catalog.folder / skill.name / "SKILL.md"
    if target.exists() and file_digest(target) == skill.digest:
        return False
    known = {event["digest"] for event in catalog.history(skill.name)}
    if target.exists() and file_digest(target) not in known and not catalog.stored_as(skill.name, target):
        raise SkillwayError(f"{source}: {target} holds an edit that is not gated yet. Move that away first.")
    write_text(target, skill.text)
    catalog.audit(actor, "added", skill.name, skill.digest, f"from {source.name}")
    return True
