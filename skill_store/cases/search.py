"""Finding cases."""

import json
from datetime import datetime
from typing import Any

from skill_store.cases.store import Store
from skill_store.times import stamp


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
    rows = store.query(
        """SELECT id, time, question, conclusion FROM cases
           WHERE ($1::TEXT IS NULL OR contains(lower(concat_ws(' ', id, question, conclusion)), lower($1)))
             AND ($2::TEXT IS NULL OR cause = $2) AND ($3::BOOLEAN IS NULL OR (conclusion IS NOT NULL) = $3)
             AND ($4::TIMESTAMP IS NULL OR time >= $4::TIMESTAMP) AND ($7::TEXT IS NULL OR id = $7)
           ORDER BY time DESC, id LIMIT $5 OFFSET $6""",
        *(text, cause, labelled, since and stamp(since), limit, offset, only),
    )
    return [row | {"conclusion": row["conclusion"] and json.loads(row["conclusion"])} for row in rows]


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
