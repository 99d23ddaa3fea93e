"""Storing what the readers yield: redacted, in batches, and with every refusal reported."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from skill_store.cases.model import Case
from skill_store.cases.rows import Rows, case_rows
from skill_store.cases.schema import LISTED
from skill_store.concurrency.workers import ALONE, Workers
from skill_store.errors import SkillwayError
from skill_store.importers.formats import TASK_BYTES, Item, cases_of, in_tasks
from skill_store.importers.records import Problem
from skill_store.privacy.redaction import Redactor
from skill_store.settings import RedactionSettings
from skill_store.tools.drafting import ToolsMet
from skill_store.workspace import Workspace

BATCH_CASES = 5_000
BATCH_BYTES = 16 * 2**20
_STRUCTURE = frozenset({"id", "run", "tool", "time", "status", "verdict", "kind", "source", "path", "skill", "version"})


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


def redacted(case: Case, redactor: Redactor) -> Case:
    """The case with its content redacted. Ids, times and tool names are left, since rows are found by them."""
    records = [case, *case.runs, *case.verdicts, *case.recorded, *(step for run in case.runs for step in run.steps)]
    fields = [
        (holder, name)
        for record in records
        for holder in (record.__dict__, record.model_extra or {})
        for name, value in holder.items()
        if value and name not in _STRUCTURE and name not in ("runs", "steps", "recorded", "verdicts", "pseudonyms")
    ]
    content = [{name: holder[name]} for holder, name in fields]
    clean = redactor.redact(content)
    if clean is not content:
        for (holder, name), value in zip(fields, clean, strict=True):
            (holder[name],) = value.values()
        case.pseudonyms = sorted(redactor.pseudonyms)
    return case


class _Ready(NamedTuple):
    place: str
    id: str
    rows: Rows
    counts: dict[str, int]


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
        ready.append(_Ready(place, case.id, rows, counts))
    return ready, noticed


def store_cases(
    workspace: Workspace,
    items: Iterable[Item],
    progress: Callable[[int], None] = lambda _: None,
    workers: Workers = ALONE,
) -> Imported:
    summary, batch, size = Imported(), list[_Ready](), 0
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
            _flush(workspace, batch, summary)
            progress(summary.cases)
            batch, size = [], 0
    _flush(workspace, batch, summary)
    workspace.store.drain()
    return summary


def _flush(workspace: Workspace, batch: list[_Ready], summary: Imported) -> None:
    """Append a batch, less any case that contradicts what is stored under its id."""
    if not batch:
        return
    listed = f"tenant = $1 AND case_id IN ({LISTED})"
    with workspace.store.reading() as query:
        sql = f"SELECT case_id, 'the question' AS part, question AS content, seq FROM store.cases WHERE {listed}"
        if stored := query(sql, workspace.tenant, json.dumps([each.id for each in batch])):
            stored += query(
                f"""SELECT case_id, format('step {{}} of run {{}}', n + 1, run_id) AS part, hash AS content
                    FROM store.steps WHERE {listed} AND seq >= $3""",
                *(workspace.tenant, json.dumps([row["case_id"] for row in stored]), min(row["seq"] for row in stored)),
            )
    known = {(row["case_id"], row["part"]): row["content"] for row in stored}
    entries = []
    for place, case_id, rows, counts in batch:
        parts = {(case_id, "the question"): rows["cases"][0]["question"]}
        parts |= {(case_id, f"step {row['n'] + 1} of run {row['run_id']}"): row["hash"] for row in rows["steps"]}
        if differs := next((key[1] for key, content in parts.items() if known.get(key, content) != content), None):
            cause = f"case {case_id!r} is already stored, and {differs} differs. Give this one another id."
            summary.problems.append(Problem(place, cause))
            continue
        summary.new += (case_id, "the question") not in known
        known |= parts
        entries.append((case_id, rows))
        summary.cases += 1
        for name, count in counts.items():
            setattr(summary, name, getattr(summary, name) + count)
    workspace.inbox.append(entries)
