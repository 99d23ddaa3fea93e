"""Solved cases that resemble a given one, by the rarer words of their questions and outputs."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from functools import cache
from heapq import nlargest
from math import log, sqrt
from typing import Any

from skill_store.cases.model import Case, Step
from skill_store.cases.search import find_cases
from skill_store.cases.store import Store
from skill_store.story.views import text_of
from skill_store.text.words import STOP_WORDS, words

POOL = 500
MAX_OUTPUT = 6000
KEPT_SECONDS = 60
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


class SolvedCases:
    """The latest of them. Reading them takes far longer than an answer, so they are kept for KEPT_SECONDS."""

    def __init__(self, store: Store, generation: Callable[[], int]) -> None:
        self._store, self._generation, self._lock = store, generation, threading.Lock()
        self._seen: object = None
        self._until = 0.0
        self._shown: list[dict[str, Any]] = []
        self._likeness = Likeness([])

    def _current(self) -> tuple[list[dict[str, Any]], Likeness]:
        path = self._store.path
        with self._lock:
            seen = self._generation(), path.exists() and path.stat().st_ino  # forgetting cases changes these
            if seen != self._seen or time.monotonic() > self._until:
                ids = [row["id"] for row in find_cases(self._store, labelled=True, limit=POOL)]
                solved = list(self._store.load(ids, recorded=False))
                self._shown = [
                    {"case": c.id, "question": c.question, "conclusion": c.truth or c.expert, "remedy": c.remedy}
                    for c in solved
                ]
                self._likeness = Likeness([terms(case.question, case.calls()) for case in solved])
                self._seen, self._until = seen, time.monotonic() + KEPT_SECONDS
            return self._shown, self._likeness

    def like(self, case: Case, steps: Iterable[Step], count: int = 3) -> list[dict[str, Any]]:
        shown, likeness = self._current()
        scored = zip(likeness.scores(terms(case.question, steps)), shown, strict=True)
        others = (pair for pair in scored if pair[0] > 0 and pair[1]["case"] != case.id)
        best = nlargest(count, others, key=lambda pair: round(pair[0], 6))
        return [deepcopy(summary) | {"score": round(score, 2)} for score, summary in best]
