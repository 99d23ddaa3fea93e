"""Reviewers and experts at the site's forms: what they decide holds, and each page says what is so."""

import html
import re
from datetime import timedelta

import pytest
from starlette.testclient import TestClient

from evolve.job import evolve
from evolve.verdicts.causes import vocabulary
from evolve.verdicts.links import linking
from skill_store import Skillway
from skill_store.cases.labels import add_verdict, take_back
from skill_store.cases.model import Case
from skill_store.cases.search import find_cases
from skill_store.catalog.rules import rule_changes
from skill_store.errors import Conflict, SkillwayError
from skill_store.live.approvals import Approvals
from skill_store.storage.tokens import Tokens
from skill_store.tools.actions import Action, register
from skillway.site.app import make_app
from skillway.site.review import source_run
from tests.support import (
    AS_OF,
    END,
    HOST_STORY,
    call,
    configure,
    host_case,
    hosts,
    skill,
    skill_text,
    store,
    store_confirmed,
)


@pytest.fixture
def people(workspace):
    """Two reviewers, each with a token of their own."""
    with TestClient(make_app(workspace, "unused"), "http://localhost") as client:

        class Person:
            def __init__(self, name):
                self.headers = {"Authorization": f"Bearer {Tokens(workspace).add(name, 'reviewer', 'tester', ())}"}

            def get(self, path):
                return client.get(path, headers=self.headers)

            def post(self, path, **fields):
                return client.post(path, data=fields, headers=self.headers)

            def seen(self, case):
                return re.search(r'name="seen" value="(.*?)"', self.get(f"/case?id={case}").text)[1]

        yield Person("first"), Person("second")


def answered(name, day=1, **run):
    run = {"id": "r", "steps": [call("look", "seen")], **run}
    return {"id": name, "time": f"2026-02-0{day}", "question": "It is down", "runs": [run]}


def labels(workspace, name):
    """As the case is loaded, and as SQL sees it."""
    (row,) = find_cases(workspace.store, only=name)
    case = workspace.store.case(name)
    assert (case.truth or case.expert) == row["conclusion"]
    return row["conclusion"]


def test_a_label_is_overruled_by_its_author_taken_back_and_not_written_over_unseen(workspace, people):
    first, second = people
    store(workspace, [answered("a", conclusion={"cause": "dns"})])
    seen = first.seen("a")
    first.post("/case", case_id="a", cause="typo", seen=seen)
    late = second.post("/case", case_id="a", cause="mine", seen=seen, back="/case?id=a")
    assert late.status_code == 409 and "labelled by first" in late.text
    assert 'value="mine"' in late.text and 'href="/case?id=a"' in late.text
    first.post("/case", case_id="a", run="r", seen=seen)
    assert labels(workspace, "a") == {"cause": "dns"}
    first.post("/case", case_id="a", action="take back", seen=first.seen("a"))
    assert labels(workspace, "a") is None


def test_taking_labels_back_restores_each_earlier_one_and_survives_an_export(workspace, cli):
    store(workspace, [answered("a") | {"expert": {"cause": "imported"}}])
    for cause in ("second", "third"):
        add_verdict(workspace, "a", "expert", {"cause": cause}, "expert")
    assert "second" in cli("label", "a", "--undo").stdout
    take_back(workspace, "a", "expert")
    assert labels(workspace, "a") == {"cause": "imported"}
    take_back(workspace, "a", "expert")
    store(workspace, [Case.model_validate(workspace.store.case("a").data() | {"id": "copy"})])
    assert labels(workspace, "a") is labels(workspace, "copy") is None
    with pytest.raises(Conflict, match="no label"):
        take_back(workspace, "a", "expert")


def test_two_experts_get_different_cases_and_a_ticket_that_says_only_fixed_is_offered(workspace, people):
    said = {1: "fixed", 2: "the disk was full", 3: None}
    store(workspace, [answered(f"c{day}", day) | {"expert": text} for day, text in said.items()])
    assert [person.get("/next").url.params["id"] for person in people] == ["c3", "c1"]


def test_a_stock_reply_cannot_be_called_correct_and_never_becomes_a_cause(workspace, people):
    register(workspace.actions_file, [Action(tool="restart", effect="write")])
    reply = "Thanks for waiting, the widget service is happy now"
    store(workspace, [answered("said", answer=reply), answered("did", steps=[call("restart", "ok")], answer=reply)])
    first, _ = people
    assert 'data-key="c"' not in first.get("/case?id=said").text
    assert 'value="solved"' in first.get("/case?id=did").text
    first.post("/case", case_id="did", run="r", action="solved")
    assert workspace.store.case("did").runs[0].verdict == "correct" and vocabulary(workspace) == []


