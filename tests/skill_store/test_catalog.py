import threading

import pytest

from evolve.job import evolve
from skill_store import Skillway
from skill_store.cases.model import Case
from skill_store.errors import Conflict, SkillwayError
from skill_store.workspace import Workspace
from tests import support
from tests.support import AS_OF, END, HOST_STORY, configure, host_case, skill_text, store, store_confirmed

NAME = "example"


@pytest.fixture
def hosts(workspace, tmp_path):
    store(workspace, [host_case(n, *(("full", "disk_full") if n % 2 else ("hot", "overheated"))) for n in range(12)])
    (path := tmp_path / "SKILL.md").write_text(skill_text(HOST_STORY))
    return path


def edited(path, old="an unknown state", new="something else"):
    path.write_text(path.read_text().replace(old, new))
    return path


def active(name=NAME):
    return Workspace().catalog.entry(name).active


def test_versions_diff_history_and_rollback(cli, hosts):
    first = cli("gate", hosts, "--as-of", AS_OF, "--merge", "--json").json["digest"]
    second = cli("gate", edited(hosts), "--as-of", AS_OF, "--merge", "--json").json["digest"]
    assert active() == second != first
    assert "+  - hand_over: something else" in cli("skills", "diff", NAME).stdout
    cli("skills", "rollback", NAME, "--reason", "it reads badly")
    assert active() == first
    assert "an unknown state" in (Workspace().catalog.folder / NAME / "SKILL.md").read_text()
    last = cli("skills", "history", NAME, "--json").json[-1]
    assert (last["actor"], last["action"], last["reason"]) == ("tester", "rolled back", "it reads badly")
    cli("skills", "rollback", NAME, "--to", second[:6])
    assert active() == second


def test_a_held_draft_runs_only_once_approved_and_two_reviewers_get_one_success(cli, hosts, workspace):
    configure(workspace, gate={"hold_merges": True})
    cli("gate", hosts, "--as-of", AS_OF, "--merge")
    assert active() is None
    results = []

    def approve():
        try:
            results.append(Workspace().catalog.approve(NAME, None, "reviewer").digest)
        except Conflict:
            results.append("conflict")

    reviewers = [threading.Thread(target=approve) for _ in range(2)]
    [each.start() for each in reviewers]
    [each.join() for each in reviewers]
    assert sorted(results) == sorted([active(), "conflict"])


def test_a_draft_whose_parent_is_no_longer_active_does_not_merge(cli, hosts):
    stale = cli("gate", hosts, "--as-of", AS_OF, "--json").json["digest"]
    merged = cli("gate", edited(hosts), "--as-of", AS_OF, "--merge", "--json").json["digest"]
    assert "Gate it again" in cli("skills", "approve", f"{NAME}@{stale}", status=1).stderr
    assert active() == merged


def test_overriding_the_gate_takes_a_reason_and_is_recorded(cli, hosts):
    cli("gate", edited(hosts, "disk_full", "wrong_guess"), "--as-of", AS_OF, status=1)
    cli("skills", "approve", NAME, status=1)
    cli("skills", "approve", NAME, "--override", status=1)
    assert active() is None
    cli("skills", "approve", NAME, "--override", "--reason", "the cause was renamed")
    assert cli("skills", "history", NAME, "--json").json[-1]["action"] == "overrode the gate"
    assert cli("replay", "H-1", "--json").json["conclusion"]["cause"] == "wrong_guess"


def test_an_override_keeps_the_counts_and_the_confidence_that_they_earn(cli, workspace, tmp_path):
    store(workspace, [host_case(n, "full", "disk_full" if n < 5 else "log_flood") for n in range(10)])
    (path := tmp_path / "SKILL.md").write_text(skill_text(HOST_STORY))
    cli("gate", path, "--as-of", AS_OF, status=1)
    cli("skills", "approve", NAME, "--override", "--reason", "a flood of logs fills the disk too")
    (record,) = (each for key, each in workspace.catalog.active()[0].records.items() if key.startswith("disk_full"))
    assert (record.agree, record.disagree) == (5, 5)
    assert 0.5 <= record.confidence < 0.6
    assert cli("replay", "H-1", "--json").json["conclusion"]["cause"] == "disk_full"


