"""Langfuse exports. Their observations are spans under other names."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from skill_store.importers.events import scalars
from skill_store.importers.otlp import Span, seconds
from skill_store.importers.scores import Judge, Score
from skill_store.text.surrogates import read_json
from skill_store.text.times import parse_time

_JUDGES: dict[str, Judge] = {"ANNOTATION": "person", "EVAL": "model"}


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


def read_observation(record: dict[str, Any], trace_id: str | None = None) -> Span:
    given, returned = _decoded(record.get("input")), _decoded(record.get("output"))
    attributes: dict[str, Any] = {"openinference.span.kind": record.get("type", "SPAN")}
    if record.get("type") == "GENERATION":
        attributes |= {
            "gen_ai.input.messages": given.get("messages", given) if isinstance(given, dict) else given,
            "gen_ai.output.messages": returned,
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
        str(record.get("parentObservationId") or ""),
        str(record.get("name") or ""),
        seconds(record.get("startTime") or record.get("start_time") or record.get("timestamp")),
        seconds(record.get("endTime") or record.get("end_time")),
        {name: held for name, held in attributes.items() if held is not None},
        error=(record.get("statusMessage") or "it failed") if record.get("level") == "ERROR" else None,
    )


def read_trace(record: dict[str, Any]) -> Iterator[Span]:
    trace = record.get("trace") or record
    root = read_observation(trace | {"type": "AGENT"}, trace["id"])
    root.attributes.update(
        scalars(_decoded(trace.get("metadata"))) | scalars({name: trace.get(name) for name in ("sessionId", "userId")})
    )
    yield root
    yield from (read_observation(each, trace["id"]) for each in record["observations"] if isinstance(each, dict))


def read_scores(record: dict[str, Any]) -> Iterator[Score]:
    """A trace's own scores. One on an observation inside it, or on its session, judges something else."""
    trace = record.get("trace") or record
    observations = [each for each in record["observations"] if isinstance(each, dict)]
    outermost = [each for each in observations if not each.get("parentObservationId")]
    whole = {trace["id"], *(each["id"] for each in outermost if len(outermost) == 1 and each.get("type") != "TOOL")}
    for score in (*(trace.get("scores") or ()), *(record.get("scores") or ())):
        if not isinstance(score, dict):  # a listing has only their ids
            continue
        fields = {name.replace("_", "").lower(): held for name, held in score.items() if held not in (None, "")}
        subjects = (fields.get(name) for name in ("observationid", "traceid", "sessionid", "datasetrunid"))
        if (fields.get("subject", {}).get("id") or next(filter(None, subjects), trace["id"])) in whole:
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
