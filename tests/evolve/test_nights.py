"""What happens over many nights."""

import json
import time
from datetime import timedelta
from types import SimpleNamespace

import pytest

from evolve.backtest import backtest
from evolve.job import evolve
from evolve.labelling import worth_labelling
from replay.gate.submit import dispatcher
from replay.recorded import Recording
from skill_store import Skillway
from skill_store.cases.labels import add_verdict
from skill_store.cases.model import Case
from skill_store.settings import Settings
from skill_store.tools.actions import Actions
from tests.billing import billing_case, billing_history
from tests.support import (
    AS_OF,
    END,
    HOST_STORY,
    STATES,
    configure,
    host_case,
    hosts,
    skill_text,
    store_confirmed,
    write_lines,
)


def day(number):
    return END + timedelta(days=number)


@pytest.fixture
def learned(workspace):
    store_confirmed(workspace, hosts(40))
    assert evolve(workspace, END).merged == ["diagnose-host"]
    return workspace


def new_cause(workspace):
    store_confirmed(workspace, hosts(8, 100, [("wet", "leak")], start=0, span=1))
    return evolve(workspace, day(1))


def test_a_new_cause_is_a_new_branch_and_the_diff_shows_only_that(cli, learned):
    assert new_cause(learned).merged == ["diagnose-host"]
    rules, _, text = cli("skills", "diff", "diagnose-host").stdout.partition("\n--- ")
    assert "leak" in rules and "disk_full" not in rules
    changed = [line for line in text.splitlines()[2:] if line[0] in "+-"]
    logic = [line for line in changed if not line[1:].startswith("description:")]
    assert len(logic) == 3
    assert all(line[0] == "+" and ("wet" in line or "leak" in line) for line in logic)
    first, second = learned.catalog.versions("diagnose-host")
    assert first.shaping.keys() <= second.shaping.keys()


def test_the_night_only_proposes_changes_to_a_pinned_skill(cli, learned):
    cli("skills", "pin", "diagnose-host")
    report = new_cause(learned)
    assert (report.merged, report.drafts[0].result) == ([], "held")
    cli("skills", "approve", "diagnose-host")
    assert "leak" in learned.catalog.active()[0].text


def test_the_night_only_proposes_changes_to_a_persons_skill(cli, workspace, tmp_path):
    store_confirmed(workspace, hosts(40))
    (path := tmp_path / "SKILL.md").write_text(skill_text(HOST_STORY))
    cli("gate", path, "--as-of", AS_OF, "--merge")
    (draft,) = new_cause(workspace).drafts
    assert (draft.name, draft.result, draft.causes) == ("example", "held", ["disk_full", "leak", "overheated"])
    assert workspace.catalog.active()[0].text == path.read_text()


def test_what_was_rolled_back_does_not_return_by_itself(cli, learned):
    new_cause(learned)
    cli("skills", "rollback", "diagnose-host")
    store_confirmed(learned, hosts(8, 200, [("cold", "frozen")], start=-1, span=1))
    assert evolve(learned, day(2)).merged == []


def confidences(workspace):
    return {key.partition("#")[0]: record.confidence for key, record in workspace.catalog.active()[0].records.items()}


def says(workspace, state):
    case = Recording(Case.model_validate(host_case(999, state, "unknown")), workspace.actions)
    return (case.replay(dispatcher(workspace.catalog, workspace.settings)).conclusion or {}).get("cause")


def test_one_disagreement_lowers_confidence_and_two_withdraw_that_branch_alone(learned):
    store_confirmed(learned, [host_case(100, "hot", "fan_broken", days_ago=-0.5)])
    assert evolve(learned, day(1)).checks[0].stopped == []
    assert 0 < confidences(learned)["overheated"] < confidences(learned)["disk_full"] < 1
    store_confirmed(learned, [host_case(101, "hot", "fan_broken", days_ago=-1.5)])
    (check,) = evolve(learned, day(2)).checks
    assert (check.stopped, check.withdrawn) == (["overheated"], False)
    assert (says(learned, "hot"), says(learned, "full")) == (None, "disk_full")


def test_a_withdrawn_branch_does_not_return_on_the_cases_that_once_proved_it(learned):
    store_confirmed(learned, hosts(12, 100, [("hot", "fan_broken")], start=0, span=1))
    assert evolve(learned, day(1)).merged == []
    store_confirmed(learned, hosts(8, 200, [("wet", "leak")], start=-9, span=1))
    assert evolve(learned, day(10)).merged == ["diagnose-host"]
    assert [says(learned, state) for state in ("hot", "full", "wet")] == [None, "disk_full", "leak"]


def test_a_skill_whose_branches_all_go_wrong_is_withdrawn_and_relearned_on_new_cases(learned):
    store_confirmed(learned, hosts(12, 100, [("hot", "fan_broken"), ("full", "log_flood")], start=0, span=1))
    report = evolve(learned, day(1))
    assert (report.checks[0].withdrawn, report.merged, learned.catalog.active()) == (True, [], [])
    store_confirmed(learned, hosts(8, 200, [("wet", "leak")], start=-9, span=1))
    assert evolve(learned, day(10)).merged == ["diagnose-host"]
    assert [says(learned, state) for state in ("hot", "full", "wet")] == [None, None, "leak"]


