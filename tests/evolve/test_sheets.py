"""Sheets of tickets as trackers export them and spreadsheets save them. Each is written here, in a real one's shape."""

import csv
import io
import random
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from evolve.verdicts.closings import holds_dates, read_dates
from evolve.verdicts.columns import Column, verdict_columns
from evolve.verdicts.tickets import Reading, plan
from skill_store.errors import SkillwayError
from skill_store.text.sheets import Sheet, read_sheets
from tests.support import store

CLOSED = datetime(2026, 3, 3, 16, 15, tzinfo=UTC)
COMMENT = '03/Mar/26 4:15 PM;ann;See [the label|https://example.test/a]; then\n||host||state||\n|a|"up"|\nC:\\logs\\'
JIRA = [
    [
        *("Summary", "Issue key", "Issue id", "Resolution", "Resolved", "Resolution time", "Comment", "Comment"),
        *("Custom field (Rank)", "Custom field (Root Cause)", "Custom field (Time to resolution)"),
    ],
    [
        "It's late",
        "DESK-1",
        "10001",
        "Done",
        "03/Mar/26 4:15 PM",
        "36000",
        COMMENT,
        COMMENT,
        "0|i0a:",
        "customs",
        "2:18",
    ],
    ["Late, again", "DESK-2", "10002", "Won't Do", "03/Mar/26 4:15 PM", "46090", COMMENT, "", "0|i0b:", "", "22:17"],
]
SERVICENOW = [
    ["number", "state", "cause", "caused_by", "close_code", "close_notes", "closed_at", "resolved_at", "resolved_by"],
    [
        "DESK-1",
        "Closed",
        "",
        "",
        "Solved (Permanently)",
        "disk full",
        "03-20-2026 00:00:00",
        "03-03-2026 16:15:00",
        "a",
    ],
    ["DESK-2", "Closed", "", "CHG1", "Solved (Work Around)", "DNS", "03-20-2026 00:00:00", "03-13-2026 09:00:00", "b"],
]


