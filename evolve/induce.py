"""Induction: for each cause, the few conditions that set it apart from every other case of its symptom.

Each rule stands alone. None relies on another having been tried first, so a cause that history lacks is not given
to whichever rule comes last.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from heapq import nlargest
from itertools import product
from math import fsum
from typing import Any

from evolve.bits import Mask, mask_of, members
from evolve.candidates import Candidate, Candidates
from evolve.origins import Origins
from evolve.pool import Pool, Source
from skill_store.cases.model import agrees
from skill_store.story.expressions import Unknown, expressions_in, fill, literal, variables
from skill_store.story.language import CallStep, Pick
from skill_store.text.words import stems

MIN_SUPPORT = 2
MAX_CONDITIONS = 4
MAX_RULES = 3
BEAM = 5
# In cases, as all costs are:
WRONG = 4
DOUBTED = 1.1
"""For covering a case whose label nothing explains, and which may be mistaken."""
STUCK = 4
CALL = 0.3
CORROBORATES = 0.8
SELF_EVIDENT = 0.25


@dataclass(frozen=True)
class Rule:
    fields: dict[str, Any]
    """The conclusion, as a template."""
    right: Mask
    """The cases in which that template gives the expert's conclusion."""
    needs: frozenset[Source]
    holds: Mask
    possible: Mask
    """Where it holds, or a Story would stop while checking it."""
    conditions: tuple[Candidate, ...] = ()
    cost: float = 0
    kept: bool = False

    @property
    def covered(self) -> Mask:
        return self.holds & self.right

    def having(self, each: Candidate) -> "Rule":
        return replace(
            self,
            needs=self.needs | each.needs,
            holds=self.holds & each.holds,
            possible=self.possible & each.possible,
            conditions=(*self.conditions, each),
            cost=self.cost + each.cost,
        )


def conclusion_rule(pool: Pool, fields: dict[str, Any], needs: frozenset[Source] = frozenset()) -> Rule:
    """The rule with no condition: it concludes wherever its template has a value."""
    texts = list(expressions_in(fields))
    needs |= pool.needs_of([name for text in texts for name in variables(text)])
    found, unknown = pool.reach(needs)
    right = 0
    for case in members(found & sum(mask for cause, mask in pool.causes.items() if literal(cause) == fields["cause"])):
        try:
            right |= agrees(fill(fields, pool.scopes[case]), pool.cases[case].truth) << case
        except Unknown:
            continue
    return Rule(fields, right, needs, found, found | unknown, cost=0.05 * sum(text.count("(") for text in texts))


