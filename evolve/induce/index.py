"""All the evidence that one frame offers, tried once on every case."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evolve.generalize.origins import embedded
from evolve.generalize.outputs import columns_of, is_log, narrowed
from evolve.generalize.survey import Frame, Read, Survey
from evolve.induce.evidence import fellows, relations
from evolve.induce.evidence.base import Evidence, Fixed, Offer, Output, Wanted
from evolve.induce.evidence.fields import TOTAL, Column, columns_in, offers_of, sums_across, totals_in
from evolve.induce.evidence.phrases import Phrases
from evolve.induce.evidence.thresholds import Measure
from evolve.induce.evidence.wording import Masker
from evolve.induce.layout import Layout, Mask, mask_of
from evolve.induce.logs import Log, as_log
from skill_store.story.expressions import expressions_in, variables
from skill_store.story.views.graphs import graph_of
from skill_store.text.words import TOKEN


class Index:
    def __init__(self, survey: Survey, frame: Frame, masker: Masker, whole: Index | None = None) -> None:
        """A listing's index leans on that of the `whole` case, whose evidence its rules may use too."""
        self.survey, self.frame, self.layout, self.whole = survey, frame, Layout(frame), whole
        self._masker = masker
        self.made: dict[Read, Mask] = {}
        """Where someone chose to make each read."""
        self.logs: dict[Read, Log] = {}
        self.columns: list[Column] = []
        self.agreements: list[Evidence] = []
        self._offers: list[tuple[frozenset[Read], Offer]] = []
        self._recorded: dict[frozenset[Read], Mask] = {}
        self._lifted: dict[Mask, Mask] = {}
        self._outputs: list[Output] = []
        self._row_offers: list[Offer] = []
        for output in self._given():
            self._add_output(output)

    def add_reads(self, among: Mask, chosen: Mask) -> None:
        """Index the frame's reads, for these examples. Only a read for a `chosen` one counts as made on purpose."""
        for read in self.frame.reads:
            self.made[read] = self.layout.making(read) & chosen
            self._add_output(self._output_of(read, among))
        self._add_relations(self._outputs)

    def _values(self, name: str) -> dict[int, object]:
        return {bit: example.scope[name] for bit, example in self.layout.examples.items() if name in example.scope}

    def _given(self) -> Iterator[Output]:
        """The row, or else the inputs."""
        if self.frame.row and (listing := self.frame.listing):
            values = self._as_first_call_gives(listing, self._values(self.frame.row), self.frame.row)
            yield Output(self.frame.row, values, mask_of(values), frozenset([*listing.needs, listing]), on_row=True)
            return
        passed = {
            name for read in self.frame.reads for text in expressions_in(read.calls[0].args) for name in variables(text)
        }
        for subject in self.survey.subjects:
            if subject.name not in passed and not (subject.pattern or subject.known):
                yield Output(subject.name, values := self._values(subject.name), mask_of(values), frozenset())

    def _as_first_call_gives(self, read: Read, values: dict[int, object], name: str) -> dict[int, object]:
        """Which of a fact's calls was recorded is no evidence, so a wider output is cut down to the first call's."""
        owner = self.survey.case if read.frame is not self.frame else None
        examples = self.layout.examples
        wider = {bit for bit in values if (owner(examples[bit].lesson) if owner else examples[bit]).spelling[read.name]}
        columns = {column for bit in sorted(values.keys() - wider)[:60] for column in columns_of(values[bit])}
        return values | {bit: narrowed(values[bit], columns) for bit in wider}

    def _output_of(self, read: Read, among: Mask) -> Output:
        values = {bit: value for bit, value in self._values(read.name).items() if among >> bit & 1}
        reads = frozenset([*read.needs, read])
        times = (self.layout.examples[bit].scope["time"] for bit in values)
        if is_log(list(zip(values.values(), times, strict=True))[:60]):
            self.logs[read] = as_log(Output(read.name, values, mask_of(values), reads), self.layout, self._masker)
            return self.logs[read].recent
        values = self._as_first_call_gives(read, values, read.name)
        inner = {bit: embedded(value, read.name) for bit, value in values.items()}
        if len(names := {name for _, name in inner.values()}) == 1:
            return Output(names.pop(), {bit: value for bit, (value, _) in inner.items()}, mask_of(values), reads)
        return Output(read.name, values, mask_of(values), reads)

    def _subject_outside(self, output: Output) -> tuple[str, dict[int, str]] | None:
        """The subject, if this output is not about it already: then a line that mentions it says more."""
        calls = [read.calls[0].args for read in output.reads]
        if self.frame.row or not self.survey.subjects or any(expressions_in(calls)) or not output.reads:
            return None
        name = self.survey.subjects[0].name
        values = {bit: value for bit, value in self._values(name).items() if isinstance(value, str)}
        return (name, values) if len(set(values.values())) > 1 else None

    def _add(self, reads: frozenset[Read], offers: Sequence[Offer]) -> None:
        self._offers += ((reads, offer) for offer in offers)

    def _add_output(self, output: Output) -> None:
        if not output.values:
            return
        self._outputs.append(output)
        is_dated = any(log.recent is output for log in self.logs.values())
        phrases = Phrases(output, self._masker, self._subject_outside(output), is_dated)
        offers: list[Offer] = [phrases, Fixed(list(phrases.fractions()))] if output.reads else []
        columns = [] if is_dated else [each for each in columns_in(output, self._masker) if len(each.values) > 1]
        totals = [] if is_dated else list(totals_in(output, columns))
        is_text = any(isinstance(value, str) and "\n" in value.strip() for value in output.values.values())
        offers += (offer for column in columns for offer in offers_of(column, self._masker, is_text))
        offers += (replace(total.amount, roughness=TOTAL) for total in totals if total.amount)
        offers += phrases.numbers()
        if output.on_row:
            self._row_offers = list(offers)
            offers.append(Fixed(list(fellows.greatest(self.layout, offers))))
        self.columns += [*columns, *(total for total in totals if total.is_sum)]
        self._add(output.reads, offers)

    def _add_relations(self, outputs: list[Output]) -> None:
        sums = list(sums_across([column for column in self.columns if not column.is_sum]))
        for column in sums:
            self._add(column.output.reads, [column.amount] if column.amount else [])
        columns, own = [*self.columns, *sums], {output.expression for output in outputs}
        times = {bit: example.scope["time"] for bit, example in self.layout.examples.items()}
        self.agreements = list(relations.agreements(columns, own))
        found: list[Evidence | Measure] = [
            *self.agreements,
            *relations.comparisons(columns, own),
            *relations.dates(columns, times),
        ]
        if self.frame.row and (key := self.key):
            found += fellows.rests_on_no_other(self.layout, key, [each for each in outputs if not each.on_row], columns)
            self._add_graphs(key)
        for each in found:
            if isinstance(each, Evidence):
                self._add(each.reads, [Fixed([each])])
            else:
                self._add(each.output.reads, [each])

    def _add_graphs(self, key: Column) -> None:
        """The reads about the whole case that say which rows depend on which."""
        assert self.whole
        names = {name for _, name in key.masks}
        for output in self.whole._outputs:
            if output.reads and len(names & graph_of(next(iter(output.values.values()))).keys()) > 1:
                by_case = {self.whole.layout.examples[bit].lesson: held for bit, held in output.values.items()}
                values = {
                    bit: by_case[row.lesson] for bit, row in self.layout.examples.items() if row.lesson in by_case
                }
                graph = replace(output, values=values, known=mask_of(values))
                if (offer := fellows.DependedOn(self.layout, key, graph, self._row_offers)).links_rows:
                    self._add(graph.reads, [offer])

    @property
    def key(self) -> Column | None:
        """The row's field that tells it from its fellows."""
        names = (column for column in self.columns if column.output.on_row and not column.several)
        texts = [column for column in names if all(kind is str for kind, _ in column.masks)]
        return max(
            texts,
            key=lambda column: (column.identifies, sum(map(self._masker.has_name, (v for _, v in column.masks)))),
            default=None,
        )

    def names_one_thing(self, read: Read) -> bool:
        """Whether it is always about the same one of several things that can break."""
        fixed = (held for held in read.calls[0].args.values() if isinstance(held, str) and TOKEN.fullmatch(held))
        return any(map(self._masker.has_name, fixed))

    def evidence(self, wanted: Wanted, allowed: frozenset[Read]) -> Iterator[Evidence]:
        """This frame's own evidence that needs only the allowed reads."""
        for reads, offer in self._offers:
            if reads <= allowed:
                yield from offer.evidence(wanted)

    def recorded(self, reads: frozenset[Read]) -> Mask:
        if reads not in self._recorded:
            self._recorded[reads] = self.layout.where(lambda example: all(read.name in example.scope for read in reads))
        return self._recorded[reads]

    def lifted(self, evidence: Evidence) -> Evidence:
        """Evidence about whole cases, as it holds for each of their rows."""
        assert self.whole

        def lift(mask: Mask) -> Mask:
            assert self.whole
            if mask not in self._lifted:
                self._lifted[mask] = self.layout.of(self.whole.layout.lessons(mask & ~self.whole.layout.after_fix))
            return self._lifted[mask]

        return replace(evidence, holds=lift(evidence.holds), known=lift(evidence.known))
