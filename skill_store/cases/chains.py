"""Checking the hash chains of a case's runs."""

from collections import defaultdict
from collections.abc import Sequence

from pydantic_core import from_json

from skill_store.cases.rows import Stored, link


def broken_chains(rows: Stored) -> dict[str, str]:
    """For each run whose chain does not hold, where it breaks. The rows are those of `lookup.CHAINS`."""
    ends, steps = {run_id: (length, head) for run_id, length, head in rows["runs"]}, defaultdict(list)
    for run_id, n, stored_hash, body in rows["steps"]:
        steps[run_id].append((n, stored_hash, body))
    return {run_id: problem for run_id in [*ends, *steps] if (problem := _break(steps[run_id], ends.get(run_id)))}


def _break(steps: Sequence[tuple[int, str, str]], end: tuple[int, str] | None) -> str | None:
    head = ""
    for place, (n, stored_hash, body) in enumerate(steps):
        if n != place:
            return f"step {place + 1} is missing"
        try:
            head = link(head, from_json(body))
        except ValueError:
            return f"step {place + 1} is unreadable"
        if head != stored_hash:
            return f"step {place + 1} was altered"
    if not end:
        return "the run's own record is missing"
    if len(steps) < end[0]:
        return f"step {len(steps) + 1} is missing"
    return None if head == end[1] else "its last step was altered"
