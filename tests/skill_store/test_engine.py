"""DuckDB's engine outlives a turn, and nothing else does."""

import subprocess
import sys

import duckdb
import psutil
import pytest

from skill_store.cases.engine import attached


@pytest.fixture
def path(tmp_path):
    with attached(path := tmp_path / "it's.duckdb") as db:
        db.execute("CREATE TABLE numbers AS SELECT 1 AS n")
    return path


def numbers(path):
    with attached(path) as db:
        return [n for (n,) in db.execute("FROM numbers ORDER BY n").fetchall()]


def test_between_turns_the_file_is_whole_and_closed_and_others_may_change_it(path):
    assert list(path.parent.iterdir()) == [path]
    assert str(path) not in [file.path for file in psutil.Process().open_files()]
    with duckdb.connect(path) as other:
        other.execute("INSERT INTO numbers VALUES (2)")
    assert numbers(path) == [1, 2]


def test_a_turn_leaves_the_next_no_view_no_variable_and_no_unfinished_write(path):
    with attached(path) as db:
        db.execute("SET VARIABLE tenant = 'theirs'; CREATE TEMP VIEW theirs AS SELECT 1")
        db.execute("BEGIN; INSERT INTO numbers VALUES (2)")
    with attached(path) as db:
        left = "SELECT getvariable('tenant'), count(*) FROM duckdb_views() WHERE NOT internal"
        assert db.execute(left).fetchall() == [(None, 0)]
    with pytest.raises(KeyError), attached(path) as db:
        db.execute("BEGIN; INSERT INTO numbers VALUES (3)")
        raise KeyError
    assert numbers(path) == [1]


def test_a_large_query_spills_beside_the_file_and_only_during_its_turn(path):
    with attached(path) as db:
        db.execute("SET memory_limit = '8MB'; CREATE TEMP TABLE large AS SELECT hash(range) FROM range(3000000)")
        assert list(path.parent.glob("*.tmp/*"))
    assert list(path.parent.iterdir()) == [path]


FORKING = """
import os, pathlib, sys
from skill_store.cases.engine import attached
def add(n):
    with attached(pathlib.Path(sys.argv[1])) as db:
        db.execute("INSERT INTO numbers VALUES (?)", [n])
add(2)
if os.fork():
    assert os.wait()[1] == 0
    add(4)
else:
    add(3)
"""


def test_a_server_that_forks_its_workers_goes_on_in_both(path):
    subprocess.run([sys.executable, "-c", FORKING, path], check=True, timeout=120)
    assert numbers(path) == [1, 2, 3, 4]
