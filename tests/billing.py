"""A synthetic field unlike the sandbox: ids in the question, a token passed on, thresholds, and text outputs."""

import json
import random
from datetime import timedelta

from tests.support import END, call

CAUSES = ["over_limit", "card_expired", "gateway_slow", "currency_mismatch", "account_frozen"]
WORDINGS = ["Payment for order {} failed", "Why was the payment on {} declined?", "订单{}支付失败 payment"]


def billing_case(number, days_ago, cause=None, field="latency_ms"):
    rng = random.Random(number)
    cause = cause or CAUSES[number % len(CAUSES)]
    order, account, token = (
        f"ORD-{rng.randint(10**5, 10**6)}",
        f"acct_{rng.getrandbits(24):06x}9",
        f"Tk{rng.getrandbits(80):020x}",
    )
    time = END - timedelta(days=days_ago)
    limit = rng.randint(200, 5000)
    currency = rng.choice(["EUR", "USD", "GBP"])
    paid_in = (
        rng.choice([c for c in ["EUR", "USD", "GBP"] if c != currency]) if cause == "currency_mismatch" else currency
    )
    amount = round(limit * (rng.uniform(1.05, 2) if cause == "over_limit" else rng.uniform(0.1, 0.95)), 2)
    expires = time + timedelta(days=-rng.randint(2, 300) if cause == "card_expired" else rng.randint(2, 900))
    slow = rng.randrange(3)
    gateways = [
        {
            "name": f"gw-{rng.randint(100, 999)}",
            field: rng.randint(2500, 9000) if (n, cause) == (slow, "gateway_slow") else rng.randint(20, 900),
        }
        for n in range(3)
    ]
    note = "ERROR account frozen by risk review" if cause == "account_frozen" else "INFO routine review passed"
    steps = [
        call("get_order", json.dumps({"account_id": account, "amount": amount, "currency": paid_in}), order_id=order),
        call("open_session", {"session_token": token}, account=account),
        call(
            "get_account",
            {"limit": limit, "currency": currency, "card": {"expires": f"{expires:%Y-%m-%d}"}},
            auth=token,
        ),
        call("list_gateways", {"gateways": gateways}),
        call("audit_log", f"{time:%Y-%m-%d %H:%M:%S} INFO login ok\n{time:%Y-%m-%d %H:%M:%S} {note}", account=account),
    ]
    concerned = gateways[slow]["name"] if cause == "gateway_slow" else account
    return {
        "id": f"B-{number}",
        "time": time.isoformat(),
        "question": rng.choice(WORDINGS).format(order),
        "runs": [{"steps": steps}],
        "expert": {"cause": cause, "object": concerned},
    }


def billing_history(count=120, days=21, first=0, **options):
    return [billing_case(first + n, days * (count - n - 0.5) / count, **options) for n in range(count)]
