"""From solved cases to drafts, with enough cases left over to gate them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from evolve.draft import Draft, Drafter
from evolve.naming import skill_name
from evolve.phrases import Masker
from evolve.prune import prune
from evolve.split import Split, split
from evolve.symptoms import Symptom, symptoms
from evolve.vocabulary import Identifiers
from replay.recorded import Recording
from replay.window import Window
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


def learn(
    cases: Sequence[Recording], skills: Sequence[Skill], taken: Sequence[str], progress: Progress
) -> Iterator[Learned]:
    """Prune, group by symptom, then generalize, induce and draft for each."""
    solved = [prune(each) for each in cases]
    identifiers = Identifiers(solved)
    masker = Masker(identifiers)
    names = list(taken)
    for symptom in symptoms(solved, skills, identifiers, masker):
        if not symptom.cases:
            continue
        names.append(symptom.parent.name if symptom.parent else skill_name(symptom.opening, names))
        progress(f"Learning {names[-1]} from {len(symptom.cases)} cases")
        own = set(map(id, symptom.cases))
        drafter = Drafter(symptom, names[-1], [each for each in solved if id(each) not in own], identifiers, masker)
        draft = drafter.draft()
        fuller = drafter.draft(ignore_gaps=True) if drafter.has_gaps else None
        gain = len(fuller.solves) - (len(draft.solves) if draft else 0) if fuller else 0
        yield Learned(symptom, draft, fuller if gain >= max(2, len(symptom.cases) / 20) else None)


def learn_apart(
    cases: Sequence[Recording],
    window: Window,
    shaping: Mapping[str, str],
    skills: Sequence[Skill],
    taken: Sequence[str],
    minimum: int,
    progress: Progress,
) -> tuple[Split, list[Learned]]:
    """Learn with the gate's cases set aside. If too few of them reach a draft, set more aside and learn afresh."""
    parts = split(cases, window, shaping)
    learned = list(learn(parts.learning, skills, taken, progress))
    if hold := {case for each in learned for case in _shortfall(each, parts, shaping, minimum)}:
        progress(f"Holding out {len(hold)} more cases, since the window has too few")
        parts = split(cases, window, shaping, hold)
        learned = list(learn(parts.learning, skills, taken, progress))
    return parts, learned


def _shortfall(learned: Learned, parts: Split, shaping: Mapping[str, str], minimum: int) -> Iterator[str]:
    """More cases to hold out. They are chosen by count, cause and date, and never by how the draft does on them."""
    if not learned.draft:
        return
    skill, parent = learned.draft.skill, learned.symptom.parent
    alone = Dispatcher([skill])
    attempts = (each.replay(alone).attempts.get(skill.name) for each in (*parts.window, *parts.older))
    reached = Counter(attempt.branch.conclude.fields["cause"] for attempt in attempts if attempt and attempt.branch)
    new = {
        branch.conclude.fields["cause"]
        for branch in skill.story.branches.values()
        if branch.key not in ((parent and parent.records) or {})
    }
    causes = {branch.conclude.fields["cause"] for branch in skill.story.branches.values()}
    left = Counter(each.cause for each in learned.symptom.cases)
    spare = [each for each in learned.symptom.cases if each.cause in causes and each.recording.case.id not in shaping]
    spare.sort(key=lambda each: (each.recording.question.time, each.recording.case.id), reverse=True)
    wanted: list[str] = []
    for each in spare if new else ():
        short = reached.total() < minimum + bool(wanted)
        if left[each.cause] > MIN_LEFT + (not short) and (short or (each.cause in new and not reached[each.cause])):
            wanted.append(each.recording.case.id)
            left[each.cause] -= 1
            reached[each.cause] += 1
    if reached.total() >= minimum:
        yield from wanted
