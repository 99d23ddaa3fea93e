"""Spans and log events from OTLP's JSON form, in the dialects that exporters and stores write, and from flat lists."""

import base64
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from skill_store.cases.model import digest
from skill_store.text.times import parse_time
from skill_store.tools.calls import parsed

ENVELOPES = ("resourceSpans", "resource_spans", "batches")
LOG_ENVELOPES = ("resourceLogs", "resource_logs")
MALFORMED = (ValueError, KeyError, TypeError, AttributeError, IndexError, OverflowError)
"""What reading raises where a field is not as its format has it."""
_LOGGED = "log-"
"""Begins the id of a log event. It is kept as a span inside the one that wrote it, since either may arrive first."""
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
    return next(filter(None, map(record.get, names)), None)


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


def _parent(record: dict[str, Any]) -> Any:
    return parent.get("span_id") if isinstance(parent := record.get("parent"), dict) else None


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
        _id(_first(ids, "parentSpanId", "parent_span_id", "parent_id") or _parent(record)),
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


def _read_log(record: dict[str, Any]) -> Span | None:
    """None for an ordinary line of a log."""
    attributes, body = _attributes(record.get("attributes")), _value(record.get("body"))
    name = str(_first(record, "eventName", "event_name") or attributes.get("event.name"))
    if not name.startswith("gen_ai."):
        return None
    time = _first(record, "timeUnixNano", "time_unix_nano", "observedTimeUnixNano", "observed_time_unix_nano")
    body = parsed(body)
    fields = attributes | (body if isinstance(body, dict) else {"content": body} if body else {})
    trace, span = _id(_first(record, "traceId", "trace_id")), _id(_first(record, "spanId", "span_id"))
    event_id = f"{_LOGGED}{int(time or 0):020}-{digest([span, name, fields])[:16]}"
    return Span(trace, event_id, span, name, seconds(time), seconds(time), events=[(name, fields)])


def with_logs(given: Iterable[Span]) -> Iterable[Span]:
    """Each span once, with the log events that it wrote among its own."""
    spans = {span.id: span for span in given}
    logs = [spans.pop(span_id) for span_id in list(spans) if span_id.startswith(_LOGGED)]
    for log in sorted(logs, key=lambda log: log.id.rpartition("-")[0]):  # by its time, to the nanosecond
        writer = spans.get(log.parent) or replace(log, id=log.parent, parent="", events=[])
        spans[log.parent] = replace(writer, events=[*writer.events, *log.events])
    return spans.values()


def spans_in(envelope: dict[str, Any], refuse: Callable[[str], None]) -> Iterator[Span]:
    """Its spans and log events. `refuse` is told why for each that cannot be read, and the rest are given."""
    for resource in _first(envelope, *ENVELOPES, *LOG_ENVELOPES) or ():
        for scope in _first(resource, *_SCOPES, "scopeLogs", "scope_logs") or ():
            read, what = (read_span, "span") if "spans" in scope else (_read_log, "log event")
            for record in _first(scope, "spans", "logRecords", "log_records") or ():
                try:
                    span = read(record)
                except MALFORMED as error:
                    refuse(f"a {what} has a field that is not as OTLP has it ({type(error).__name__})")
                    continue
                if span and not (span.trace and span.id):
                    refuse(f"a {what} has no trace id or no span id")
                elif span:
                    yield span
