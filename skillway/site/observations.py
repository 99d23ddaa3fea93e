"""A step's output, laid out for the timeline's page."""

import json
from typing import Any, NamedTuple

from replay.audit.timeline import Moment
from skill_store.tools.calls import Call, parsed

MAX_LINES = 400


class Observation(NamedTuple):
    call: str
    lines: list[tuple[str, bool]]
    """The output, and whether each line is evidence."""
    more_lines: int
    passages: list[dict[str, Any]]


def observation(moment: Moment) -> Observation:
    step, output = moment.step, parsed(moment.step.output)
    text = output if isinstance(output, str) else json.dumps(output, indent=2, ensure_ascii=False) * step.answered
    lines = [(line[:2000], bool(moment.is_evidence and moment.is_evidence(line))) for line in text.splitlines()]
    shown = [line for place, line in enumerate(lines) if place < MAX_LINES or line[1]]
    hits = output.get("passages") or output.get("places") if step.layer and isinstance(output, dict) else None
    passages = [hit for hit in hits if isinstance(hit, dict)] if isinstance(hits, list) else []
    return Observation(str(Call(step.tool, step.args)) if step.tool else "", shown, len(lines) - len(shown), passages)
