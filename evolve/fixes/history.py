"""One frame's examples at every moment of every run, and the evidence that they offer."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from evolve.fixes import evidence, scoring
from evolve.fixes.timeline import Timeline
from evolve.generalize.survey import Frame, Read
from evolve.induce.evidence.base import Evidence, Wanted
from evolve.induce.evidence.wording import Masker
from evolve.induce.index import Index
from evolve.induce.layout import Mask, mask_of
from evolve.induce.rules import particular_names
from replay.moments import JudgedRun, Moment
from skill_store.story.expressions import variables
from skill_store.text.words import TOKEN, words

ByWrite = dict[Read, dict[Hashable, Mask]]


class History:
    def __init__(self, timeline: Timeline, frame: Frame, whole: History | None = None) -> None:
        self.timeline, self.frame = timeline, frame
        self.masker: Masker = whole.masker if whole else Masker(particular_names(timeline.survey))
        self.index: Index = Index(timeline.survey, frame, self.masker, whole.index if whole else None)
        self.layout = layout = self.index.layout
        self.index.add_reads(layout.all, layout.all)
        self.reads = {read.name: read for read in (*timeline.survey.whole.reads, *frame.reads)}

        self.at: dict[Moment, Mask] = {timeline.moments[lesson][1]: own for lesson, own in layout.of_lesson.items()}
        self.of_run = {run: sum(self.at[moment] for moment in run.moments) for run in timeline.runs}
        self.ends = sum(self.at[run.moments[-1]] for run in timeline.runs)
        spans = [(1 << own.bit_length()) - (own & -own) for own in self.of_run.values() if own]
        self._spans, self._spares = sum(spans), mask_of(span.bit_length() for span in spans)

        self.taken: dict[Read, dict[int, int]] = defaultdict(dict)
        """For each example, the number of the moment that its reading dates from."""
        self.read_before: ByWrite = defaultdict(lambda: defaultdict(int))
        """Where a write of some form has come since the reading."""
        self.read_after: ByWrite = defaultdict(lambda: defaultdict(int))
        self._date_readings()

        self.of_tickets = list(evidence.of_tickets(self.of_run))
        self.in_order = list(evidence.dates_in_order(self.index))
        settings = filter(self.is_general, evidence.settings(self.index))
        self._own = [*self.in_order, *settings, *evidence.rows_of_subject(self.index)]

    def _date_readings(self) -> None:
        for bit, example in self.layout.examples.items():
            run, moment = self.timeline.moments[example.lesson]
            for read in self.reads.values():
                if reading := self.timeline.reading(read, example):
                    self.taken[read][bit] = reading.taken
                    for earlier in run.moments[: moment.number]:
                        side = self.read_after if earlier.number < reading.taken else self.read_before
                        side[read][self.timeline.forms[earlier]] |= 1 << bit

    def of(self, runs: Iterable[JudgedRun]) -> Mask:
        return sum(self.of_run[run] for run in runs)

    def runs(self, mask: Mask) -> set[JudgedRun]:
        return {run for run, own in self.of_run.items() if own & mask}

    def count(self, *masks: Mask) -> int:
        """How many runs have an example in each set. As in a Layout, a run's bits carry over into a spare one."""
        having = self._spares
        for mask in masks:
            having &= mask + self._spans
        return having.bit_count()

    def looked_at(self, expression: str) -> frozenset[Read]:
        """The reads that it names, with the listing if it names the row."""
        names = variables(expression)
        listing = [self.frame.listing] if self.frame.listing and self.frame.row in names else []
        return frozenset([*listing, *(self.reads[name] for name in names if name in self.reads)])

    def evidence(self, wanted: Wanted, reads: Iterable[Read] | None = None) -> Iterator[Evidence]:
        """That a list of ids has or lacks some one is left out, and so is a threshold with no room around it."""
        allowed = frozenset(reads or self.reads.values())
        for each in self.index.evidence(wanted, allowed):
            if words(each.about)[-1:] != ("ids",) and (each.kind != "threshold" or each.roughness < scoring.NO_ROOM):
                yield replace(each, roughness=each.roughness + scoring.LOOSE) if self._is_loose(each) else each
        yield from (each for each in self._own if each.reads <= allowed and wanted.served_by(each.holds, each.known))

    def is_general(self, found: Evidence) -> bool:
        """Whether it quotes no pseudonym, and no name of one particular thing. The index's own evidence never does."""
        return not any(map(self.masker.has_name, TOKEN.findall(" ".join(found.text.split('"')[1::2]))))

    def _is_loose(self, found: Evidence) -> bool:
        """Whether it looks for a phrase anywhere in JSON, or asks that a whole text be exactly so."""
        if not found.holds or len(names := variables(found.text)) != 1:
            return False
        is_text = isinstance(self.layout.examples[found.holds.bit_length() - 1].scope.get(names[0]), str)
        return found.about == names[0] if is_text else bool(found.line)
