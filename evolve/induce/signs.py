"""Choosing a cause's sign: the abnormal evidence that sets its cases apart, stated as fully as they share it.

Each rule stands alone, and rests on something abnormal. So nothing is learned by elimination, and a cause that
history lacks is not given to whichever rule comes last.
"""

from collections.abc import Iterator
from heapq import nlargest

from evolve.induce import scoring
from evolve.induce.layout import Mask
from evolve.induce.rule import Rule, Weighed
from evolve.induce.study import Study
from skill_store.text.words import is_alarming

MAX_CONDITIONS = 4
BEAM = 6
MAX_SWEPT_ROWS = 15


def worth(rule: Rule, study: Study, wanted: Mask) -> float:
    cost = sum(ground.cost for ground in rule.grounds) + scoring.ONE_THING * rule.ending.names_one_thing
    seen_first = any(study.is_sign(ground) and ground.cost <= scoring.TELLING for ground in rule.grounds)
    right = rule.right(wanted) * (1 if seen_first else scoring.WITHOUT_SIGN)
    return round(
        scoring.score(right, rule.wrong(study.teaching), cost, len(rule.reads), rule.swept_calls, len(study.lessons)), 6
    )


def _has_a_sign(rule: Rule, study: Study) -> bool:
    """Something abnormal that a tool showed. A rule about a row says something of that row, or of a read for it."""
    abnormal = [ground.evidence for ground in rule.grounds if not ground.normal and ground.evidence.reads]
    frame = rule.index.frame
    of_row = (each.on_row or any(read.frame is frame for read in each.reads) for each in abnormal)
    if rule.swept_rows > MAX_SWEPT_ROWS:
        return False
    return bool(abnormal) and (not frame.row or bool(rule.suspects) or any(of_row))


def _distinct(candidates: list[Weighed], start: Rule, study: Study) -> list[Weighed]:
    """The cheapest for each way of dividing the examples that the rule is tried on."""
    best: dict[object, Weighed] = {}
    for each in candidates:
        best.setdefault((each.evidence.holds & start.holds & study.teaching, each.evidence.reads, each.normal), each)
    return list(best.values())


def _narrowings(start: Rule, study: Study, wanted: Mask, candidates: list[Weighed], most: int) -> Iterator[Rule]:
    """A beam search. A wrong case counts for little on the way, since a further condition may yet shut it out."""
    layout, beam = study.layout, [start]
    right, wrong = start.ending.right & wanted, ~start.ending.right & study.teaching
    caution = scoring.caution(len(study.lessons))
    for _ in range(most):
        options: dict[tuple[Mask, bool, bool], tuple[float, Rule, Weighed]] = {}
        for rule in beam:
            spent = sum(ground.cost for ground in rule.grounds)
            all_normal = all(ground.normal for ground in rule.grounds)
            for each in candidates:
                holds = rule.holds & each.evidence.holds & study.teaching
                if holds & right and (holds & wrong != rule.holds & wrong or rule is start):
                    cost = spent + each.cost + scoring.READ * len(rule.reads | each.evidence.reads)
                    promise = layout.cases(holds & right) - caution * cost - layout.cases(holds & wrong) ** 0.5
                    # Of those that divide the examples alike, a dearer one may yet be a sign, or save a sweep.
                    key = holds, all_normal and each.normal, each.evidence.on_row and not start.suspects
                    if key not in options or promise > options[key][0] + 1e-9:
                        options[key] = promise, rule, each
        ranked = [
            rule.having(each)
            for _, rule, each in nlargest(BEAM * 6, options.values(), key=lambda item: round(item[0], 6))
        ]
        yield from ranked
        beam = [rule for rule in ranked if rule.holds & wrong][:BEAM]


def best_rule(start: Rule, study: Study, wanted: Mask, from_normal: bool = False) -> Rule | None:
    """The start, narrowed to the wanted examples. Only the rule that nothing is wrong may rest on normal values."""
    examples = start.holds & start.ending.right & wanted
    if not examples:
        return None
    one_each = study.layout.firsts(examples)
    candidates = _distinct([*study.exclusions(), *study.candidates(one_each)], start, study)
    rules = [start, *_narrowings(start, study, wanted, candidates, MAX_CONDITIONS + 2 * from_normal)]
    grounded = (rule for rule in rules if (rule.grounds if from_normal else _has_a_sign(rule, study)))
    worths = {rule: worth(rule, study, wanted) for rule in grounded}
    ranked = sorted((rule for rule in worths if from_normal or worths[rule] > 0), key=lambda rule: -worths[rule])
    if not ranked:
        return None
    best = ranked[0]
    unaided = (rule for rule in ranked if _is_as_good_unaided(rule, best, study, wanted))
    return best if from_normal else next(unaided, best)


def _is_as_good_unaided(rule: Rule, best: Rule, study: Study, wanted: Mask) -> bool:
    """A broad sign, less the causes that history has, takes in every cause that it lacks. A narrow one is safer."""
    enough = rule.right(wanted) >= scoring.MOST * best.right(wanted)
    no_worse = rule.wrong(study.teaching) <= best.wrong(study.teaching)
    return enough and no_worse and not any(ground.normal for ground in rule.grounds)


def shared_by_all(rule: Rule, study: Study) -> list[Weighed]:
    """The abnormal evidence that every case of the rule shows, wherever it was recorded."""
    covered = study.layout.firsts(rule.holds & rule.ending.right & study.teaching)
    said = {ground.evidence.about for ground in rule.grounds}
    return [
        each
        for each in study.candidates(covered, 1)
        if not each.normal and each.evidence.about not in said
        if not covered & study.index.recorded(each.evidence.reads) & ~each.evidence.holds
    ]


def stated_fully(rule: Rule, study: Study) -> Rule:
    """Add what all its cases also show, where that is telling. History is separated without it; the world is not."""
    covered = rule.holds & rule.ending.right & study.teaching
    options = [
        each
        for each in shared_by_all(rule, study)
        if each.cost <= scoring.TELLING and each.contrasted and each.evidence.reads <= rule.reads | study.nearly_always
        if study.layout.cases(each.evidence.known & covered) == study.layout.cases(covered)
    ]
    if not any(is_alarming(ground.evidence.words) for ground in rule.grounds):
        rule = _with_first(rule, (each for each in options if is_alarming(each.evidence.words)))
    unread = (each for each in options if all(each.evidence.reads != ground.evidence.reads for ground in rule.grounds))
    return _with_first(rule, (each for each in unread if scoring.named_words(each.evidence, rule.cause)))


def _with_first(rule: Rule, options: Iterator[Weighed]) -> Rule:
    fitting = (rule.having(each) for each in options if len(rule.grounds) < MAX_CONDITIONS)
    return next((fuller for fuller in fitting if fuller.sweeps <= rule.sweeps), rule)
