"""The improvements that a night proposes to a runbook's skill, or to one on probation.

Its sections take the names that verdicts give them, and a learned branch takes the place of the section for its cause.
A section that nothing learned covers is never dropped.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from evolve.probation import cause_of
from skill_store.errors import SkillwayError
from skill_store.story.expressions import expressions_in, placeholder, variables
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


def _advice_for(ending: Ending, section: Ending, names: Mapping[str, str], needs: Collection[str]) -> Advice | None:
    """The section's, with its fix aimed at what the learned branch blames. That may not be the question's subject."""
    subject, blamed = (list(expressions_in(each.fields.get("object"))) for each in (section, ending))
    if len(subject) == len(blamed) == 1 and ending.fields["object"] == placeholder(blamed[0]):
        names, needs = {**names, subject[0]: blamed[0]}, [*needs, *variables(blamed[0])]
    if not (advice := renamed(section, names).advice):
        return None
    is_known = set(uses(replace(section, fields={"fix": list(advice.fix)}, advice=None))) <= set(needs)
    return replace(advice, show=(), fix=advice.fix if is_known else ())


def _advised(steps: Steps, old: Story, names: Mapping[str, str], needs: Collection[str]) -> Steps:
    sections = {cause_of(branch): branch.conclude for branch in old.branches.values() if branch.conclude.advice}

    def change(step: Step) -> Step:
        if isinstance(step, Ending) and (section := sections.get(step.fields["cause"])):
            return replace(step, advice=_advice_for(step, section, names, needs))
        return step

    return rewrite(steps, change)


def with_learned(active: Skill, learned: Skill, in_use: Collection[str]) -> Skill | None:
    """The learned skill, with the active one's advice and those of its branches that nothing learned covers.

    `in_use` are the causes that verdicts give. The result also needs the inputs that those branches do. None where
    a branch that must stay cannot be moved.
    """
    active = with_names(active)
    old, new = active.story, learned.story
    names = dict(zip(old.needs, new.needs, strict=True)) if len(old.needs) == len(new.needs) == 1 else {}
    kept = _to_keep(active, learned.proved_causes)
    reads = _needed(kept, old)
    if reads is None or not all(map(only_finds, kept)):
        return None
    needs = tuple(dict.fromkeys([*new.needs, *(names.get(name, name) for name in old.needs if kept)]))
    advised, reads = _advised(new.steps, old, names, needs), _joined_reads(reads, new, names)
    moved = list(rewrite(tuple(kept), lambda step: renamed(step, names)))
    inputs = {name: names.get(name, name) for name in old.needs if names.get(name, name) in needs}
    known = {inputs[name]: values for name, values in old.known.items() if name in inputs}
    patterns = {inputs[name]: text for name, text in old.from_question.items() if name in inputs}
    story = replace(
        new,
        needs=needs,
        steps=_arranged(advised, reads, moved, in_use) if kept else advised,
        known=known | {name: tuple(sorted({*values, *known.get(name, ())})) for name, values in new.known.items()},
        from_question=patterns | new.from_question,
    )
    records = dict(learned.records or {})
    for before, after in zip(kept, moved, strict=True):
        for was, now in zip(old.branches_in((before,)), story.branches_in((after,)), strict=True):
            records[now.key] = _record(active, was)
    try:
        return replace(with_story(active, story), records=records)
    except SkillwayError:  # a moved step needs a name that is given later, or gives one that is taken
        return None
