"""The cases behind one branch, for its reviewer: each with its evidence, beside what is normal."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from replay.agreement import is_true
from replay.history import load, select
from replay.recorded import Recording
from replay.window import Window
from skill_store.cases.model import Conclusion
from skill_store.catalog.version import Version
from skill_store.story import views
from skill_store.story.attempt import Attempt, Finding
from skill_store.story.dispatch import Dispatcher
from skill_store.story.evidence import evidence_of
from skill_store.story.expressions import parse, variables
from skill_store.story.expressions.clues import clip
from skill_store.story.language import Branch, If, Step, rewrite, walk
from skill_store.story.skill import Skill
from skill_store.text.times import now
from skill_store.text.words import words
from skill_store.workspace import Workspace


@dataclass(frozen=True)
class Behind:
    case: str
    agrees: bool
    said: Conclusion
    expert: Conclusion | None
    shaped_it: bool
    evidence: list[str]


@dataclass(frozen=True)
class Normal:
    """What one condition's read showed in a case that the branch did not answer."""

    case: str
    line: str


@dataclass(frozen=True)
class BranchCases:
    cases: list[Behind]
    """Those that disagree first, and then the latest."""
    normal: list[Normal]


def _finding(attempt: Attempt, key: str, case: Recording) -> Finding | None:
    """A wrong one, if the branch found several."""
    own = (way for first in attempt.findings for way in (first, *first.again) if way.branch.key == key)
    return min(own, key=lambda way: is_true(way.conclusion, case.truths), default=None)


def _likest_line(output: Any, condition: str) -> str | None:
    wanted = set(words(condition))
    lines = [line for line in views.lines(output) if line.strip()]
    return clip(max(reversed(lines), key=lambda line: len(wanted.intersection(words(line))))) if lines else None


def _denying(skill: Skill, branch: Branch, condition: str) -> Dispatcher:
    """A skill that finds where the condition does not hold. It reads a check even where no sign called for it."""

    def narrowed(step: Step) -> Step:
        if isinstance(step, If) and any(inner is branch.conclude for inner in step.then):
            return replace(step, condition=f"!({condition})", check=None)
        if isinstance(step, If) and all(inner is not branch.conclude for inner in walk((step,))):
            return replace(step, condition="false", check=None)
        return step

    story = replace(skill.story, steps=rewrite(skill.story.steps, narrowed))
    return Dispatcher([replace(skill, story=story, records=None)])


def _normal(condition: str, asking: Dispatcher, others: list[Recording]) -> Iterator[Normal]:
    """A phrase that is absent has no line, so the line most like it stands in."""
    for case in others if (names := variables(condition)) else ():
        for finding in (each for attempt in case.replay(asking).attempts.values() for each in attempt.findings):
            if set(names) <= finding.scope.keys():
                shown = [clue.text for clue in parse(condition).clues(finding.scope) if clue.pattern]
                likest = _likest_line(finding.scope[names[0]], condition) or "(nothing)"
                yield Normal(case.id, "; ".join(shown) or f"{names[0]}: {likest}")


def branch_cases(workspace: Workspace, skill: Skill, version: Version, branch: Branch) -> BranchCases:
    """Among the cases that the version was learned from or gated on, and those that a night would take now."""
    window = Window(now(), workspace.settings.gate.window_days)
    latest = select(workspace, window)
    ids = dict.fromkeys([*latest.window, *latest.older, *version.judged, *version.shaping])
    alone, behind, others = Dispatcher([replace(skill, records=None)]), [], []
    for case in load(workspace, list(ids), window):
        for attempt in case.replay(alone).attempts.values():
            if found := _finding(attempt, branch.key, case):
                agrees, shaped = is_true(found.conclusion, case.truths), case.id in version.shaping
                behind.append(Behind(case.id, agrees, found.conclusion, case.truth, shaped, evidence_of([found])))
            elif all(truth["cause"] != branch.cause for truth in case.truths):
                others.append(case)
    normal = (
        next(_normal(condition, _denying(skill, branch, condition), others), None)
        for condition in (*branch.signs, *branch.checks)
    )
    return BranchCases(sorted(behind, key=lambda each: each.agrees), list(dict.fromkeys(filter(None, normal))))
