"""Knowing a stored case when it arrives again and is redacted differently.

Rules change with a release or a setting, and a case that has grown may show an earlier value to be a secret. What is
stored is hash-chained, so it stays, and the newcomer takes its spelling. Then nothing is refused or stored twice.
"""

import base64
import json
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from pydantic_core import from_json, to_json

from skill_store.cases.model import Case, Run, Step, digest
from skill_store.cases.rows import Row, Rows, pack, step_rows, unpack, verdict_row
from skill_store.cases.schema import LISTED
from skill_store.cases.store import Store
from skill_store.privacy.pseudonyms import Words, parts, shape

_WITH_PSEUDONYMS = f"""
    SELECT case_id FROM store.cases WHERE tenant = $1 AND case_id IN ({LISTED}) AND contains(body, '"pseudonyms"')"""


class _Comparison:
    def __init__(self, new: Collection[str], stored: Collection[str]) -> None:
        self._new, self._stored = Words(new), Words(stored)

    def alike(self, new: Any, stored: Any) -> bool:
        """Whether they differ only where one has a pseudonym, and the other what it may stand for."""
        if new == stored:
            return True
        if isinstance(new, dict) and isinstance(stored, dict):
            common = new.keys() & stored.keys()  # the other keys may hold pseudonyms
            rest = ([[*item] for item in each.items() if item[0] not in common] for each in (new, stored))
            return all(self.alike(new[key], stored[key]) for key in common) and self.alike(*rest)
        if isinstance(new, list) and isinstance(stored, list):
            return len(new) == len(stored) and all(map(self.alike, new, stored, strict=True))
        return type(new) is type(stored) and type(new) in (str, int) and self._alike_texts(str(new), str(stored))

    def _alike_texts(self, new: str, stored: str) -> bool:
        (new, new_places), (stored, stored_places) = (
            _without_tails(new, self._new),
            _without_tails(stored, self._stored),
        )
        if len(new) != len(stored) or any(new[a:b] != stored[a:b] for a, b in new_places & stored_places):
            return False
        masked = list(new), list(stored)
        for start, end in new_places | stored_places:
            masked[0][start:end], masked[1][start:end] = shape(new[start:end]), shape(stored[start:end])
        return masked[0] == masked[1]

    def spelled(self, new: Any, stored: Any) -> Any:
        return stored if self.alike(new, stored) else new

    def spelled_fields(self, new: dict[str, Any], stored: dict[str, Any]) -> dict[str, Any]:
        return {name: self.spelled(value, stored.get(name)) for name, value in new.items()}


def _text(value: Any) -> str:
    return to_json(value).decode()


def _without_tails(text: str, pseudonyms: Words) -> tuple[str, set[tuple[int, int]]]:
    """The text at its real length, and where its pseudonyms then stand."""
    result, places, done = "", set(), 0
    for start, end in pseudonyms.places(text):
        if start >= done:
            result += text[done:start]
            places.add((len(result), len(result := result + "".join(parts(text[start:end])))))
            done = end
    return result + text[done:], places


def _stored_run(row: Row, steps: list[Any], runs: list[Run], count: int, comparison: _Comparison) -> Run | None:
    """A run that came with no id was named after its steps, so it now has another name."""
    if same := next((run for run in runs if run.id == row["run_id"]), None):
        return same
    if row["run_id"] in (digest([row["head"], n])[:12] for n in range(1, count + 1)):
        return next((run for run in runs if comparison.alike(steps, [step.data() for step in run.steps])), None)
    return None


def _respell_runs(rows: Rows, stored: Case, comparison: _Comparison) -> None:
    unclaimed, all_steps = list(stored.runs), list[Row]()
    for row in rows["runs"]:
        own = [step for step in rows["steps"] if step["run_id"] == row["run_id"]]
        steps = [from_json(step["body"]) for step in own]
        if run := _stored_run(row, steps, unclaimed, len(rows["runs"]), comparison):
            unclaimed.remove(run)
            steps[: len(run.steps)] = map(comparison.spelled, steps, (step.data() for step in run.steps), strict=False)
            own = step_rows(str(run.id), map(Step.model_validate, steps))
            for verdict in rows["verdicts"]:
                verdict["run_id"] = run.id if verdict["run_id"] == row["run_id"] else verdict["run_id"]
            header = comparison.spelled_fields(from_json(row["body"]), run.data())
            row |= {"run_id": run.id, "head": own[-1]["hash"] if own else "", "body": _text(header)}
            row["conclusion"] = row["conclusion"] and _text(header["conclusion"])
        all_steps += own
    rows["steps"] = all_steps


def _new_verdicts(rows: Rows, stored: Case, comparison: _Comparison) -> Iterator[Row]:
    def said(row: Row) -> list[Any]:
        return [from_json(row["value"]), *(row[name] for name in ("kind", "run_id", "source", "author", "time"))]

    known = [said(verdict_row(verdict)) for verdict in stored.verdicts]
    return (row for row in rows["verdicts"] if not any(comparison.alike(said(row), each) for each in known))


def _respell_recorded(row: Row, stored: Case, comparison: _Comparison) -> None:
    known = [step.data() for step in stored.recorded]
    calls = [
        next((each for each in (*known[n : n + 1], *known) if comparison.alike(call, each)), call)
        for n, call in enumerate(unpack(base64.b64decode(row["block"])))
    ]
    row["block"] = pack(calls)


def _respell(rows: Rows, stored: Case) -> None:
    row = rows["cases"][0]
    body = from_json(row["body"])
    comparison = _Comparison(body.get("pseudonyms", ()), stored.pseudonyms)
    row["question"] = comparison.spelled(row["question"], stored.question)
    row["body"] = _text(comparison.spelled_fields(body, stored.data(include=set(body) - {"pseudonyms"})))
    _respell_runs(rows, stored, comparison)
    rows["verdicts"] = list(_new_verdicts(rows, stored, comparison))
    for block in rows["recorded"]:
        _respell_recorded(block, stored, comparison)


def spell_as_stored(store: Store, again: Sequence[tuple[str, Rows]]) -> None:
    """Change the rows of cases that are stored already, wherever only redaction sets them apart from those."""
    if not again:
        return
    listed = json.dumps([case_id for case_id, _ in again])
    hiding = {row["case_id"] for row in store.query(_WITH_PSEUDONYMS, store.tenant, listed)}
    wanted = [(name, rows) for name, rows in again if name in hiding or '"pseudonyms"' in rows["cases"][0]["body"]]
    stored = {case.id: case for case in store.load(dict(wanted))}
    for case_id, rows in wanted:
        if case_id in stored:
            _respell(rows, stored[case_id])
