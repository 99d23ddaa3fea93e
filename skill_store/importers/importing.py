"""Storing what the readers yield: redacted, in batches, and with every refusal reported."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from skill_store.cases.model import Case
from skill_store.cases.rows import Rows, case_rows
from skill_store.concurrency.workers import ALONE, Workers
from skill_store.errors import SkillwayError
from skill_store.importers.admission import Admission
from skill_store.importers.events import Transcript
from skill_store.importers.formats import TASK_BYTES, Item, cases_of, in_tasks
from skill_store.importers.growth import continued
from skill_store.importers.records import Problem
from skill_store.privacy.cases import redacted
from skill_store.privacy.earlier import spell_as_stored
from skill_store.privacy.redaction import Redactor
from skill_store.settings import RedactionSettings
from skill_store.tools.drafting import ToolsMet
from skill_store.workspace import Workspace

BATCH_CASES = 5_000
BATCH_BYTES = 16 * 2**20


@dataclass
class Imported:
    cases: int = 0
    calls: int = 0
    new: int = 0
    labelled: int = 0
    judged: int = 0
    """Cases with a verdict of any kind."""
    replayable: int = 0
    no_question: int = 0
    tools: ToolsMet = field(default_factory=ToolsMet)
    calls_without_output: int = 0
    unknown_fields: Counter[str] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)


class _Ready(NamedTuple):
    place: str
    id: str
    rows: Rows
    counts: dict[str, int]
    log: Case | None
    """The case, if it is a conversation whose run has no id: an earlier state of that may be stored."""


def _prepare(key: bytes, settings: RedactionSettings, task: list[bytes]) -> tuple[list[_Ready], Imported]:
    """The rows of these cases, and what was noticed on the way."""
    ready, noticed = [], Imported()
    for item in cases_of(task):
        if isinstance(item, Problem):
            noticed.problems.append(item)
            continue
        place, case = item
        try:
            rows = case_rows(redacted(case, Redactor(key, settings, case.pseudonyms)))
        except (ValueError, SkillwayError) as error:
            noticed.problems.append(Problem(place, f"cannot be stored: {error}"))
            continue
        calls = list(case.calls())
        noticed.unknown_fields.update(list(case.model_extra or ()))
        noticed.tools.note((str(step.tool), step.args) for step in calls)
        counts = {
            "calls": len(calls),
            "calls_without_output": sum(not step.answered and not step.error for step in calls),
            "labelled": bool(case.truth),
            "no_question": not case.question,
            "judged": bool(case.expert or any(run.verdict for run in case.runs)),
            "replayable": bool(case.recorded) or any(step.answered for step in calls),
        }
        is_log = isinstance(case, Transcript) and not case.runs[0].id
        ready.append(_Ready(place, case.id, rows, counts, case if is_log else None))
    return ready, noticed


def store_cases(
    workspace: Workspace,
    items: Iterable[Item],
    progress: Callable[[int], None] = lambda _: None,
    workers: Workers = ALONE,
    agent: str | None = None,
) -> Imported:
    """`agent` is the name of the token that sent them, unless a reviewer or the operator did."""
    summary, batch, size = Imported(), list[_Ready](), 0
    logs: set[str] = set()
    prepare = partial(_prepare, workspace.key, workspace.settings.redaction)
    # The workers go on with the next batch while this one is stored.
    for ready, noticed in workers.map(prepare, in_tasks(items), ahead=BATCH_BYTES // TASK_BYTES):
        summary.problems += noticed.problems
        summary.unknown_fields += noticed.unknown_fields
        summary.tools.note(noticed.tools.always.items())
        batch += ready
        rows = (row for each in ready for table in each.rows.values() for row in table)
        size += sum(len(row.get("body") or row.get("block") or "") for row in rows)
        if len(batch) >= BATCH_CASES or size >= BATCH_BYTES:
            _flush(workspace, _with_growth(workspace, batch, logs), summary, agent)
            progress(summary.cases)
            batch, size = [], 0
    _flush(workspace, _with_growth(workspace, batch, logs), summary, agent)
    workspace.store.drain()
    return summary


def _with_growth(workspace: Workspace, batch: list[_Ready], taken: set[str]) -> list[_Ready]:
    """The batch, with each log that has grown aimed at its stored run. Adds the logs' case ids to `taken`."""
    logs = [each.log for each in batch if each.log]
    taken.update(log.id for log in logs)
    grown = {id(log) for log in continued(workspace.store, logs, taken)}
    taken.update(log.id for log in logs)
    for place, each in enumerate(batch):
        if each.log and id(each.log) in grown:
            rows = case_rows(each.log)
            for row in rows["steps"]:
                row["rebuilt"] = True  # a call may have had no output yet
            batch[place] = each._replace(id=each.log.id, rows=rows)
    return batch


def _flush(workspace: Workspace, batch: list[_Ready], summary: Imported, agent: str | None) -> None:
    """Append a batch, less any case that contradicts what is stored under its id."""
    if not batch:
        return
    admission, entries = Admission(workspace.store, [each.id for each in batch], agent), []
    spell_as_stored(workspace.store, [(each.id, each.rows) for each in batch if not admission.is_new(each.id)])
    for place, case_id, rows, counts, _ in batch:
        is_new = admission.is_new(case_id)
        try:
            if admitted := admission.admit(case_id, rows):
                entries.append((case_id, admitted))
        except SkillwayError as error:
            summary.problems.append(Problem(place, str(error)))
            continue
        summary.new += is_new
        summary.cases += 1
        for name, count in counts.items():
            setattr(summary, name, getattr(summary, name) + count)
    workspace.inbox.append(entries)
