"""The workspace's SQLite file: the inbox, and the small state that a running agent needs.

A commit here is durable before it returns. Any number of processes may use it at once.
"""

import os
import sqlite3
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from skill_store.errors import SkillwayError

# Append only: a file at version n has had the first n applied.
MIGRATIONS = [
    """
    CREATE TABLE inbox (seq INTEGER PRIMARY KEY AUTOINCREMENT, tenant TEXT NOT NULL, case_id TEXT NOT NULL,
                        body BLOB NOT NULL);
    CREATE TABLE skills (tenant TEXT NOT NULL, name TEXT NOT NULL, active TEXT, pinned INTEGER NOT NULL DEFAULT 0,
                         disabled INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (tenant, name));
    CREATE TABLE versions (seq INTEGER PRIMARY KEY AUTOINCREMENT, tenant TEXT NOT NULL, name TEXT NOT NULL,
                           digest TEXT NOT NULL, status TEXT NOT NULL, text TEXT NOT NULL, branches TEXT NOT NULL,
                           record TEXT NOT NULL, UNIQUE (tenant, name, digest));
    CREATE TABLE audit (seq INTEGER PRIMARY KEY AUTOINCREMENT, tenant TEXT NOT NULL, time TEXT NOT NULL,
                        actor TEXT NOT NULL, action TEXT NOT NULL, subject TEXT NOT NULL, digest TEXT,
                        reason TEXT NOT NULL);
    CREATE TABLE shares (owner TEXT NOT NULL, kind TEXT NOT NULL, subject TEXT NOT NULL, tenant TEXT NOT NULL,
                         PRIMARY KEY (tenant, kind, subject, owner));
    CREATE TABLE approvals (id TEXT PRIMARY KEY, tenant TEXT NOT NULL, case_id TEXT NOT NULL, run_id TEXT NOT NULL,
                            time TEXT NOT NULL, tool TEXT NOT NULL, args TEXT NOT NULL, asked_by TEXT NOT NULL,
                            status TEXT NOT NULL, decided_by TEXT, reason TEXT, paused BLOB);
    CREATE TABLE alerts (id INTEGER PRIMARY KEY AUTOINCREMENT, tenant TEXT NOT NULL, time TEXT NOT NULL,
                         priority TEXT NOT NULL, case_id TEXT, message TEXT NOT NULL, closed_by TEXT);
    CREATE TABLE memories (id INTEGER PRIMARY KEY AUTOINCREMENT, tenant TEXT NOT NULL, agent TEXT NOT NULL,
                           time TEXT NOT NULL, kind TEXT NOT NULL, case_id TEXT NOT NULL, text TEXT NOT NULL);
    CREATE INDEX memories_by_time ON memories (tenant, time);
    CREATE TABLE investigations (id INTEGER PRIMARY KEY AUTOINCREMENT, tenant TEXT NOT NULL, time TEXT NOT NULL,
                                 case_id TEXT NOT NULL, run_id TEXT NOT NULL, cause TEXT NOT NULL, blocks TEXT,
                                 closed_by TEXT, reason TEXT, UNIQUE (tenant, case_id, run_id, cause));
    CREATE TABLE audited (tenant TEXT NOT NULL, case_id TEXT NOT NULL, run_id TEXT NOT NULL, result TEXT NOT NULL,
                          PRIMARY KEY (tenant, case_id, run_id));
    CREATE TABLE tokens (hash TEXT PRIMARY KEY, tenant TEXT NOT NULL, name TEXT NOT NULL, role TEXT NOT NULL,
                         time TEXT NOT NULL, UNIQUE (tenant, name));
    CREATE TABLE spans (tenant TEXT NOT NULL, trace_id TEXT NOT NULL, span_id TEXT NOT NULL, received TEXT NOT NULL,
                        body BLOB NOT NULL, PRIMARY KEY (tenant, trace_id, span_id));
    CREATE INDEX spans_by_time ON spans (received);
    CREATE TABLE wordings (tenant TEXT NOT NULL, wording TEXT NOT NULL, cause TEXT NOT NULL, source TEXT NOT NULL,
                           confirmed_by TEXT, PRIMARY KEY (tenant, wording));
    CREATE TABLE nights (seq INTEGER PRIMARY KEY AUTOINCREMENT, tenant TEXT NOT NULL, inputs TEXT NOT NULL,
                         report TEXT NOT NULL)
    """,
    "CREATE TABLE prose_read (tenant TEXT PRIMARY KEY, vocabulary TEXT NOT NULL, up_to INTEGER NOT NULL)",
]


def refuse_newer(path: Path, found: int, known: int) -> None:
    if found > known:
        raise SkillwayError(f"{path} has format {found}, and this Skillway knows up to {known}. Upgrade Skillway.")


class _Closer:
    """A connection refers to itself, so its files would stay open until the garbage collector came."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self._process = db, os.getpid()

    def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if not exiting() and os.getpid() == self._process:  # at exit or a fork, its thread may be halted inside it
            self._db.close()


class State:
    """One connection per thread. With `create` false, a file that is absent reads as empty and is not made."""

    def __init__(self, path: Path, create: bool, migrations: Sequence[str] = MIGRATIONS) -> None:
        self.path, self._migrations = path, migrations
        self._target = path if create or path.exists() else ":memory:"
        self._local = threading.local()

    @property
    def _db(self) -> sqlite3.Connection:
        if not hasattr(self._local, "db"):
            db = sqlite3.connect(self._target, timeout=60, isolation_level=None, check_same_thread=False)
            self._local.closer = _Closer(db)
            db.row_factory = sqlite3.Row
            version = db.execute("PRAGMA user_version").fetchone()[0]
            refuse_newer(self.path, version, len(self._migrations))
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA secure_delete = ON")
            # A backup is written without the write-ahead log.
            if version < len(self._migrations) or db.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
                self._migrate(db)
            self._local.db = db
        connection: sqlite3.Connection = self._local.db
        return connection

    def _migrate(self, db: sqlite3.Connection) -> None:
        from contextlib import nullcontext

        from filelock import FileLock

        # Changing the journal mode does not wait for other connections, so first openers take turns.
        with FileLock(self.path.with_suffix(".lock")) if self._target == self.path else nullcontext():
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")
            db.execute("PRAGMA journal_mode = WAL")
            version = db.execute("PRAGMA user_version").fetchone()[0]
            for number, script in enumerate(self._migrations[version:], version + 1):
                db.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")

    def run(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        return self._db.execute(sql, values).fetchall()

    def close(self) -> None:
        """Close every thread's connection. A later use opens one anew."""
        self._local = threading.local()

    def shrink(self) -> None:
        """Give the space of deleted rows back."""
        self._db.executescript("PRAGMA incremental_vacuum")  # `execute` would free one page only

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. One opened inside another is part of it."""
        db = self._db
        if db.in_transaction:
            yield
            return
        db.execute("BEGIN IMMEDIATE")
        with db:
            yield
