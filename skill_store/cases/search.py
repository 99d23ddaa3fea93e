"""Finding cases."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from compression import zstd
from datetime import datetime
from itertools import count
from typing import Any

import re2

from skill_store.cases.store import Store
from skill_store.errors import SkillwayError
from skill_store.text.times import stamp

MAX_WORDS = 20
BLOCKS = 1000
_LISTED = """SELECT id, time, question, conclusion FROM cases
    WHERE ($1::TEXT IS NULL OR cause = $1) AND ($2::BOOLEAN IS NULL OR (cause IS NOT NULL) = $2)
      AND ($3::TEXT IS NULL OR id = $3) {and_found}
    ORDER BY time DESC, id LIMIT $4 OFFSET $5"""
_START_OF_LATEST = """SELECT time::TEXT AS start FROM store.cases WHERE tenant = ? AND time >= ?::TIMESTAMP
    ORDER BY time DESC LIMIT 1 OFFSET ?"""
_ABOUT = {
    "cases": "concat_ws(' ', case_id, question, body->'inputs', body->'attributes', body->>'remedy')",
    "verdicts": "value",
    "runs": "conclusion",
    "links": "ticket",
}
"""By table, the text that says what a case is about."""
_WITHIN = {"steps": "body", "runs": "body"}
"""Its calls, outputs and turns. There is far more of these."""
Query = Callable[..., list[dict[str, Any]]]


def _patterns(text: str) -> list[str]:
    """One for each word, or for each phrase in double quotes. The longest is likely the rarest, so it is first."""
    terms = [phrase or word for phrase, word in re.findall(r'"([^"]+)"|([^\s"]+)', text)]
    if len(terms) > MAX_WORDS:
        raise SkillwayError(f"A search may have {MAX_WORDS} words. Put a phrase in double quotes.")
    return ["(?i)" + re2.escape(term).replace("\\\\", "\\\\+") for term in sorted(terms, key=len, reverse=True)]


def _look_in(query: Query, tenant: str, patterns: list[str], texts: Mapping[str, str]) -> None:
    """Add to the table `seen` which patterns stand in these texts of each case. Each pattern has one bit.

    The first is looked for everywhere, and each other only in the cases that have all before it.
    """
    for place, pattern in enumerate(patterns):
        having = f"SELECT case_id FROM seen GROUP BY case_id HAVING bit_or(bits) % {2**place} = {2**place - 1}"
        if place and not query(f"{having} LIMIT 1"):
            return
        among = f"AND case_id IN ({having})" * bool(place)
        for table, text in texts.items():
            matching = f"FROM store.{table} WHERE tenant = ? {among} AND regexp_matches({text}, ?)"
            query(f"INSERT INTO seen SELECT DISTINCT case_id, {2**place} {matching}", tenant, pattern)


def _in_recorded(query: Query, tenant: str, patterns: list[str]) -> Iterator[str]:
    """Recorded calls are compressed, so DuckDB cannot look into them."""
    compiled = [re2.compile(pattern.encode()) for pattern in patterns]
    query(
        """CREATE TEMP TABLE blocks AS SELECT case_id, question, block
           FROM store.recorded JOIN store.cases USING (tenant, case_id) WHERE tenant = ?""",
        tenant,
    )
    for start in count(0, BLOCKS):
        if not (rows := query("FROM blocks WHERE rowid >= ? AND rowid < ?", start, start + BLOCKS)):
            return
        for row in rows:
            text = row["question"].encode() + zstd.decompress(row["block"])
            if all(pattern.search(text) for pattern in compiled):
                yield row["case_id"]


def _search(query: Query, store: Store, patterns: list[str]) -> None:
    """Make the view `found`. Outputs are read only where nothing else has the words."""
    every = 2 ** len(patterns) - 1
    query("CREATE TEMP TABLE seen (case_id TEXT, bits INTEGER)")
    query(f"CREATE TEMP VIEW found AS SELECT case_id FROM seen GROUP BY case_id HAVING bit_or(bits) = {every}")
    for texts in (_ABOUT, _WITHIN):
        _look_in(query, store.tenant, patterns, texts)
        if query("FROM found LIMIT 1"):
            return
    query(f"INSERT INTO seen SELECT unnest(?::TEXT[]), {every}", list(_in_recorded(query, store.tenant, patterns)))


def find_cases(
    store: Store,
    text: str | None = None,
    cause: str | None = None,
    labelled: bool | None = None,
    since: datetime | None = None,
    limit: int | None = None,
    offset: int = 0,
    only: str | None = None,
) -> list[dict[str, Any]]:
    """Latest first. A case must have each word of `text`, in any order and letter case."""
    earliest, patterns = stamp(since) if since else "-infinity", _patterns(text or "")
    listed = _LISTED.format(and_found="AND id IN (FROM found)" * bool(patterns))
    with store.reading() as query:
        if patterns:
            _search(query, store, patterns)
            if not query("FROM found LIMIT 1"):
                return []
        # A page is usually filled from the latest cases, and those are far quicker to sum up than all.
        recent = query(_START_OF_LATEST, store.tenant, earliest, (offset + limit) * 40) if limit else []
        for start in (*(row["start"] for row in recent), earliest):
            query("SET VARIABLE since = ?::TIMESTAMP", start)
            if len(rows := query(listed, cause, labelled, only, limit, offset)) == limit:
                break
    return [row | {"conclusion": row["conclusion"] and json.loads(row["conclusion"])} for row in rows]


def oldest_first(store: Store, cause: str | None = None, since: datetime | None = None) -> list[str]:
    """The ids alone, since there may be very many."""
    with store.reading() as query:
        query("SET VARIABLE since = ?::TIMESTAMP", stamp(since) if since else "-infinity")
        sql = "SELECT list(id ORDER BY time, id DESC) AS ids FROM cases WHERE $1::TEXT IS NULL OR cause = $1"
        return query(sql, cause)[0]["ids"] or []


def unlabelled_after(store: Store, after: str, limit: int) -> list[str]:
    """Cases with no cause, from the next older one; past the oldest, the latest again."""
    rows = store.query(
        """SELECT id FROM cases WHERE cause IS NULL AND id != $1
           ORDER BY (time, id) < (SELECT (time, case_id) FROM store.cases WHERE tenant = $2 AND case_id = $1) DESC,
                    time DESC, id DESC LIMIT $3""",
        *(after, store.tenant, limit),
    )
    return [row["id"] for row in rows]
