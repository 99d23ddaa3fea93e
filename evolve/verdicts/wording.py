"""The words for a cause: what to call it, how alike two wordings are, and when they tell two causes apart."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import fsum, log, sqrt

import numpy as np
from numpy.typing import NDArray

from evolve.verdicts.contrasts import abbreviates, contrasts
from evolve.verdicts.evidence import Floats
from evolve.verdicts.marks import Seen
from evolve.verdicts.names import CODE
from evolve.verdicts.prose import ALL_CLEAR
from skill_store.text.reports import speaks_of_trouble
from skill_store.text.words import STOP_WORDS, TOKEN, says_all_clear

MAX_NAME_WORDS = 6
INCIDENTAL = 0.1
"""In finding kin, the weight of a term that only one wording has."""
_NUMBERED_CODE = re.compile(
    r"(?:\b(?:http|status|code|error|errno|exit|signal|sqlstate)|错误码?|状态码) ?(\d+)"
    r"|(?<![\w-])([45]\d\d)s?(?![a-z\d-])(?! (?:[kmg]i?b?|ms|sec|min|row|conn|req)\w*)"
)
_ENDING = re.compile(r"(?<=...)(?:ing|ed|e?s|e|y)$")


def codes_in(text: str) -> frozenset[str]:
    """Such as `e1001`, `ora00060` and the `429` of `http 429`."""
    lettered = (token for token in TOKEN.findall(text) if CODE.fullmatch(token.upper()) and not token.isdigit())
    numbered = (match[1] or match[2] for match in _NUMBERED_CODE.finditer(text))
    return frozenset([*(re.sub(r"[-_]|^http-?", "", token) for token in lettered), *numbered])


def _stems(text: str) -> list[str]:
    plain = (word for word in re.findall(r"\b[^\W\d_]+", re.sub("[\u3040-\u9fff_]", " ", text)) if len(word) > 1)
    return [_ENDING.sub("", word)[:6] for word in plain if word not in STOP_WORDS]


def terms_in(text: str) -> frozenset[str]:
    """Its words' stems, and its codes. Chinese and Japanese give pairs of characters."""
    return frozenset([*_stems(text), *re.findall("(?=([\u3040-\u9fff]{2}))", text), *codes_in(text)])


def cause_name(wording: str) -> str:
    said = re.findall(r"[^\W_]+", wording.casefold().replace("'", ""))
    return "_".join(([word for word in said if word not in STOP_WORDS] or said)[:MAX_NAME_WORDS])[:60]


@dataclass(eq=False)
class Wording:
    """One way in which a cause was written, and what is known of the cases that have it."""

    text: str
    cause: str | None = None
    """The one that a person or a model has settled on."""
    cases: int = 0
    first_in: int = 0
    """How many of those verdicts open with it. The others name it as a further fault."""
    seen: list[Seen] = field(default_factory=list)
    """What some of its cases saw."""
    denied: set[str] = field(default_factory=set)

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms_in(self.text) or frozenset([self.text])

    @cached_property
    def codes(self) -> frozenset[str]:
        return codes_in(self.text)

    @cached_property
    def denies(self) -> list[frozenset[str]]:
        return list(map(terms_in, self.denied))

    @property
    def is_particular(self) -> bool:
        """Whether it can clash with another."""
        return bool(self.codes or self.denied)

    def clashes_with(self, other: Wording) -> bool:
        """Whether one rules the other out, or each has a code of its own."""
        if self.codes and other.codes and self.codes.isdisjoint(other.codes):
            return True
        return any(other.terms <= terms for terms in self.denies) or any(self.terms <= terms for terms in other.denies)


def name_for(wordings: Sequence[Wording]) -> str:
    """After the clause whose terms most other wordings use. The night tells a fault by its name."""
    if any(wording.text == ALL_CLEAR for wording in wordings):
        return cause_name(ALL_CLEAR)
    used = Counter(term for wording in wordings for term in wording.terms)

    def rank(clause: str) -> tuple[bool, float]:
        terms = terms_in(clause)
        return not says_all_clear(clause), sum(used[term] - 1 for term in terms) / (len(terms) + 1)

    commonest_first = sorted(wordings, key=lambda wording: -wording.cases)
    return cause_name(max((clause for each in commonest_first for clause in each.text.split(", ")), key=rank))


