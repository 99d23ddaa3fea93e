"""Learning fixes from synthetic histories: runs that are marked only correct or wrong, and cases that name a cause."""

import random
from datetime import timedelta

import pytest

from bench.repairs import shuffle_outputs, shuffle_verdicts
from evolve.backtest import backtest
from evolve.funnel import funnel
from evolve.job import evolve
from replay.gate.submit import gate_written
from replay.moments import judged_runs
from replay.window import Window
from skill_store import Skillway
from skill_store.cases.model import Case
from skill_store.concurrency.workers import ALONE
from skill_store.importers.importing import store_cases
from skill_store.settings import Settings
from skill_store.story.skill import parse_skill
from skill_store.text.times import now
from skill_store.tools.actions import register
from tests import learning, printers
from tests.support import END

NEXT_WEEK = END + timedelta(days=7)


def fixes(workspace):
    """By skill and finding, the tools that are proposed."""
    return {
        skill.name: {
            branch.conclude.fields["cause"]: [write.tool for write in branch.conclude.fix.writes]
            for key, branch in skill.story.by_key.items()
            if branch.conclude.fix and not skill.records[key].fix.withdrawn
        }
        for skill in workspace.catalog.active()
    }


def work(workspace, seed, kind, faults):
    """A new ticket, live, with every fix approved."""
    question, printer = printers.ticket(random.Random(seed), kind, faults)
    product = Skillway(workspace.home, tools=[getattr(printer, tool) for tool in printers.ACTIONS.by_tool])
    result = product.highway(question)
    assert not printer.written
    while result.approval:
        result = product.decide(result.approval, True, by="ana")
    product.close()
    return result, printer


def stored(workspace, cases):
    register(workspace.actions_file, printers.ACTIONS.by_tool.values())
    store_cases(workspace, ((case["id"], Case.model_validate(case)) for case in cases))


def calls(case):
    return case["runs"][0]["steps"]


def test_stored_runs_teach_skills_that_resolve_new_tickets_and_hand_over_the_rest(workspace):
    stored(workspace, printers.history())
    assert funnel(workspace).command == "skillway evolve"
    assert evolve(workspace, END).merged == ["fix-print", "fix-scan"]
    assert funnel(workspace).merged == 72

    result, printer = work(workspace, 1, "print", {"paused", "stuck job", "spool full"})
    assert (result.resolved, printer.written) == (True, ["clear_spool", "cancel_job", "resume_queue"])
    result, printer = work(workspace, 2, "scan", {"wrong port", "paused"})
    assert (result.resolved, printer.written) == (True, ["set_mail_port", "restart_printer"])
    result, printer = work(workspace, 3, "print", {"paused", "fuser"})
    assert (result.path, printer.written) == ("handover", []) and "fuser_burnt" in result.answer
    result, printer = work(workspace, 4, "print", {"paused", "unknown"})
    assert (result.path, result.resolved, printer.written) == ("handover", False, ["resume_queue"])


def test_a_skills_own_findings_do_not_become_causes_when_its_runs_are_judged(workspace):
    stored(workspace, printers.history(end=now()))
    evolve(workspace)
    for seed in range(6):
        result, _ = work(workspace, seed, "print", {("paused", "spool full")[seed % 2]})
        Skillway(workspace.home).judge(result.case, "correct")
    report = evolve(workspace)
    assert [draft.name for draft in report.drafts] == ["fix-print", "fix-scan"]
    assert [(check.agree, check.disagree) for check in report.checks] == [(6, 0), (0, 0)]


@pytest.mark.parametrize("seed", range(1, 3))
def test_any_such_history_gives_the_same_fixes_and_none_for_a_guess(workspace, seed):
    printers.learn(workspace, printers.history(seed))
    spool = {"spool_used_reaches_spool_limit": ["clear_spool"]}
    assert fixes(workspace) == {
        "fix-print": spool | {"job_state_stalled": ["cancel_job"], "printer_status_queue_paused": ["resume_queue"]},
        "fix-scan": spool | {"mail_settings_port_25": ["set_mail_port", "restart_printer"]},
    }


