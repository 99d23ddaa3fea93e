"""JSON in which a key, or a neighbour, says what a value is."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from skill_store.privacy.finding.names import kind_within
from skill_store.privacy.finding.rule import SECRETS, Kind, KindOf

Field = tuple[Any, Any, Kind]
"""A map or a list, the key or index of a scalar in it, and what that scalar is said to be."""
_PEOPLE = re.compile(r"(?i)(?:customer|user|contact|person|patient|passenger|recipient|holder|requester|employee)s?$")
_FULL_NAME = re.compile(r"[^\W\da-z_][^\W\dA-Z_]+(?:[ '’-]{1,2}[^\W\d_]+\.?){1,3}|[\u4e00-\u9fff]{2,4}")
_NO_PERSON = re.compile(r"\b(?:Team|Service|Account|Support|Admin|Bot|System|User|Desk|Group|Inc|Ltd|Corp)\b")
COMMANDS = ("args", "argv", "command", "cmd")
_LISTS = (*COMMANDS, "headers", "columns")


class Fields:
    def __init__(self, kind_of: KindOf) -> None:
        self._kind_of = kind_of
        self.matters = lru_cache(8192)(self._matters)

    def _matters(self, key: str) -> bool:
        """Whether a map with this key needs a closer look."""
        name = key.lower()
        is_telling = name.endswith(("value", "email", "version")) or name in (*_LISTS, "data", "stringdata", "last")
        return bool(is_telling or self._kind_of(key) or _PEOPLE.search(key))

    def of(self, record: dict[str, Any], key: str) -> Iterator[Field]:
        """What this key of a map gives away."""
        name, held = key.lower(), record[key]
        # Beside a namespace, `secret` says which one.
        if (kind := self._kind_of(key)) and not (kind is Kind.SECRET_OR_ITS_NAME and _is_lookup(record, held)):
            yield from self._under(record, key, kind)
        if name.endswith("value"):
            for label, text in record.items():
                if label.lower().endswith(("name", "key")) and isinstance(text, str) and (said := self._kind_of(text)):
                    yield from self._under(record, key, said)
        elif name in ("data", "stringdata"):
            if record.get("kind") == "Secret" and isinstance(held, dict):
                yield from ((held, inner, Kind.PASSWORD) for inner in held)
        elif name == "last":
            if (
                "first" in record
                and isinstance(held, str)
                and held.istitle()
                and _is_full_name(f"{record['first']} {held}")
            ):
                yield from ((record, part, Kind.PERSON) for part in ("first", key))
        elif name in _LISTS:
            if isinstance(held, list):
                yield from self._columns(held, record) if name == "columns" else self._neighbours(held)
        elif name.endswith("email") or kind in (Kind.PHONE, Kind.IDENTIFIER):
            yield from _person(record)
        elif _PEOPLE.search(key):
            for person in held if isinstance(held, list) else [held]:
                yield from _person(person)
            if isinstance(held, str) and _is_full_name(held):
                yield record, key, Kind.PERSON

    def _under(self, holder: Any, key: Any, kind: Kind) -> Iterator[Field]:
        pending = [(holder, key, kind)]
        while pending:
            holder, key, kind = field = pending.pop()
            if isinstance(held := holder[key], list):
                pending += [(held, n, kind) for n in range(len(held))]
            elif isinstance(held, dict):
                pending += [(held, name, inner) for name in held if (inner := kind_within(kind, name))]
            else:
                yield field

    def _neighbours(self, items: list[Any]) -> Iterator[Field]:
        """An option and the next argument, or a header as a list of two."""
        for n, item in enumerate(items):
            if isinstance(item, list) and len(item) == 2 and isinstance(item[0], str):
                if kind := self._kind_of(item[0]):
                    yield item, 1, kind
            elif isinstance(item, str) and re.fullmatch(r"--?(?!no-)[\w.-]+", item) and n + 1 < len(items):
                if (kind := self._kind_of(item)) in SECRETS and not str(items[n + 1]).startswith("-"):
                    yield items, n + 1, kind

    def _columns(self, columns: list[Any], result: dict[str, Any]) -> Iterator[Field]:
        """A query's result, whose rows are lists."""
        names = [column.get("name") if isinstance(column, dict) else column for column in columns]
        kinds = [(n, kind) for n, name in enumerate(names) if isinstance(name, str) and (kind := self._kind_of(name))]
        for rows in result.values():
            for row in rows if isinstance(rows, list) else ():
                if isinstance(row, list) and len(row) == len(columns):
                    yield from ((row, n, kind) for n, kind in kinds)


def _is_lookup(record: dict[str, Any], held: Any) -> bool:
    return "namespace" in record and isinstance(held, str) and bool(re.fullmatch(r"[a-z]+(?:[.-][a-z\d]+)*", held))


def _is_full_name(text: str) -> bool:
    return bool(_FULL_NAME.fullmatch(text)) and not _NO_PERSON.search(text)


def _person(record: Any) -> Iterator[Field]:
    """`name` alone may be anything's. In a person's record, two capitalized words are theirs."""
    for key in ("name", "Name", "display_name", "displayName") if isinstance(record, dict) else ():
        if isinstance(name := record.get(key), str) and _is_full_name(name):
            yield record, key, Kind.PERSON
