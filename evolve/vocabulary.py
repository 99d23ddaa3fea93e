"""What the learner knows of language: which words raise an alarm, which carry nothing, and what an id looks like."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from evolve.prune import Solved
from skill_store.story.views import leaves, table

TOKEN = re.compile(r"[A-Za-z0-9_](?:[A-Za-z0-9_.@+-]*[A-Za-z0-9_])?")
NAMING = re.compile(r"(?:^|\.)(?:NAME|ID|名称)$")
"""The heading of a table's column of names."""
_CODE = re.compile(r"[A-Z][A-Z_]*[-_]?\d{3,5}|[A-Za-z]{1,4}\d{1,2}")
_UNIVERSAL = 0.8


def is_code(token: str) -> bool:
    """Such as E1042 or v2: it has digits, and names a kind of thing."""
    return bool(_CODE.fullmatch(token))


def _row_names(output: Any) -> list[str]:
    with suppress(ValueError):
        return [cell for row in table(output) for name, cell in row.items() if NAMING.search(name)]
    return []


class Identifiers:
    """The values that name one particular thing. None may stand in a skill."""

    def __init__(self, cases: Sequence[Solved]) -> None:
        self.names = {name for each in cases for name in each.recording.case.pseudonyms}
        self._checked: dict[str, bool] = {}
        concluded: dict[tuple[str, str], list[set[str]]] = defaultdict(list)
        passed: Counter[tuple[str, str, str]] = Counter()
        slots: Counter[tuple[str, str]] = Counter()
        for each in cases:
            for name, value in each.truth.items():
                if name != "cause" and isinstance(value, str):
                    concluded[each.cause, name].append(set(TOKEN.findall(value)[-1:]))
            args = {(made.call.tool, name, str(value)) for made in each.made for name, value in made.call.args.items()}
            passed.update(args)
            slots.update({arg[:2] for arg in args})
            tokens = {token for *_, value in args for token in (value, *TOKEN.findall(value))}
            self.names |= tokens & {str(value) for _, value in leaves(each.recording.case.inputs)}
        for values in concluded.values():  # what a cause concerns is a name if it differs from case to case
            counts = Counter(token for tokens in values for token in tokens)
            if counts and max(counts.values()) <= 0.7 * len(values):
                self.names |= set(counts)
        self.names |= {
            token for *_, value in passed for token in TOKEN.findall(value) if is_code(token) and len(token) > 4
        }
        # Where an argument takes ids, one that happens to have no digit is an id too.
        taken: dict[tuple[str, str], list[str]] = defaultdict(list)
        for tool, name, value in passed:
            taken[tool, name] += [value] * bool(TOKEN.fullmatch(value))
        for seen in taken.values():
            if len(seen) >= 5 and sum(len(value) > 4 and any(map(str.isdigit, value)) for value in seen) > 0.7 * len(
                seen
            ):
                self.names.update(value for value in seen if not value.islower() or any(map(str.isdigit, value)))
        self.names = {name for name in self.names if len(name) > 1 and not (name.isdigit() and len(name) < 5)}
        self.listed = {name for each in cases for made in each.made for name in _row_names(made.output)}
        """The names of rows in tables. They are no evidence, though a call may always be about the same one."""
        self._settings = {
            token
            for (tool, name, value), count in passed.items()
            if count >= max(3, _UNIVERSAL * slots[tool, name]) and not re.search(r"\d{4}-\d\d|\d{6}", value)
            for token in TOKEN.findall(value)
            if len(token) < 12
        }

    def has_name(self, token: str) -> bool:
        """Whether the token is a name, or is built on one, as `cart-volume` is on `cart`."""
        if token not in self._checked:
            edges = [match.start() for match in re.finditer(r"[._@-]", token[:200])]
            spans = ((start + 1, stop) for start in (-1, *edges) for stop in (*edges, len(token)))
            self._checked[token] = any(token[start:stop] in self.names for start, stop in spans)
        return self._checked[token]

    def __contains__(self, token: str) -> bool:
        if self.has_name(token):
            return True
        return len(token) > 4 and any(map(str.isdigit, token)) and token not in self._settings and not is_code(token)

    def within(self, text: str) -> bool:
        return text in self.names or any(token in self for token in TOKEN.findall(text))

    def in_path(self, expression: str) -> bool:
        """Whether a key on the way to a field is an identifier, as in a map from ids to records."""
        return any(key in self for key in re.split(r'[.\[\]"()]+', expression)[1:])
