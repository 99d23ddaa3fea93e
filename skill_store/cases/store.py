"""Reading cases from DuckDB.

DuckDB admits one process at a time, so every use takes a file lock, does one bounded piece of work and closes it.
Every read first drains the inbox, and so sees all that was acknowledged before it.
"""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import duckdb
from filelock import FileLock

from skill_store.cases.drain import drain_batch
from skill_store.cases.engine import CONFIG, attached, quoted
from skill_store.cases.lookup import BATCH, CHAINS, SELECT, fetch, locate
from skill_store.cases.model import Case
from skill_store.cases.rows import Stored, assemble
from skill_store.cases.schema import COLUMNS, LISTED, MIGRATIONS, VIEWS
from skill_store.cases.standing import LATER, standings
from skill_store.concurrency.workers import batches
from skill_store.errors import NotFound
from skill_store.storage.inbox import Inbox
from skill_store.storage.shares import Shares
from skill_store.storage.spans import RawSpans
from skill_store.storage.state import State, copy_database, refuse_newer
from skill_store.text.files import replacing
from skill_store.text.times import stamp

_LOCATED = 100_000


@contextmanager
def _cleared(path: Path) -> Iterator[None]:
    """Neither the database nor its log is there before or after."""

    def clear() -> None:
        for leftover in path.parent.glob(f"{path.name}*"):
            leftover.unlink()

    clear()
    try:
        yield
    finally:
        clear()


