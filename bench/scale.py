"""Time and memory of each command, as the store grows. The cases are synthetic.

    uv run --group bench python -m bench.scale [10000 100000 1000000]

A year of cases ends eight days ago. The busy night runs at its end, so its window is a 52nd of the store. Then 1,000
cases arrive over the last week, so the quiet night has the same window at every size.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from bench.process import Cost, skillway
from bench.synthetic import case_id, lines
from skill_store.text.times import now, stamp

WEEK = 1000


def measure(count: int, folder: Path) -> Iterator[tuple[str, Cost]]:
    os.environ["SKILLWAY_HOME"] = str(folder / "home")
    end, year, week = now() - timedelta(days=8), folder / "year.jsonl", folder / "week.jsonl"
    for path, cases in ((year, lines(count, end)), (week, lines(WEEK, now(), 6, first=count))):
        with path.open("wb") as file:
            file.writelines(cases)
    yield "`import` of the year", skillway("import", year)
    yield "A busy night", skillway("evolve", "--as-of", stamp(end))
    yield "`import` of the last week", skillway("import", week)
    yield "A quiet night", skillway("evolve")
    yield "`replay` of its window", skillway("replay")
    yield "`replay` of an old case", skillway("replay", case_id(7))
    yield "`cases list`", skillway("cases", "list")
    yield "`label`", skillway("label", case_id(count), "--cause", "other")
    yield "`verify`", skillway("verify")
    yield "`backup`", skillway("backup", folder / "backup")
    yield "`forget` of one case", skillway("forget", case_id(7))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sizes", type=int, nargs="*", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--keep", type=Path, help="A new folder for the workspaces. Default: a temporary one.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for count in options.sizes:
            (folder := (options.keep or Path(scratch)) / str(count)).mkdir(parents=True)
            print(f"\n| with {count:,} cases | seconds | MB |\n|---|---|---|")
            for name, (seconds, megabytes) in measure(count, folder):
                print(f"| {name} | {seconds:.1f} | {megabytes:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
