"""Verdicts in prose: how one is read, and how their wordings become causes."""

import json
import random

import pytest

from bench.prose import incident, measure
from evolve.verdicts import causes, grouping
from evolve.verdicts.marks import Mark, seen_in
from evolve.verdicts.names import Names
from evolve.verdicts.prose import Prose, read_prose
from evolve.verdicts.wording import Lexicon, Wording
from skill_store.cases.labels import add_verdict
from skill_store.cases.model import Case, Verdict
from skill_store.cases.rows import verdict_row
from skill_store.storage.wordings import Wordings
from skill_store.text.words import says_all_clear
from tests.support import call, store

PODS = "NAME                READY\ncart-7d9f6c-x2k4p   0/1\nmail-5b8c7d-q1w2e   1/1"


def case(said=None, logged="started", case_id="a", question="Billing is down, with E1001"):
    steps = [call("shell", logged, command="tail logs/billing.log"), call("shell", PODS, command="list pods")]
    return {"id": case_id, "time": "2026-02-01", "question": question, "runs": [{"steps": steps}], "expert": said}


def read(text, **fields):
    return read_prose(text, Names(Case.model_validate(case(**fields))))


def grouped(*kinds):
    """Each kind is a verdict, the line that its cases logged, and how many there are."""
    wordings = {}
    for said, logged, count in kinds:
        one = Case.model_validate(case(said, logged))
        prose = read_prose(said, Names(one))
        wording = wordings.setdefault(prose.wording, Wording(prose.wording))
        wording.cases = wording.first_in = wording.cases + count
        wording.seen += [seen_in(one, Names(one))] * count
        wording.denied.update(prose.denied)
    return grouping.group(list(wordings.values()))


def texts(proposals):
    return sorted(sorted(wording.text for wording in each.wordings) for each in proposals)


OTHERS = [("quota", "ERROR quota exceeded", 8), ("bad cert", "ERROR handshake failed", 8), ("typo", "ERROR no key", 8)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("restarted cart, OOM again", Prose("oom", "cart", "restarted cart")),
        ("Cart内存溢出，已重启", Prose("内存溢出", "cart", "已重启")),
        ("rolled back because of a bad tag", Prose("bad tag", None, "rolled back")),
        ("address invalid", Prose("address invalid", None, None)),
        ("根因：内存溢出", Prose("内存溢出", None, None)),
        ("bad port in billing.ini, see OPS-1234", Prose("bad port in ini", "billing", None)),
        ("not OOM, it was DNS", Prose("dns", None, None, ("oom",))),
        ("It wasn't DNS but OOM", Prose("oom", None, None, ("dns",))),
        ("DNS rather than OOM", Prose("dns", None, None, ("oom",))),
        ("mail was fine, billing ran out of disk", Prose("ran out of disk", "billing", None, ("mail",))),
        ("不是内存溢出，是域名解析失败", Prose("域名解析失败", None, None, ("内存溢出",))),
        ("not DNS", Prose(None, None, None, ("dns",))),
        ("not enough memory", Prose("not enough memory", None, None)),
        ("not authorized", Prose("not authorized", None, None)),
        ("no free connections", Prose("no free connections", None, None)),
        ("ORA-00060", Prose("ora-00060", None, None)),
        ("error E1001", Prose("error e1001", None, None)),
        ("Nothing wrong with billing. No restarts", Prose("false alarm", None, None)),
        ("nothing wrong with mail, no free disk", Prose("no free disk", None, None, ("mail",))),
        ("OOM + bad tag; also notified Ann", Prose("oom", None, "notified Ann", (), (Prose("bad tag", None, None),))),
    ],
)
def test_prose_has_a_cause_an_object_a_remedy_and_what_it_rules_out(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "fixed",
        "已解决",
        "Won’t Do",
        "WONTFIX",
        "Duplicate of SUP-12",
        "Solved (Permanently)",
        "Cannot Reproduce",
        "不予修复",
    ],
)
def test_a_tickets_state_is_no_cause(text):
    assert read(text).wording is None


def test_what_looks_like_a_code_is_the_object_where_the_calls_were_about_it():
    order = Case(id="a", question="where is A-1001?", runs=[{"steps": [call("track", "held", order="A-1001")]}])
    assert read_prose("A-1001 held at customs", Names(order)) == Prose("held at customs", "A-1001", None)


def test_wordings_with_no_word_in_common_are_joined_by_their_evidence():
    same = [(said, "ERROR killed for lack of memory", 3) for said in ("OOM", "内存溢出", "needs more RAM")]
    assert texts(grouped(*same, *OTHERS)) == [["bad cert"], ["needs more ram", "oom", "内存溢出"], ["quota"], ["typo"]]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("HTTP 500", "HTTP 429"),
        ("upstream returned 500s", "upstream returned 429s"),
        ("error E1001", "error E2002"),
        ("ORA-00060", "ORA-01555"),
        ("exit code 1", "exit code 137"),
        ("not OOM, it was DNS", "OOM"),
        ("不是内存溢出，是域名解析失败", "内存溢出"),
        ("cpu limit too low", "memory limit too low"),
    ],
)
def test_words_keep_two_causes_apart_whatever_the_evidence_and_a_person_is_asked(one, other):
    logged = "ERROR worker died: cpu or memory"
    proposals = grouped((one, logged, 6), (other, logged, 3), *OTHERS)
    larger, smaller = (next(p for p in proposals if p.wordings[0].cases == count) for count in (6, 3))
    assert (len(proposals), smaller.maybe, smaller.in_doubt) == (5, [larger.name], False)
    assert smaller.name != larger.name and not smaller.name.endswith("_2")


