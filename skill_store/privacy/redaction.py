"""Putting keyed pseudonyms in place of what was found, and the real values back.

Under one key a value always gets the same pseudonym, so a token that one call returns still matches the next call's
argument. A distinctive value is hidden wherever the case repeats it. A common word or a small number is hidden only
where it was found: elsewhere it is evidence.
"""

import calendar
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from skill_store.privacy.doubt import Doubt
from skill_store.privacy.environment import secrets_for, variables_in, with_secrets
from skill_store.privacy.finding.finder import Findings, finder_for
from skill_store.privacy.finding.rule import Kind, Span, merged, outside
from skill_store.privacy.finding.values import is_ordinary
from skill_store.privacy.pseudonyms import SHORT, Words, candidates, like
from skill_store.settings import RedactionSettings
from skill_store.text.surrogates import mended
from skill_store.tools.calls import Call, parsed
from skill_store.tools.guard import Refused

_COMMON = re.compile(r"[a-z]{1,14}|[A-Z]{1,14}|[\d.,-]{1,7}|[a-z_-]{1,9}|[ -~]{1,5}")
_NAME_WORD = re.compile(r"[^\W\d_]{2,}")
_CALENDAR = frozenset([*calendar.month_name, *calendar.month_abbr, *calendar.day_name, *calendar.day_abbr])
_UNMISTAKABLE = 12


def is_distinctive(value: str) -> bool:
    """Whether the same characters elsewhere in a case are the same thing."""
    if value.isalpha() and value.istitle():
        return value not in _CALENDAR and not is_ordinary(value)
    return len(value) > 1 and not _COMMON.fullmatch(value)


def _spellings(name: str) -> set[str]:
    """The other ways in which free text may write a person's name."""
    words = [word for word in _NAME_WORD.findall(name) if is_distinctive(word.title())]
    whole = {name, name.lower(), name.upper()} if " " in name else set()
    longer = [word for word in words if len(word) > 3]
    return {*whole, *map(str.title, words), *longer, *map(str.upper, longer)}


def _is_whole_word(text: str, start: int, end: int) -> bool:
    before = "" if text[start - 2 : start] in ("\\n", "\\t") else text[start - 1 : start]
    return not any(side.isascii() and side.isalnum() for side in (before, text[end : end + 1]))


class Redactor:
    """Redacts the values of one case, and can restore them for as long as it lives."""

    def __init__(self, key: bytes, settings: RedactionSettings, pseudonyms: Iterable[str] = ()) -> None:
        self._key, self._finder = key, finder_for(settings)
        self.pseudonyms = set(pseudonyms)
        self.real: dict[str, str] = {}
        """The real value behind each pseudonym that was made here."""
        self._made: dict[str, str] = {}
        self._everywhere: dict[str, Kind] = {}
        """The values to hide wherever they stand."""
        self._withheld: dict[str, str] = {}
        """Secrets from the environment. Where a tool repeats one, its variable stands there, and is never restored."""

    def redact(self, value: Any) -> Any:
        if self._withheld:
            value = Words(self._withheld).replaced(value, self._withheld)
        try:
            found = self._finder.find(value)
        except UnicodeEncodeError:
            found = self._finder.find(value := mended(value))
        if not found and not self.real:
            return value
        self._adopt()
        standing = Words(name for name in self.pseudonyms if len(name) >= SHORT)
        found.drop(standing.places)
        for held, kind in sorted(set(found), key=lambda pair: (pair[0], pair[1].value)):
            if held not in self.pseudonyms:
                self._learn(held, kind)
        return self._rewritten(value, found, standing)

    def redact_output(self, output: Any) -> Any:
        """JSON that arrived as text is parsed first, so that its field names count."""
        return self.redact(parsed(output))

    def restore(self, value: Any) -> Any:
        return Words(self.real).replaced(value, self.real) if self.real else value

    def for_tool(self, call: Call, from_environment: bool) -> Call:
        """The call with its real values. Raises Refused."""
        if self.has_lost(call.args):
            raise Refused("an argument is redacted, and its real value was not kept; read or give it again")
        if not from_environment and variables_in(call.args):
            raise Refused("only a skill may take a secret from the environment")
        secrets = secrets_for(call)
        self._withheld |= {value: variable for variable, value in secrets.items() if is_distinctive(value)}
        return with_secrets(Call(call.tool, self.restore(call.args)), secrets)

    def has_lost(self, value: Any) -> bool:
        """Whether it holds a pseudonym of an earlier run, whose real value was not kept."""
        lost = self.pseudonyms - self.real.keys()
        return bool(lost and Words(lost).within(value))

    @property
    def doubt(self) -> Doubt:
        return Doubt(self.pseudonyms, self.real)

    def _adopt(self) -> None:
        """Take in what was added to `real` from outside, as a paused case's values are."""
        if len(self._made) < len(self.real):
            for pseudonym, held in self.real.items():
                if held not in self._made and is_distinctive(held):
                    self._everywhere[held] = Kind.TOKEN
                self._made[held] = pseudonym

    def _learn(self, value: str, kind: Kind) -> None:
        if kind is Kind.PERSON:
            self._everywhere |= dict.fromkeys(_spellings(value), kind)
        elif is_distinctive(value):
            self._everywhere.setdefault(value, kind)

    def _pseudonym(self, value: str, kind: Kind) -> str:
        if value not in self._made:
            free = (
                name
                for name in candidates(self._key, value, kind)
                if name != value and name not in self.real and name not in self._everywhere
            )
            self._made[value] = pseudonym = next(free)
            self.real[pseudonym] = value
            self.pseudonyms.add(pseudonym)
        return self._made[value]

    def _hidden(self, value: str, kind: Kind) -> str:
        if kind is Kind.PERSON:  # word by word, so that a first name alone still matches
            return _NAME_WORD.sub(lambda word: self._pseudonym(word[0], kind), value)
        return self._pseudonym(value, kind)

    def _rewritten(self, value: Any, found: Findings, standing: Words) -> Any:
        everywhere = Words(self._everywhere)

        def hidden(text: str, in_field: Iterable[Span] = ()) -> str:
            spans = [*in_field, *found.in_texts.get(text, ())]
            for start, end in everywhere.places(text):
                if end - start >= _UNMISTAKABLE or _is_whole_word(text, start, end):
                    spans.append(Span(start, end, self._everywhere[text[start:end]]))
            if not spans:
                return text
            pieces, done = list[str](), 0
            for start, end, kind in merged(outside(spans, standing.places(text))):
                if text[start:end] not in self.pseudonyms:
                    pieces += text[done:start], self._hidden(text[start:end], kind)
                    done = end
            return "".join([*pieces, text[done:]])

        texts = {text: new for text in sorted(found.texts) if (new := hidden(text)) != text}
        # A key is hidden only where it is data, such as an address: a person's name must not rename fields.
        keys = {text: new for text, new in texts.items() if not text.replace("_", "").isalpha()}
        fields: dict[int, dict[Any, str]] = defaultdict(dict)
        for (holder, place), (text, spans) in found.in_fields.items():
            fields[holder][place] = hidden(text, spans)

        def visit(item: Any) -> Any:
            if isinstance(item, str):
                return texts.get(item, item)
            if isinstance(item, dict):
                copy: Any = {keys.get(key, key): visit(held) for key, held in item.items()}
            elif isinstance(item, list):
                copy = list(map(visit, item))
            else:
                return like(item, hidden(str(item))) if type(item) is int and str(item) in self._everywhere else item
            for place, text in fields.get(id(item), {}).items():
                copy[keys.get(place, place)] = like(item[place], text)
            return copy

        return visit(value)
