"""The Agent Trajectory Interchange Format."""

from collections.abc import Iterator
from typing import Any

from skill_store.cases.model import digest
from skill_store.importers.events import Event, Transcript, case_of, outcome, scalars, text_in
from skill_store.importers.scores import Scales, fields_as_scores, judged


def _events(step: dict[str, Any]) -> Iterator[Event]:
    time, text = step.get("timestamp"), text_in(step.get("message"))
    if step.get("reasoning_content"):
        yield Event("thought", step["reasoning_content"])
    if text and step["source"] != "system":
        yield Event("user" if step["source"] == "user" else "assistant", text, time=time)
    for call in step.get("tool_calls") or ():
        yield Event("call", call.get("arguments"), call.get("tool_call_id"), call["function_name"], time)
    for result in (step.get("observation") or {}).get("results") or () if step.get("tool_calls") else ():
        if result.get("content") is not None:
            yield outcome(result["content"], result.get("source_call_id"))


def read_atif(record: dict[str, Any], scales: Scales) -> Transcript:
    events = [event for step in record["steps"] for event in _events(step)]
    # A session may hold several trajectories, and recorded examples share one placeholder for it.
    opening = digest([repr(event) for event in events[:2]])[:8]
    case_id = record.get("trajectory_id") or f"{record.get('session_id') or 'atif'}-{opening}"
    extra = record.get("extra") or {}
    scales.note(scores := fields_as_scores(record | extra))
    return judged(case_of(case_id, events, None, scalars(record) | scalars(extra)), scores, scales)