@pytest.mark.parametrize("shuffle", [shuffle_verdicts, shuffle_outputs])
@pytest.mark.parametrize("seed", range(2))
def test_shuffled_verdicts_or_outputs_lead_to_no_write(workspace, shuffle, seed):
    cases = [Case.model_validate(case) for case in printers.history(seed)]
    shuffle(cases, random.Random(seed))
    printers.learn(workspace, cases)
    assert fixes(workspace) == {}


def test_with_no_proved_goal_nothing_is_merged(workspace):
    cases = [case for case in printers.history() if case["runs"][0]["verdict"] == "correct"]
    report = printers.learn(workspace, cases)
    assert [draft.result for draft in report.drafts] == ["waiting", "waiting"] and fixes(workspace) == {}
    assert "too few unsolved runs" in report.drafts[0].why


def test_a_goal_that_the_last_week_contradicts_fails(workspace):
    cases = printers.history()
    for case in [case for case in cases if "scan" in case["question"] and case["runs"][0]["verdict"] == "correct"][-1:]:
        case["runs"][0]["verdict"] = "wrong"
    results = {draft.name: draft for draft in printers.learn(workspace, cases).drafts}
    assert (results["fix-print"].result, results["fix-scan"].result) == ("merged", "failed")
    assert "7 of 8" in results["fix-scan"].why


def test_a_fix_that_later_runs_did_without_is_withdrawn_and_the_rest_stay(workspace):
    printers.learn(workspace, printers.history())
    later = printers.history(9, 18, 7, 100, NEXT_WEEK)
    for case in later:
        calls(case)[:] = [step for step in calls(case) if step["tool"] != "resume_queue"]
    report = printers.learn(workspace, later, NEXT_WEEK)
    assert report.checks[0].stopped == ["printer_status_queue_paused"]
    assert ["clear_spool"] in fixes(workspace)["fix-print"].values()
    assert ["resume_queue"] not in fixes(workspace)["fix-print"].values()


def test_a_skill_whose_goal_has_gone_wrong_is_withdrawn(workspace):
    printers.learn(workspace, printers.history())
    later = printers.history(9, 12, 7, 100, NEXT_WEEK)
    for case in (case for case in later if "scan" in case["question"]):
        case["runs"][0]["verdict"] = "wrong"
    printers.learn(workspace, later, NEXT_WEEK)
    assert list(fixes(workspace)) == ["fix-print"]


def test_a_persons_skill_is_gated_on_the_same_runs(workspace):
    printers.learn(workspace, printers.history())
    learned, unseen = workspace.catalog.active()[1], printers.recordings(printers.history(1, first=100))

    def report(old, new):
        skill = parse_skill(learned.text.replace(old, new))
        return gate_written(skill, workspace.catalog, [], Window(END, 7), workspace.settings, ALONE, unseen)[0].report

    assert report("# fix-scan", "# Scans").verdict == "pass"
    assert report("The scan was delivered", "The scan").verdict == "fail"
    assert report("port: 587", "port: 465").unproved == ["mail_settings_port_25"]


def test_an_edit_that_narrows_a_fix_needs_no_new_runs_and_one_that_narrows_a_hand_over_does(workspace):
    printers.learn(workspace, cases := printers.history())
    learned, seen = workspace.catalog.active()[0], printers.recordings(cases)

    def verdict(condition):
        skill = parse_skill(
            learned.text.replace(f"if: {condition}", f"if: printer_status.spool_used > 0 && {condition}")
        )
        gated, _ = gate_written(skill, workspace.catalog, [], Window(END, 7), workspace.settings, ALONE, seen)
        return gated.report.verdict

    assert (verdict("printer_status.queue"), verdict("printer_status.fuser")) == ("pass", "wait")


