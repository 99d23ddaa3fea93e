from dataclasses import replace
from datetime import timedelta

import pytest

from replay.agreement import interval, outcome
from replay.gate.judge import gate
from replay.gate.trial import Turn, unseen
from replay.history import select
from replay.recorded import Recording
from replay.window import Window
from skill_store.cases.model import Case
from skill_store.settings import GateSettings
from skill_store.story.dispatch import Dispatcher
from skill_store.text.times import parse_time
from skill_store.tools.actions import Action, Actions
from tests.support import AS_OF, END, HOST_STORY, call, host_case, recording, skill, skill_text, store, write_lines

DRAFT = skill(HOST_STORY)
READS = Actions(Action(tool=tool, effect="read") for tool in ("status", "detail"))


def cases(count, state="full", cause="disk_full", first=0, **options):
    return [
        Recording(Case.model_validate(host_case(first + n, state, cause, **options)), Actions()) for n in range(count)
    ]


def gated(window, catalog=(), draft=DRAFT, settings=None, older=(), learned=False, actions=READS):
    turns = [Turn(draft, window), Turn(draft, older)]
    return gate(draft, turns, Dispatcher(catalog, 0.75), actions, settings or GateSettings(), learned)


def says(result, state):
    """What the gated skill concludes of a new host, at the default confidence."""
    answer = cases(1, state, "unknown", first=900)[0].replay(Dispatcher([result.skill], 0.75))
    return answer.conclusion and answer.conclusion["cause"]


@pytest.mark.parametrize(
    ("right", "wrong", "verdict"),
    [(9, 1, "fail"), (27, 3, "fail"), (10, 1, "pass"), (5, 0, "pass"), (4, 0, "wait"), (2, 1, "fail")],
)
def test_agreement_must_be_strictly_above_ninety_percent_on_five_cases(right, wrong, verdict):
    assert gated(cases(right) + cases(wrong, cause="other", first=100)).report.verdict == verdict


def test_to_agree_is_to_match_every_field():
    window = cases(6)
    window[0].truth["object"] = "another-host"
    assert gated(window).report.outcomes == {"agree": 5, "disagree": 1}


def test_a_case_that_shaped_a_draft_is_no_evidence_nor_is_its_copy():
    window = cases(6)
    copy = Recording(window[0].case.model_copy(update={"id": "copy", "time": END}), Actions())
    report = gated(unseen([*window, copy], {each.id: each.fingerprint for each in window[:2]})).report
    assert (report.verdict, report.outcomes) == ("wait", {"agree": 4})


def test_five_copies_of_one_case_are_one_case():
    copies = [Recording(cases(1)[0].case.model_copy(update={"id": str(n)}), Actions()) for n in range(5)]
    assert gated(unseen(copies, {})).report.outcomes == {"agree": 1}


def test_a_draft_that_takes_another_skills_cases_fails():
    owner = skill(
        HOST_STORY.replace('"full"', '"leaking"').replace("disk_full", "leak").replace('"hot"', '"cold"'), "owner"
    )
    greedy = skill(HOST_STORY.replace('detail.state == "full"', 'detail.state != "hot"'))
    window = cases(30) + cases(1, "leaking", "leak", first=100)
    assert gated(window, draft=greedy).report.verdict == "pass"
    report = gated(window, [owner], greedy).report
    assert (report.verdict, [each.case for each in report.regressions]) == ("fail", ["H-100"])


def test_missing_recordings_give_wait_and_say_what_is_missing():
    report = gated(cases(4) + cases(3, first=100, detail=False)).report
    assert (report.verdict, report.missing, report.outcomes["unrecorded"]) == ("wait", {"detail": 3}, 3)


@pytest.mark.parametrize(("answered", "verdict"), [(5, "pass"), (4, "wait")])
def test_a_recorded_error_is_reported_and_is_no_answer(answered, verdict):
    failing = cases(2, first=100)
    for each in failing:
        each.case.runs[0].steps[1].error = "timeout"
    report = gated(cases(answered) + failing).report
    assert (report.verdict, report.outcomes) == (verdict, {"agree": answered, "error": 2})


@pytest.mark.parametrize(("answered", "verdict"), [(5, "pass"), (4, "wait")])
def test_a_case_that_lacks_the_triggers_call_counts_neither_for_nor_against(answered, verdict):
    blind = cases(3, first=100)
    for each in blind:
        del each.case.runs[0].steps[0]
    report = gated(cases(answered) + blind).report
    assert (report.verdict, report.missing) == (verdict, {"status": 3})


