"""Message logs: OpenAI chat and Responses, Anthropic, Bedrock, Gemini, LangChain, Hermes, and GenAI's message parts.

Every format that holds messages, spans and sessions too, has its calls found here.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from skill_store.cases.model import digest
from skill_store.importers.events import Event, Transcript, case_of, outcome, scalars
from skill_store.importers.langchain import plain_message
from skill_store.importers.scores import Scales, Score, fields_as_scores, judged, verdict_in
from skill_store.importers.wrappers import text_in
from skill_store.tools.calls import parsed

UNNAMED = "chat-"
"""Begins the id of a log that has none of its own."""
_LISTS = ("messages", "traj", "trajectory", "conversations", "conversation", "input", "contents")
_REQUESTS = ("request", "body", "responses_create_params")
_IDS = ("conversation_id", "session_id", "thread_id", "trace_id", "id")
_TIMES = ("time", "timestamp", "started_at", "created_at", "created")
_OF_ONE_REPLY = re.compile(r"(chatcmpl|resp|msg|req)[-_]")
_ORIGIN = re.compile(r"(?i)ticket|user|session|customer|index|trial|task")
_MEASURE = re.compile(r"(?i)(?<!ac)count|tokens|duration|feedback|rating")
_ROLES = {
    "human": "user",
    "gpt": "assistant",
    "model": "assistant",
    "ai": "assistant",
    "function": "tool",
    "toolresult": "tool",
}
_TAGGED = re.compile(r"<(tool_call|tool_response|think)>(.*?)</\1>", re.DOTALL)
_CALLS = {
    "tool_use",
    "server_tool_use",
    "mcp_tool_use",
    "tool_call",
    "toolCall",
    "tool-call",
    "function_call",
    "custom_tool_call",
    "mcp_call",
}
_RESULTS = ("tool_result", "tool-result", "tool_call_response", "_call_output")
_LIKE_A_CALL = re.compile(r"(?i)(?:tool|function)[-_]?(?:call|use|invocation|request)s?$|_call$")
_HOLDERS = ("messages", "contents", "new_message", "generations", "message", "content", "output", "input")
"""Where a request, a response or a graph's state keeps its messages."""
_CALL_FIELDS = {"role", "content", "tool_calls", "function_call"}


def _first(fields: dict[str, Any], *names: str, default: Any = None) -> Any:
    for name in names:
        if name in fields:
            return fields[name]
    return default


def _call_id(fields: dict[str, Any]) -> Any:
    names = ("tool_use_id", "toolUseId", "toolCallId", "call_id", "id")
    return next(filter(None, map(fields.get, names)), None)


def _call(fields: dict[str, Any]) -> Event:
    inner = fields.get("function") or fields.get("custom") or fields
    args = _first(inner, "arguments", "input", "args")
    return Event("call", args, _call_id(fields), inner.get("toolName") or inner["name"])


def _bedrock_result(reply: dict[str, Any]) -> Event:
    blocks = reply.get("content") or []
    output = blocks[0]["json"] if len(blocks) == 1 and "json" in blocks[0] else None
    if output is None:
        output = text_in(blocks) if all("text" in block for block in blocks) else blocks
    return outcome(output, _call_id(reply), failed=reply.get("status") == "error")


def _unknown_calls(fields: dict[str, Any]) -> Iterator[Event]:
    for name, held in fields.items():
        if held and isinstance(held, dict | list) and name not in _CALL_FIELDS and _LIKE_A_CALL.search(name):
            yield from [Event("unread", f"a field `{name}`")] * (len(held) if isinstance(held, list) else 1)


