"""How far the stored cases have got toward a merged skill, and the one step that would gain most."""

import shlex
from collections import Counter
from dataclasses import dataclass

from evolve.explain.working import last_night, working_causes
from evolve.report import NightReport
from evolve.verdicts.causes import unconfirmed
from skill_store.catalog.catalog import Catalog
from skill_store.workspace import Workspace


@dataclass(frozen=True)
class Funnel:
    cases: int
    replayable: int
    labelled: int
    """Of the replayable ones."""
    covered: int
    """Those whose cause a draft or a skill concludes."""
    waiting: int
    merged: int
    why: str
    command: str


def _after_a_night(night: NightReport | None, by_cause: Counter[str], working: set[str]) -> tuple[str, str]:
    """Where nothing plainer is left to do: the commonest cause that has no working branch."""
    if not by_cause.total():
        return "there is no case to learn from", "import FILE"
    if not (lacking := [(cause, count) for cause, count in by_cause.most_common() if cause not in working]):
        return "every cause so far has a working branch", "ask QUESTION"
    cause, count = lacking[0]
    if stopped := next((each for each in (night.stopped if night else ()) if each.cause == cause), None):
        return f"{count:,} cases have a cause with no working branch ({stopped.kind})", f"explain {shlex.quote(cause)}"
    return f"{count:,} cases have a cause that the last night did not meet", "evolve"


def _after_a_night_on_runs(judged: int, from_runs: Counter[str]) -> tuple[str, str]:
    if from_runs["active"] == from_runs.total() > 0:
        return "every kind of ticket so far has a skill", "ask QUESTION"
    if from_runs:
        return (
            f"{from_runs.total() - from_runs['active']:,} cases are of a kind whose draft has not passed",
            "skills list",
        )
    return f"{judged:,} cases show no fix that recurs, and name no cause", "tickets SHEET"


def _with_judged_runs(workspace: Workspace) -> int:
    """The cases with no conclusion whose runs were marked correct or wrong. If a tool may write, they teach fixes."""
    if all(action.effect == "read" for action in workspace.actions.by_tool.values()):
        return 0
    (row,) = workspace.store.query(
        """SELECT count(DISTINCT case_id) AS cases FROM runs JOIN cases ON case_id = cases.id
           WHERE cases.conclusion IS NULL AND verdict IS NOT NULL AND answered > 0"""
    )
    return int(row["cases"])


def _learned_from_runs(catalog: Catalog) -> Counter[str]:
    """By status, how many such cases are of a kind that has a skill or a draft."""
    cases: Counter[str] = Counter()
    for entry in catalog.entries():
        version = catalog.version(entry.name) if entry.active else catalog.draft(entry.name)
        if version and version.lineage and version.gate and version.gate.goal and not entry.disabled:
            cases[version.status] += version.lineage.cases
    return cases


def funnel(workspace: Workspace) -> Funnel:
    rows = workspace.store.query(
        """SELECT cause, conclusion IS NOT NULL AS judged, count(*) AS cases,
                  count(*) FILTER (id IN (SELECT case_id FROM store.runs WHERE tenant = $1 AND answered > 0
                                          UNION SELECT case_id FROM store.recorded WHERE tenant = $1)) AS replayable
           FROM cases GROUP BY ALL""",
        workspace.tenant,
    )
    by_cause = Counter({row["cause"]: row["replayable"] for row in rows if row["cause"]})
    cases, replayable = (sum(row[column] for row in rows) for column in ("cases", "replayable"))
    catalog = workspace.catalog
    active = working_causes(catalog, workspace.settings)
    drafted: dict[str, set[str]] = {"waiting": set(), "held": set(), "failed": set()}
    for entry in catalog.entries():
        if draft := catalog.draft(entry.name):
            branches = catalog.skill(entry.name, draft.digest).story.branches.values()
            drafted[draft.status] |= {branch.cause for branch in branches} - active

    def count(*causes: set[str]) -> int:
        return sum(by_cause[cause] for cause in set().union(*causes))

    unjudged = sum(row["replayable"] for row in rows if not row["judged"])
    judged = _with_judged_runs(workspace) if unjudged else 0
    from_runs = _learned_from_runs(catalog) if judged else Counter[str]()
    labelled, unjudged = by_cause.total() + judged, unjudged - judged
    merged = count(active) + min(judged, from_runs["active"])
    covered = count(active, *drafted.values()) + min(judged, from_runs.total())
    unknown = any(action.effect == "unknown" for action in workspace.actions.by_tool.values())
    night = last_night(workspace)
    steps = [
        (cases - replayable, "have no tool outputs; log them and import again", "import FILE"),
        (unconfirmed(workspace), "have a verdict in prose that nobody has confirmed", "causes list"),
        (unjudged, "have no verdict", "label --next" if unjudged < 100 else "tickets SHEET"),
        (labelled * unknown, "use tools that are not known to read or to write", "tools templates"),
        (count(drafted["held"]) + from_runs["held"], "are covered by a draft that waits for approval", "skills list"),
        (labelled * (not night), "are ready to learn from", "evolve"),
    ]
    gain, why, command = max(steps, key=lambda step: step[0])
    why, command = (f"{gain:,} cases {why}", command) if gain else _after_a_night(night, by_cause, active)
    if judged and not gain and not by_cause.total():
        why, command = _after_a_night_on_runs(judged, from_runs)
    waiting = count(drafted["waiting"], drafted["held"]) + from_runs["waiting"] + from_runs["held"]
    return Funnel(cases, replayable, labelled, covered, waiting, merged, why, f"skillway {command}")
