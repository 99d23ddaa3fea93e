"""LangChain's messages, which it saves in three ways, as the plain messages that other logs have."""

from typing import Any

_ROLES = {"human": "user", "ai": "assistant", "tool": "tool", "function": "tool", "system": "system"}


def plain_message(message: dict[str, Any]) -> dict[str, Any]:
    """With a `role` and its fields beside it. Anything that is no LangChain message is given back as it is."""
    if "role" in message or not isinstance(kind := message.get("type"), str):
        return message
    fields = message
    if kind == "constructor" and isinstance(path := message.get("id"), list) and path:  # from `dumps`
        kind, fields = str(path[-1]), message.get("kwargs") or {}
    elif isinstance(message.get("data"), dict):  # from `messages_to_dict`
        fields = message["data"]
    role = _ROLES.get(kind.lower().removesuffix("chunk").removesuffix("message"))
    return fields | {"role": role} if role and isinstance(fields, dict) and "content" in fields else message
