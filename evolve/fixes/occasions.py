"""The moments at which people made one write, or passed a ticket on; and those to contrast them with."""

from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field, replace
from typing import Any

from evolve.fixes.history import History
from evolve.fixes.writes import filled
from evolve.generalize.arguments import Template
from evolve.generalize.survey import Read
from evolve.induce.layout import Mask, mask_of, members
from replay.moments import JudgedRun
from skill_store.story.expressions import sample
from skill_store.story.views import text_of
from skill_store.text.words import TOKEN


@dataclass(frozen=True, eq=False)
class Occasions:
    history: History
    words: str
    """The write's name and its one-word arguments. A finding that shares some is likelier to be its own."""
    before: Mask
    """The last readings before it. A run has one such moment for each thing that it wrote to."""
    without: Mask
    """All moments of the runs, or of the rows, for which it was never made."""
    earlier: Mask = 0
    """The moments that led up to those `before`."""
    after: dict[Read, Mask] = field(default_factory=dict)
    """For each read, the later moments by which it had been taken again."""
    acts_on: frozenset[Read] = frozenset()
    """The reads that its arguments come from."""
    outputs: tuple[Any, ...] = ()
    """What it answered."""
    text: str = ""
    """All of its fixed words, those of a command too."""

    def among(self, runs: Collection[JudgedRun]) -> Occasions:
        mask = self.history.of(runs)
        after = {read: own & mask for read, own in self.after.items()}
        return replace(
            self, before=self.before & mask, without=self.without & mask, earlier=self.earlier & mask, after=after
        )


def of_write(template: Template, history: History) -> Occasions:
    before = without = earlier = 0
    after: dict[Read, Mask] = defaultdict(int)
    for run in history.timeline.runs:
        # One call for the whole case, or one for each row.
        examples: dict[Hashable, Mask] = defaultdict(int)
        for bit in members(history.of_run[run]):
            examples[filled(template, history.layout.examples[bit])] |= 1 << bit
        for call, own in examples.items():
            if call in run.writes:
                number = run.writes.index(call)
                before |= own & history.at[run.moments[number]]
                earlier |= own & sum(history.at[moment] for moment in run.moments[:number])
                for read, taken in history.taken.items():
                    after[read] |= mask_of(bit for bit in members(own) if taken.get(bit, 0) > number)
            elif call or all(not each.write or each.write.tool != template.call.tool for each in run.moments):
                without |= own
    tool, fixed = template.call.tool, [held for held in sample(template.call.args).values() if held != "0"]
    return Occasions(
        history,
        " ".join([tool, *(held for held in fixed if isinstance(held, str) and TOKEN.fullmatch(held))]),
        before,
        without,
        earlier,
        dict(after),
        acts_on=frozenset[Read]().union(*map(history.looked_at, template.expressions)),
        outputs=tuple(look.output for _, look in template.uses),
        text=text_of([tool, *fixed]),
    )


def of_passing_on(history: History) -> Occasions:
    """Only where that was marked correct. Those who give up pass tickets on too."""
    runs = history.timeline.runs
    before = sum(history.at[run.moments[-1]] for run in runs if run.ending == "passed on")
    return Occasions(history, "", before, history.of(run for run in runs if run.ending == "solved"))
