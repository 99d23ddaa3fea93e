"""The one way around the gate that needs no case: a person lets a skill answer, and each answer says it is unproved.

Such a skill only reads. `evolve/probation.py` has how verdicts then prove or withdraw its branches.
"""

from dataclasses import replace

from replay.gate.submit import inherited
from skill_store.catalog.catalog import Catalog
from skill_store.catalog.version import Version
from skill_store.errors import SkillwayError
from skill_store.privacy.skills import secret_problem
from skill_store.story.expressions import sample
from skill_store.story.language import CallStep, walk
from skill_store.story.record import Record
from skill_store.story.skill import Skill
from skill_store.text.times import now, stamp
from skill_store.tools.actions import Actions
from skill_store.tools.calls import Call


def not_reads(skill: Skill, actions: Actions) -> list[CallStep]:
    """The steps whose calls nobody has confirmed as reads."""
    steps = (step for step in walk((*skill.story.trigger, *skill.story.steps)) if isinstance(step, CallStep))
    return [step for step in steps if not _is_read(Call(step.tool, sample(step.args)), actions)]


def _is_read(call: Call, actions: Actions) -> bool:
    return not actions.unconfirmed(call.tool, call.args) and not actions.writes(call.tool, call.args)


def put_on_probation(catalog: Catalog, skill: Skill, actions: Actions, actor: str, reason: str = "") -> Skill:
    """Make it the active version. A branch that the version before it had keeps its record, good or bad."""
    if problem := secret_problem(skill):
        raise SkillwayError(problem)
    if steps := not_reads(skill, actions):
        raise SkillwayError(
            f"A skill on probation only reads, and {skill.name}'s step {steps[0].name!r} is not confirmed as a read. "
            "If it is one, say so with `skillway tools confirm`."
        )
    entry = next((entry for entry in catalog.entries() if entry.name == skill.name), None)
    if entry and entry.disabled:
        raise SkillwayError(f"{skill.name} is disabled. Run `skillway skills disable {skill.name} --undo` first.")
    parent = entry.active if entry else None
    known = catalog.skill(skill.name, parent).records or {} if parent else {}
    records = {branch.key: known.get(branch.key, Record.on_probation()) for branch in skill.story.branches.values()}
    version = Version(
        name=skill.name,
        digest=skill.digest,
        status="held",
        parent=parent,
        author=actor,
        by_person=True,
        time=stamp(now()),
        probation=True,
        shaping=inherited(catalog, skill.name, skill.digest),
    )
    catalog.merge(skill := replace(skill, records=records), version, reason)
    return skill
