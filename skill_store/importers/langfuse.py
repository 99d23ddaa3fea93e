"""Langfuse exports. Their observations are spans under other names."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from skill_store.importers.conventions import is_tool
from skill_store.importers.events import scalars
from skill_store.importers.otlp import Span, seconds
from skill_store.importers.scores import Judge, Score
from skill_store.text.surrogates import read_json
from skill_store.text.times import parse_time

_JUDGES: dict[str, Judge] = {"ANNOTATION": "person", "EVAL": "model"}
_KEPT = re.compile(
    r"gen_ai\.tool\.|gcp\.vertex\.agent\.tool_|tool\.(name|parameters)|mcp\.method|smolagents\.max|llm\.\w+_messages"
)
"""Of the attributes of the span that an observation was made from, those that say more than its own fields."""


def _decoded(value: Any) -> Any:
    """Inputs and outputs may be JSON text, even twice over."""
    with suppress(ValueError):
        while isinstance(value, str) and value[:1] in ('"', "{", "["):
            value = read_json(value.encode())
    return value


def is_observation(record: dict[str, Any]) -> bool:
    return (
        {"type", "id"} <= record.keys()
        and bool(record.get("traceId") or record.get("trace_id"))
        and bool({"startTime", "start_time"} & record.keys())
    )


def is_trace_row(record: dict[str, Any]) -> bool:
    """A trace without its observations, which the blob export writes to other files."""
    return (
        {"id", "timestamp"} <= record.keys()
        and bool(record.keys() & {"project_id", "projectId"})
        and (bool(record.keys() & {"bookmarked", "tags"}))
    )


def is_score_row(record: dict[str, Any]) -> bool:
    return {"name", "source"} <= record.keys() and bool(record.keys() & {"data_type", "dataType"})


def _original(record: dict[str, Any]) -> dict[str, Any]:
    metadata = _decoded(record.get("metadata"))
    attributes = _decoded(metadata.get("attributes")) if isinstance(metadata, dict) else None
    return attributes if isinstance(attributes, dict) else {}


def read_observation(record: dict[str, Any], trace_id: str | None = None) -> Span:
    given, returned = _decoded(record.get("input")), _decoded(record.get("output"))
    original, kind = _original(record), record.get("type", "SPAN")
    attributes: dict[str, Any] = {name: held for name, held in original.items() if _KEPT.match(name)}
    attributes["openinference.span.kind"] = kind = "TOOL" if original.get("openinference.span.kind") == "TOOL" else kind
    attributes |= scalars({"sessionId": record.get("session_id"), "userId": record.get("user_id")})
    if kind == "GENERATION":
        # Beside the span's own messages, text may be no more than an object's repr.
        has_sent, has_reply = (f"llm.{side}_messages.0.message.role" in original for side in ("input", "output"))
        attributes |= {
            "gen_ai.input.messages": None if has_sent and isinstance(given, str) else given,
            "gen_ai.output.messages": None if has_reply and isinstance(returned, str) else returned,
        }
    else:
        if (
            record.get("type") == "TOOL"
            and isinstance(given, dict)
            and list(given) == ["input"]
            and isinstance(given["input"], dict)
        ):
            given = given["input"]
        attributes |= {"input.value": given, "output.value": returned}
    return Span(
        str(trace_id or record.get("traceId") or record["trace_id"]),
        str(record["id"]),
        str(record.get("parentObservationId") or record.get("parent_observation_id") or ""),
        str(record.get("name") or ""),
        seconds(record.get("startTime") or record.get("start_time") or record.get("timestamp")),
        seconds(record.get("endTime") or record.get("end_time")),
        {name: held for name, held in attributes.items() if held is not None},
        error=(record.get("statusMessage") or record.get("status_message") or "it failed")
        if record.get("level") == "ERROR"
        else None,
    )


def read_trace(record: dict[str, Any]) -> Iterator[Span]:
    trace = record.get("trace") or record
    root = read_observation(trace | {"type": "AGENT"}, trace["id"])
    root.attributes.update(
        scalars(_decoded(trace.get("metadata"))) | scalars({name: trace.get(name) for name in ("sessionId", "userId")})
    )
    yield root
    yield from (
        read_observation(each, trace["id"]) for each in record.get("observations", ()) if isinstance(each, dict)
    )


def read_scores(record: dict[str, Any]) -> Iterator[Score]:
    """A trace's own scores. One on an observation inside it, or on its session, judges something else."""
    trace = record.get("trace") or record
    observations = [each for each in record["observations"] if isinstance(each, dict)]
    outermost = [each for each in observations if not each.get("parentObservationId")]
    whole = {trace["id"], *(each["id"] for each in outermost if len(outermost) == 1 and each.get("type") != "TOOL")}
    return _scores([*(trace.get("scores") or ()), *(record.get("scores") or ())], trace["id"], whole)


def read_score_rows(rows: list[dict[str, Any]], trace_id: str, spans: list[Span]) -> Iterator[Score]:
    """The same, where the scores came apart from their trace."""
    outermost = [span for span in spans if not span.parent and span.id != trace_id]
    return _scores(
        rows, trace_id, {trace_id, *(span.id for span in outermost if len(outermost) == 1 and not is_tool(span))}
    )


def _scores(scores: list[Any], trace_id: str, whole: set[str]) -> Iterator[Score]:
    for score in scores:
        if not isinstance(score, dict):  # a listing has only their ids
            continue
        fields = {name.replace("_", "").lower(): held for name, held in score.items() if held not in (None, "")}
        subjects = (fields.get(name) for name in ("observationid", "traceid", "sessionid", "datasetrunid"))
        if (fields.get("subject", {}).get("id") or next(filter(None, subjects), trace_id)) in whole:
            time = fields.get("timestamp") or fields.get("createdat")
            judge = _JUDGES.get(str(fields.get("source")).upper(), "import")
            yield Score(score["name"], _value(fields), judge, fields.get("authoruserid"), time and parse_time(time))


def _value(score: dict[str, Any]) -> Any:
    """A categorical score's `value` is only its category's number, which is 0 by default: the label is what counts."""
    label, value = score.get("stringvalue"), score.get("value")
    match str(score.get("datatype")).upper():
        case "BOOLEAN":
            return label or {0: False, 1: True}.get(value, value)  # type: ignore[arg-type]
        case "CATEGORICAL":
            return label or (value if isinstance(value, str) else None)
        case "TEXT" | "CORRECTION":
            return None
    return label or value
