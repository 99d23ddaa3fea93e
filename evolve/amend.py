"""The improvements that a night proposes to a runbook's skill, or to one on probation.

Its sections take the names that verdicts give them, and a learned branch takes the place of the section for its cause.
A section that nothing learned covers is never dropped.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from evolve.probation import cause_of
from skill_store.errors import SkillwayError
from skill_store.story.language import (
    Advice,
    Alternative,
    Branch,
    Ending,
    Read,
    Step,
    Steps,
    StopIfFound,
    Story,
    only_finds,
    renamed,
    rewrite,
    uses,
    walk,
)
from skill_store.story.record import Record
from skill_store.story.skill import Skill, with_story
from skill_store.text.words import says_all_clear


def _record(skill: Skill, branch: Branch) -> Record:
    return (skill.records or {}).get(branch.key, Record())


def with_names(skill: Skill) -> Skill:
    """Each section that still answers, under the verdicts' name for it."""
    branches = skill.story.branches
    records = [_record(skill, branch) for branch in branches.values()]

    def named(step: Step) -> Step:
        if isinstance(step, Ending) and (record := _record(skill, branches[id(step)])).called and record.confidence:
            return replace(step, fields=step.fields | {"cause": record.called})
        return step

    if (steps := rewrite(skill.story.steps, named)) == skill.story.steps:
        return skill
    new = with_story(skill, replace(skill.story, steps=steps))
    keys = (branch.key for branch in new.story.branches.values())
    return replace(new, records={key: replace(record, called=None) for key, record in zip(keys, records, strict=True)})


def _to_keep(skill: Skill, covered: set[str]) -> list[Step]:
    """The steps whose branches still answer on a person's word, and find nothing that is `covered`."""

    def stays(branch: Branch) -> bool:
        record = _record(skill, branch)
        return bool(record.confidence and (branch.section or record.probation)) and cause_of(branch) not in covered

    return [step for step in skill.story.steps if any(map(stays, skill.story.branches_in((step,))))]


def _needed(kept: Iterable[Step], story: Story) -> list[Read] | None:
    """The reads that these steps use. None if they rest on any other step, and so cannot be moved."""
    inner = list(walk(tuple(kept)))
    wanted = {name for step in inner for name in uses(step)}
    wanted |= {name for step in inner if isinstance(step, Ending) and step.advice for name in step.advice.show}
    reads: list[Read] = []
    for step in reversed((*story.trigger, *story.steps)):
        if getattr(step, "name", None) in wanted and step not in inner:
            if not isinstance(step, Read):
                return None
            reads.insert(0, step)
            wanted.update(uses(step))
    return reads


def _joined_reads(reads: list[Read], learned: Story, names: dict[str, str]) -> list[Read]:
    """The reads to add. One that the learned Story has, by any of its calls, is shared. `names` gains the new names."""
    taken = {getattr(step, "name", "") for step in walk((*learned.trigger, *learned.steps))}
    theirs = [step for step in (*learned.trigger, *learned.steps) if isinstance(step, Read)]
    added = []
    for read in reads:
        call = Alternative(read.tool, renamed(read, names).args)
        if same := next((s for s in theirs if call in (Alternative(s.tool, s.args), *s.alternatives)), None):
            names[read.name] = same.name
            continue
        name = read.name
        while name in taken:
            name += "_too"
        taken.add(names.setdefault(read.name, name))
        added.append(renamed(read, names))
    return added


def _arranged(learned: Steps, reads: list[Read], kept: list[Step], in_use: Collection[str]) -> Steps:
    """The sections go after the learned faults, and before any learned doubt or word that all is well.

    One that no verdict has named may be a learned cause in other words, so it answers only where none of those does.
    """

    def kind(step: Step) -> str:
        causes = [inner.fields["cause"] for inner in walk((step,)) if isinstance(inner, Ending)]
        return "clear" if any(map(says_all_clear, causes)) else "named" if set(causes) <= set(in_use) else "unnamed"

    start = next((n for n, step in enumerate(learned) if not isinstance(step, Read)), len(learned))
    place = max((n + 1 for n, step in enumerate(learned) if only_finds(step) and kind(step) != "clear"), default=start)
    steps, stop = [*learned[:start], *reads, *learned[start:place]], StopIfFound()
    for wanted in ("named", "unnamed", "clear"):
        steps += [*(step for step in kept if kind(step) == wanted), stop]
    steps += learned[place:]
    return tuple(step for n, step in enumerate(steps) if step != stop or steps[n - 1] != stop)


def _advised(steps: Steps, advice: Mapping[str, Advice]) -> Steps:
    def change(step: Step) -> Step:
        return replace(step, advice=advice.get(step.fields["cause"])) if isinstance(step, Ending) else step

    return rewrite(steps, change)


def with_learned(active: Skill, learned: Skill, in_use: Collection[str]) -> Skill | None:
    """The learned skill, with the active one's advice and those of its branches that nothing learned covers.

    `in_use` are the causes that verdicts give. None where the two cannot be one Story: they take different
    inputs, or a branch that must stay cannot be moved.
    """
    active = with_names(active)
    old, new = active.story, learned.story
    names = dict(zip(old.needs, new.needs, strict=True)) if len(old.needs) == len(new.needs) == 1 else {}
    kept = _to_keep(active, learned.proved_causes)
    reads = _needed(kept, old)
    if reads is None or not all(map(only_finds, kept)) or not {names.get(n, n) for n in old.needs} <= set(new.needs):
        return None
    reads = _joined_reads(reads, new, names)
    moved = list(rewrite(tuple(kept), lambda step: renamed(step, names)))
    advice = {
        cause_of(branch): replace(ending.advice, show=())
        for branch in old.branches.values()
        if (ending := renamed(branch.conclude, names)).advice
        if set(uses(replace(branch.conclude, fields={"fix": list(ending.advice.fix)}))) <= set(new.needs)
    }
    known = {names.get(name, name): values for name, values in old.known.items()}
    story = replace(
        new,
        steps=_arranged(_advised(new.steps, advice), reads, moved, in_use) if kept else _advised(new.steps, advice),
        known=known | {name: tuple(sorted({*values, *known.get(name, ())})) for name, values in new.known.items()},
        from_question={names.get(name, name): text for name, text in old.from_question.items()} | new.from_question,
    )
    records = dict(learned.records or {})
    for before, after in zip(kept, moved, strict=True):
        for was, now in zip(old.branches_in((before,)), story.branches_in((after,)), strict=True):
            records[now.key] = _record(active, was)
    try:
        return replace(with_story(learned, story), records=records)
    except SkillwayError:  # a moved step needs a name that is given later, or gives one that is taken
        return None
