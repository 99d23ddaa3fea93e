"""From a kind's rules to its Story: what only a person can fix, then the fixes in the order that people made them."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean

from evolve.draft.arrange import MAX_SUSPECTS
from evolve.draft.naming import with_plain_names
from evolve.fixes.induce import FixRule
from evolve.fixes.kinds import Kind
from evolve.fixes.naming import cause_of
from evolve.fixes.timeline import Timeline
from evolve.fixes.writes import as_writes
from evolve.generalize.survey import Frame
from replay.moments import JudgedRun
from skill_store.story.expressions import all_of, placeholder, rename, variables
from skill_store.story.language import (
    Alternative,
    Assert,
    EachOf,
    Find,
    Fix,
    Goal,
    HandOver,
    If,
    Read,
    Step,
    StopIfFound,
    Story,
    uses,
    walk,
)

LAST_RESORT = HandOver("nothing that it knows how to fix is wrong")
PASSED_ON = "people passed such tickets on"


def _place(rule: FixRule, run: JudgedRun) -> int | None:
    at = rule.finding.history.at
    return next((moment.number for moment in run.moments if at[moment] & rule.occasions.before), None)


def in_order(rules: Sequence[FixRule], kind: Kind) -> list[FixRule]:
    """One that always came before another does so here, as the other may need it. The rest go by their usual place."""
    places: dict[FixRule, list[int]] = {rule: [] for rule in rules}
    before: Counter[tuple[FixRule, FixRule]] = Counter()
    for run in (run for run in kind.runs if run.is_correct):
        made = {rule: place for rule in rules if (place := _place(rule, run)) is not None}
        before.update(pair for pair in combinations(sorted(made, key=made.__getitem__), 2))
        for rule, place in made.items():
            places[rule].append(place)
    ordered, left = [], list(rules)

    def turn(rule: FixRule) -> tuple[int, float]:
        waits_for = sum(before[other, rule] for other in left if not before[rule, other])
        return waits_for, fmean(places[rule] or [0])

    while left:
        ordered.append(min(left, key=turn))
        left.remove(ordered[-1])
    return ordered


def _reads_for(frame: Frame, steps: Sequence[Step], timeline: Timeline) -> list[Step]:
    names = {name for step in walk(tuple(steps)) for name in uses(step)}
    wanted = {need for read in frame.reads if read.name in names for need in (read, *read.needs)}
    return [
        Read(
            read.name,
            read.calls[0].tool,
            read.calls[0].args,
            alternatives=tuple(Alternative(call.tool, call.args) for call in read.calls[1:]),
            search=timeline.searches.get(read),
        )
        for read in frame.reads
        if read in wanted
    ]


def _branch(rule: FixRule, cause: str, goal: str | None, timeline: Timeline) -> Step:
    """What the ticket says is asked first, as it costs no call."""
    frame, grounds = rule.finding.history.frame, sorted(rule.finding.grounds, key=lambda ground: bool(ground.reads))
    # A log still shows a fault that has passed. A fix's own goal is read first, and must fail now.
    is_past = not rule.finding.looked_at.isdisjoint(rule.finding.history.index.logs)
    fix = Fix(as_writes(rule.writes), goal if is_past else None) if rule.writes else None
    if not (frame.row and frame.rows):
        find = Find({"cause": cause}, fix=fix, needs_person=None if fix else PASSED_ON)
        return If(all_of(ground.text for ground in grounds), (find,))
    of_row = {frame.row, *(read.name for read in frame.reads)}
    target = next(text for text in rule.writes[0].expressions if of_row.intersection(variables(text)))
    steps: list[Step] = [Find({"cause": cause, "object": placeholder(target)}, fix=fix)]
    on_row = [ground.text for ground in grounds if set(variables(ground.text)) <= {frame.row, "question"}]
    if further := [ground.text for ground in grounds if ground.text not in on_row]:
        steps = [If(all_of(further), tuple(steps))]
    where = rename(all_of(on_row), {frame.row: "row"}) if on_row else None
    return EachOf(frame.row, frame.rows, (*_reads_for(frame, steps, timeline), *steps), where, MAX_SUSPECTS)


def named(rules: Sequence[FixRule]) -> dict[FixRule, str]:
    """Equal findings count once in an answer, so no two get one name."""
    causes: dict[FixRule, str] = {}
    for rule in rules:
        name = cause_of(rule.finding)
        options = (name, *(f"{name}_{n}" for n in range(2, len(rules) + 2)))
        causes[rule] = next(option for option in options if option not in causes.values())
    return causes


def story(kind: Kind, goal: str | None, causes: dict[FixRule, str], timeline: Timeline) -> Story:
    """`causes` has its rules, each with its name."""
    survey = timeline.survey
    passed_on = [_branch(rule, cause, goal, timeline) for rule, cause in causes.items() if not rule.writes]
    fixes = [
        _branch(rule, causes[rule], goal, timeline) for rule in in_order([rule for rule in causes if rule.writes], kind)
    ]
    # The goal goes along as a step, so that its reads are found and renamed with the rest.
    steps = [*passed_on, *[StopIfFound()] * bool(passed_on), *fixes, Assert(goal or "true")]
    steps = [*_reads_for(survey.whole, steps, timeline), *steps]
    names = {name for step in walk(tuple(steps)) for name in uses(step)}
    needed = [subject for subject in survey.subjects if subject.name in names]
    *plain, renamed_goal = with_plain_names(tuple(steps), survey)
    assert isinstance(renamed_goal, Assert)
    return Story(
        (*plain, LAST_RESORT),
        needs=tuple(subject.name for subject in needed),
        from_question={subject.name: subject.pattern for subject in needed if subject.pattern},
        about=kind.about,
        known={subject.name: subject.known for subject in needed if subject.known},
        goals=(Goal(renamed_goal.condition),) if goal else (),
    )
