"""Solved cases that resemble a given one, by what their reads showed or, failing that, by their questions."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from functools import cache
from heapq import nlargest
from itertools import takewhile
from math import log, sqrt
from typing import Any

from skill_store.cases.model import Case, Step
from skill_store.cases.search import find_cases
from skill_store.cases.showing import Marks, Showings, marks_of
from skill_store.cases.store import Store
from skill_store.story.views import text_of
from skill_store.text.words import STOP_WORDS, words
from skill_store.tools.actions import Actions

POOL = 500
MAX_OUTPUT = 6000
KEPT_SECONDS = 60
ALIKE = 0.5
"""Under this, two cases share only a stray phrase. To list none is better than to send someone the wrong way."""
Term = tuple[str, str]
Terms = set[Term]


def terms(question: str, steps: Iterable[Step]) -> Terms:
    """Each word, with the tool that returned it."""
    texts = [
        ("", question),
        *((step.tool, text_of(step.output)[:MAX_OUTPUT]) for step in steps if step.tool and step.answered),
    ]
    return {
        (tool, word)
        for tool, text in texts
        for line in text.splitlines()
        for word in words(line)
        if len(word) > 1 and word not in STOP_WORDS
    }


class Likeness:
    def __init__(self, documents: Sequence[Terms]) -> None:
        self._count = len(documents)
        holders = defaultdict(list)
        for number, document in enumerate(documents):
            for term in document:
                holders[term].append(number)
        # Terms that the same documents hold are counted together, and most terms are in all of a tool's outputs.
        once = cache(frozenset[int])
        self._holders = {term: once(tuple(numbers)) for term, numbers in holders.items()}
        by_tool = defaultdict(list)
        for term in holders:
            by_tool[term[0]].append(term)
        self._sizes = {tool: self._weigh(own)[1] for tool, own in by_tool.items()}

    def _weigh(self, some: Iterable[Term]) -> tuple[float, list[float]]:
        """The weight of these terms, and of those among them that each document has."""
        total, by_case = 0.0, [0.0] * self._count
        for numbers, times in Counter(filter(None, map(self._holders.get, some))).items():
            total += (weight := times * log(1 + self._count / len(numbers)) ** 2)
            for number in numbers:
                by_case[number] += weight
        return total, by_case

    def scores(self, query: Terms) -> list[float]:
        """The cosine with each document, counting only the tools that the query has heard from."""
        own, common = self._weigh(query)
        sizes = [self._sizes[tool] for tool in {tool for tool, _ in query} if tool in self._sizes]
        return [part / (sqrt(own * sum(size)) or 1) for part, *size in zip(common, *sizes, strict=True)]


def _before_any_fix(case: Case, actions: Actions) -> Iterator[Step]:
    """What was read after a write shows the cure, and not the fault."""
    for run in case.runs:
        yield from takewhile(lambda step: not (step.tool and actions.writes(step.tool, step.args)), run.steps)


class _Pool:
    def __init__(self, solved: Sequence[Case], marks: Sequence[Marks]) -> None:
        self.shown: list[dict[str, Any]] = [
            {"case": c.id, "question": c.question, "conclusion": c.truth or c.expert, "remedy": c.remedy}
            for c in solved
        ]
        self.wording = Likeness([terms(case.question, ()) for case in solved])
        causes = [str(case.truth["cause"] if case.truth else case.expert) for case in solved]
        self.showings = Showings(marks, causes)


class SolvedCases:
    """The latest of them. Reading them takes far longer than an answer, so they are kept for KEPT_SECONDS."""

    def __init__(self, store: Store, generation: Callable[[], int], actions: Callable[[], Actions]) -> None:
        self._store, self._generation, self._lock = store, generation, threading.Lock()
        self._seen: object = None
        self._until = 0.0
        self._actions, self._pool = actions, _Pool([], [])
        self._marks: dict[tuple[str, int], Marks] = {}
        """By each case's id and its number of steps, so that reading the pool again works out only the new ones."""

    def _read(self) -> _Pool:
        ids = [row["id"] for row in find_cases(self._store, labelled=True, limit=POOL)]
        solved, actions = list(self._store.load(ids, recorded=False)), self._actions()
        keyed = {(case.id, sum(len(run.steps) for run in case.runs)): case for case in solved}
        self._marks = {
            key: self._marks.get(key) or marks_of(case, _before_any_fix(case, actions)) for key, case in keyed.items()
        }
        return _Pool(solved, list(self._marks.values()))

    def _current(self) -> _Pool:
        path = self._store.path
        with self._lock:
            seen = self._generation(), path.exists() and path.stat().st_ino  # forgetting cases changes these
            if seen != self._seen or time.monotonic() > self._until:
                if seen != self._seen:
                    self._marks = {}
                self._pool = self._read()
                self._seen, self._until = seen, time.monotonic() + KEPT_SECONDS
            return self._pool

    def like(self, case: Case, steps: Iterable[Step], count: int = 3) -> list[dict[str, Any]]:
        """Those whose reads showed the same, each with that line as `evidence`.

        Only where the reads showed nothing that tells cases apart does the question's wording decide.
        """
        pool, marks = self._current(), marks_of(case, steps)
        by_evidence = pool.showings.tell_apart(marks)
        if by_evidence:
            scores = {number: score for number, score in pool.showings.scores(marks).items() if score >= ALIKE}
        else:
            scores = dict(enumerate(pool.wording.scores(terms(case.question, ()))))
        others = (number for number in sorted(scores) if scores[number] and pool.shown[number]["case"] != case.id)
        return [
            deepcopy(pool.shown[number])
            | {"score": round(scores[number], 2)}
            | ({"evidence": pool.showings.shared_line(number, marks)} if by_evidence else {})
            for number in nlargest(count, others, key=lambda number: round(scores[number], 6))
        ]

    def abnormal(self, case: Case, steps: Iterable[Step], shown: Iterable[str], count: int = 3) -> list[str]:
        return self._current().showings.abnormal(marks_of(case, steps), shown)[:count]
