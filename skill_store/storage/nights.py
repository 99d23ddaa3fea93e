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
        self._rows("INSERT INTO nights (tenant, inputs, report) VALUES (?, ?, ?)", inputs, report)

    def latest(self, count: int = 1) -> list[StoredNight]:
        rows = self._rows("SELECT inputs, report FROM nights WHERE tenant = ? ORDER BY seq DESC LIMIT ?", count)
        return [StoredNight(*row) for row in rows]

    def forget(self, cases: Collection[str]) -> None:
        for seq, report in self._rows("SELECT seq, report FROM nights WHERE tenant = ?"):
            self.state.run("UPDATE nights SET report = ? WHERE seq = ?", unquoted(report, cases), seq)
