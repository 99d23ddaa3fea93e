"""Running a command, and measuring it together with its worker processes."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The most that all its processes held at once, sampled twenty times a second."""


def cost(*args: object) -> Cost:
    """Of `python ARGS`, which must succeed."""
    with tempfile.TemporaryFile() as errors:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([sys.executable, *map(str, args)], stdout=subprocess.DEVNULL, stderr=errors)
        while True:
            try:
                status = process.wait(0.05)
                break
            except psutil.TimeoutExpired:
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(True))))
        if status:
            errors.seek(0)
            raise SystemExit(f"{args} failed:\n{errors.read().decode()[-2000:]}")
        return Cost(time.perf_counter() - start, peak / 2**20)


def skillway(*args: object) -> Cost:
    return cost("-m", "skillway", *args)
