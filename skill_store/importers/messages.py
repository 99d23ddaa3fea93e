"""Message logs: OpenAI chat and Responses, Anthropic, Hermes (sessions and ShareGPT), and GenAI's message parts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from skill_store.cases.model import digest
from skill_store.importers.events import Event, Transcript, case_of, outcome, scalars, text_in
from skill_store.importers.scores import Scales, Score, fields_as_scores, judged, verdict_in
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
_ROLES = {"human": "user", "gpt": "assistant", "model": "assistant", "ai": "assistant", "function": "tool"}
_TAGGED = re.compile(r"<(tool_call|tool_response|think)>(.*?)</\1>", re.DOTALL)


def _call(fields: dict[str, Any]) -> Event:
    inner = fields.get("function") or fields.get("custom") or fields
    args = next((inner[name] for name in ("arguments", "input", "args") if name in inner), None)
    return Event("call", args, fields.get("call_id") or fields.get("id"), inner["name"])


def _part(part: Any, role: str) -> Iterator[Event]:
    """One typed part of a message, or one item of a Responses list."""
    kind = part.get("type") if isinstance(part, dict) else None
    if kind in (
        "tool_use",
        "server_tool_use",
        "mcp_tool_use",
        "tool_call",
        "function_call",
        "custom_tool_call",
        "mcp_call",
    ):
        yield (call := _call(part))
        if kind == "mcp_call" and (part.get("error") or part.get("output") is not None):
            yield outcome(part.get("error") or part["output"], call.call_id, failed=bool(part.get("error")))
    elif kind and kind.endswith(("tool_result", "tool_call_response", "_call_output")):
        output = next((part[name] for name in ("output", "response", "result", "content") if name in part), "")
        yield outcome(
            output,
            part.get("tool_use_id") or part.get("call_id") or part.get("id"),
            part.get("name"),
            bool(part.get("is_error")),
        )
    elif kind in ("thinking", "reasoning"):
        if text := part.get("thinking") or text_in(part.get("summary") or part.get("content")):
            yield Event("thought", text)
    elif isinstance(part, dict) and (call_fields := part.get("function_call") or part.get("functionCall")):
        yield _call(call_fields)
    elif isinstance(part, dict) and (reply := part.get("function_response") or part.get("functionResponse")):
        yield outcome(reply.get("response"), reply.get("id"), reply.get("name"))
    elif (text := text_in(part)) and role in ("user", "assistant"):
        yield Event("user" if role == "user" else "assistant", text)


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


def events_in(message: dict[str, Any]) -> Iterator[Event]:
    named = str(message.get("role") or message.get("from") or "").lower()
    role, content = _ROLES.get(named, named), message.get("content", message.get("parts"))
    if not role:
        yield from _part(message, "")
    elif "from" in message and role != "system":
        yield from _tagged(message["value"], role)
    elif role == "tool" and "parts" not in message:
        yield outcome(
            content,
            message.get("tool_call_id"),
            message.get("name") or message.get("tool_name"),
            message.get("status") == "error",
        )
    else:
        parts = [event for part in (content if isinstance(content, list) else [content]) for event in _part(part, role)]
        texts = [event.value for event in parts if event.kind == "user"]
        yield from (event for event in parts if event.kind != "user")
        yield from [Event("user", "\n".join(texts))] if texts else ()
        yield from map(_call, parsed(message.get("tool_calls")) or filter(None, [message.get("function_call")]))


def all_events(messages: Any) -> list[Event]:
    messages = parsed(messages)
    listed = (
        [{"role": "user", "content": messages}]
        if isinstance(messages, str)
        else messages
        if isinstance(messages, list)
        else [messages]
    )
    stamped = (
        (each, next((each[name] for name in _TIMES if each.get(name)), None))
        for each in listed
        if isinstance(each, dict)
    )
    return [replace(event, time=time) if time else event for each, time in stamped for event in events_in(each)]


@dataclass(frozen=True)
class Log:
    events: list[Event]
    id: str | None
    time: Any
    scores: list[Score]
    attributes: dict[str, Any]
    tools: list[Any]

    def case(self, scales: Scales | None = None) -> Transcript:
        verdict = verdict_in(self.scores, scales := scales or Scales())
        content = [[repr(event) for event in self.events], self.attributes, str(self.time), verdict and verdict.value]
        case = case_of(self.id or f"{UNNAMED}{digest(content)[:16]}", self.events, self.time, self.attributes)
        if call_id := next((event.call_id for event in self.events if event.kind == "call"), None):
            case.runs[0].first_call = digest(call_id)[:12]
        return judged(case, self.scores, scales)


def same_origin(earlier: dict[str, Any], later: dict[str, Any]) -> bool:
    """Two people may open with the same words, so the attributes that say whose log it is must agree too."""
    names = (name for name in earlier if _ORIGIN.search(name) and not _MEASURE.search(name))
    return all(later.get(name) == earlier[name] for name in names)


def read_log(record: dict[str, Any]) -> Log | None:
    """None if the record is no message log."""
    request = next((held for name in _REQUESTS if isinstance(held := record.get(name), dict)), record)
    response = held if isinstance(held := record.get("response"), dict) else record
    response = response.get("body") or response if response is not record else record
    sent = next((request[name] for name in _LISTS if isinstance(request.get(name), list)), None)
    replies = [choice.get("message") for choice in response.get("choices", [])[:1]] or response.get("output")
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
    )
