"""Each table of the shared SQLite file has one owner: the only code that runs SQL on it, and that forgets from it."""

import json
from collections.abc import Collection
from typing import Any, ClassVar, Protocol

from skill_store.storage.state import Row, State


class Tenancy(Protocol):
    """The file as one tenant sees it: a workspace, or another owner."""

    state: State
    tenant: str


class Table:
    names: ClassVar[tuple[str, ...]]
    """The table, and any that only serve it."""
    of_a_case: ClassVar[str | None] = None
    """The column that names a row's case, where the row should go when that case does."""

    def __init__(self, within: Tenancy) -> None:
        self.state, self.tenant = within.state, within.tenant

    def _rows(self, sql: str, *values: Any) -> list[Row]:
        """The statement's first parameter is the tenant."""
        return self.state.run(sql, self.tenant, *values)

    def _records(self, sql: str, *values: Any) -> list[dict[str, Any]]:
        return self.state.records(sql, self.tenant, *values)

    def counts(self, column: str) -> dict[str, int]:
        return dict(self._rows(f"SELECT {column}, count(*) FROM {self.names[0]} WHERE tenant = ? GROUP BY 1"))

    def copy_to(self, other: State) -> None:
        """Every tenant's rows."""
        for name in self.names:
            for row in self.state.run(f"SELECT * FROM {name}"):
                other.run(f"INSERT INTO {name} VALUES ({', '.join('?' * len(row))})", *row)

    def forget(self, cases: Collection[str]) -> None:
        if self.of_a_case:
            self._rows(f"DELETE FROM {self.names[0]} WHERE tenant = ? AND {self.of_a_case} IN {LISTED}", listed(cases))

    def forget_tenant(self) -> None:
        for name in self.names:
            self._rows(f"DELETE FROM {name} WHERE tenant = ?")


LISTED = "(SELECT value FROM json_each(?))"
"""In SQL, the values that `listed` made into one parameter."""


def listed(values: Collection[str]) -> str:
    return json.dumps(list(values))
