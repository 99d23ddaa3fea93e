"""A step's output, laid out for the timeline's page."""

import json
from typing import Any, NamedTuple

from replay.audit.timeline import Moment
from skill_store.tools.calls import Call, parsed

MAX_LINES = 400
MAX_LINE = 2000


class Observation(NamedTuple):
    call: str
    lines: list[tuple[str, bool]]
    """The output, and whether each line is evidence."""
    more_lines: int
    is_cut: bool
    passages: list[dict[str, Any]]


def observation(moment: Moment, whole: bool) -> Observation:
    step, output = moment.step, parsed(moment.step.output)
    text = output if isinstance(output, str) else json.dumps(output, indent=2, ensure_ascii=False) * step.answered
    lines = [(line, bool(moment.is_evidence and moment.is_evidence(line[:MAX_LINE]))) for line in text.splitlines()]
    first = [(line[:MAX_LINE], marked) for place, (line, marked) in enumerate(lines) if place < MAX_LINES or marked]
    shown = lines if whole else first
    hits = output.get("passages") or output.get("places") if step.layer and isinstance(output, dict) else None
    passages = [hit for hit in hits if isinstance(hit, dict)] if isinstance(hits, list) else []
    call = str(Call(step.tool, step.args)) if step.tool else ""
    return Observation(call, shown, len(lines) - len(shown), shown != lines, passages)
