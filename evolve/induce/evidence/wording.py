"""A line's wording: what is left once its names, ids, dates and numbers are blanked out. And the phrases in that."""

import re
from collections.abc import Collection
from functools import lru_cache
from itertools import pairwise

from evolve.generalize.subjects import SLOT
from skill_store.story.views import ANY_NUMBER
from skill_store.text.words import STOP_WORDS, is_code

BREAK = "\n"
"""Stands where something particular stood. No phrase spans it."""
MAX_WORDS = 8
MAX_LINE = 2000
PART_OF_CLAUSE = 0.12
"""The roughness of a phrase, for each end that lies inside a clause."""
FEW_LETTERS = 0.2
_DATE = re.compile(
    r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b,?(?: +\d+\b(?!:))*"
    r"|\w+(?= \d\d:\d\d:\d\d)|\d+/\d+/\d+|\d+年\d+月\d+日|\\+(?:x\w\w|u\w{4}|.)|[{}]"
)
_COMPOUND = re.compile(r"(?:(?<![\w.])-(?=\d))?[A-Za-z0-9_]+(?:(?:[.@-]|(?<=\d):(?=\d))[A-Za-z0-9_]+)*")
_AMOUNT = re.compile(r"(?![\da-f]{6,}(?<=[a-f])$)([pvx]?)(-?\d{1,12}(?:\.\d+)?)([A-Za-z]{0,3})")
_HOST = re.compile(r"[a-z-]+(?:\.[a-z-]+)*\.(?:com|net|org|io|dev|cloud|internal|local|cn)")
_GAP = re.compile(r"\s{2,}|\t")
_WORD = re.compile(
    rf"[a-z]?\{{n\}}[A-Za-z%]*|<[a-z]+>|[A-Za-z][A-Za-z0-9]*(?:['-][A-Za-z0-9]+)*(?:\([a-z]\))?|{SLOT}|[^\W\x00-\x7f]"
)
_SENTENCE_END = re.compile(r"[.;!?,] |[，。；|]|(?<![:：])\t|\"|(?<=[a-z]) (?=[A-Z]{4,}$)")
_LABEL_OF_NUMBER = re.compile(r"[:=]\s*\{n\}")
AGE = re.compile(r"(?i)\b(age|ago|since|seen|uptime|over \{n\})|\t\{n\}[smhd]\b")
"""These tell when one looked, and not what is wrong."""
_CLOCK = re.compile(r"\{n\}(s|m|h|d|min)\b")


class Masker:
    def __init__(self, names: Collection[str]) -> None:
        """`names` are plain words that name one particular thing. A word with a digit needs no listing."""
        self._names = names
        self._lines: dict[str, tuple[str, list[float]]] = {}
        self._tokens: dict[str, tuple[str, float | None]] = {}

    def has_name(self, token: str) -> bool:
        """Whether the token is a name, or is built on one, as `cart-volume` is on `cart`."""
        return self._without_names(token) != token

    def _without_names(self, token: str) -> str:
        edges = [match.start() for match in re.finditer(r"[._@-]", token[:200])]
        for start in (0, *(edge + 1 for edge in edges)):
            for stop in (len(token), *reversed(edges)):
                if token[start:stop] in self._names:
                    return token[:start] + BREAK + self._without_names(token[stop:])
        return token

    def _token(self, token: str) -> tuple[str, float | None]:
        if token in self._names or _HOST.fullmatch(token):
            return BREAK, None
        if amount := _AMOUNT.fullmatch(token):
            return amount[1] + ANY_NUMBER + amount[3], float(amount[2])
        return BREAK if any(map(str.isdigit, token)) and not is_code(token) else self._without_names(token), None

    def __call__(self, line: str) -> tuple[str, list[float]]:
        """The wording, and the number at each `{n}` in it."""
        if line not in self._lines:
            numbers = []

            def blank(match: re.Match[str]) -> str:
                if (token := match[0]) not in self._tokens:
                    self._tokens[token] = self._token(token[:200])
                text, number = self._tokens[token]
                if number is not None:
                    numbers.append(number)
                return text

            plain = _DATE.sub(BREAK, _GAP.sub("\t", line[:MAX_LINE].strip()))
            self._lines[line] = _COMPOUND.sub(blank, plain), numbers
        return self._lines[line]


def _closed(phrase: str, following: str) -> str:
    """With the bracket or quote that comes next, if the phrase opened it."""
    opening = {")": "(", "]": "[", "'": " '"}.get(following)
    is_open = opening and opening in phrase and following not in phrase.rpartition(opening)[2]
    return phrase + following if is_open else phrase


@lru_cache(50_000)
def phrases_in(segment: str) -> list[tuple[str, float]]:
    """Each phrase of an unbroken part of a wording, with its roughness. One whole clause reads best."""
    spans = [match.span() for match in _WORD.finditer(segment)]
    words = [segment[start:stop] for start, stop in spans]
    meant = [ANY_NUMBER not in word and word.lower() not in STOP_WORDS and word != SLOT for word in words]
    edges = [True, *(segment[a[1] : b[0]] not in ("", " ", "_", "/", ".") for a, b in pairwise(spans)), True]
    found = []
    for first in range(len(words)):
        for last in range(first, min(len(words), first + MAX_WORDS)):
            phrase = segment[spans[first][0] : spans[last][1]]
            if _CLOCK.search(phrase) or _SENTENCE_END.search(phrase):
                break
            # The label of a number says nothing without the number.
            is_label = _LABEL_OF_NUMBER.match(segment, spans[last][1]) or _LABEL_OF_NUMBER.search(phrase)
            if any(meant[first : last + 1]) and not is_label and (len(phrase) > 1 or phrase == segment):
                phrase = _closed(phrase, segment[spans[last][1] :][:1])
                unbalanced = sum(phrase.count(a) != phrase.count(b) for a, b in ("()", "[]"))
                opens = words[first] == SLOT or (edges[first] and meant[first])
                closes = edges[last + 1] and meant[last] and not segment[spans[last][1] :].lstrip().startswith("=")
                loose_ends = 2 - opens - closes
                roughness = PART_OF_CLAUSE * (loose_ends + 2 * unbalanced + phrase.count(ANY_NUMBER))
                is_scrap = len(phrase) < 9 and SLOT not in phrase and not phrase.isupper()
                found.append((phrase.replace("\t", " "), roughness + FEW_LETTERS * is_scrap))
    return found


@lru_cache(50_000)
def contexts_in(wording: str) -> list[list[str]]:
    """For each number in a wording, the phrases that could name it."""
    found = []
    wording = re.sub(r"(?<=[:：])\t", " ", wording.replace(SLOT, BREAK))
    for number in re.finditer(r"\{n\}([A-Za-z%]*)", wording):
        before, after = wording[: number.start()], wording[number.end() :]
        lead = re.search(r"(?<![\w}'-])(?:[^\W\d][\w'.-]* ){0,2}[^\W\d][\w'.-]+[ :=：(+]{0,3}$", before[-60:])
        tail = re.match(r"(?: [^\W\d][\w'()-]*){1,4}", after)
        names = [
            *([lead[0] + number[0]] if lead else ()),
            *([number[0] + tail[0]] if tail and len(tail[0]) > 4 else ()),
        ]
        names = names or ([f"+{number[0]}"] if before.endswith("+") else [])
        is_age, is_serial = _CLOCK.search(number[0]) and AGE.search(wording), before.endswith(("#", "*"))
        found.append([] if is_age or is_serial else names)
    return found
