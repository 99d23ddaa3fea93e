"""Which of a source's scores are verdicts. One that could mean two things is none."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from skill_store.cases.model import Verdict
from skill_store.importers.events import Transcript

Judge = Literal["model", "import", "person"]
"""`import` is a program, such as a benchmark, or whoever the source does not name."""
_RANK: tuple[Judge, ...] = ("model", "import", "person")
_OF_CORRECTNESS = frozenset(
    {"reward", "success", "passed", "resolved", "correct", "iscorrect", "correctness", "accuracy"}
)
_OF_FEEDBACK = frozenset({"userfeedback", "feedback", "userrating", "rating"})
_JUDGING = _OF_CORRECTNESS | _OF_FEEDBACK | {"score"}
_CORRECT = re.compile(r"correct|right|accurate|true|yes|pass(ed)?|success(ful)?|resolved|thumbsup|正确")
_WRONG = re.compile(r"(in|not)(correct|accurate)|wrong|false|no|fail(ed|ure)?|(un|not)resolved|thumbsdown|错误|不正确")
STARS = range(1, 6)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


@dataclass(frozen=True)
class Score:
    name: str
    value: Any
    """A label, true or false, or a number on a scale that no format states."""
    judge: Judge = "import"
    author: str | None = None
    time: datetime | None = None

    @property
    def topic(self) -> str:
        return _letters(self.name)

    @property
    def number(self) -> float | None:
        return self.value if type(self.value) in (int, float) else None


class Scales:
    """The numbers that each score has had in one import: 1 is the best of 0 to 1, and the worst of 1 to 5."""

    def __init__(self) -> None:
        self._highest: dict[tuple[str, Judge], float] = defaultdict(float)
        self._reaches_zero: set[tuple[str, Judge]] = set()

    def note(self, scores: Iterable[Score]) -> None:
        for score in scores:
            if score.number is not None:
                key = score.topic, score.judge
                self._highest[key] = max(self._highest[key], score.number)
                if score.number <= 0:
                    self._reaches_zero.add(key)

    def one_is_best(self, score: Score) -> bool:
        key = score.topic, score.judge
        return self._highest[key] <= 1 and (score.topic in _OF_CORRECTNESS or key in self._reaches_zero)

    def is_stars(self, score: Score) -> bool:
        key = score.topic, score.judge
        return score.topic in _OF_FEEDBACK and 1 < self._highest[key] <= max(STARS) and score.number in STARS


def fields_as_scores(fields: Mapping[str, Any], is_call: bool = False) -> list[Score]:
    """In the record of a call, such as a span or a model's reply, `success` says only that it did not fail."""
    scores = (Score(name, value) for name, value in fields.items() if isinstance(value, int | float))
    return [score for score in scores if score.topic in _JUDGING and not (is_call and score.topic == "success")]


def _reading(score: Score, scales: Scales) -> str | None:
    if score.number is not None:
        return "wrong" if score.number <= 0 else "correct" if score.number == 1 and scales.one_is_best(score) else None
    label = _letters(str(score.value))
    return "correct" if _CORRECT.fullmatch(label) else "wrong" if _WRONG.fullmatch(label) else None


def _rank(score: Score) -> tuple[int, bool, datetime]:
    return _RANK.index(score.judge), score.topic in _OF_CORRECTNESS, score.time or datetime.min.replace(tzinfo=UTC)


def _verdict(kind: Literal["run", "rating"], value: Any, score: Score) -> Verdict:
    """Only a person's is dated. The others date from the case, so none outranks a person's, whenever it comes."""
    time = score.time if score.judge == "person" else None
    return Verdict(kind=kind, value=value, source=score.judge, author=score.author, time=time)


def verdict_in(scores: Sequence[Score], scales: Scales) -> Verdict | None:
    """A person's word before a program's, and that before a model's; then the latest.

    If that one says neither correct nor wrong, or its equals disagree, no lesser one speaks in its place.
    """
    judging = [score for score in scores if score.topic in _JUDGING and score.value is not None]
    if not (judging := [score for score in judging if not scales.is_stars(score)]):
        return None
    deciding = max(judging, key=_rank)
    readings = {_reading(score, scales) for score in judging if _rank(score) == _rank(deciding)}
    return _verdict("run", readings.pop(), deciding) if readings in ({"correct"}, {"wrong"}) else None


def judged(case: Transcript, scores: Sequence[Score], scales: Scales) -> Transcript:
    (run,), verdicts = case.runs, []
    if verdict := verdict_in(scores, scales):
        run.verdict = verdict.value
        verdicts.append(verdict)
    if stars := max(filter(scales.is_stars, scores), key=_rank, default=None):
        run.rating = int(stars.value)
        verdicts.append(_verdict("rating", run.rating, stars))
    for each in verdicts:
        if each.time and case.time:  # two clocks may differ
            each.time = max(each.time, case.time)
    if verdicts:
        case.verdicts = verdicts
    return case
