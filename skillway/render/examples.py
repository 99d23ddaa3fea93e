"""A real example of each branch's evidence. It comes from a stored case, since SKILL.md holds none."""

from dataclasses import replace
from typing import Any

from replay.recorded import Recording
from skill_store.catalog.version import Version
from skill_store.story.dispatch import Dispatcher
from skill_store.story.evidence import evidence_of
from skill_store.story.record import Record
from skill_store.story.skill import Skill
from skill_store.workspace import Workspace


def why_unproved(skill: Skill, version: Version, key: str) -> str | None:
    """None for a branch that is proved, is on probation, or that a person has vouched for."""
    if (record := (skill.records or {}).get(key)) and record.confidence:
        return None
    if record and record.stopped:
        return record.stopped
    said = version.gate.why_unproved.get(key) if version.gate else None
    return said or ("it went wrong on later cases" if record else "no unseen case has proved it")


def branch_examples(workspace: Workspace, skill: Skill) -> list[dict[str, Any]]:
    alone, records = Dispatcher([replace(skill, records=None)]), skill.records or {}
    shown: dict[str, tuple[str, list[str]]] = {}
    for case in workspace.store.load(case for record in records.values() for case in record.cases[:1]):
        attempt = Recording(case, workspace.actions).replay(alone).attempt
        for finding in attempt.findings if attempt else ():
            shown |= {way.branch.key: (case.id, evidence_of([way])) for way in (finding, *finding.again)}
    examples = []
    for branch in skill.story.branches.values():
        record = records.get(branch.key, Record())
        case_id, lines = shown.get(branch.key, (None, []))
        scores: dict[str, Any] = {"agree": record.agree, "disagree": record.disagree, "confidence": record.confidence}
        scores |= {"probation": record.probation}
        examples.append({"key": branch.key, "cause": branch.cause, **scores, "case": case_id, "evidence": lines})
    return examples
