"""Grouping cases by symptom: those that open with the same look at the same kind of subject."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from evolve.generalize.groups import connected
from evolve.generalize.subjects import Subject, find_subjects, masked
from evolve.prune import Lesson

MIN_CASES = 2
USUAL = 1 / 3
"""A subject is a symptom's if this share of its cases have one. Some people give an order, and some a customer."""
SAME_WAY = 0.25
"""People open differently. Two openings are one symptom if this share of one's cases go on to make the other.

So are two that lead from the same kind of subject to the same cause.
"""


@dataclass(frozen=True)
class Symptom:
    lessons: list[Lesson]
    subjects: list[Subject]
    """Those that are usual among its cases."""


def _forms(lesson: Lesson, subjects: Sequence[Subject]) -> list[Hashable]:
    """The form of each look, in order: its words, without its subjects and numbers, however quoted and ordered."""
    values = [str(subject.values[lesson]) for subject in subjects if lesson in subject.values]
    forms = (repr(masked(look.call, *values)).replace(r"\ue000", "S") for look in lesson.looks.values())
    return [tuple(sorted(re.findall(r"[\w./-]+", re.sub(r"[\w.:-]*\d[\w.:-]*", "0", form)))) for form in forms]


def find_symptoms(lessons: Sequence[Lesson]) -> list[Symptom]:
    """The commonest first."""
    lessons = [lesson for lesson in lessons if lesson.looks]
    subjects = find_subjects(lessons)
    opened: dict[Hashable, list[Lesson]] = defaultdict(list)
    made: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
    for lesson in lessons:
        forms = _forms(lesson, subjects)
        opened[forms[0]].append(lesson)
        made[forms[0]].update(set(forms))
    ways = [
        [opening, *(form for form, count in made[opening].items() if form in opened and count >= SAME_WAY * len(cases))]
        for opening, cases in opened.items()
    ]
    by_cause: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
    for opening, cases in opened.items():
        for lesson in cases:
            by_cause[lesson.truths[0]["cause"], *(each for each in subjects if lesson in each.values)][opening] += 1
    ways += ([form for form, count in own.items() if count >= min(2, len(opened[form]))] for own in by_cause.values())
    symptoms = []
    for openings in connected(ways):
        members = {lesson for opening in openings for lesson in opened[opening]}
        own = (
            replace(each, values={case: each.values[case] for case in each.values if case in members})
            for each in subjects
        )
        usual = [subject for subject in own if len(subject.values) >= USUAL * len(members)]
        if len(members) >= MIN_CASES:
            symptoms.append(Symptom([lesson for lesson in lessons if lesson in members], usual))
    return sorted(symptoms, key=lambda symptom: -len(symptom.lessons))
