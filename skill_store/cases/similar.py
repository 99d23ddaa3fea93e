"""Solved cases that resemble a given one, by the rarer words of their questions and outputs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import log, sqrt
from typing import Any

from skill_store.cases.model import Case, Step
from skill_store.cases.search import find_cases
from skill_store.cases.store import Store
from skill_store.story.views import text_of
from skill_store.text import STOP_WORDS, words

POOL = 500
MAX_OUTPUT = 6000
Terms = set[tuple[str, str]]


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
        self._documents = documents
        counts = Counter(term for document in documents for term in document)
        self._weights = {term: log(1 + len(documents) / count) ** 2 for term, count in counts.items()}

    def scores(self, query: Terms) -> list[float]:
        """The cosine with each document, counting only the tools that the query has heard from."""
        tools = {tool for tool, _ in query}

        def weight(some: Iterable[tuple[str, str]]) -> float:
            return sum(self._weights.get(term, 0) for term in some)

        own = weight(query)
        sizes = (sqrt(own * weight(term for term in document if term[0] in tools)) for document in self._documents)
        return [weight(query & document) / (size or 1) for document, size in zip(self._documents, sizes, strict=True)]


def similar_cases(store: Store, case: Case, steps: Iterable[Step], count: int = 3) -> list[dict[str, Any]]:
    ids = [row["id"] for row in find_cases(store, labelled=True, limit=POOL) if row["id"] != case.id]
    solved = list(store.load(ids, recorded=False))
    scores = Likeness([terms(each.question, each.calls()) for each in solved]).scores(terms(case.question, steps))
    ranked = sorted(zip(scores, solved, strict=True), key=lambda pair: -round(pair[0], 6))[:count]
    return [
        {
            "case": each.id,
            "question": each.question,
            "conclusion": each.truth or each.expert,
            "remedy": each.remedy,
            "score": round(score, 2),
        }
        for score, each in ranked
        if score > 0
    ]
