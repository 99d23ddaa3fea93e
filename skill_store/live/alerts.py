"""Telling people: alerts are kept in the workspace, and posted to the webhook if one is set."""

import json
from typing import Any

from skill_store.concurrency.deadline import within
from skill_store.errors import NotFound
from skill_store.text.times import now, stamp
from skill_store.workspace import Workspace

WEBHOOK_SECONDS = 10
MAX_REPLY_BYTES = 65536


def _keep(workspace: Workspace, priority: str, case_id: str | None, message: str) -> dict[str, Any]:
    sql = "INSERT INTO alerts (tenant, time, priority, case_id, message) VALUES (?, ?, ?, ?, ?) RETURNING *"
    return dict(workspace.state.run(sql, workspace.tenant, stamp(now()), priority, case_id, message)[0])


def raise_alert(workspace: Workspace, priority: str, case_id: str | None, message: str) -> None:
    post(workspace, {"event": "alert", **_keep(workspace, priority, case_id, message)})


def alerts(workspace: Workspace, closed: bool = False) -> list[dict[str, Any]]:
    sql = """SELECT id, time, priority, case_id, message, closed_by FROM alerts
             WHERE tenant = ? AND (? OR closed_by IS NULL) ORDER BY id DESC"""
    return [dict(row) for row in workspace.state.run(sql, workspace.tenant, closed)]


def close_alert(workspace: Workspace, alert: int, actor: str) -> None:
    sql = "UPDATE alerts SET closed_by = ? WHERE tenant = ? AND id = ? AND closed_by IS NULL RETURNING id"
    if not workspace.state.run(sql, actor, workspace.tenant, alert):
        raise NotFound(f"There is no open alert {alert}. `skillway alerts list` shows them.")


def post(workspace: Workspace, event: dict[str, Any]) -> dict[str, Any]:
    """The webhook's reply, if it is a JSON object. A failure to deliver is an alert, and stops nothing."""
    if not (address := workspace.settings.alerts.webhook):
        return {}
    from http.client import HTTPException
    from urllib.request import Request, urlopen

    def send() -> bytes:
        request = Request(address, json.dumps(event).encode(), {"Content-Type": "application/json"})
        with urlopen(request, timeout=WEBHOOK_SECONDS) as response:
            return bytes(response.read(MAX_REPLY_BYTES))

    try:
        body = within(WEBHOOK_SECONDS, send)
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", None) or type(error).__name__  # the address may hold a secret
        _keep(workspace, "normal", event.get("case_id"), f"The webhook did not take an {event['event']}: {cause}")
        return {}
    try:
        return reply if isinstance(reply := json.loads(body), dict) else {}
    except ValueError:
        return {}