def saved(tmp_path, rows, separator=",", encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    (path := tmp_path / "tickets.csv").write_bytes(text.getvalue().encode(encoding))
    return path


def rows_of(path):
    (sheet,) = read_sheets(path)
    return [sheet.headings, *sheet.rows.values()]


@pytest.fixture
def desk(workspace):
    store(workspace, [{"id": f"DESK-{n}", "question": "late", "time": "2026-03-02"} for n in (1, 2)])
    return workspace


def test_jiras_root_cause_is_the_verdict_and_its_resolution_is_not_a_remedy(desk, tmp_path):
    (found,) = plan(desk, saved(tmp_path, JIRA), Reading(), {})
    assert found.columns == {"ticket": "Issue key", "verdict": "Custom field (Root Cause)", "closed": "Resolved"}
    assert [(each.said, each.remedy, each.closed) for each in found.tickets] == [
        ("customs", "", CLOSED),
        ("", "", CLOSED),
    ]


def test_servicenows_close_notes_are_the_verdict_where_its_cause_is_empty(desk, tmp_path):
    (found,) = plan(desk, saved(tmp_path, SERVICENOW), Reading(), {})
    assert found.columns == {"ticket": "number", "verdict": "close_notes", "closed": "resolved_at"}
    assert (found.tickets[0].said, found.tickets[0].closed) == ("disk full", CLOSED)


@pytest.mark.parametrize(
    ("headings", "cells", "verdict", "remedy"),
    [
        (["Resolution", "Campo personalizado (Root cause)"], ["Done", "DNS"], "DNS", None),
        (["解决结果", "自定义字段（根本原因）", "解决方案"], ["完成", "证书过期", "续期"], "证书过期", "续期"),
        (["u_root_cause", "close_notes"], ["DNS", "flushed"], "DNS", "flushed"),
        (["Resolution code", "Resolution", "Resolution notes"], ["Solved", "Hardware", "bad fan"], "bad fan", None),
        (["Custom field (Root Cause)"] * 3, ["DNS", "", "disk full"], "DNS + disk full", None),
        (["Root cause", "Resolution"], ["N/A", "disk full"], "disk full", None),
    ],
)
def test_the_verdicts_column_is_found_by_its_heading_and_what_it_holds(headings, cells, verdict, remedy):
    verdicts, remedies = verdict_columns(Sheet("s", headings, {2: cells}, []))
    assert (verdicts.cells[2], remedies and remedies.cells[2]) == (verdict, remedy)


def test_a_sheet_of_states_alone_says_so(cli, desk, tmp_path):
    path = saved(tmp_path, [row[:5] for row in JIRA])
    assert "2 of these verdicts name no cause, such as 'Done'" in cli("tickets", path, "--preview").stdout


@pytest.mark.parametrize(
    ("encoding", "separator", "cause"),
    [
        ("gbk", ",", "内存溢出，已重启"),
        ("big5", ",", "記憶體不足，憑證過期"),
        ("cp932", ",", "証明書の期限切れ"),
        ("cp949", ",", "메모리 부족"),
        ("cp1251", ";", "нехватка памяти"),
        ("cp1252", ";", "Zertifikat ungültig, 5 € zurück"),
        ("cp1252", ",", "didn’t renew – expired"),
        ("utf-16", "\t", "内存溢出"),
        ("utf-8-sig", "|", "误报"),
        ("utf-8", ",", "C++ +AGE- ~{ab~}"),
    ],
)
def test_a_sheet_reads_as_excel_saves_it_in_any_country(tmp_path, encoding, separator, cause):
    rows = [["Ticket", "Cause"], ["DESK-1", cause], ["DESK-2", "a, b; c"]]
    assert rows_of(saved(tmp_path, rows, separator, encoding)) == rows


def test_an_encoding_can_be_given(cli, desk, tmp_path):
    path = saved(tmp_path, [["Ticket", "Cause"], ["DESK-1", "mémoire saturée"]], encoding="mac_roman")
    assert "cannot be read as text" in cli("tickets", path, "--encoding", "utf-8", status=1).stderr
    cli("tickets", path, "--encoding", "mac_roman")
    assert desk.store.case("DESK-1").expert == "mémoire saturée"


def test_cells_come_back_whatever_separators_they_hold(tmp_path):
    rng = random.Random(1)
    pieces = ["disk full", "0|i0a:", "a;b;c", "1,5", '5" disk', "it's", "x\ny", "|a|b|\n|c|d|", "C:\\", "a\tb", "误报"]
    for _ in range(150):
        width = rng.randrange(2, 8)
        rows = [[f"Column {n}" for n in range(width)]]
        for n in range(rng.randrange(1, 12)):
            rows.append([f"T-{n}", *(" ".join(rng.sample(pieces, rng.randrange(3))) for _ in range(width - 1))])
        assert rows_of(saved(tmp_path, rows, rng.choice(",;\t"))) == rows


def test_a_huge_cell_is_read(tmp_path):
    rows = [["Ticket", "Log", "Cause"], ["DESK-1", "a|b|c\n" * 40_000 + "end", "DNS"], ["DESK-2", "", "OOM"]]
    assert rows_of(saved(tmp_path, rows, ";")) == rows


@pytest.mark.parametrize("later", ["DESK-2,OOM\n", 'DESK-2,"OOM, again"\nDESK-3,DNS\n', 'DESK-2,"OOM\n', ""])
def test_an_unclosed_quote_is_named_and_nothing_is_stored(cli, desk, tmp_path, later):
    (path := tmp_path / "t.csv").write_text(f'Ticket,Cause\nDESK-0,"two\nlines"\nDESK-1,"disk full\n{later}')
    assert "t.csv:4: a quote in row 3 is never closed" in cli("tickets", path, status=1).stderr
    assert desk.store.case("DESK-1").expert is None


def test_a_row_with_an_unquoted_separator_is_named_and_a_stray_quote_passes(desk, tmp_path):
    (path := tmp_path / "t.csv").write_text('Ticket,Cause\nDESK-1,not DNS, it was OOM\nDESK-2,"full" 5" disk\n')
    (found,) = plan(desk, path, Reading(), {})
    assert [each.said for each in found.tickets] == ['full 5" disk']
    assert "row 2: it has more cells than there are headings" in found.problems[0]


@pytest.mark.parametrize(
    "cell", ["36000", "43200", "90", "3600000000", "1.5", "22:17", "2h 30m", "1 day, 2:00:00", "yes"]
)
def test_a_duration_is_not_a_date(cell):
    assert not holds_dates(Column("Resolution time", {2: cell}), {2: CLOSED})


def test_a_column_of_durations_is_passed_over_or_refused(desk, tmp_path):
    path = saved(tmp_path, [["Ticket", "Cause", "Resolution time"], ["DESK-1", "DNS", "36000"]])
    (found,) = plan(desk, path, Reading(), {})
    assert (found.tickets[0].cases, found.tickets[0].closed, found.problems) == (["DESK-1"], None, [])
    with pytest.raises(SkillwayError, match="'Resolution time' holds '36000', which is not its case's date"):
        plan(desk, path, Reading(closed="resolution time"), {})


@pytest.mark.parametrize(
    ("cell", "zone"),
    [
        ("2026-03-03 08:15 PST", "UTC"),
        ("Tue Mar 03 11:15:00 EST 2026", "UTC"),
        ("03.03.26 17:15 CET", "UTC"),
        ("2026-03-04 00:15 CST", "Asia/Shanghai"),
        ("2026-03-03 10:15 CST", "America/Chicago"),
        ("2026-03-03 21:45", "Asia/Kolkata"),
        ("2026-03-03T16:15:00Z", "Asia/Kolkata"),
        ("46084,71875", "Europe/Berlin"),
        ("1772554500000", "UTC"),
        ("03/mars/26 4:15 PM", "UTC"),
        ("03/三月/26 4:15 下午", "UTC"),
        ("03/3月/26 4:15 下午", "UTC"),
        ("2026/3/3 下午4:15", "UTC"),
    ],
)
def test_a_date_is_read_in_its_zone_and_its_language(cell, zone):
    column = Column("Closed", {2: cell, 3: "-"})
    closings = read_dates(column, ZoneInfo(zone), None)
    assert (holds_dates(column, {2: CLOSED}), closings.times, closings.problems) == (True, {2: CLOSED}, {})


@pytest.mark.parametrize(
    ("cell", "option"),
    [("2026-03-04 00:15 CST", ["--zone", "Asia/Shanghai"]), ("03/04/2026 0:15 +0800", ["--month-first"])],
)
def test_an_ambiguous_date_keeps_its_verdict_and_names_the_option(cli, desk, tmp_path, cell, option):
    path = saved(tmp_path, [["Ticket", "Cause", "Closed"], ["DESK-1", "DNS", cell]])
    assert option[0] in cli("tickets", path, status=1).stderr
    assert desk.store.case("DESK-1").expert == "DNS"
    cli("tickets", path, *option)
    assert desk.store.case("DESK-1").labelled_at == CLOSED


def test_every_way_to_name_a_ticket_is_found_among_other_traces(workspace, tmp_path):
    named = [
        {"id": "#Desk-1"},
        {"id": "b", "attributes": {"ticket": " desk-2"}},
        {"id": "c", "attributes": {"ticket": 3}},
        {"id": "d", "question": "工单４还没好"},
        {"id": "e", "runs": [{"steps": [{"user": "it is desk_5."}]}]},
        {"id": "f", "question": "about ticket6"},
        {"id": "Größe-7"},
    ]
    others = [{"id": f"o{n}", "question": f"ticket 9{n}", "attributes": {"tries": n}} for n in range(20)]
    store(workspace, [{"question": "late"} | each for each in named + others])
    keys = ["DESK-1", "DESK-2", "3", "4", "DESK_5", "Ticket6", "GRÖSSE-7"]
    (found,) = plan(workspace, saved(tmp_path, [["No", "Cause"], *([key, "DNS"] for key in keys)]), Reading(), {})
    assert [each.cases for each in found.tickets] == [[each["id"]] for each in named]
