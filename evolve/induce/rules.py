"""Inducing a symptom's rules. The evidence is indexed once, and each turn learns from its own share of the cases."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from evolve.generalize.survey import Frame, Read, Survey
from evolve.induce import scoring
from evolve.induce.checks import with_check, with_sign
from evolve.induce.conclusions import Endings
from evolve.induce.evidence.wording import Masker
from evolve.induce.index import Index
from evolve.induce.layout import Layout, Mask
from evolve.induce.probes import Probe, all_clear_start, find_probe, is_all_clear, with_probe
from evolve.induce.rule import Rule
from evolve.induce.signs import best_rule, stated_fully, worth
from evolve.induce.study import Study
from evolve.induce.suspects import Suspects, blamed_rows, find_suspects
from evolve.prune import Lesson
from skill_store.story.expressions import expressions_in
from skill_store.story.views import leaves
from skill_store.text.words import NAMING, TOKEN

MAX_RULES = 3
"""A cause may show itself in this many ways."""
ENDINGS_TRIED = 2


def particular_names(survey: Survey) -> set[str]:
    """The words that name one particular thing: what a variable stood for, or a row is called. None is evidence."""
    names = {name for lesson in survey.lessons for name in lesson.recording.case.pseudonyms}
    passed = {
        name
        for frame in survey.frames
        for read in frame.reads
        for text in expressions_in(read.calls[0].args)
        for name in TOKEN.findall(text)
    }
    names.update(str(value) for each in survey.subjects if each.name in passed for value in each.values.values())
    for frame in survey.listings:
        rows = (example.scope[frame.row] for example in frame.all_examples() if frame.row)
        cells = (item for row in rows if isinstance(row, dict) for item in row.items())
        names.update(str(cell) for heading, cell in cells if NAMING.search(heading) and "-" in str(cell))
    concerned: dict[str, set[str]] = {}
    for lesson in survey.teaching:
        for truth in lesson.truths:
            for (field, *_), value in leaves(truth):
                if field != "cause" and isinstance(value, str):
                    concerned.setdefault(f"{field} {truth['cause']}", set()).update(TOKEN.findall(value)[-1:])
    return {name for name in names.union(*(own for own in concerned.values() if len(own) > 1)) if len(name) > 1}


def _form(read: Read) -> str:
    """The same for one call, whichever listing its arguments come from."""
    call = read.calls[0]
    return repr(
        (call.tool, {name: None if any(expressions_in(held)) else held for name, held in sorted(call.args.items())})
    )


def _usual_forms(survey: Survey, layout: Layout, among: Mask) -> Iterator[str]:
    """Of the reads that are usual for some cause in these examples. No rule could rest on any other."""
    cases = Counter(cause for lesson in survey.lessons for cause in lesson.causes)
    for read in layout.frame.reads:
        makers = layout.lessons(layout.making(read) & among)
        made = Counter(cause for lesson in makers for cause in lesson.causes)
        if any(
            count >= scoring.LOOKED_AT * cases[cause]
            or scoring.is_check(count, cases[cause], len(makers) - count, len(survey.lessons) - cases[cause])
            for cause, count in made.items()
            if count > 1
        ):
            yield _form(read)


def _drop_detours(frame: Frame, usual: Collection[str]) -> None:
    """They need not be indexed."""
    kept = {need for read in frame.reads if _form(read) in usual for need in (read, *read.needs)}
    frame.reads = [read for read in frame.reads if read in kept]


def _is_plain(rules: list[Rule], study: Study) -> bool:
    """Whether one condition settles all of a cause's cases, and no other."""
    if len(rules) != 1 or len(rules[0].grounds) != 1:
        return False
    teaching = rules[0].index.layout.of(study.layout.lessons(study.teaching))
    return (rules[0].right(teaching), rules[0].wrong(teaching)) == (len(study.lessons), 0)


def _misfits(lessons: list[Lesson], rules: list[Rule]) -> set[Lesson]:
    """The cases of a cause that lack what most of its cases show. Their verdicts may be slips."""
    fitting = {lesson for rule in rules for lesson in rule.index.layout.lessons(rule.possible & rule.ending.right)}
    is_known = len(fitting) >= max(2, scoring.USUALLY_FOUND * len(lessons))
    return set(lessons) - fitting if is_known else set()


def _skips_the_check(rule: Rule, rules: list[Rule], teaching: Collection[Lesson]) -> bool:
    """Whether it is an unchecked way round a checked rule for the same cases. Look-alikes would take that way."""

    def cases(own: Rule, mask: Mask) -> set[Lesson]:
        return set(own.index.layout.lessons(mask & own.ending.right)).intersection(teaching)

    checked = (other for other in rules if other.cause == rule.cause and other.is_checked)
    covered, own = set().union(*(cases(other, other.possible) for other in checked)), cases(rule, rule.holds)
    return not rule.is_checked and len(own & covered) > 1


class _Listing(NamedTuple):
    rows: Index
    suspects: Suspects | None
    blamed: Mask
    followed: Mask
    chosen: Mask
    """In a case with a blamed or suspect row, a call for any other is a detour. In other cases, the rows followed."""


