"""Eight agents log while nights, merges, the site and commands run, and all of them are killed at random.

    uv run python -m bench.kills [--kills 200] [--seed 1]

It fails if an acknowledged trace is lost or doubled, or if `verify` finds anything.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import count
from pathlib import Path

from evolve.job import evolve
from skill_store.storage.verify import verify
from skill_store.workspace import Workspace
from skillway.setup import add_sandbox, with_defaults

_ACKNOWLEDGED = re.compile(r"acknowledged (w\d+-\d+)\n")
WRITER = """
import itertools, os, sys, time
from skill_store import Skillway
skillway = Skillway()
for n in itertools.count():
    with skillway.record("q", case=f"w{sys.argv[1]}-{n}") as run:
        for step in range(3):
            run.step("look", {"step": step}, n)
    os.write(1, f"acknowledged {run.case}\\n".encode())
    time.sleep(0.02)
"""
DRAINER = "from skill_store.workspace import Workspace\nwhile True: Workspace().store.query('FROM cases LIMIT 1')"
# It gates and merges one edit after another, and rolls every third back.
MERGER = """
import itertools, sys
from contextlib import suppress
from replay.history import load, select
from replay.gate.submit import gate_written, record
from replay.window import Window
from skill_store.errors import Conflict
from skill_store.story.skill import parse_skill
from skill_store.text.times import now
from skill_store.concurrency.workers import ALONE
from skill_store.workspace import Workspace
workspace, window = Workspace(), Window(now(), 7)
catalog, cases = workspace.catalog, load(workspace, select(workspace, window).window, window)
first = catalog.stored(catalog.versions("diagnose-screenshot")[0])
for n in itertools.count(1):
    edit = parse_skill(f"{first.text}\\nEdit {sys.argv[1]}-{n}.")
    gated, shaping = gate_written(edit, catalog, cases, window, workspace.settings, ALONE)
    with suppress(Conflict):
        assert record(catalog, gated, shaping, [], window, "bench", True, ALONE).status == "active"
        n % 3 or catalog.rollback(edit.name, None, "bench", "again")
"""
COMMANDS = (["evolve"], ["cases", "list"], ["serve", "--port", "0"])
ROLES = [*(["-c", code] for code in (*[WRITER] * 8, DRAINER, MERGER)), *(["-m", "skillway", *c] for c in COMMANDS)]


def storm(folder: Path, kills: int, seed: int) -> tuple[int, int, list[str]]:
    """How many traces were acknowledged, how many edits were merged, and what is wrong afterwards."""
    workspace = with_defaults(Workspace(folder / "home", create=True))
    add_sandbox(workspace)
    evolve(Workspace(workspace.home))
    rng, numbers, problems = random.Random(seed), count(), []
    env = os.environ | {"SKILLWAY_HOME": str(workspace.home)}
    with (folder / "out").open("ab") as out, (folder / "err").open("ab") as err:

        def start(role: list[str]) -> subprocess.Popen[bytes]:
            name = [str(next(numbers))] * (role[0] == "-c")
            return subprocess.Popen([sys.executable, *role, *name], stdout=out, stderr=err, env=env)

        running = list(map(start, ROLES))
        try:
            deadline = time.monotonic() + 60
            while not _ACKNOWLEDGED.search((folder / "out").read_text()) and time.monotonic() < deadline:
                time.sleep(0.1)
            for _ in range(kills):
                time.sleep(rng.uniform(0.1, 1))
                running[victim := rng.randrange(len(ROLES))].kill()
                if running[victim].wait() > 0:
                    problems.append(f"{ROLES[victim][-1][:60]} failed: {(folder / 'err').read_text()[-300:]}")
                running[victim] = start(ROLES[victim])
        finally:
            for process in running:
                process.kill()
                process.wait()
    acknowledged = _ACKNOWLEDGED.findall((folder / "out").read_text())
    stored = Counter(row["case_id"] for row in workspace.store.query("SELECT case_id FROM steps"))
    problems += (f"{case} has {stored[case]} of 3 steps" for case in acknowledged if stored[case] != 3)
    merged = sum((each["actor"], each["action"]) == ("bench", "merged") for each in workspace.catalog.history())
    return len(acknowledged), merged, [*problems, *verify(workspace)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        acknowledged, merged, problems = storm(Path(folder), options.kills, options.seed)
    print(f"{options.kills} kills, {acknowledged:,} acknowledged traces, {merged:,} merges, {len(problems)} problems")
    print(*problems, sep="\n")
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