def test_a_label_on_a_merged_trace_goes_to_its_ticket(workspace, people):
    store(workspace, [answered("main"), answered("part", 2, conclusion={"cause": "dns"})])
    seen = people[0].seen("part")
    workspace.inbox.append(list(linking(workspace, list(workspace.store.load(["main", "part"])), None, None)))
    assert people[0].post("/case", case_id="part", cause="x", seen=seen).status_code == 409
    assert "part of the case" in people[0].get("/case?id=part").text
    add_verdict(workspace, "part", "run", "correct", "expert")
    assert labels(workspace, "main") == {"cause": "dns"}


def test_a_save_on_causes_changes_only_what_was_touched(workspace, people):
    store(workspace, [{"id": text, "question": "down", "expert": text} for text in ("oom", "dns", "cert")])
    first, second = people
    saved = first.post("/causes", cause="memory", wording="oom", was="", **{"in": "oom"})
    assert "That moved 1 case." in saved.text
    first.post("/causes", cause="dns", wording="dns", was="")
    stale = second.post("/causes", wording=["oom", "cert"], was=["", ""], **{"as": ["oom", "cert"]})
    assert stale.status_code == 409 and "first has put it under memory" in stale.text
    assert re.findall(r'name="as" value="(.*?)"', second.get("/causes").text) == ["cert"]
    assert [labels(workspace, name) for name in ("oom", "dns", "cert")] == [{"cause": "memory"}, "dns", "cert"]


@pytest.mark.parametrize(
    "text", ["cart oom", "OOM  CART", "inc-4711", "rotated", "0xDEADBEEF", "recorded-only", '"oom again"', "内存 cart"]
)
def test_a_case_is_found_by_its_words_its_ticket_and_its_outputs(workspace, text):
    wanted = answered("a", steps=[call("log", {"line": "panic at 0xdeadbeef 内存"})]) | {
        "question": "cart: OOM again",
        "attributes": {"ticket": "INC-4711"},
        "expert": "we rotated the heap",
        "recorded": [call("top", "recorded-only")],
    }
    store(workspace, [wanted, answered("b") | {"question": "cart is slow (again)"}])
    add_verdict(workspace, "a", "expert", {"cause": "leak"}, "expert")
    assert [row["id"] for row in find_cases(workspace.store, text)] == ["a"]
    assert find_cases(workspace.store, f"{text} .* [") == []


def test_every_line_and_recorded_call_can_be_read_and_a_rating_is_not_a_verdict(workspace, people):
    case = answered("a", steps=[call("log", "\n".join(f"line {n}" for n in range(500)))])
    store(workspace, [case | {"recorded": [call("top", "kept aside")], "expert": {"cause": "dns"}}])
    add_verdict(workspace, "a", "rating", 2, "an-agent")
    page = people[0].get("/case?id=a").text
    assert "line 499" not in page and "kept aside" in page and "from import" in page
    assert "line 499" in people[0].get(html.unescape(re.search(r'href="(.*?)#step-1"', page)[1])).text


def test_the_overview_follows_a_decision_and_a_night_with_no_cases(workspace, people):
    store_confirmed(workspace, hosts(24))
    evolve(configure(workspace, gate={"hold_merges": True}), END)
    first, _ = people
    assert ">held<" in first.get("/").text
    form = {"action": "approve", "digest": workspace.catalog.draft("diagnose-host").digest, "once": "page"}
    assert [first.post("/skills/diagnose-host", **form).status_code for _ in range(2)] == [200, 200]
    assert ">held<" not in (page := first.get("/").text) and "since that night" in page
    evolve(workspace, END + timedelta(days=30))
    assert "No labelled case falls" in first.get("/").text


def test_the_audit_goes_back_to_its_first_event(workspace, people):
    with workspace.state.transaction():
        for number in range(450):
            workspace.catalog.audit("someone", "looked", f"thing-{number}", None, "")
    assert "start=400" in people[0].get("/audit?start=200").text
    assert "thing-0<" in people[0].get("/audit?start=400").text


def test_a_skill_that_was_just_added_has_a_page_and_can_be_gated_there(workspace, people, cli, tmp_path):
    store_confirmed(workspace, hosts(24))
    (path := tmp_path / "SKILL.md").write_text(skill_text(HOST_STORY))
    cli("skills", "add", path)
    assert "not gated yet" in people[0].get("/skills/example").text
    assert "Approve" in people[0].post("/skills/example/edit", story=HOST_STORY.replace("\n", "\r\n")).text
    assert people[0].get("/skills/nothing").status_code == 404


