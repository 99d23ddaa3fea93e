import copy
import json
import random
import re
from collections import Counter
from datetime import timedelta

import pytest
from filelock import FileLock

from evolve.job import evolve
from skill_store.text.times import parse_time, stamp
from skill_store.workspace import Workspace
from tests.billing import CAUSES, billing_case, billing_history
from tests.support import AS_OF, END, bytes_under, call, host_case, store_confirmed, write_lines


def outcomes(cli, tmp_path, cases):
    rows = cli("replay", "--cases", write_lines(tmp_path / "new.jsonl", cases), "--json").lines
    return Counter(row["outcome"] for row in rows), rows


def test_it_learns_another_field_with_tokens_thresholds_and_fields_that_should_agree(cli, workspace, tmp_path):
    store_confirmed(workspace, billing_history())
    (draft,) = evolve(workspace, END).drafts
    assert (draft.result, draft.causes) == ("merged", sorted(CAUSES))
    text = workspace.catalog.active()[0].text
    assert not re.search(r"ORD-\d|acct_\w|gw-\d|2026|Tk\w{9}", text)
    conditions = [line for line in text.splitlines() if re.match(r"\W*(if|check):", line)]
    for related in (("amount", "limit"), ("order.currency", "account.currency"), ("expires", "time")):
        assert any(all(part in condition for part in related) for condition in conditions)
    new = billing_history(100, first=1000)
    tally, rows = outcomes(cli, tmp_path, new)
    assert tally["agree"] >= 97
    assert not tally["disagree"]
    token = new[0]["runs"][0]["steps"][1]["output"]["session_token"]
    assert {"tool": "get_account", "args": {"auth": token}} in rows[0]["calls"]


def test_a_cause_that_history_lacks_is_handed_over(cli, workspace, tmp_path):
    store_confirmed(workspace, [case for case in billing_history() if case["expert"]["cause"] != "card_expired"])
    evolve(workspace, END)
    assert outcomes(cli, tmp_path, billing_history(20, first=1000, cause="card_expired"))[0] == {"declined": 20}


def test_on_a_first_day_part_of_the_window_is_lent_to_learning(workspace):
    store_confirmed(workspace, billing_history(60, days=2))
    report = evolve(workspace, END)
    assert (report.learning_cases, report.gate_cases, len(report.merged)) == (30, 30, 1)
    version = workspace.catalog.version(report.merged[0])
    assert (len(version.judged), version.gate.cases) == (30, 30)
    assert not set(version.judged) & version.shaping.keys()


def test_a_thin_window_is_filled_with_older_cases(workspace):
    store_confirmed(
        workspace,
        [
            host_case(n, "full" if n % 2 else "hot", "disk_full" if n % 2 else "overheated", days_ago=6.5 + n)
            for n in range(20)
        ],
    )
    (draft,) = evolve(workspace, END).drafts
    assert (draft.result, draft.gate.from_older) == ("merged", 4)


@pytest.mark.parametrize("days", [21, 7])
def test_nothing_merges_where_the_experts_disagree_with_the_evidence(workspace, days):
    cases = billing_history()
    recent = [case for case in cases if case["time"] >= f"2026-02-{29 - days:02}"]
    for case, other in zip(recent, random.Random(1).sample(copy.deepcopy(recent), len(recent)), strict=True):
        case["expert"] = case["expert"] | {"cause": other["expert"]["cause"]}
    store_confirmed(workspace, cases)
    assert evolve(workspace, END).merged == []
    store_confirmed(workspace, [billing_case(500, 1)])
    assert evolve(workspace, END).merged == []


@pytest.mark.parametrize(
    "spoiled", [{"verdict": "wrong"}, {"status": "interrupted"}, {"conclusion": {"cause": "another"}}]
)
def test_nothing_is_learned_from_a_run_that_was_wrong_or_unfinished(workspace, spoiled):
    cases = billing_history(40)
    store_confirmed(workspace, [case | {"runs": [case["runs"][0] | spoiled]} for case in cases])
    assert evolve(workspace, END).drafts == []


def test_that_a_call_was_recorded_is_no_evidence(workspace):
    cases = [host_case(n, "odd", "disk_full" if n % 2 else "overheated", days_ago=n / 3) for n in range(60)]
    for case in cases[1::2]:
        case["runs"][0]["steps"].append(call("disks", {"checked": True}, host=case["inputs"]["host"]))
    store_confirmed(workspace, cases)
    assert evolve(workspace, END).merged == []


