"""A case as an auditor reads it: each run's steps in order, with the lines that a conclusion rested on marked."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from replay.audit.runs import Audit, audit_case
from replay.gate.submit import dispatcher
from replay.recorded import Recording
from skill_store.cases.model import Case, Run, Step
from skill_store.errors import SkillwayError
from skill_store.story.dispatch import Answer, Dispatcher
from skill_store.story.evidence import evidence, marks
from skill_store.workspace import Workspace


@dataclass(frozen=True)
class Moment:
    """A step, in its place in the whole case."""

    number: int
    step: Step
    is_evidence: Callable[[str], object] | None
    """For a line of its output, whether Highway's conclusion rests on it."""
    cited: bool
    """Whether ATV said that its conclusion rests on this step."""


@dataclass(frozen=True)
class Timeline:
    case: Case
    runs: list[tuple[Run, Audit, list[Moment]]]
    recorded: list[Moment]
    """The calls that are in no run."""
    answer: Answer
    """What Highway makes of the case."""
    evidence: list[str]


def _skills(workspace: Workspace, case: Case) -> Dispatcher:
    """The version that answered the case, if one did; or else today's catalog."""
    for run in reversed(case.runs):
        if run.skill and run.version:
            try:
                return Dispatcher(
                    [replace(workspace.catalog.stored(workspace.catalog.version(run.skill, run.version)), records=None)]
                )
            except SkillwayError:
                break
    return dispatcher(workspace.catalog, workspace.settings)


def timeline(workspace: Workspace, case: Case) -> Timeline:
    audits, recording = audit_case(workspace, case), Recording(case, workspace.actions)
    answer = recording.replay(_skills(workspace, case))
    marked = {
        recording.actions.key(call.tool, call.args): test
        for call, test in (marks(answer.attempt) if answer.attempt else ())
    }
    cited = {number for run in case.runs for step in run.steps for number in step.rests_on or ()}
    runs, before = [], 0
    for run in case.runs:
        moments = [
            Moment(number, step, marked.get(recording.actions.key(step.tool or "", step.args)), number in cited)
            for number, step in enumerate(run.steps, before + 1)
        ]
        runs.append((run, audits[str(run.id)], moments))
        before += len(run.steps)
    recorded = [
        Moment(number, step, marked.get(recording.actions.key(step.tool or "", step.args)), False)
        for number, step in enumerate(case.recorded, 1)
    ]
    return Timeline(case, runs, recorded, answer, evidence(answer.attempt) if answer.attempt else [])
