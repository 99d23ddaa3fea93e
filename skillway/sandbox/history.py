"""The sandbox's synthetic history: three weeks of wandering investigations, each closed by an expert's verdict."""

import random
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from skill_store.cases.model import Case
from skillway.sandbox import tools
from skillway.sandbox.shop import FEED_CAUSES, REMEDIES, Incident, incidents

CASES = 180
DAYS = 21
_ABOUT_AN_ITEM = (
    "Why do I keep being shown {category}? Screenshot {shot}",
    "A user asks why {category} are shown again and again, see {shot}",
    "{shot}: why is this item shown in my feed?",
)
_ABOUT_THE_FEED = (
    "The feed of {user} looks generic",
    "{user} only gets generic bestsellers",
    "Generic results for {user}, why?",
)


def question(number: int) -> str:
    incident = incidents()[number]
    wordings = _ABOUT_THE_FEED if incident.cause in FEED_CAUSES else _ABOUT_AN_ITEM
    wording = wordings[0] if number % 16 == 0 else random.Random(number).choice(wordings)
    return wording.format(
        category=incident.item["category"], shot=incident.screenshot_id, user=incident.profile["user_id"]
    )


def _call(tool: Callable[..., Any], **args: Any) -> dict[str, Any]:
    return {"tool": tool.__name__, "args": args, "output": tool(**args)}


def _wander(incident: Incident, rng: random.Random) -> list[dict[str, Any]]:
    """Ten steps: the few that matter, among detours and one retry."""
    request_id = incident.request["request_id"]
    profile = _call(tools.get_user_profile, user_id=incident.profile["user_id"])
    layers = [
        _call(tools.get_layer_items, request_id=request_id, layer=layer) for layer in ("recall", "rank", "rerank")
    ]
    others = [_call(tools.get_item, item_id=item["item_id"]) for item in incident.others]
    item, logs = (
        _call(tools.get_item, item_id=incident.item["item_id"]),
        _call(tools.get_strategy_logs, request_id=request_id),
    )
    if incident.cause in FEED_CAUSES:
        steps = [profile, *layers, *rng.sample([item, logs, *others], 5)]
    else:
        opening = _call(tools.find_request, screenshot_id=incident.screenshot_id)
        steps = [opening, *layers, *rng.sample([profile, item, logs, *rng.sample(others, 2)], 5)]
    retried = rng.randrange(len(steps))
    steps.insert(retried, {"tool": steps[retried]["tool"], "args": steps[retried]["args"], "error": "timed out"})
    return steps


def history(end: datetime, count: int = CASES, days: float = DAYS) -> list[Case]:
    """The first `count` incidents, spread evenly over the days before `end`."""
    return [
        Case.model_validate(
            {
                "id": f"FEED-{1000 + number}",
                "time": (end - timedelta(days=days * (count - number - 0.5) / count)).replace(microsecond=0),
                "question": question(number),
                "runs": [{"steps": _wander(incident, random.Random(number))}],
                "expert": incident.conclusion,
                "remedy": REMEDIES[incident.cause],
            }
        )
        for number, incident in enumerate(incidents()[:count])
    ]
