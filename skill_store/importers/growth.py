"""Finding the stored run that a log continues, when a later export holds more of the same conversation.

A log with no id is named by its content, so the longer one comes under another name. It is known by its beginning.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta
from enum import IntEnum
from typing import Any

from skill_store.cases.model import Case, Run, Step
from skill_store.cases.rows import step_rows
from skill_store.cases.schema import LISTED
from skill_store.cases.store import Store
from skill_store.importers.messages import UNNAMED, same_origin

LONGEST_PAUSE = timedelta(days=1)
"""A log that is dated this much later is another conversation, however alike its beginning."""
_CANDIDATES = f"""
    SELECT case_id FROM store.cases WHERE tenant = $1
       AND (case_id IN ({LISTED})
            OR starts_with(case_id, '{UNNAMED}') AND question IN (SELECT unnest(from_json($3, '["TEXT"]'))))
    ORDER BY seq"""
_OPENINGS = f"""
    SELECT case_id, hash, NOT (json_exists(body, 'output') OR json_exists(body, 'error')) AS is_open
    FROM store.steps WHERE tenant = $1 AND n = 0 AND case_id IN ({LISTED})"""


class Growth(IntEnum):
    """Which state of a stored run a log is."""

    SAME = 0
    EARLIER = 1
    LATER = 2


def _unanswered(step: Step) -> dict[str, Any]:
    return step.data(exclude={"output", "error"})


def _begins(short: Run, long: Run) -> bool:
    """Whether one run is how the other stood at some moment."""
    if len(short.steps) > len(long.steps):
        return False
    for early, late in zip(short.steps, long.steps, strict=False):
        if early.data() not in (late.data(), _unanswered(late)):
            return False
    if not short.answer or (short.steps and short.steps[-1].user):
        return True
    if len(short.steps) == len(long.steps):
        return short.answer == long.answer
    # What was the last answer is now the thought before a call, or is left out because the person replied.
    following = long.steps[len(short.steps)]
    return bool(following.user) or short.answer in (following.thought or "")


def _growth(log: Case, case: Case, run: Run) -> Growth | None:
    is_earlier, is_later = _begins(log.runs[0], run), _begins(run, log.runs[0])
    if not (is_earlier or is_later):
        return None
    growth = Growth.LATER if not is_earlier else Growth.SAME if is_later else Growth.EARLIER
    if case.id == log.id:
        return growth
    if len({run.first_call, log.runs[0].first_call} - {None}) > 1:
        return None
    # A log may be dated by its start or by its latest request. Its counts and request ids change only as it grows.
    pause = LONGEST_PAUSE if growth is Growth.LATER else timedelta()
    in_time = not (log.time and case.time) or case.time <= log.time <= (run.logged_at or case.time) + pause
    unchanged = growth is not Growth.SAME or case.attributes.items() <= log.attributes.items()
    return growth if in_time and unchanged and same_origin(case.attributes, log.attributes) else None


def _candidates(store: Store, logs: Sequence[Case]) -> list[Case]:
    """The stored cases with one of these ids, or with one's question and, as far as they go, its first step."""
    ids = {log.id for log in logs}
    questions = {log.question for log in logs if log.id.startswith(UNNAMED)}
    with store.reading() as query:
        rows = query(_CANDIDATES, store.tenant, json.dumps(list(ids)), json.dumps(list(questions)))
        found = [row["case_id"] for row in rows]
        openings = query(_OPENINGS, store.tenant, json.dumps(found)) if found else []
    firsts = {row["hash"] for log in logs for row in step_rows("", log.runs[0].steps[:1])}
    alike = {row["case_id"] for row in openings if row["is_open"] or row["hash"] in firsts}
    unlike = {row["case_id"] for row in openings} - alike - ids
    return list(store.load((each for each in found if each not in unlike), recorded=False))


def _match(log: Case, cases: Iterable[Case]) -> tuple[Growth, Case, Run] | None:
    """The stored run that the log is a state of: the same state if there is one, or else the nearest."""
    matches = [
        (growth, case, run)
        for case in cases
        for run in case.runs
        if not (run.path or run.sent_by or "/" in str(run.id)) and (growth := _growth(log, case, run)) is not None
    ]
    return min(matches, key=lambda match: (match[0], -len(match[2].steps)), default=None)


def _aim(log: Case, growth: Growth, case: Case, run: Run) -> None:
    (new,), log.id = log.runs, case.id
    if log.time and log.time != case.time:
        new.logged_at = log.time
    if growth is Growth.EARLIER and not new.verdict:
        log.runs, log.verdicts, log.attributes = [], [], case.attributes
    elif growth is Growth.SAME or (growth is Growth.LATER and not run.verdict):
        new.id = run.id
        case.runs.remove(run)  # a second log that goes on differently is another run
    # Otherwise the shorter of the two has a verdict, which is on it alone: both are kept, as runs of one case.


def continued(store: Store, logs: Sequence[Case], taken: Collection[str]) -> list[Case]:
    """Those of these logs that are stored in another state, each now with its stored case's id and its run's.

    The cases in `taken` came from other logs of this import, which the reader has told apart from these.
    """
    stored = {case.id: case for case in _candidates(store, logs)} if logs else {}
    unclaimed: dict[str, dict[str, Case]] = defaultdict(dict)
    for case in stored.values():
        if case.id.startswith(UNNAMED) and case.id not in taken:
            unclaimed[case.question][case.id] = case
    found = []
    for log in logs:
        others = unclaimed[log.question] if log.id.startswith(UNNAMED) else {}
        if match := _match(log, [stored[log.id]] if log.id in stored else others.values()):
            _aim(log, *match)
            others.pop(log.id, None)
            found.append(log)
    return found
