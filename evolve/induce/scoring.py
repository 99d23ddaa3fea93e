"""How evidence and rules are weighed. All is counted in cases: a cost is how many more a rule must explain.

Evidence is cheap if a person would point to it, and dear if it may well be an accident of this history.
"""

from functools import lru_cache
from math import comb

from evolve.induce.evidence.base import Evidence, Kind
from skill_store.text.words import is_alarming, is_reassuring, stems, words

KIND_COST: dict[Kind, float] = {
    "relation": 0.6,  # two things that should agree seldom differ by chance
    "value": 1.0,
    "threshold": 1.3,  # a cut can be put anywhere, so some cut nearly always fits
    "absence": 1.5,  # much is absent from any output
}
ALARMING = 0.2
"""Off the cost of evidence that is worded as trouble, and off again if its line is."""
NAMED = 0.35
"""Off for each word, up to two, that it shares with the name of the cause."""
ECHO = 0.7
"""On the cost of evidence that repeats its own query."""
USUAL = 1.5
"""On the cost, times the share of normal examples that show it too."""
ELSEWHERE = 0.6
"""On the cost of evidence about the whole case, in a rule that blames one row."""
EXCLUSION = 0.6
"""The cost of asking that another cause's sign be absent."""
NORMAL_SHARE = 0.5
"""What more than this share of normal examples show is a normal value, and is never a sign by itself."""
TELLING = 0.75
"""Evidence this cheap is kept even where history is separated without it. It is what turns a look-alike away."""
PLAIN_SIGN = 1.3
"""Evidence any dearer is not taken as the sign of a rule that history does not need one for."""
FAINT = 1.8
RARE = 0.02
"""A check that is not telling may cost up to FAINT, if no more than this share of normal examples show it."""
LEAST_COST = 0.1

WRONG = 1.5
"""For each case that a rule gets wrong. Any higher, and an accident is bought to shut out one mistaken label."""
ACCIDENT_CASES = 10
"""Costs double with each this many cases of a cause, since among more cases more can share an accident."""
READ = 0.2
"""For each read that a rule needs."""
SWEEP = 0.13
"""For each call that is made for a row of a listing, with no sign to choose among the rows."""
WITHOUT_SIGN = 0.85
"""What a right case is worth to a rule that has no telling sign before its check."""
ONE_THING = 0.5
"""For a conclusion that always blames the same thing, where another rule could find which it is."""
SUPPORT = 0.4
"""Of two spellings of a check, this much goes to the one that was recorded twice as often."""
STABLE = 0.5
"""A cause's rule gains this for each turn that learned the same, since that turn's cases can help to prove it."""
USUALLY_FOUND = 0.6
"""A cause is known well enough to doubt one of its verdicts if its rules fit this share of its cases."""

MOST = 0.8
"""A sign must hold in this share of a rule's cases."""
LOOKED_AT = 0.3
"""A read may be evidence for a cause if this share of its cases made it, or if it is one of its checks."""
OPENING = 0.5
"""A read that this share of all cases made is where people look for signs."""
NEARLY_ALWAYS = 0.75
"""A read that this share of a cause's cases made is worth a call even where history is separated without it."""
CHECK_LIFT = 3
"""A check is a read that people make this many times as often for its cause as for others."""
BY_CHANCE = 0.02
"""And more often than detours would explain: they would do as much less often than this."""


def is_check(made: int, cases: int, made_by_others: int, others: int) -> bool:
    """From how many of a cause's cases made a read, and how many of the other cases."""
    if made < min(2, cases) or made * others < CHECK_LIFT * made_by_others * cases:
        return False
    rate = made_by_others / max(1, others)
    return sum(comb(cases, n) * rate**n * (1 - rate) ** (cases - n) for n in range(made, cases + 1)) <= BY_CHANCE


@lru_cache(4096)
def own_words(cause: str) -> frozenset[str]:
    """Without those such as `failure`, which say only that something is wrong."""
    return stems(" ".join(word for word in words(cause) if not is_alarming(word)))


def named_words(evidence: Evidence, cause: str) -> frozenset[str]:
    return evidence.stems & own_words(cause)


def wording_cost(evidence: Evidence, cause: str) -> float:
    """The part of the cost that does not depend on where the evidence holds."""
    cost = KIND_COST[evidence.kind] + evidence.roughness - NAMED * min(2, len(named_words(evidence, cause)))
    cost += ECHO * evidence.is_echo
    alarms = is_alarming(evidence.words) + is_alarming(evidence.line or evidence.words)
    return cost - ALARMING * alarms * (evidence.kind != "absence")


def cost(evidence: Evidence, cause: str, normal_share: float, in_named_check: bool) -> float:
    """A check is named for its cause as a look at the disk is for `disk_full`."""
    worded = wording_cost(evidence, cause) - NAMED * (in_named_check and is_alarming(evidence.words))
    return max(worded, LEAST_COST + worded / 10) + USUAL * normal_share


def is_normal(evidence: Evidence, normal_share: float) -> bool:
    """To lack a sign of trouble is as normal as to say that all is well."""
    all_well = {"value": is_reassuring(evidence.words), "absence": is_alarming(evidence.lacked)}
    return normal_share > NORMAL_SHARE or all_well.get(evidence.kind, False)


def is_fit_to_check(cost: float, normal_share: float, cases: int) -> bool:
    """Of the many things that a few outputs share, some one is bound to differ from normal by chance."""
    if cases >= ACCIDENT_CASES and not normal_share:
        return True
    return cost <= TELLING or (cost <= FAINT and normal_share <= RARE and cases >= 3)


def caution(cases_of_cause: int) -> float:
    return 1 + (cases_of_cause - 1) / ACCIDENT_CASES


def score(right: float, wrong: int, evidence_cost: float, reads: int, swept_calls: float, cases_of_cause: int) -> float:
    """What a rule is worth. One that is worth nothing is not learned."""
    return right - WRONG * wrong - caution(cases_of_cause) * (evidence_cost + READ * reads) - SWEEP * swept_calls