@pytest.mark.parametrize("learned", [True, False])
def test_a_branch_with_no_unseen_case_stays_a_hand_over(learned):
    result = gated(cases(6) + cases(6, "wet", "leak", first=100), learned=learned)
    assert (result.report.verdict, result.report.unproved) == ("pass", ["overheated"])
    assert (result.skill.text == DRAFT.text) != learned
    assert cases(1, "hot", "overheated")[0].replay(Dispatcher([result.skill])).conclusion is None
    assert cases(1)[0].replay(Dispatcher([result.skill], 0.75)).conclusion


def test_dropping_a_failed_branch_does_not_rescue_a_draft():
    assert gated(cases(6) + cases(2, "hot", "other", first=100), learned=True).report.verdict == "fail"


def test_one_case_never_gives_full_confidence_and_more_cases_give_more():
    result = gated(cases(30) + cases(1, "hot", "overheated", first=100))
    one, thirty = sorted(result.skill.records.values(), key=lambda record: record.agree)
    assert (one.agree, thirty.agree) == (1, 30)
    assert one.confidence < 0.85 < 0.95 < thirty.confidence < 1


@pytest.mark.parametrize("learned", [True, False])
def test_a_branch_at_three_right_and_two_wrong_does_not_answer(learned):
    hot = cases(3, "hot", "overheated", first=100) + cases(2, "hot", "fan_broken", first=200)
    result = gated(cases(40) + hot + cases(20, "wet", "leak", first=300), learned=learned)
    assert (result.report.verdict, list(result.report.why_unproved.values())) == (
        "pass",
        ["it agrees on 3 of 5 unseen cases"],
    )
    assert (says(result, "hot"), says(result, "full")) == (None, "disk_full")


def test_a_learned_branch_that_is_no_better_than_guessing_is_not_proved():
    report = gated(cases(23) + cases(2, "wet", "leak", first=100), learned=True).report
    assert report.verdict == "wait"
    assert "no better than chance" in report.reasons[0]


def test_a_branch_is_proved_by_every_turn_that_learned_it_and_by_no_other():
    window, older = cases(6) + cases(6, "wet", "leak", first=50), cases(6, "hot", "overheated", first=100, days_ago=9)
    otherwise = skill(HOST_STORY.replace('detail.state == "hot"', 'detail.state.startsWith("h")'))
    for learned_then, said in ((DRAFT, "overheated"), (otherwise, None)):
        turns = [Turn(DRAFT, window), Turn(learned_then, older)]
        assert says(gate(DRAFT, turns, Dispatcher([]), READS, GateSettings(), learned=True), "hot") == said


def test_a_branch_that_concludes_without_its_evidence_is_not_proved_however_well_it_agrees():
    by_name = skill(HOST_STORY.replace('detail.state == "full"', 'detail.state == "full" || host < "host-1100"'))
    result = gated(cases(6) + cases(6, "hot", "overheated", first=100), draft=by_name)
    assert (result.report.outcomes, result.report.unproved) == ({"agree": 12}, ["disk_full"])
    assert "it still concludes with" in next(iter(result.report.why_unproved.values()))


CHECKED = skill("""
needs: [host]
steps:
  - detail: {read: detail, args: {host: $host}}
  - status: {read: status, args: {host: $host}}
  - if: detail.state == "full"
    check: status.up == false
    find: {cause: disk_full, object: $host}
""")


@pytest.mark.parametrize(("checked", "verdict"), [(2, "pass"), (0, "wait")])
def test_a_check_that_few_made_does_not_hold_a_draft_back_but_someone_must_have_made_it(checked, verdict):
    window = cases(8)
    for each in window[checked:]:
        del each.case.runs[0].steps[0]
    report = gated(window, draft=CHECKED).report
    assert (report.verdict, report.unchecked) == (verdict, 8 - checked)


def test_older_cases_fill_the_count_but_the_window_must_pass_by_itself():
    older = cases(30, first=100, days_ago=20)
    report = gated(cases(2), older=older).report
    assert (report.verdict, report.from_older) == ("pass", 3)
    assert (
        gated(
            cases(2) + cases(1, cause="other", first=50), older=older, settings=GateSettings(minimum=30)
        ).report.verdict
        == "fail"
    )


def test_a_setting_can_require_the_intervals_lower_bound():
    strict = GateSettings(require_lower_bound=True)
    assert interval(5, 5) == pytest.approx((0.5655, 1), abs=1e-4)
    assert [gated(cases(count), settings=strict).report.verdict for count in (5, 40)] == ["wait", "pass"]


