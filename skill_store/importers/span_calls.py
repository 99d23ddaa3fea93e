"""A trace's calls, each once, put together from its tool spans and from what its models were sent and replied.

Either may be missing or partial. One call may also have several spans: the framework's, and those of MCP's two ends.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from skill_store.importers.conventions import ToolSpan, is_tool, read_tool, tool_name
from skill_store.importers.events import Event, arguments, paired
from skill_store.importers.otlp import Span


class Exchange(NamedTuple):
    """What one span was sent, and what it replied."""

    span: Span
    sent: list[Event]
    replies: list[Event]


@dataclass(eq=False)
class _Request:
    """A call that a model asked for, with the result that it was shown."""

    span: Span
    call: Event
    result: Event | None


def _key(call: Event) -> tuple[str | None, str | None, str]:
    return call.call_id, call.tool, repr(arguments(call.value))


def _requests(exchanges: list[Exchange]) -> list[_Request]:
    requests: dict[tuple[str | None, str | None, str], _Request] = {}
    by_id: dict[str, Event] = {}
    for span, sent, replies in exchanges:
        by_id |= {event.call_id: event for event in (*sent, *replies) if event.is_outcome and event.call_id}
        for call, result in paired(replies):
            requests.setdefault(_key(call), _Request(span, call, result))
    for request in requests.values():
        request.result = by_id.get(request.call.call_id or "", request.result)
    # Results with no id are known only by their place in a later prompt.
    for _, sent, _ in exchanges if any(not each.result for each in requests.values()) else ():
        for call, result in paired(sent):
            if (waiting := requests.get(_key(call))) and not waiting.result:
                waiting.result = result
    return list(requests.values())


def _tool_spans(spans: list[Span], requests: list[_Request]) -> list[ToolSpan]:
    """Older Langfuse integrations give a tool's span no kind. It is known by the name that the model asked for."""
    unseen = {request.call.tool for request in requests} - {tool_name(span) for span in spans if is_tool(span)}
    tools = []
    for span in spans:
        if is_tool(span):
            tools.append(read_tool(span, tool_name(span)))
        elif span.attributes.get("openinference.span.kind") == "SPAN" and span.name.removeprefix("tool.") in unseen:
            tools.append(read_tool(span, span.name.removeprefix("tool.")))
    return tools


def _may_be_one(outer: ToolSpan, inner: ToolSpan) -> bool:
    """A client may put its server's name before the tool's."""
    is_same_tool = outer.tool == inner.tool or outer.tool.endswith((f"_{inner.tool}", f".{inner.tool}"))
    both_named = isinstance(outer.args, dict) and isinstance(inner.args, dict)
    return outer is not inner and is_same_tool and (not both_named or outer.args == inner.args)


def _outer(inner: ToolSpan, tools: dict[str, ToolSpan], parents: dict[str, str]) -> ToolSpan | None:
    """The span further out that records the same call."""
    above, seen = inner.span.parent, {inner.span.id}
    while above in parents and above not in tools and above not in seen:
        seen.add(above)
        above = parents[above]
    if above in tools:
        return tools[above] if _may_be_one(tools[above], inner) else None
    if not above or not inner.span.attributes.keys() & {"mcp.method.name", "traceloop.entity.name"}:
        return None
    # The transport's spans between an MCP client and its server are not kept, so the times must tell.
    around = [
        each
        for each in tools.values()
        if each.span.start < inner.span.start <= inner.span.end < each.span.end
        and each.span.parent != inner.span.parent
        and _may_be_one(each, inner)
    ]
    return min(around, key=lambda each: each.span.end - each.span.start, default=None)


def _each_once(tools: list[ToolSpan], spans: list[Span]) -> list[ToolSpan]:
    by_id, parents = {each.span.id: each for each in tools}, {span.id: span.parent for span in spans}
    kept = []
    for inner in reversed(tools):
        if outer := _outer(inner, by_id, parents):
            outer.result = outer.result or inner.result
            if not isinstance(outer.args, dict) and inner.args is not None:
                outer.args = inner.args
        else:
            kept.append(inner)
    return kept[::-1]


def _request_for(tool: ToolSpan, requests: list[_Request]) -> _Request | None:
    """By its id; or else by its arguments; or else, where the span does not name those, the oldest."""
    if tool.call_id and (same := next((each for each in requests if each.call.call_id == tool.call_id), None)):
        return same
    unclaimed = [each for each in requests if not (tool.call_id and each.call.call_id)]
    if isinstance(tool.args, dict):
        return next((each for each in unclaimed if arguments(each.call.value) == tool.args), None)
    values = tool.args if isinstance(tool.args, list) else [tool.args]
    alike = (each for each in unclaimed if list(arguments(each.call.value).values()) == values)
    return next(alike, unclaimed[0] if unclaimed and tool.args is None else None)


def _events(span: Span, call: Event, result: Event | None, call_id: str) -> Iterator[Event]:
    yield call._replace(call_id=call_id, time=span.start or None)
    if result:
        yield result._replace(call_id=call_id)


def calls_in(spans: list[Span], exchanges: list[Exchange]) -> list[Event]:
    """Each call and its result, in order. The spans come sorted by their start."""
    requests = _requests(exchanges)
    tools = _each_once(_tool_spans(spans, requests), spans)
    unread = [event for _, _, replies in exchanges for event in replies if event.kind == "unread"]
    waiting: dict[str | None, list[_Request]] = defaultdict(list)
    for request in requests:
        waiting[request.call.tool].append(request)
    shown = {event.call_id: event for _, sent, _ in exchanges for event in sent if event.is_outcome and event.call_id}
    calls: list[tuple[Span, Event, Event | None]] = []
    all_matched = True
    for tool in tools:
        if not tool.tool:
            unread.append(Event("unread", "a tool span with no name"))
            continue
        args, result = tool.args, tool.result or shown.get(tool.call_id or "")
        if asked := _request_for(tool, waiting[tool.tool]):
            waiting[tool.tool].remove(asked)
            result = result or asked.result
            if not (isinstance(args, dict) and arguments(asked.call.value).keys() <= args.keys()):
                args = asked.call.value
        else:
            all_matched = False
            if args not in (None, "") and not isinstance(args, dict):
                unread.append(Event("unread", f"arguments of {tool.tool} with no names, stored as `input`"))
        calls.append((tool.span, Event("call", args, tool=tool.tool), result))
    # A request with no span may be that of a span which was not matched, or may never have been carried out.
    for request in requests if all_matched else ():
        if request in waiting[request.call.tool] and (request.result or not calls or not tools):
            calls.append((request.span, request.call, request.result))
    calls.sort(key=lambda each: each[0].start)
    return [event for number, each in enumerate(calls) for event in _events(*each, f"call-{number}")] + unread
