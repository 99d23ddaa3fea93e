"""How findings and goals are weighed. A finding's worth is a share: of the runs that can tell, those that it explains.

Coverage ranks them, and not significance: a reading that people rarely take may be the one that says what is wrong.
"""

from evolve.induce import scoring
from evolve.induce.evidence.base import Evidence
from skill_store.text.words import is_alarming, is_reassuring, stems

NEARLY_ALL = 0.9
"""What holds in this share of runs is taken for a habit, and the rest for slips."""
MOST = 0.8
"""To do as well as another finding is to explain this share of its runs."""
MIN_SHAPING = 2
"""A write or a goal is learned from this many runs at least. One cannot tell a constant from an accident."""
MIN_SHOWN = 3
"""A finding must show in this many runs. Any two have something in common."""
FOLDS = 5
"""Runs are dealt into this many turns. Some faults show only in the last days, so weeks would leave them unproved."""
STABLE = 2
"""A rule is drafted if this many turns learned it alike. What one run's absence brings about is an accident."""
MAX_FINDINGS = 3
"""One write may answer this many different findings."""
MAX_CONDITIONS = 3
"""In a goal. A reviewer must be able to hold it in mind."""
STARTS = 12
"""Of the conditions that hold in too many runs, this many of the best are tried with a second one."""
MAX_SETTINGS = 4
"""A reading with more fields than this is a status, and no set of settings with one right value."""
SYNONYMS = 3
"""A kind of ticket is known by this many phrases where it has them, so that one in new words may still be."""
MAX_PHRASES = 12
"""If more are needed to cover a kind's tickets, they are accidents of wording."""
SAME_CLOCK_DAYS = 90
"""A system in use shows some date this near to the present. One that shows none may keep another clock."""

DOUBT = 1
"""Runs added to those that a finding fails to explain, so that 3 of 3 is worth less than 12 of 12."""
GUESS = 0.25
"""What a write with no finding counts against it in a failed run. People who are lost try things at random."""
WORDING = 0.05
"""Turns the learner's cost of a condition into a share. A dearer one must explain a twentieth more for each unit."""
SECOND_READING = 2
"""On the cost of a finding that is narrowed by another reading, which may well be an accident."""
REREAD = 1.5
"""On the cost, for each further read that one condition compares. All are made again before the write."""
NO_ROOM = 0.7
"""A threshold this rough lies where the runs on either side nearly touch. A history can always be cut somewhere."""
EXACT_NUMBER = 1
"""On the cost of a goal that quotes a number. The next healthy reading will have another."""
LOOSE = 0.3
"""On the cost of a phrase in JSON, where a field could be named; and of a whole text, where a phrase would do."""
ORDER_OF_DATES = 1
"""On the cost of saying that one date came before another. In any record, most do."""
WHOLE_READING = 0.8
"""On the cost of saying that a reading differs somewhere, where one could say how."""
NEW_READ = 0.15
"""For each read that no other finding needs: every ticket of the kind will pay for that call."""
ENOUGH = 0.2
"""A finding that is worth less than this is not learned."""


def cost(evidence: Evidence, write: str) -> float:
    """Less where it is worded as trouble or shares words with the write, and more where it says that all is well."""
    return scoring.wording_cost(evidence, write) + is_reassuring(evidence.words)


def cost_as_goal(evidence: Evidence, asked: str) -> float:
    """Less where it is in the words of the tickets, and more where it is worded as trouble."""
    said = stems(evidence.words)
    in_tickets = len(said & stems(asked)) / max(1, len(said))
    is_exact = evidence.kind == "value" and any(map(str.isdecimal, evidence.words))
    worded = is_alarming(evidence.words) + EXACT_NUMBER * is_exact - in_tickets
    return scoring.KIND_COST[evidence.kind] + evidence.roughness + worded


def price(users: int, most_users: int) -> float:
    """Of a read that some other findings need. If any use made it free, two findings could keep each other on it."""
    return NEW_READ * (1 - users / most_users)


def worth(shown: int, unexplained: float, wrong: int, cost: float) -> float:
    """`wrong` counts the runs that were solved in spite of it, or in which the write did not remove it."""
    if shown < MIN_SHOWN or shown <= NEARLY_ALL * (shown + wrong):
        return 0
    return (shown - wrong) / (shown + unexplained + DOUBT) - WORDING * cost
