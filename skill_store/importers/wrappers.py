"""Taking off what frameworks put around a call's arguments and its result.

A skill is learned from stored calls and then makes them live, so those must be what the tool itself takes and gives.
"""

import ast
import json
import warnings
from collections.abc import Sequence
from typing import Any

from skill_store.importers.langchain import plain_message
from skill_store.tools.calls import mcp_output, parsed

TEXT_PARTS = ("text", "input_text", "output_text")
MAX_LITERAL = 100_000
"""In characters. Python's parser takes far more memory than the text does."""
_MCP_FIELDS = {
    "content",
    "isError",
    "is_error",
    "structuredContent",
    "structured_content",
    "resultType",
    "result_type",
    "_meta",
    "meta",
}


def text_in(content: Any) -> str:
    """The text of a message's content: a string, or a list of typed parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_in, content)))
    if isinstance(content, dict):
        is_text = content.get("type", "text") in (*TEXT_PARTS, "summary_text")
        return text_in(content.get("text") or content.get("content")) if is_text else ""
    return content if isinstance(content, str) else ""


def _literal(value: Any) -> Any:
    """JSON, or a dictionary as Python prints it. Nothing in it is run."""
    value = parsed(value)
    if not (isinstance(value, str) and value.startswith("{") and len(value) <= MAX_LITERAL):
        return value
    try:
        with warnings.catch_warnings(action="ignore"):
            return json.loads(json.dumps(ast.literal_eval(value)))
    except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
        return value


def bare_arguments(value: Any, tool: str, parameters: Sequence[str]) -> Any:
    """A tool span's input as arguments by name. Where their names are not to be had, it is no dictionary."""
    match value := _literal(value):
        case {"args": list(positional), "kwargs": dict(named)}:  # smolagents, and Traceloop's decorators
            if len(positional) == 1 and isinstance(whole := positional[0], dict) and whole.keys() <= set(parameters):
                return whole | named
            if len(positional) > len(parameters):
                return [*positional, named] if named else positional
            return dict(zip(parameters, positional, strict=False)) | named
        case {"input_str": text}:  # Traceloop's LangChain instrumentor
            return bare_arguments(value.get("inputs") or text, tool, parameters)
        case {"type": "tool_call", "args": dict(named)}:
            return named
        case {"tool_name": name, "arguments": dict(named)} | {"name": name, "arguments": dict(named)} if name == tool:
            return named  # an MCP request
        case str() if value and len(parameters) == 1:
            return {parameters[0]: value}
    return value


def tool_message(value: Any) -> dict[str, Any] | None:
    """LangChain's ToolMessage, if that is what a result is."""
    message = plain_message(value) if isinstance(value, dict) else {}
    return message if {"tool_call_id", "content"} <= message.keys() and message.get("role") == "tool" else None


def bare_result(value: Any) -> tuple[Any, bool]:
    """A tool's result as a live call gives it, and whether the wrapping says that it failed."""
    value, failed = parsed(value), False
    if message := tool_message(value):
        value, failed = parsed(message["content"]), message.get("status") == "error"
        artifact = message.get("artifact")  # where LangChain's MCP adapter keeps a structured result
        if isinstance(artifact, dict) and artifact.get("structured_content") is not None and not failed:
            return mcp_output(text_in(message["content"]), artifact["structured_content"]), False
    if isinstance(value, dict) and isinstance(value.get("content"), list) and value.keys() <= _MCP_FIELDS:
        failed = failed or bool(value.get("isError") or value.get("is_error"))
        structured = value.get("structuredContent", value.get("structured_content"))
        if structured is not None and not failed:
            return mcp_output(text_in(value["content"]), structured), False
        value = value["content"]
    if (
        isinstance(value, list)
        and value
        and all(isinstance(part, dict) and part.get("type") in TEXT_PARTS for part in value)
    ):
        value = parsed(text_in(value))
    return value, failed
