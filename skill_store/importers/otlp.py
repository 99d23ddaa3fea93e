"""Spans from OTLP's JSON form, in the dialects that exporters and stores write, and from flat lists."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from skill_store.text.times import parse_time

ENVELOPES = ("resourceSpans", "resource_spans", "batches")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")


@dataclass(frozen=True)
class Span:
    trace: str
    id: str
    parent: str
    name: str
    start: float
    end: float
    attributes: dict[str, Any] = field(default_factory=dict)
    events: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    error: str | None = None


def _first(record: dict[str, Any], *names: str) -> Any:
    return next((record[name] for name in names if record.get(name)), None)


def _value(typed: Any) -> Any:
    for kind, held in typed.items() if isinstance(typed, dict) else ():
        match kind.replace("_", "").lower():
            case "intvalue":
                return int(held)
            case "arrayvalue":
                return [_value(each) for each in held.get("values", [])]
            case "kvlistvalue":
                return _attributes(held.get("values"))
        return held
    return None


def _attributes(listed: Any) -> dict[str, Any]:
    return (
        {each["key"]: _value(each.get("value")) for each in listed} if isinstance(listed, list) else dict(listed or {})
    )


def _id(value: Any) -> str:
    """Hex, though protobuf's own JSON writes base64."""
    text = str(value or "").removeprefix("0x")
    if re.fullmatch(r"[\w+/]{22}==|[\w+/]{11}=", text):
        with suppress(ValueError):
            return base64.b64decode(text).hex()
    return text.lower()


def seconds(value: Any) -> float:
    if not value:
        return 0
    return int(value) / 1e9 if re.fullmatch(r"\d{17,}", str(value)) else parse_time(value).timestamp()


def is_span(record: dict[str, Any]) -> bool:
    ids = record | (record["context"] if isinstance(record.get("context"), dict) else {})
    return bool(
        _first(ids, "spanId", "span_id", "context.span_id") and _first(ids, "traceId", "trace_id", "context.trace_id")
    )


def read_span(record: dict[str, Any]) -> Span:
    ids, status = record | (record.get("context") or {}), record.get("status") or {}
    code = _first(status, "code", "status_code") if isinstance(status, dict) else status
    failed = str(code or record.get("status_code")).upper() in ("2", "ERROR", "STATUS_CODE_ERROR")
    columns = {
        name.removeprefix("attributes."): held
        for name, held in record.items()
        if name.startswith("attributes.") and held is not None
    }
    return Span(
        _id(_first(ids, "traceId", "trace_id", "context.trace_id")),
        _id(_first(ids, "spanId", "span_id", "context.span_id")),
        _id(_first(ids, "parentSpanId", "parent_span_id", "parent_id")),
        str(record.get("name", "")),
        seconds(_first(record, "startTimeUnixNano", "start_time_unix_nano", "start_time")),
        seconds(_first(record, "endTimeUnixNano", "end_time_unix_nano", "end_time")),
        _attributes(record.get("attributes")) | columns,
        [
            (str(_first(each, "name", "event_name")), _attributes(each.get("attributes")))
            for each in _first(record, "events", "span_events") or ()
        ],
        ((isinstance(status, dict) and _first(status, "message", "description")) or "it failed") if failed else None,
    )


def spans_in(envelope: dict[str, Any]) -> Iterator[Span]:
    for resource in _first(envelope, *ENVELOPES) or ():
        for scope in _first(resource, *_SCOPES) or ():
            yield from map(read_span, scope.get("spans") or ())
