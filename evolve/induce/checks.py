"""Choosing a cause's check: where people made one, the rule has it, even if history is separated without it."""

from dataclasses import replace
from math import log2

from evolve.induce import scoring
from evolve.induce.rule import Rule, Weighed
from evolve.induce.signs import shared_by_all
from evolve.induce.study import Study


def _is_check(ground: Weighed, study: Study) -> bool:
    """Where people went on to a read for the row, the listing that showed them the row was not yet their check."""
    went_on = ground.evidence.on_row and any(read.frame is study.index.frame for read in study.checks)
    return not went_on and not study.checks.isdisjoint(ground.evidence.reads)


def with_check(rule: Rule, study: Study) -> Rule:
    """People spell one check in several ways. The rule takes the one that says most plainly what is wrong."""
    rule = replace(rule, checks=study.checks)
    covered = rule.holds & rule.ending.right & study.teaching
    if any(_is_check(ground, study) for ground in rule.grounds):
        return rule

    def recorded(ground: Weighed) -> int:
        return study.layout.cases(ground.evidence.holds & covered)

    def merit(ground: Weighed) -> float:
        made = study.layout.cases(ground.evidence.known & rule.holds | ground.evidence.known & rule.ending.right)
        return scoring.SUPPORT * log2(made) - ground.cost - scoring.READ * len(ground.evidence.reads - rule.reads)

    options = [
        ground
        for ground in shared_by_all(rule, study)
        if _is_check(ground, study) and recorded(ground) >= 2 and not rule.having(ground).sweeps
        if scoring.is_fit_to_check(ground.cost, ground.normal_share, recorded(ground))
    ]
    if not (best := max(options, key=lambda ground: round(merit(ground), 6), default=None)):
        return rule
    rule = rule.confirmed_by(best)
    # That used has reached its limit is also true where both are nought.
    amounts = (
        each for each in options if each.evidence.kind == "threshold" and each.evidence.reads <= best.evidence.reads
    )
    if best.evidence.kind == "relation" and (
        amount := next((each for each in amounts if each.evidence.about == f"{best.evidence.about} >="), None)
    ):
        return rule.confirmed_by(amount)
    return rule


def with_sign(rule: Rule, study: Study) -> Rule:
    """A rule that has only a check would make it in every case. Give it what its cases showed before they made it."""
    covered = rule.holds & rule.ending.right & study.teaching
    if any(map(study.is_sign, rule.grounds)) and not rule.sweeps:
        return rule
    for ground in study.candidates(study.layout.firsts(covered), scoring.MOST):
        if rule.suspects and ground.evidence.on_row and not rule.suspects.rows & ~ground.evidence.holds:
            continue  # the choice of rows says so already
        before_any_call = not rule.sweeps or all(read.frame is not rule.index.frame for read in ground.evidence.reads)
        if not (study.is_opening(ground) or scoring.named_words(ground.evidence, rule.cause)):
            continue
        if study.is_sign(ground) and before_any_call and ground.contrasted and ground.cost <= scoring.PLAIN_SIGN:
            if study.layout.cases(ground.evidence.holds & covered) >= scoring.MOST * study.layout.cases(covered):
                return rule.having(ground)
    return rule
