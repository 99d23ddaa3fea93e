"""Taking a person's skill or runbook into a workspace, and putting it on probation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from agent.model import Model
from evolve.runbook.model import full_draft
from evolve.runbook.skill import confirming, reads_to_confirm, runbook_skill
from evolve.runbook.story import Reading
from replay.gate.probation import put_on_probation
from skill_store.errors import NotFound, SkillwayError, suggest
from skill_store.privacy.skills import variables_of
from skill_store.story.skill import Skill, holds_story, parse_skill, read_skill
from skill_store.text.files import read_text
from skill_store.tools.actions import register
from skill_store.workspace import Workspace, current_user
from skillway.render.runbooks import confirmation_lines, probation_line, reading_lines
from skillway.resources import GUIDE
from skillway.setup import with_defaults

_CAUSES = "SELECT cause FROM cases WHERE cause NOT NULL GROUP BY cause ORDER BY count(*) DESC, cause LIMIT 100"


@dataclass
class Adopter:
    workspace: Workspace
    say: Callable[[str], None]
    warn: Callable[[str], None]

    def read(
        self, file: Path, name: str | None, tools: Sequence[str], subjects: Sequence[str], model: bool, confirm: bool
    ) -> tuple[Skill, bool]:
        """The file's skill, and whether it was made from prose."""
        if holds_story(text := read_text(file)):
            return parse_skill(text, file, None if confirm else self.workspace.actions), False
        skill, reading = runbook_skill(text, file, self.workspace.actions, name, tools, subjects)
        self.say("\n".join(reading_lines(skill, reading)))
        if model and self.workspace.settings.model.name:
            skill = self._by_model(skill, reading)
        if variables := variables_of(skill.story):
            self.say(f"Its secrets were left out. Set {' and '.join(variables)} in the environment.")
        return skill, True

    def _by_model(self, plain: Skill, reading: Reading) -> Skill:
        workspace = self.workspace
        causes, model = [row["cause"] for row in workspace.store.query(_CAUSES)], Model(workspace.settings.model)
        try:
            full = full_draft(plain, reading, read_text(GUIDE), causes, model, workspace.actions, workspace.redactor())
        except SkillwayError as error:
            self.warn(f"warning: {error}. The draft is the one that needs no model.")
            return plain
        branches = full.story.branches.values()
        checked = sum(bool(branch.checks) for branch in branches)
        self.say(f"The model rewrote it. Of its {len(branches)} branches, {checked} have a check.")
        return full

    def draft(self, name: str) -> Skill:
        """A person's edit of the working copy, or else the latest version that nobody has decided on."""
        catalog = self.workspace.catalog
        edits = {path.parent.name: path for path in catalog.edits()}
        if name in edits and not catalog.stored_as(name, edits[name]):
            if (skill := read_skill(edits[name])).name != name:
                raise SkillwayError(f"{edits[name]}:2: the skill is named {skill.name!r}, so its folder must be too.")
            return skill
        if name not in (names := {*edits, *(entry.name for entry in catalog.entries())}):
            raise NotFound(f"There is no draft {name!r}. {suggest(name, names)}")
        draft = catalog.draft(name)
        if name in edits and not (draft and draft.by_person):
            return read_skill(edits[name])
        return catalog.stored(catalog.find(f"{name}@draft"))

    def _unconfirmed(self, skill: Skill, confirm: bool) -> bool:
        """Show the plain reads that nobody has confirmed, and confirm them if asked to. Whether any are left."""
        if proposals := reads_to_confirm(skill, self.workspace.actions):
            if confirm:
                register(
                    with_defaults(self.workspace).actions_file, confirming(proposals, self.workspace.actions).values()
                )
            self.say("\n".join(confirmation_lines(proposals, confirm)))
        return bool(proposals) and not confirm

    def next_step(self, skill: Skill, confirm: bool) -> None:
        option = " --confirm-reads" * self._unconfirmed(skill, confirm)
        self.say(f"The draft is {self.workspace.catalog.folder / skill.name / 'SKILL.md'}. It is unproved.")
        self.say(f"Next, to let it answer and say so: skillway skills probation {skill.name}{option}")

    def put_on_probation(self, skill: Skill, confirm: bool, reason: str) -> None:
        workspace = self.workspace
        if any(entry.active == skill.digest for entry in workspace.catalog.entries()):
            self.say(f"{skill.name}@{skill.digest} is active already.")
            return
        if self._unconfirmed(skill, confirm):
            raise SkillwayError(f"If those only read, run `skillway skills probation {skill.name} --confirm-reads`.")
        checked = parse_skill(skill.text, skill.name, workspace.actions)
        self.say(
            probation_line(put_on_probation(workspace.catalog, checked, workspace.actions, current_user(), reason))
        )
