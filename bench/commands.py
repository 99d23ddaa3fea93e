"""What the commands cost, as multiples of parsing the file or of starting Python.

uv run --group bench python -m bench.commands CASES.jsonl --tools tools.json
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.process import skillway
from skill_store.text.times import stamp
from skill_store.workspace import Workspace


def seconds(*args: object, times: int = 1) -> float:
    taken = []
    for _ in range(times):
        start = time.perf_counter()
        subprocess.run([sys.executable, *map(str, args)], check=True, capture_output=True)
        taken.append(time.perf_counter() - start)
    return min(taken)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path, help="Not compressed.")
    parser.add_argument("--tools", type=Path, required=True)
    options = parser.parse_args()
    parses = []
    for _ in range(3):
        start = time.perf_counter()
        with options.cases.open("rb") as file:
            ids = [json.loads(line)["id"] for line in file]
        parses.append(time.perf_counter() - start)
    parse, python = min(parses), seconds("-c", "import typer", times=7)
    with tempfile.TemporaryDirectory() as folder:
        imports = []
        for home in (Path(folder, str(n)) for n in range(len(parses))):
            os.environ["SKILLWAY_HOME"] = str(home)
            imports.append(skillway("import", options.cases, "--tools", options.tools))
        rows = {"`import`": min(imports)}
        size = sum(path.stat().st_size for path in home.rglob("*"))
        last = max(case.time for case in Workspace().store.load(ids, recorded=False) if case.time)
        rows["`evolve`"] = skillway("evolve", "--as-of", stamp(last))
        rows["`replay --cases`"] = skillway("replay", "--cases", options.cases)
        print("| command | seconds | multiple |\n|---|---|---|")
        for name, (taken, megabytes) in rows.items():
            print(f"| {name} | {taken:.2f} | {taken / parse:.1f} × `json.loads` of the file; {megabytes:,.0f} MB |")
        for command in (["--help"], ["skills", "list"], ["replay", ids[0]], ["cases", "list"], ["verify"]):
            taken = seconds("-m", "skillway", *command, times=5)
            print(f"| `{' '.join(command)}` | {taken:.2f} | {taken / python:.1f} × `import typer` |")
        print(f"On disk: {size / options.cases.stat().st_size:.1%} of the file.")


if __name__ == "__main__":
    main()
