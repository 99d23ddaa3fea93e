"""One cause, in one frame, as one turn's teaching cases show it: what people looked at, and what evidence is there."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property

from evolve.generalize.survey import Read
from evolve.induce import scoring
from evolve.induce.evidence.base import Evidence, Wanted
from evolve.induce.index import Index
from evolve.induce.layout import Mask
from evolve.induce.rule import Rule, Weighed
from evolve.prune import Lesson
from skill_store.story.expressions import rename
from skill_store.text.words import is_alarming, is_reassuring, says_all_clear


def _speaks_for_itself(ground: Weighed) -> bool:
    """To share a word with the cause is not enough: any listing of indexes says "index"."""
    return ground.cost <= scoring.TELLING and (ground.evidence.kind == "relation" or is_alarming(ground.evidence.words))


class Study:
    def __init__(
        self, cause: str, index: Index, teaching: Collection[Lesson], pointed: Mask, whole: Study | None
    ) -> None:
        """`pointed` are the rows that people followed or blamed. The others are bystanders, and show what is normal."""
        layout = index.layout
        self.cause, self.index, self.whole, self.layout = cause, index, whole, layout
        self.lessons = [lesson for lesson in teaching if cause in lesson.causes]
        self.teaching = layout.of(teaching)
        self.own = layout.of(self.lessons)
        self.seen = sum(layout.of_lesson[lesson] for lesson in teaching)
        """With the examples after a fix."""
        bystanders = self.seen & ~pointed if whole else 0
        self.normal = bystanders or self.seen & ~self.own
        self.rivals: list[Rule] = []
        """Other causes' rules."""
        self._candidates: dict[tuple[Mask, float], list[Weighed]] = {}

    def _made_share(self, read: Read, cases: Mask) -> float:
        return self.layout.cases(self.index.made[read] & cases) / max(1, self.layout.cases(cases))

    @cached_property
    def checks(self) -> frozenset[Read]:
        """The reads that people make several times as often for this cause as for others."""
        cases, others = self.layout.cases, self.teaching & ~self.own
        own = (
            read
            for read, made in self.index.made.items()
            if scoring.is_check(cases(made & self.own), len(self.lessons), cases(made & others), cases(others))
            and not self.index.names_one_thing(read)
        )
        return frozenset(own) | (self.whole.checks if self.whole else frozenset())

    @cached_property
    def looked_at(self) -> frozenset[Read]:
        """The reads that a rule may rest on."""
        usual = {read for read in self.index.frame.reads if self._made_share(read, self.own) >= scoring.LOOKED_AT}
        reads = usual | self.checks | (self.whole.looked_at if self.whole else frozenset())
        return frozenset(need for read in reads for need in (read, *read.needs))

    @cached_property
    def nearly_always(self) -> frozenset[Read]:
        """The reads that nearly all of its cases made."""
        own = {read for read in self.index.frame.reads if self._made_share(read, self.own) >= scoring.NEARLY_ALWAYS}
        return frozenset(own) | (self.whole.nearly_always if self.whole else frozenset())

    def is_sign(self, ground: Weighed) -> bool:
        """Whether it is abnormal, and shows before any check is made."""
        evidence = ground.evidence
        return (
            not ground.normal and bool(evidence.reads) and (evidence.on_row or self.checks.isdisjoint(evidence.reads))
        )

    def is_opening(self, ground: Weighed) -> bool:
        """Whether it shows in the reads that most people make, whatever the cause turns out to be."""

        def is_usual(read: Read) -> bool:
            study = self if read in self.index.made or not self.whole else self.whole
            return study._made_share(read, study.teaching) >= scoring.OPENING

        return ground.evidence.on_row or all(map(is_usual, ground.evidence.reads))

    def weighed(self, evidence: Evidence) -> Weighed:
        normal = evidence.known & self.normal
        share = (evidence.holds & normal).bit_count() / max(1, normal.bit_count())
        contrasted = bool(evidence.known & ~evidence.holds & self.seen)
        is_normal = scoring.is_normal(evidence, share) or self._only_rules_out_another(evidence)
        is_named = any(read.stems & scoring.own_words(self.cause) for read in evidence.reads & self.checks)
        cost = scoring.cost(evidence, self.cause, share, is_named and not evidence.on_row)
        return Weighed(evidence, cost, is_normal, contrasted, share)

    def _only_rules_out_another(self, evidence: Evidence) -> bool:
        """Whether an output lacks a value or phrase that only one other fault has. That is not what is right."""
        if self.whole or not evidence.lacked or is_reassuring(evidence.lacked):
            return False
        having = evidence.known & ~evidence.holds & self.seen
        causes = {cause for lesson in self.layout.lessons(having) for cause in lesson.causes}
        return len(causes) == 1 and not having & self.layout.after_fix and not says_all_clear(*causes)

    def _offered(self, examples: Mask, share: float) -> Iterator[Weighed]:
        wanted = Wanted(self.cause, examples, self.seen, share)
        yield from map(self.weighed, self.index.evidence(wanted, self.looked_at))
        # Two things that the cause's name says should agree are worth a look, though few people happened to take it.
        for relation in self.index.agreements:
            if not relation.reads <= self.looked_at and scoring.named_words(relation, self.cause):
                if wanted.served_by(relation.holds, relation.known):
                    yield self.weighed(relation)
        if self.whole:
            for each in self.whole.candidates(self.whole.layout.of(self.layout.lessons(examples)), share):
                yield replace(each, evidence=self.index.lifted(each.evidence), cost=each.cost + scoring.ELSEWHERE)

    def candidates(self, examples: Mask, share: float = 1 / 3) -> list[Weighed]:
        """The evidence that holds in this share of the examples, cheapest first.

        That a call was recorded is no evidence, so what no example is known to lack must speak for itself.
        """
        if (examples, share) not in self._candidates:
            found = (each for each in self._offered(examples, share) if each.contrasted or _speaks_for_itself(each))
            self._candidates[examples, share] = sorted(
                found, key=lambda each: (round(each.cost, 6), each.evidence.text)
            )
        return self._candidates[examples, share]

    def exclusions(self) -> Iterator[Weighed]:
        """That the sign of another cause is not there. It narrows a rule, and never starts one."""
        for rule in self.rivals:
            for evidence in (ground.evidence for ground in rule.grounds if not ground.normal):
                if evidence.reads <= self.looked_at and (absent := self._absence(evidence, rule.index)):
                    yield Weighed(absent, scoring.EXCLUSION, normal=True, contrasted=True)

    def _absence(self, sign: Evidence, theirs: Index) -> Evidence | None:
        """Of a sign in another listing: that no row there shows it."""
        absent = replace(sign, text=sign.negation, holds=sign.known & ~sign.holds, words="")
        if theirs is self.index:
            return absent
        if theirs.frame.row and sign.on_row:
            whole = (self.whole or self).layout
            known, shown = (whole.of(theirs.layout.lessons(mask)) for mask in (sign.known, sign.holds))
            text = f"!{theirs.frame.rows}.exists(other, {rename(sign.text, {theirs.frame.row: 'other'})})"
            absent = replace(absent, text=text, holds=known & ~shown, known=known, on_row=False, opposite="")
        elif theirs.frame.row:
            return None
        return self.index.lifted(absent) if self.whole else absent
