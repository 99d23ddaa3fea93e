"""A rule: a conclusion, the sign that raises a suspicion of it, and the check that confirms it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from evolve.generalize.survey import Read
from evolve.induce.conclusions import Ending
from evolve.induce.evidence.base import Evidence
from evolve.induce.index import Index
from evolve.induce.layout import Mask
from evolve.induce.suspects import Suspects


@dataclass(frozen=True, eq=False)
class Weighed:
    """Evidence, as it counts for one cause."""

    evidence: Evidence
    cost: float
    normal: bool
    """Whether it is a normal value, which can narrow a rule and never start one."""
    contrasted: bool
    """Whether some other example is known not to show it."""
    normal_share: float = 0
    """Of the normal examples in which it is known, the share that show it."""


@dataclass(frozen=True, eq=False)
class Rule:
    cause: str
    index: Index
    """Of the frame that it looks at."""
    ending: Ending
    suspects: Suspects | None
    """The rows that it is tried on, where that is not every row."""
    holds: Mask
    grounds: tuple[Weighed, ...] = ()
    checks: frozenset[Read] = frozenset()
    """The reads that people make only when they suspect this cause."""
    probe: str = ""
    """That the subject is unwell now."""
    all_clear: bool = False
    """Whether it concludes that nothing is wrong."""

    def having(self, ground: Weighed) -> Self:
        return replace(self, holds=self.holds & ground.evidence.holds, grounds=(*self.grounds, ground))

    def confirmed_by(self, ground: Weighed) -> Self:
        """A check that a case did not record counts neither for nor against."""
        holds = self.holds & (ground.evidence.holds | ~ground.evidence.known)
        return replace(self, holds=holds, grounds=(*self.grounds, ground))

    def said_once(self) -> Self:
        """Without a phrase that is part of another condition's."""

        def is_repeated(evidence: Evidence) -> bool:
            others = (ground.evidence for ground in self.grounds if ground.evidence is not evidence)
            return evidence.kind == "value" and any(
                other.reads == evidence.reads
                and other.line == evidence.line != ""
                and evidence.words in other.words
                and not other.holds & ~evidence.holds
                for other in others
            )

        return replace(self, grounds=tuple(ground for ground in self.grounds if not is_repeated(ground.evidence)))

    @cached_property
    def reads(self) -> frozenset[Read]:
        listing = self.index.frame.listing
        own = [*listing.needs, listing] if listing else []
        return self.ending.reads.union(own, *(ground.evidence.reads for ground in self.grounds))

    @property
    def sweeps(self) -> bool:
        """Whether it makes a read for every row."""
        chosen = self.suspects or any(ground.evidence.on_row and not ground.normal for ground in self.grounds)
        return bool(self.index.frame.row) and not chosen and any(read.frame is self.index.frame for read in self.reads)

    @property
    def swept_rows(self) -> float:
        """In the usual case."""
        layout = self.index.layout
        return layout.all.bit_count() / len(layout.of_lesson) if self.sweeps else 0

    @property
    def swept_calls(self) -> float:
        return self.swept_rows * sum(read.frame is self.index.frame for read in self.reads)

    @property
    def is_checked(self) -> bool:
        return any(not self.checks.isdisjoint(ground.evidence.reads) for ground in self.grounds)

    @cached_property
    def conditions(self) -> frozenset[str]:
        """With its choice of rows."""
        chosen = self.suspects.text if self.suspects else ""
        return frozenset(ground.evidence.text for ground in self.grounds) | {self.probe, chosen} - {""}

    def narrows(self, other: Rule) -> bool:
        """Whether it is the other, or the other with further conditions."""
        alike = self.index is other.index and self.ending.fields == other.ending.fields
        return alike and self.conditions >= other.conditions

    @property
    def possible(self) -> Mask:
        """Where it holds, or might if the case had recorded its reads."""
        mask = self.suspects.rows if self.suspects else self.index.layout.all
        for ground in self.grounds:
            mask &= ground.evidence.holds | ~self.index.recorded(ground.evidence.reads)
        return mask

    def right(self, among: Mask) -> int:
        return self.index.layout.cases(self.holds & self.ending.right & among)

    def wrong(self, among: Mask) -> int:
        return self.index.layout.cases(self.holds & ~self.ending.right & among)
