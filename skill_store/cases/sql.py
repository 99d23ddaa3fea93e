"""An operator's query: one SELECT, which can change nothing, and reach no file and no other tenant's row.

A view is no barrier: a query can name the table behind it, and statistics and errors show rows that it filters out.
So the query runs in a database of its own, which holds only what the tenant may see.
"""

import threading
from compression import zstd
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from skill_store.cases.engine import CONFIG, quoted
from skill_store.cases.schema import RECORDED_VIEW
from skill_store.cases.store import Store
from skill_store.errors import SkillwayError

SECONDS = 30
ROWS = 100_000
_LARGE = ("steps", "recorded")
"""The rows of these are copied only for a query that names them."""


def _admit_own_rows(store: Store, db: duckdb.DuckDBPyConnection, text: str) -> None:
    """Make the schema `store`: a copy of the tenant's rows or, where the file has no others, views of it."""
    db.execute(f"ATTACH {quoted(store.path)} AS stored (READ_ONLY); CREATE SCHEMA store")
    listing = "SELECT table_name FROM duckdb_columns() WHERE schema_name = 'store' AND column_name = 'tenant'"
    tables = [table for (table,) in db.execute(listing).fetchall()]
    others = " UNION ALL ".join(f"SELECT 1 FROM stored.store.{table} WHERE tenant != $1" for table in tables)
    if not db.execute(f"{others} LIMIT 1", [store.tenant]).fetchall():
        db.execute(";".join(f"CREATE VIEW store.{table} AS FROM stored.store.{table}" for table in tables))
        return
    for table in tables:
        copy = f"CREATE TABLE store.{table} AS FROM stored.store.{table} WHERE tenant = ? AND ?"
        db.execute(copy, [store.tenant, table not in _LARGE or table in text.lower()])
    db.execute("DETACH stored")


def _select(store: Store, db: duckdb.DuckDBPyConnection, text: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    _admit_own_rows(store, db, text)
    store.add_views(db)
    if "recorded" in text.lower():  # registering a function imports numpy, which other queries need not wait for
        db.create_function("inflate", lambda block: zstd.decompress(block).decode(), ["BLOB"], "TEXT")
        db.execute(f"CREATE TEMP VIEW recorded AS {RECORDED_VIEW}")
    db.execute("SET TimeZone = 'UTC'; SET enable_external_access = false; SET lock_configuration = true")
    if [statement.type for statement in db.extract_statements(text)] != [duckdb.StatementType.SELECT]:
        raise SkillwayError("`sql` is read-only: give it one SELECT statement.")
    return [column[0] for column in db.execute(text).description], db.fetchmany(ROWS + 1)


def run_sql(store: Store, text: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The columns' names, and the rows."""
    store.drain()
    if not store.path.exists():
        raise SkillwayError("No cases are stored yet. Add some with `skillway import FILE`.")
    with store.open():
        pass  # it brings an older format up to date
    with store.lock(), TemporaryDirectory() as spill, duckdb.connect(config=CONFIG | {"temp_directory": spill}) as db:
        timer = threading.Timer(SECONDS, db.interrupt)
        timer.start()
        try:
            names, rows = _select(store, db, text)
        except duckdb.InterruptException as error:
            raise SkillwayError(f"The query was stopped at the limit of {SECONDS} seconds.") from error
        except duckdb.Error as error:
            raise SkillwayError(str(error)) from error
        finally:
            timer.cancel()
    if len(rows) > ROWS:
        raise SkillwayError(f"The query gives more than {ROWS:,} rows. Add a LIMIT, or use `cases export`.")
    return names, rows
