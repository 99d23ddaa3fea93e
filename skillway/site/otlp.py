"""OTLP over HTTP. An exporter never sends a refused batch again, so a bad span is left out and the rest stored."""

import json
import os
import zlib
from datetime import timedelta
from typing import Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool

from skill_store.importers.otlp import MALFORMED, Span, spans_in
from skill_store.importers.receiver import receive_spans
from skill_store.live.trace import Trace
from skill_store.text.surrogates import read_json
from skill_store.text.times import now
from skill_store.tools.calls import Context
from skillway.site.access import MAX_BODY
from skillway.site.tenants import This, Visit

PROTOBUF = "application/x-protobuf"
STILL_LIVE = timedelta(minutes=15)
"""An older trace is history: what the tools say now is no longer about it."""
_BODY: dict[str, Any] = {"requestBody": {"content": {PROTOBUF: {}, "application/json": {}}}}
Signal = Literal["trace", "log"]

# The dependency is for the description; `Door` checks the token.
router = APIRouter(dependencies=[Depends(HTTPBearer(auto_error=False))])


def _protobuf_types(signal: Signal) -> tuple[Any, Any]:
    """The request's and the response's."""
    from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
    from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces

    if signal == "log":
        return logs.ExportLogsServiceRequest, logs.ExportLogsServiceResponse
    return traces.ExportTraceServiceRequest, traces.ExportTraceServiceResponse


def _inflated(body: bytes) -> bytes:
    body = (inflater := zlib.decompressobj(zlib.MAX_WBITS | 32)).decompress(body, MAX_BODY)
    if not inflater.eof:
        raise HTTPException(
            413 if inflater.unconsumed_tail else 400,
            f"The body is cut short, or unpacks to over {MAX_BODY // 2**20} MB.",
        )
    return body


def _decoded(body: bytes, signal: Signal, kind: str, encoding: str, refused: list[str]) -> list[Span]:
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError

    try:
        body = _inflated(body) if encoding in ("gzip", "deflate") else body
        export = MessageToDict(_protobuf_types(signal)[0].FromString(body)) if kind == PROTOBUF else read_json(body)
        return list(spans_in(export, refused.append))
    except (zlib.error, DecodeError, *MALFORMED) as error:
        raise HTTPException(400, f"Not an OTLP {signal} export: {error}") from error


def _reply(signal: Signal, kind: str, refused: list[str]) -> bytes:
    from google.protobuf.json_format import ParseDict

    count = "rejectedLogRecords" if signal == "log" else "rejectedSpans"
    reply = {"partialSuccess": {count: str(len(refused)), "errorMessage": "; ".join(refused[:5])}} if refused else {}
    if kind == PROTOBUF:
        return bytes(ParseDict(reply, _protobuf_types(signal)[1]()).SerializeToString())
    return json.dumps(reply).encode()


def _receive(this: Visit, body: bytes, signal: Signal, kind: str, encoding: str) -> bytes:
    workspace, refused = this.workspace, list[str]()
    whole = receive_spans(workspace, _decoded(body, signal, kind, encoding, refused), refused.append)
    for case, redactor in whole if workspace.settings.tools.mcp or workspace.settings.tools.python else ():
        is_live = case.time and now() - case.time < STILL_LIVE
        if is_live and workspace.catalog.waiting() and not workspace.store.is_settled(case.id):
            context = Context(workspace.tenant, this.visitor.name, os.urandom(16).hex())
            this.tenant.shadow(Trace(workspace, case, redactor), context)
    return _reply(signal, kind, refused)


async def _export(this: Visit, request: Request, signal: Signal) -> Response:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in (PROTOBUF, "application/json"):
        raise HTTPException(415, f"Send {PROTOBUF} or application/json.")
    encoding = request.headers.get("content-encoding", "").lower()
    reply = await run_in_threadpool(_receive, this, await request.body(), signal, kind, encoding)
    return Response(reply, media_type=kind)


@router.post("/v1/traces", openapi_extra=_BODY)
async def otlp(this: This, request: Request) -> Response:
    """OTLP spans, as protobuf or JSON, gzipped or not."""
    return await _export(this, request, "trace")


@router.post("/v1/logs", openapi_extra=_BODY)
async def otlp_logs(this: This, request: Request) -> Response:
    """OTLP logs. The GenAI events among them join their spans, and the rest are dropped."""
    return await _export(this, request, "log")
