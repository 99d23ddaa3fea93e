import csv
import json

import pytest
from openpyxl import Workbook

from bench.first_month import measure
from evolve.verdicts import causes
from evolve.verdicts.prose import read_prose
from tests.support import bytes_under, call, configure, store

PODS = "NAME                READY\ncart-7d9f6c-x2k4p   0/1\nmail-5b8c7d-q1w2e   1/1"
TICKETS = [
    ["Ticket", "Closed", "Resolution"],
    ["SUP-1", "2026-02-13 09:00", "restarted cart, OOM again"],
    ["SUP-2", "2026-02-03 09:00", "cart 内存溢出，已重启"],
    ["SUP-3", "2026-02-04 09:00", "fixed"],
    ["SUP-4", "2026-02-05 09:00", "cert expired"],
]


def trace(case_id, question="cart is down", day=1, **attributes):
    steps = [call("shell", PODS, command=f"list {case_id}")]
    time = f"2026-02-0{day}"
    return {"id": case_id, "time": time, "question": question, "attributes": attributes, "runs": [{"steps": steps}]}


@pytest.fixture
def traces(workspace):
    first = [trace("a", ticket="SUP-1"), trace("b", "more on sup-1?", day=2)]
    store(workspace, [*first, trace("SUP-2"), trace("c", "see SUP-3")])


def sheet(tmp_path, rows=TICKETS, delimiter=",", encoding="utf-8"):
    with (path := tmp_path / "tickets.csv").open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return path


def labels(workspace):
    return {
        row["id"]: tuple(row.values())[1:]
        for row in workspace.store.query("SELECT id, conclusion, labelled_at::TEXT FROM cases")
    }


EXPECTED = {
    "a": ('"restarted cart, OOM again"', "2026-02-13 09:00:00"),
    "SUP-2": ('"cart 内存溢出，已重启"', "2026-02-03 09:00:00"),
    "c": ('"fixed"', "2026-02-04 09:00:00"),
}


def test_a_preview_shows_unmatched_rows_and_stores_nothing(cli, workspace, traces, tmp_path):
    assert "SUP-4" in cli("tickets", sheet(tmp_path), "--preview").stdout
    assert set(labels(workspace).values()) == {(None, None)}


def test_a_tickets_traces_become_one_case_once(cli, workspace, traces, tmp_path):
    for _ in range(2):
        cli("tickets", sheet(tmp_path))
    case = workspace.store.case("a")
    assert (labels(workspace), len(case.runs), case.turns(), len(case.verdicts)) == (
        EXPECTED,
        2,
        ("more on sup-1?",),
        1,
    )
    cli("forget", "a")
    assert b"more on sup-1" not in bytes_under(workspace.home)


@pytest.mark.parametrize("kind", ["semicolons", "title", "day first", "chinese", "serial", "excel"])
def test_a_sheet_as_people_save_it_gives_the_same_result(cli, workspace, traces, tmp_path, kind):
    heading, *rows = TICKETS
    match kind:
        case "semicolons":
            path = sheet(tmp_path, TICKETS, ";", "utf-8-sig")
        case "title":
            path = sheet(
                tmp_path,
                [
                    ["Export"],
                    [],
                    [h.upper() for h in heading],
                    *([f" {a.lower()}", *b] for a, *b in rows),
                    ["", "", ""],
                ],
            )
        case "day first":
            path = sheet(tmp_path, [heading, *([a, f"{b[8:10]}/02/2026 9:00", c] for a, b, c in rows)])
        case "chinese":
            path = sheet(
                tmp_path,
                [["工单号", "解决时间", "处理结果"], *([a, f"2026年2月{b[8:10]}日 9:00", c] for a, b, c in rows)],
            )
        case "serial":
            days = [[a, 46053.375 + int(b[8:10]), c.replace(" ", "\xa0")] for a, b, c in rows]
            path = sheet(tmp_path, [heading, *days])
        case "excel":
            book = Workbook()
            for row in TICKETS:
                book.active.append(row)
            book.save(path := tmp_path / "tickets.xlsx")
    cli("tickets", path)
    assert labels(workspace) == EXPECTED


