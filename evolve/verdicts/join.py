"""Matching a sheet's rows to traces: by case id, by a trace attribute, or by a ticket number in the text."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import IntEnum

from evolve.verdicts.links import Link, links
from skill_store.cases.store import Store
from skill_store.errors import Conflict, NotFound

_NUMBER = re.compile(
    r"(?:(?P<key>[a-z]+[-_]?\d+)|(?:(?P<word>(?<![a-z])(?:ticket|issue|case|incident)|工单)号?[\s:#]*(?:no\.?\s*)?|#)"
    r"(?P<number>\d+))(?![a-z\d]|[.-]\d)"
)
_COMPARED = re.compile(
    r"(\b((un)?like|(similar|(un)?related|compared) to|same( \w+)? as|dup(licate|e)? of|not|than|after|since)"
    r"|类似于?|不是)\W*((in|the|ticket|issue|case)\W+)*$"
)
_A_TICKET = re.compile(r"ticket|工单")
_OWN_TICKET = re.compile(r"(?i)(.*(ticket|工单)|(.*\.)?(issue|case|incident))[\W_]*(id|key|no|number|ref|号)?")
_ANOTHER_TICKET = re.compile(r"(?i)related|parent|previous|duplicate|similar|linked")
_ATTRIBUTES = """
    SELECT name, count(*) AS held
    FROM (SELECT unnest(json_keys(body, 'attributes')) AS name FROM store.cases
          WHERE tenant = $1 AND contains(body, '"attributes"')) GROUP BY ALL"""
# Of a million traces, a sheet names a few. This finds a superset of those, and `Traces.join` decides.
_TRACES = r"""
    WITH keys AS (SELECT unnest(from_json($2, '["TEXT"]')) AS key),
         traces AS (
            SELECT case_id, time, coalesce(dated, true) AS dated, concat_ws(' | ', question, turns) AS text,
                   CASE WHEN contains(body, '"attributes"') THEN body->'attributes' END AS attributes
            FROM store.cases
            LEFT JOIN (SELECT case_id, string_agg(body->>'user', ' | ') AS turns FROM store.steps
                       WHERE tenant = $1 AND NOT contains(run_id, '/') AND contains(body, '"user":') GROUP BY ALL)
                 USING (case_id)
            WHERE tenant = $1),
         names AS (SELECT case_id, case_id AS name FROM traces
                   UNION ALL SELECT case_id, unnest(attributes->>'$.*') FROM traces WHERE attributes NOT NULL
                   UNION ALL SELECT case_id, unnest(regexp_extract_all(text, '(?i)[a-z]+[-_]?\d+')) FROM traces
                   UNION ALL SELECT case_id, unnest(regexp_extract_all(text, '\d+')) FROM traces
                             WHERE regexp_matches(text, '(?i)#|ticket|issue|case|incident|工单')),
         likely AS (SELECT case_id FROM names SEMI JOIN keys ON key = lower(ltrim(trim(name), '#'))
                    UNION SELECT case_id FROM names WHERE regexp_matches(name, '[^ -~\p{Han}]')
                    UNION SELECT case_id FROM traces WHERE regexp_matches(text, '[＃０-９Ａ-Ｚａ-ｚ－＿]')
                    UNION SELECT unnest(from_json($3, '["TEXT"]')))
    SELECT case_id, CASE WHEN dated THEN time END AS time, attributes, text, label
    FROM traces SEMI JOIN likely USING (case_id)
    LEFT JOIN (SELECT case_id, arg_max(value, seq) AS label FROM store.verdicts SEMI JOIN likely USING (case_id)
               WHERE tenant = $1 AND kind = 'expert' AND source NOT IN ('sheet', 'vocabulary') GROUP BY ALL)
         USING (case_id)
    ORDER BY traces.time, case_id"""


def key_of(value: object) -> str:
    return unicodedata.normalize("NFKC", str(value)).strip().lstrip("#").casefold()


@dataclass(frozen=True)
class Trace:
    id: str
    time: datetime | None
    """None where its source gave none."""
    attributes: dict[str, str]
    mentions: list[re.Match[str]]
    label: str | None
    """The conclusion that it has from elsewhere than a sheet."""
    links: list[Link]

    def names(self) -> Iterator[str]:
        """All that could be its ticket."""
        yield key_of(self.id)
        yield from self.attributes.values()
        yield from (found["key"] or found["number"] for found in self.mentions)
        yield from (link.ticket for link in self.links)


class By(IntEnum):
    """How a trace names a ticket, the surest first."""

    PERSON = 0
    LINK = 1
    """One that was made before."""
    ID = 2
    ATTRIBUTE = 3
    TEXT = 4


@dataclass(frozen=True)
class Match:
    trace: Trace
    key: str
    by: By
    doubt: str | None = None


@dataclass
class Join:
    matches: dict[str, list[Match]] = field(default_factory=lambda: defaultdict(list))
    """By ticket, the earliest trace first."""
    ambiguous: dict[str, list[str]] = field(default_factory=dict)
    """Traces that name several tickets."""

    def size(self) -> tuple[int, int]:
        """How many tickets have a trace beyond doubt, and how many have any."""
        return sum(any(not match.doubt for match in own) for own in self.matches.values()), len(self.matches)


def _mentioned(trace: Trace, heading: str) -> Iterator[Match]:
    """A number is a ticket's where it is called one, or called what the sheet's heading calls it."""
    for found in trace.mentions:
        before, word = found.string[: found.start()][-40:], found["word"]
        is_named = found["key"] or (word and (_A_TICKET.match(word) or word in key_of(heading)))
        quoted = " ".join([*before.split()[-2:], found[0]]).strip(".| ")
        doubt = None if is_named and not _COMPARED.search(before) else f"its text says only {quoted!r}"
        yield Match(trace, found["key"] or found["number"], By.TEXT, doubt)


class Traces:
    """The stored traces that may name one of a sheet's cells, with what each could be joined on."""

    def __init__(self, store: Store, chosen: Mapping[str, str], cells: Iterable[str]) -> None:
        self._chosen = chosen
        made = defaultdict(list)
        for link in links(store):
            made[link.case].append(link)
        keys = {key_of(cell) for cell in cells}
        linked = [case_id for case_id, own in made.items() if any(link.ticket in keys for link in own)]
        with store.reading() as query:
            self._held = {row["name"]: row["held"] for row in query(_ATTRIBUTES, store.tenant)}
            rows = query(_TRACES, store.tenant, json.dumps(list(keys)), json.dumps([*chosen, *linked]))
        self.by_id = {
            row["case_id"]: Trace(
                row["case_id"],
                row["time"] and row["time"].replace(tzinfo=UTC),
                {name: key_of(value) for name, value in json.loads(row["attributes"] or "{}").items()},
                list(_NUMBER.finditer(key_of(f". {row['text']}"))),
                row["label"],
                made[row["case_id"]],
            )
            for row in rows
        }
        self._naming: dict[str, list[int]] = defaultdict(list)
        self._in_order = list(self.by_id.values())
        for place, trace in enumerate(self._in_order):
            for key in keys.intersection([*trace.names(), key_of(chosen.get(trace.id, ""))]):
                self._naming[key].append(place)
        for case_id, ticket in chosen.items():
            if case_id not in self.by_id:
                raise NotFound(f"There is no case {case_id!r}. `skillway cases list` shows what is stored.")
            if any(link.linked and link.ticket not in ("", key_of(ticket)) for link in made[case_id]):
                raise Conflict(f"{case_id} is linked to another ticket. First:  skillway links undo {case_id}")

    def join(self, heading: str, cells: Iterable[str]) -> Join:
        keys, held, joined = set(map(key_of, cells)) - {""}, self._held, Join()
        traces = [self._in_order[at] for at in sorted({at for key in keys for at in self._naming.get(key, ())})]
        hits = Counter(name for trace in traces for name, key in trace.attributes.items() if key in keys)
        others = set(filter(_ANOTHER_TICKET.search, held))
        tags = {name for name in held if _OWN_TICKET.fullmatch(name) or key_of(name) == key_of(heading)} - others
        tags = {name for name in tags if hits[name] or _A_TICKET.search(key_of(name))}

        def named_by(trace: Trace) -> Iterator[Match]:
            if trace.id in self._chosen:
                yield Match(trace, key_of(self._chosen[trace.id]), By.PERSON)
                return
            yield from (Match(trace, link.ticket, By.LINK) for link in trace.links if link.linked)
            yield Match(trace, key_of(trace.id), By.ID)
            for name, key in trace.attributes.items():
                if name in tags or not (key.isdigit() or name in others):
                    yield Match(trace, key, By.ATTRIBUTE)
                elif hits[name] > held[name] / 2 or name in others:  # a count may equal a ticket's number by chance
                    yield Match(trace, key, By.ATTRIBUTE, f"only its attribute {name!r} has this number")
            if not tags & trace.attributes.keys():  # with a tag for a ticket that the sheet lacks, it only cites these
                yield from _mentioned(trace, heading)

        for trace in traces:
            matches = [match for match in named_by(trace) if match.key in keys]
            sure = [match for match in matches if not match.doubt]
            surest = min((match.by for match in sure), default=None)
            rivals = [match for match in matches if match.by == surest] or matches
            best = {match.key: match for match in sorted(rivals, key=lambda match: not match.doubt)}
            if sure and len(best) > 1:
                joined.ambiguous[trace.id] = sorted(best)
                continue
            for match in best.values():
                joined.matches[match.key].append(match)
        return joined
