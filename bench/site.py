"""How long each page takes with many synthetic cases stored, while nights run one after another.

uv run python -m bench.site [--cases 100000]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

import httpx

from bench.synthetic import case_id, lines
from skill_store.text.times import now

COMMAND = [sys.executable, "-m", "skillway"]


@contextmanager
def serving() -> Iterator[httpx.Client]:
    with subprocess.Popen([*COMMAND, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            base, _, token = server.stdout.readline().strip().partition("/?token=")
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(base_url=base, headers=headers, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--home", help="A workspace that holds them already.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SKILLWAY_HOME"] = options.home or f"{folder}/home"
        if not options.home:
            with (path := Path(folder) / "cases.jsonl").open("wb") as file:
                file.writelines(lines(options.cases, now()))
            subprocess.run([*COMMAND, "import", path], check=True, capture_output=True)
        subprocess.run([*COMMAND, "evolve"], check=True, capture_output=True)
        done = threading.Event()

        def nights() -> None:
            while not done.is_set():
                subprocess.run([*COMMAND, "evolve", "--dry-run"], check=True, capture_output=True)

        with serving() as client:
            (night := threading.Thread(target=nights)).start()
            try:
                _time_pages(client, options.cases)
            finally:
                done.set()
                night.join()


def _time_pages(client: httpx.Client, count: int) -> None:
    pages = [
        "/",
        "/skills",
        "/skills/diagnose-screenshot",
        "/cases",
        "/cases?q=phone",
        f"/cases?q={case_id(count // 2)}",
        "/cases?q=nowhere+at+all",
        "/cases?q=status+the",
        "/cases?cause=stale_index",
        "/cases?show=unlabelled",
    ]
    times: dict[str, list[float]] = {path: [] for path in (*pages, "/case?id={}", "/inbox", "/audit", "/metrics")}
    for round_ in range(21):
        for path, taken in times.items():
            start = time.perf_counter()
            client.get(path.format(case_id(round_ * 7919 % count))).raise_for_status()
            taken += [(time.perf_counter() - start) * 1000] * bool(round_)
    print("| page | median ms | 90th percentile ms |\n|---|---|---|")
    for path, taken in times.items():
        print(f"| `{path}` | {median(taken):.0f} | {quantiles(taken, n=10)[-1]:.0f} |")


if __name__ == "__main__":
    main()
