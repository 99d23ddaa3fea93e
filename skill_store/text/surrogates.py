"""Text that was cut in the middle of an emoji holds half a character, which UTF-8 cannot store. It becomes U+FFFD."""

import re
from typing import Any

from pydantic_core import from_json

_ESCAPE = re.compile(rb"(?i)\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)|\\.")


def mended(value: Any) -> Any:
    if isinstance(value, dict):
        return {mended(key): mended(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(mended, value))
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace") if isinstance(value, str) else value


def read_json(data: bytes) -> Any:
    """JSON allows the escape of a half, and JavaScript writes it. Raises ValueError."""
    try:
        return from_json(data)
    except ValueError:
        if not re.search(rb"\\u[dD]", data):
            raise
        return from_json(_ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], data))
