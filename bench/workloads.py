"""Two synthetic four-call diagnoses, each as a merged skill and as the plain Python that the peers run."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evolve.job import evolve
from skill_store import Skillway
from skill_store.cases.model import Case
from skill_store.importers.importing import store_cases
from skill_store.text.files import write_text
from skill_store.text.times import now
from skill_store.workspace import Workspace
from skillway.sandbox.history import history
from skillway.sandbox.tools import READS
from skillway.setup import add_sandbox

Json = dict[str, Any]


@dataclass(frozen=True)
class Workload:
    home: Path
    tools: dict[str, Callable[..., Any]]
    calls: tuple[tuple[str, str], ...]
    """Each tool and its one argument. The first takes the case's id, and its output holds the others' arguments."""
    decide: Callable[[Json], str | None]
    """The cause, from each tool's output."""
    cases: list[Case]

    def first_argument(self, case: Case) -> str:
        return next(str(step.args[self.calls[0][1]]) for step in case.calls() if step.tool == self.calls[0][0])


_CALLS = (
    ("get_order", "order_id"),
    ("get_cart", "cart_id"),
    ("get_payment", "payment_id"),
    ("get_parcel", "parcel_id"),
)
_CAUSES = ("out_of_stock", "card_declined", "lost_in_transit")
_SKILL = """---
name: late-order
description: Use when an order is late.
---
```yaml
needs: [order_id]
trigger:
  - order: {call: get_order, args: {order_id: $order_id}}
steps:
  - cart: {call: get_cart, args: {cart_id: $order.cart_id}}
  - payment: {call: get_payment, args: {payment_id: $order.payment_id}}
  - parcel: {call: get_parcel, args: {parcel_id: $order.parcel_id}}
  - if: cart.state == "failed"
    conclude: {cause: out_of_stock}
  - if: payment.state == "failed"
    conclude: {cause: card_declined}
  - if: parcel.state == "failed"
    conclude: {cause: lost_in_transit}
```
"""


def lookups(home: Path) -> Workload:
    """Four dictionary look-ups of 2 KB each, then a three-way branch."""
    rng, words, cases = random.Random(1), _SKILL.replace("`", " ").split(), []
    records: dict[str, Json] = {}
    for n in range(30):
        ids = {arg: f"{arg[:-3]}-{1000 + n}" for _, arg in _CALLS}
        for place, key in enumerate(ids.values()):
            notes = {f"note_{k}": " ".join(rng.choices(words, k=40))[:104] for k in range(16)}
            records[key] = {**ids, "state": "failed" if place == 1 + n % 3 else "ok", **notes}
        steps = [{"tool": tool, "args": {arg: ids[arg]}, "output": records[ids[arg]]} for tool, arg in _CALLS]
        asked = {"question": "My order is late", "inputs": {"order_id": ids["order_id"]}, "time": now()}
        solved = {"runs": [{"steps": steps}], "expert": {"cause": _CAUSES[n % 3]}}
        cases.append(Case.model_validate({"id": str(n), **asked, **solved}))

    def get_order(order_id: str) -> Json:
        return records[order_id]

    def get_cart(cart_id: str) -> Json:
        return records[cart_id]

    def get_payment(payment_id: str) -> Json:
        return records[payment_id]

    def get_parcel(parcel_id: str) -> Json:
        return records[parcel_id]

    def decide(seen: Json) -> str | None:
        failed = (
            cause for cause, (tool, _) in zip(_CAUSES, _CALLS[1:], strict=True) if seen[tool]["state"] == "failed"
        )
        return next(failed, None)

    tools: dict[str, Callable[..., Any]] = {f.__name__: f for f in (get_order, get_cart, get_payment, get_parcel)}
    Skillway(home).allow(tools, effect="read")
    write_text(home / "skills" / "late-order" / "SKILL.md", _SKILL)
    store_cases(workspace := Workspace(home), ((case.id, case) for case in cases))
    evolve(workspace)
    return Workload(home, tools, _CALLS, decide, cases)


def shop(home: Path) -> Workload:
    """The sandbox's learned skill on its longest path: it reads an id from the question, and checks five conditions."""

    def decide(seen: Json) -> str | None:
        item, profile = seen["get_item"], seen["get_user_profile"]
        if item["stock"] <= 0 or item["category"] in profile["blocked_categories"]:
            return None
        if item["recall"]["origin"]["source"] == "TIDE":
            return None
        statuses = (row.get("status") for row in seen["get_strategy_logs"]["entries"])
        return "dedup_timeout" if "timeout" in statuses else None

    add_sandbox(Workspace(home, create=True))
    evolve(Workspace(home))
    calls = (
        ("find_request", "screenshot_id"),
        ("get_item", "item_id"),
        ("get_user_profile", "user_id"),
        ("get_strategy_logs", "request_id"),
    )
    cases = [case for case in history(now()) if case.expert["cause"] == "dedup_timeout"]
    return Workload(home, {tool.__name__: tool for tool in READS}, calls, decide, cases)
