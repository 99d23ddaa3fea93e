"""A case as the rows that the inbox carries and DuckDB keeps, and back.

Every row has a key made from its content, so storing it twice changes nothing.
"""

import base64
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from compression import zstd
from datetime import datetime
from typing import Any

from pydantic_core import from_json, to_json

from skill_store.cases.model import Case, Run, Step, Verdict, digest
from skill_store.cases.schema import COUNTS
from skill_store.text.times import now, stamp
from skill_store.tools.calls import parsed

_TIMEOUT = re.compile(r"(?i)no answer within|timed? ?out")
_JSON = re.compile(r'\s*(\{\s*"|\[\s*[{"])')
Row = dict[str, Any]
Rows = dict[str, list[Row]]
"""By table."""
Stored = dict[str, list[Any]]
"""One case's rows as DuckDB gives them back: by table, and in the order of `lookup.SELECT`."""


def _text(value: Any) -> str:
    return to_json(value).decode()


def pack(calls: list[Any]) -> str:
    """One case's recorded calls, compressed together: they resemble each other more than they repeat."""
    return base64.b64encode(zstd.compress(to_json(calls))).decode()


def unpack(block: bytes) -> list[Any]:
    calls: list[Any] = from_json(zstd.decompress(block))
    return calls


def link(previous: str, step: dict[str, Any]) -> str:
    """A step's hash covers the one before it, so a step that is lost or altered shows."""
    return digest([previous, step])[:32]


def step_rows(run_id: str, steps: Iterable[Step], first: int = 0, head: str = "") -> list[Row]:
    rows = []
    for n, step in enumerate(steps, first):
        data = step.data()
        head = link(head, data)
        rows.append({"run_id": run_id, "n": n, "hash": head, "body": _text(data)})
    return rows


def _counts(steps: Sequence[Step]) -> Row:
    """What the metrics sum over, so that they need not read every step."""
    counts: Row = dict.fromkeys(COUNTS, 0)
    failed = []
    for step in steps:
        counts["tokens"] += min(step.tokens or 0, 2**40)
        counts["asks"] += step.asks_for is not None
        if not step.tool or step.refused:
            continue
        counts["calls"] += 1
        counts["retries"] += bool(step.instead_of) or (step.tool, step.args) in failed
        if step.error:
            failed.append((step.tool, step.args))
            counts["timeouts"] += bool(_TIMEOUT.search(str(step.error)))
        elif step.answered:
            counts["answered"] += 1
            counts["unparsed"] += (
                isinstance(step.output, str) and bool(_JSON.match(step.output)) and parsed(step.output) is step.output
            )
            if (
                step.layer == "knowledge"
                and isinstance(step.output, dict)
                and type(step.output.get("confidence")) is float
            ):
                counts["searches"] += 1
                counts["hits"] += not step.output.get("failed")
                counts.setdefault("first_score", step.output["confidence"])
    return {"first_score": None, **counts, "failed": len(failed)}


def run_row(run: Run, length: int, head: str) -> Row:
    header = run.data(exclude={"id", "steps", "verdict", "rating"})
    row = {
        "run_id": run.id,
        "status": run.status,
        "length": length,
        "head": head,
        "body": _text(header),
        "path": run.path,
    }
    return {**row, "conclusion": _text(run.conclusion) if run.conclusion else None, **_counts(run.steps)}


def verdict_row(verdict: Verdict) -> Row:
    return {
        "key": digest(verdict.model_dump(mode="json"))[:24],
        "kind": verdict.kind,
        "run_id": verdict.run,
        "value": _text(verdict.value),
        "source": verdict.source,
        "author": verdict.author,
        "time": verdict.time and stamp(verdict.time),
        "cause": verdict.value["cause"] if isinstance(verdict.value, dict) else None,
    }


def case_row(case: Case) -> Row:
    fields = {"inputs", "also", "also_in_prose", "attributes", "remedy", "pseudonyms"}
    body = case.data(include={*fields, *(case.model_extra or ())})
    when = {"time": stamp(case.time or now()), "dated": bool(case.time)}
    return {**when, "question": case.question, "body": _text(body), "merged_into": None}


def case_rows(case: Case) -> Rows:
    rows: Rows = defaultdict(list, cases=[case_row(case)])
    stated = [Verdict(kind="expert", value=case.expert, time=case.labelled_at)] if case.expert else []
    alike: Counter[str] = Counter()
    for run in case.runs:
        steps = step_rows("", run.steps)
        head = steps[-1]["hash"] if steps else ""
        if not (run_id := run.id):
            alike[head] += 1
            run_id = digest([head, alike[head]])[:12]
        rows["steps"] += [{**row, "run_id": run_id} for row in steps]
        rows["runs"].append({**run_row(run, len(steps), head), "run_id": run_id})
        if run.verdict:
            stated.append(Verdict(kind="run", value=run.verdict, run=run_id, time=case.labelled_at))
        if run.rating:
            stated.append(Verdict(kind="rating", value=run.rating, run=run_id, author=run.sent_by))
    # A verdict that names no run is on the last, whose id may have been unknown until now.
    on_last = {"run": rows["runs"][-1]["run_id"]} if case.runs else {}
    history = [each if each.run or each.kind == "expert" else each.model_copy(update=on_last) for each in case.verdicts]
    # An export holds the history of verdicts beside the latest of each; only an edited one is news.
    latest = {(verdict.kind, verdict.run): verdict for verdict in history}
    news = []
    for verdict in stated:
        if not (known := latest.get((verdict.kind, verdict.run))):
            news.append(verdict)
        elif known.value != verdict.value:
            news.append(verdict.model_copy(update={"time": known.time}))
    rows["verdicts"] = [verdict_row(verdict) for verdict in [*history, *news]]
    if case.recorded:
        rows["recorded"] = [{"calls": len(case.recorded), "block": pack(case.data(include={"recorded"})["recorded"])}]
    return rows


def assemble(case_id: str, rows: Stored, as_of: datetime | None) -> Case:
    """The case as it stood at `as_of`."""
    time, question, body = rows["cases"][0]
    runs = {run_id: {"id": run_id, **from_json(header), "steps": []} for run_id, header in rows["runs"]}
    for run_id, step in rows["steps"]:
        runs.setdefault(run_id, {"id": run_id, "status": "interrupted", "steps": []})["steps"].append(from_json(step))
    data = {"id": case_id, "time": time, "question": question, **from_json(body), "runs": list(runs.values())}
    verdicts = [
        Verdict(kind=kind, run=run_id, value=from_json(value), source=source, author=author, time=when)
        for kind, run_id, value, source, author, when in rows["verdicts"]
    ]
    data["verdicts"] = [verdict for verdict in verdicts if not (as_of and verdict.time and verdict.time > as_of)]
    for verdict in data["verdicts"]:
        if verdict.kind == "expert":
            data.update(expert=verdict.value, labelled_at=verdict.time)
        elif verdict.run in runs:
            runs[verdict.run]["verdict" if verdict.kind == "run" else "rating"] = verdict.value
            if verdict.kind == "run" and not data.get("expert"):
                data["labelled_at"] = verdict.time
    for (block,) in rows["recorded"]:
        data["recorded"] = unpack(block)
    return Case.model_validate(data)