def _part(part: Any, role: str) -> Iterator[Event]:
    """One typed part of a message, or one item of a Responses list."""
    if not isinstance(part, dict):
        if (text := text_in(part)) and role in ("user", "assistant"):
            yield Event("user" if role == "user" else "assistant", text)
        return
    kind = part.get("type")
    if kind in _CALLS:
        yield (call := _call(part))
        if kind == "mcp_call" and (part.get("error") or part.get("output") is not None):
            yield outcome(part.get("error") or part["output"], call.call_id, failed=bool(part.get("error")))
    elif kind and kind.endswith(_RESULTS):
        output = _first(part, "output", "response", "result", "content", default="")
        if kind == "tool-result" and isinstance(output, dict) and output.keys() == {"type", "value"}:  # the AI SDK's
            yield outcome(output["value"], _call_id(part), failed=output["type"].startswith("error"))
        else:
            yield outcome(output, _call_id(part), part.get("name"), bool(part.get("is_error")))
    elif kind in ("thinking", "reasoning"):
        if text := part.get("thinking") or text_in(part.get("summary") or part.get("content")):
            yield Event("thought", text)
    elif kind == "local_shell_call":
        yield Event("call", part.get("action"), _call_id(part), "local_shell")
    elif asked := part.get("function_call") or part.get("functionCall") or part.get("toolUse"):
        yield _call(asked)
    elif reply := part.get("function_response") or part.get("functionResponse"):
        yield outcome(reply.get("response"), reply.get("id"), reply.get("name"))
    elif reply := part.get("toolResult"):
        yield _bedrock_result(reply)
    elif text := text_in(part):
        if role in ("user", "assistant"):
            yield Event("user" if role == "user" else "assistant", text)
    elif kind and _LIKE_A_CALL.search(kind):
        yield Event("unread", f"a part of type `{kind}`")
    else:
        yield from _unknown_calls(part)


def _calls_as_content(content: Any) -> list[Event]:
    """Koog writes a message's calls as its text."""
    listed = (
        parsed(content) if isinstance(content, str) and content.startswith("[{") and '"function"' in content else None
    )
    if isinstance(listed, list) and all(
        isinstance(each, dict) and isinstance(call := each.get("function"), dict) and "arguments" in call
        for each in listed
    ):
        return list(map(_call, listed))
    return []


def _tagged(text: str, role: str) -> Iterator[Event]:
    """ShareGPT keeps calls and results inside the text."""
    yield from _part(_TAGGED.sub("", text).strip(), role)
    for tag, inside in _TAGGED.findall(text):
        fields = parsed(inside.strip())
        if tag == "think":
            yield from [Event("thought", fields)] if isinstance(fields, str) and fields else ()
        elif tag == "tool_call":
            yield _call(fields)
        else:
            yield (
                outcome(fields["content"], None, fields.get("name"))
                if isinstance(fields, dict) and "content" in fields
                else outcome(fields)
            )


def is_message(record: Any) -> bool:
    return isinstance(record, dict) and "role" in plain_message(record)


def events_in(message: dict[str, Any]) -> Iterator[Event]:
    message = plain_message(message)
    named = str(message.get("role") or message.get("from") or "").lower()
    role, content = _ROLES.get(named, named), message.get("content", message.get("parts"))
    if not role:
        yield from _part(message, "")
    elif "from" in message and role != "system":
        yield from _tagged(message["value"], role)
    elif role != "user" and (calls := _calls_as_content(content)):
        yield from calls
    elif role == "tool" and "parts" not in message:
        yield from _tool_results(message, content)
    else:
        parts = [event for part in (content if isinstance(content, list) else [content]) for event in _part(part, role)]
        texts = [event.value for event in parts if event.kind == "user"]
        yield from (event for event in parts if event.kind != "user")
        yield from [Event("user", "\n".join(texts))] if texts else ()
        if role != "user":
            in_parts = {event.call_id for event in parts if event.kind == "call" and event.call_id}
            yield from (call for call in _calls_beside(message) if call.call_id not in in_parts)


def _tool_results(message: dict[str, Any], content: Any) -> Iterator[Event]:
    match content:
        case {"type": "function", "function": {"name": _}}:
            pass  # Langfuse lists the tools on offer as messages
        case [{"type": "tool-result"}, *_]:
            yield from (event for part in content for event in _part(part, "tool"))
        case _:
            yield outcome(
                message if message.get("artifact") and "tool_call_id" in message else content,
                message.get("tool_call_id") or message.get("toolCallId"),
                message.get("name") or message.get("tool_name"),
                message.get("status") == "error" or bool(message.get("isError") or message.get("tool_call_error")),
            )


def _calls_beside(message: dict[str, Any]) -> Iterator[Event]:
    """Those that a message has outside its content. LangChain may have them only as the provider wrote them."""
    for fields in (message, message.get("additional_kwargs") or {}):
        if calls := parsed(fields.get("tool_calls")) or list(filter(None, [fields.get("function_call")])):
            yield from map(_call, calls)
            return
    if not message.keys() <= _CALL_FIELDS:
        yield from _unknown_calls(message)