def test_the_own_row_is_searched_for_and_a_writes_echo_shows_that_the_finding_went(workspace):
    """Tickets give a desk, and a printer's details say which desk it serves."""
    cases = printers.history()
    for number, case in enumerate(cases):
        own, desk = calls(case)[0]["args"]["printer"], f"DESK-{700 + number}"
        case["question"], other = case["question"].replace(own, desk), f"PR-{number + 100}"
        for step in calls(case):
            if step["tool"] == "printer_status":
                status = step["output"] = step["output"] | {"desk": desk}
            elif step["tool"] == "resume_queue":
                step["output"] = {"now": (status := status | {"queue": "running"})}
        bystander = calls(case)[0]["output"] | {"printer": other, "desk": "DESK-1", "queue": "paused"}
        listing = {"tool": "list_jobs", "args": {"near": desk}, "output": {"printers": [other, own]}}
        calls(case)[:0] = [listing, {"tool": "printer_status", "args": {"printer": other}, "output": bystander}]
    printers.learn(workspace, cases)
    text = workspace.catalog.active()[0].text
    assert "args: {printer: $row}, for: " in text and ".desk == " in text
    assert ["resume_queue"] in fixes(workspace)["fix-print"].values()
    run = next(run for run in judged_runs(printers.recordings(cases)) if "resume_queue" in str(run.writes))
    assert any(reading.is_echo for moment in run.moments for reading in moment.readings.values())


def test_a_secret_in_a_write_becomes_a_variable_and_its_fix_is_still_proved(workspace):
    cases = printers.history()
    for step in (step for case in cases for step in calls(case) if step["tool"] == "clear_spool"):
        step["args"] |= {"password": "Zq7!uniform-Tango"}
    stored(workspace, cases)
    evolve(workspace, END)
    assert ["clear_spool"] in fixes(workspace)["fix-scan"].values()
    text = workspace.catalog.active()[1].text
    assert "password: SKILLWAY_SECRET_CLEAR_SPOOL__PASSWORD" in text and "Tango" not in text


def test_a_backtest_counts_the_fixes_that_would_have_been_proposed():
    days = list(backtest(printers.recordings(printers.history()), Settings(), printers.ACTIONS, every=15))
    assert not any(day.answered for day in days[:15]) and not any(day.disagree for day in days)
    assert 0 < sum(day.fixes for day in days) <= sum(day.answered for day in days)


def _incident(cause, rng, time, cure=None):
    """A pump, which someone fixes and then tests again."""
    pump = {"pump": f"P-{rng.randrange(10_000, 99_999)}"}
    steps = [
        {"tool": "alarms", "args": pump, "output": f"ERROR {cause.replace('_', ' ')} detected"},
        {"tool": "flow", "args": pump, "output": {"flowing": False}},
        {"tool": "fix", "args": pump | {"action": cure or f"mend_{cause}"}, "output": "done"},
        {"tool": "flow", "args": pump, "output": {"flowing": True}},
    ]
    return {"question": f"{pump['pump']} has stopped", "steps": steps, "object": pump["pump"]}


def _fix_of(workspace, cause):
    (skill,) = workspace.catalog.active()
    return next(each.conclude.fix for each in skill.story.branches.values() if each.conclude.fields["cause"] == cause)


def test_a_cause_gets_its_fix_and_its_probe_unless_people_fixed_it_in_many_ways(workspace):
    def incident(cause, rng, time):
        return _incident(cause, rng, time, rng.choice(["bleed", "prime", "kick"]) if cause == "air_lock" else None)

    (draft,) = learning.learn(workspace, learning.made(incident, ["blocked_inlet", "air_lock"])).drafts
    fix = _fix_of(workspace, "blocked_inlet")
    assert (fix.writes[0].args, fix.goal) == ({"pump": "$pump", "action": "mend_blocked_inlet"}, "flow.flowing == true")
    assert _fix_of(workspace, "air_lock") is None and list(draft.gate.fixes.values()) == [(20, 0)]


def test_a_causes_fix_that_has_stopped_working_is_taken_out(workspace):
    cases = learning.made(_incident, ["blocked_inlet", "air_lock"], 80)
    learning.learn(workspace, cases)
    assert _fix_of(workspace, "air_lock")
    for case in cases[-3::2]:
        calls(case)[-1]["output"] = {"flowing": False}
    learning.learn(workspace, cases)
    assert _fix_of(workspace, "blocked_inlet") and _fix_of(workspace, "air_lock") is None
