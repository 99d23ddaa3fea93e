"""The inbox: rows on their way to DuckDB. What `append` has returned from survives a crash."""

from collections.abc import Iterable
from typing import Any

from pydantic_core import from_json, to_json

from skill_store.cases.rows import Rows
from skill_store.storage.state import Row
from skill_store.storage.table import Table

BATCH_ENTRIES = 20_000
BATCH_BYTES = 32 * 2**20


class Inbox(Table):
    """Each tenant appends its own entries, and whoever reads next drains everyone's."""

    names, of_a_case = ("inbox",), "case_id"

    def append(self, entries: Iterable[tuple[str, Rows]]) -> None:
        """Add rows to the cases with these ids, all in one commit."""
        bodies = [(case_id, to_json(rows)) for case_id, rows in entries]
        with self.state.transaction():
            for case_id, body in bodies:
                self._rows("INSERT INTO inbox (tenant, case_id, body) VALUES (?, ?, ?)", case_id, body)

    def waiting(self, case_id: str, table: str) -> list[dict[str, Any]]:
        """This case's rows for that table."""
        bodies = self._rows("SELECT body FROM inbox WHERE tenant = ? AND case_id = ?", case_id)
        return [row for (body,) in bodies for row in from_json(body).get(table, ())]

    def last(self) -> int:
        """The newest entry's number, or 0 if there is none."""
        return int(self.state.run("SELECT max(seq) FROM inbox")[0][0] or 0)

    def oldest(self) -> list[Row]:
        """A bounded batch: each entry's number, tenant, case and body."""
        last = size = 0
        for seq, length in self.state.run("SELECT seq, length(body) FROM inbox ORDER BY seq LIMIT ?", BATCH_ENTRIES):
            last, size = seq, size + length
            if size > BATCH_BYTES:
                break
        return self.state.run("SELECT * FROM inbox WHERE seq <= ? ORDER BY seq", last)

    def clear(self, up_to: int) -> None:
        self.state.run("DELETE FROM inbox WHERE seq <= ?", up_to)
        self.state.shrink()
