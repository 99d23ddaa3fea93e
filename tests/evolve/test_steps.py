"""Each step of the night by itself. The gate has its own tests, beside those of replay."""

import pytest

from evolve.draft.drafts import MAX_LINES, draft
from evolve.generalize.reads import generalize
from evolve.induce.rules import induce
from evolve.night import learn
from evolve.prune import prune
from evolve.split import MAX_TURNS, WINDOW, split
from evolve.symptoms import find_symptoms
from replay.agreement import outcome
from replay.recorded import Recording
from skill_store.story.dispatch import Dispatcher
from skill_store.tools.actions import Actions
from skillway.sandbox import on_call
from skillway.sandbox.services import Service
from tests.billing import billing_history
from tests.learning import WEEK, made, merger, recordings
from tests.support import END, call, configure, host_case, hosts


def test_split_gives_the_window_its_own_turn_and_each_older_week_another():
    turns = split(recordings(hosts(56, start=28, span=28)), WEEK)
    assert [len(turns.held_out(turn)) for turn in turns.turns] == [14] * 4
    assert all(WEEK.holds(case) == (turn == WINDOW) for case, turn in turns.turn_of.items())


def test_split_lets_a_long_history_share_turns():
    assert len(split(recordings(hosts(200, start=100, span=100)), WEEK).turns) == MAX_TURNS


def test_split_moves_the_earlier_half_of_a_new_cause_out_of_the_window():
    turns = split(recordings(hosts(28, start=28, span=28) + hosts(8, 100, [("wet", "leak")], start=1, span=1)), WEEK)
    held_out = [case.id for case in turns.held_out(WINDOW) if case.truth["cause"] == "leak"]
    assert held_out == ["H-107", "H-106", "H-105", "H-104"]


def test_split_keeps_only_the_first_of_several_copies():
    copies = [host_case(1, "full", "disk_full", days_ago=days) | {"id": f"{days} days ago"} for days in (1, 9, 5)]
    assert [case.id for case in split(recordings(copies), WEEK).turn_of] == ["9 days ago"]


def pruned(*runs):
    (case,) = recordings([host_case(1, "full", "disk_full") | {"runs": list(runs)}])
    return prune(case)


def outputs(looks):
    return [look.output for look in looks.values()]


def test_prune_drops_errors_and_retries_and_keeps_detours():
    failed = {"tool": "disk", "args": {}, "error": "timed out"}
    lesson = pruned({"steps": [failed, call("disk", "busy"), call("disk", "full"), call("weather", "fine")]})
    assert (outputs(lesson.looks), lesson.run_lengths) == (["full", "fine"], (4,))


def test_prune_keeps_the_reads_after_the_last_fix_apart():
    steps = [call("probe", "down"), call("fix", "done", n=1), call("probe", "slow"), call("fix", "done", n=2)]
    lesson = pruned({"steps": [*steps, call("probe", "up")]})
    assert (outputs(lesson.looks), outputs(lesson.after_fix)) == (["down"], ["up"])


@pytest.mark.parametrize("spoiled", [{"verdict": "wrong"}, {"status": "interrupted"}, {"rating": 1}])
def test_prune_leaves_out_a_run_that_went_badly(spoiled):
    assert outputs(pruned({"steps": [call("a", "astray")], **spoiled}, {"steps": [call("b", "full")]}).looks) == [
        "full"
    ]


def symptom_of(cases):
    (symptom,) = find_symptoms([prune(case) for case in reversed(cases)])
    return symptom


@pytest.fixture(scope="module")
def team():
    actions = Actions(Service("any", END, 0).actions())
    return symptom_of([Recording(case, actions) for case in reversed(on_call.history(END))])


def test_cases_that_open_with_different_looks_at_different_things_are_different_symptoms():
    symptoms = find_symptoms([prune(case) for case in recordings(hosts(10) + billing_history(20))])
    assert [{lesson.recording.id[0] for lesson in symptom.lessons} for symptom in symptoms] == [{"B"}, {"H"}]


def test_one_command_is_one_opening_however_it_is_quoted_and_ordered():
    cases = hosts(12)
    for number, case in enumerate(cases):
        spelling = ("status --all --host {}", "status --host '{}' --all")[number % 2]
        case["runs"][0]["steps"] = [call("shell", "down", command=spelling.format(case["inputs"]["host"]))]
    assert len(symptom_of(recordings(cases)).lessons) == 12


def test_generalize_finds_a_subject_that_is_a_plain_word(team):
    (subject,) = team.subjects
    assert (subject.name, set(subject.known)) == ("service", set(on_call.SERVICES))
    assert all(subject.values[lesson] == lesson.truths[0]["object"] for lesson in team.lessons)