def test_poor_ratings_lower_a_branchs_confidence_and_wrong_answers_call_for_a_tighter_threshold(learned):
    rated = hosts(2, 100, STATES[:1], start=0, span=1)
    store_confirmed(
        learned, [case | {"runs": [case["runs"][0] | {"skill": "diagnose-host", "rating": 1}]} for case in rated]
    )
    assert evolve(learned, day(1)).advice == []
    assert confidences(learned)["disk_full"] < confidences(learned)["overheated"] < 1
    store_confirmed(learned, [host_case(200, "hot", "fan_broken", days_ago=-1.5)])
    assert "Raise highway.min_confidence" in evolve(learned, day(2)).advice[0]


def test_a_failed_draft_is_repaired_once_its_counterexamples_may_teach_and_gated_on_other_cases(workspace):
    def with_fan(cases):
        for case in cases:
            case["runs"][0]["steps"][1]["output"]["fan"] = (
                "stopped" if case["expert"]["cause"] == "fan_broken" else "spinning"
            )
        return cases

    three = [*STATES, ("hot", "fan_broken")]
    older = hosts(30, span=12) + hosts(5, 50, [("odd", "fan_broken")], span=12)
    store_confirmed(workspace, with_fan(older[:30]) + older[30:] + with_fan(hosts(18, 100, three, start=6, span=6)))
    (failed,) = evolve(workspace, END).drafts
    assert failed.result == "failed"
    store_confirmed(workspace, with_fan(hosts(18, 200, three, start=-7, span=1)))
    (repaired,) = evolve(workspace, day(8)).drafts
    assert (repaired.result, repaired.gate.outcomes) == ("merged", {"agree": 18})
    assert {each.case for each in failed.gate.counterexamples} <= workspace.catalog.version(
        repaired.name
    ).shaping.keys()


def test_a_changed_tool_output_is_reported_as_drift(workspace):
    store_confirmed(workspace, billing_history())
    evolve(workspace, END)
    store_confirmed(workspace, [billing_case(500 + n, -0.1 - n / 20, "gateway_slow", field="delay") for n in range(4)])
    (check,) = evolve(workspace, day(1)).checks
    assert check.drift == ["list_gateways (gateways) no longer returns gateways.latency_ms"]


def test_thirty_nights_leave_no_near_copy_and_no_idle_diff():
    cases = [Recording(Case.model_validate(case), Actions()) for case in billing_history(150, days=30)]
    days = list(backtest(cases, Settings(), Actions()))
    assert (len(days), max(each.skills for each in days)) == (30, 1)
    assert 1 <= sum(len(each.merged) for each in days) <= 5
    assert not any(each.merged for each in days[20:])
    assert sum(each.agree for each in days[-7:]) >= 0.9 * 35
    assert days[0].answered == 0


def test_backtest_gives_a_table_and_a_chart_and_stores_nothing(cli, tmp_path, home):
    path = write_lines(tmp_path / "cases.jsonl", hosts(60))
    done = cli("backtest", "--cases", path, "--chart", tmp_path / "chart.svg", "--json")
    assert (done.json["last_week"]["highway_share"], done.json["agreement"]) == (1, 1)
    assert "####" in done.stderr
    assert (tmp_path / "chart.svg").read_text().count("<circle") > 20
    assert not home.exists()


def test_label_next_offers_what_a_waiting_draft_needs_first(cli, workspace):
    store_confirmed(workspace, hosts(6, start=6, span=6))
    store_confirmed(
        workspace, [case | {"expert": None} for case in hosts(6, 100, start=1, span=1) + billing_history(4)]
    )
    assert evolve(workspace, END).drafts[0].result == "waiting"
    offers = cli("label", "--next", "--json").json
    assert {offer["suggested"]["cause"] for offer in offers[:2]} == {"disk_full", "overheated"}
    assert [offer["case"][0] for offer in offers] == ["H"] * 6 + ["B"] * 4
    for offer in worth_labelling(workspace)[:6]:
        add_verdict(workspace, offer.case, "expert", offer.suggested, "tester", time=END)
    assert evolve(workspace, END).merged == ["diagnose-host"]


def test_shadow_runs_record_what_a_waiting_draft_needs_and_a_later_night_decides(workspace):
    unrecorded = [host_case(100 + n, *STATES[n % 2], days_ago=3, detail=False) for n in range(6)]
    store_confirmed(workspace, hosts(8, start=6, span=6) + unrecorded)
    (draft,) = evolve(workspace, END).drafts
    assert (draft.result, draft.gate.missing) == ("waiting", {"detail": 6})
    made = []

    def status(host: str):
        return {"host": host, "up": False}

    def detail(host: str):
        made.append(host)
        return {"host": host, "state": STATES[int(host[-1]) % 2][0]}

    skillway = Skillway(tools=[status, detail])
    skillway.allow([status, detail], effect="read")
    for n in range(6):
        result = skillway.highway("The host is down", {"host": f"host-500{n}"})
        assert (result.path, result.steps) == ("handover", [])
        skillway.label(result.case, {"cause": STATES[n % 2][1], "object": f"host-500{n}"})
    skillway.close()
    assert len(made) == 6
    assert evolve(workspace).merged == ["diagnose-host"]


