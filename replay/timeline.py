"""A case as an auditor reads it: each run's steps in order, with the lines that a conclusion rested on marked."""

import json
from dataclasses import dataclass, replace
from typing import Any

from replay.audit import Audit, audit_case
from replay.recorded import Recording
from replay.submit import dispatcher
from skill_store.cases.model import Case, Run, Step
from skill_store.errors import SkillwayError
from skill_store.story.dispatch import Answer, Dispatcher
from skill_store.story.evidence import evidence, marks
from skill_store.tools.calls import Call, parsed
from skill_store.workspace import Workspace

MAX_LINES = 400


@dataclass(frozen=True)
class Entry:
    number: int
    step: Step
    notes: dict[str, Any]
    call: str
    lines: list[tuple[str, bool]]
    """The output, and whether each line is evidence."""
    more_lines: int
    passages: list[dict[str, Any]]
    cited: bool


@dataclass(frozen=True)
class Timeline:
    case: Case
    runs: list[tuple[Run, Audit, list[Entry]]]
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
    cited = {
        n
        for step in (step for run in case.runs for step in run.steps)
        if isinstance(rests := (step.model_extra or {}).get("rests_on"), list)
        for n in rests
        if isinstance(n, int)
    }
    runs, before = [], 0
    for run in case.runs:
        entries = []
        for number, step in enumerate(run.steps, before + 1):
            output = parsed(step.output)
            text = (
                output
                if isinstance(output, str)
                else json.dumps(output, indent=2, ensure_ascii=False)
                if step.answered
                else ""
            )
            is_evidence = marked.get(recording.actions.key(step.tool, step.args)) if step.tool else None
            lines = [(line[:2000], bool(is_evidence and is_evidence(line))) for line in text.splitlines()]
            notes = step.model_extra or {}
            found = (
                output.get("passages") or output.get("places")
                if notes.get("layer") and isinstance(output, dict)
                else None
            )
            shown = [line for place, line in enumerate(lines) if place < MAX_LINES or line[1]]
            passages = [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []
            entries.append(
                Entry(
                    number,
                    step,
                    notes,
                    str(Call(step.tool, step.args)) if step.tool else "",
                    shown,
                    len(lines) - len(shown),
                    passages,
                    number in cited,
                )
            )
        runs.append((run, audits[str(run.id)], entries))
        before += len(run.steps)
    return Timeline(case, runs, answer, evidence(answer.attempt) if answer.attempt else [])
