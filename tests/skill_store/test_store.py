import gzip
import json
import lzma
import subprocess
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from skill_store.cases.model import Case
from skill_store.cases.search import find_cases
from skill_store.cases.sql import run_sql
from skill_store.errors import SkillwayError
from skill_store.text.times import parse_time
from skill_store.workspace import Workspace
from tests.support import bytes_under, call, host_case, store, write_lines
from tests.warm import python

CASES = [host_case(n, "full", "disk_full") for n in range(3)]


def test_importing_again_adds_what_is_new_and_doubles_nothing(cli, tmp_path):
    assert cli("import", write_lines(tmp_path / "a.jsonl", CASES), "--json").json == {
        "cases": 3,
        "calls": 6,
        "new": 3,
        "replayable": 3,
        "judged": 3,
        "refused": 0,
        "unread_calls": 0,
    }
    more = {**CASES[0], "runs": [*CASES[0]["runs"], {"steps": [call("ping", "pong")]}], "recorded": [call("uptime", 3)]}
    for _ in range(2):
        cli("import", write_lines(tmp_path / "b.jsonl", [*CASES, more]))
    counts = "SELECT " + ", ".join(
        f"(SELECT count(*) FROM {view}) AS {view}" for view in ("cases", "runs", "steps", "recorded", "verdicts")
    )
    assert cli("sql", counts, "--json").json == [{"cases": 3, "runs": 4, "steps": 7, "recorded": 1, "verdicts": 3}]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"{not json", "not JSON"),
        (b'{"question": "q"}', "id: is required"),
        (b'{"id": "x", "question": "q", "time": "01/02/2026"}', "could be more than one date"),
        (b'{"id": "x", "question": "q", "expert": {"object": "a"}}', "needs a `cause`"),
        (b'{"id": "x", "question": "q", "runs": [{"steps": [{"args": {"a": 1}}]}]}', "a step needs `tool`"),
        (b'{"id": "x", "question": "caf\xe9"}', "not UTF-8"),
        (b'{"id": "H-0", "question": "Another question"}', "the question differs"),
        (b'{"id": "x", "question": "q", "inputs": ' + b"[" * 5000 + b"]" * 5000 + b"}", "recursion limit"),
    ],
    ids=range(8),
)
def test_a_bad_record_is_named_with_its_line_and_the_rest_are_stored(cli, tmp_path, line, cause):
    first, *rest = (json.dumps(case).encode() for case in CASES)
    (path := tmp_path / "cases.jsonl").write_bytes(b"\n".join([first, line, *rest]))
    error = cli("import", path, status=1).stderr
    assert f"{path}:2: " in error
    assert cause in error
    assert len(Workspace().store.query("SELECT id FROM cases")) == 3


@pytest.mark.parametrize(("suffix", "pack"), [("", bytes), (".gz", gzip.compress), (".xz", lzma.compress)])
def test_a_file_reads_the_same_however_it_was_saved(cli, tmp_path, suffix, pack):
    text = "\ufeff" + "\r\n\r\n".join(map(json.dumps, CASES))
    (path := tmp_path / f"cases.jsonl{suffix}").write_bytes(pack(text.encode()))
    assert cli("import", path, "--json").json["cases"] == 3


def test_a_cut_archive_is_an_error(cli, tmp_path):
    (path := tmp_path / "cases.jsonl.gz").write_bytes(gzip.compress(json.dumps(CASES[0]).encode())[:-20])
    assert str(path) in cli("import", path, status=1).stderr


@pytest.mark.parametrize(
    "spelling",
    ["2026-02-20T09:14:00Z", "2026-02-20 17:14+08:00", "2026/2/20 9:14", "20.02.2026 09:14", "Feb 20, "
    "2026 9:14 AM", "2/20/2026 9:14",
     "2026年2月20日 09:14", "Fri, 20 Feb 2026 17:14:00 GMT+8", 1771578840, "1771578840000"],
)  # fmt: skip
def test_times_with_one_meaning_are_read(spelling):
    assert parse_time(spelling) == datetime(2026, 2, 20, 9, 14, tzinfo=UTC)


@pytest.mark.parametrize("spelling", ["Feb 20", "03/04/2026", "09:14", "2026-02-20 09:14 CST", "soon", True, 5])
def test_other_times_are_refused(spelling):
    with pytest.raises(ValueError, match=r"time|date"):
        parse_time(spelling)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(outputs=st.lists(json_values, min_size=1, max_size=6), question=st.text(), case_id=st.uuids())
