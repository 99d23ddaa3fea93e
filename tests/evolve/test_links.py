"""Links from traces to tickets: which are made, which are only listed, and their undoing."""

import csv

import pytest

from evolve.verdicts import tickets
from evolve.verdicts.links import unlink
from skill_store import Skillway
from skill_store.storage.verify import verify
from tests.support import call, store

ROWS = [
    ["Ticket", "Closed", "Cause", "Fix"],
    ["12", "2026-02-03", "OOM", "Raised the limit"],
    ["SUP-7", "2026-02-03", "DNS", ""],
]


def trace(case_id, question, time="2026-02-01", **fields):
    runs = [{"id": "r", "steps": [call("look", case_id)], "conclusion": {"cause": case_id}}]
    recorded = [call("uptime", 3), call("name", case_id)]
    return {"id": case_id, "question": question, "time": time, "runs": runs, "recorded": recorded, **fields}


@pytest.fixture
def sheet(tmp_path):
    with (path := tmp_path / "tickets.csv").open("w", newline="") as file:
        csv.writer(file).writerows(ROWS)
    return path


def apply_sheet(workspace, path):
    (plan,) = tickets.plan(workspace, path, tickets.Reading(), {})
    tickets.store(workspace, plan.tickets, "ann")
    return {match.trace.id: match.doubt for ticket in plan.tickets for match in ticket.matches}


def shown(workspace):
    return {row["id"]: row["conclusion"] for row in workspace.store.query("FROM cases")}


def test_a_doubtful_link_is_listed_and_not_made(workspace, sheet):
    doubts = {
        "locker": (trace("locker", "stuck at locker #12"), "its text says only 'at locker #12'"),
        "pr": (trace("pr", "see PR #12"), "its text says only 'see pr #12'"),
        "test": (trace("test", "test case 12 fails"), "its text says only 'test case 12'"),
        "alike": (trace("alike", "same as SUP-7"), "its text says only 'same as sup-7'"),
        "late": (trace("late", "ticket 12", "2026-04-19"), "it was raised 75 days after the ticket closed"),
        "early": (trace("early", "ticket 12", "2025-02-03"), "it was raised 365 days before the ticket closed"),
        "tag": (
            trace("tag", "q", "2026-02-13", attributes={"ticket": 12}),
            "it was raised 10 days after the ticket closed",
        ),
        "count": (trace("count", "q", attributes={"turns": 12}), "only its attribute 'turns' has this number"),
        "own": (trace("own", "ticket 12", "2026-02-02", expert="DNS"), 'it has a label of its own, "DNS"'),
    }
    sure = [trace("a", "ticket #12: down"), trace("undated", "q", None, attributes={"ticket_id": "12"})]
    store(workspace, [*sure, *(case for case, _ in doubts.values()), trace("bag", "suitcase 12, ticket 12.5")])
    assert apply_sheet(workspace, sheet) == {"a": None, "undated": None} | {
        name: why for name, (_, why) in doubts.items()
    }
    assert shown(workspace) == dict.fromkeys([*doubts, "bag"]) | {"a": '"OOM"', "own": '"DNS"'}


def test_a_case_keeps_the_label_that_it_had(workspace, sheet):
    store(workspace, [trace("a", "ticket 12", expert={"cause": "leak"})])
    apply_sheet(workspace, sheet)
    assert workspace.store.case("a").truth == {"cause": "leak"}


@pytest.mark.parametrize(("undone", "main"), [("a", "b"), ("b", "a"), ("abc", None)])
def test_an_undone_trace_is_as_it_was_and_the_rest_keep_the_verdict(workspace, sheet, undone, main):
    store(workspace, [trace(name, "ticket 12", remedy=f"Restart {name}") for name in "abc"])
    before = list(workspace.store.load(undone))
    apply_sheet(workspace, sheet)
    assert (shown(workspace), workspace.store.case("a").remedy) == ({"a": '"OOM"'}, "Raised the limit")
    unlink(workspace, list(undone), "ann")
    for _ in range(2):
        assert list(workspace.store.load(undone)) == before
        assert shown(workspace) == dict.fromkeys(undone) | ({main: '"OOM"'} if main else {})
        if main:
            case = workspace.store.case(main)
            assert ([run.id for run in case.runs], case.remedy) == (["r", "c/r"], "Raised the limit")
            assert {step.output for step in case.recorded} == {3, main, "c"}
        assert apply_sheet(workspace, sheet)[undone[0]] == "this link was undone"
    assert list(verify(workspace)) == []


def test_a_verdict_on_a_linked_run_goes_back_with_it(workspace, sheet):
    store(workspace, [trace(name, "ticket 12") for name in "ab"])
    apply_sheet(workspace, sheet)
    Skillway().judge("a", "correct", run="b/r", by="bob")
    unlink(workspace, ["b"], "ann")
    case = workspace.store.case("b")
    assert (case.truth, case.deciding_verdict.author, workspace.store.case("a").truth) == ({"cause": "b"}, "bob", None)


def test_links_are_made_listed_and_undone_from_the_command_line(cli, workspace, sheet):
    store(workspace, [trace("a", "ticket 12"), trace("b", "see PR #12", "2026-02-02", expert={"cause": "leak"})])
    assert "see pr #12" in cli("tickets", sheet).stdout
    cli("causes", "confirm", "--all")
    before = shown(workspace)
    for making in (["--link-doubtful"], ["--link", "b=12"]):
        cli("tickets", sheet, *making)
        assert [(row["trace"], row["case"]) for row in cli("links", "list", "--json").json] == [("a", "a"), ("b", "a")]
        assert shown(workspace) == {"a": '{"cause":"leak"}'}
        cli("links", "undo", "b")
        assert shown(workspace) == before == {"a": '{"cause":"oom"}', "b": '{"cause":"leak"}'}
    assert "linked to no ticket" in cli("links", "undo", "b", status=1).stderr
    cli("links", "undo", "--ticket", "#12")
    assert shown(workspace)["a"] is None


def test_a_link_from_before_links_were_recorded_stands_and_can_be_undone(cli, workspace, sheet):
    store(workspace, [trace("a", "see PR #12"), trace("b", "ticket 12", "2026-02-02")])
    cli("tickets", sheet, "--link-doubtful", "--link", "b=12")
    workspace.store.drain()
    with workspace.store.open() as db:
        db.execute("DROP TABLE store.links; ALTER TABLE store.cases DROP dated; UPDATE store.format SET version = 1")
    assert cli("sql", "SELECT id FROM cases", "--json").json == [{"id": "a"}]
    assert apply_sheet(workspace, sheet) == {"a": "its text says only 'see pr #12'", "b": None}
    assert shown(workspace) == {"a": '"OOM"'}
    unlink(workspace, ["a"], "ann")
    assert shown(workspace) == {"a": None, "b": '"OOM"'}