@pytest.fixture
def learned(workspace):
    store_confirmed(workspace, support.hosts(40))
    assert evolve(workspace, END).merged == ["diagnose-host"]
    return workspace


def test_an_edited_working_copy_is_only_a_draft_until_the_night_gates_it(cli, learned):
    name, path = "diagnose-host", learned.catalog.folder / "diagnose-host" / "SKILL.md"
    before = active(name)
    edited(path, "cause: disk_full", "cause: wrong_guess")
    assert cli("replay", "H-0", "--json").json["conclusion"]["cause"] == "disk_full"
    assert next(draft for draft in evolve(learned, END).drafts if draft.name == name).result == "failed"
    assert active(name) == before
    assert "wrong_guess" in path.read_text()


def test_a_cut_working_copy_is_reported_and_changes_nothing(learned):
    path = learned.catalog.folder / "diagnose-host" / "SKILL.md"
    before = active("diagnose-host")
    path.write_text(path.read_text()[:-100])
    draft = evolve(learned, END).drafts[0]
    assert (draft.result, active("diagnose-host")) == ("skipped", before)
    assert str(path) in draft.why


def test_an_altered_stored_copy_never_runs(shop):
    shop.state.run("UPDATE versions SET text = replace(text, 'stale_index', 'planted')")
    with pytest.raises(SkillwayError, match="was altered"):
        shop.catalog.active()


def test_a_disabled_skill_neither_runs_nor_is_relearned(cli, learned):
    cli("skills", "disable", "diagnose-host")
    assert evolve(learned, END).merged == []
    assert cli("replay", "H-0", "--json").json["conclusion"] is None
    cli("skills", "disable", "diagnose-host", "--undo")
    assert cli("replay", "H-0", "--json").json["outcome"] == "agree"


def test_export_removes_its_own_and_touches_nothing_else(cli, shop, tmp_path):
    folder = tmp_path / ".claude" / "skills"
    (folder / "mine").mkdir(parents=True)
    (folder / "mine" / "SKILL.md").write_text("mine")
    cli("skills", "export", folder)
    exported = folder / "diagnose-screenshot" / "SKILL.md"
    cli("skills", "disable", "diagnose-screenshot")
    cli("skills", "export", folder)
    assert not exported.parent.exists()
    cli("skills", "disable", "diagnose-screenshot", "--undo")
    cli("skills", "export", folder)
    exported.write_text("edited")
    assert "left as it is" in cli("skills", "export", folder).stderr
    assert (exported.read_text(), (folder / "mine" / "SKILL.md").read_text()) == ("edited", "mine")


def test_show_gives_each_branch_a_real_example_that_skill_md_lacks(cli, shop):
    shown = cli("skills", "show", "diagnose-screenshot", "--json").json
    assert len(shown["branches"]) == 6
    assert all(each["evidence"] and each["case"] not in shown["text"] for each in shown["branches"])
    assert 'item.recall.origin.source = "TIDE"' in cli("skills", "show", "diagnose-screenshot").stdout


def test_a_remedy_names_this_cases_object_and_no_past_one(cli, workspace, tmp_path):
    cases = [Case.model_validate(host_case(n, "full", "disk_full")) for n in range(8)]
    store(workspace, [case.model_copy(update={"remedy": f"Cleaned {case.inputs['host']}."}) for case in cases])
    (path := tmp_path / "SKILL.md").write_text(skill_text(HOST_STORY))
    cli("gate", path, "--as-of", AS_OF, "--merge")
    tools = {"status": lambda host: {"up": False}, "detail": lambda host: {"state": "full"}}
    (skillway := Skillway(tools=tools)).allow(tools, effect="read")
    assert skillway.highway("down", {"host": "new-9"}).remedy == "Cleaned new-9."
