"""Telling people: alerts are kept in the workspace, and posted to the webhook if one is set."""

import json
from typing import Any

from skill_store.concurrency.deadline import within
from skill_store.storage.alerts import Alerts
from skill_store.workspace import Workspace

WEBHOOK_SECONDS = 10
MAX_REPLY_BYTES = 65536


def raise_alert(workspace: Workspace, priority: str, case_id: str | None, message: str) -> None:
    post(workspace, {"event": "alert", **Alerts(workspace).add(priority, case_id, message)})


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
        Alerts(workspace).add("normal", event.get("case_id"), f"The webhook did not take an {event['event']}: {cause}")
        return {}
    try:
        return reply if isinstance(reply := json.loads(body), dict) else {}
    except ValueError:
        return {}
