"""Each night's report, as JSON, with a digest of all that the night depended on."""

from collections.abc import Collection
from typing import NamedTuple

from skill_store.storage.quotes import unquoted
from skill_store.storage.table import Table


class StoredNight(NamedTuple):
    inputs: str
    report: str


class Nights(Table):
    names = ("nights",)

    def add(self, inputs: str, report: str) -> None:
        """A night that found no cases has no `inputs`."""
        self._rows("INSERT INTO nights (tenant, inputs, report) VALUES (?, ?, ?)", inputs, report)

    def latest(self, count: int = 1, with_empty: bool = False) -> list[StoredNight]:
        sql = "SELECT inputs, report FROM nights WHERE tenant = ? AND (? OR inputs != '') ORDER BY seq DESC LIMIT ?"
        return [StoredNight(*row) for row in self._rows(sql, with_empty, count)]

    def forget(self, cases: Collection[str]) -> None:
        for seq, report in self._rows("SELECT seq, report FROM nights WHERE tenant = ?"):
            self.state.run("UPDATE nights SET report = ? WHERE seq = ?", unquoted(report, cases), seq)
