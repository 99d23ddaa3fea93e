"""Matching a sheet's rows to traces: by case id, by a trace attribute, or by a ticket number in the text."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from skill_store.cases.store import Store

_NUMBER = re.compile(r"[a-z]+[-_]?\d+|(?:#|(?:ticket|issue|case|工单号?)[\s:#]*(?:no\.?\s*)?)(\d+)")


def key_of(value: object) -> str:
    return unicodedata.normalize("NFKC", str(value)).strip().lstrip("#").casefold()


@dataclass
class Join:
    cases: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """Each ticket's traces, earliest first."""
    ambiguous: dict[str, list[str]] = field(default_factory=dict)
    """Traces whose text names several tickets."""


class Traces:
    """What every stored trace could be joined on."""

    def __init__(self, store: Store) -> None:
        rows = store.query(
            """SELECT case_id, body->'attributes' AS attributes, concat_ws(' ', question, turns) AS text
               FROM store.cases LEFT JOIN (SELECT case_id, string_agg(body->>'user', ' ') AS turns FROM store.steps
                                           WHERE tenant = $1 AND NOT contains(run_id, '/') AND contains(body, '"user":')
                                           GROUP BY ALL) USING (case_id)
               WHERE tenant = $1 ORDER BY time, case_id""",
            store.tenant,
        )
        self._traces = [
            (
                row["case_id"],
                {name: key_of(value) for name, value in json.loads(row["attributes"] or "{}").items()},
                {found[1] or found[0] for found in _NUMBER.finditer(key_of(f". {row['text']}"))},
            )
            for row in rows
        ]

    def join(self, cells: Sequence[str]) -> Join:
        keys = set(map(key_of, cells)) - {""}
        # A count or a duration may equal a ticket's number by chance, so an attribute must match more often than not.
        held = Counter(name for _, attributes, _ in self._traces for name in attributes)
        hits = Counter(name for _, attributes, _ in self._traces for name in attributes if attributes[name] in keys)
        named = {name for name in hits if hits[name] > held[name] / 2 or re.search("(?i)ticket|issue|case|工单", name)}
        joined = Join()
        for case_id, attributes, numbers in self._traces:
            tagged = {key for name, key in attributes.items() if name in named or not key.isdigit()}
            # A trace that is tagged with a ticket which the sheet lacks only mentions the others.
            mentioned = set() if named & attributes.keys() else numbers
            found = sorted({key_of(case_id)} & keys or tagged & keys or mentioned & keys)
            if len(found) == 1:
                joined.cases[found[0]].append(case_id)
            elif found:
                joined.ambiguous[case_id] = found
        return joined
