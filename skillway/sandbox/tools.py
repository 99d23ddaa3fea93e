"""The sandbox's tools. They are plain functions, and `python -m skillway.sandbox` serves them over MCP."""

from collections.abc import Callable
from functools import cache
from typing import Any, Literal

from skillway.sandbox.shop import Incident, Json, incidents


@cache
def _by_id() -> dict[str, Incident]:
    return {
        key: incident
        for incident in incidents()
        for key in (incident.screenshot_id, *incident.request.values(), *(item["item_id"] for item in incident.others))
    }


def _find(prefix: str, key: str) -> Incident:
    if not key.startswith(prefix) or key not in _by_id():
        raise LookupError(f"{key} was not found")
    return _by_id()[key]


def find_request(screenshot_id: str) -> Json:
    """Find the feed request behind a screenshot, with its user and the item that it shows."""
    return _find("shot-", screenshot_id).request


def get_user_profile(user_id: str) -> Json:
    """Read a user's profile: recent browsing, blocked categories and settings."""
    return _find("u-", user_id).profile


def get_layer_items(request_id: str, layer: Literal["recall", "rank", "rerank"]) -> Json:
    """List the items that one ranking layer passed on."""
    incident = _find("req-", request_id)
    items = [incident.item, *incident.others][: {"recall": 4, "rank": 3, "rerank": 2}[layer]]
    return {
        "layer": layer,
        "items": [{"item_id": item["item_id"], "score": item["recall"]["origin"]["score"]} for item in items],
    }


def get_strategy_logs(request_id: str) -> Json:
    """Read what each strategy did to a request."""
    return {"entries": _find("req-", request_id).logs}


def get_item(item_id: str) -> Json:
    """Read an item's record, with the recall channel that it came from."""
    incident = _find("sku-", item_id)
    return next(item for item in (incident.item, *incident.others) if item["item_id"] == item_id)


def reset_feed(user_id: str) -> Json:
    """Clear a user's cached feed. This changes what they see."""
    return {"user_id": _find("u-", user_id).profile["user_id"], "reset": True}


READS: list[Callable[..., Any]] = [find_request, get_user_profile, get_layer_items, get_strategy_logs, get_item]
WRITES: list[Callable[..., Any]] = [reset_feed]
