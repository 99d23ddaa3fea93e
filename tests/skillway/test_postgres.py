"""From history to repair on a real PostgreSQL. The faults and outputs are real; the investigator is scripted."""

import os
import random
from datetime import timedelta

import pytest

from evolve.job import evolve
from skill_store import Skillway
from skill_store.text.times import now
from skill_store.workspace import Workspace
from tests import postgres
from tests.postgres import CHECKS, FIXES
from tests.support import call, store

SERVICES = ["billing", "cart", "search", "mailer", "ledger", "stock", "reviews", "media", "quotes", "tax"]
QUESTIONS = ["{} is throwing errors", "got paged for {}", "why is {} failing?", "customers say {} is broken"]


def solved(server, service, fault, rng):
    """Break it, try it, check what its error suggests and perhaps something else, fix it, and look again."""
    server.break_(service, fault)

    def tried():
        return call("try_service", server.try_service(service), service=service)

    def checked(cause):
        return call("query", server.query(sql := CHECKS[cause].format(service)), sql=sql)

    steps = [tried(), *(checked(other) for other in CHECKS if other != fault and rng.random() < 0.2), checked(fault)]
    fix = FIXES[fault].format(service, **steps[-1]["output"][0])
    return [*steps, call("execute", server.execute(fix), sql=fix), tried(), checked(fault)]


def history(server):
    rng, incidents = random.Random(0), [(service, fault) for service in SERVICES for fault in CHECKS]
    for number, (service, fault) in enumerate(incidents):
        yield {
            "id": f"PG-{number}",
            "time": now() - timedelta(days=28 * (1 - (number + 0.5) / len(incidents))),
            "question": rng.choice(QUESTIONS).format(service),
            "runs": [{"steps": solved(server, service, fault, rng)}],
            "expert": {"cause": fault, "object": service},
        }


def test_a_learned_skill_diagnoses_waits_fixes_and_confirms(home):
    if not postgres.BIN:
        assert not os.environ.get("CI")
        pytest.skip("PostgreSQL is not installed")
    with postgres.running() as server:
        server.add([*SERVICES, "gifts"])
        product = Skillway(home, tools=[server.try_service, server.query, server.execute])
        product.allow([server.try_service, server.query], effect="read")
        product.allow([server.execute], effect="write")
        store(Workspace(home), history(server))
        assert evolve(Workspace(home)).merged

        for fault, service in zip(CHECKS, ("cart", "tax", "gifts"), strict=True):  # history has no case of gifts
            server.break_(service, fault)
            server.written.clear()
            asked = product.highway(f"{service} is down")
            assert (asked.conclusion, asked.status) == ({"cause": fault, "object": service}, "awaiting approval")
            assert not server.written and not server.try_service(service)["works"]
            done = product.decide(asked.approval, True, by="dba")
            assert (done.path, done.resolved, server.written) == (
                "highway",
                True,
                [asked.fixes[0].calls[0]["args"]["sql"]],
            )
            assert server.try_service(service)["works"]

        # The session that was to be ended has gone, and another holds the lock: the approval is not for that one.
        server.break_("cart", "idle_lock")
        asked = product.highway("cart is down")
        server.run(asked.fixes[0].calls[0]["args"]["sql"])
        server.break_("cart", "idle_lock")
        server.written.clear()
        again = product.decide(asked.approval, True, by="dba")
        assert again.approval and again.fixes[0].calls != asked.fixes[0].calls and not server.written
        assert product.decide(again.approval, True, by="dba").resolved
        product.close()
