"""Kinds of fault that the learner must reach. Each is learned from a small history, and asked about new cases."""

from datetime import timedelta

import pytest

from tests.learning import learn, made, outcomes
from tests.support import call

SERVICES = ["cart", "checkout", "catalog", "ledger", "gateway", "mailer", "pricing", "reviews"]


def number(rng, prefix):
    return f"{prefix}-{rng.randint(10000, 99999)}"


def table(*rows):
    return "\n".join("".join(f"{cell:<22}" for cell in row).rstrip() for row in rows)


def dated(time, lines):
    return "\n".join(
        f"{time - timedelta(seconds=len(lines) - n):%Y-%m-%dT%H:%M:%SZ} {line}" for n, line in enumerate(lines)
    )


def not_in_the_opening_listing(cause, rng, time):
    site, names = number(rng, "site"), rng.sample(SERVICES, 4)
    broken = rng.choice(names)
    states = {name: "Crashing" if (name, cause) == (broken, "crash") else "Running" for name in names}
    targets = {name: "none" if (name, cause) == (broken, "no_backend") else "attached" for name in names}
    steps = [call("list_workers", table(("NAME", "STATE"), *states.items()), site=site)]
    if cause == "no_backend":
        steps.append(call("list_routes", table(("NAME", "BACKEND"), *targets.items()), site=site))
    return {"inputs": {"site": site}, "steps": steps, "object": broken}


def the_service_that_the_others_depend_on(cause, rng, time):
    site, (root, *callers), quiet = number(rng, "site"), (names := rng.sample(SERVICES, 6))[:3], names[3:]
    needs = {root: rng.sample(quiet, 2)} | {name: rng.sample([root, rng.choice(quiet)], 2) for name in callers}
    alerts = [{"service": name, "errors": rng.randint(20, 90)} for name in rng.sample([root, *callers], 3)]
    network = "down" if cause == "network_outage" else "up"
    steps = [call("alerts", {"alerts": alerts, "network": network}, site=site)]
    steps += [
        call("dependencies", {"calls": needs[row["service"]]}, site=site, service=row["service"]) for row in alerts
    ]
    if cause == "network_outage":
        steps[0]["output"]["alerts"] = []
        return {"inputs": {"site": site}, "steps": steps[:1], "object": site}
    return {"inputs": {"site": site}, "steps": steps, "object": root}


def the_slow_service_at_the_end_of_the_map(cause, rng, time):
    site, (front, middle, back, other, cache) = number(rng, "site"), rng.sample(SERVICES, 5)
    tree = f"{front}\n├── {middle}\n│   └── {back}\n└── {other}\n    └── {cache}"
    slow = rng.choice([[front, middle, back], [front, middle], [front, other], [front, other, cache]])
    quiet = [name for name in (middle, back, other, cache) if name not in slow]
    alerts = [{"service": name, "alert": "responses are slow"} for name in slow]
    alerts += [{"service": name, "alert": "traffic has dropped"} for name in quiet]
    if cause == "disk_full":
        alerts = [{"service": back, "alert": "disk is full"}, {"service": other, "alert": "traffic has dropped"}]
    steps = [call("alerts", {"alerts": rng.sample(alerts, len(alerts))}, site=site), call("map", tree, site=site)]
    return {"inputs": {"site": site}, "steps": steps, "object": back if cause == "disk_full" else slow[-1]}


def found_by_reading_each_log(cause, rng, time):
    site, names = number(rng, "site"), rng.sample(SERVICES, 4)
    broken = rng.choice(names)
    error = {"deadlock": "ERROR deadlock detected", "bad_config": "ERROR could not parse the config file"}[cause]
    steps = [call("list_services", {"services": [{"name": name} for name in names]}, site=site)]
    for name in names:
        lines = ["INFO request served", "INFO cache refreshed", error if name == broken else "INFO batch flushed"]
        steps.append(call("logs", dated(time, lines), site=site, service=name))
    return {"inputs": {"site": site}, "steps": steps, "object": broken}


def two_outputs_that_should_agree(cause, rng, time):
    claim, volume = number(rng, "claim"), number(rng, "vol")
    classes, zones = rng.sample(["fast", "slow", "archive", "shared"], 2), rng.sample(["north", "south", "east"], 2)
    wanted = {"volume": volume, "class": classes[0], "zone": zones[0]}
    given = {"class": classes[cause == "class_mismatch"], "zone": zones[cause == "zone_mismatch"]}
    given["state"] = "failed" if cause == "volume_failed" else "ready"
    steps = [call("get_claim", wanted, claim=claim), call("get_volume", given, volume=volume)]
    return {"inputs": {"claim": claim}, "steps": steps}