class Store:
    def __init__(self, path: Path, state: State, tenant: str) -> None:
        self.path, self.state, self.tenant = path, state, tenant

    @contextmanager
    def open(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """The database as it is, with the inbox not yet drained. With no workspace it is empty, and stays in memory."""
        if not self.state.path.exists():
            with duckdb.connect(config=CONFIG) as db:
                self._migrate(db)
                yield db
            return
        with self.lock():
            if not self.path.exists():  # a file whose header was cut short would never open again
                with replacing(self.path) as partial, attached(partial):
                    pass
            with attached(self.path) as db:
                self._migrate(db)
                yield db

    def lock(self) -> FileLock:
        return FileLock(self.path.with_suffix(".lock"), poll_interval=0.005)

    def _migrate(self, db: duckdb.DuckDBPyConnection) -> None:
        try:
            version = db.execute("SELECT version FROM store.format").fetchall()[0][0]
        except duckdb.CatalogException:
            version = 0
        refuse_newer(self.path, version, len(MIGRATIONS))
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            db.execute(f"BEGIN; {script}; UPDATE store.format SET version = {number}; COMMIT")

    def drain(self) -> None:
        """Move what is in the inbox now. Others get their turn between batches."""
        RawSpans(self).expire()
        inbox = Inbox(self)
        target = inbox.last()
        while target:
            with self.open() as db:
                if not 0 < drain_batch(inbox, db) < target:
                    return

    def add_views(self, db: duckdb.DuckDBPyConnection, as_of: datetime | None = None) -> None:
        db.execute("SET VARIABLE tenant = ?", [self.tenant])
        db.execute("SET VARIABLE as_of = ?::TIMESTAMP", [stamp(as_of) if as_of else "infinity"])
        db.execute("SET VARIABLE since = '-infinity'::TIMESTAMP")
        db.execute(";".join(f"CREATE TEMP VIEW {name} AS {select}" for name, select in VIEWS.items()))

    @contextmanager
    def reading(self, as_of: datetime | None = None) -> Iterator[Callable[..., list[dict[str, Any]]]]:
        """A function that runs the product's own queries over the views, for several of them in one turn."""

        def query(sql: str, *values: Any) -> list[dict[str, Any]]:
            result = db.execute(sql, values)
            names = [column[0] for column in result.description]
            return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

        self.drain()
        with self.open() as db:
            self.add_views(db, as_of)
            yield query

    def query(self, sql: str, *values: Any, as_of: datetime | None = None) -> list[dict[str, Any]]:
        with self.reading(as_of) as query:
            return query(sql, *values)

    def rows(self, ids: Iterable[str], selects: Mapping[str, str]) -> Iterator[list[tuple[str, Stored]]]:
        """Each case's rows by table, in the order given, a batch and a turn at a time."""
        self.drain()
        for many in batches(ids, _LOCATED):
            places: list[dict[str, str]] = [{}]
            if len(many) > BATCH:
                with self.open() as db:
                    places = locate(db, self.tenant, many)
            for batch, place in zip(batches(many, BATCH), places, strict=True):
                with self.open() as db:
                    fetched = fetch(db, self.tenant, batch, selects, place)
                yield fetched

    def load(self, ids: Iterable[str], as_of: datetime | None = None, recorded: bool = True) -> Iterator[Case]:
        """Those of these cases that exist, in the order given, with the verdicts they had at `as_of`."""
        selects = {table: select for table, select in SELECT.items() if recorded or table != "recorded"}
        for batch in self.rows(ids, selects):
            yield from (assemble(case_id, rows, as_of) for case_id, rows in batch if rows["cases"])

    def ids(self, before: datetime | None = None) -> list[str]:
        """Every case that is stored, merged ones too."""
        sql = "SELECT case_id FROM store.cases WHERE tenant = ? AND time < ?::TIMESTAMP"
        return [row["case_id"] for row in self.query(sql, self.tenant, stamp(before) if before else "infinity")]

    def is_settled(self, case_id: str) -> bool:
        """Whether the case has a conclusion, which whatever joined it now would inherit."""
        self.drain()
        with self.open() as db:
            return any(standing.settled is not None for standing in standings(db, self.tenant, [case_id]).values())

    def shared(self) -> dict[str, Store]:
        """Other tenants' cases that this one may read, each with its owner's store."""
        return {case_id: Store(self.path, self.state, owner) for case_id, owner in Shares(self).received("case")}

    def case(self, case_id: str, recorded: bool = True, shared: bool = True) -> Case:
        for store in filter(None, (self, self.shared().get(case_id) if shared else None)):
            for case in store.load([case_id], recorded=recorded):
                return case
        raise NotFound(f"There is no case {case_id!r}. `skillway cases list` shows what is stored.")

    def erase(self, ids: Sequence[str]) -> list[str]:
        """Remove cases, and the traces merged into them; returns the ids of all these.

        Deleted rows linger in a DuckDB file, so the rest are copied to a new one.
        """
        parts = f"""SELECT case_id FROM store.cases WHERE tenant = $1 AND (merged_into IN ({LISTED})
                    OR contains(case_id, '{LATER}') AND split_part(case_id, '{LATER}', 1) IN ({LISTED}))"""
        ids = [*ids, *(row["case_id"] for row in self.query(parts, self.tenant, json.dumps(ids)))]
        own = f"tenant = $1 AND case_id IN ({LISTED})"
        copies = f" OR tenant = $1 AND regexp_extract(run_id, '(.*)/', 1) IN ({LISTED})"
        fresh = self.path.with_suffix(".fresh")
        with self.lock(), _cleared(fresh):
            with duckdb.connect(self.path, config=CONFIG) as db:
                self._migrate(db)
                db.execute(f"ATTACH {quoted(fresh)} AS fresh; USE fresh")
                self._migrate(db)
                for table in COLUMNS:
                    kept = f"FROM {self.path.stem}.store.{table} WHERE NOT ({own}{copies * (table in CHAINS)})"
                    db.execute(f"INSERT INTO fresh.store.{table} {kept}", [self.tenant, json.dumps(ids)])
                # Closing would do this too, but says nothing if it fails, and the rows would stay behind in a log.
                db.execute(f"CHECKPOINT {self.path.stem}; CHECKPOINT fresh")
            fresh.replace(self.path)
        return ids

    def copy_to(self, folder: Path) -> None:
        """Both stores as of one moment: while the lock is held, nothing moves from the inbox to DuckDB."""
        with self.lock():
            if self.path.exists():
                with duckdb.connect(self.path, config=CONFIG) as db:
                    db.execute("CHECKPOINT")
                shutil.copyfile(self.path, folder / self.path.name)
            copy_database(self.state.path, folder / self.state.path.name)
