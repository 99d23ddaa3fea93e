"""From one trace's spans to a case, by the OpenTelemetry GenAI and OpenInference conventions."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from skill_store.importers.events import Event, Transcript, arguments, case_of, outcome, scalars
from skill_store.importers.messages import all_events
from skill_store.importers.otlp import Span
from skill_store.importers.scores import Judge, Score, fields_as_scores
from skill_store.tools.calls import parsed

RUN = "trace"
_ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "tool_arguments",
    "gcp.vertex.agent.tool_call_args",
    "traceloop.entity.input",
    "input.value",
)
_RESULTS = (
    "gen_ai.tool.call.result",
    "tool_response",
    "gcp.vertex.agent.tool_response",
    "traceloop.entity.output",
    "output.value",
)
_ASKED = ("question", "prompt", "query", "input", "message", "task", "args")
_ANNOTATORS: dict[str, Judge] = {"HUMAN": "person", "LLM": "model"}
_CONVENTIONS = re.compile(r"(gen_ai|llm|openinference|traceloop|gcp\.vertex|input|output|tool|pydantic_ai)[._]")
_PLUMBING = re.compile(r"(http|url|net|server|code|logfire|telemetry|thread|db|rpc)\.")


def is_agents(span: Span) -> bool:
    """Whether it says anything about an agent. Most of a service's spans do not."""
    return any(map(_CONVENTIONS.match, span.attributes)) or any(name.startswith("gen_ai.") for name, _ in span.events)


def _is_tool(span: Span) -> bool:
    kinds = (
        str(span.attributes.get(name)).lower()
        for name in ("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind")
    )
    named = "gen_ai.tool.name" in span.attributes and "gen_ai.operation.name" not in span.attributes
    return (named or not {"execute_tool", "tool"}.isdisjoint(kinds)) and span.attributes.get(
        "gen_ai.tool.name"
    ) != "(merged tools)"


