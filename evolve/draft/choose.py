"""Choosing each cause's rules from among those that the turns learned."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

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
    return (
        len(right)
        - scoring.WRONG * len(wrong)
        - cost
        - (len(rules) - 1)
        + scoring.CHECKED * any(rule.is_checked for rule in rules)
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

    def times_learned(rules: Sequence[Rule], others: Collection[Sequence[Rule]]) -> int:
        return sum(rules[0].logic in (rule.logic for rule in other) for other in others)

    return [
        rule
        for _, learned in sorted(options.items())
        for rule in max(
            learned.values(),
            key=lambda rules: round(_fit(rules) + scoring.STABLE * times_learned(rules, learned.values()), 6),
        )
    ]
