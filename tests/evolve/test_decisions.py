"""A person's decision holds over later nights, with new cases and wrong answers."""

from datetime import timedelta

import pytest

from evolve.job import evolve
from replay.gate.submit import dispatcher
from replay.recorded import Recording
from skill_store.cases.labels import add_verdict
from skill_store.cases.model import Case
from skill_store.errors import Conflict
from skill_store.storage.alerts import Alerts
from tests.support import END, STATES, call, configure, host_case, hosts, store_confirmed

NAME = "diagnose-host"
WET, COLD = ("wet", "flooded"), ("cold", "frozen")


def night(workspace, week, states=STATES, count=24):
    """A further week of cases, and its night."""
    span = 20 if week == 0 else 6.5
    store_confirmed(workspace, hosts(count, 100 * week, states, start=span - 7 * week, span=span))
    return evolve(workspace, END + timedelta(days=7 * week))


def answer(workspace, state):
    case = Recording(Case.model_validate(host_case(9999, state, "unknown")), workspace.actions)
    return case.replay(dispatcher(workspace.catalog, workspace.settings))


def causes(workspace, reference=NAME):
    return workspace.catalog.stored(workspace.catalog.find(reference)).proved_causes


def key_of(workspace, cause):
    story = workspace.catalog.stored(workspace.catalog.version(NAME)).story
    return next(key for key in story.by_key if key.startswith(f"{cause}#"))


def test_rejected_rules_stay_out_of_later_drafts_until_the_rejection_is_taken_back(workspace):
    workspace = configure(workspace, gate={"hold_merges": True})
    night(workspace, 0)
    workspace.catalog.reject(NAME, None, "lead", "too hasty")
    again = night(workspace, 1, STATES[::-1])
    assert [draft.result for draft in again.drafts] == ["skipped"]
    assert {each.kind for each in again.stopped} == {"a person's decision"}

    assert night(workspace, 2, [*STATES, WET]).drafts[0].result == "held"
    assert causes(workspace, f"{NAME}@draft") == {"flooded"}
    workspace.catalog.reconsider(NAME, None, "lead", "")
    night(workspace, 3, [*STATES, WET])
    assert causes(workspace, f"{NAME}@draft") == {"flooded", "disk_full", "overheated"}


def measured(number, days_ago, high):
    """A case whose rule is a threshold, which moves as cases come."""
    case = host_case(number, "full", "disk_full", days_ago)
    if number % 2:
        case["expert"]["cause"] = "overheated"
    detail = {"degrees": high + number % 7, "state": "ok"} if number % 2 else {"degrees": 40, "state": "full"}
    case["runs"][0]["steps"][1] = call("detail", detail, host=case["inputs"]["host"])
    return case


def test_a_rolled_back_rule_does_not_return_with_its_threshold_moved(workspace):
    store_confirmed(workspace, [measured(n, 20 - n * 0.6, 900) for n in range(32)])
    evolve(workspace, END)
    before = key_of(workspace, "overheated")
    workspace.catalog.rollback(NAME, None, "lead", "")
    store_confirmed(workspace, [measured(100 + n, -n * 0.1 - 0.1, 900 if n > 3 else 300) for n in range(130)])
    report = evolve(workspace, END + timedelta(days=14))
    assert set(report.drafts[0].refused) == {"disk_full", "overheated"}
    assert len(workspace.catalog.versions(NAME)) == 1 and not workspace.catalog.active()

    workspace.catalog.rollback(NAME, workspace.catalog.version(NAME).digest, "lead", "")
    evolve(workspace, END + timedelta(days=14))
    assert key_of(workspace, "overheated") != before, "with no refusal, the night moves the threshold"


def test_a_pinned_skill_that_goes_wrong_alerts_and_stops_its_branches_and_all_else_is_only_proposed(workspace):
    night(workspace, 0)
    catalog, first = workspace.catalog, workspace.catalog.entry(NAME).active
    assert night(workspace, 1, [*STATES, WET]).merged == [NAME]
    second = catalog.entry(NAME).active
    catalog.rollback(NAME, None, "lead", "")
    catalog.pin(NAME, True, "lead", "")
    assert [(each["action"], each["digest"]) for each in catalog.history(NAME)[-3:-1]] == [
        ("restored", first),
        ("rolled back", second),
    ]
    for number in (100, 101, 103, 104, 106, 107):
        add_verdict(workspace, f"H-{number}", "expert", {"cause": "cable"}, "expert", time=END + timedelta(days=6))
    for week in (2, 3):
        assert night(workspace, week, [WET, COLD]).merged == []
    assert [(each.name, each.active) for each in catalog.entries()] == [(NAME, first)]
    assert answer(workspace, "full").conclusion is answer(workspace, "wet").conclusion is None
    assert causes(workspace, f"{NAME}@draft") == {"frozen"}
    (alert,) = Alerts(workspace).listed()
    assert "pinned" in alert["message"] and "disk_full, overheated" in alert["message"]
    assert catalog.overview()[0]["state"] == "pinned, no branch answers"


def test_a_stopped_branch_stays_stopped_through_nights_and_new_versions(workspace):
    night(workspace, 0)
    key = key_of(workspace, "overheated")
    workspace.catalog.stop(NAME, key, True, "lead", "the sensor lies")
    night(workspace, 1)
    assert answer(workspace, "hot").reason == "lead stopped this branch: the sensor lies"
    assert answer(workspace, "full").conclusion["cause"] == "disk_full"
    workspace.catalog.stop(NAME, key, False, "lead", "")
    assert answer(workspace, "hot").conclusion["cause"] == "overheated"

    workspace.catalog.stop(NAME, key, True, "lead", "it lies again")
    assert night(workspace, 2, [*STATES, WET]).merged == [NAME]
    assert causes(workspace) == {"disk_full", "flooded"} and answer(workspace, "hot").conclusion is None
    workspace.catalog.stop(NAME, key, False, "lead", "")
    night(workspace, 3, [*STATES, WET])
    assert answer(workspace, "hot").conclusion["cause"] == "overheated"


def test_a_decision_on_what_is_no_longer_there_is_refused(workspace):
    night(workspace, 0)
    workspace = configure(workspace, gate={"hold_merges": True})
    catalog, first = workspace.catalog, workspace.catalog.entry(NAME).active
    replaced = night(workspace, 1, [*STATES, WET]).drafts[0].digest
    latest = night(workspace, 2, [*STATES, WET, COLD], 32).drafts[0].digest
    with pytest.raises(Conflict, match=f"replaced by {latest}"):
        catalog.approve(NAME, replaced, "lead")
    catalog.approve(NAME, latest, "lead")
    with pytest.raises(Conflict, match="changed since you looked"):
        catalog.pin(NAME, True, "other", "", seen=first)
    assert not catalog.entry(NAME).pinned
