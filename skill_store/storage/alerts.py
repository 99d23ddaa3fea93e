"""Alerts, which stay open until a person closes them."""

from typing import Any

from skill_store.errors import NotFound
from skill_store.storage.table import Table
from skill_store.text.times import now, stamp


class Alerts(Table):
    names, of_a_case = ("alerts",), "case_id"

    def add(self, priority: str, case_id: str | None, message: str) -> dict[str, Any]:
        sql = "INSERT INTO alerts (tenant, time, priority, case_id, message) VALUES (?, ?, ?, ?, ?) RETURNING *"
        return self._records(sql, stamp(now()), priority, case_id, message)[0]

    def listed(self, closed: bool = False) -> list[dict[str, Any]]:
        sql = """SELECT id, time, priority, case_id, message, closed_by FROM alerts
                 WHERE tenant = ? AND (? OR closed_by IS NULL) ORDER BY id DESC"""
        return self._records(sql, closed)

    def close(self, alert: int, actor: str) -> None:
        sql = "UPDATE alerts SET closed_by = ?3 WHERE (tenant, id) = (?1, ?2) AND closed_by IS NULL RETURNING id"
        if not self._rows(sql, alert, actor):
            raise NotFound(f"There is no open alert {alert}. `skillway alerts list` shows them.")
