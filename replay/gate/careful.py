"""An edit that only makes a skill more careful. It need not be proved anew, though it may still fail."""

from dataclasses import replace

from replay.gate.judge import Gated
from skill_store.story.language import Branch, HandOver, If, Read, Step, StopIfFound, Story, walk
from skill_store.story.skill import Skill


def _narrows(new: Branch, old: Branch) -> bool:
    """Whether it is the same branch, or that with further conditions."""
    same_steps = all(new.defined.get(name) == step for name, step in old.defined.items())
    same_ending = (new.conclude.fields, new.conclude.fix) == (old.conclude.fields, old.conclude.fix)
    return same_ending and (new.key == old.key or (same_steps and set(new.conditions) >= set(old.conditions)))


def _brakes(story: Story) -> list[Step]:
    """The steps that keep later branches from being reached."""
    return [
        step
        for step in walk(story.steps)
        if isinstance(step, StopIfFound) or (isinstance(step, If) and isinstance(step.then[-1], HandOver))
    ]


def _guards_its_writes(new: Story, old: Story) -> bool:
    """Whether all that needed a person still does, and no read has changed under a goal or a fix's argument."""
    for_people = [{key for key, each in story.by_key.items() if each.conclude.needs_person} for story in (new, old)]
    reads = [{step.name: step for step in story.steps if isinstance(step, Read)} for story in (new, old)]
    same_reads = all(step == reads[1].get(name, step) for name, step in reads[0].items())
    return for_people[0] >= for_people[1] and (same_reads or not new.fixes)


def _origins(new: Story, old: Story) -> dict[str, str] | None:
    """For each new branch, the old one that it narrows. None unless the Story is stricter, and nowhere looser."""
    if replace(new, steps=()) != replace(old, steps=()) or new.by_key.keys() == old.by_key.keys():
        return None
    kept, before = _brakes(new), _brakes(old)
    if any(kept.count(step) < before.count(step) for step in before) or not _guards_its_writes(new, old):
        return None
    origins = {
        key: origin.key
        for key, branch in new.by_key.items()
        for origin in old.by_key.values()
        if _narrows(branch, origin)
    }
    return origins if origins.keys() == new.by_key.keys() else None


def as_more_careful(gated: Gated, parent: Skill) -> Gated:
    """Each branch has the proof of the one that it narrows, and the draft does not wait for more cases."""
    skill, report, proofs = gated.skill, gated.report, parent.records or {}
    if report.verdict == "fail" or (origins := _origins(skill.story, parent.story)) is None:
        return gated
    inherited = {key: proofs[origin] for key, origin in origins.items() if origin in proofs}
    records = {key: record for key, record in inherited.items() if record.confidence} | (skill.records or {})
    unproved = {key: why for key, why in report.why_unproved.items() if key not in records}
    changes = {
        "verdict": "pass",
        "reasons": [*report.reasons * (report.verdict == "pass"), "it is only more careful than the active version"],
        "why_unproved": unproved,
        "unproved": sorted({skill.story.by_key[key].cause for key in unproved}),
        "branches": {key: (each.agree, each.disagree, list(each.cases)) for key, each in records.items()},
    }
    return replace(gated, skill=replace(skill, records=records), report=report.model_copy(update=changes))
