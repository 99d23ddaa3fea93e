"""Whether a case that arrives may be stored, given what is stored under its id."""

import json
from collections.abc import Sequence

from skill_store.cases.model import Case
from skill_store.cases.rows import Row, Rows
from skill_store.cases.schema import LISTED
from skill_store.cases.standing import Standing, standings
from skill_store.cases.store import Store
from skill_store.errors import SkillwayError

_REVIEWERS_FIELDS = ("expert", "also", "verdicts", "labelled_at", "remedy")
_SKILLWAYS_FIELDS = ("path", "skill", "version")


def beyond_an_agent(case: Case) -> str | None:
    """The first thing in a case that is a reviewer's to say, or Skillway's own record of what it did."""
    said = [f"`{name}`" for name in _REVIEWERS_FIELDS if getattr(case, name, None)]
    for run in case.runs:
        said += [f"a run's `{name}`" for name in ("verdict", *_SKILLWAYS_FIELDS) if getattr(run, name)]
        said += ["a step's `approval`" for step in run.steps if step.approval]
        said += ["a run id with a slash, as a linked trace has"] * ("/" in (run.id or ""))
    return said[0] if said else None


class Admission:
    """For one batch. A case that is admitted counts as stored for those after it."""

    def __init__(self, store: Store, ids: Sequence[str], agent: str | None) -> None:
        """`agent` is the name of the token that sent the batch, unless a reviewer or the operator did."""
        self._agent = agent
        store.drain()
        with store.open() as db:
            self._standings = standings(db, store.tenant, ids)
            listed = f"tenant = $1 AND case_id IN ({LISTED})"
            parts = f"""
                WITH cases AS (FROM store.cases WHERE {listed})
                SELECT case_id, 'the question', question FROM cases UNION ALL
                SELECT case_id, format('step {{}} of run {{}}', n + 1, run_id), hash FROM store.steps
                WHERE {listed} AND seq >= (SELECT min(seq) FROM cases)"""
            known = list(self._standings)
            stored = db.execute(parts, [store.tenant, json.dumps(known)]).fetchall() if known else []
        self._parts = {(case_id, part): content for case_id, part, content in stored}

    def is_new(self, case_id: str) -> bool:
        return case_id not in self._standings

    def admit(self, case_id: str, rows: Rows) -> Rows | None:
        """The rows to store, or None if there is nothing to add. Raises SkillwayError."""
        parts = {(case_id, "the question"): rows["cases"][0]["question"]}
        for row in (row for row in rows["steps"] if not row.get("rebuilt")):
            parts[case_id, f"step {row['n'] + 1} of run {row['run_id']}"] = row["hash"]
        if differs := next((key[1] for key, content in parts.items() if self._parts.get(key, content) != content), ""):
            raise SkillwayError(f"case {case_id!r} is already stored, and {differs} differs. Give this one another id.")
        standing = self._standings.get(case_id, Standing())
        news = self._news(case_id, standing, rows)
        if self._agent and standing.settled is not None:
            if news or rows["recorded"] or not standing.has_details(rows["cases"][0]):
                raise SkillwayError(
                    f"case {case_id!r} has a verdict, so an agent cannot add to it. Give this one another id."
                )
            return None
        if self._agent:  # a run that it only repeats keeps its own header
            rows["cases"][0]["from_agent"], rows["runs"] = True, news
        self._parts |= parts
        self._standings[case_id] = standing
        standing.note_runs(rows["runs"])
        standing.note_verdicts(rows["verdicts"])
        return rows

    def _news(self, case_id: str, standing: Standing, rows: Rows) -> list[Row]:
        """The runs that are new or have changed. An earlier, shorter state of a stored run is neither."""
        changed, news = standing.changed(rows), []
        judged_here = {row["run_id"] for row in rows["verdicts"] if row["kind"] == "run"}
        for row in (row for row in rows["runs"] if row["run_id"] in changed):
            name, stored = f"run {row['run_id']} of case {case_id!r}", standing.runs.get(row["run_id"])
            if stored and row["length"] < stored.length:
                if row["run_id"] in judged_here:
                    raise SkillwayError(f"{name} has grown since this verdict on it. Give this run another id.")
            elif row["run_id"] in standing.judged:
                raise SkillwayError(f"{name} has a verdict, so it cannot change. Give this run another id.")
            elif stored and self._agent and stored.writer not in (None, self._agent):
                raise SkillwayError(f"{name} was not sent with this token. Give this run another id.")
            else:
                news.append(row)
        return news