def test_the_source_run_keeps_a_call_that_was_spelled_another_way(workspace, people):
    cases = hosts(24)
    for case in cases[-3:] + cases[:3]:
        case["runs"][0]["steps"][1]["args"]["wide"] = True
    store_confirmed(workspace, cases)
    evolve(workspace, END)
    version = workspace.catalog.version("diagnose-host")
    version.lineage.source_case = cases[0]["id"]
    _, steps = source_run(workspace, workspace.catalog.stored(version), version)
    assert steps[1]["kept"] and steps[1]["args"][-1][0] == "wide"


def test_rules_differ_by_what_they_do_and_not_by_their_order():
    full = '  - {if: detail.state == "f", find: {cause: full}}\n'
    hot = '  - {if: detail.state == "h", find: {cause: hot}}\n'
    start = "needs: [host]\nsteps:\n  - detail: {read: detail, args: {host: $host}}\n"
    old = skill(start + full + hot).story
    assert (
        rule_changes(old, skill((start + hot + full).replace("  - detail", "  - d").replace("detail.", "d.")).story)
        == []
    )
    new = skill(start + hot.replace('"h"', '"h" && detail.fan == 0') + full.replace("full", "wet")).story
    assert [change[:2] for change in rule_changes(old, new)] == [
        ("added", "wet"),
        ("changed", "hot"),
        ("removed", "full"),
    ]


def test_dropping_a_branch_needs_no_new_proof_but_dropping_a_brake_does(workspace, cli, tmp_path):
    store_confirmed(workspace, [*hosts(12, states=[("full", "disk_full")]), host_case(50, "hot", "overheated")])
    braked = HOST_STORY.replace("  - if: detail", '  - {if: detail.host == "x", hand_over: special}\n  - if: detail', 1)
    without_full = braked.replace(
        '  - if: detail.state == "full"\n    conclude: {cause: disk_full, object: $host}\n', ""
    )
    looser = without_full.replace('  - {if: detail.host == "x", hand_over: special}\n', "")
    verdicts = []
    for story, status, merge in ((braked, 0, ["--merge"]), (looser, 1, []), (without_full, 0, [])):
        (path := tmp_path / "SKILL.md").write_text(skill_text(story))
        verdicts.append(cli("gate", path, "--as-of", AS_OF, "--json", *merge, status=status).json["verdict"])
    assert verdicts == ["pass", "wait", "pass"]
    assert "# removed disk_full" in cli("skills", "diff", "example").stdout
    assert len(cli("skills", "branch", "example", "disk_full", "--json").json["cases"]) == 12


@pytest.fixture
def paused(workspace, cli, tmp_path):
    """A person's skill that writes, waiting to tell an address."""
    story = "needs: [to]\nsteps:\n  - told: {call: tell, args: {to: $to}}\n  - conclude: {cause: told}"
    register(workspace.actions_file, [Action(tool="tell", effect="write")])
    store_confirmed(workspace, hosts(1, start=2, span=1))
    (path := tmp_path / "SKILL.md").write_text(skill_text(story))
    cli("gate", path, "--as-of", AS_OF, status=1)
    workspace.catalog.approve("example", None, "tester", "mine", override=True)
    told = []
    product = Skillway(tools={"tell": lambda to: told.append(to) or "ok"})
    yield product, product.highway("It is down", {"to": "lead@example.org"}).approval, told
    product.close()


def test_the_approver_sees_the_real_address_and_a_disabled_skills_call_is_not_made(workspace, people, paused):
    product, approval, told = paused
    assert "lead@example.org" in people[0].get("/inbox").text
    workspace.catalog.disable("example", True, "tester", "")
    assert "no longer active" in product.decide(approval, True, by="lead").answer and told == []


def test_an_approved_call_that_could_not_be_made_can_still_be_refused(workspace, people, paused):
    product, approval, told = paused
    stale = Approvals(workspace).decide(approval, True, "lead")
    assert "lead approved this" in people[0].get("/inbox").text
    Approvals(workspace).decide(approval, False, "other")
    with pytest.raises(SkillwayError, match="refused meanwhile"):
        product._responder.resume(stale, product._tools)
    assert people[0].post(f"/approvals/{approval}", action="refuse").status_code == 200
    assert told == Approvals(workspace).listed() == []
