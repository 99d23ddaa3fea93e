"""From rules to a Story. Reads are made only when a condition needs them, and the cheapest looks come first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from evolve.draft.naming import with_plain_names
from evolve.generalize.survey import Frame, Read, Survey
from evolve.induce.evidence.base import Evidence
from evolve.induce.rule import Rule
from evolve.induce.signs import MAX_SWEPT_ROWS
from skill_store.story import language
from skill_store.story.expressions import all_of, join_pieces, map_strings, pieces, rename, variables
from skill_store.story.language import (
    Alternative,
    EachOf,
    Find,
    Fix,
    HandOver,
    If,
    Step,
    Steps,
    StopIfFound,
    Story,
    Value,
)
from skill_store.text.words import words

LAST_RESORT = HandOver("the evidence fits no cause seen before")
MAX_SUSPECTS = 8
MAX_ROWS = 200
"""Rows that need no call are cheap to look at."""
Section = list[Rule]
"""Rules that are tried together: on the same rows, or on the same first read."""


def _made(read: Read, rule: Rule) -> int:
    index = rule.index if read in rule.index.made else rule.index.whole
    return index.layout.cases(index.made[read]) if index else 0


def sign_and_check(rule: Rule) -> tuple[list[Evidence], list[Evidence]]:
    """The sign is what shows in the reads that everyone makes. The check is the further look."""

    def rarity(evidence: Evidence) -> tuple[bool, bool, int]:
        swept = rule.sweeps and any(read.frame is rule.index.frame for read in evidence.reads)
        usual = min((_made(read, rule) for read in evidence.reads), default=0)
        return swept, not evidence.on_row and not rule.checks.isdisjoint(evidence.reads), -usual

    ordered = sorted((ground.evidence for ground in rule.grounds), key=rarity)
    if rule.all_clear:
        return ordered, []
    first = next((evidence.reads for evidence in ordered if not evidence.on_row), ordered[0].reads)
    sign = [
        each for each in ordered if each.on_row or (each.reads <= first and rarity(each)[:2] <= rarity(ordered[0])[:2])
    ]
    sign = sign or ordered[:1]
    return sign, [evidence for evidence in ordered if evidence not in sign]


def _branch(rule: Rule, fix: Fix | None) -> If:
    sign, check = ([evidence.text for evidence in part] for part in sign_and_check(rule))
    confirming = [*check, *filter(None, [rule.probe])]
    return If(all_of(sign), (Find(rule.ending.fields, fix=fix),), check=all_of(confirming) if confirming else None)


def _opening_reads(rule: Rule) -> frozenset[Read]:
    """Those that are made whether or not its sign holds."""
    listing = rule.index.frame.listing
    return sign_and_check(rule)[0][0].reads.union([*listing.needs, listing] if listing else ())


def _covered(rules: Iterable[Rule]) -> int:
    return sum(rule.right(rule.index.layout.all) for rule in rules)


def sections(rules: Sequence[Rule]) -> list[Section]:
    """Those that settle the most cases come first. Sweeps come late, and that nothing is wrong comes last."""
    grouped: dict[tuple[object, ...], Section] = defaultdict(list)
    for rule in sorted(rules, key=lambda rule: (rule.cause, sorted(rule.conditions))):
        grouped[rule.index, rule.suspects, rule.sweeps, rule.all_clear, _opening_reads(rule)].append(rule)
    ordered: list[Section] = []
    for section in sorted(grouped.values(), key=_place):
        # Rules that need no further read join those that look at the same rows.
        if host := next((other for other in ordered if _can_join(section[0], other[0])), None):
            host += section
        else:
            ordered.append(section)
    return ordered


def _place(section: Section) -> tuple[bool, bool, float, str]:
    first = section[0]
    return first.all_clear, first.sweeps, -_covered(section) / max(1, first.swept_calls), first.cause


def _can_join(rule: Rule, host: Rule) -> bool:
    same_rows = (rule.index, rule.suspects, rule.all_clear) == (host.index, host.suspects, host.all_clear)
    # A second pass over the rows pays only for putting off a read that many cases would make for nothing.
    return same_rows and (_opening_reads(rule) <= _opening_reads(host) or (bool(rule.suspects) and _is_rare(host)))


def _is_rare(rule: Rule) -> bool:
    assert rule.suspects
    layout = rule.index.layout
    return layout.cases(rule.suspects.rows) < len(layout.of_lesson) / 3


def _names_in(steps: Iterable[Step]) -> set[str]:
    return {name for step in language.walk(tuple(steps)) for name in language.uses(step)}


class Arranger:
    def __init__(self, survey: Survey, fixes: Mapping[Rule, Fix] | None = None) -> None:
        self._survey, self._fixes = survey, fixes or {}

    def _branches(self, section: Section) -> list[If]:
        return [_branch(rule, self._fixes.get(rule)) for rule in section]

    def _read_step(self, read: Read) -> language.Read:
        calls = [(call.tool, call.args) for call in read.calls]
        return language.Read(read.name, *calls[0], alternatives=tuple(Alternative(*call) for call in calls[1:]))

    def _reads_for(self, frame: Frame, steps: Sequence[Step]) -> list[Step]:
        names = _names_in(steps)
        wanted = {need for read in frame.reads if read.name in names for need in (read, *read.needs)}
        return [self._read_step(read) for read in frame.reads if read in wanted]

    def _rows(self, section: Section) -> EachOf:
        first, frame = section[0], section[0].index.frame
        assert frame.row and frame.rows
        branches = self._branches(section)
        steps = self._with_values(frame, [*self._reads_for(frame, branches), *branches])
        where = rename(first.suspects.text, {frame.row: "row"}) if first.suspects else None
        return EachOf(
            frame.row, frame.rows, steps, where, MAX_SUSPECTS if where else MAX_SWEPT_ROWS if first.sweeps else MAX_ROWS
        )

    def _with_values(self, frame: Frame, steps: list[Step]) -> Steps:
        """What the conclusions work out from the row gets a name, as `app` does for `app/${part(pod.NAME, …)}`."""
        names: dict[str, str] = {}
        for ending in (step for step in language.walk(tuple(steps)) if isinstance(step, Find)):
            for label, expression in _computed(ending.fields):
                name = self._survey.fresh_name(label, frame)
                if variables(expression) == (frame.row,) and name not in names.values():
                    names.setdefault(expression, name)

        def named(template: Any) -> Any:
            return map_strings(
                template,
                lambda text: join_pieces([names.get(p, p) if n % 2 else p for n, p in enumerate(pieces(text))]),
            )

        def with_names(step: Step) -> Step:
            if isinstance(step, language.Read):
                return replace(step, args=named(step.args))
            return replace(step, fields=named(step.fields)) if isinstance(step, Find) else step

        return (
            *(Value(name, expression) for expression, name in names.items()),
            *language.rewrite(tuple(steps), with_names),
        )

    def story(self, rules: Sequence[Rule]) -> Story:
        survey = self._survey
        # Where faults have come together, one finding is no reason to stop looking.
        one_fault = all(len(lesson.truths) == 1 for lesson in survey.lessons)
        steps: list[Step] = []
        opened: frozenset[Read] = frozenset()
        for section in sections(rules):
            first = section[0]
            costs_calls = (
                first.sweeps or not _opening_reads(first) <= opened or bool(first.index.frame.row and first.suspects)
            )
            if steps and (first.all_clear or first.sweeps or (one_fault and costs_calls)):
                steps.append(StopIfFound())
            steps += [self._rows(section)] if first.index.frame.row else self._branches(section)
            opened |= _opening_reads(first)
        steps = [*self._reads_for(survey.whole, steps), *steps, LAST_RESORT]
        needed = [subject for subject in survey.subjects if subject.name in _names_in(steps)]
        return Story(
            with_plain_names(tuple(steps), survey),
            needs=tuple(subject.name for subject in needed),
            from_question={subject.name: subject.pattern for subject in needed if subject.pattern},
            known={subject.name: subject.known for subject in needed if subject.known},
        )


def _computed(fields: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each expression that is more than a field, with the word that says what it means."""
    for name, held in fields.items():
        parts = pieces(held) if isinstance(held, str) else ()
        for before, expression in zip(parts[::2], parts[1::2], strict=False):
            if "(" in expression:
                yield (words(before) or (name,))[-1], expression
