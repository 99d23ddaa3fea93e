"""Live repairs of a synthetic host: nothing is written unasked, twice, or for a finding that has gone."""

import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from replay.audit.runs import audit_case
from skill_store import Skillway, SkillwayError
from skill_store.live.approvals import Approvals
from skill_store.live.trusting import known_fixes
from skill_store.privacy.forget import forget
from skill_store.storage.alerts import Alerts
from skill_store.storage.trust import FixLedger
from skill_store.story.record import FixRecord
from skill_store.workspace import Workspace
from tests import host_tools
from tests.fixing import OWN_GOALS, QUESTION, READS, STEPS, TICKET_GOAL, WRITES, states
from tests.support import ROOT, bytes_under

either_goal = pytest.mark.parametrize("story", [TICKET_GOAL + "# again", OWN_GOALS], ids=["ticket's", "own"])


def audits(host, result):
    return {each.result for each in audit_case(host.workspace, host.product.case(result.case)).values()}


def test_the_diagnosis_is_given_and_stored_at_once_and_its_fix_waits(host):
    asked = host.ask("full")
    assert (asked.path, asked.conclusion["cause"], asked.resolved, host.writes) == ("highway", "disk_full", None, [])
    assert [run.status for run in host.product.case(asked.case).runs] == ["finished", "awaiting approval"]
    (approval,) = Approvals(host.workspace).listed()
    assert approval.fixes[0].in_full() == [
        "disk_full (web)",
        "  disk.full = true",
        '  Fix: clean(host="web")',
        '  Then: reload(host="web")',
        "  Its record: worked in 7 of 8 unseen cases",
        '  Checked by: page(host="web") must then show that `page.up` is true',
    ]
    assert (approval.tool, len(approval.args["calls"])) == ("several calls", 2)
    host.product.judge(asked.case, "correct")
    assert host.product.case(asked.case).truth == asked.conclusion


def test_one_approval_covers_the_known_fixes_and_only_their_findings_are_read_again(host):
    done = host.approve(host.ask("full", "noisy"))
    assert (done.path, done.resolved, done.approval) == ("highway", True, None)
    assert host.calls == ["status", "disk", "logging", "disk", "logging", "clean", "reload", "quieten", "page"]
    assert audits(host, done) == {"complete"}
    assert "worked 1 of 1 times live" in host.ask("full").fixes[0].record


@either_goal
def test_a_finding_that_shows_only_after_a_fix_needs_its_own_approval(host, story):
    host.merge(story)
    second = host.approve(host.ask("stopped", "full"))
    assert (states(second), host.writes) == ({"stopped": "cleared", "disk_full": "proposed"}, ["start"])
    done = host.approve(second)
    assert (done.resolved, set(states(done).values()), host.writes) == (True, {"worked"}, ["start", "clean", "reload"])
    assert "told its owner" in str(done.steps) and done.fixes[0].calls[0]["args"]["tell"] == "ana@example.org"
    assert b"ana@example.org" not in bytes_under(host.workspace.home)
    assert audits(host, done) == {"complete"}


@either_goal
@pytest.mark.parametrize(("now", "path"), [((), "highway"), (("haunted",), "handover")])
def test_nothing_is_written_for_a_finding_that_went_while_it_waited(host, story, now, path):
    host.merge(story)
    asked = host.ask("full")
    host.set(*now)
    done = host.approve(asked)
    assert (done.path, states(done), host.writes) == (path, {"disk_full": "not needed"}, [])


def test_after_a_long_wait_everything_is_read_again_and_the_goal_too(host):
    host.configure(fixes={"fresh_seconds": 0})
    asked = host.ask("full")
    host.set("full", "seized")
    assert (host.approve(asked).path, host.writes) == ("handover", [])
    done = host.approve(host.ask("noisy"))
    assert (done.resolved, done.fixes[0].why, host.writes) == (True, "the goal holds already", [])


def test_an_approval_does_not_cover_a_call_that_has_changed(host):
    asked = host.ask("full")
    host.merge(TICKET_GOAL.replace("call: reload", "call: quieten"))
    again = host.approve(asked)
    assert again.approval not in (None, asked.approval) and not host.writes
    host.workspace.catalog.disable("example", True, "ana", "")
    assert "no longer active" in host.approve(again).answer and not host.writes


