"""Replaying cases from a file, which are redacted in memory as stored ones are on disk."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from replay.agreement import outcome
from replay.notes import plain_reason
from replay.recorded import RecordedTools, Recording
from skill_store.concurrency.workers import Workers
from skill_store.errors import SkillwayError
from skill_store.importers.formats import Reader, cases_of, in_tasks
from skill_store.importers.records import Problem
from skill_store.privacy.redaction import Redactor
from skill_store.settings import RedactionSettings
from skill_store.story.dispatch import Dispatcher
from skill_store.tools.actions import Actions
from skill_store.tools.calls import Call
from skill_store.workspace import Workspace


class _Redacting:
    """Stories see redacted values, and the record is asked in real ones, as a live tool would be."""

    def __init__(self, tools: RecordedTools, redactor: Redactor) -> None:
        self._tools, self._redactor = tools, redactor
        self.writes = tools.writes

    def key(self, call: Call) -> Hashable:
        return self._tools.key(call)

    def answer(self, equivalents: Sequence[Call]) -> tuple[Call, Any]:
        real = [Call(call.tool, self._redactor.restore(call.args)) for call in equivalents]
        call, output = self._tools.answer(real)
        return equivalents[real.index(call)], self._redactor.redact_output(output)


def replay_row(recording: Recording, dispatcher: Dispatcher, redactor: Redactor | None = None) -> dict[str, Any]:
    """One line of `replay --json`. A case that is not yet redacted needs a `redactor`."""
    if redactor:
        asked = recording.question
        text, inputs, later = redactor.redact([asked.text, asked.inputs, list(asked.later)])
        question = replace(asked, text=text, inputs=inputs, later=tuple(later), doubt=redactor.doubt)
        answer = dispatcher.answer(question, _Redacting(RecordedTools(recording), redactor))
        answer.conclusion, answer.also = redactor.restore([answer.conclusion, answer.also])
        answer.calls = [Call(call.tool, redactor.restore(call.args)) for call in answer.calls]
    else:
        answer = recording.replay(dispatcher)
    return {
        "id": recording.id,
        "outcome": outcome(answer, recording.truths),
        "skill": answer.skill and answer.skill.name,
        "conclusion": answer.conclusion,
        "also": answer.also,
        "calls": [{"tool": call.tool, "args": recording.spelled(call)} for call in answer.calls],
        "confidence": answer.record.confidence if answer.record else None,
        "agree": answer.record.agree if answer.record else None,
        "disagree": answer.record.disagree if answer.record else None,
        "reason": plain_reason(answer),
        "probation": any(each.record.probation for each in answer.kept),
        "sections": [each.finding.branch.section for each in answer.kept],
        "expert": recording.truth,
    }


def _replay_records(
    dispatcher: Dispatcher, actions: Actions, key: bytes, settings: RedactionSettings, task: list[bytes]
) -> list[dict[str, Any] | Problem]:
    rows: list[dict[str, Any] | Problem] = []
    for item in cases_of(task):
        if isinstance(item, Problem):
            return [*rows, item]
        rows.append(replay_row(Recording(item[1], actions), dispatcher, Redactor(key, settings, item[1].pseudonyms)))
    return rows


def replay_file(path: Path, dispatcher: Dispatcher, workspace: Workspace, workers: Workers) -> Iterator[dict[str, Any]]:
    """A row for each case, up to the first that cannot be read."""
    task = partial(_replay_records, dispatcher, workspace.actions, workspace.key, workspace.settings.redaction)
    for row in chain.from_iterable(workers.map(task, in_tasks(Reader().read([path])))):
        if isinstance(row, Problem):
            raise SkillwayError(str(row))
        yield row
