"""What one span says, by the conventions of OpenTelemetry GenAI, OpenInference, Traceloop, Google ADK and any-agent."""

import json
import re
from dataclasses import dataclass
from typing import Any

from skill_store.importers.events import Event, outcome
from skill_store.importers.messages import all_events
from skill_store.importers.otlp import Span
from skill_store.importers.wrappers import bare_arguments, tool_message
from skill_store.tools.calls import parsed

CONVENTIONS = re.compile(r"(gen_ai|llm|openinference|traceloop|gcp\.vertex|input|output|tool|pydantic_ai)[._]")
_KINDS = ("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind")
_SENT = ("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt", "gcp.vertex.agent.llm_request")
_REPLIED = ("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion", "gcp.vertex.agent.llm_response")
_ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "tool_arguments",
    "gcp.vertex.agent.tool_call_args",
    "gen_ai.tool.args",
    "traceloop.entity.input",
    "input.value",
)
_RESULTS = (
    "gen_ai.tool.call.result",
    "tool_response",
    "gcp.vertex.agent.tool_response",
    "gen_ai.output",
    "traceloop.entity.output",
    "output.value",
)
_AROUND_A_NAME = re.compile(r"^(execute_tool(?: |$)|running tool: |tools/call )|\.tool$")


@dataclass
class ToolSpan:
    span: Span
    tool: str
    args: Any
    """A dictionary, unless the span has no arguments or does not name them."""
    result: Event | None
    call_id: str | None
    """The id that the model gave the call."""


def is_agents(span: Span) -> bool:
    """Whether it says anything about an agent. Most of a service's spans do not."""
    return any(map(CONVENTIONS.match, span.attributes)) or any(name.startswith("gen_ai.") for name, _ in span.events)


def is_tool(span: Span) -> bool:
    attributes = span.attributes
    if attributes.get("gen_ai.tool.name") == "(merged tools)":  # ADK's summary of parallel calls
        return False
    if "gen_ai.tool.name" in attributes and "gen_ai.operation.name" not in attributes:
        return True
    return any(str(attributes.get(name)).lower() in ("execute_tool", "tool") for name in _KINDS)


def tool_name(span: Span) -> str:
    named = span.attributes.get("gen_ai.tool.name") or span.attributes.get("tool.name")
    return str(named or _AROUND_A_NAME.sub("", span.name))


def nested(attributes: dict[str, Any], prefix: str) -> Any:
    """A list that was flattened by index, such as `llm.input_messages.0.message.role`, as messages again."""
    tree: dict[str, Any] = {}
    start = f"{prefix}."
    for name, value in attributes.items():
        if name.startswith(start):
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


def messages_of(span: Span, sent: bool) -> list[Event]:
    """What a model was sent, or else what it replied."""
    attributes = span.attributes | {
        name: held for event, fields in span.events if event.startswith("gen_ai.c") for name, held in fields.items()
    }
    prefixes = _SENT if sent else _REPLIED
    said = {name: held for name, held in attributes.items() if name.startswith(prefixes)}
    for prefix in prefixes if said else ():
        if (messages := nested(said, prefix)) and (events := all_events(messages, "user" if sent else "assistant")):
            return events
    if not sent and (reply := attributes.get("gen_ai.output")):
        return _any_agent_reply(reply)
    return _logged_messages(span, sent) if span.events else []


def _any_agent_reply(reply: Any) -> list[Event]:
    calls = parsed(reply)
    if isinstance(calls, list) and all(isinstance(call, dict) and "tool.name" in call for call in calls):
        return [Event("call", call.get("tool.args"), None, call["tool.name"]) for call in calls]
    return [Event("assistant", str(reply))]


def answer_span(last: Span, answer: str | dict[str, Any]) -> Span:
    """any-agent keeps the final answer beside the spans. This puts it after them."""
    said = [{"role": "assistant", "content": answer if isinstance(answer, str) else json.dumps(answer)}]
    return Span(last.trace, "answer", last.id, "answer", last.end, last.end + 1, {"gen_ai.output.messages": said})


def _logged_messages(span: Span, sent: bool) -> list[Event]:
    """An event for each message, as the conventions had it up to 1.36."""
    logged = []
    for name, fields in span.events:
        if role := re.fullmatch(r"gen_ai\.(\w+)\.message" if sent else r"gen_ai\.(choice)", name):
            written = fields.get("content") or fields.get("message")
            content = parsed(written)
            message = {
                "role": role[1] if sent else "assistant",
                "content": content if isinstance(content, list) else written,
                "tool_call_id": fields.get("id"),
                "tool_calls": fields.get("tool_calls"),
            }
            # Some put the whole message in the content. A tool's own result may have a field `content` too.
            is_result = role[1] == "tool" and fields.get("id")
            is_whole = isinstance(content, dict) and content.keys() & {"content", "tool_calls"} and not is_result
            logged.append(message | {"content": None} | content if is_whole else message)
    return all_events(logged)


def _parameters(span: Span) -> list[str]:
    """The tool's, in order. They are listed by name, or in a JSON schema."""
    declared = parsed(span.attributes.get("tool.parameters"))
    declared = declared.get("properties", declared) if isinstance(declared, dict) else {}
    return (
        list(declared)
        if isinstance(declared, dict) and all(isinstance(each, dict) for each in declared.values())
        else []
    )


def _returned(attribute: str, value: Any, given: Any) -> Any:
    """Without the wrapping that only one convention has."""
    match attribute, parsed(value):
        case "gcp.vertex.agent.tool_response", {"result": result, **rest} if not rest and not isinstance(result, dict):
            return result  # ADK makes a dictionary of anything else
        case "output.value", {"id": _, "name": _, "response": response, **rest} if not rest:
            return response
        case "traceloop.entity.output", {"output": output, "kwargs": dict()}:
            return output
        case "traceloop.entity.output", {"result": result, **rest} if rest.keys() <= {"is_error"}:
            is_mcp = isinstance(request := parsed(given), dict) and "tool_name" in request
            return result if is_mcp else value
    return value


def read_tool(span: Span, tool: str) -> ToolSpan:
    attributes, logged = span.attributes, dict(span.events)
    given = next(
        (attributes[name] for name in _ARGUMENTS if name in attributes),
        logged.get("gen_ai.tool.message", {}).get("content"),
    )
    results = [parsed(_returned(name, attributes[name], given)) for name in _RESULTS if name in attributes][:1]
    if not results and "message" in (choice := logged.get("gen_ai.choice", {})):
        results = [choice["message"]]
    message = tool_message(results[0]) if results else None
    return ToolSpan(
        span,
        tool,
        bare_arguments(given, tool, _parameters(span)),
        outcome(span.error or results[0], failed=bool(span.error)) if span.error or results else None,
        attributes.get("gen_ai.tool.call.id")
        or attributes.get("tool.id")
        or (message and message["tool_call_id"])
        or None,
    )
