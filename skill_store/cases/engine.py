"""Opening a DuckDB file for one turn.

Starting DuckDB takes eight times as long as attaching a file to one that is running. So a process keeps one idle
between turns. An idle engine has no file attached and none open, and one that has met an error is never used again.
"""

import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "memory_limit": "2GB",
}
_SPILL = "traces.duckdb.tmp"
"""Beside the file: where a query that is too large for memory keeps its rows."""

_idle: dict[Path, duckdb.DuckDBPyConnection] = {}
"""At most one, under the folder that it spills to."""
_lock = threading.Lock()


def quoted(path: Path) -> str:
    """ATTACH takes no parameter."""
    return "'" + str(path).replace("'", "''") + "'"


@contextmanager
def attached(path: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection to the file, which is made if absent. Afterwards another process can open it."""
    spill = path.with_name(_SPILL)
    with _lock:
        engine = _idle.pop(spill, None)
    if not engine:
        engine = duckdb.connect(config=CONFIG | {"temp_directory": str(spill), "enable_external_file_cache": False})
    with ExitStack() as closing:
        closing.enter_context(engine)
        with engine.cursor() as db:
            db.execute(f"ATTACH {quoted(path)} AS traces (TYPE duckdb); USE traces")
            yield db
        with suppress(duckdb.Error):  # as on a full disk. What was committed is safe in the file's log.
            engine.execute("DETACH traces")
            if not spill.exists():  # or the engine would remove it later, in another process's turn
                with _lock:
                    _close_idle()
                    _idle[spill] = engine
                closing.pop_all()


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.popitem()[1].close()


def _before_fork() -> None:
    """A child would have the engine without its threads."""
    _lock.acquire()
    _close_idle()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_lock.release, after_in_child=_lock.release)
