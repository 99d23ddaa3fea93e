"""Fetching cases' rows by id. DuckDB keeps no index here: rows lie in order of `seq`, and ids in none."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

from duckdb import DuckDBPyConnection

from skill_store.cases.rows import Stored
from skill_store.cases.schema import COLUMNS, LISTED

BATCH = 500
_FEW = 20
# A table's name in braces stands for the rows that the wanted cases have in it.
CHAINS = {
    "runs": "SELECT case_id, run_id, length, head FROM {runs}",
    "steps": "SELECT case_id, run_id, n, hash, body FROM {steps} ORDER BY n",
}
SELECT = {
    "cases": "SELECT case_id, time, question, body FROM {cases}",
    "runs": "SELECT case_id, run_id, body FROM {runs} ORDER BY seq",
    "steps": "SELECT case_id, run_id, body FROM {steps} ORDER BY n",
    "verdicts": """SELECT case_id, kind, run_id, value, source, author, time
                   FROM {verdicts} JOIN (SELECT case_id, time AS raised FROM {cases}) USING (case_id)
                   ORDER BY coalesce(time, raised), seq""",
    "recorded": "SELECT case_id, block FROM {recorded}",
}


def locate(db: DuckDBPyConnection, tenant: str, ids: Sequence[str]) -> list[dict[str, str]]:
    """For each batch and table, a condition on `seq` that its rows meet, as will any that are stored later.

    Without it, every batch would read the whole table.
    """
    places = [dict[str, str]() for _ in range(0, len(ids), BATCH)]
    for table in COLUMNS:
        ((latest,),) = db.execute(f"SELECT coalesce(max(seq), 0) FROM store.{table}").fetchall()
        spans = db.execute(
            f"""SELECT (place - 1) // {BATCH} AS batch, min(seq), max(seq) FROM store.{table}
                JOIN unnest(from_json($2, '["TEXT"]')) WITH ORDINALITY wanted(case_id, place) USING (case_id)
                WHERE tenant = $1 GROUP BY batch""",
            [tenant, json.dumps(ids)],
        ).fetchall()
        for place in places:
            place[table] = f"seq > {latest}"
        for batch, low, high in spans:
            places[batch][table] += f" OR seq BETWEEN {low} AND {high}"
    return places


def fetch(
    db: DuckDBPyConnection, tenant: str, ids: Sequence[str], selects: Mapping[str, str], place: Mapping[str, str]
) -> list[tuple[str, Stored]]:
    """A short list of ids is spelled out, which lets DuckDB skip the other cases' rows."""
    few = len(ids) <= _FEW
    listed = ", ".join(f"${n + 2}" for n in range(len(ids))) if few else LISTED
    tables = {
        table: f"(FROM store.{table} WHERE tenant = $1 AND case_id IN ({listed}) AND ({place.get(table, 'true')}))"
        for table in COLUMNS
    }
    values = [tenant, *(ids if few else [json.dumps(ids)])]
    by_case: dict[str, Stored] = defaultdict(lambda: defaultdict(list))
    for table, select in selects.items():
        for case_id, *row in db.execute(select.format(**tables), values).fetchall():
            by_case[case_id][table].append(row)
    return [(case_id, by_case[case_id]) for case_id in ids]
