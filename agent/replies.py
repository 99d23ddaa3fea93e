"""Reading a model's JSON by what it means, where DSPy would insist on the letter."""

import json
from typing import Any

from agent.model import quiet_imports

quiet_imports()

import dspy  # noqa: E402
import json_repair  # noqa: E402


class Replies(dspy.JSONAdapter):  # type: ignore[misc]
    """DSPy alone turns an object given for text into Python's spelling of it, and a null into the word None."""

    def parse(self, signature: Any, completion: str) -> Any:
        reply = json_repair.loads(completion)
        if isinstance(reply, list):  # the words around the object had brackets, or the model went on to a second one
            reply = next((part for part in reply if isinstance(part, dict)), None)
        if not isinstance(reply, dict):
            return super().parse(signature, completion)
        fields = {}
        for name, field in signature.output_fields.items():
            value = reply.get(name)
            if name not in reply or (value in (None, "") and not field.is_required()):
                continue
            if field.annotation is str and not isinstance(value, str):
                value = "" if value is None else json.dumps(value, ensure_ascii=False)
            elif field.annotation == list[int] and isinstance(value, int):
                value = [value]
            fields[name] = value
        return super().parse(signature, json.dumps(fields))