@dataclass(frozen=True)
class Comparison:
    """Of one wording with each of a `Lexicon`'s."""

    alike: Floats
    """From 0 to 1, by the terms that they share. A rare term counts most."""
    kin: Floats
    """The same, but all but blind to the terms that only one wording has."""
    swaps: NDArray[np.bool_]
    """Each has a word of the tools' own where the other has another: cpu limit low, memory limit too small."""
    clashes: NDArray[np.bool_]


class Lexicon:
    def __init__(self, wordings: Sequence[Wording]) -> None:
        self._wordings = wordings
        self._holders: dict[str, list[int]] = {}
        self._deniers: dict[str, list[int]] = {}
        for place, wording in enumerate(wordings):
            for term in wording.terms:
                self._holders.setdefault(term, []).append(place)
            for term in frozenset[str]().union(*wording.denies):
                self._deniers.setdefault(term, []).append(place)
        self._lengths = np.array([self._length(wording) for wording in wordings])
        self._kin_lengths = np.array([self._length(wording, INCIDENTAL) for wording in wordings])
        self._sizes = np.array([len(wording.terms) for wording in wordings])
        self._coded = [place for place, wording in enumerate(wordings) if wording.codes]
        marks = {mark for wording in wordings for seen in wording.seen for mark in seen}
        shown = {word for mark in marks for word in mark.words}
        # A word of trouble says that something is wrong, and not what. People swap those freely.
        self._tools_terms = terms_in(" ".join(shown)) - terms_in(" ".join(filter(speaks_of_trouble, shown)))
        self._contrasts = contrasts((_stems(wording.text) for wording in wordings), self._tools_terms)

    def _weight(self, term: str, if_incidental: float = 1) -> float:
        holders = len(self._holders.get(term, ())) or 1
        return log(1 + len(self._wordings) / holders) * (if_incidental if holders == 1 else 1)

    def _length(self, wording: Wording, if_incidental: float = 1) -> float:
        return sqrt(fsum(self._weight(term, if_incidental) for term in wording.terms))

    def _may_clash(self, wording: Wording) -> Iterator[int]:
        yield from self._coded if wording.codes else ()
        yield from self._deniers.get(min(wording.terms), ())
        yield from (place for terms in wording.denies for term in terms for place in self._holders.get(term, ()))

    def _contrasted(self, wording: Wording) -> Iterator[int]:
        """Those that speak of the same thing, and take the other side of a contrast."""
        for own in wording.terms:
            for theirs, frame in self._contrasts.get(own, {}).items():
                if theirs not in wording.terms:
                    for place in self._holders[theirs]:
                        other = self._wordings[place].terms
                        if own not in other and frame & other & wording.terms:
                            yield place

    def compare(self, wording: Wording) -> Comparison:
        shared, weight = np.zeros((2, len(self._wordings)))
        for term in sorted(wording.terms & self._holders.keys()):
            shared[self._holders[term]] += 1
            weight[self._holders[term]] += self._weight(term)
        alike = weight / (self._lengths * self._length(wording))
        kin = np.minimum(1, weight / (self._kin_lengths * self._length(wording, INCIDENTAL)))
        # Who keeps the rest of a phrase and changes one word may be telling two causes apart.
        but_one = (shared > 0) & (shared == self._sizes - 1) & (shared == len(wording.terms) - 1)
        swaps, clashes = np.zeros((2, len(self._wordings)), bool)
        for place in np.flatnonzero(but_one & (shared > 1)).tolist():
            swapped = wording.terms ^ self._wordings[place].terms
            swaps[place] = swapped <= self._tools_terms and not abbreviates(*swapped)
        swaps[list(self._contrasted(wording))] = True
        for place in self._may_clash(wording):
            clashes[place] = wording.clashes_with(self._wordings[place])
        return Comparison(np.where(but_one, alike / 2, alike), kin, swaps, clashes)
