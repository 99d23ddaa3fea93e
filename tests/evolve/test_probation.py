"""A skill that answers with no history, and what verdicts and nights then do. The services are synthetic."""

from dataclasses import replace
from datetime import timedelta

import pytest

from evolve.amend import with_learned
from evolve.job import evolve
from evolve.runbook.skill import runbook_skill
from replay.gate.probation import put_on_probation
from skill_store.cases.labels import add_verdict
from skill_store.catalog.export import published
from skill_store.errors import SkillwayError
from skill_store.live.account import diagnosis_of
from skill_store.story.dispatch import Dispatcher
from skill_store.story.record import Record
from skill_store.text.times import now, stamp
from skill_store.tools.actions import register
from skillway.sandbox.on_call import history
from skillway.sandbox.services import Service
from tests.runbooks import DISK, LEAK, RUNBOOK, adopt, ask
from tests.support import END, ROOT, call, recording, skill, store

TOOLS = f"""
import sys
sys.path.insert(0, {str(ROOT)!r})
from skill_store.text.times import now as _now
from skillway.sandbox.services import Service as _Service

def shell(command: str) -> str:
    return _Service("billing", _now(), 0, "disk_full", "disk_full").shell(command)
"""


def records(workspace):
    (active,) = workspace.catalog.active()
    return {key.partition("#")[0]: record for key, record in active.records.items()}


def judge(workspace, fault, seeds, verdict):
    for seed in seeds:
        case = ask(workspace, fault, seed, f"app{seed}").case
        said = ("run", verdict) if verdict in ("correct", "wrong") else ("expert", {"cause": verdict})
        add_verdict(workspace, case, *said, "ann")


def test_from_a_runbook_to_an_answer_that_says_in_every_door_that_it_is_unproved(cli, site, workspace, tmp_path):
    (tmp_path / "services.md").write_text(RUNBOOK)
    (tools := tmp_path / "tools.py").write_text(TOOLS)
    refused = cli("skills", "add", tmp_path / "services.md", "--probation", status=1)
    assert "shell: df -h /srv/<word>" in refused.stdout and not workspace.catalog.active()
    cli("skills", "probation", "services", "--confirm-reads")

    said = cli("ask", "billing is failing", "--python", tools).stdout
    assert "Unproved" in said and "> rm -r /srv/billing/tmp" in said and "Confidence" not in said
    assert "Unproved" in cli("chat", "--python", tools, stdin="billing is failing\n1\n").stdout
    client, case = site(), said.split()[-1]
    assert "Unproved" in client.get("/case", params={"id": case}).text
    assert "Unproved" in client.get("/skills/services").text and "on probation" in client.get("/skills").text
    assert cli("replay", case, "--json").json["probation"] and ask(workspace, "disk_full").probation
    assert "on probation, and unproved" in cli("explain", DISK).stdout
    assert "**Unproved.**" in published(workspace)[0].text
    assert [event["action"] for event in workspace.catalog.history("services")] == ["added", "put on probation"]


def test_a_skill_that_writes_cannot_be_put_on_probation(workspace):
    register(workspace.actions_file, Service("any", now(), 0).actions())
    writing = skill("steps:\n  - done: {call: shell, args: {command: reboot}}\n  - find: {cause: stuck}")
    with pytest.raises(SkillwayError, match="only reads"):
        put_on_probation(workspace.catalog, writing, workspace.actions, "tester")
    assert not workspace.catalog.entries()


def test_verdicts_prove_one_branch_and_withdraw_another_and_an_edit_keeps_both_records(workspace):
    adopt(workspace)
    judge(workspace, "disk_full", range(4), "correct")
    judge(workspace, "connection_leak", [9], "wrong")
    evolve(workspace)
    assert ask(workspace, "disk_full").probation and ask(workspace, "connection_leak").disagree == 1

    judge(workspace, "disk_full", [4], "correct")
    judge(workspace, "connection_leak", [8], "wrong")
    evolve(workspace)
    adopt(workspace, RUNBOOK.replace("Add a worker.", "Add two workers."))
    proved, untested = ask(workspace, "disk_full"), ask(workspace, "certificate_expired")
    assert (proved.probation, proved.agree, untested.probation) == (False, 5, True)
    assert ask(workspace, "connection_leak").path == "handover"


