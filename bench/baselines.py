"""Two plain ways to diagnose from labelled history, with no Story and no gate.

Both read the question and the opening calls: those that at least a tenth of the history's cases made with the same
arguments. Both always answer. They name the object as the cause's usual one where it never varies, and otherwise
as the known object whose lines in those outputs are the rarest.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from replay.recorded import Recording
from skill_store.cases.model import Conclusion
from skill_store.story.views import text_of


class Baselines:
    def __init__(self, history: Sequence[Recording]) -> None:
        made = Counter(
            key for each in history for key in {each.actions.key(str(s.tool), s.args) for s in each.case.calls()}
        )
        self.opening = sorted((key for key, count in made.items() if count >= len(history) / 10), key=repr)
        self._truths = [each.truth or {} for each in history]
        self._objects: dict[str, set[str]] = defaultdict(set)
        for truth in self._truths:
            self._objects[truth["cause"]].add(truth.get("object", ""))
        self._names = sorted({name.rpartition("/")[2] for names in self._objects.values() for name in names} - {""})
        self._usual = Counter(shape for each in history for shape in {self._shape(line) for line in self._lines(each)})
        self._words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"[A-Za-z]{2,}|\b\d/\d\b")
        self._vectors = self._words.fit_transform(map(self._text, history))
        self._classifier = LogisticRegression(C=100, max_iter=2000).fit(
            self._vectors, [truth["cause"] for truth in self._truths]
        )

    def _lines(self, each: Recording) -> list[str]:
        steps = filter(None, (each.steps.get(((), key)) for key in self.opening))
        return [line for step in steps for line in text_of(step.output).splitlines()]

    def _shape(self, line: str) -> str:
        return " ".join(re.sub(r"\S*\d{2}\S*|\S+-\S+", "", re.sub("|".join(self._names), "", line)).split())

    def _text(self, each: Recording) -> str:
        return "\n".join([each.case.question, *map(self._shape, self._lines(each))])

    def _conclusion(self, each: Recording, cause: str) -> Conclusion:
        known = self._objects[cause]
        kind = min(known).partition("/")[0]
        candidates = sorted(
            known
            if len(known) == 1
            else {name for names in self._objects.values() for name in names if name.startswith(kind)}
        )
        lines = self._lines(each)

        def oddness(name: str) -> float:
            return max(
                (1 / (1 + self._usual[self._shape(line)]) for line in lines if name.rpartition("/")[2] in line),
                default=0,
            )

        return {"cause": cause, "object": max(candidates, key=oddness)}

    def _vector(self, each: Recording) -> Any:
        return self._words.transform([self._text(each)])

    def nearest(self, each: Recording) -> Conclusion:
        return self._conclusion(each, self._truths[int((self._vectors @ self._vector(each).T).argmax())]["cause"])

    def classified(self, each: Recording) -> Conclusion:
        return self._conclusion(each, str(self._classifier.predict(self._vector(each))[0]))
