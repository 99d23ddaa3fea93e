"""Jaeger's JSON, as its page downloads it and its query API gives it."""

from typing import Any

from skill_store.importers.otlp import Span

_MICROSECONDS = 1e6


def is_span(record: dict[str, Any]) -> bool:
    return {"traceID", "spanID"} <= record.keys()


def _tags(listed: Any) -> dict[str, Any]:
    return {tag["key"]: tag.get("value") for tag in listed or ()}


def read_span(record: dict[str, Any]) -> Span:
    tags, start = _tags(record.get("tags")), record["startTime"] / _MICROSECONDS
    parents = (each["spanID"] for each in record.get("references") or () if each.get("refType") == "CHILD_OF")
    failed = tags.get("error") in (True, "true") or tags.get("otel.status_code") == "ERROR"
    logs = [_tags(each.get("fields")) for each in record.get("logs") or ()]
    return Span(
        record["traceID"].lower().zfill(32),
        record["spanID"],
        next(parents, record.get("parentSpanID") or ""),
        str(record.get("operationName") or ""),
        start,
        start + record.get("duration", 0) / _MICROSECONDS,
        {name: held for name, held in tags.items() if not name.startswith(("otel.", "internal.", "span.kind"))},
        [(str(fields.get("event")), fields) for fields in logs],
        (tags.get("otel.status_description") or "it failed") if failed else None,
    )
