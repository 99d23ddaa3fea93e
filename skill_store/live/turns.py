"""Repairs of one subject take turns, so that each checks its findings after the other's writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from skill_store.cases.model import digest
from skill_store.tools.guard import LimitReached
from skill_store.workspace import Workspace


@contextmanager
def turn_on(workspace: Workspace, subject: Any, seconds: float) -> Iterator[None]:
    """Across threads and processes. A crash ends a turn. Subjects share 256 files, whose names say nothing of them."""
    from filelock import FileLock, Timeout

    lock = FileLock(workspace.own_folder / "repairs" / f"{digest(subject)[:2]}.lock")
    try:
        lock.acquire(seconds)
    except Timeout as timeout:
        raise LimitReached("another repair was under way for all of this case's time") from timeout
    try:
        yield
    finally:
        lock.release()
