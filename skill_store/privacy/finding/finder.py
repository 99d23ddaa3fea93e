"""Applying every rule to a value, at the cost of one pass of RE2 over its text where nothing is to be found."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any

import re2

from skill_store.errors import SkillwayError
from skill_store.privacy.finding import assignments, commands, personal, prose, tables, tokens, urls
from skill_store.privacy.finding.fields import COMMANDS, Fields
from skill_store.privacy.finding.names import naming
from skill_store.privacy.finding.rule import Kind, Rule, Span, outside
from skill_store.privacy.finding.values import within
from skill_store.settings import RedactionSettings

MAX_DEPTH = 190
"""All that is stored is redacted first, and JSON that is nested past 200 could not be read back."""
_REMEMBERED_LINE = 500
_VERSION = ("version", "Version", "VERSION")
_DOTTED = re.compile(r"\d+(?:\.\d+){3}")


@dataclass
class Findings:
    texts: list[str] = field(default_factory=list)
    """Every text and key of the value, once."""
    in_texts: dict[str, list[Span]] = field(default_factory=lambda: defaultdict(list))
    """What a text gives away by itself, wherever it stands."""
    in_fields: dict[tuple[int, Any], tuple[str, list[Span]]] = field(default_factory=dict)
    """What its place gives away, by the `id` of its map or list and its key there."""

    def __iter__(self) -> Iterator[tuple[str, Kind]]:
        for text, spans in (*self.in_texts.items(), *self.in_fields.values()):
            yield from ((text[span.start : span.end], span.kind) for span in spans)

    def drop(self, covered: Callable[[str], list[tuple[int, int]]]) -> None:
        """Forget what overlaps these places of its text."""
        for text, spans in (*self.in_texts.items(), *self.in_fields.values()):
            spans[:] = outside(spans, covered(text))

    def __bool__(self) -> bool:
        return bool(self.in_texts or self.in_fields)


def _matches(pattern: Any, text: str) -> Iterator[Span]:
    return (Span(match.start(), match.end(), Kind.CUSTOM) for match in pattern.finditer(text) if match[0].strip())


def _size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


def _options() -> Any:
    options = re2.Options()
    options.log_errors, options.never_capture, options.max_mem = False, True, 64 * 2**20
    return options


class Finder:
    def __init__(self, keys: tuple[str, ...], patterns: tuple[str, ...]) -> None:
        kind_of = naming(keys)
        self._fields = Fields(kind_of)
        self._rules: list[Rule] = [
            *assignments.rules(kind_of, keys),
            *tables.rules(kind_of, keys),
            *commands.rules(kind_of),
            *prose.RULES,
            *urls.RULES,
            *tokens.RULES,
            *personal.RULES,
        ]
        try:
            self._custom = [re2.compile(pattern, _options()) for pattern in patterns]
        except re2.error as error:
            raise SkillwayError(f"settings.yaml: redaction.patterns: {error}") from error
        triggers = "|".join(f"(?:{rule.trigger})" for rule in self._rules)
        self._any_trigger = re2.compile(f"(?m){triggers}".encode(), _options())
        self._triggers: Any = None
        self._remembered = lru_cache(16384)(self._in_line)

    def find(self, value: Any) -> Findings:
        """Raises UnicodeEncodeError at half a character."""
        found = Findings()
        found.texts = texts = list(self._walk(value, found))
        self._scan(texts, found)
        for pattern in self._custom:
            for text in texts if pattern.search("\n".join(texts)) else ():
                if spans := list(_matches(pattern, text)):
                    found.in_texts[text] += spans
        return found

    def _walk(self, value: Any, found: Findings) -> set[str]:
        """Note the fields that are sensitive, and give every text."""
        texts: set[str] = set()
        keys: set[str] = set()
        versions: set[str] = set()
        level, matters = [value], self._fields.matters
        for _ in range(MAX_DEPTH + 1):
            deeper: list[Any] = []
            for item in level:
                if isinstance(item, str):
                    texts.add(item)
                elif isinstance(item, dict):
                    keys.update(item)
                    deeper += item.values()
                    for key in filter(matters, item):
                        if key not in COMMANDS or isinstance(item[key], list):  # every call has `args`
                            self._note(item, key, found, versions)
                elif isinstance(item, list):
                    deeper += item
            if not (level := deeper):
                return (texts | keys) - versions
        raise SkillwayError(f"A value is nested past the limit of {MAX_DEPTH} levels.")

    def _note(self, record: dict[str, Any], key: str, found: Findings, versions: set[str]) -> None:
        if key.endswith(_VERSION):
            if isinstance(held := record[key], str) and _DOTTED.fullmatch(held):
                versions.add(held)  # without its key, it could be taken for an IP address
            return
        if key.lower() in COMMANDS and isinstance(held := record[key], list) and set(map(type, held)) == {str}:
            found.in_fields |= {(id(held), n): (held[n], [span]) for n, span in commands.in_arguments(held)}
        for holder, place, kind in self._fields.of(record, key):
            if type(holder[place]) in (str, int) and (spans := list(within(kind, text := str(holder[place])))):
                found.in_fields[id(holder), place] = text, spans

    def _scan(self, texts: list[str], found: Findings) -> None:
        joined, place = "\n".join(texts).encode(), 0
        ends: list[int] = []
        by_line: dict[str, dict[str, tuple[Span, ...]]] = defaultdict(dict)
        wider: dict[str, set[int]] = defaultdict(set)
        while place < len(joined) and (hit := self._any_trigger.search(joined, place)):
            ends = ends or list(accumulate(_size(text) + 1 for text in texts))
            last = hit.end() - 1 - (joined[hit.end() - 1] == ord("\n"))
            start, place = joined.rfind(b"\n", 0, last) + 1, joined.find(b"\n", last) + 1 or len(joined) + 1
            text, line = texts[bisect_right(ends, start)], joined[start : place - 1]
            spans, rules = (self._remembered if len(line) < _REMEMBERED_LINE else self._in_line)(line)
            if spans:
                by_line[text][line.decode()] = spans
            if rules:
                wider[text].update(rules)
        for text, lines in by_line.items():
            offset = 0
            for each in text.split("\n"):
                found.in_texts[text] += [span.moved(offset) for span in lines.get(each, ())]
                offset += len(each) + 1
        for text, numbers in wider.items():
            if more := [span for number in sorted(numbers) for span in self._rules[number].find(text)]:
                found.in_texts[text] += more

    def _in_line(self, line: bytes) -> tuple[tuple[Span, ...], tuple[int, ...]]:
        """What the line gives away, and the rules that must see the whole of its text."""
        triggered, text = sorted(self._trigger_set().Match(line) or ()), line.decode()
        spans = (span for n in triggered if not self._rules[n].whole_text for span in self._rules[n].find(text))
        return tuple(spans), tuple(n for n in triggered if self._rules[n].whole_text)

    def _trigger_set(self) -> Any:
        if not self._triggers:
            triggers = re2.Set.SearchSet(_options())
            for rule in self._rules:
                triggers.Add(rule.trigger.encode())
            triggers.Compile()
            self._triggers = triggers
        return self._triggers


_finder = cache(Finder)


def finder_for(settings: RedactionSettings) -> Finder:
    return _finder(tuple(settings.keys), tuple(settings.patterns))
