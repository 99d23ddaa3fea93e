"""Choosing each cause's rules from among those that the turns learned."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from evolve.induce import scoring
from evolve.induce.rule import Rule
from evolve.prune import Lesson


def _fit(rules: Sequence[Rule]) -> float:
    """Over all of history."""
    right: set[Lesson] = set()
    wrong: set[Lesson] = set()
    for rule in rules:
        right.update(rule.index.layout.lessons(rule.holds & rule.ending.right))
        wrong.update(rule.index.layout.lessons(rule.holds & ~rule.ending.right))
    cost = sum(ground.cost for rule in rules for ground in rule.grounds) / sum(len(rule.grounds) for rule in rules)
    cost += scoring.SWEEP * sum(rule.swept_calls for rule in rules)
    return len(right) - scoring.WRONG * len(wrong) - cost - (len(rules) - 1)


def _stands_for(chosen: Rule, learned: Rule) -> bool:
    """Whether the cases held out from `learned` can prove `chosen`.

    They can if it is the same rule, or one with further conditions that save it from none of the other's mistakes.
    """
    return (
        chosen.narrows(learned)
        and not learned.holds & ~learned.ending.right & ~chosen.holds & ~chosen.index.layout.after_fix
    )


def choose_rules(by_turn: Mapping[int, Sequence[Rule]]) -> list[Rule]:
    """For each cause, one turn's rules: those that fit best, and of equals those that the most turns learned alike.

    Nothing is learned here. Whichever turn they come from, only cases that they were learned without can prove them.
    """
    options: dict[str, dict[int, list[Rule]]] = defaultdict(lambda: defaultdict(list))
    for turn, rules in by_turn.items():
        # A rule that fits one case alone has nothing to be proved on.
        for rule in (rule for rule in rules if rule.right(rule.index.layout.all) > 1):
            options[rule.cause][turn].append(rule)

    def learned_by(rule: Rule) -> int:
        return sum(any(_stands_for(rule, each) for each in own) for own in options[rule.cause].values())

    def merit(rules: Sequence[Rule]) -> float:
        return round(_fit(rules) + scoring.STABLE * learned_by(rules[0]), 6)

    chosen = [rule for _, learned in sorted(options.items()) for rule in max(learned.values(), key=merit)]
    # Any two cases have something in common. If neither shows it by itself, it is not worth a reviewer's time.
    return [rule for rule in chosen if rule.right(rule.index.layout.all) > 2 or learned_by(rule) > 1] or chosen


def for_proof(learned: Sequence[Rule], chosen: Sequence[Rule]) -> list[Rule]:
    """One turn's rules for the chosen causes, each in its chosen form where that turn's cases can prove that."""
    causes = {rule.cause for rule in chosen}
    own = (rule for rule in learned if rule.cause in causes)
    return list(dict.fromkeys(next((each for each in chosen if _stands_for(each, rule)), rule) for rule in own))