def test_import_order_does_not_change_the_skills(tmp_path):
    texts = []
    for seed in range(2):
        workspace = Workspace(tmp_path / str(seed), create=True)
        store_confirmed(workspace, random.Random(seed).sample(billing_history(), 120))
        evolve(workspace, END)
        texts.append([skill.text for skill in workspace.catalog.active()])
    assert texts[0] == texts[1] != []


@pytest.mark.parametrize("seed", range(3))
def test_of_fields_that_hold_the_same_the_nearest_is_used_in_whatever_order_they_come(workspace, seed):
    cases = billing_history()
    for case in cases:
        for row in (rows := case["runs"][0]["steps"][3]["output"]["gateways"]):
            same = [*row.items(), ("labels", {"host": row["name"]}), *((key, row["name"]) for key in "opqrstuv")]
            rows[rows.index(row)] = dict(random.Random(seed).sample(same, len(same)))
    store_confirmed(workspace, cases)
    evolve(workspace, END)
    assert "{cause: gateway_slow, object: $gateway.name}" in workspace.catalog.active()[0].text


def test_a_dry_run_reports_and_changes_nothing(cli, workspace):
    store_confirmed(workspace, billing_history())
    assert cli("evolve", "--as-of", AS_OF, "--dry-run", "--json").json["merged"] == ["diagnose-order"]
    assert workspace.catalog.entries() == []
    assert not list(workspace.home.rglob("SKILL.md"))
    assert evolve(workspace, END).merged == ["diagnose-order"]


def test_a_rerun_with_nothing_new_changes_nothing(cli, shop):
    before = [shop.catalog.history(), shop.catalog.overview(), bytes_under(shop.home / "skills")]
    assert "Nothing is new" in cli("evolve", "--as-of", AS_OF).stdout
    assert [shop.catalog.history(), shop.catalog.overview(), bytes_under(shop.home / "skills")] == before


def test_a_second_copy_exits_cleanly(cli, shop):
    with FileLock(shop.home / "night-default.lock"):
        done = cli("evolve", "--as-of", AS_OF, "--json")
    assert done.json["merged"] == []
    assert "Another night is running" in done.stderr


def test_the_report_says_what_was_pruned_named_and_left(shop):
    report = json.loads(shop.state.run("SELECT report FROM nights")[0][0])
    merged, failed = report["drafts"]
    assert (merged["lineage"]["steps_before"], merged["lineage"]["pruned"] > 500) == (10, True)
    assert 3 <= merged["lineage"]["steps_after"] <= 4
    assert {"screenshot_id", "request.user_id", "request.item_id"} <= {
        each["name"] for each in merged["lineage"]["variables"]
    }
    assert "needs more than 90%" in failed["why"]
    assert set(report["uncovered"]) == {"cold_start", "personalisation_off", "profile_sync_delay"}
    assert (shop.home / "drafts" / failed["name"] / "SKILL.md").exists()


def test_a_learned_skill_never_writes_and_ignores_what_follows_a_write(workspace):
    from skill_store.tools.actions import Action, register

    register(workspace.actions_file, [Action(tool="open_session", effect="write")])
    store_confirmed(workspace, billing_history())
    evolve(workspace, END)
    assert all(
        workspace.catalog.stored(workspace.catalog.version(e.name)).story.tools == {"get_order"}
        for e in workspace.catalog.entries()
    )
    assert not workspace.catalog.active()


def test_a_time_becomes_an_offset_from_the_cases_time(cli, workspace, tmp_path):
    cases = [host_case(n, "odd", "disk_full" if n % 2 else "overheated", days_ago=n / 2 + 1) for n in range(44)]
    for n, case in enumerate(cases):
        since = stamp(parse_time(case["time"]) - timedelta(hours=1))
        line = "ERROR no space left" if n % 2 else "ERROR thermal shutdown"
        case["runs"][0]["steps"].append(call("logs", line, query=f"host={case['inputs']['host']}", since=since))
    store_confirmed(workspace, cases[:40])
    evolve(workspace, END)
    tally, rows = outcomes(cli, tmp_path, cases[40:])
    assert tally == {"agree": 4}
    assert {"tool": "logs", "args": cases[40]["runs"][0]["steps"][2]["args"]} in rows[0]["calls"]
