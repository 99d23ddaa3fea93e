"""The workspace's SQLite file: the inbox, and the small state that a running agent needs.

A commit here is durable before it returns. Any number of processes may use it at once, which needs a SQLite
without the WAL-reset bug. The system's may have it, so this runs on the one that APSW bundles.
"""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import apsw

from skill_store.errors import SkillwayError

Row = tuple[Any, ...]
StateError = apsw.Error
_BUSY_MILLISECONDS = 60_000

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
    "ALTER TABLE tokens ADD COLUMN may_claim TEXT NOT NULL DEFAULT '[]'",
    """
    ALTER TABLE approvals ADD COLUMN fixes TEXT NOT NULL DEFAULT '[]';
    CREATE INDEX approvals_that_lapse ON approvals (tenant, time) WHERE status = 'pending' AND fixes != '[]';
    CREATE TABLE fix_attempts (id INTEGER PRIMARY KEY AUTOINCREMENT, tenant TEXT NOT NULL, skill TEXT NOT NULL,
                               version TEXT NOT NULL, branch TEXT NOT NULL, time TEXT NOT NULL, case_id TEXT,
                               allowed_by TEXT NOT NULL, trusted INTEGER NOT NULL, outcome TEXT, failed INTEGER);
    CREATE INDEX fix_attempts_by_fix ON fix_attempts (tenant, skill, version, branch);
    CREATE TABLE trusted_fixes (tenant TEXT NOT NULL, skill TEXT NOT NULL, version TEXT NOT NULL, branch TEXT NOT NULL,
                                per_hour INTEGER NOT NULL, granted_by TEXT NOT NULL, after INTEGER NOT NULL,
                                PRIMARY KEY (tenant, skill, version, branch))
    """,
    """
    CREATE TABLE counters (tenant TEXT NOT NULL, name TEXT NOT NULL, label TEXT NOT NULL, seen INTEGER NOT NULL,
                           total INTEGER NOT NULL, PRIMARY KEY (tenant, name, label))
    """,
]


def refuse_newer(path: Path, version: int, known: int) -> None:
    if version > known:
        raise SkillwayError(f"{path} has format {version}, and this Skillway knows up to {known}. Upgrade Skillway.")


def refuse_unfixed(version: str) -> None:
    """Before these releases, a checkpoint beside other writers could lose their commits."""
    release = tuple(map(int, version.split(".")))
    if not (release >= (3, 51, 3) or (3, 50, 7) <= release < (3, 51) or (3, 44, 6) <= release < (3, 45)):
        raise SkillwayError(
            f"SQLite {version} can lose commits. Install apsw from its wheel, which bundles a newer one."
        )


def _connect(path: Path | str) -> apsw.Connection:
    refuse_unfixed(apsw.sqlite_lib_version())
    db = apsw.Connection(str(path))
    db.set_busy_timeout(_BUSY_MILLISECONDS)
    return db


def copy_database(source: Path, target: Path) -> None:
    """As of one moment, while others write."""
    _connect(source).execute("VACUUM INTO ?", [str(target)])


# A forked child drops the other threads' connections. It must not close them: their threads may have held a lock.
_inherited: list[apsw.Connection] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=lambda: _inherited.extend(apsw.connections()), after_in_parent=_inherited.clear)


class State:
    """One connection per thread. With `create` false, a file that is absent reads as empty and is not made."""

    def __init__(self, path: Path, create: bool, migrations: Sequence[str] = MIGRATIONS) -> None:
        self.path, self._migrations = path, migrations
        self._target = path if create or path.exists() else ":memory:"
        self._local = threading.local()

    @property
    def _db(self) -> apsw.Connection:
        if not hasattr(self._local, "db"):
            db = _connect(self._target)
            version = db.pragma("user_version")
            refuse_newer(self.path, version, len(self._migrations))
            db.pragma("synchronous", "FULL")
            db.pragma("secure_delete", "ON")
            # A backup is written without the write-ahead log.
            if version < len(self._migrations) or db.pragma("journal_mode") != "wal":
                self._migrate(db)
            self._local.db = db
        connection: apsw.Connection = self._local.db
        return connection

    def _migrate(self, db: apsw.Connection) -> None:
        from contextlib import nullcontext

        from filelock import FileLock

        # Changing the journal mode does not wait for other connections, so first openers take turns.
        with FileLock(self.path.with_suffix(".lock")) if self._target == self.path else nullcontext():
            db.pragma("auto_vacuum", "INCREMENTAL")
            db.pragma("journal_mode", "WAL")
            version = db.pragma("user_version")
            for number, script in enumerate(self._migrations[version:], version + 1):
                db.execute(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")

    def run(self, sql: str, *values: Any) -> list[Row]:
        return self._db.execute(sql, values).fetchall()

    def records(self, sql: str, *values: Any) -> list[dict[str, Any]]:
        """As `run`, with each row's values under their columns' names."""
        cursor = self._db.execute(sql, values)
        return [{name: value for (name, _), value in zip(cursor.get_description(), row, strict=True)} for row in cursor]

    def close(self) -> None:
        """Close every thread's connection. A later use opens one anew."""
        self._local = threading.local()

    def shrink(self) -> None:
        """Give the space of deleted rows back."""
        self.run("PRAGMA incremental_vacuum")

    def scrub(self, milliseconds: int = _BUSY_MILLISECONDS) -> None:
        """Empty the log, where deleted rows linger. It waits this long for readers, and writers wait for it."""
        self._db.set_busy_timeout(milliseconds)
        try:
            self.run("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self._db.set_busy_timeout(_BUSY_MILLISECONDS)

    def damage(self) -> list[str]:
        return [problem for (problem,) in self.run("PRAGMA integrity_check") if problem != "ok"]

    def additions(self) -> int:
        """Grows whenever a numbered row is added to any table."""
        return int(self.run("SELECT sum(seq) FROM sqlite_sequence")[0][0] or 0)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. One opened inside another is part of it."""
        db = self._db
        if db.in_transaction:
            yield
            return
        db.execute("BEGIN IMMEDIATE")
        try:
            yield
            db.execute("COMMIT")
        finally:
            if db.in_transaction:
                db.execute("ROLLBACK")
