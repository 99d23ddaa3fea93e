"""The Agent Trajectory Interchange Format. A sub-agent's calls follow the step that handed it the work."""

from collections.abc import Iterator, Mapping
from os.path import normpath
from pathlib import Path
from typing import Any

from skill_store.cases.model import digest
from skill_store.importers.events import Event, Transcript, case_of, outcome, scalars
from skill_store.importers.scores import Scales, fields_as_scores, judged
from skill_store.importers.wrappers import text_in

Trajectory = dict[str, Any]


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


def _references(step: dict[str, Any]) -> list[dict[str, Any]]:
    results = (step.get("observation") or {}).get("results") or ()
    return [reference for result in results for reference in result.get("subagent_trajectory_ref") or ()]


def _path(reference: dict[str, Any], file: Path) -> Path:
    return Path(normpath(file.parent / (reference.get("trajectory_path") or "")))


def subagent_files(record: Trajectory, file: Path) -> set[Path]:
    return {_path(each, file) for step in record["steps"] for each in _references(step)} - {file}


def _with_subagents(
    record: Trajectory, file: Path, files: Mapping[Path, Trajectory], read: set[int]
) -> Iterator[Event]:
    """`read` holds the trajectories that were met so far, since two steps may refer to one."""
    is_subagent = bool(read)
    read.add(id(record))
    embedded = record.get("subagent_trajectories") or []
    by_id = {each.get("trajectory_id"): each for each in embedded}

    def calls_of(subagent: Trajectory | None, its_file: Path) -> Iterator[Event]:
        if subagent is None:
            yield Event("unread", "a sub-agent whose trajectory file was not imported beside its parent's")
        elif id(subagent) not in read:
            yield from (event for event in _with_subagents(subagent, its_file, files, read) if event.is_about_a_call)

    for step in record["steps"]:
        if not (is_subagent and step.get("is_copied_context")):
            yield from _events(step)
            for reference in _references(step):
                inside, path = by_id.get(reference.get("trajectory_id")), _path(reference, file)
                yield from calls_of(inside, file) if inside else calls_of(files.get(path), path)
    for subagent in embedded:
        yield from calls_of(subagent, file)


def read_atif(record: Trajectory, scales: Scales, file: Path, files: Mapping[Path, Trajectory]) -> Transcript:
    """`files` has the other trajectories of the import, by absolute path. No file is opened on a trace's word."""
    events = list(_with_subagents(record, file, files, set()))
    # A session may hold several trajectories, and recorded examples share one placeholder for it.
    opening = digest([repr(event) for event in events[:2]])[:8]
    case_id = record.get("trajectory_id") or f"{record.get('session_id') or 'atif'}-{opening}"
    extra = record.get("extra") or {}
    scales.note(scores := fields_as_scores(record | extra))
    return judged(case_of(case_id, events, None, scalars(record) | scalars(extra)), scores, scales)
