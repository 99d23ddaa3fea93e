"""What agents have noted. An entry is private to its agent and tenant until it is shared."""

from datetime import datetime
from typing import Any

from skill_store.storage.shares import Shares
from skill_store.storage.state import Row
from skill_store.storage.table import LISTED, Table, listed
from skill_store.text.times import now, stamp


class Memories(Table):
    names, of_a_case = ("memories",), "case_id"

    def add(self, agent: str, kind: str, case_id: str, text: str) -> None:
        sql = "INSERT INTO memories (tenant, agent, time, kind, case_id, text) VALUES (?, ?, ?, ?, ?, ?)"
        self._rows(sql, agent, stamp(now()), kind, case_id, text)

    def seen_by(self, agent: str, kind: str | None, case_id: str | None, limit: int) -> list[dict[str, Any]]:
        """Its own, and those shared with its tenant; latest first."""
        sql = f"""SELECT id, time, agent, kind, case_id, text FROM memories
                  WHERE ((tenant, agent) = (?, ?) OR id IN {LISTED})
                    AND kind = coalesce(?, kind) AND case_id = coalesce(?, case_id) ORDER BY id DESC LIMIT ?"""
        shared = [number for number, _ in Shares(self).received("memory")]
        return self._records(sql, agent, listed(shared), kind, case_id, limit)

    def owns(self, agent: str, number: int) -> bool:
        return bool(self._rows("SELECT 1 FROM memories WHERE (tenant, agent, id) = (?, ?, ?)", agent, number))

    def between(self, start: datetime, end: datetime, agent: str | None) -> list[Row]:
        """Each one's case and text, oldest first."""
        sql = """SELECT case_id, text FROM memories
                 WHERE tenant = ? AND agent = coalesce(?, agent) AND time BETWEEN ? AND ? ORDER BY id"""
        return self._rows(sql, agent, stamp(start), stamp(end))
