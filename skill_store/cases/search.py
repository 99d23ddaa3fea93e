"""Finding cases."""

import json
from datetime import datetime
from typing import Any

from skill_store.cases.store import Store
from skill_store.text.times import stamp

_MATCHING = """SELECT id, time, question, conclusion FROM cases
    WHERE ($1::TEXT IS NULL OR contains(lower(concat_ws(' ', id, question, conclusion)), lower($1)))
      AND ($2::TEXT IS NULL OR cause = $2) AND ($3::BOOLEAN IS NULL OR (conclusion IS NOT NULL) = $3)
      AND ($4::TEXT IS NULL OR id = $4)
    ORDER BY time DESC, id LIMIT $5 OFFSET $6"""
_START_OF_LATEST = """SELECT time::TEXT AS start FROM store.cases WHERE tenant = ? AND time >= ?::TIMESTAMP
    ORDER BY time DESC LIMIT 1 OFFSET ?"""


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
    """Latest first. `text` is looked for in the id, the question and the conclusion."""
    earliest = stamp(since) if since else "-infinity"
    with store.reading() as query:
        # A page is usually filled from the latest cases, and those are far quicker to search than all.
        recent = query(_START_OF_LATEST, store.tenant, earliest, (offset + limit) * 40) if limit else []
        for start in (*(row["start"] for row in recent), earliest):
            query("SET VARIABLE since = ?::TIMESTAMP", start)
            if len(rows := query(_MATCHING, text, cause, labelled, only, limit, offset)) == limit:
                break
    return [row | {"conclusion": row["conclusion"] and json.loads(row["conclusion"])} for row in rows]


def oldest_first(store: Store, cause: str | None = None, since: datetime | None = None) -> list[str]:
    """The ids alone, since there may be very many."""
    with store.reading() as query:
        query("SET VARIABLE since = ?::TIMESTAMP", stamp(since) if since else "-infinity")
        sql = "SELECT list(id ORDER BY time, id DESC) AS ids FROM cases WHERE $1::TEXT IS NULL OR cause = $1"
        return query(sql, cause)[0]["ids"] or []


def next_unlabelled(store: Store, after: str) -> str | None:
    """The next older case that nobody has judged; past the oldest, the latest again."""
    rows = store.query(
        """SELECT case_id FROM store.cases
           ANTI JOIN (FROM store.verdicts WHERE kind != 'rating') USING (tenant, case_id)
           WHERE tenant = $1 AND case_id != $2 AND merged_into IS NULL
           ORDER BY (time, case_id) < (SELECT (time, case_id) FROM store.cases WHERE tenant = $1 AND case_id = $2) DESC,
                    time DESC, case_id DESC LIMIT 1""",
        *(store.tenant, after),
    )
    return rows[0]["case_id"] if rows else None