def test_any_output_comes_back_as_it_went_in(workspace, outputs, question, case_id):
    steps = [call("look", output, n=n) for n, output in enumerate(outputs)]
    case = Case.model_validate(
        {
            "id": case_id.hex + str(len(workspace.store.query("FROM cases"))),
            "question": question,
            "runs": [{"steps": steps}],
            "recorded": steps,
            "note": 1,
        }
    )
    store(workspace, [case])  # it is redacted in place
    stored = workspace.store.case(case.id)
    assert (stored.question, stored.runs[0].steps, stored.recorded, stored.note) == (
        case.question,
        case.runs[0].steps,
        case.recorded,
        1,
    )


def test_an_export_imports_to_the_same_cases_here_and_elsewhere(cli, workspace, tmp_path):
    store(workspace, [*CASES, {"id": "mail", "question": "From ann.lee@example.com"}])
    cli("label", "H-0", "--cause", "overheated", "--remedy", "Open a window")
    cli("label", "H-1", "--wrong")
    before = cli("cases", "export").stdout
    cli("import", "-", stdin=before)
    cli("--home", tmp_path / "other", "import", "-", stdin=before)
    assert cli("cases", "export").stdout == before == cli("--home", tmp_path / "other", "cases", "export").stdout


def test_a_persons_label_outlasts_a_second_import_and_keeps_the_history(cli, workspace):
    store(workspace, CASES)
    cli("label", "H-0", "--cause", "overheated", "--object", "rack/7", "--by", "the expert")
    store(workspace, CASES)
    case = cli("cases", "show", "H-0", "--json").json
    assert case["expert"] == {"cause": "overheated", "object": "rack/7"}
    assert [(each["source"], each.get("author")) for each in case["verdicts"]] == [
        ("import", None),
        ("person", "the expert"),
    ]
    assert [row["id"] for row in cli("cases", "list", "--cause", "overheated", "--json").json] == ["H-0"]
    assert "no case 'H-9'" in cli("label", "H-9", "--correct", status=1).stderr


def test_a_runs_own_conclusion_is_true_only_once_it_is_judged_correct(cli, workspace):
    store(workspace, [{"id": "a", "question": "q", "runs": [{"conclusion": {"cause": "guess"}}]}])
    assert workspace.store.case("a").truth is None
    cli("label", "a", "--correct")
    assert workspace.store.case("a").truth == {"cause": "guess"}
    assert workspace.store.query("SELECT cause FROM cases") == [{"cause": "guess"}]


@pytest.mark.parametrize(
    "query",
    ["DELETE FROM store.cases", "SELECT 1; DROP TABLE store.cases", "COPY cases TO '{0}/out.csv'", "FROM "
    "read_text('{0}/secret.txt')",
     "FROM glob('{0}/*')", "ATTACH '{0}/x.db'", "SET enable_external_access = true", "FROM '{0}/secret.txt'"],
)  # fmt: skip
def test_sql_changes_nothing_and_reaches_no_file(workspace, tmp_path, query):
    store(workspace, CASES)
    (tmp_path / "secret.txt").write_text("hidden")
    with pytest.raises(SkillwayError):
        run_sql(workspace.store, query.format(tmp_path))
    assert run_sql(workspace.store, "SELECT count(*), min(time) < now() FROM cases")[1] == [(3, True)]
    assert {path.name for path in tmp_path.iterdir()} == {"home", "secret.txt"}


PRYING = [
    *(f"FROM {schema}.{table}" for schema in ("store", "traces.store", "stored.store") for table in ("cases", "steps")),
    *("FROM query('FROM store.' || 'runs')", "FROM query_table('store.verdicts')", "FROM recorded", "SUMMARIZE cases"),
    *("FROM pragma_storage_info('store.cases')", "SELECT stats(question) FROM cases", "FROM pragma_database_list"),
    *("FROM cases WHERE question::INT = 1", "FROM cases WHERE error(question)", "FROM duckdb_views()", "FROM db"),
    *("FROM read_blob('{0}/traces.duckdb')", "FROM read_duckdb('{0}/traces.duckdb', table_name = 'cases')"),
    *("FROM '{0}/traces.duckdb'", "FROM read_blob('{0}/inbox.sqlite')", "FROM duckdb_external_file_cache()"),
]


def test_sql_reaches_no_other_tenants_rows(cli, workspace):
    def case(word):
        fields = {"runs": [{"steps": [call("look", word)], "answer": word}], "recorded": [call("look", word)]}
        return {"id": word, "question": word, "expert": {"cause": word}, **fields}

    store(workspace, [case("PRIVATE")])
    assert cli("--tenant", "b", "sql", "SELECT * FROM store.cases", "--json").json == []
    store(other := Workspace(tenant="b"), [case("own")])
    for query in PRYING:
        try:
            shown = str(run_sql(other.store, query.format(workspace.home)))
        except SkillwayError as error:
            shown = str(error)
        assert "PRIVATE" not in shown, query
    with pytest.raises(SkillwayError, match="disabled by configuration"):
        run_sql(other.store, f"SELECT size FROM read_blob('{other.store.path}')")
    everything = "SELECT id, cause, s.output, r.output FROM cases, steps s, recorded r"
    assert run_sql(other.store, everything)[1] == [("own",) * 4]
    sizes = "SELECT estimated_size FROM duckdb_tables() WHERE table_name = 'cases'"
    assert run_sql(other.store, sizes)[1] == [(1,)]


