"""What is stored of a case, as far as that decides what may still be added to it.

A verdict binds to what was judged. So a judged run never changes, and once a case has a conclusion, nothing that an
agent sends joins it: a run with no conclusion of its own would be taken to have led to the expert's.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from duckdb import DuckDBPyConnection
from pydantic_core import from_json

from skill_store.cases.model import digest
from skill_store.cases.rows import Row, Rows
from skill_store.cases.schema import LISTED

LATER = "+later"
"""Ends the id of the case that holds what an agent sent too late to join a judged one."""


@dataclass(frozen=True)
class RunState:
    length: int
    content: str
    """A digest of its steps, conclusion, answer and status."""
    writer: str | None
    """The token that sent it, or the path by which Skillway itself ran it."""

    @classmethod
    def of(cls, row: Row) -> Self:
        header = from_json(row["body"])
        ending = [header.get("conclusion"), header.get("answer"), row["status"]]
        return cls(row["length"], digest([row["head"], ending]), header.get("sent_by") or header.get("path"))


@dataclass
class Standing:
    runs: dict[str, RunState] = field(default_factory=dict)
    judged: dict[str, int] = field(default_factory=dict)
    """Each run that has a verdict, with the `seq` of its first."""
    settled: int | None = None
    """The `seq` from which the case has a conclusion, or is part of another case."""
    body: str = "{}"

    def has_details(self, case: Row) -> bool:
        """Whether a case's row has no input or attribute but those that are stored."""
        stored, given = from_json(self.body), from_json(case["body"])
        return all(given.get(name, {}).items() <= stored.get(name, {}).items() for name in ("inputs", "attributes"))

    def changed(self, entry: Rows) -> list[str]:
        """The ids of the entry's runs that are new, or not as they are stored."""
        return [
            row["run_id"]
            for row in entry.get("runs", ())
            if row["run_id"] not in self.runs or self.runs[row["run_id"]].content != RunState.of(row).content
        ]

    def note_runs(self, rows: Iterable[Row]) -> None:
        for row in rows:
            if row["run_id"] not in self.runs or row["length"] >= self.runs[row["run_id"]].length:
                self.runs[row["run_id"]] = RunState.of(row)

    def note_verdicts(self, rows: Iterable[Row]) -> None:
        """Oldest first."""
        for row in rows:
            if row["kind"] == "run":
                self.judged.setdefault(row["run_id"], row.get("seq", 0))
            if self.settled is None and (row["kind"] == "expert" or row["value"] == '"correct"'):
                self.settled = row.get("seq", 0)


def standings(db: DuckDBPyConnection, tenant: str, ids: Iterable[str]) -> dict[str, Standing]:
    """Of those of these cases that are stored."""

    def rows(columns: str, table: str, among: Iterable[str], since: int = 0) -> list[Row]:
        found = db.execute(
            f"""SELECT case_id, seq, {columns} FROM store.{table}
                WHERE tenant = $1 AND case_id IN ({LISTED}) AND seq >= $3 ORDER BY seq""",
            [tenant, json.dumps(list(among)), since],
        )
        names = [column[0] for column in found.description]
        return [dict(zip(names, row, strict=True)) for row in found.fetchall()]

    if not (cases := rows("merged_into, body", "cases", ids)):
        return {}
    stored: dict[str, Standing] = {}
    for case in cases:
        stored[case["case_id"]] = Standing(settled=case["seq"] if case["merged_into"] else None, body=case["body"])
    for row in rows("run_id, status, length, head, body", "runs", stored, cases[0]["seq"]):
        stored[row["case_id"]].note_runs([row])
    for row in rows("run_id, kind, value", "verdicts", stored, cases[0]["seq"]):
        stored[row["case_id"]].note_verdicts([row])
    return stored