def _nested(attributes: dict[str, Any], prefix: str) -> Any:
    """A list that was flattened by index, such as `llm.input_messages.0.message.role`, as messages again."""
    tree: dict[str, Any] = {}
    for name, value in attributes.items():
        if name.startswith(f"{prefix}."):
            *path, last = (
                key
                for key in name[len(prefix) + 1 :].split(".")
                if key not in ("message", "tool_call", "message_content")
            )
            node = tree
            for key in path:
                node = node.setdefault("content" if key == "contents" else key, {})
                node = node if isinstance(node, dict) else {}
            node[last] = value

    def listed(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        if node and all(map(str.isdecimal, node)):
            return [listed(node[key]) for key in sorted(node, key=int)]
        return {key: listed(held) for key, held in node.items()}

    return listed(tree) or attributes.get(prefix)


def _messages(span: Span, sent: bool) -> list[Event]:
    attributes = span.attributes | {
        name: held for event, fields in span.events if event.startswith("gen_ai.c") for name, held in fields.items()
    }
    prefixes = (
        ("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt")
        if sent
        else ("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion")
    )
    if found := next(filter(None, (_nested(attributes, prefix) for prefix in prefixes)), None):
        return all_events(
            found if sent or not isinstance(parsed(found), str) else [{"role": "assistant", "content": found}]
        )
    logged = []
    for name, fields in span.events:  # as the conventions had it up to 1.36
        if role := re.fullmatch(r"gen_ai\.(\w+)\.message" if sent else r"gen_ai\.(choice)", name):
            content = parsed(fields.get("content") or fields.get("message"))
            message = {
                "role": role[1] if sent else "assistant",
                "content": content,
                "tool_call_id": fields.get("id"),
                "tool_calls": fields.get("tool_calls"),
            }
            logged.append(
                message | content
                if isinstance(content, dict) and content.keys() & {"content", "tool_calls"}
                else message
            )
    return all_events(logged)


def _tool_events(span: Span) -> Iterator[Event]:
    attributes, logged = span.attributes, dict(span.events)
    tool = (
        attributes.get("gen_ai.tool.name")
        or attributes.get("tool.name")
        or re.sub(r"^(execute_tool |running tool: )|\.tool$", "", span.name)
    )
    args = next(
        (attributes[name] for name in _ARGUMENTS if name in attributes),
        logged.get("gen_ai.tool.message", {}).get("content"),
    )
    yield Event("call", args, span.id, tool, span.start or None)
    results = [attributes[name] for name in _RESULTS if name in attributes] or [
        each["message"] for each in [logged.get("gen_ai.choice", {})] if "message" in each
    ]
    if span.error or results:
        yield outcome(span.error or results[0], span.id, failed=bool(span.error))


def _asked(value: Any) -> list[Event]:
    """What an agent's own span was given, which may be text, messages, or a function's arguments."""
    value = parsed(value)
    if isinstance(value, dict) and "role" not in value:
        return _asked(next((value[name] for name in ("messages", *_ASKED) if value.get(name)), None))
    if isinstance(value, list) and value and isinstance(value[0], str):
        return _asked(value[0])
    return [event for event in all_events(value or []) if event.kind == "user"]


def _calls(spans: list[Span], conversations: list[tuple[Span, list[Event], list[Event]]]) -> list[Event]:
    """From tool spans where there are any, filled in from the model's messages; or else from those alone."""
    asked = [(span, event) for span, _, replies in conversations for event in replies if event.kind == "call"]
    results: dict[str | None, Event] = {
        event.call_id: event
        for _, sent, _ in conversations
        for event in sent
        if event.kind in ("result", "error") and event.call_id
    }
    events: list[Event] = []
    for span in (tools := list(filter(_is_tool, spans))):
        call, *result = _tool_events(span)
        call_id = span.attributes.get("gen_ai.tool.call.id")
        if call.value is None:
            call = replace(
                call, value=next((event.value for _, event in asked if call_id and event.call_id == call_id), None)
            )
        events += [
            call,
            *(result or [replace(results[call_id], call_id=span.id)] if result or call_id in results else ()),
        ]
    seen = set()
    for span, call in () if tools else asked:
        if (key := (call.call_id, call.tool, repr(arguments(call.value)))) not in seen:
            seen.add(key)
            events += [replace(call, time=span.start or None), *filter(None, [results.get(call.call_id)])]
    return events


def case_from_spans(given: Iterable[Span]) -> Transcript | None:
    """None for a trace in which no agent took part. The spans may come in any order, and repeated.

    The case has no verdict: spans that arrive live are the agent's own word.
    """
    every = sorted({span.id: span for span in given}.values(), key=lambda span: (span.start, -span.end, span.id))
    if not (spans := list(filter(is_agents, every))):
        return None
    conversations = [(span, _messages(span, True), _messages(span, False)) for span in spans if not _is_tool(span)]
    turns = next(
        filter(None, ([event for event in sent if event.kind == "user"] for _, sent, _ in conversations)), None
    )
    turns = turns or next(
        filter(None, (_asked(span.attributes.get("input.value")) for span, _, _ in conversations)), []
    )
    last_first = sorted(conversations, key=lambda each: -each[0].end)
    answer = next(
        (event for _, _, replies in last_first for event in reversed(replies) if event.kind == "assistant"), None
    )
    attributes: dict[str, Any] = {}
    for span in reversed(spans):
        own = {
            name: held
            for name, held in span.attributes.items()
            if not _CONVENTIONS.match(name) and not _PLUMBING.match(name)
        }
        attributes |= (
            scalars(own)
            | scalars(own.get("metadata"))
            | scalars({"gen_ai.conversation.id": span.attributes.get("gen_ai.conversation.id")})
        )
    events = [*turns, *_calls(spans, conversations), *filter(None, [answer])]
    return case_of(every[0].trace, events, spans[0].start or None, attributes, RUN)


def scores_in(spans: Sequence[Span]) -> Iterator[Score]:
    """What is said of the whole trace. An evaluation of a span inside it judges that step alone."""
    ids = {span.id for span in spans}
    for span in spans:
        prefixes = ["trace.annotations", "trace.evaluations"]
        if span.parent not in ids and not _is_tool(span):
            prefixes += ["annotations", "evaluations"]
            yield from fields_as_scores(span.attributes, is_call=True)
            for fields in (span.attributes, *(fields for _, fields in span.events)):
                if name := fields.get("gen_ai.evaluation.name"):
                    value = fields.get("gen_ai.evaluation.score.label", fields.get("gen_ai.evaluation.score.value"))
                    yield Score(str(name), value)
        for listed in (_nested(span.attributes, prefix) for prefix in prefixes):
            for each in listed if isinstance(listed, list) else ():
                fields = each.get("annotation") or each.get("evaluation") or each
                judge = _ANNOTATORS.get(str(fields.get("annotator_kind")).upper(), "import")
                yield Score(str(fields.get("name")), fields.get("label", fields.get("score")), judge)
