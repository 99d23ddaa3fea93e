"""Grouping the wordings of a cause with no model: by their words, and by what their cases' tools said.

A mark is a word of output that the cases of one wording share. Two wordings with the same marks are proposed as one
cause, even across languages. Two causes that leave the same evidence are grouped too, so a person confirms.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from skill_store.cases.model import Case
from skill_store.story.views import text_of
from skill_store.text.words import TOKEN, stems, words
from skill_store.tools.calls import parsed

Seen = Mapping[str, Sequence[frozenset[str]]]
Shares = dict[str, float]
_SYNONYMS = {
    "wrong": r"bad|incorrect|invalid|misconfigured|mismatch(?:ed)?|(?:doesn't|didn't|does not|did not) match",
    "down": "unavailable|unreachable|stopped|dead|offline|not running",
    "exhausted": "exceeded|used up|full|(?:ran )?out of|maxed out",
    "missing": "no|not found|absent",
    "timeout": "timed out|timing out|times out",
    "memory": "mem|ram",
    "certificate": "certs?",
    "database": "db",
}
MIN_CASES = 5
MAX_OUTPUT = 20_000
SHARED = 0.75
"""How often a mark in one case of a wording is in another."""
APART = 0.6
"""A mark tells two wordings apart if their shares of cases with it differ by more."""


def seen_in(case: Case) -> frozenset[str]:
    """The words of its outputs, and each field with its value where that is a flag or zero."""
    text = "\n".join(text_of(parsed(step.output))[:MAX_OUTPUT] for step in case.calls() if step.answered)
    found = (token for token in TOKEN.findall(text) if token.isalpha())
    return frozenset([*found, *re.findall(r"(?im)\w+: (?:true|false|null|0)$|[\u3400-\u9fff]{2,8}", text)])


def _marks(seen: Seen) -> set[str]:
    together: Counter[str] = Counter()
    chances: Counter[str] = Counter()
    for cases in seen.values():
        for word, count in Counter(word for each in cases for word in each).items():
            together[word] += count * (count - 1)
            chances[word] += count * (len(cases) - 1)
    return {word for word, count in together.items() if count >= 4 and count >= SHARED * chances[word]}


def _shares(cases: Sequence[frozenset[str]], marks: set[str]) -> Shares:
    return {word: count / len(cases) for word, count in Counter(w for each in cases for w in each & marks).items()}


def _terms(wording: str) -> frozenset[str]:
    for word, others in _SYNONYMS.items():
        wording = re.sub(rf"\b(?:{others})\b", word, wording)
    return stems(wording)


def cause_name(wording: str) -> str:
    return "_".join(words(wording)[:6]) if wording.isascii() and words(wording) else wording[:40].replace(" ", "_")


def group(seen: Seen, settled: Mapping[str, str]) -> dict[str, str]:
    """Each wording's cause. `seen` has what its cases saw; `settled` wordings keep theirs, and draw others in."""
    marks = _marks(seen)
    causes, shares = _gather(seen, settled, marks, set())
    # Where all that a group saw was seen in another too, its cases share only that nothing was found.
    plain = {
        cause
        for cause, own in shares.items()
        for other, theirs in shares.items()
        if not _only_in(own, theirs) and _only_in(theirs, own) and other != cause
    }
    return _gather(seen, settled, marks, {wording for wording in causes if causes[wording] in plain})[0]


def _only_in(one: Shares, other: Shares) -> int:
    return sum(share - other.get(word, 0) > APART for word, share in one.items())


def _gather(
    seen: Seen, settled: Mapping[str, str], marks: set[str], by_words_only: set[str]
) -> tuple[dict[str, str], dict[str, Shares]]:
    causes = dict(settled)
    cases: dict[str, list[frozenset[str]]] = {}
    terms: dict[str, list[frozenset[str]]] = {}
    shares: dict[str, Shares] = {}
    for wording in sorted(seen, key=lambda each: (each not in settled, -len(seen[each]), each)):
        own, said = _shares(seen[wording], marks), _terms(wording)
        fits = {}
        for cause, theirs in shares.items() if wording not in settled else ():
            apart = _only_in(own, theirs) + _only_in(theirs, own)
            alike = max(len(said & each) / (len(said | each) or 1) for each in terms[cause])
            # Who keeps the rest of a phrase and swaps one word is telling two causes apart.
            contrasts = any(len(said & each) > 1 and said - each and each - said for each in terms[cause])
            by_evidence = own and not apart and wording not in by_words_only
            by_words = alike >= 0.6 and apart <= len(own) / 10
            if alike == 1 or (not contrasts and (by_evidence or by_words)):
                fits[cause] = (alike, -apart, len(cases[cause]))
        best = max(fits, key=fits.__getitem__, default=None)
        if not best or (len(fits) > 1 and not fits[best][0]):  # evidence that fits several causes points to none
            best = cause_name(wording)
        cause = causes.setdefault(wording, best)
        cases.setdefault(cause, []).extend(seen[wording])
        terms.setdefault(cause, []).append(said)
        shares[cause] = _shares(cases[cause], marks)
    return causes, {cause: shares[cause] for cause in shares if len(cases[cause]) >= MIN_CASES}
