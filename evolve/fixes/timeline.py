"""The reads of some judged runs, tried at every moment of each. The learner's survey and index apply as they are."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from evolve.fixes.searches import OwnRow, own_row
from evolve.fixes.writes import filled, reads_behind, write_templates
from evolve.generalize.arguments import Template
from evolve.generalize.reads import generalize
from evolve.generalize.subjects import find_subjects
from evolve.generalize.survey import Example, Frame, Read, Survey
from evolve.prune import Lesson, Look
from evolve.symptoms import Symptom
from replay.moments import JudgedRun, Moment, Reading
from replay.ranges import key_apart_from_range
from skill_store.story.expressions import Unknown, expressions_in, fill, holds, rename, rename_in
from skill_store.story.language import Search
from skill_store.text.words import words
from skill_store.tools.calls import Call, parsed


def _lesson(moment: Moment) -> Lesson:
    actions, steps = moment.case.actions, (reading.step for reading in moment.readings.values())
    looks = (Look(Call(s.tool, actions.plain(s.tool, s.args)), parsed(s.output)) for s in steps if s.tool)
    writes = (Look(moment.write, moment.written),) if moment.write else ()
    return Lesson(
        moment.recording, (), {key_apart_from_range(actions, each.call): each for each in looks}, {}, (), writes
    )


def _call_of(read: Read, example: Example) -> Call:
    template = read.calls[example.spelling[read.name]]
    return Call(template.tool, fill(template.args, example.scope))


def _short(read: Read) -> str:
    """Its label, without the words that only say how it is looked up, as `phone` does in `get_customer_by_phone`."""
    how = {word for name in read.calls[0].args for word in words(name)}
    first, *rest = read.label.split("_")
    return "_".join([first, *(word for word in rest if word not in how)])


class Timeline:
    def __init__(self, runs: Sequence[JudgedRun]) -> None:
        """It sees the runs' calls, and no verdict."""
        self.runs = runs
        whole_runs = {run: _lesson(run.as_found) for run in runs}
        lessons = list(whole_runs.values())
        found = generalize(Symptom(lessons, find_subjects(lessons)), set(lessons))

        self.moments = {_lesson(moment): (run, moment) for run in runs for moment in run.moments}
        subjects = [
            replace(
                subject,
                values={
                    lesson: subject.values[whole_runs[run]]
                    for lesson, (run, _) in self.moments.items()
                    if whole_runs[run] in subject.values
                },
            )
            for subject in found.subjects
        ]
        self.survey = Survey(list(self.moments), subjects, self.moments)
        self.searches: dict[Read, Search] = {}
        self._found_by: dict[tuple[Read, Lesson], Call] = {}
        self._copies: dict[Read, Read] = {}
        self._add_reads(found)

        self.writes = write_templates(self.survey)
        self.made = {template: set(self._ended_by(template)) for template in self.writes}
        self.forms: dict[Moment, Hashable] = {each: each.write.tool for _, each in self.moments.values() if each.write}
        """Of the write that ends each moment: its commonest template, or else its tool."""
        self.forms |= {moment: template for template in reversed(self.writes) for moment in self.made[template]}

    def _ended_by(self, template: Template) -> Iterator[Moment]:
        for lesson, (run, moment) in self.moments.items():
            if moment.write and moment.write.tool == template.call.tool:
                if any(filled(template, each) == run.writes[moment.number] for each in template.frame.examples[lesson]):
                    yield moment

    def _add_reads(self, found: Survey) -> None:
        for read in found.whole.reads:
            self.survey.add_read(self._copy(read, self.survey.whole))
        own_rows = {listing: own_row(found, listing) for listing in found.listings}
        for own in filter(None, own_rows.values()):
            self._add_own_row(own, found)
        for listing in (listing for listing, own in own_rows.items() if not own):
            self._add_listing(listing, listing.reads)

    def _copy(self, read: Read, frame: Frame) -> Read:
        needs = tuple(self._copies[need] for need in read.needs)
        self._copies[read] = replace(read, label=_short(read), frame=frame, needs=needs)
        return self._copies[read]

    def _add_listing(self, listing: Frame, reads: Iterable[Read]) -> Frame:
        assert listing.listing
        source = self._copies[listing.listing]
        is_named_for_read = listing.label == f"{listing.listing.label}_row" and source.label.endswith("s")
        label = source.label.removesuffix("s") if is_named_for_read else listing.label
        self.survey.add_listing(frame := Frame(listing.row, label, listing.rows, source))
        for read in reads:
            self.survey.add_read(self._copy(read, frame))
        return frame

    def _add_own_row(self, own: OwnRow, found: Survey) -> None:
        """Its reads get new names, as another listing's reads may have theirs."""
        survey, whole = self.survey, self.survey.whole
        rows = self._add_listing(own.listing, [own.read])
        survey.listings.remove(rows)
        names = {
            read.name: found.fresh_name(f"{own.listing.row}_{read.name}", found.whole) for read in own.listing.reads
        }
        search = self._copy(own.read, whole)
        search.name, search.label = names[own.read.name], rows.label.removesuffix("_id").removesuffix("_row")
        search.calls = tuple(Call(c.tool, rename_in(c.args, {str(rows.row): "row"})) for c in search.calls)
        whole.reads.append(search)
        self.searches[search] = Search(str(rows.rows), rename(own.until, names))
        for row in rows.all_examples():
            with suppress(Unknown, KeyError):
                if search.name not in (case := survey.case(row.lesson)).scope and holds(own.until, row.scope):
                    case.scope[search.name] = row.scope[own.read.name]
                    case.made.add(search.name)
                    case.spelling[search.name] = 0
                    self._found_by[search, row.lesson] = _call_of(own.read, row)
        for read in own.listing.reads:
            if read is not own.read and self._copies.keys() >= set(read.needs):
                if calls := tuple(Call(call.tool, rename_in(call.args, names)) for call in own.about_case(read)):
                    behind = reads_behind(expressions_in(calls[0].args), whole, survey)
                    needs = tuple(each for each in whole.reads if each in behind)
                    self._copies[read] = Read(names[read.name], _short(read), calls, whole, needs)
                    survey.add_read(self._copies[read])

    def reading(self, read: Read, example: Example) -> Reading | None:
        """What lies behind the read's value in this example."""
        if read.frame is self.survey.whole:
            example = self.survey.case(example.lesson)
        if read.name not in example.spelling:
            return None
        return self.moments[example.lesson][1].reading(
            self._found_by.get((read, example.lesson)) or _call_of(read, example)
        )