@dataclass
class Induction:
    pool: Pool
    origins: Origins
    candidates: Candidates
    free: frozenset[Source]
    """The trigger's sources, which cost nothing more."""
    ignore_gaps: bool = False
    """Whether to learn as if every call had been recorded."""
    doubted: Mask = 0
    solved: Mask = 0
    _lost: Mask = 0
    _prices: dict[frozenset[Source], float] = field(default_factory=dict)
    _starts: dict[tuple[str, Mask], list[Rule]] = field(default_factory=dict)

    def rules(self, kept: Sequence[Rule] = ()) -> list[Rule]:
        """Two passes: the first shows which labels are doubtful, and which cases need no further call."""
        self.doubted, self.solved, self._lost = self.pool.all, 0, self.candidates.seldom_missing()
        first = {cause: self._for_cause(cause, kept) for cause in sorted(self.pool.causes)}
        self.solved = mask_of(case for rules in first.values() for rule in rules for case in members(rule.covered))
        claimed = mask_of(case for rules in first.values() for rule in rules for case in members(rule.holds))
        lonely = sum(mask for cause, mask in self.pool.causes.items() if first[cause] or mask.bit_count() == 1)
        self.doubted = claimed & ~self.solved & lonely
        second = (
            rules
            if rules
            and all(rule.possible & ~self._lost == rule.covered & ~self._lost for rule in rules)
            and not self._left(cause, rules)
            else self._for_cause(cause, kept)
            for cause, rules in first.items()
        )
        found = [rule for rules in second for rule in rules]
        needed: Counter[Source] = Counter()
        for rule in found:
            needed.update(dict.fromkeys(rule.needs, rule.covered.bit_count()))
        common = {
            source for source, count in needed.items() if count > self.solved.bit_count() / 2 and not source.is_pick
        }
        found += filter(None, (self._self_evident(cause, found, common) for cause in first if not first[cause]))
        return [rule if rule.kept else self._corroborated(rule, common) for rule in found]

    def _self_evident(self, cause: str, rules: list[Rule], common: set[Source]) -> Rule | None:
        """A cause seen once gets a rule only if an alarm that no other case raised spells out its name."""
        if (wanted := self.pool.causes[cause]).bit_count() > 1 or any(rule.covered & wanted for rule in rules):
            return None
        sources = [source for source in self.pool.sources.values() if source.needs <= common | self.free]
        usual = (rule.fields for rule in rules if rule.needs <= common | self.free)
        starts = (conclusion_rule(self.pool, fields | {"cause": literal(cause)}) for fields in usual)
        if not (start := next((start for start in starts if start.right), None)):
            return None
        options = self.candidates.for_cause(stems(cause), wanted, sources, least=1)
        telling = [
            each
            for each in options
            if each.holds == wanted and each.positive and len(each.named) > 1 and each.cost < SELF_EVIDENT
        ]
        exact = (
            start.having(self.candidates.exact(each))
            for each in sorted(telling, key=lambda each: (each.cost, each.text))
        )
        return next((rule for rule in exact if rule.holds == wanted), None)

    def _left(self, cause: str, rules: Sequence[Rule]) -> Mask:
        """The cause's cases that no rule covers, if there are enough for another rule."""
        left = self.pool.causes[cause]
        for rule in rules:
            left &= ~rule.covered
        return left if left.bit_count() >= MIN_SUPPORT else 0

    def _for_cause(self, cause: str, kept: Sequence[Rule]) -> list[Rule]:
        rules = [rule for rule in kept if rule.right & self.pool.causes[cause] and self._sound(rule)]
        while len(rules) < MAX_RULES + len(kept) and (left := self._left(cause, rules)):
            if not (rule := self._search(cause, left)):
                break
            rules.append(rule)
        return rules

    def _stuck(self, rule: Rule) -> int:
        return (
            0
            if self.ignore_gaps
            else (rule.possible & ~rule.holds & ~(self.solved & ~rule.right) & ~self._lost).bit_count()
        )

    def _sound(self, rule: Rule) -> bool:
        wrong, right = rule.holds & ~rule.right, rule.covered.bit_count()
        return right > 0 and right >= 9 * (wrong & ~self.doubted).bit_count() + 3 * (wrong & self.doubted).bit_count()

    def _risk(self, call: Source) -> float:
        """A call that is often unrecorded will be so in some of the gate's cases too."""
        return 0 if self.ignore_gaps else 2 * call.unknown.bit_count() / len(self.pool.cases)

    def _price(self, needs: frozenset[Source]) -> float:
        if needs not in self._prices:
            self._prices[needs] = fsum(  # exact, so that the set's order does not break a tie
                CALL + 0.01 * len(step.args) + self._risk(source)
                if isinstance(step, CallStep)
                else 0.1 + 0.3 * (isinstance(step, Pick) and not step.where)
                for source in needs - self.free
                if (step := source.step)
            )
        return self._prices[needs]

    def _score(self, rule: Rule, wanted: Mask) -> float:
        wrong = rule.holds & ~rule.right
        mistakes = WRONG * (wrong & ~self.doubted).bit_count() + DOUBTED * (wrong & self.doubted).bit_count()
        return (
            (rule.covered & wanted).bit_count()
            - mistakes
            - STUCK * self._stuck(rule)
            - rule.cost
            - self._price(rule.needs)
        )

    def _conclusions(self, cause: str, wanted: Mask, sources: list[Source]) -> list[Rule]:
        """The best few ways to fill in the conclusion's fields."""
        if (cause, wanted) not in self._starts:
            votes: Counter[str] = Counter()
            templates = {}
            for case in list(members(wanted))[-12:]:
                truth = self.pool.cases[case].truth
                names = [name for name in truth if name != "cause"]
                options = [self.origins.templates(truth[name], case, sources) for name in names]
                for _, choice in zip(range(200), product(*options), strict=False):
                    fields = {"cause": literal(cause), **dict(zip(names, choice, strict=True))}
                    templates[repr(fields)] = fields
                    votes[repr(fields)] += 1
            rules = [conclusion_rule(self.pool, templates[key]) for key, _ in votes.most_common(16)]
            rules.sort(key=lambda rule: rule.cost + self._price(rule.needs) - (rule.right & wanted).bit_count())
            distinct: dict[frozenset[Source], Rule] = {}
            for rule in rules:
                if (rule.right & wanted).bit_count() >= MIN_SUPPORT:
                    distinct.setdefault(frozenset(source for source in rule.needs if source.is_pick), rule)
            self._starts[cause, wanted] = list(distinct.values())[:3]
        return self._starts[cause, wanted]

    def _search(self, cause: str, wanted: Mask) -> Rule | None:
        sources = self.candidates.usual_for(self.pool.causes[cause])
        if not (starts := self._conclusions(cause, wanted, sources)):
            return None
        candidates = self.candidates.for_cause(stems(cause), wanted, sources)
        finalists = nlargest(
            12,
            (r for start in starts for r in self._beam(start, candidates, wanted) if self._grounded(r)),
            key=lambda rule: round(self._score(rule, wanted), 3),
        )
        base = {repr(start.fields): start for start in starts}
        checked = [
            self._checked(base[repr(rule.fields)], rule, wanted) for rule in finalists if self._score(rule, wanted) > 0
        ]
        sound = [rule for rule in checked if self._sound(rule) and (rule.covered & wanted).bit_count() >= MIN_SUPPORT]
        best = max(sound, key=lambda rule: round(self._score(rule, wanted), 3), default=None)
        return best if best and self._score(best, wanted) >= 0.5 else None

    def _grounded(self, rule: Rule) -> bool:
        """Whether it rests on something that a tool showed: not on the question alone, nor on what is absent."""
        return any(source.is_pick and source.step.where for source in rule.needs - self.free) or any(  # type: ignore[union-attr]
            each.positive and any(source.is_call for source in each.needs) for each in rule.conditions
        )

    def _beam(self, start: Rule, candidates: list[Candidate], wanted: Mask) -> Iterator[Rule]:
        yield start
        beam = [start]
        wanted &= start.right
        outside = ~start.right
        for _ in range(MAX_CONDITIONS):
            options: dict[tuple[Mask, Mask], tuple[float, Rule, Candidate]] = {}
            for rule in beam:
                bad = (
                    rule.holds if self.ignore_gaps else rule.holds | rule.possible & ~self.solved & ~self._lost
                ) & outside
                if not bad and self._grounded(rule):
                    continue
                for each in candidates:
                    holds = rule.holds & each.holds
                    right = (holds & wanted).bit_count()
                    left = bad & (each.holds if self.ignore_gaps else each.possible)
                    if right < MIN_SUPPORT or (left == bad and rule.conditions):
                        continue
                    cost = (
                        rule.cost
                        + each.cost
                        + (0 if each.needs <= rule.needs else self._price(each.needs - rule.needs))
                    )
                    # Wrong cases count for little here, since a later condition may yet remove them.
                    promise = right - cost - self._price(rule.needs) - 0.9 * left.bit_count() ** 0.4
                    if (key := (holds, left)) not in options or promise > options[key][0] + 1e-9:
                        options[key] = promise, rule, each
            ranked = sorted(options.items(), key=lambda item: -round(item[1][0], 6))
            yield from (rule.having(each) for _, (_, rule, each) in ranked[: BEAM * 8])
            beam = [rule.having(each) for (_, left), (_, rule, each) in ranked if left][:BEAM] if ranked else []

    def _checked(self, start: Rule, found: Rule, wanted: Mask) -> Rule:
        """The rule as the interpreter sees it, with its thresholds moved into the gaps that they lie in."""
        rule = start
        for each in found.conditions:
            if each.measure:
                others = start.holds
                for other in found.conditions:
                    others &= other.holds if other is not each else -1
                settled, gap = each.measure.settle(each.at_least, found.covered, others & ~start.right)
                narrow = max(0.0, 0.4 - gap) * 30 / found.covered.bit_count()
                each = replace(each, text=settled.text, cost=each.cost + narrow)
            rule = rule.having(self.candidates.exact(each))
        return rule

    def _corroborated(self, rule: Rule, common: set[Source]) -> Rule:
        """Add what all its cases also show, where that speaks of the cause in its own words.

        It changes nothing on history. It is what hands over a cause that history lacks, and that looks alike.
        """
        cause = self.pool.cases[next(members(rule.covered))].cause
        at_hand = rule.needs | self.free | common
        usual = self.candidates.usual_for(self.pool.causes[cause]) if rule.covered.bit_count() > 1 else list(at_hand)
        sources = [
            source
            for source in sorted(usual, key=lambda source: source.order)
            if source.needs <= at_hand or (source.is_call and source.needs - {source} <= at_hand and not source.unknown)
        ]
        options = [
            each
            for each in self.candidates.for_cause(stems(cause), rule.covered, sources)
            if each.positive and each.text and not each.measure and each.holds & rule.covered == rule.covered
            if (each.holds & ~rule.right).bit_count() < (self.pool.reach(each.needs)[0] & ~rule.right).bit_count() * 0.6
        ]
        limit = CORROBORATES * (0.8 + rule.covered.bit_count() / 10)
        # A rule with no condition that is both its cause's own and named for it is worth one more call.
        indirect = not any(each.named and not each.holds & ~rule.right & ~self.doubted for each in rule.conditions)
        for each in sorted(options, key=lambda each: (round(each.cost, 3), each.text)):
            said = frozenset().union(*(other.named for other in rule.conditions))
            elsewhere = all(other.needs != each.needs for other in rule.conditions)
            affordable = each.needs <= at_hand or (indirect and rule.needs <= at_hand)
            if (
                each.cost <= limit
                and affordable
                and (each.named - said or (each.named and elsewhere))
                and len(rule.conditions) < MAX_CONDITIONS
            ):
                rule = self._also(rule, each)
        # Evidence that says nothing of the row which the trigger found may be a bystander, so tie the two together.
        for pick in sorted((source for source in self.free if source.is_pick), key=lambda source: source.order):
            thin = rule.covered.bit_count() <= 3 and not any(each.named for each in rule.conditions)
            if (thin or not any(pick in each.needs for each in rule.conditions)) and not any(
                s.is_pick for s in rule.needs - self.free
            ):
                about_it = (each for each in options if each.needs == pick.needs and each.cost <= limit * 1.5)
                if best := min(
                    about_it, key=lambda each: (each.holds.bit_count(), round(each.cost, 3), each.text), default=None
                ):
                    rule = self._also(rule, best)
        return rule

    def _also(self, rule: Rule, each: Candidate) -> Rule:
        exact = self.candidates.exact(each)
        return rule.having(exact) if exact.holds & rule.covered == rule.covered else rule
