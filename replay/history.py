"""Loading the labelled cases that a night or a gate works on: the window, and the latest older ones of each cause."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from typing import Any

from replay.recorded import Recording
from replay.window import Window
from skill_store.cases.lookup import SELECT
from skill_store.cases.model import digest
from skill_store.cases.rows import Stored, assemble
from skill_store.concurrency.workers import ALONE, Workers
from skill_store.text.times import stamp
from skill_store.tools.actions import Actions
from skill_store.workspace import Workspace

OLDER_PER_CAUSE = 40
MAX_OLDER = 4000
MAX_JUDGED = 500
"""Fixes are learned from this many cases with no known cause at most, the latest. Each is replayed at every write."""


@dataclass(frozen=True)
class Selection:
    window: list[str]
    older: list[str]
    """Both hold case ids, latest first."""
    empty: str | None
    """What to tell the user, if the window has no case."""
    state: str
    """Changes whenever anything stored about these cases does."""
    judged: Sequence[str] = ()
    """The cases with no known cause that have a run marked correct or wrong. Empty, unless one is in the window."""


def _labelled_span(workspace: Workspace) -> list[datetime | None]:
    """The first and the last, with those after the window too."""
    (span,) = workspace.store.query(
        """SELECT min(greatest(time, labelled_at)) AS first, max(greatest(time, labelled_at)) AS last
           FROM cases WHERE cause IS NOT NULL OR id IN (SELECT case_id FROM runs WHERE verdict IS NOT NULL)"""
    )
    return [moment and moment.replace(tzinfo=UTC) for moment in span.values()]


def _judged(workspace: Workspace, window: Window) -> list[dict[str, Any]]:
    rows = workspace.store.query(
        """SELECT cases.id, cases.time >= $1::TIMESTAMP OR labelled_at >= $1::TIMESTAMP AS recent,
                  sum(hash(runs.id, verdict, status, steps))::TEXT AS state, any_value(cases.time) AS raised
           FROM cases JOIN runs ON case_id = cases.id WHERE cause IS NULL
           GROUP BY 1, 2 HAVING count(verdict) > 0 AND sum(answered) > 0 ORDER BY raised DESC, cases.id LIMIT $2""",
        *(stamp(window.start), MAX_JUDGED),
        as_of=window.end,
    )
    return rows if any(row["recent"] for row in rows) else []


def select(workspace: Workspace, window: Window) -> Selection:
    rows = workspace.store.query(
        """WITH labelled AS (
               SELECT id, cause, greatest(time, labelled_at) AS latest, latest >= $1::TIMESTAMP AS recent FROM cases
               WHERE cause IS NOT NULL),
           chosen AS (
               SELECT *, row_number() OVER (PARTITION BY cause, recent ORDER BY latest DESC, id) AS place
               FROM labelled QUALIFY recent OR place <= $2),
           stored AS (
               SELECT case_id AS id, sum(part)::TEXT AS state FROM (
                   SELECT tenant, case_id, hash(key, kind, value) AS part FROM store.verdicts
                   UNION ALL SELECT tenant, case_id, hash(head, status) FROM store.runs
                   UNION ALL SELECT tenant, case_id, calls FROM store.recorded)
               WHERE tenant = $3 AND case_id IN (SELECT id FROM chosen) GROUP BY ALL)
           SELECT id, cause, latest, recent, place, state FROM chosen LEFT JOIN stored USING (id)
           ORDER BY latest DESC, id""",
        *(stamp(window.start), OLDER_PER_CAUSE, workspace.tenant),
        as_of=window.end,
    )
    recent = [row["id"] for row in rows if row["recent"]]
    kept = {
        row["id"]
        for row in sorted((row for row in rows if not row["recent"]), key=lambda row: row["place"])[:MAX_OLDER]
    }
    judged = _judged(workspace, window)
    return Selection(
        recent,
        [row["id"] for row in rows if row["id"] in kept],
        None if recent else window.empty(*_labelled_span(workspace)),
        digest(
            [(row["id"], row["cause"], row["recent"], row["state"]) for row in rows]
            + [(row["id"], row["recent"], row["state"]) for row in judged]
        ),
        [row["id"] for row in judged],
    )


def _on_batch[R](
    function: Callable[[Recording], R], as_of: datetime, actions: Actions, batch: list[tuple[str, Stored]]
) -> list[R]:
    sources = (partial(assemble, case_id, rows, as_of) for case_id, rows in batch if rows["cases"])
    return [function(each) for source in sources if (each := Recording(source(), actions, source)).truth]


def on_stored[R](
    workspace: Workspace, function: Callable[[Recording], R], ids: list[str], window: Window, workers: Workers
) -> Iterator[R]:
    """The function's result for each of these cases that is labelled, in order."""
    task = partial(_on_batch, function, window.end, workspace.actions)
    return chain.from_iterable(workers.map(task, workspace.store.rows(ids, SELECT)))


def _itself(each: Recording) -> Recording:
    return each


def load(workspace: Workspace, ids: list[str], window: Window, workers: Workers = ALONE) -> list[Recording]:
    return list(on_stored(workspace, _itself, ids, window, workers))


def load_judged(workspace: Workspace, ids: Sequence[str], window: Window) -> list[Recording]:
    """None of them, unless somebody wrote in one: then there is no fix to learn."""
    cases = [Recording(case, workspace.actions) for case in workspace.store.load(ids, window.end, recorded=False)]
    calls = (step for each in cases for step in each.case.calls())
    return cases if any(workspace.actions.writes(str(step.tool), step.args) for step in calls) else []
