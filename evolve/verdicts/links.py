"""Links from traces to tickets, and their undoing.

A ticket's first trace is its case, and takes the sheet's verdict and a copy of each other trace. Those stay stored as
they were, hidden by `merged_into`, so a link can be undone.
"""

import base64
import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from duckdb import DuckDBPyConnection

from skill_store.cases.labels import copy_id
from skill_store.cases.model import Case, Step, Verdict
from skill_store.cases.rows import Row, Rows, case_row, case_rows, pack, verdict_row
from skill_store.cases.store import Store
from skill_store.errors import NotFound
from skill_store.text.times import now, stamp
from skill_store.workspace import Workspace

SHEET = "sheet"
COPIED = "link"
"""The source of a label that came with a linked trace."""
_DERIVED = (SHEET, "vocabulary")
# A workspace may hold links from before they were recorded. Their tickets are unknown.
_LINKS = f"""
    WITH made AS (SELECT case_id FROM store.cases WHERE tenant = $1 AND merged_into NOT NULL
                  UNION SELECT merged_into FROM store.cases WHERE tenant = $1 AND merged_into NOT NULL
                  UNION SELECT case_id FROM store.verdicts WHERE tenant = $1 AND source = '{SHEET}'),
         recorded AS (FROM store.links WHERE tenant = $1),
         every AS (FROM recorded UNION ALL BY NAME
                   SELECT case_id, '' AS ticket, true AS linked
                   FROM made ANTI JOIN (FROM recorded WHERE linked) USING (case_id))
    SELECT case_id AS "case", ticket, linked, remedy, author, every.time, coalesce(merged_into, case_id) AS main
    FROM every JOIN (FROM store.cases WHERE tenant = $1) cases USING (case_id)
    ORDER BY ticket, main, merged_into NOT NULL, cases.time, case_id"""


@dataclass(frozen=True)
class Link:
    case: str
    ticket: str
    linked: bool = True
    """False once it is undone, which keeps the next sheet from making it again."""
    remedy: str | None = None
    """The trace's own, before the sheet's."""
    author: str | None = None
    time: datetime | None = None
    main: str = ""
    """The ticket's case."""

    def row(self, author: str) -> Row:
        fields = {name: getattr(self, name) for name in ("ticket", "linked", "remedy")}
        return fields | {"author": author, "time": stamp(now())}


def links(store: Store) -> list[Link]:
    rows = store.query(_LINKS, store.tenant)
    return [Link(**row | {"time": row["time"] and row["time"].replace(tzinfo=UTC)}) for row in rows]


def own_labels(case: Case) -> list[Verdict]:
    """The conclusions that it has from elsewhere than a sheet."""
    own = [each for each in case.verdicts if each.kind == "expert" and each.source not in _DERIVED]
    return own if own and own[-1].value else []


def _copy_of(part: Case, main: Case, others: Collection[str]) -> Rows:
    """A trace's runs, as runs of the ticket's case. Its question becomes their first turn."""
    judged = {run.id for run in main.runs if run.verdict}
    own = [run for run in part.runs if str(run.id).rpartition("/")[0] not in others]
    runs = [
        run.model_copy(update={"id": copy_id(part.id, run.id), "steps": [Step(user=part.question), *run.steps]})
        for run in own
        if copy_id(part.id, run.id) not in judged
    ]
    verdicts = [each.model_copy(update={"run": copy_id(part.id, each.run)}) for each in part.verdicts if each.run]
    verdicts = [each for each in verdicts if each.run in {run.id for run in runs}]
    if not own_labels(main):
        for label in own_labels(part)[-1:]:  # dated so that it outranks what a sheet has said
            time = max(filter(None, (label.time, part.time, main.labelled_at)))
            verdicts.append(label.model_copy(update={"source": COPIED, "time": time}))
    recorded = [step.model_copy(update={"trace": part.id}) for step in part.recorded]
    copy = Case(id=main.id, question=main.question, time=main.time, runs=runs, recorded=recorded, verdicts=verdicts)
    rows = case_rows(copy)
    for row in rows["steps"]:
        row["rebuilt"] = True  # the trace may have grown since it was last copied
    return rows


def linking(
    workspace: Workspace, cases: Sequence[Case], verdict: Verdict | None, remedy: str | None
) -> Iterator[tuple[str, Rows]]:
    """The entries that make these traces one case, the first. A label that one of them has outranks the sheet's."""
    main, *parts = cases
    for part in parts:
        yield main.id, _copy_of(part, main, {case.id for case in cases})
        yield part.id, {"cases": [case_row(part) | {"merged_into": main.id}]}
    redactor = workspace.redactor({name for case in cases for name in case.pseudonyms})
    said, remedy = redactor.redact([verdict and verdict.value, remedy])
    main.pseudonyms = sorted(redactor.pseudonyms)
    is_labelled = any(map(own_labels, cases))
    if remedy and not (is_labelled and main.remedy):
        main.remedy = remedy
    yield main.id, {"cases": [case_row(main)]}
    last = _from_sheet(main)
    if verdict and not is_labelled and not (last and (last.value, last.time) == (said, verdict.time)):
        yield main.id, {"verdicts": [verdict_row(verdict.model_copy(update={"value": said}))]}


