"""ATV's round for a model that calls tools natively. It still concludes, or hands over, in JSON."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic_core import to_json

from agent.model import quiet_imports
from agent.signatures import Think
from skill_store.tools.actions import Action

quiet_imports()

import dspy  # noqa: E402
import litellm  # noqa: E402

MAX_TOOLS = 128
NOTES = "round_notes"
"""An argument added to each tool, since a native call seldom comes with words. It never reaches the tool."""
_NOTED = {"thought": "string", "assumptions": "string", "missing": "string", "confidence": "number"}
_NOTES_SCHEMA = {
    "type": "object",
    "properties": {
        name: {"type": kind, "description": Think.output_fields[name].json_schema_extra["desc"]}
        for name, kind in _NOTED.items()
    },
    "required": ["thought", "confidence"],
}

ThinkOrCall = (
    Think.delete("tools")
    .append("tools", dspy.InputField(), list[dspy.Tool])
    .append("tool_calls", dspy.OutputField(), dspy.ToolCalls)
    .with_instructions(f"{Think.instructions}\nCall a tool natively. Reply in JSON only to conclude or hand over.")
)


class _Offered(dspy.Tool):  # type: ignore[misc]
    """DSPy's own would drop the schema's definitions, and require every argument that has no default."""

    parameters: dict[str, Any] = {}

    def as_function_tool(self) -> Any:
        return dspy.lm15.FunctionTool(name=self.name, description=self.desc, parameters=self.parameters)


def known_to_work(model: str) -> bool:
    return bool(litellm.supports_function_calling(model))


def can_offer(actions: Sequence[Action]) -> bool:
    """Whether they are within the limits that providers set."""
    return 0 < len(actions) <= MAX_TOOLS and all(
        re.fullmatch(r"[A-Za-z0-9_-]{1,64}", action.tool) and NOTES not in action.inputs for action in actions
    )


def offer(actions: Sequence[Action]) -> dict[str, Any]:
    """The input of ThinkOrCall that takes the place of Think's `tools`."""
    tools = []
    for action in actions:
        approval = "" if action.effect == "read" else " It may need a person's approval."
        tool = _Offered(lambda: None, action.tool, (action.guidance[:600] or action.tool) + approval)
        parameters = action.input_schema | {
            "type": "object",
            "properties": {NOTES: _NOTES_SCHEMA, **action.inputs},
            "required": list(dict.fromkeys([NOTES, *action.input_schema.get("required", action.required_inputs)])),
        }
        tool.parameters = json.loads(to_json(parameters))  # DSPy takes only plain JSON types, and YAML has others
        tools.append(tool)
    return {"tools": tools}


def as_thought(reply: Any) -> Any:
    """The reply as Think would give it. A round makes one call, so of several only the first counts."""
    if not (reply.tool_calls and reply.tool_calls.tool_calls):
        return reply
    call = reply.tool_calls.tool_calls[0]
    args = dict(call.args)
    notes = args.pop(NOTES, None)
    notes = notes if isinstance(notes, dict) else {}
    for name in ("thought", "assumptions", "missing"):
        reply[name] = str(notes.get(name) or reply[name])
    with suppress(KeyError, TypeError, ValueError):
        reply["confidence"] = float(notes["confidence"])
    reply["action"], reply["tool"], reply["arguments"] = "call", call.name, json.dumps(args)
    return reply
