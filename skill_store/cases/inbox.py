"""Appending to the inbox. What `append` has returned from survives a crash."""

from collections.abc import Iterable

from pydantic_core import to_json

from skill_store.cases.rows import Rows
from skill_store.storage.state import State


class Inbox:
    def __init__(self, state: State, tenant: str) -> None:
        self._state, self._tenant = state, tenant

    def append(self, entries: Iterable[tuple[str, Rows]]) -> None:
        """Add rows to the cases with these ids, all in one commit."""
        bodies = [(case_id, to_json(rows)) for case_id, rows in entries]
        with self._state.transaction():
            for case_id, body in bodies:
                self._state.run(
                    "INSERT INTO inbox (tenant, case_id, body) VALUES (?, ?, ?)", self._tenant, case_id, body
                )