@pytest.mark.parametrize("zone", ["UTC", "Asia/Shanghai", "America/Los_Angeles"])
def test_the_windows_edges_hold_across_time_zones(cli, workspace, monkeypatch, zone):
    monkeypatch.setenv("TZ", zone)
    times = {
        "too early": "2026-02-22T07:59:59+08:00",
        "first": "2026-02-21T16:00:00-08:00",
        "last": "2026-03-01T09:00:00+09:00",
        "too late": "2026-02-28T19:00:01-05:00",
    }
    listed = [
        host_case(n, "full", "disk_full") | {"id": name, "time": time} for n, (name, time) in enumerate(times.items())
    ]
    listed.append(
        host_case(8, "full", "disk_full", days_ago=30)
        | {"id": "labelled late", "labelled_at": "2026-02-25T00:00:00+01:00"}
    )
    listed.append(host_case(9, "full", "disk_full") | {"id": "labelled after", "labelled_at": "2026-03-02"})
    store(workspace, listed)
    inside = {"first", "last", "labelled late"}
    assert {row["id"] for row in cli("replay", "--as-of", "2026-03-01T05:30:00+05:30", "--json").lines} == inside
    assert {case["id"] for case in listed if Window(END, 7).holds(Case.model_validate(case))} == inside


def test_an_empty_window_says_which_dates_the_cases_cover(cli, workspace):
    store(workspace, [host_case(n, "full", "disk_full", days_ago=n + 1) for n in range(3)])
    assert "2026-02-26 to 2026-02-28: try --as-of 2026-03-01" in cli("evolve").stdout
    assert "2026-02-26 to 2026-02-28" in cli("evolve", "--as-of", "2026-01-01").stdout
    assert "--as-of" in cli("replay", status=1).stderr
    assert select(workspace, Window(parse_time("2026-03-01") + timedelta(days=1), 7)).empty is None


def test_gate_on_a_file_needs_no_workspace_and_its_status_suits_a_check(cli, tmp_path, home):
    (path := tmp_path / "SKILL.md").write_text(skill_text(HOST_STORY))
    listed = [host_case(n, "full", "disk_full") for n in range(6)]
    assert "Gate: pass" in cli("gate", path, "--cases", write_lines(tmp_path / "good.jsonl", listed)).stdout
    bad = write_lines(tmp_path / "bad.jsonl", [*listed, host_case(9, "full", "other")])
    assert "Counterexample H-9" in cli("gate", path, "--cases", bad, status=1).stdout
    assert not home.exists()


def test_an_edit_that_a_failure_prompted_is_not_scored_on_that_case(cli, workspace, tmp_path):
    store(workspace, [host_case(n, *(("full", "disk_full") if n < 6 else ("hot", "fan_broken"))) for n in range(8)])
    (path := tmp_path / "SKILL.md").write_text(skill_text(HOST_STORY))
    for _ in range(2):
        assert cli("gate", path, "--as-of", AS_OF, "--json", status=1).json["outcomes"] == {"agree": 6, "disagree": 2}
    path.write_text(skill_text(HOST_STORY.replace("overheated", "fan_broken")))
    report = cli("gate", path, "--as-of", AS_OF, "--json").json
    assert (report["set_aside"], report["unproved"]) == (2, ["fan_broken"])


def test_calls_match_whatever_their_key_order_defaults_or_equivalent():
    actions = Actions([Action(tool="list", effect="read", input_schema={"properties": {"all": {"default": False}}})])
    story = skill(
        "steps:\n- out: {call: list, args: {a: 1, b: {x: 1, y: 2}}, or_args: [{wide: true}]}\n- conclude: {cause: $out}"
    )
    for args in (
        {"b": {"y": 2, "x": 1}, "a": 1, "all": False, "page": None},
        {"a": 1, "b": {"x": 1, "y": 2}, "wide": True},
    ):
        assert recording(call("list", "found", **args), actions=actions).replay(Dispatcher([story])).conclusion == {
            "cause": "found"
        }


def test_what_was_recorded_before_a_write_does_not_answer_a_call_after_it():
    actions = Actions([Action(tool="restart", effect="write")])
    story = skill("steps:\n- a: {call: look}\n- b: {call: restart}\n- c: {call: look}\n- conclude: {cause: $a $c}")
    before, write, after = call("look", "down"), call("restart", "ok"), call("look", "up")
    assert recording(before, write, after, actions=actions).replay(Dispatcher([story])).conclusion == {
        "cause": "down up"
    }
    assert outcome(recording(before, write, actions=actions).replay(Dispatcher([replace(story)])), None) == "unrecorded"