def _from_sheet(case: Case) -> Verdict | None:
    return next((each for each in reversed(case.verdicts) if each.source == SHEET), None)


def _judged_since(main: Case, part: Case) -> list[Row]:
    """What people said of a trace's runs while they were the ticket's."""
    originals = {copy_id(part.id, run.id): run.id for run in part.runs}
    said = (each for each in main.verdicts if each.run in originals and each.source == "person")
    return [verdict_row(each.model_copy(update={"run": originals[str(each.run)]})) for each in said]


def _own_recorded(main: Case, parts: Sequence[Case]) -> list[Step]:
    """Copies are marked with their trace, unless they are from before links were recorded."""
    marked, ids = {getattr(step, "trace", None) for step in main.recorded}, {part.id for part in parts}
    unmarked = [step for part in parts if part.id not in marked for step in part.recorded]
    return [step for step in main.recorded if getattr(step, "trace", None) not in ids and step not in unmarked]


def _own_remedy(main: Case, link: Link) -> str | None:
    labels = (each for each in own_labels(main) if each.source != COPIED)
    is_labelled_since = any(not link.time or (each.time or link.time) > link.time for each in labels)
    return main.remedy if is_labelled_since else link.remedy


def _take_apart(db: DuckDBPyConnection, tenant: str, cases: Sequence[Case], link: Link) -> None:
    """Remove from a ticket's case all that linking put there, and show its other traces again."""
    main, *parts = cases

    def change(statement: str, *values: object, case: Case = main) -> None:
        db.execute(f"{statement} AND tenant = ? AND case_id = ?", [*values, tenant, case.id])

    for part in parts:
        change("UPDATE store.cases SET merged_into = NULL WHERE true", case=part)
        for table in ("runs", "steps", "verdicts"):
            change(f"DELETE FROM store.{table} WHERE starts_with(run_id, ?)", f"{part.id}/")
        for label in (each for each in own_labels(part) if each.source == "person"):  # once copied unmarked
            change("DELETE FROM store.verdicts WHERE key = ?", verdict_row(label)["key"])
    change("DELETE FROM store.verdicts WHERE source IN (?, ?, ?)", *_DERIVED, COPIED)
    if not (calls := [step.data() for step in _own_recorded(main, parts)]):
        change("DELETE FROM store.recorded WHERE true")
    elif len(calls) < len(main.recorded):
        change("UPDATE store.recorded SET calls = ?, block = ? WHERE true", len(calls), base64.b64decode(pack(calls)))
    body = json.loads(case_row(main)["body"]) | {"remedy": _own_remedy(main, link)}
    kept = {name: held for name, held in body.items() if held is not None}
    change("UPDATE store.cases SET body = ? WHERE true", json.dumps(kept))


def unlink(workspace: Workspace, ids: Collection[str], author: str) -> None:
    """Make each of these traces the case that it was. The rest of its ticket's keep the ticket's verdict."""
    store = workspace.store
    standing = [link for link in links(store) if link.linked]
    if unknown := sorted(set(ids) - {link.case for link in standing}):
        raise NotFound(f"Case {unknown[0]!r} is linked to no ticket. `skillway links list` shows those that are.")
    for main_id in {link.main for link in standing if link.case in ids}:
        group = sorted((link for link in standing if link.main == main_id), key=lambda link: link.case != main_id)
        main, *parts = cases = list(store.load(link.case for link in group))
        undone = [replace(link, linked=False) for link in group if link.case in ids]
        workspace.inbox.append(
            [(link.case, {"links": [link.row(author)]}) for link in undone]
            + [(part.id, {"verdicts": _judged_since(main, part)}) for part in parts]
        )
        store.drain()
        with store.open() as db:
            db.begin()
            _take_apart(db, store.tenant, cases, group[0])
            db.commit()
        if rest := list(store.load(link.case for link in group if link.case not in ids)):
            sheets_remedy = main.remedy if main.remedy != _own_remedy(main, group[0]) else None
            workspace.inbox.append(linking(workspace, rest, _from_sheet(main), sheets_remedy))
        for link in undone:
            workspace.catalog.audit(author, "undid a link", f"case {link.case}", None, "to a ticket")
