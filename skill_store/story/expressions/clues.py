"""Evidence: a line or a field of an output, as it is shown and as it is found again."""

import json
import re
from dataclasses import dataclass
from typing import Any

from skill_store.story import views

MAX_LINE = 300


@dataclass(frozen=True)
class Clue:
    source: str
    """The variable that it was read from."""
    text: str
    pattern: str | None = None
    """A regular expression for the lines of that output to mark."""


def clip(line: str, around: str = "") -> str:
    line = " ".join(line.split())
    start = max(0, min(line.find(" ".join(around.split())) - MAX_LINE // 3, len(line) - MAX_LINE))
    return "…" * bool(start) + line[start : start + MAX_LINE] + "…" * (len(line) > start + MAX_LINE)


def shown(value: Any) -> str:
    return clip(json.dumps(views.as_json(value), ensure_ascii=False, sort_keys=True))


def line_of(match: re.Match[str]) -> str:
    text = match.string
    return clip(text[text.rfind("\n", 0, match.start()) + 1 :].partition("\n")[0], match[0])


def field_pattern(path: str) -> str:
    """For the line that gives a field, in JSON, YAML or a file of settings."""
    return rf'^[\s"-]*{re.escape(path.rpartition(".")[2])}"? ?[:=]'
