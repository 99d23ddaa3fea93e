"""Inducing a symptom's rules. The evidence is indexed once, and each turn learns from its own share of the cases."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from evolve.generalize.survey import Read, Survey
from evolve.induce.checks import with_check, with_sign
from evolve.induce.conclusions import Endings
from evolve.induce.evidence.wording import Masker
from evolve.induce.index import Index
from evolve.induce.layout import Layout, Mask
from evolve.induce.probes import Probe, all_clear_start, find_probe, is_all_clear, with_probe
from evolve.induce.rule import Rule
from evolve.induce.signs import best_rule, is_sound, stated_fully, worth
from evolve.induce.study import Study
from evolve.induce.suspects import Suspects, find_suspects, pointed_at
from evolve.prune import Lesson
from skill_store.story.expressions import expressions_in
from skill_store.story.views import leaves
from skill_store.text.words import TOKEN

MAX_RULES = 3
"""A cause may show itself in this many ways."""
ENDINGS_TRIED = 2
SOMETIMES = 0.2


def _names(survey: Survey) -> set[str]:
    """The words that name one particular thing: whatever a variable stood for. None may be evidence."""
    names = {name for lesson in survey.lessons for name in lesson.recording.case.pseudonyms}
    passed = {
        name
        for frame in survey.frames
        for read in frame.reads
        for text in expressions_in(read.calls[0].args)
        for name in TOKEN.findall(text)
    }
    names.update(str(value) for each in survey.subjects if each.name in passed for value in each.values.values())
    concerned: dict[str, set[str]] = {}
    for lesson in survey.teaching:
        for truth in lesson.truths:
            for (field, *_), value in leaves(truth):
                if field != "cause" and isinstance(value, str):
                    concerned.setdefault(f"{field} {truth['cause']}", set()).update(TOKEN.findall(value)[-1:])
    return {name for name in names.union(*(own for own in concerned.values() if len(own) > 1)) if len(name) > 1}


def _drop_detours(survey: Survey) -> None:
    """No rule could rest on a read that is not usual for any cause, so it need not be indexed."""
    cases = Counter(cause for lesson in survey.lessons for cause in lesson.causes)
    usual: set[Read] = set()
    for frame in survey.frames:
        for read in frame.reads:
            makers = {example.lesson for example in frame.all_examples() if read.name in example.made}
            made = Counter(cause for lesson in makers for cause in lesson.causes)
            if any(count >= max(2, SOMETIMES * cases[cause]) for cause, count in made.items()):
                usual.update([read, *read.needs])
    survey.listings = [frame for frame in survey.listings if frame.listing in usual]
    for frame in survey.frames:
        frame.reads = [read for read in frame.reads if read in usual]


def _is_plain(rules: list[Rule], study: Study) -> bool:
    """Whether one condition settles all of a cause's cases, and no other."""
    if len(rules) != 1 or len(rules[0].grounds) != 1:
        return False
    teaching = rules[0].index.layout.of(study.layout.lessons(study.teaching))
    return (rules[0].right(teaching), rules[0].wrong(teaching)) == (len(study.lessons), 0)


class Induction:
    def __init__(self, survey: Survey) -> None:
        self.survey, self._masker = survey, Masker(_names(survey))
        _drop_detours(survey)
        self.whole = Index(survey, survey.whole, self._masker)
        self.whole.add_reads(self.whole.layout.all)
        self._pointed: dict[Index, Mask] = {}
        self._suspects: dict[Index, Suspects | None] = {}
        for frame in survey.listings:
            layout = Layout(frame)
            if layout.cases(pointed := pointed_at(survey, layout)) > 1 and layout.all.bit_count() > layout.cases(
                layout.all
            ):
                index = Index(survey, frame, self._masker, self.whole)
                suspects = find_suspects(index, pointed)
                self._pointed[index], self._suspects[index] = pointed, suspects
                # One bystander from each case is enough to show what is normal.
                notable = pointed | (suspects.rows if suspects else 0)
                index.add_reads(notable | layout.one_of_each(~notable))
        self._endings = {index: Endings(index) for index in (self.whole, *self._pointed)}

    def rules(self, teaching: Collection[Lesson]) -> list[Rule]:
        """What these cases teach, with no look at any other's verdict."""
        probe = find_probe(self.whole, teaching)
        causes = sorted({cause for lesson in teaching for cause in lesson.causes})
        studies = [Study(cause, self.whole, teaching, 0, None) for cause in causes]
        all_clear = [study for study in studies if is_all_clear(study, probe)]
        ways = {study.cause: self._studies(study, teaching) for study in studies if study not in all_clear}
        first = {cause: list(self._of_cause(own)) for cause, own in ways.items()}
        rules: list[Rule] = []
        for cause, own in ways.items():
            # Where a cause's signs do not set it apart, it may be told by the absence of another's.
            if not _is_plain(first[cause], own[0]):
                for study in own:
                    study.rivals = [rule for other in first.values() for rule in other if rule.cause != cause]
            rules += self._of_cause(own) if own[0].rivals else first[cause]
        rules = [self._completed(rule, ways[rule.cause], probe) for rule in rules]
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
        rule = with_sign(with_check(stated_fully(rule, study), study), study)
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
            rule = (
                start
                if start.grounds and is_sound(start, study)
                else best_rule(start, study, study.own, from_normal=True)
            )
            if rule:
                return replace(rule, all_clear=True)
        return None


def induce(survey: Survey, teaching: Mapping[int, Collection[Lesson]]) -> dict[int, list[Rule]]:
    """Each turn's rules, from the cases that it may learn from."""
    induction = Induction(survey)
    return {turn: induction.rules(lessons) for turn, lessons in teaching.items()}
