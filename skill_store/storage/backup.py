"""A backup is a workspace of its own, made while agents go on writing. It appears whole or not at all."""

import shutil
import tempfile
from pathlib import Path

from skill_store.errors import SkillwayError
from skill_store.storage.spans import RawSpans
from skill_store.storage.state import copy_database
from skill_store.workspace import Workspace

_LIVE = shutil.ignore_patterns("*.sqlite", "*.sqlite-*", "traces.*", "*.lock")


def backup(workspace: Workspace, folder: Path) -> None:
    if not workspace.state.path.exists():
        raise SkillwayError(f"There is no workspace in {workspace.home}.")
    if folder.exists() or folder.resolve().is_relative_to(workspace.home.resolve()):
        raise SkillwayError(f"{folder}: give a new folder, outside the workspace.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        (copy := Path(scratch) / "copy").mkdir()
        workspace.store.copy_to(copy)
        copied = Workspace(copy, workspace.tenant)
        RawSpans(copied).erase_all()  # before their key arrives, since nothing would ever expire them here
        copied.state.scrub()
        copied.state.close()
        shutil.copytree(workspace.home, copy, ignore=_LIVE, dirs_exist_ok=True, symlinks=True)
        for index in workspace.home.rglob("knowledge.sqlite"):
            copy_database(index, copy / index.relative_to(workspace.home))
        copy.rename(folder)