def test_generalize_takes_three_commands_that_read_one_log_for_one_fact(team):
    survey = generalize(team, team.lessons)
    (log,) = (read for read in survey.whole.reads if len(read.calls) > 1)
    assert sorted(each.args["command"].split()[0] for each in log.calls) == ["cat", "journalctl", "tail"]
    assert all(log.name in survey.case(lesson).scope for lesson in team.lessons)


def test_generalize_traces_an_argument_through_the_calls_that_feed_it():
    symptom = symptom_of(recordings(billing_history(15)))
    reads = {read.calls[0].tool: read for read in generalize(symptom, symptom.lessons).whole.reads}
    assert [need.calls[0].tool for need in reads["get_account"].needs] == ["get_order", "open_session"]


def reads_of(rule):
    return {str(read.calls[0].args.get("command", read.calls[0].tool)).split()[0] for read in rule.reads}


def test_induce_keeps_the_check_that_people_made_though_the_sign_alone_separates_history(team):
    rules = {rule.cause: rule for rule in induce(generalize(team, team.lessons), {WINDOW: team.lessons})[WINDOW]}
    for cause, check in {"connection_leak": "pool", "disk_full": "df", "certificate_expired": "certificate"}.items():
        assert check in reads_of(rules[cause])
        assert reads_of(rules[cause]) & {"cat", "journalctl", "tail"}
        assert rules[cause].probe
    assert rules["false_alarm"].all_clear


def test_induce_learns_a_turn_from_its_own_cases_only():
    symptom = symptom_of(recordings(hosts(20) + hosts(10, 100, [("wet", "leak")])))
    without = [lesson for lesson in symptom.lessons if "leak" not in lesson.causes]
    by_turn = induce(generalize(symptom, without), {0: without, 1: symptom.lessons})
    assert [{rule.cause for rule in by_turn[turn]} for turn in (0, 1)] == [
        {"disk_full", "overheated"},
        {"disk_full", "overheated", "leak"},
    ]


def drafted(symptom):
    survey = generalize(symptom, symptom.lessons)
    return draft("diagnose-it", symptom, survey, induce(survey, {WINDOW: symptom.lessons}))


def test_draft_writes_one_skill_that_solves_its_history_and_says_what_it_is_for(team):
    (written,) = drafted(team)
    alone = Dispatcher([written.skill])
    assert {outcome(lesson.recording.replay(alone), lesson.truths) for lesson in team.lessons} == {"agree"}
    assert all(words in written.skill.description for words in ("service", "disk full", "connection leak"))
    assert written.lineage.steps_after < written.lineage.steps_before


def test_draft_divides_a_symptom_whose_causes_do_not_fit_one_file():
    endings = ("ab", "ed", "ig", "om", "up", "ax", "en", "it", "oz", "uv")
    names = [
        first + second + "ish"
        for first in ("bl", "cr", "dr", "fl", "gr", "pl", "sn", "tr", "wh", "sk")
        for second in endings
    ]

    def incident(cause, rng, time):
        host = f"host-{rng.randrange(10**5, 10**6)}"
        return {"inputs": {"host": host}, "steps": [call("status", {"state": cause}, host=host)]}

    parts = drafted(symptom_of(recordings(made(incident, names, 3 * len(names)))))
    assert len(parts) > 1
    assert sorted(cause for part in parts for cause in part.causes) == sorted(names)
    assert all(part.skill.text.count("\n") <= MAX_LINES for part in parts)


def gated(workspace, cases):
    """A merger, and what it is asked to merge."""
    merging = merger(workspace, cases := recordings(cases))
    turns = split(cases, WEEK)
    symptom = symptom_of(cases)
    (written,) = learn(("diagnose-host", symptom, {case.id: turn for case, turn in turns.turn_of.items()})).drafts
    return merging, (*merging.gate(written, symptom, turns), turns)


def merged(workspace, cases):
    merging, passed = gated(workspace, cases)
    return merging.merge(*passed).result


def test_merge_makes_a_draft_active_and_changes_nothing_for_one_that_is_no_better(workspace):
    assert [merged(workspace, hosts(count)) for count in (30, 40)] == ["merged", "unchanged"]
    assert [version.status for version in workspace.catalog.versions("diagnose-host")] == ["active"]


def test_merge_holds_a_draft_where_a_setting_says_so_and_skips_it_once_rejected(workspace):
    workspace = configure(workspace, gate={"hold_merges": True})
    assert merged(workspace, hosts(30)) == "held"
    workspace.catalog.reject("diagnose-host", None, "tester", "not like this")
    assert (merged(workspace, hosts(30)), workspace.catalog.active()) == ("skipped", [])


def test_merge_skips_a_draft_that_was_gated_against_a_catalog_that_has_since_changed(workspace):
    merging, stale = gated(workspace, hosts(30) + hosts(10, 100, [("wet", "leak")]))
    assert merged(workspace, hosts(30)) == "merged"
    assert merging.merge(*stale).result == "skipped"
    assert workspace.catalog.covered_causes() == {"disk_full", "overheated"}
