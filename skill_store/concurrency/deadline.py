"""Waiting a bounded time for code that cannot be interrupted."""

import contextvars
import os
import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any

_idle: list[SimpleQueue[Any]] = []


def _work(jobs: SimpleQueue[Any]) -> None:
    while True:
        context, function, results = jobs.get()
        result: tuple[Any, BaseException | None]
        try:
            result = context.run(function), None
        except BaseException as error:  # the caller's to handle
            result = None, error
        _idle.append(jobs)
        results.put(result)


def within[T](seconds: float, function: Callable[[], T]) -> T:
    """Raises TimeoutError. The function then runs on in a daemon thread, which does not keep the process alive."""
    try:
        jobs = _idle.pop()
    except IndexError:
        jobs = SimpleQueue()
        threading.Thread(target=_work, args=(jobs,), daemon=True).start()
    results: SimpleQueue[tuple[T, BaseException | None]] = SimpleQueue()
    jobs.put((contextvars.copy_context(), function, results))
    try:
        value, error = results.get(timeout=max(seconds, 0))
    except Empty:
        raise TimeoutError(f"no answer within {seconds:.3g} seconds") from None
    if error:
        raise error
    return value


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # a child has none of the threads
