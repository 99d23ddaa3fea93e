"""Moving the inbox into DuckDB.

A batch commits to DuckDB before it leaves the inbox, and storing a row twice changes nothing. So a kill at any
point loses nothing and doubles nothing.
"""

import base64
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from duckdb import DuckDBPyConnection
from pydantic_core import from_json, to_json

from skill_store.cases.model import digest
from skill_store.cases.rows import Row, Rows, pack, unpack
from skill_store.cases.schema import COLUMNS, KEYS
from skill_store.cases.standing import LATER, Standing, standings
from skill_store.storage.inbox import Inbox

_ROWS_PER_ENTRY = 2**20  # a row's seq is its entry's times this, plus its place in the entry


@dataclass
class _Entry:
    seq: int
    tenant: str
    case_id: str
    rows: Rows

    @property
    def from_agent(self) -> bool:
        return any(row.get("from_agent") for row in self.rows.get("cases", ()))


def drain_batch(inbox: Inbox, db: DuckDBPyConnection) -> int:
    """Move the oldest entries, and return the last one's number, or 0 if there was none."""
    if not (entries := list(_batch(inbox))):
        return 0
    tables: dict[str, dict[tuple[Any, ...], Row]] = defaultdict(dict)
    for entry in _apart_from_verdicts(db, entries):
        for table, rows in entry.rows.items():
            for place, row in enumerate(rows):
                row.update(tenant=entry.tenant, case_id=entry.case_id, seq=entry.seq * _ROWS_PER_ENTRY + place)
                _keep(table, tables[table], row)
    db.begin()
    known = _known(db, {key[:2] for keyed in tables.values() for key in keyed})
    for table, keyed in tables.items():
        _store(db, table, keyed, known)
    db.commit()
    last: int = entries[-1].seq
    inbox.clear(last)
    return last


def _batch(inbox: Inbox) -> Iterator[_Entry]:
    """It ends before an agent's entry whose place depends on a verdict in it, so that the verdict is stored first."""
    judged = set()
    for seq, tenant, case_id, body in inbox.oldest():
        entry, case = _Entry(seq, tenant, case_id, from_json(body)), (tenant, case_id.partition(LATER)[0])
        if entry.from_agent and case in judged:
            return
        if any(row["kind"] != "rating" for row in entry.rows.get("verdicts", ())):
            judged.add(case)
        yield entry


def _apart_from_verdicts(db: DuckDBPyConnection, entries: list[_Entry]) -> list[_Entry]:
    """What an agent sent after a verdict that it would inherit becomes a case of its own, unless it is a repeat."""
    unplaced, repeats = [entry for entry in entries if entry.from_agent], set()
    while unplaced:
        stored = {
            tenant: standings(db, tenant, {entry.case_id for entry in unplaced if entry.tenant == tenant})
            for tenant in {entry.tenant for entry in unplaced}
        }
        moved = []
        for entry in unplaced:
            standing = stored[entry.tenant].get(entry.case_id, Standing())
            changed = standing.changed(entry.rows)
            # A batch that is drained a second time finds the verdicts that came after its entries.
            verdicts = [standing.settled, *(standing.judged.get(row["run_id"]) for row in entry.rows.get("runs", ()))]
            if not any(seq is not None and seq < entry.seq * _ROWS_PER_ENTRY for seq in verdicts):
                continue
            if changed or entry.rows.get("recorded"):
                entry.case_id += LATER
                moved.append(entry)
            else:
                repeats.add(entry.seq)
        unplaced = moved
    return [entry for entry in entries if entry.seq not in repeats]


def _known(db: DuckDBPyConnection, cases: set[tuple[str, str]]) -> dict[tuple[str, str], int]:
    """Those that are stored already, each with its `seq`. No other case has rows, and none has any before its own."""
    rows = db.execute(
        """SELECT tenant, case_id, seq FROM store.cases WHERE case_id IN (SELECT unnest(from_json(?, '["TEXT"]')))""",
        [to_json([case_id for _, case_id in cases]).decode()],
    ).fetchall()
    return {(tenant, case_id): seq for tenant, case_id, seq in rows if (tenant, case_id) in cases}


def _key(table: str, row: Row) -> tuple[Any, ...]:
    return (row["tenant"], row["case_id"], *(row[column] for column in KEYS[table]))


def _keep(table: str, keyed: dict[tuple[Any, ...], Row], row: Row) -> None:
    key = _key(table, row)
    keyed[key] = _merged(table, keyed[key], row) if key in keyed else row


def _merged(table: str, old: Row, new: Row) -> Row:
    """What stands once a row has arrived a second time."""
    if table == "cases":
        before, after = from_json(old["body"]), from_json(new["body"])
        body = before | after
        if "inputs" in body:
            body["inputs"] = before.get("inputs", {}) | after.get("inputs", {})
        if "pseudonyms" in body:
            body["pseudonyms"] = sorted({*before.get("pseudonyms", ()), *after.get("pseudonyms", ())})
        # Spans arrive in any order, so a case that is built from them may learn its question and time late.
        kept = new if new.get("rebuilt") and new["question"] else old
        merged_into = new["merged_into"] or old["merged_into"]
        return {**kept, "seq": old["seq"], "body": to_json(body).decode(), "merged_into": merged_into}
    if table == "recorded" and old["block"] != new["block"]:
        calls = {digest(call): call for row in (old, new) for call in unpack(base64.b64decode(row["block"]))}
        return {**old, "calls": len(calls), "block": pack(list(calls.values()))}
    if table == "runs" and new["length"] >= old["length"]:
        return {**new, "seq": old["seq"]}
    return new if table in ("verdicts", "links") or (table == "steps" and new.get("rebuilt")) else old


def _store(
    db: DuckDBPyConnection, table: str, keyed: dict[tuple[Any, ...], Row], known: dict[tuple[str, str], int]
) -> None:
    columns = {"tenant": "TEXT", "case_id": "TEXT", "seq": "BIGINT", **COLUMNS[table]}
    key = ["tenant", "case_id", *KEYS[table]]

    def table_of(names: list[str]) -> str:
        return (
            f"(SELECT unnest(from_json(?, '{json.dumps([{name: columns[name] for name in names}])}'), max_depth := 2))"
        )

    def keys_of(rows: list[Row]) -> list[str]:
        return [to_json([{name: row[name] for name in key} for row in rows]).decode()]

    outward = ", ".join({"block": "base64(block)", "time": "time::TEXT"}.get(name, name) for name in columns)
    stored, replaced = [], []
    if again := [row for own, row in keyed.items() if own[:2] in known]:
        stored = db.execute(
            f"""SELECT {outward} FROM store.{table} SEMI JOIN {table_of(key)} USING ({", ".join(key)})
                WHERE seq >= {min(known.values())}""",
            keys_of(again),
        ).fetchall()
    for values in stored:
        old = dict(zip(columns, values, strict=True))
        if (row := _merged(table, old, keyed.pop(_key(table, old)))) != old:
            keyed[_key(table, old)] = row
            replaced.append(old)
    if replaced:
        same = " AND ".join(f"s.{name} = r.{name}" for name in key)
        db.execute(f"DELETE FROM store.{table} s USING {table_of(key)} r WHERE {same}", keys_of(replaced))
    if keyed:
        inward = ", ".join("from_base64(block)" if name == "block" else name for name in columns)
        rows = to_json(list(keyed.values())).decode()
        db.execute(f"INSERT INTO store.{table} SELECT {inward} FROM {table_of(list(columns))}", [rows])
