"""The sandbox's state: a fixed list of incidents, each with one true cause."""

import random
from dataclasses import dataclass
from functools import cache
from typing import Any

INCIDENTS = 400
CATEGORIES = ("phone cases", "running shoes", "coffee beans", "desk lamps", "cat food", "yoga mats", "headphones")
ITEM_CAUSES = ("over_exposure", "stale_interest", "paid_promotion", "stale_index", "blocklist_ignored", "dedup_timeout")
FEED_CAUSES = ("cold_start", "personalisation_off", "profile_sync_delay")
REMEDIES = {
    "over_exposure": "No bug: recent browsing feeds the TIDE channel. Tell the user about 'show less like this'.",
    "stale_interest": "Expire the user's old interests in TIDE.",
    "paid_promotion": "No bug: it is a paid placement. Check the campaign's frequency cap.",
    "stale_index": "Rebuild the recall index.",
    "blocklist_ignored": "Reload the user's blocklist in the filter.",
    "dedup_timeout": "Restart the de-duplication service.",
    "cold_start": "No bug: the feed adapts after a few visits.",
    "personalisation_off": "Ask the user to switch personalisation on.",
    "profile_sync_delay": "Replay the profile sync queue.",
}
Json = dict[str, Any]


@dataclass(frozen=True)
class Incident:
    cause: str
    screenshot_id: str
    request: Json
    profile: Json
    item: Json
    others: list[Json]
    logs: list[Json]

    @property
    def conclusion(self) -> Json:
        if self.cause == "paid_promotion":
            return {
                "cause": self.cause,
                "object": f"campaign/{next(e['campaign_id'] for e in self.logs if e['campaign_id'])}",
            }
        about_user = self.cause in (*FEED_CAUSES, "stale_interest", "blocklist_ignored")
        return {
            "cause": self.cause,
            "object": f"user/{self.profile['user_id']}" if about_user else f"item/{self.item['item_id']}",
        }


def _item(rng: random.Random, item_id: str, category: str, channel: str, in_stock: bool = True) -> Json:
    return {
        "item_id": item_id,
        "category": category,
        "price": round(rng.uniform(4, 120), 2),
        "stock": rng.randint(1, 900) if in_stock else 0,
        "recall": {"channel": "MIXER", "origin": {"source": channel, "score": round(rng.random(), 3)}},
    }


def _incident(number: int) -> Incident:
    rng = random.Random(number)
    cause = FEED_CAUSES[number // 4 % 3] if number % 4 == 3 else ITEM_CAUSES[(number - number // 4) % 6]
    shown, *rest = rng.sample(CATEGORIES, 5)
    if cause == "over_exposure" and number % 16 == 0:
        shown, rest = CATEGORIES[0], rng.sample(CATEGORIES[1:], 4)
    from_tide = cause in ("over_exposure", "stale_interest")
    browsed = cause == "over_exposure" or (cause not in ("stale_interest", "blocklist_ignored") and rng.random() < 0.4)
    user_id, request_id = f"u-{10000 + number * 173}", f"req-{rng.getrandbits(32):08x}{number:03}"
    channels = ("POPULAR", "SIMILAR", "NEARBY")
    item = _item(
        rng,
        f"sku-{200000 + number * 1009}",
        shown,
        "TIDE" if from_tide else rng.choice(channels),
        cause != "stale_index",
    )
    others = [_item(rng, f"sku-{200001 + number * 1009 + n}", rest[n], rng.choice(channels)) for n in range(3)]
    logs: list[Json] = [
        {
            "strategy": name,
            "status": "timeout" if (name, cause) == ("dedup", "dedup_timeout") else "ok",
            "campaign_id": None,
        }
        for name in ("filter", "dedup", "diversify")
    ]
    if cause == "paid_promotion":
        logs.insert(
            rng.randrange(4), {"strategy": "boost", "status": "ok", "campaign_id": f"cmp-{rng.randint(1000, 9999)}"}
        )
    # From incident 120 on, a release has broken the sync status: a delayed profile looks just like a new user's.
    delayed = cause == "profile_sync_delay"
    profile = {
        "user_id": user_id,
        "region": rng.choice(("north", "south", "east")),
        "personalisation": cause != "personalisation_off",
        "recent_browsing": [] if cause == "cold_start" or delayed else sorted([*rest[:2], *[shown] * browsed]),
        "blocked_categories": [shown] if cause == "blocklist_ignored" else rest[3 : rng.randint(3, 4)],
        "sync": {"status": "lagging" if delayed and number < 120 else "current"},
        "last_request_id": request_id,
    }
    request = {
        "request_id": request_id,
        "user_id": user_id,
        "item_id": item["item_id"],
        "page": rng.choice(("home", "cart")),
    }
    return Incident(cause, f"shot-{5000 + number}", request, profile, item, others, logs)


@cache
def incidents() -> list[Incident]:
    return [_incident(number) for number in range(INCIDENTS)]
