"""From solved cases to drafts, with enough cases left over to gate them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

from evolve.draft import Draft, Drafter
from evolve.naming import skill_name
from evolve.phrases import Masker
from evolve.prune import prune
from evolve.questions import about
from evolve.split import Split, split
from evolve.symptoms import Symptom, symptoms
from evolve.vocabulary import Identifiers
from replay.recorded import Recording, on_each
from replay.window import Window
from skill_store.concurrency.workers import Workers
from skill_store.story.dispatch import Dispatcher
from skill_store.story.skill import Skill

Progress = Callable[[str], None]
MIN_LEFT = 2
"""A cause keeps this many cases to learn from, however short the gate is."""


@dataclass(frozen=True)
class Learned:
    symptom: Symptom
    draft: Draft | None
    fuller: Draft | None
    """A draft that solves more, with calls that many cases did not record."""


def _drafts(
    identifiers: Identifiers, masker: Masker, task: tuple[Symptom, str, tuple[str, ...]]
) -> tuple[Draft | None, Draft | None]:
    drafter = Drafter(*task, identifiers, masker)
    draft = drafter.draft()
    fuller = drafter.draft(ignore_gaps=True) if drafter.has_gaps else None
    gain = len(fuller.solves) - (len(draft.solves) if draft else 0) if fuller else 0
    return draft, fuller if gain >= max(2, len(drafter.symptom.cases) / 20) else None


def learn(
    cases: Sequence[Recording], skills: Sequence[Skill], taken: Sequence[str], progress: Progress, workers: Workers
) -> list[Learned]:
    """Prune, group by symptom, then generalize, induce and draft for each, side by side."""
    solved = [prune(each) for each in cases]
    identifiers = Identifiers(solved)
    masker = Masker(identifiers)
    names, tasks = list(taken), []
    for symptom in symptoms(solved, skills, identifiers, masker):
        if symptom.cases:
            names.append(symptom.parent.name if symptom.parent else skill_name(symptom.opening, names))
            progress(f"Learning {names[-1]} from {len(symptom.cases)} cases")
            own = set(map(id, symptom.cases))
            others = [each for each in solved if id(each) not in own]
            tasks.append((symptom, names[-1], about(symptom.cases, others, identifiers)))
    drafts = workers.map(partial(_drafts, identifiers, masker), tasks)
    return [Learned(task[0], *found) for task, found in zip(tasks, drafts, strict=True)]


def learn_apart(
    cases: Sequence[Recording],
    window: Window,
    shaping: Mapping[str, str],
    skills: Sequence[Skill],
    taken: Sequence[str],
    minimum: int,
    progress: Progress,
    workers: Workers,
) -> tuple[Split, list[Learned]]:
    """Learn with the gate's cases set aside. If too few of them reach a draft, set more aside and learn afresh."""
    parts = split(cases, window, shaping)
    learned = learn(parts.learning, skills, taken, progress, workers)
    drafted = [(each, each.draft.skill) for each in learned if each.draft and _unproved(each, each.draft.skill)]
    alone = [Dispatcher([skill]) for _, skill in drafted]
    held = (*parts.window, *parts.older) if drafted else ()
    reached = Counter(chain.from_iterable(on_each(workers, partial(_reached, alone), held)))
    if hold := {case for each, skill in drafted for case in _shortfall(each, skill, reached, shaping, minimum)}:
        progress(f"Holding out {len(hold)} more cases, since the window has too few")
        parts = split(cases, window, shaping, hold)
        learned = learn(parts.learning, skills, taken, progress, workers)
    return parts, learned


def _unproved(learned: Learned, skill: Skill) -> set[str]:
    """The causes of the branches that the active version has no record for."""
    proved = (learned.symptom.parent and learned.symptom.parent.records) or {}
    return {branch.conclude.fields["cause"] for branch in skill.story.branches.values() if branch.key not in proved}


def _reached(alone: list[Dispatcher], each: Recording) -> list[tuple[str, str]]:
    """Each draft that concludes, with its cause."""
    attempts = (item for skill in alone for item in each.replay(skill).attempts.items())
    return [(name, each.branch.conclude.fields["cause"]) for name, attempt in attempts for each in attempt.findings]


def _shortfall(
    learned: Learned, skill: Skill, counts: Counter[tuple[str, str]], shaping: Mapping[str, str], minimum: int
) -> Iterator[str]:
    """More cases to hold out. They are chosen by count, cause and date, and never by how the draft does on them."""
    reached = Counter({cause: count for (name, cause), count in counts.items() if name == skill.name})
    new = _unproved(learned, skill)
    causes = {branch.conclude.fields["cause"] for branch in skill.story.branches.values()}
    left = Counter(each.cause for each in learned.symptom.cases)
    spare = [each for each in learned.symptom.cases if each.cause in causes and each.recording.id not in shaping]
    spare.sort(key=lambda each: (each.recording.question.time, each.recording.id), reverse=True)
    wanted: list[str] = []
    for each in spare:
        short = reached.total() < minimum + bool(wanted)
        if left[each.cause] > MIN_LEFT + (not short) and (short or (each.cause in new and not reached[each.cause])):
            wanted.append(each.recording.id)
            left[each.cause] -= 1
            reached[each.cause] += 1
    if reached.total() >= minimum:
        yield from wanted