@either_goal
@pytest.mark.parametrize(
    ("more", "manner", "state", "said", "writes"),
    [
        ((), {"useless": ["clean"]}, "no effect", 'Done: clean(host="web") and reload(', ["clean", "reload"]),
        ((), {"broken": ["clean"]}, "failed", 'Done: clean(host="web") for disk_full (web) (failed', ["clean"]),
        (("haunted",), {}, "unconfirmed", "the goal still fails", ["clean", "reload"]),
    ],
)
def test_a_fix_that_does_not_work_hands_over_and_is_not_tried_again(host, story, more, manner, state, said, writes):
    host.merge(story)
    done = host.approve(host.ask("full", *more, **manner))
    assert (done.path, done.resolved, done.approval) == ("handover", False, None)
    assert (states(done), host.writes) == ({"disk_full": state}, writes)
    assert said in done.answer and "Left: disk_full (web)" in done.answer
    assert len(Alerts(host.workspace).listed()) == 1


def test_a_failed_write_stops_the_fixes_after_it(host):
    done = host.approve(host.ask("stopped", "noisy", broken=["start"]))
    assert (states(done), host.writes) == ({"stopped": "failed", "noisy": "not made"}, ["start"])


def test_a_refusal_says_what_was_done_and_what_is_left(host):
    second = host.approve(host.ask("stopped", "full"))
    done = host.product.decide(second.approval, False, by="bo", reason="those are our backups")
    assert (done.path, host.writes) == ("handover", ["start"])
    assert done.answer.startswith("bo refused the fix: those are our backups. Done: start(")
    assert done.answer.endswith("Left: disk_full (web) (not made: it was refused)")


def test_a_finding_that_needs_a_person_is_handed_over_before_any_fix(host):
    done = host.ask("seized", "full")
    assert (done.path, done.approval, done.conclusion["cause"]) == ("handover", None, "seized")
    assert done.answer.startswith("only a person can fix seized (web): only legal can release a host. Done: nothing")


def test_a_fix_is_only_shown_where_it_could_not_be_made_or_checked(host):
    host.set("full")
    unconnected = Skillway(host.workspace.home, tools=READS).highway(QUESTION)
    assert (unconnected.path, unconnected.fixes[0].why) == ("handover", "clean is not connected")
    host.merge(STEPS)
    plain = host.ask("full")
    assert (plain.path, plain.approval, plain.resolved) == ("highway", None, None) and "no goal" in plain.fixes[0].why
    host.merge(OWN_GOALS, FixRecord(1, 3, withdrawn=True))
    assert (host.ask("full").approval, host.writes) == (None, [])


def test_a_fix_whose_own_goal_holds_is_not_proposed(host):
    host.merge(OWN_GOALS)
    done = host.ask("noisy")
    assert (done.path, done.approval, states(done)) == ("highway", None, {"noisy": "not needed"})


def test_a_probe_that_is_blind_to_a_fault_does_not_vouch_for_its_fix(host):
    host.merge(OWN_GOALS.replace("if: disk.full", "if: status.running\n    check: logs.debug"))
    done = host.approve(host.ask("full", "noisy"))
    assert (done.path, states(done)["disk_full"]) == ("handover", "no effect")


@pytest.mark.parametrize(("story", "check_each"), [(OWN_GOALS, False), (TICKET_GOAL + "# again", True)])
def test_with_a_check_after_each_fix_it_stops_as_soon_as_the_goal_holds(host, story, check_each):
    host.merge(story)
    host.configure(fixes={"check_each": check_each})
    done = host.approve(host.ask("full", "noisy"))
    assert (states(done), host.writes) == ({"disk_full": "worked", "noisy": "not needed"}, ["clean", "reload"])
    done = host.approve(host.ask("full", "noisy", "haunted"))
    assert (done.approval, host.writes) == (None, ["clean", "reload", "quieten"]) and audits(host, done) == {"complete"}


def test_a_finding_that_cannot_be_read_again_is_not_fixed_nor_said_to_be_gone(host):
    asked = host.ask("full")
    host.set("full", broken=["disk"])
    done = host.approve(asked)
    assert (done.path, host.writes) == ("handover", []) and "could not be checked again" in done.fixes[0].why