def test_an_erased_case_is_gone_from_the_files(cli, workspace):
    store(workspace, [*CASES, {"id": "gone", "question": "a-very-particular-question"}])
    assert b"a-very-particular-question" in bytes_under(workspace.home)
    cli("forget", "gone")
    assert b"a-very-particular-question" not in bytes_under(workspace.home)
    assert len(workspace.store.case("H-1").runs[0].steps) == 2


def test_reading_makes_no_workspace(cli, home):
    assert cli("cases", "list", "--json").json == cli("skills", "list", "--json").json == []
    assert not home.exists()


def test_a_newer_format_is_refused(cli, workspace):
    workspace.state.run("PRAGMA user_version = 99")
    assert "Upgrade Skillway" in cli("cases", "list", status=1).stderr


def test_a_tenant_sees_its_own_and_what_is_shared_with_it(cli, shop):
    assert (
        cli("--tenant", "other", "cases", "list", "--json").json
        == cli("--tenant", "other", "skills", "list", "--json").json
        == []
    )
    cli("--tenant", "other", "cases", "show", "FEED-1000", status=1)
    cli("cases", "share", "FEED-1000", "--with", "other")
    cli("skills", "share", "diagnose-screenshot", "--with", "other")
    assert [row["id"] for row in cli("--tenant", "other", "cases", "list", "--json").json] == ["FEED-1000"]
    assert cli("--tenant", "other", "replay", "FEED-1000", "--json").json["outcome"] == "agree"
    assert "FEED-" not in cli("--tenant", "other", "skills", "show", "diagnose-screenshot").stdout
    cli("--tenant", "other", "label", "FEED-1000", "--wrong", status=1)
    cli("--tenant", "other", "skills", "disable", "diagnose-screenshot", status=1)


def test_writers_and_readers_in_many_processes_lose_nothing(workspace):
    program = """
import sys
from skill_store import Skillway
skillway = Skillway()
for n in range(8):
    with skillway.record("q", case=f"{sys.argv[1]}-{n}") as run:
        run.step("look", {}, n)
    assert skillway.case(run.case).runs[0].steps[0].output == n
"""
    writers = [subprocess.Popen([python(), "-c", program, str(n)]) for n in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert workspace.store.query("SELECT count(*) AS n FROM steps") == [{"n": 32}]


def test_a_drain_that_dies_before_clearing_the_inbox_doubles_nothing(workspace):
    from skill_store.cases.rows import case_rows

    workspace.inbox.append([("H-0", case_rows(Case.model_validate(CASES[0])))])
    (entry,) = workspace.state.run("SELECT * FROM inbox")
    workspace.store.drain()
    workspace.state.run("INSERT INTO inbox VALUES (?, ?, ?, ?)", *entry)
    assert workspace.store.query("SELECT count(*) AS n FROM steps") == [{"n": 2}]


def test_a_bad_setting_is_named_with_its_line(cli, workspace):
    workspace.settings_file.write_text("gate:\n  minimum: 5\n  treshold: 0.8\n")
    assert "settings.yaml:3: gate.treshold: is not a known field" in cli("evolve", status=1).stderr


def test_a_page_of_cases_is_the_same_whether_recent_ones_fill_it_or_not(workspace):
    causes = ["rare"] * 3 + ["usual"] * 200
    cases = [
        {"id": n, "question": "q", "time": 1_700_000_000 + n, "expert": {"cause": c}} for n, c in enumerate(causes)
    ]
    store(workspace, cases)
    for cause, expected in (("rare", ["1", "0"]), ("usual", ["201", "200"])):
        assert [row["id"] for row in find_cases(workspace.store, cause=cause, limit=2, offset=1)] == expected


def test_many_cases_load_whole_in_any_order_with_what_arrives_meanwhile(workspace):
    cases = [{"id": f"c{n}", "question": "q", "runs": [{"steps": [call("look", n)]}]} for n in range(1200)]
    store(workspace, cases)
    order = [n * 7 % 1200 for n in range(1200)]
    loading = workspace.store.load([*(f"c{n}" for n in order), "absent"])
    loaded = [next(loading)]
    store(workspace, [cases[order[-1]] | {"runs": [{"steps": [call("look", "late")]}], "expert": {"cause": "late"}}])
    loaded += loading
    assert [step.output for case in loaded for step in case.calls()] == [*order, "late"]
    assert loaded[-1].truth == {"cause": "late"}