def test_what_is_ambiguous_is_named(cli, workspace, traces, tmp_path):
    path = sheet(tmp_path, [TICKETS[0], ["SUP-1", "03/04/2026", "OOM"]])
    assert "row 2: '03/04/2026' could be more than one date" in cli("tickets", path, status=1).stderr
    path = sheet(tmp_path, [["Ticket", "Notes"], ["SUP-1", "OOM"]])
    assert "--verdict" in cli("tickets", path, status=1).stderr
    store(workspace, [trace("d", "like SUP-1 or SUP-4?")])
    assert "d names sup-1 and sup-4" in cli("tickets", sheet(tmp_path), status=1).stderr


def test_a_bare_number_is_a_ticket_only_where_it_is_called_one(cli, workspace, tmp_path):
    store(workspace, [trace("a", "got a 500"), trace("b", "ticket #500 again")])
    cli("tickets", sheet(tmp_path, [["No", "Cause"], ["500", "OOM"]]))
    assert [workspace.store.case(each).expert for each in "ab"] == [None, "OOM"]


def test_only_confirmed_wordings_are_labels_and_that_can_be_undone(cli, workspace, traces, tmp_path):
    def truths():
        return [workspace.store.case(each).truth for each in ("a", "SUP-2", "c")]

    assert "skillway causes list" in cli("tickets", sheet(tmp_path)).stdout
    assert truths() == [None] * 3
    cli("causes", "confirm", "oom", "内存溢出", "--as", "out_of_memory")
    cli("tickets", sheet(tmp_path))
    assert truths() == [{"cause": "out_of_memory", "object": "cart"}] * 2 + [None]
    assert workspace.store.case("a").remedy == "restarted cart"
    cli("causes", "confirm", "内存溢出", "--undo")
    assert [bool(each) for each in truths()] == [True, False, False]
    cli("label", "a", "--cause", "leak")
    cli("causes", "confirm", "--all")
    assert [each and each["cause"] for each in truths()] == ["leak", "内存溢出", None]


def test_an_answer_in_prose_counts_once_its_run_is_correct(cli, workspace):
    cases = [trace("a"), trace("b")]
    for case, verdict in zip(cases, ("correct", None), strict=True):
        case["runs"][0] |= {"answer": "cart: disk full", "verdict": verdict}
    store(workspace, cases)
    cli("causes", "confirm", "--all")
    assert [workspace.store.case(each).truth for each in "ab"] == [{"cause": "disk_full", "object": "cart"}, None]


def test_a_scripted_models_grouping_is_marked_and_waits_for_a_person(cli, workspace, traces, tmp_path, server):
    configure(workspace, model=server.model)
    server.script = [{"causes": {"oom": "memory", "内存溢出": "memory", "invented": "other"}}]
    cli("tickets", sheet(tmp_path))
    (cause,) = json.loads(cli("causes", "list", "--model", "--json").stdout)
    assert (cause["name"], cause["confirmed"], cause["by_model"]) == ("memory", False, True)
    assert cause["wordings"] == {"oom": 1, "内存溢出": 1}
    assert workspace.store.case("a").truth is None


def test_exported_text_stays_text_in_a_spreadsheet(cli, workspace, tmp_path):
    store(workspace, [trace("@a", "=1+1 中文")])
    cli("cases", "export", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert (row["id"], row["question"]) == ("'@a", "'=1+1 中文")


def test_a_synthetic_team_merges_skills_in_five_commands(cli, tmp_path):
    tally = measure(tmp_path, 1, "tuning")
    assert tally["right"] >= tally.total() / 2 and tally["wrong"] <= 0.03 * tally.total()
    at = json.loads(cli("--home", tmp_path / "home", "funnel", "--json").stdout)
    assert at["cases"] >= at["replayable"] > at["labelled"] > at["covered"] >= at["merged"] > 200


def test_prose_that_was_read_is_read_again_only_when_it_or_the_vocabulary_changes(cli, workspace, monkeypatch):
    store(workspace, [trace("a") | {"expert": "OOM"}, trace("b") | {"expert": "cert expired"}])
    cli("causes", "confirm", "oom")
    store(workspace, [trace("c") | {"expert": "OOM again"}])
    read = []
    monkeypatch.setattr(causes, "read_prose", lambda text, names: read.append(text) or read_prose(text, names))
    assert (causes.apply(workspace), causes.apply(workspace), read) == (1, 0, ["OOM again"])
    assert causes.confirm(workspace, {"cert expired": "expired"}, "tester") == 1
    assert [workspace.store.case(each).truth["cause"] for each in "abc"] == ["oom", "expired", "oom"]