def messages_in(value: Any, role: str | None = None) -> list[dict[str, Any]]:
    """The messages of a list, a request, a response or a graph's state. Bare text is a message from `role`."""
    if isinstance(value, dict) and ("role" in value or "from" in value):
        return [value]
    match held := parsed(value):
        case str():
            return [{"role": role, "content": held}] if role else []
        case ["user" | "human" | "assistant" | "ai" | "system" as speaker, str(text)]:
            return [{"role": speaker, "content": text}]
        case list():
            return [found for each in held if isinstance(each, dict | list) for found in messages_in(each)]
        case {"role": _}:
            return [held]
        case {"choices": [reply, *_]} | {"candidates": [reply, *_]}:
            return messages_in(reply)
        case {"type": str(kind)} if not kind.startswith("ChatGeneration"):
            return [held]
        case dict():
            inside = (messages_in(held[name], role) for name in _HOLDERS if held.get(name))
            return next(filter(None, inside), [held])
    return []


def all_events(messages: Any, role: str = "user") -> list[Event]:
    events: list[Event] = []
    for message in messages_in(messages, role):
        time = next(filter(None, map(message.get, _TIMES)), None)
        events += (event._replace(time=time) for event in events_in(message)) if time else events_in(message)
    return events


@dataclass(frozen=True)
class Log:
    events: list[Event]
    id: str | None
    time: Any
    scores: list[Score]
    attributes: dict[str, Any]
    tools: list[Any]
    reply: str | None = None
    """The id of its response, by which a later request may continue it."""
    follows: str | None = None

    def case(self, scales: Scales | None = None) -> Transcript:
        verdict = verdict_in(self.scores, scales := scales or Scales())
        read = [repr(event) for event in self.events if event.kind != "unread"]
        content = [read, self.attributes, str(self.time), verdict and verdict.value]
        case = case_of(self.id or f"{UNNAMED}{digest(content)[:16]}", self.events, self.time, self.attributes)
        if call_id := next((event.call_id for event in self.events if event.kind == "call"), None):
            case.runs[0].first_call = digest(call_id)[:12]
        return judged(case, self.scores, scales)


def same_origin(earlier: dict[str, Any], later: dict[str, Any]) -> bool:
    """Two people may open with the same words, so the attributes that say whose log it is must agree too."""
    names = (name for name in earlier if _ORIGIN.search(name) and not _MEASURE.search(name))
    return all(later.get(name) == earlier[name] for name in names)


def _opened(record: dict[str, Any]) -> dict[str, Any]:
    """With its messages where other logs have them."""
    match record:
        case {"input": {"inputBodyJson": dict(request)}}:  # Bedrock's invocation log
            return record | {"request": request, "response": (record.get("output") or {}).get("outputBodyJson")}
        case {"events": [{"author": _}, *_] as events}:  # an ADK session
            said = (each["content"] | {"timestamp": each.get("timestamp")} for each in events if each.get("content"))
            return record | {"messages": list(said)}
        case {"values": {"messages": list(messages)}}:  # a LangGraph thread
            return record | {"messages": messages}
    return record


def read_log(record: dict[str, Any]) -> Log | None:
    """None if the record is no message log."""
    record = _opened(record)
    request = next((held for name in _REQUESTS if isinstance(held := record.get(name), dict)), record)
    response = held if isinstance(held := record.get("response"), dict) else record
    response = response.get("body") or response if response is not record else record
    sent = next((request[name] for name in _LISTS if isinstance(request.get(name), list)), None)
    replies = [choice.get("message") for choice in response.get("choices", [])[:1]] or response.get("output")
    if isinstance(replies, dict) or "candidates" in response:  # Bedrock's and Gemini's
        replies = list(filter(is_message, messages_in(replies or response)))
    replies = (
        replies if isinstance(replies, list) else [response] if response is not record and response.get("role") else []
    )
    if sent is None and not replies and not (isinstance(request.get("input"), str) and "model" in request):
        return None
    attributes = (
        scalars(record, (*_TIMES, "input")) | scalars(request.get("metadata")) | scalars(record.get("metadata"))
    )
    ids = (str(attributes[name]) for name in _IDS if name in attributes)
    return Log(
        all_events(sent if sent is not None else request.get("input") or []) + all_events(replies),
        next((each for each in ids if not _OF_ONE_REPLY.match(each)), None),
        next((holder[name] for holder in (record, response) for name in _TIMES if holder.get(name)), None),
        fields_as_scores(record, is_call=bool(replies)),
        attributes,
        tools if isinstance(tools := request.get("tools"), list) else [],
        str(response["id"]) if "id" in response and isinstance(response.get("output"), list) else None,
        request.get("previous_response_id") or response.get("previous_response_id"),
    )
