"""Conditions on text: the phrases in it, and the numbers beside them. Identifiers and dates are blanked out first."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import Any

from evolve.bits import Mask
from evolve.conditions import NEGATION, Condition, Measure
from evolve.vocabulary import NAMING, Identifiers, is_code
from skill_store.story import views
from skill_store.story.expressions import quoted
from skill_store.story.views import ANY_NUMBER
from skill_store.text.words import ALARM, STOP_WORDS, stems

MAX_WORDS = 8
MAX_LINES = 400
MAX_LINE = 2000
_BREAK = "\n"
_DATE = re.compile(
    r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b,?(?: +\d+\b(?!:))*"
    r"|\w+(?= \d\d:\d\d:\d\d)|\d+/\d+/\d+|\d+年\d+月\d+日|\\+(?:x\w\w|u\w{4}|.)|[{}]"
)
_COMPOUND = re.compile(r"(?:(?<![\w.])-(?=\d))?[A-Za-z0-9_]+(?:(?:[.@-]|:(?=\d))[A-Za-z0-9_]+)*")
_AMOUNT = re.compile(r"([a-z]?)(-?\d{1,9}(?:\.\d+)?)([A-Za-z]{0,3})")
_HOST = re.compile(r"\.(?:com|net|org|io|dev|cloud|internal|local|cn)$")
_GAP = re.compile(r"\s{2,}|\t")
_CLAUSE_END = re.compile(r"[.;!?] |[，。；|]|(?<![:：])\t")
_WORD = re.compile(
    r"[a-z]?\{n\}[A-Za-z%]*|<[a-z]+>|[A-Za-z][A-Za-z0-9]*(?:['-][A-Za-z0-9]+)*(?:\([a-z]\))?|[^\W\x00-\x7f]"
)
_CLOCK = re.compile(r"\{n\}(s|m|h|d|min)\b")
_AGE = re.compile(
    r"(?i)\b(age|ago|since|seen|uptime)\b|\t\{n\}[smhd]\b"
)  # these tell when one looked, not what is wrong


class Masker:
    """Turns a line into its wording and its numbers. Lines of one wording then count as one."""

    def __init__(self, identifiers: Identifiers) -> None:
        self._identifiers = identifiers
        self._masked: dict[str, tuple[str, list[float]]] = {}
        self._kinds: dict[str, tuple[str, float | None]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Masker, (self._identifiers,)

    def _kind(self, token: str) -> tuple[str, float | None]:
        if self._identifiers.has_name(token) or token in self._identifiers.listed or _HOST.search(token):
            return _BREAK, None
        if amount := _AMOUNT.fullmatch(token):
            return amount[1] + ANY_NUMBER + amount[3], float(amount[2])
        return _BREAK if any(map(str.isdigit, token)) and not is_code(token) else token, None

    def __call__(self, line: str) -> tuple[str, list[float]]:
        if line not in self._masked:
            numbers = []

            def blank(match: re.Match[str]) -> str:
                if (token := match[0]) not in self._kinds:
                    self._kinds[token] = self._kind(token[:100])
                text, number = self._kinds[token]
                if number is not None:
                    numbers.append(number)
                return text

            self._masked[line] = (
                _COMPOUND.sub(blank, _DATE.sub(_BREAK, _GAP.sub("\t", line[:MAX_LINE].strip()))),
                numbers,
            )
        return self._masked[line]


def _lines(value: Any) -> list[str]:
    if not isinstance(value, str):
        texts = ((path, held) for path, held in views.leaves(value) if isinstance(held, str))
        texts = ((path, held) for path, held in texts if not (path and NAMING.search(path[-1])))
        lines = [
            line for path, held in texts for line in views.text_of({path[-1]: held} if path else held).splitlines()
        ]
    else:
        lines = value.splitlines()
        with suppress(ValueError):
            if rows := views.table(value):  # neither the headings nor the rows' names say what is wrong
                lines = ["\t".join(cell for name, cell in row.items() if not NAMING.search(name)) for row in rows]
    lines = [line for line in lines if not line.lstrip().startswith("#")]
    return lines if len(lines) <= MAX_LINES else lines[: MAX_LINES // 2] + lines[-MAX_LINES // 2 :]


@lru_cache(20_000)
def _phrases(wording: str) -> list[tuple[str, float]]:
    """Each phrase of a wording, with what its shape adds to its cost: a whole clause reads best."""
    found = []
    for segment in wording.split(_BREAK):
        spans = [match.span() for match in _WORD.finditer(segment)]
        words = [segment[start:stop] for start, stop in spans]
        weak = [word.lower() in STOP_WORDS for word in words]
        real = [
            ANY_NUMBER not in word and not weak[n] and (len(word) > 1 or not word.isascii())
            for n, word in enumerate(words)
        ]
        edges = [
            True,
            *(segment[a[1] : b[0]] not in ("", " ", "_", "/", ".") for a, b in pairwise(spans)),
            True,
        ]
        for first in range(len(words)):
            meaning = 0
            for last in range(first, min(len(words), first + MAX_WORDS)):
                meaning += real[last]
                if meaning:
                    phrase = segment[spans[first][0] : spans[last][1]]
                    if (closer := segment[spans[last][1] :][:1]) in (")", "]") and phrase.count(
                        "(["[closer == "]"]
                    ) > phrase.count(closer):
                        phrase += closer
                    if _CLOCK.search(phrase) or phrase.count("\t") > 1:
                        break
                    cost = 0.08 * (2 - edges[first] - edges[last + 1]) + 0.01 * abs(last - first - 3)
                    cost += 0.2 * len(_CLAUSE_END.findall(phrase)) + 0.09 * phrase.count(ANY_NUMBER)
                    cost += 0.2 * (weak[first] + (not real[last])) + 0.15 * (meaning == 1 and len(phrase) < 9)
                    cost += 0.25 * (phrase.count("(") != phrase.count(")") or phrase.count("[") != phrase.count("]"))
                    cost += 0.25 * ('"' in phrase) + 0.01 * max(0, len(phrase) - 45)
                    found.append((phrase.replace("\t", " "), cost))
    return found


@lru_cache(20_000)
def _contexts(wording: str) -> list[list[str]]:
    """For each number in a wording, the phrases that could name it."""
    found = []
    wording = re.sub(r"(?<=[:：])\t", " ", wording)
    for before, after in ((wording[: m.start()], wording[m.end() :]) for m in re.finditer(r"\{n\}", wording)):
        unit = re.match(r"[A-Za-z%]*", after)
        lead = re.search(r"(?<![\w}'-])(?:[^\W\d][\w'-]* ){0,2}[^\W\d][\w'-]+[ :=：(+]{0,3}$", before[-60:])
        tail = re.match(r"[A-Za-z%]*(?: ?[^\W\d][\w'()-]*){1,4}", after)
        assert unit
        names = [lead[0] + ANY_NUMBER + unit[0]] if lead else []
        names += [ANY_NUMBER + tail[0]] if tail and len(tail[0]) > 4 else []
        found.append(names or ([before[-1] + ANY_NUMBER + "%"] if before[-1:] == "+" and unit[0] == "%" else []))
    return found


class Phrases:
    """The phrases of one output across cases. `usual` outputs are the same call's on other, healthy objects."""

    def __init__(self, subject: str, values: Mapping[int, Any], usual: Sequence[Any], masker: Masker) -> None:
        self._subject, self._usual = subject, len(usual)
        self._shift = max(values, default=0) + 1
        wordings: dict[str, Mask] = defaultdict(int)
        measures: dict[str, Measure] = {}
        for case, value in [*values.items(), *enumerate(usual, self._shift)]:
            bit = 1 << case
            for line in _lines(value):
                wording, numbers = masker(line)
                wordings[wording] |= bit
                if numbers and case < self._shift:
                    for number, contexts in zip(numbers, _contexts(wording), strict=False):
                        for context in contexts:
                            if _CLOCK.search(context) and _AGE.search(wording):
                                continue
                            if context not in measures:
                                template = f"numbers({subject}, {quoted(context)}).exists(n, n <?>)"
                                cost = 1.6 - 0.4 * bool(ALARM.search(wording)) + 2 * bool(_CLOCK.search(context))
                                measures[context] = Measure(template, cost, context)
                            measures[context].note(case, number)
        self.measures = [
            measure for measure in measures.values() if len({*measure.high.values(), *measure.low.values()}) > 1
        ]
        holds: dict[str, Mask] = defaultdict(int)
        self._shape: dict[str, tuple[float, str]] = {}
        cases = (1 << self._shift) - 1
        for wording, mask in sorted(wordings.items(), key=lambda item: (not item[1] & cases, item[0])):
            alarm = 0.35 * bool(ALARM.search(wording))
            for phrase, cost in _phrases(wording):
                if mask & cases:
                    holds[phrase] |= mask
                    if phrase not in self._shape or cost - alarm < self._shape[phrase][0]:
                        self._shape[phrase] = cost - alarm, wording
                elif phrase in holds:
                    holds[phrase] |= mask
        self._usual_share = (
            {phrase: (mask >> self._shift).bit_count() / len(usual) for phrase, mask in holds.items()} if usual else {}
        )
        self.classes: dict[Mask, list[str]] = defaultdict(list)
        """Phrases by the cases that they occur in."""
        for phrase, mask in holds.items():
            self.classes[mask & cases].append(phrase)
        self._built: dict[Mask, list[Condition]] = {}

    def _condition(self, phrase: str, mask: Mask) -> Condition:
        (shape, wording), usual = self._shape[phrase], self._usual_share.get(phrase, 0)
        cost = 1 + shape - 0.2 * bool(ALARM.search(phrase))
        text = f"says({self._subject}, {quoted(phrase)})"
        lacking = max(0.3, cost + NEGATION - 0.9 * (usual > 0.9))
        return Condition(text, mask, cost + (0.6 + usual) * (usual > 0.03), phrase, f"!{text}", lacking, line=wording)

    def conditions(self, mask: Mask, vocabulary: frozenset[str]) -> list[Condition]:
        """The best few phrases of a class: the cheapest, and the cheapest for each set of words in `vocabulary`."""
        if mask not in self._built:
            best: dict[frozenset[str], Condition] = {}
            every = [self._condition(phrase, mask) for phrase in self.classes[mask]]
            for condition in sorted(every, key=lambda each: (round(each.cost, 3), each.text)):
                best.setdefault(stems(condition.words) & vocabulary, condition)
            self._built[mask] = [*best.values(), min(every, key=lambda each: (round(each.opposite_cost, 3), each.text))]
        return self._built[mask]

    def everything(self, vocabulary: frozenset[str]) -> Iterator[Condition]:
        for mask in self.classes:
            yield from self.conditions(mask, vocabulary)