@pytest.mark.parametrize(
    ("said", "differs"),
    [
        ("gateway header mismatch", True),
        ("the gateway had the wrong header", True),
        ("header mismatch at the cache", True),
        ("wrong header at the cache", False),
        ("gateway tls version invalid", False),
        ("gateway tls ver mismatch", False),
    ],
)
def test_words_that_two_phrases_set_against_each_other_tell_their_rewordings_apart_too(said, differs):
    seen = [frozenset([Mark(True, ("gateway", "tls", "version", "ver", "header", "mismatch", "invalid"))])]
    texts = ("gateway tls version mismatch", "gateway header mismatch", said)
    wordings = [Wording(text, seen=seen) for text in texts]
    assert Lexicon(wordings).compare(wordings[-1]).swaps[0] == differs


def test_a_denial_goes_with_what_it_asserts():
    proposals = grouped(*((said, "", 2) for said in ("not OOM, it was DNS", "not DNS, it was OOM", "OOM")))
    assert {each.name: each.wordings[0].cases for each in proposals} == {"oom": 4, "dns": 2}


def test_cases_that_share_only_that_nothing_was_found_are_not_one_cause():
    assert len(grouped(("clock skew", "started", 6), ("fraud review", "started", 6), *OTHERS)) == 5


def test_a_fault_is_not_named_like_an_all_clear():
    (proposal,) = grouped(("nothing listening, worker crashed", "", 2))
    assert not says_all_clear(proposal.name)


@pytest.mark.parametrize("language", ["both", "zh"])
def test_a_synthetic_teams_prose_gives_its_eight_causes(workspace, language):
    result = measure(workspace, 2, 150, language)
    assert result["causes"] <= 10 and result["right"] >= 130 and result["in another cause"] <= 3


def test_rare_wordings_join_the_common_ones_in_any_order(monkeypatch):
    monkeypatch.setattr(grouping, "MAX_SEEDS", 30)
    rng, wordings, truths = random.Random(3), {}, {}
    for one, true in (incident(rng, number, "both") for number in range(200)):
        if len(true) == 1 and (text := read_prose(one.expert, Names(one)).wording):
            wording, truths[text] = wordings.setdefault(text, Wording(text)), true[0]
            wording.cases = wording.first_in = wording.cases + 1
            wording.seen.append(seen_in(one, Names(one)))
    found = texts(grouping.group(list(wordings.values())))
    assert len(wordings) > 45 and len(found) <= 16
    assert all(len({truths[text] for text in group}) == 1 for group in found)
    assert texts(grouping.group(rng.sample(list(wordings.values()), len(wordings)))) == found


def test_a_cause_in_doubt_is_asked_about_and_left_out_of_all(cli, workspace):
    kinds = [("OOM", "ERROR killed", 8), ("leak", "ERROR killed\nERROR no key", 1), *OTHERS]
    store(workspace, [case(said, logged, f"{said}{n}") for said, logged, count in kinds for n in range(count)])
    (leak,) = (cause for cause in json.loads(cli("causes", "list", "--json").stdout) if cause["in_doubt"])
    assert (leak["name"], sorted(leak["maybe"])) == ("leak", ["oom", "typo"])
    assert "If so:  skillway causes confirm leak --as " in cli("causes", "confirm", "--all").stdout
    assert (workspace.store.case("leak0").truth, workspace.store.case("OOM0").truth) == (None, {"cause": "oom"})
    cli("causes", "confirm", "leak", "--as", "oom")
    assert workspace.store.case("leak0").truth == {"cause": "oom"}


def test_a_further_fault_counts_while_its_wording_and_its_verdict_do(workspace):
    def causes_of_a():
        return [truth["cause"] for truth in workspace.store.case("a").truths]

    store(workspace, [case("OOM. Second problem: bad tag; also Ann is away"), case("bad tag", case_id="b")])
    assert [cause.name for cause in causes.vocabulary(workspace) if cause.in_doubt] == ["ann_away"]
    causes.confirm(workspace, {"oom": "memory", "bad tag": "image"}, "ann")
    assert causes_of_a() == ["memory", "image"]
    causes.confirm(workspace, {"bad tag": ""}, "ann")
    assert causes_of_a() == ["memory"]
    causes.confirm(workspace, {"bad tag": "image"}, "ann")
    assert causes_of_a() == ["memory", "image"]
    add_verdict(workspace, "a", "expert", {"cause": "leak"}, "ann")
    assert causes_of_a() == ["leak"]


def test_what_was_confirmed_under_an_earlier_reading_stays_confirmed(workspace):
    store(workspace, [case("not OOM, it was DNS"), case("DNS", case_id="b"), case("Won't Do", case_id="c")])
    Wordings(workspace).put({"not oom, dns": "resolver", "won't": "won"}, "person", "ann")
    for case_id, cause in {"a": "resolver", "c": "won"}.items():
        verdict = Verdict(kind="expert", value={"cause": cause}, source="vocabulary", author="ann")
        workspace.inbox.append([(case_id, {"verdicts": [verdict_row(verdict)]})])
    causes.apply(workspace)
    assert [workspace.store.case(each).truth for each in "abc"] == [{"cause": "resolver"}] * 2 + [None]