def a_sum(cause, rng, time):
    order, total = number(rng, "order"), rng.randint(17, 22) if cause == "too_risky" else rng.randint(8, 13)
    scores = [0, 0, 0]
    while sum(scores) < total:
        place = rng.randrange(3)
        scores[place] += min(10 - scores[place], total - sum(scores), rng.randint(1, 8))
    risk = dict(zip(["address_score", "card_score", "device_score"], scores, strict=True))
    card = {"card": "expired" if cause == "card_expired" else "valid"}
    return {"inputs": {"order": order}, "steps": [call("risk", risk, order=order), call("card", card, order=order)]}


def a_count_of_flags(cause, rng, time):
    order, flags = number(rng, "order"), ["new_device", "new_address", "night_time", "proxy", "gift_card"]
    raised = rng.sample(flags, rng.randint(3, 4) if cause == "too_risky" else rng.randint(1, 2))
    card = {"card": "expired" if cause == "card_expired" else "valid"}
    steps = [call("risk", {flag: flag in raised for flag in flags}, order=order), call("card", card, order=order)]
    return {"inputs": {"order": order}, "steps": steps}


def an_argument_that_never_changes(cause, rng, time):
    parcel = number(rng, "PX")
    output = {"weight": rng.randint(1, 30), "customs": "held" if cause == "held_at_customs" else "cleared"}
    output["attempts"] = 3 if cause == "nobody_home" else 0
    step = call("track_parcel", output, parcel=parcel, cluster="parcels-prod-02")
    return {"question": f"Why is parcel {parcel} late?", "steps": [step]}


def one_line_in_half_a_megabyte(cause, rng, time):
    job, stages = number(rng, "job"), ["compiled", "linked", "cached", "fetched", "tested"]
    lines = [
        f"INFO {rng.choice(stages)} unit {rng.randrange(10**6)} of the {rng.choice(SERVICES)} package, with "
        f"the usual options for a release build and no change to its interface, in {rng.randrange(900)} ms"
        for _ in range(3900)
    ]
    error = {"out_of_space": "ERROR no space left on device", "bad_checksum": "ERROR checksum does not match"}[cause]
    lines.insert(rng.randrange(len(lines)), error)
    log = "\n".join(lines)
    assert len(log) > 500_000
    return {"inputs": {"job": job}, "steps": [call("build_log", log, job=job)]}


def one_tool_among_two_hundred(cause, rng, time):
    host = number(rng, "host")
    steps = [call(f"sensor_{n}", {"mode": rng.choice(["eco", "turbo", "auto"])}, host=host) for n in range(200)]
    steps[137]["output"] = {"mode": {"overheated": "throttled", "power_cut": "battery"}[cause]}
    return {"inputs": {"host": host}, "steps": steps}


KINDS = [
    (not_in_the_opening_listing, ["crash", "no_backend"], 24),
    (the_service_that_the_others_depend_on, ["dependency_down", "network_outage"], 32),
    (the_slow_service_at_the_end_of_the_map, ["slow_backend", "disk_full"], 32),
    (found_by_reading_each_log, ["deadlock", "bad_config"], 24),
    (two_outputs_that_should_agree, ["class_mismatch", "zone_mismatch", "volume_failed"], 36),
    (a_sum, ["too_risky", "card_expired"], 60),
    (a_count_of_flags, ["too_risky", "card_expired"], 40),
    (an_argument_that_never_changes, ["held_at_customs", "nobody_home"], 24),
    (one_line_in_half_a_megabyte, ["out_of_space", "bad_checksum"], 14),
    (one_tool_among_two_hundred, ["overheated", "power_cut"], 20),
]


@pytest.mark.parametrize(("incident", "causes", "count"), KINDS, ids=[kind.__name__ for kind, _, _ in KINDS])
def test_it_learns(workspace, incident, causes, count):
    assert learn(workspace, made(incident, causes, count)).merged
    assert outcomes(workspace, made(incident, causes, count // 2, first=1000)) == {"agree": count // 2}


@pytest.mark.parametrize("incident", [a_sum, a_count_of_flags, two_outputs_that_should_agree], ids=lambda f: f.__name__)
def test_what_it_learned_is_the_relation_and_not_that_no_other_cause_shows(workspace, incident):
    learn(workspace, made(*next(kind for kind in KINDS if kind[0] is incident)))
    assert outcomes(workspace, made(incident, ["unheard_of"], 10, first=1000)) == {"declined": 10}


def test_a_service_that_was_never_to_blame_is_found_too(workspace):
    learn(workspace, made(found_by_reading_each_log, ["deadlock", "bad_config"], 24))
    new = made(found_by_reading_each_log, ["deadlock", "bad_config"], 60, first=1000)
    assert {case["expert"]["object"] for case in new} == set(SERVICES)
    assert outcomes(workspace, new) == {"agree": 60}
