"""What verdicts make of a branch on probation.

It is proved as any branch of a person's is, once `gate.minimum` cases of its own agree, and withdrawn as any other is.
A runbook names its sections, and not the team's causes. So a section is scored under the name that the verdicts give
its cases, and stays on probation until a person has approved that name.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from replay.gate.records import Marks, record_of
from replay.gate.verdict import Count, counted
from replay.recorded import RecordedTools, Recording
from skill_store.catalog.catalog import Catalog
from skill_store.settings import GateSettings
from skill_store.story import views
from skill_store.story.dispatch import Dispatcher
from skill_store.story.language import Branch
from skill_store.story.record import Record, confidence
from skill_store.story.skill import Skill
from skill_store.text.times import stamp
from skill_store.text.words import says_all_clear
from skill_store.tools.calls import Call, Unrecorded, parsed
from skill_store.workspace import Workspace

_JUDGED_WRONG = """SELECT skill, version, runs.conclusion->>'cause' AS said, count(DISTINCT case_id) AS cases
    FROM runs JOIN cases ON cases.id = case_id
    WHERE verdict = 'wrong' AND path = 'highway' AND cause IS NULL AND list_contains(?, skill) GROUP BY ALL"""


class _AnyLog(RecordedTools):
    """People seldom typed the runbook's own command. For one that they did not, any log that they read stands in."""

    def answer(self, equivalents: Sequence[Call]) -> tuple[Call, Any]:
        try:
            return super().answer(equivalents)
        except Unrecorded:
            case = self._recording
            outputs = (parsed(step.output) for (writes, _), step in case.steps.items() if not writes and step.answered)
            events = sorted({event for output in outputs for event in views.events(output, case.question.time)})
            if not events:
                raise
            return equivalents[0], "\n".join(f"{stamp(time)} {' '.join(text.split())}" for time, text in events)


def cause_of(branch: Branch) -> str:
    return branch.cause


def _judged_wrong(case: Recording, skill: Skill, branch: Branch) -> bool:
    runs = (run for run in case.case.runs if run.skill == skill.name and run.verdict == "wrong" and not run.also)
    return any(isinstance(run.conclusion, dict) and run.conclusion["cause"] == cause_of(branch) for run in runs)


def names_in_verdicts(skill: Skill, cases: Sequence[Recording]) -> dict[str, str]:
    """By key, for each section whose own name no expert uses: the commonest cause of its cases.

    One cause names one section, and a fault is never named for a false alarm. The stand-in logs name, and never prove.
    """
    labelled = [case for case in reversed(cases) if isinstance(case.case.expert, dict)]
    sections = {branch.key: cause_of(branch) for branch in skill.story.branches.values() if branch.section}
    in_use = {truth["cause"] for case in labelled for truth in case.truths}
    alone, votes = Dispatcher([replace(skill, records=None)]), Counter[tuple[str, str]]()
    for case in labelled if set(sections.values()) - in_use else ():
        if len(found := alone.answer(case.question, _AnyLog(case)).kept) == 1 == len(case.truths):
            branch, cause = found[0].finding.branch, case.truths[0]["cause"]
            alike = says_all_clear(cause) == says_all_clear(cause_of(branch))
            if branch.section and cause_of(branch) not in in_use and alike and not _judged_wrong(case, skill, branch):
                votes[branch.key, cause] += 1
    names: dict[str, str] = {}
    for (key, cause), _ in votes.most_common():
        if key not in names and cause not in (*names.values(), *sections.values()):
            names[key] = cause
    return names


def as_called(marks: Marks, called: str | None, skill: Skill, branch: Branch) -> Marks:
    """The marks, with the verdicts' name taken for the section's. The first case gave the name, and is no evidence."""
    named = [
        case
        for case, _ in marks
        if any(truth["cause"] == called for truth in case.truths) and not _judged_wrong(case, skill, branch)
    ]
    return [
        (case, mark._replace(agrees=mark.agrees or case in named)) for case, mark in marks if case not in named[-1:]
    ]


def _has_gone_wrong(count: Count, threshold: float) -> bool:
    return count.disagree > 1 and not count.above(threshold)


def reviewed(known: Record, marks: Marks, called: str | None, settings: GateSettings) -> Record:
    """The record of a branch that was on probation, from all its cases. One that leaves it must still bear strain."""
    count = counted([[mark] for _, mark in marks], settings.threshold)
    count = Count(count.agree, count.disagree + known.refuted)
    record = replace(record_of(count, marks), called=called, refuted=known.refuted)
    if _has_gone_wrong(count, settings.threshold):
        return replace(record, confidence=0)
    checked = any(mark.agrees and not mark.unchecked for _, mark in marks)
    proved = count.agree >= settings.minimum and count.above(settings.threshold) and checked and not called
    return replace(record, probation=not proved)


def changes(skill: Skill, records: Mapping[str, Record]) -> Iterator[str]:
    """For the night's report: each branch that has left probation, or was named."""
    for branch in skill.story.branches.values():
        was, record = (skill.records or {}).get(branch.key, Record()), records.get(branch.key, Record())
        if was.probation and record.proved:
            yield f"{skill.name}: {cause_of(branch)} is proved ({record.counts}), and leaves probation."
        elif was.probation and not record.confidence:
            yield f"{skill.name}: {cause_of(branch)} is withdrawn ({record.counts}), and now hands over."
        elif record.called and record.called != was.called:
            yield f"{skill.name}: your verdicts call {cause_of(branch)} {record.called}."


def count_wrong_answers(workspace: Workspace, actor: str) -> list[str]:
    """A case whose answer was judged wrong has no cause, so no night replays it. It still counts against probation."""
    catalog, notes = workspace.catalog, list[str]()
    skills = [skill for skill in catalog.active() if skill.on_probation]
    rows = workspace.store.query(_JUDGED_WRONG, [skill.name for skill in skills]) if skills else []
    for skill in skills:
        wrong, records = (
            _by_key(catalog, [row for row in rows if row["skill"] == skill.name]),
            dict(skill.records or {}),
        )
        for key, record in records.items():
            if record.probation and wrong[key] != record.refuted:
                count = Count(record.agree, record.disagree - record.refuted + wrong[key])
                stays = not _has_gone_wrong(count, workspace.settings.gate.threshold)
                records[key] = replace(
                    record,
                    disagree=count.disagree,
                    refuted=wrong[key],
                    confidence=confidence(*count) if stays else 0,
                    probation=stays,
                )
        notes += changes(skill, records)
        catalog.rescore(skill, records, actor)
    return notes


def _by_key(catalog: Catalog, rows: list[dict[str, Any]]) -> Counter[str]:
    """An answer counts against the branch of the version that gave it, so a mended branch starts afresh."""
    wrong = Counter[str]()
    for row in rows:
        if any(version.digest == row["version"] for version in catalog.versions(row["skill"])):
            branches = catalog.skill(row["skill"], row["version"]).story.branches.values()
            wrong.update({branch.key: row["cases"] for branch in branches if cause_of(branch) == row["said"]})
    return wrong