def test_two_repairs_of_one_subject_at_once_write_once(host):
    """The second is approved while the first is between its check and its write."""
    first, second = host.ask("full"), host.ask("full")

    def clean(host: str):
        with suppress(TimeoutError):
            rivals.append(pool.submit(approve, second))
            rivals[0].result(0.5)
        return host_tools.clean(host)

    with ThreadPoolExecutor(1) as pool:
        rivals, approve = [], host.approve
        Skillway(tools=[*READS, clean, host_tools.reload]).decide(first.approval, True)
    assert (states(rivals[0].result()), host.writes) == ({"disk_full": "not needed"}, ["clean", "reload"])


def test_a_fix_that_nobody_decides_lapses_and_its_real_values_go(host):
    asked = host.ask("stopped")
    host.workspace.state.run("UPDATE approvals SET time = '2020-01-01T00:00:00Z'")
    with pytest.raises(SkillwayError, match="has expired"):
        host.approve(asked)
    assert host.workspace.state.run("SELECT status, paused FROM approvals") == [("expired", None)]
    run = host.product.case(asked.case).runs[-1]
    assert (run.status, audits(host, asked)) == ("handed over", {"complete"}) and "Left: stopped" in run.answer


def test_a_case_is_not_resolved_while_another_skills_finding_stands(host):
    host.merge(TICKET_GOAL.partition("  - if: logs.debug")[0])
    rule = "  - {if: logs.debug, find: {cause: noisy, object: logs}, fix: {call: quieten, args: {host: $host}}}"
    host.merge("goals: [{goal: '!logs.debug'}]" + STEPS.partition("  - if:")[0] + rule, name="logs")
    done = host.approve(host.ask("full", "noisy"))
    assert (done.path, states(done)) == ("handover", {"disk_full": "worked", "noisy": "not made"})


def test_two_findings_with_one_fix_make_it_once(host):
    host.merge(TICKET_GOAL + "  - {if: logs.debug, find: {cause: loud}, fix: {call: quieten, args: {host: $host}}}")
    assert host.approve(host.ask("full", "noisy")).resolved and host.writes.count("quieten") == 1


def test_a_limit_reached_after_a_write_claims_nothing(host):
    host.configure(limits={"steps": 3})
    done = host.approve(host.ask("full"))
    assert (done.path, states(done)) == ("handover", {"disk_full": "unconfirmed"}) and "3 steps" in done.answer


def test_the_approver_sees_real_arguments_but_no_secret(host):
    approvals = Approvals(host.workspace)
    assert "ana@example.org" not in str(stored := approvals.get(host.ask("stopped").approval))
    assert approvals.exact(stored).calls[0].args == {"host": "web", "tell": "ana@example.org"}
    host.merge(TICKET_GOAL.replace("$status.owner_email", "'password=${status.password}'"))
    assert "tr0ub4dor" not in str(approvals.exact(approvals.get(host.ask("stopped").approval)))


def test_an_approval_that_the_first_release_paused_goes_on(home, tmp_path, monkeypatch):
    """Its Story has a step that writes."""
    shutil.unpack_archive(ROOT / "tests" / "fixtures" / "paused-0.1.0.tar.xz", home, filter="data")
    monkeypatch.setenv("HOST_FILE", str(path := tmp_path / "host.json"))
    path.write_text(json.dumps({"faults": ["full"], "useless": [], "broken": [], "fatal": [], "calls": []}))
    (approval,) = Approvals(Workspace(home)).listed()
    done = Skillway(home, tools=READS + WRITES).decide(approval.id, True)
    assert (done.conclusion["cause"], json.loads(path.read_text())["calls"]) == ("disk_full", ["clean"])


def test_the_webhook_is_told_of_the_fix_and_decides_it_only_if_it_may(host, server):
    server.hook_reply = {"decision": "approve", "by": "policy"}
    host.configure(alerts={"webhook": f"{server.url}/hook"})
    host.set("stopped")
    product = host.product
    assert product.highway(QUESTION).approval
    product.close()
    assert (server.events[0]["fixes"][0]["calls"][0]["tool"], host.writes) == ("start", [])
    assert "ana@example.org" not in str(server.events)
    host.configure(alerts={"webhook": f"{server.url}/hook", "webhook_decides": True})
    assert host.ask("stopped", "full").resolved and host.writes == ["start", "clean", "reload"]


