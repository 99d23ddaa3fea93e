"""What a synthetic team gets from its history, by the tutorial's commands, with no runbook and no model.

    uv run python -m bench.first_month [--seeds 101 102 103] [--wordings held-out]

Nobody edits the vocabulary: every proposed cause is confirmed. For scoring, each stands for the true cause that most
of its cases have. An answer is right if its cause and its object both are.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from bench.team import write
from bench.team_wordings import WORDINGS
from replay.gate.submit import dispatcher
from replay.recorded import Recording
from skill_store.importers.case_file import strictly
from skill_store.text.times import now
from skill_store.workspace import Workspace

COMMANDS = [
    ["import", "chats.jsonl"],
    ["tickets", "tickets.xlsx"],
    ["causes", "confirm", "--all"],
    ["tools", "confirm", "--proposed"],
    ["evolve"],
]


def true_names(workspace: Workspace, truths: dict[str, str]) -> dict[str, str]:
    """For each cause of the workspace, the true one of most of its cases."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for row in workspace.store.query("SELECT id, cause FROM cases WHERE cause NOT NULL"):
        votes[row["cause"]][truths[row["id"]]] += 1
    return {cause: counts.most_common(1)[0][0] for cause, counts in votes.items()}


def measure(folder: Path, seed: int, wordings: str) -> Counter[str]:
    truths = write(folder, seed, wordings, now().replace(microsecond=0))
    for command in COMMANDS:
        subprocess.run(
            [sys.executable, "-m", "skillway", "--home", "home", *command], cwd=folder, check=True, capture_output=True
        )
    workspace, tally = Workspace(folder / "home"), Counter[str]()
    names, skills = true_names(workspace, truths), dispatcher(workspace.catalog, workspace.settings)
    for case in strictly(folder / "later.jsonl"):
        said = Recording(case, workspace.actions).replay(skills).conclusion
        tally[
            "handed over" if not said else "right" if said | {"cause": names[said["cause"]]} == case.truth else "wrong"
        ] += 1
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103])
    parser.add_argument("--wordings", choices=list(WORDINGS), default="held-out")
    options = parser.parse_args()
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as folder:
            print(seed, json.dumps(measure(Path(folder), seed, options.wordings)), flush=True)


if __name__ == "__main__":
    main()
