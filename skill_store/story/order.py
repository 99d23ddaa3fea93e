"""One order for a map's keys. CEL's own differs from process to process, and so would a replay and a night."""

import re
from functools import partial
from typing import Any

from skill_store.story.syntax import STRING

_TOKEN = re.compile(rf"(?P<loop>\.\s*(?:map|filter)\s*\()|(?P<operand>{STRING}|(?!in\b)\w+|\.)|(?P<comment>//.*)|in|\S")
NESTING = (dict, list)
sorted_keys = partial(sorted, key=str)


def in_order(value: Any) -> Any:
    """The value with the keys of each map in it sorted."""
    if isinstance(value, list):
        return [in_order(held) if isinstance(held, NESTING) else held for held in value]
    return {key: in_order(held) if isinstance(held := value[key], NESTING) else held for key in sorted_keys(value)}


def with_ordered_loops(text: str) -> str:
    """A valid expression, with each `map` and `filter` over a map made to go through `_sorted_keys` of it."""
    inserts: list[tuple[int, str]] = []
    starts: list[int | None] = [None]  # for each open bracket, where the operand that is being read began
    for token in _TOKEN.finditer(text):
        if token.lastgroup == "loop":
            inserts.append((starts[-1] or 0, "[dyn("))
            inserts.append((token.start(), ")].map(_all, type(_all) == map ? dyn(_sorted_keys(_all)) : _all)[0]"))
        if token[0] in ")]}":
            starts.pop()
        elif not token.lastgroup and token[0] not in "([{":
            starts[-1] = None
        elif starts[-1] is None and token.lastgroup != "comment":
            starts[-1] = token.start()
        if token.lastgroup == "loop" or token[0] in "([{":
            starts.append(None)
    for place, insert in sorted(inserts, reverse=True):
        text = text[:place] + insert + text[place:]
    return text