class Induction:
    def __init__(self, survey: Survey) -> None:
        self.survey, self._masker = survey, Masker(particular_names(survey))
        self.whole = Index(survey, survey.whole, self._masker)
        whole = self.whole.layout
        _drop_detours(survey.whole, set(_usual_forms(survey, whole, whole.all)))
        self.whole.add_reads(whole.all, whole.all)
        frames = (frame for frame in survey.listings if frame.listing in survey.whole.reads)
        listings = list(filter(None, map(self._listing, frames)))
        usual = {form for each in listings for form in _usual_forms(survey, each.rows.layout, each.chosen)}
        self._pointed: dict[Index, Mask] = {}
        self._suspects: dict[Index, Suspects | None] = {}
        for index, suspects, blamed, followed, chosen in listings:
            _drop_detours(index.frame, usual)
            self._pointed[index] = blamed | followed & chosen
            self._suspects[index] = suspects if index.frame.reads else None  # with no call to save, any row is tried
            # One bystander from each case is enough to show what is normal.
            bystanders = index.layout.one_of_each(followed & ~chosen) | index.layout.one_of_each(~chosen)
            index.add_reads(chosen | bystanders, chosen)
        self._endings = {index: Endings(index) for index in (self.whole, *self._pointed)}

    def _listing(self, frame: Frame) -> _Listing | None:
        """If it has several rows, and people followed or blamed some."""
        survey, layout = self.survey, Layout(frame)
        followed, blamed = layout.where(lambda example: example.made), blamed_rows(survey, layout)
        if layout.cases(followed | blamed) < 2 or layout.all.bit_count() == layout.cases(layout.all):
            return None
        index = Index(survey, frame, self._masker, self.whole)
        suspects = find_suspects(index, followed, blamed)
        notable = blamed | (suspects.rows if suspects else 0)
        return _Listing(index, suspects, blamed, followed, notable | followed & ~layout.of(layout.lessons(notable)))

    def rules(self, teaching: Collection[Lesson]) -> list[Rule]:
        """What these cases teach, with no look at any other's verdict."""
        probe = find_probe(self.whole, teaching)
        causes = sorted({cause for lesson in teaching for cause in lesson.causes})
        studies = [Study(cause, self.whole, teaching, 0, None) for cause in causes]
        all_clear = [study for study in studies if is_all_clear(study, probe)]
        ways = {study.cause: self._studies(study, teaching) for study in studies if study not in all_clear}
        first = {cause: list(self._of_cause(own)) for cause, own in ways.items()}
        misfits = set().union(*(_misfits(own[0].lessons, first[cause]) for cause, own in ways.items()))
        rules: list[Rule] = []
        for cause, own in ways.items():
            # A cause that is not plain is learned again. It may be told by the absence of another's sign, and it need
            # not buy an accident to shut out a case whose verdict does not fit its own evidence.
            if not _is_plain(first[cause], own[0]):
                for study in own:
                    study.rivals = [rule for other in first.values() for rule in other if rule.cause != cause]
                    study.teaching &= study.own | ~study.layout.of(misfits)
            rules += self._of_cause(own) if own[0].rivals else first[cause]
        rules = [self._completed(rule, ways[rule.cause], probe) for rule in rules]
        rules = [rule for rule in rules if not _skips_the_check(rule, rules, teaching)]
        return [*rules, *filter(None, (self._all_clear(study, probe, rules) for study in all_clear))]

    def _starts(self, study: Study, wanted: Mask) -> Iterator[Rule]:
        """The rules with no condition yet: one for each way to write the conclusion, and to choose rows."""
        index = study.index
        suspects = self._suspects.get(index)
        for rows in (suspects, None) if suspects else (None,):
            holds = rows.rows if rows else index.layout.all & ~index.layout.after_fix
            endings = [
                each
                for each in self._endings[index].for_cause(study.cause, wanted & holds)
                if each.reads <= study.looked_at
            ]
            for ending in endings[:ENDINGS_TRIED]:
                yield Rule(study.cause, index, ending, rows, holds)
                if not ending.names_one_thing and not ending.reads:
                    break

    def _studies(self, whole: Study, teaching: Collection[Lesson]) -> list[Study]:
        listed = (index for index in self._pointed if index.frame.listing in whole.looked_at)
        return [whole, *(Study(whole.cause, index, teaching, self._pointed[index], whole) for index in listed)]

    def _completed(self, rule: Rule, studies: list[Study], probe: Probe | None) -> Rule:
        study = next(study for study in studies if study.index is rule.index)
        rule = with_sign(with_check(stated_fully(rule, study), study), study).said_once()
        return with_probe(rule, study, probe) if probe else rule

    def _of_cause(self, studies: list[Study]) -> Iterator[Rule]:
        left = studies[0].lessons
        for _ in range(MAX_RULES):
            found = [
                (worth(rule, study, wanted), rule, study)
                for study in studies
                for wanted in [study.layout.of(left)]
                for start in self._starts(study, wanted)
                if (rule := best_rule(start, study, wanted))
            ]
            if not found:
                return
            _, rule, study = max(found, key=lambda each: each[0])
            yield rule
            covered = study.layout.lessons(rule.possible & rule.ending.right)
            if len(left := [lesson for lesson in left if lesson not in covered]) < 2:
                return

    def _all_clear(self, study: Study, probe: Probe | None, others: list[Rule]) -> Rule | None:
        for start in self._starts(study, study.own):
            start = all_clear_start(start, study, probe, others, self._masker)
            suffices = start.grounds and start.right(study.teaching) and not start.wrong(study.teaching)
            rule = start if suffices else best_rule(start, study, study.own, from_normal=True)
            if rule:
                return replace(rule, all_clear=True)
        return None


def induce(survey: Survey, teaching: Mapping[int, Collection[Lesson]]) -> dict[int, list[Rule]]:
    """Each turn's rules, from the cases that it may learn from."""
    induction = Induction(survey)
    return {turn: induction.rules(lessons) for turn, lessons in teaching.items()}