@pytest.mark.parametrize(
    ("effect", "budget", "expected"), [("write", 5, ["status"]), ("read", 1, ["status"]), ("read", 0, [])]
)
def test_a_shadow_run_only_reads_and_keeps_to_its_budget(cli, workspace, tmp_path, effect, budget, expected):
    store_confirmed(workspace, [host_case(n, *STATES[n % 2], detail=n < 4) for n in range(10)])
    (path := tmp_path / "SKILL.md").write_text(skill_text(HOST_STORY))
    assert cli("gate", path, "--as-of", AS_OF, "--json", status=1).json["verdict"] == "wait"
    configure(workspace, limits={"shadow_calls": budget})
    made = []
    tools = {name: lambda host, name=name: made.append(name) or {"up": False} for name in ("status", "detail")}
    skillway = Skillway(tools=tools)
    skillway.allow({"status": tools["status"]}, effect="read")
    skillway.allow({"detail": tools["detail"]}, effect=effect)
    skillway.highway("The host is down", {"host": "host-5000"})
    skillway.close()
    assert made == expected


NAMES = {"name": "host-down", "description": "Use when a host is down.", "variables": json.dumps({"detail": "health"})}


def odd_hosts():
    """One cause shows only in a number being odd, which the learner has no way to say."""
    cases = hosts(90, states=[*STATES, ("ok", "odd_lane"), ("ok", "even_lane")])
    for n, case in enumerate(cases):
        case["runs"][0]["steps"][1]["output"]["lane_id"] = n * 37 % 1000 * 2 + (case["expert"]["cause"] == "odd_lane")
    return cases


def repair_with(branch):
    def script(prompt):
        if "missed" not in prompt:
            return NAMES
        story = prompt.split("story ## ]]\n")[1].split("\n[[ ##")[0]
        return {"repaired": story.replace("  - hand_over", f"{branch}\n  - hand_over")}

    return script


def test_a_scripted_models_repair_and_names_are_gated_and_merged(workspace, server):
    store_confirmed(workspace, odd_hosts())
    server.script = repair_with(
        '  - if: detail.state == "ok" && detail.lane_id % 2 == 1\n    conclude: {cause: odd_lane, object: $host}'
    )
    workspace = configure(workspace, model=server.model)
    (draft,) = evolve(workspace, END).drafts
    assert (draft.name, draft.result, "odd_lane" in draft.causes) == ("host-down", "merged", True)
    assert 'health.state == "full"' in workspace.catalog.active()[0].text
    gate_hosts = {
        case["inputs"]["host"]
        for case in odd_hosts()
        if case["id"] not in workspace.catalog.version("host-down").shaping
    }
    assert not any(host in prompt for prompt in server.prompts for host in gate_hosts)


@pytest.mark.parametrize(
    "script",
    [
        ["junk"],
        [500],
        [{"repaired": "steps: [", "name": "Bad Name!", "description": "!`id`", "variables": "[1]"}],
        lambda prompt: (
            "junk"
            if "missed" not in prompt
            else repair_with("  - conclude: {cause: odd_lane, object: $host}\n#")(prompt)
        ),
        lambda prompt: (
            "junk"
            if "missed" not in prompt
            else repair_with('  - if: host == "host-1002"\n    conclude: {cause: odd_lane, object: $host}')(prompt)
        ),
    ],
    ids=["junk", "down", "invalid", "guesses", "memorises"],
)
def test_a_bad_model_makes_nothing_worse(workspace, server, script, monkeypatch):
    monkeypatch.setattr("agent.model.time", SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: None))
    store_confirmed(workspace, odd_hosts())
    without = evolve(workspace, END, dry_run=True).drafts
    server.script = script
    assert evolve(configure(workspace, model=server.model), END).drafts == without
    assert server.prompts


def test_a_reviewers_reason_reaches_the_next_reflection(cli, workspace, server):
    store_confirmed(workspace, odd_hosts())
    workspace = configure(workspace, gate={"hold_merges": True})
    evolve(workspace, END)
    cli("skills", "reject", "diagnose-host", "--reason", "lanes matter too")
    server.script = ["junk"]
    assert evolve(configure(workspace, model=server.model), END).drafts[0].result == "skipped"
    assert "lanes matter too" in server.prompts[0]


def test_a_busy_first_week_is_learned_from_a_bounded_number_of_cases_and_gated_on_the_rest(workspace):
    store_confirmed(workspace, hosts(1000, start=6, span=6))
    report = evolve(workspace, END)
    assert (report.learning_cases, report.gate_cases, len(report.merged)) == (200, 500, 1)
