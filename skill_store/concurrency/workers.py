"""Spreading work over this machine's cores, or over a Dask cluster.

A task is a function of its one argument, and reads no file. So it gives the same result wherever it runs, and one
whose worker was lost can be run again.
"""

import gc
import logging
import os
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import ExitStack
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

from skill_store.errors import SkillwayError

PATIENCE = 1.0
"""Starting processes takes about half a second, so a job first works this many seconds alone."""
LARGE_BYTES = 32 * 2**20
"""Files of this size take longer than that, and need no trial."""
CONNECT_SECONDS = 10
STALLED_SECONDS = 60


def spare_the_collector() -> None:
    """Cases are many small objects with no cycles, and scanning them is wasted."""
    gc.set_threshold(200_000, 50, 50)


def batches[T](items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def _serve(parent: int) -> None:
    def follow() -> None:  # a job that is killed leaves no process behind
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    spare_the_collector()
    threading.Thread(target=follow, daemon=True).start()


@cache
def _version() -> str:
    from importlib.metadata import version

    return version("skillway")


def _task[T, R](version: str, function: Callable[[T], R], item: T) -> R:
    if version != _version():
        raise SkillwayError(f"A worker has Skillway {_version()}, and this is {version}. Install the same on both.")
    return function(item)


class Workers:
    """With one core and no scheduler, all runs in this process. `cores` of None means all that may be used."""

    def __init__(self, cores: int | None = 1, scheduler: str | None = None) -> None:
        self._cores, self._scheduler = cores, scheduler
        self._born, self._stack = time.process_time(), ExitStack()
        self._executor: Executor | None = None
        self._client: Any = None

    def __enter__(self) -> Self:
        if self._scheduler:
            self._connect(self._scheduler)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def expect(self, files: Iterable[Path]) -> None:
        """Start without delay, if the job is to read large files."""
        if sum(file.stat().st_size for file in files if file.is_file()) >= LARGE_BYTES:
            self._born -= PATIENCE

    def _connect(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise SkillwayError("--scheduler needs Dask. Install Skillway with its extra: skillway[dask].") from error
        warnings.filterwarnings("ignore", "Sending large graph")  # a task's cases are meant to travel with it
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # its errors are raised too
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise SkillwayError(f"No Dask scheduler answers at {address}: {error}") from error
        self._client = self._stack.enter_context(client)
        self._executor, self._cores = self._client.get_executor(pure=False), max(1, self._threads())

    def _threads(self) -> int:
        return sum(self._client.nthreads().values())

    def _start(self) -> None:
        import loky

        self._cores = self._cores or loky.cpu_count()  # within a container's quota
        if self._cores == 1:
            return
        if "PYTHONSAFEPATH" not in os.environ:  # or a worker would import a `random.py` from the user's folder
            os.environ["PYTHONSAFEPATH"] = "1"
            self._stack.callback(os.environ.pop, "PYTHONSAFEPATH")
        warnings.filterwarnings("ignore", "A worker was restarted")  # loky renews one that has grown; no work is lost
        try:
            pool = loky.ProcessPoolExecutor(self._cores, initializer=_serve, initargs=(os.getpid(),))
        except OSError, NotImplementedError:  # a sandbox with no shared memory
            self._cores = 1
            return
        self._executor = pool
        self._stack.callback(pool.shutdown, kill_workers=True)

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T], ahead: int = 0) -> Iterator[R]:
        """In order. Items are taken ahead of their results: two for each core, or `ahead` if that is more."""
        remaining = iter(items)
        while not self._scheduler:
            if not (pair := list(islice(remaining, 2))):
                return
            if len(pair) > 1 and not self._executor and self._cores != 1:
                if time.process_time() - self._born >= PATIENCE:
                    self._start()
            if len(pair) > 1 and self._executor:
                remaining = chain(pair, remaining)
                break
            yield from map(function, pair)
        assert self._executor and self._cores
        task = partial(_task, _version(), function)
        running: deque[Future[R]] = deque()
        try:
            for item in remaining:
                running.append(self._executor.submit(task, item))
                if len(running) > max(ahead, 2 * self._cores):
                    yield self._result(running.popleft())
            while running:
                yield self._result(running.popleft())
        except BrokenExecutor as error:
            raise SkillwayError(
                "A worker process was killed, perhaps for lack of memory. Lower `workers.cores`, and run this again."
            ) from error

    def _result[R](self, future: Future[R]) -> R:
        if not self._client:
            return future.result()
        from distributed import KilledWorker

        try:
            while True:  # Dask would wait for ever for a worker to join
                try:
                    return future.result(STALLED_SECONDS)
                except TimeoutError:
                    if not self._threads():
                        raise SkillwayError(f"The cluster at {self._scheduler} has no workers.") from None
        except (KilledWorker, CancelledError, OSError, ImportError) as error:
            cause = str(error) or "the connection was lost"
            raise SkillwayError(f"The cluster at {self._scheduler} could not do the work: {cause}") from error


ALONE = Workers()