def killed_in(code):
    prelude = "from skill_store import Skillway\nfrom tests import host_tools as t\n"
    prelude += "product = Skillway(tools=[t.page, t.status, t.disk, t.logging, t.clean, t.reload])\n"
    assert subprocess.run([sys.executable, "-c", prelude + code], cwd=ROOT).returncode == -signal.SIGKILL


def spare(host):
    host.path.write_text(json.dumps(json.loads(host.path.read_text()) | {"fatal": []}))


@pytest.mark.parametrize(("fatal", "sent"), [("clean", ["clean"]), ("page", ["clean", "reload"])])
def test_a_kill_never_repeats_a_write(host, fatal, sent):
    asked = host.ask("full", useless=["clean"], fatal=[fatal])
    killed_in(f"product.decide({asked.approval!r}, True)")
    spare(host)
    with pytest.raises(SkillwayError, match="already decided"):
        host.approve(asked)
    assert host.writes == sent
    assert [attempt["outcome"] for attempt in FixLedger(host.workspace).attempts(9)] == [None]
    assert 'clean(host="web")' in str([step.thought for step in host.product.case(asked.case).runs[1].steps])


def test_after_a_kill_a_trusted_fix_waits_for_approval(host):
    host.product.trust("example", "disk_full", per_hour=9)
    host.set("full", useless=["clean"], fatal=["clean"])
    killed_in(f"product.highway({QUESTION!r})")
    spare(host)
    assert host.product.highway(QUESTION).approval and host.writes == ["clean"]


def test_a_trusted_fix_runs_by_itself_within_its_rate_and_on_the_record(host):
    host.product.trust("example", "disk_full", per_hour=2, by="olga", reason="routine")
    first, second, third = host.ask("full"), host.ask("full"), host.ask("full")
    assert (first.resolved, second.resolved, bool(third.approval), host.writes) == (True, True, True, [])
    assert first.fixes[0].allowed_by == "trusted by olga" and audits(host, first) == {"complete"}
    assert ("olga", "trusted a fix") in [(each["actor"], each["action"]) for each in host.workspace.catalog.history()]
    forget(host.workspace, [first.case, second.case], "ana")
    assert host.ask("full").approval


def test_trust_covers_one_fix_of_one_version_and_a_goal_that_fails(host):
    host.product.trust("example", "stopped", per_hour=9)
    host.product.trust("example", "noisy", per_hour=9)
    assert (host.ask("noisy").resolved, host.writes) == (True, [])
    assert (states(host.ask("stopped", "full")), host.writes) == (
        {"stopped": "cleared", "disk_full": "proposed"},
        ["start"],
    )
    host.merge(TICKET_GOAL + "# again")
    assert host.ask("stopped").approval and not host.writes


def test_a_guessed_subject_is_not_fixed_on_trust(host):
    host.product.trust("example", "disk_full", per_hour=9)
    host.set("full")
    asked = host.product.highway("shop is down")
    assert asked.conclusion["object"] == "shop" and not host.writes
    assert host.approve(asked).resolved


@pytest.mark.parametrize("manner", ["useless", "broken"])
def test_one_failure_takes_trust_back(host, manner):
    host.product.trust("example", "disk_full", per_hour=9)
    assert host.ask("full", **{manner: ["clean"]}).path == "handover"
    assert not any(fix.per_hour for fix in known_fixes(host.workspace))
    assert host.workspace.catalog.history()[-1]["action"] == "stopped trusting a fix"
    assert host.ask("full").approval and not host.writes


def test_a_fix_whose_branch_was_stopped_while_it_waited_is_not_made(host):
    asked = host.ask("full")
    (skill,) = host.workspace.catalog.active()
    key = next(key for key, branch in skill.story.by_key.items() if branch.cause == "disk_full")
    host.workspace.catalog.stop(skill.name, key, True, "lead", "")
    assert (host.approve(asked).path, host.writes) == ("handover", [])