def test_a_section_is_not_withdrawn_for_its_name_and_is_proved_only_once_a_person_approves_the_new_one(workspace):
    first = adopt(workspace)
    judge(workspace, "disk_full", range(6), "volume_full")
    judge(workspace, "connection_leak", [7, 8], "false_alarm")
    evolve(workspace)
    disk, leak = records(workspace)[DISK], records(workspace)[LEAK]
    assert (disk.called, disk.agree, disk.probation, leak.confidence) == ("volume_full", 5, True, 0)
    assert workspace.catalog.entry("services").active == first.digest

    workspace.catalog.approve("services", None, "ann")
    evolve(workspace)
    answer = ask(workspace, "disk_full")
    assert (answer.conclusion["cause"], answer.probation, answer.findings[0].section) == (
        "volume_full",
        False,
        '"could not write the upload"',
    )


def test_a_night_proposes_checks_keeps_the_sections_that_history_lacks_and_merges_nothing(workspace):
    first = adopt(workspace)
    store(workspace, [case for case in history(now() - timedelta(hours=1)) if case.truth["cause"] != "disk_full"])
    report = evolve(workspace)
    assert [(draft.name, draft.result) for draft in report.drafts] == [("services", "held")]
    assert workspace.catalog.entry("services").active == first.digest

    workspace.catalog.approve("services", None, "ann")
    learned, kept = ask(workspace, "connection_leak"), ask(workspace, "disk_full")
    assert (learned.conclusion["cause"], learned.probation, learned.also) == ("connection_leak", False, [])
    assert "> systemctl restart billing" in learned.findings[0].fix and "Check: " in " ".join(learned.evidence)
    assert (kept.conclusion["cause"], kept.probation) == (DISK, True)
    assert [draft.result for draft in evolve(workspace).drafts] == ["unchanged"]


def test_a_learned_skill_that_goes_by_rows_keeps_the_sections_and_aims_their_fixes_at_its_row(workspace):
    by_rows = skill(f"""
steps:
  - pools: {{read: list_pools}}
  - pool: {{each_of: pools, where: row.free == 0, at_most: 5}}
    then:
      - find: {{cause: {LEAK}, object: $pool.owner}}
  - hand_over: no known fault
""")
    by_rows = replace(by_rows, records={branch.key: Record(9, 0, 0.9) for branch in by_rows.story.branches.values()})
    joined = Dispatcher([with_learned(adopt(workspace), by_rows, {LEAK})])

    def findings(free, logged):
        pools = call("list_pools", [{"owner": "search", "free": free}])
        log = call("shell", f"{stamp(END)} {logged}", command="tail -n 200 /var/log/billing.log")
        return list(map(diagnosis_of, recording(pools, log, question="billing is down").replay(joined).kept))

    (learned,), (kept,) = findings(0, "INFO served"), findings(3, "ERROR could not write the upload")
    assert "> systemctl restart search" in learned.fix and not learned.probation
    assert (kept.conclusion, kept.probation) == ({"cause": DISK, "object": "billing"}, True)


def test_a_runbook_does_not_contest_a_proved_skill_and_a_night_does_not_fail_it_for_its_names(workspace):
    register(workspace.actions_file, Service("any", now(), 0).actions())
    store(workspace, history(now() - timedelta(hours=1)))
    (folder := workspace.catalog.folder / "services").mkdir(parents=True)
    (folder / "SKILL.md").write_text(runbook_skill(RUNBOOK, "services.md", workspace.actions)[0].text)
    report = evolve(workspace)
    assert report.merged == ["diagnose-service"] and "skills probation services" in report.drafts[0].why
    adopt(workspace)
    answer = ask(workspace, "disk_full")
    assert (answer.conclusion["cause"], answer.also, answer.probation) == ("disk_full", [], False)
