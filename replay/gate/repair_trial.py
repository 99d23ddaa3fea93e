"""Replaying a skill that fixes at each moment of a judged run, and marking it by what the run did and how it ended.

No write is made, and no output is made up. A fix is judged by the runs in which somebody made that very call.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from replay.moments import JudgedRun, Moment
from replay.recorded import RecordedTools
from skill_store.story.attempt import Finding
from skill_store.story.dispatch import Dispatcher
from skill_store.story.expressions import Unknown, holds, variables
from skill_store.story.goals import afresh, goal_for
from skill_store.story.language import EachOf
from skill_store.story.question import inputs_for
from skill_store.story.reads import Reads
from skill_store.story.skill import Skill
from skill_store.tools.calls import Call


@dataclass(frozen=True)
class Trial:
    """What one skill made of one run."""

    run: JudgedRun
    branches: dict[str, bool] = field(default_factory=dict)
    """Whether the run bears each out. One that it cannot speak to is left out."""
    claims: bool | None = None
    """Whether the goal held at the end. None, if nobody read it after the last write."""
    found: dict[str, Moment] = field(default_factory=dict)
    """For each branch that held, a moment in which it did."""
    followed: dict[str, bool] = field(default_factory=dict)
    """For each such fix, whether the run made its first write, however the run then ended."""

    @property
    def goal_agrees(self) -> bool | None:
        """A ticket may be rightly passed on though its goal holds."""
        if self.claims is None or (self.claims and self.run.ending == "passed on"):
            return None
        return self.claims == (self.run.ending == "solved")

    @property
    def marks(self) -> list[bool]:
        return [*self.branches.values(), *([] if self.goal_agrees is None else [self.goal_agrees])]


def _read_since(number: int, calls: Iterable[Call], moment: Moment) -> bool:
    return any((reading := moment.reading(call)) and reading.taken >= number for call in calls)


def _looked_at(finding: Finding) -> list[Call]:
    rows = (step for step in finding.branch.defined.values() if isinstance(step, EachOf))
    texts = (*finding.branch.conditions, *(step.rows for step in rows))
    return [finding.calls[name] for text in texts for name in variables(text) if name in finding.calls]


def _fix_agrees(run: JudgedRun, writes: tuple[Hashable, ...], held: dict[Moment, Finding]) -> bool | None:
    """`held` has the moments in which the finding called for these writes."""
    if not set(writes) <= set(run.writes):
        return False if run.ending == "solved" else None
    made, done, last = run.writes.index(writes[0]), max(map(run.writes.index, writes)), run.moments[-1]
    if last in held and _read_since(done + 1, _looked_at(held[last]), last):
        return False
    return True if run.is_correct and run.moments[made] in held else None


def _hand_over_agrees(run: JudgedRun, held: dict[Moment, Finding]) -> bool | None:
    if run.ending == "solved":
        return False
    return True if run.ending == "passed on" and run.moments[-1] in held else None


def _claims(skill: Skill, last: Moment) -> bool | None:
    story, recording = skill.story, last.recording
    with suppress(Unknown):
        if (scope := inputs_for(story, recording.question)) is not None and (goal := goal_for(story, scope)):
            read = afresh((*story.trigger, *story.steps), scope, Reads(RecordedTools(recording)))
            held = holds(goal, read)
            calls = [read.calls[name] for name in variables(goal) if name in read.calls]
            return held if _read_since(last.number, calls, last) else None
    return None


def try_on(run: JudgedRun, name: str, skills: Dispatcher) -> Trial:
    """Through the real dispatcher, with the catalog in place."""
    held: dict[tuple[str, tuple[Hashable, ...]], dict[Moment, Finding]] = defaultdict(dict)
    for moment in run.moments:
        attempt = moment.recording.replay(skills).attempts.get(name)
        for finding in attempt.findings if attempt else ():
            if finding.writes or finding.branch.conclude.needs_person:
                held[finding.branch.key, tuple(map(run.key_of, finding.writes))][moment] = finding
    branches: dict[str, bool] = {}
    for (branch, writes), moments in held.items():
        if (agrees := _fix_agrees(run, writes, moments) if writes else _hand_over_agrees(run, moments)) is not None:
            branches[branch] = agrees and branches.get(branch, True)
    found = {branch: next(iter(moments)) for (branch, _), moments in held.items()}
    followed = {branch: writes[0] in run.writes for branch, writes in held if writes}
    return Trial(run, branches, _claims(skills.skills[name], run.moments[-1]), found, followed)
