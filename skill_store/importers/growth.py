"""Finding the stored run that a log continues, when a later export holds more of the same conversation.

A log with no id is named by its content, so the longer one comes under another name. It is known by its beginning.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta
from enum import IntEnum
from itertools import product
from typing import Any

from skill_store.cases.model import Case, Run, Step
from skill_store.cases.rows import step_rows
from skill_store.cases.schema import LISTED
from skill_store.cases.store import Store
from skill_store.importers.messages import UNNAMED, same_origin

LONGEST_PAUSE = timedelta(days=1)
"""A log that is dated this much later is another conversation, however alike its beginning."""
MAX_RIVALS = 50
"""Of stored logs that open in just the same way, only the latest this many are compared with a new one."""
_OPENINGS = f"""
    WITH asked AS (SELECT case_id, question, seq FROM store.cases
                   WHERE tenant = $1 AND starts_with(case_id, '{UNNAMED}') AND question IN ({LISTED})),
         runs AS (SELECT case_id, run_id, body->>'first_call' AS first_call FROM store.runs
                  WHERE tenant = $1 AND case_id IN (SELECT case_id FROM asked)),
         firsts AS (SELECT case_id, run_id, hash FROM store.steps
                    WHERE tenant = $1 AND n = 0 AND case_id IN (SELECT case_id FROM asked)
                      AND list_has_any(json_keys(body), ['output', 'error', 'user']))
    SELECT case_id, question, first_call, hash
    FROM asked JOIN runs USING (case_id) LEFT JOIN firsts USING (case_id, run_id) ORDER BY seq DESC"""
_Opening = tuple[str, str | None, str | None]
"""A log's question, its first call's id, and its first step's hash. The last two may be yet to come."""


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
    is_named = case.id == log.id
    if not (is_named or same_origin(case.attributes, log.attributes)):
        return None
    is_earlier, is_later = _begins(log.runs[0], run), _begins(run, log.runs[0])
    if not (is_earlier or is_later):
        return None
    growth = Growth.LATER if not is_earlier else Growth.SAME if is_later else Growth.EARLIER
    # A log may be dated by its start or by its latest request. Its counts and request ids change only as it grows.
    pause = LONGEST_PAUSE if growth is Growth.LATER else timedelta()
    in_time = not (log.time and case.time) or case.time <= log.time <= (run.logged_at or case.time) + pause
    unchanged = growth is not Growth.SAME or case.attributes.items() <= log.attributes.items()
    return growth if is_named or (in_time and unchanged) else None


def _openings(log: Case) -> Iterable[_Opening]:
    """How a stored state of this log could open."""
    (run,) = log.runs
    first = next((row["hash"] for row in step_rows("", run.steps[:1])), None)
    return dict.fromkeys(product([log.question], [run.first_call, None], [first, None]))


def _rivals(store: Store, logs: Sequence[Case], taken: Collection[str]) -> dict[_Opening, list[str]]:
    """The stored logs with no id of their own, by how they open."""
    rivals: dict[_Opening, list[str]] = defaultdict(list)
    questions = list({log.question for log in logs})
    for row in store.query(_OPENINGS, store.tenant, json.dumps(questions)) if logs else ():
        # A call's id finds it even for a state in which that call has no output yet.
        alike = rivals[row["question"], row["first_call"], None if row["first_call"] else row["hash"]]
        if row["case_id"] not in taken and len(alike) < MAX_RIVALS:
            alike.append(row["case_id"])
    return rivals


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
    stored = {case.id: case for case in store.load({log.id for log in logs}, recorded=False)} if logs else {}
    unknown = [log for log in logs if log.id.startswith(UNNAMED) and log.id not in stored]
    rivals = _rivals(store, unknown, taken)
    wanted = {case_id for log in unknown for opening in _openings(log) for case_id in rivals[opening]}
    unclaimed = {case.id: case for case in store.load(wanted, recorded=False)}
    found = []
    for log in logs:
        if log.id in stored:
            cases = [stored[log.id]]
        else:
            ids = (case_id for opening in _openings(log) for case_id in rivals[opening])
            cases = [unclaimed[each] for each in ids if each in unclaimed and log.id.startswith(UNNAMED)]
        if match := _match(log, cases):
            _aim(log, *match)
            unclaimed.pop(log.id, None)
            found.append(log)
    return found
