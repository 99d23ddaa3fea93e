"""From a branch's marks to its record."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice

from replay.gate.trial import Mark, Scored
from replay.gate.verdict import Count
from replay.recorded import Recording
from skill_store.catalog.remedies import general_remedy
from skill_store.story.record import Record, confidence

EXAMPLES = 3
LATEST_REMEDIES = 100
Marks = list[tuple[Recording, Mark]]


def by_branch(scored: Iterable[Scored]) -> dict[str, Marks]:
    """Latest first."""
    marks: dict[str, Marks] = defaultdict(list)
    for case, result in sorted(scored, key=lambda pair: (pair[0].question.time, pair[0].id), reverse=True):
        for mark in result.marks:
            marks[mark.branch].append((case, mark))
    return marks


def right_cases(marks: Marks) -> list[Recording]:
    """Those in which the whole check was recorded come first."""
    return [case for case, mark in sorted(marks, key=lambda pair: bool(pair[1].unchecked)) if mark.agrees]


def record_of(count: Count, marks: Marks, doubts: float = 0) -> Record:
    """`doubts` weigh on its confidence as further disagreements, as poor ratings do."""
    right = right_cases(marks)
    given = (general_remedy(case.remedy, case.truth or {}) for case in right if case.remedy)
    remedies = Counter(islice(given, LATEST_REMEDIES))
    return Record(
        *count,
        confidence(count.agree, count.disagree + doubts),
        tuple(case.id for case in right[:EXAMPLES]),
        max(remedies, key=remedies.__getitem__, default=None),
    )
