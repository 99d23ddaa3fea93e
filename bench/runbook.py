"""What a team gets from its runbook: alone, and beside its first 10, 30 and 60 cases. No model is used.

    uv run python -m bench.runbook FOLDER [--first 0 10 30 60]

FOLDER holds runbook.md, history.jsonl.xz, held-out.jsonl.xz, and confirm.json with the arguments to `tools confirm`.
A finding is right if it has the expert's object, and the expert's cause or the runbook's section for that cause.
"""

import argparse
import json
import lzma
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

SECTIONS = {
    "lock timeout": "idle_txn_lock",
    "too many connections": "connection_leak",
    "Slow, but no errors": "missing_index",
    "password authentication failed": "expired_credential",
    "does not exist": "wrong_config",
    "maxmemory": "redis_full",
    "Permission denied": "revoked_grant",
    "First look": "false_alarm",
}
"""Words of each heading of the PostgreSQL team's runbook, and the cause that it is about. This is model-labelled."""
NOT_IN_HISTORY = ("lookalike", "unseen")
Row = dict[str, Any]


def read(path: Path) -> list[Row]:
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write(path: Path, cases: list[Row]) -> Path:
    path.write_text("".join(json.dumps(case) + "\n" for case in cases), encoding="utf-8")
    return path


def run(home: Path, *args: object) -> str:
    command = [sys.executable, "-m", "skillway", "--home", str(home), *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        sys.exit(f"skillway {args[0]} failed: {done.stderr}")
    return done.stdout


def ending(case: Row, row: Row, sections: dict[str, str]) -> str:
    def cause(finding: Row, section: str | None) -> str:
        return str(next((own for words, own in sections.items() if words in (section or "")), finding["cause"]))

    findings = [row["conclusion"], *row["also"]] if row["conclusion"] else []
    found = {
        (cause(each, section), each.get("object")) for each, section in zip(findings, row["sections"], strict=True)
    }
    truths = [] if case["kind"] in NOT_IN_HISTORY else [case["expert"], *case.get("also", [])]
    wanted = {(each["cause"], each["object"]) for each in truths}
    return "right" if found == wanted else "wrong" if found - wanted else "partial" if found else "handed over"


def score(home: Path, held_out: list[Row], sections: dict[str, str]) -> Row:
    blind = [{name: held for name, held in case.items() if name not in ("expert", "also", "kind")} for case in held_out]
    lines = run(home, "replay", "--cases", write(home / "held-out.jsonl", blind), "--json").splitlines()
    rows = {row["id"]: row for row in map(json.loads, lines)}
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for case in held_out:
        for kind in ("all", case["kind"]):
            kinds[kind][ending(case, rows[case["id"]], sections)] += 1
    calls = sum(len(row["calls"]) for row in rows.values()) / len(rows)
    return {**dict(sorted(kinds.items())), "calls": round(calls, 1)}


def measure(team: Path, home: Path, first: int, with_runbook: bool, sections: dict[str, str]) -> Row:
    """One night, just after the last verdict. Whatever it proposes is approved unread."""
    home.mkdir()
    history = sorted(read(team / "history.jsonl.xz"), key=lambda case: case["time"])[:first]
    if history:
        run(home, "import", write(home / "history.jsonl", history))
        run(home, "tools", "confirm", *json.loads((team / "confirm.json").read_text(encoding="utf-8")))
    if with_runbook:
        run(home, "skills", "add", team / "runbook.md", "--probation", "--confirm-reads")
    if history:
        last = max(str(case.get("labelled_at", case["time"])) for case in history)
        for draft in json.loads(run(home, "evolve", "--as-of", last, "--json"))["drafts"]:
            if draft["result"] == "held":
                run(home, "skills", "approve", draft["name"])
    return score(home, read(team / "held-out.jsonl.xz"), sections)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("team", type=Path, metavar="FOLDER")
    parser.add_argument("--first", type=int, nargs="+", default=[0, 10, 30, 60])
    parser.add_argument("--sections", type=json.loads, default=SECTIONS, help="JSON, for another team's runbook")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the workspaces")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for first in options.first:
            for with_runbook in (True, False) if first else (True,):
                home = (options.keep or Path(scratch)) / f"{first}-{'with' if with_runbook else 'without'}"
                result = measure(options.team, home, first, with_runbook, options.sections)
                print(json.dumps({"cases": first, "runbook": with_runbook, **result}), flush=True)


if __name__ == "__main__":
    main()
