"""Grouping cases by symptom: the opening call, and what it finds. One skill covers one symptom."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from operator import not_

from evolve.bits import members
from evolve.generalize import add_calls
from evolve.naming import Namer
from evolve.origins import Origins
from evolve.phrases import Masker
from evolve.picks import find_picks
from evolve.pool import Pool, Source
from evolve.prune import Solved
from evolve.questions import about, find_inputs, fits
from evolve.vocabulary import TOKEN, Identifiers
from replay.gate import CHECKABLE
from replay.recorded import RecordedTools, Recording
from skill_store.story.interpreter import Reads, inputs_for, start
from skill_store.story.language import CallStep, NoneOf, Pick, Step, Story
from skill_store.story.skill import Skill
from skill_store.story.views import leaves

MIN_CASES = 2
MIN_SECOND = 8
SEPARATES = 0.85
"""A finding is part of the symptom if this share of cases fall on the same side of it as most of their cause."""


@dataclass(frozen=True)
class Symptom:
    opening: Story
    """A Story with the trigger and its inputs, and no steps."""
    cases: list[Solved]
    parent: Skill | None = None


def triggers(story: Story, recording: Recording) -> bool:
    """Whatever the question is about: the words are learned anew each night."""
    scope = inputs_for(replace(story, about=()) if story.about else story, recording.question)
    return scope is not None and start("", story, scope, Reads(RecordedTools(recording))).end == "triggered"


def symptoms(
    cases: Sequence[Solved], skills: Sequence[Skill], identifiers: Identifiers, masker: Masker
) -> Iterator[Symptom]:
    """A case belongs to the skill whose trigger holds. The rest form new symptoms, the most common first."""
    openings = [skill.story for skill in skills]
    remaining = list(cases)
    for skill in sorted(skills, key=lambda skill: (-len(skill.story.trigger), skill.name)):  # the narrowest first
        own, remaining = _parted(skill.story, remaining)
        yield Symptom(replace(skill.story, steps=()), own, skill)
    while len(remaining) >= MIN_CASES and (opening := _opening(Pool(remaining, identifiers), cases, openings, masker)):
        own, remaining = _parted(opening, remaining)
        if len(own) < MIN_CASES:
            return
        yield Symptom(opening, own)
        openings.append(opening)


def _parted(story: Story, cases: list[Solved]) -> tuple[list[Solved], list[Solved]]:
    held = [triggers(story, each.recording) for each in cases]
    return list(compress(cases, held)), list(compress(cases, map(not_, held)))


def _opening(pool: Pool, everything: Sequence[Solved], others: list[Story], masker: Masker) -> Story | None:
    def opens(call: Source) -> int:
        tool = call.step.tool if isinstance(call.step, CallStep) else ""
        firsts = sum(
            made.opens and made.call.tool == tool for case in members(call.used) for made in pool.cases[case].made
        )
        return firsts * 2 + call.used.bit_count()

    if not (calls := sorted(add_calls(pool, Origins(pool), find_inputs(pool)), key=opens, reverse=True)):
        return None
    call, namer = calls[0], Namer()
    sources = [call]
    if findings := [pick for pick in find_picks(pool, call, masker, widen=True) if _is_finding(pool, call, pick)]:
        sources.append(max(findings, key=lambda pick: pick.found.bit_count()))
    elif second := _second_finding(pool, calls, everything, masker):
        sources += sorted(
            second.needs - {call} - {source for source in second.needs if not source.step}, key=lambda s: s.order
        )
    inputs = sorted(
        {need for source in sources for need in source.needs if not need.step}, key=lambda source: source.order
    )
    needs = tuple(namer.name(source) for source in inputs)
    first = namer.step(call)
    assert isinstance(first, CallStep)
    clear_of: list[Step] = []
    for other in others:  # stay clear of the symptoms that begin alike
        match other.trigger:
            case (CallStep() as same, *between, Pick() as pick) if _same_call(same, first) and all(
                isinstance(step, NoneOf) for step in between
            ):
                first = replace(
                    same, or_args=tuple({repr(each): each for each in (*same.or_args, *first.or_args)}.values())
                )
                namer.names[call.name] = same.name
                clear_of.append(NoneOf(pick.rows, pick.where))
    patterns = {source.label: source.pattern for source in inputs if source.pattern}
    return Story((), (first, *clear_of, *map(namer.step, sources[1:])), needs, patterns)


def _second_finding(pool: Pool, calls: list[Source], everything: Sequence[Solved], masker: Masker) -> Source | None:
    """Where runs part ways after the opening call and little else was recorded, each way is a symptom of its own."""
    opened = calls[0].found
    later = calls[1:]
    if (
        not later
        or (max(later, key=lambda call: call.used.bit_count()).found & opened).bit_count() >= 0.9 * opened.bit_count()
    ):
        return None
    found = []
    for call in later:
        for pick in (
            find_picks(pool, call, masker, widen=True) if (call.used & opened).bit_count() >= MIN_SECOND else ()
        ):
            own = {id(pool.cases[case]): pool.cases[case] for case in members(pick.found & opened)}
            words = about(list(own.values()), [each for each in everything if id(each) not in own], pool.identifiers)
            unchecked = sum(fits(words, pool.cases[case], pool.identifiers) for case in members(opened & call.unknown))
            fitting = sum(fits(words, each, pool.identifiers) for each in everything)
            if len(own) >= MIN_SECOND and fitting - unchecked >= CHECKABLE * fitting and not pick.needs >= {calls[0]}:
                if isinstance(pick.step, Pick) and pick.step.where and _points_at_conclusions(pool, pick):
                    found.append(pick)
    return max(found, key=lambda pick: pick.found.bit_count(), default=None)


def _points_at_conclusions(pool: Pool, pick: Source) -> bool:
    named = (
        any(str(cell) in TOKEN.findall(str(pool.cases[case].truth)) for _, cell in leaves(row))
        for case, row in pick.values.items()
    )
    return sum(named) >= len(pick.values) / 3


def _same_call(one: CallStep, other: Step) -> bool:
    return isinstance(other, CallStep) and (one.tool, one.args) == (other.tool, other.args)


def _is_finding(pool: Pool, call: Source, pick: Source) -> bool:
    assert isinstance(pick.step, Pick)
    found, total = pick.found.bit_count(), call.found.bit_count()
    sides = (
        ((mask & pick.found).bit_count(), (mask & call.found & ~pick.found).bit_count())
        for mask in pool.causes.values()
    )
    by_condition = bool(pick.step.where) and not (pick.step.largest or pick.step.smallest)
    causes = sum((mask & pick.found).bit_count() > 1 for mask in pool.causes.values())
    return by_condition and causes > 1 and found >= max(10, 0.3 * total) and sum(map(max, sides)) >= SEPARATES * total
