"""What the workspace has done: day by day, as Prometheus metrics, and against the service levels."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

from skill_store.cases.model import FIX, agrees
from skill_store.cases.schema import COUNTS
from skill_store.live.approvals import Approvals
from skill_store.storage.audit import AuditedRuns, AuditLog
from skill_store.storage.counters import Counters
from skill_store.storage.memories import Memories
from skill_store.workspace import Workspace

DAYS = 30
LIVE = ("highway", "atv", "chat", "mcp", "handover")
_SUMS = ", ".join(f"coalesce(sum({name}), 0) AS {name}" for name in COUNTS)


@dataclass(frozen=True)
class Level:
    name: str
    value: float | None
    target: float
    form: str = ".0%"

    @property
    def met(self) -> bool:
        return self.value is not None and self.value >= self.target


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _agreed(said: str, truth: str | None, verdict: str | None) -> bool:
    """As replay judges it. Where the case has no conclusion in fields, only the run's own verdict can tell."""
    conclusion, expected = json.loads(said), json.loads(truth or "null")
    if isinstance(conclusion, dict) and isinstance(expected, dict):
        return agrees(conclusion, expected)
    return verdict == "correct"


class Metrics:
    def __init__(self, workspace: Workspace) -> None:
        self.tenant, self._counters = workspace.tenant, Counters(workspace)
        with workspace.store.reading() as query:
            self.paths = query(
                f"""SELECT coalesce(path, 'imported') AS path, count(*) AS runs, {_SUMS}, sum(first_score) AS scores,
                           count(first_score) AS scored, sum(rating) AS stars, count(rating) AS rated
                    FROM runs GROUP BY ALL ORDER BY path"""
            )
            self.days = query(
                """SELECT time::DATE AS day, count(DISTINCT case_id) AS cases,
                          count(DISTINCT case_id) FILTER (by_highway) AS answered,
                          count(*) FILTER (by_highway) AS answers,
                          coalesce(sum(calls) FILTER (path = 'highway'), 0) AS calls
                   FROM (SELECT case_id, calls, path, path = 'highway' AND conclusion NOT NULL AS by_highway, tenant
                         FROM store.runs) JOIN store.cases USING (tenant, case_id)
                   WHERE tenant = $1 AND time >= (SELECT max(time) FROM store.cases WHERE tenant = $1) - to_days($2)
                   GROUP BY ALL ORDER BY day""",
                *(workspace.tenant, DAYS),
            )
            judged = query(
                """SELECT time::DATE AS day, r.conclusion AS said, c.conclusion AS truth, verdict, count(*) AS runs
                   FROM runs r JOIN cases c ON c.id = case_id
                   WHERE path = 'highway' AND r.conclusion NOT NULL AND (verdict NOT NULL OR cause NOT NULL)
                     AND time >= ? GROUP BY ALL""",
                self.days[0]["day"] if self.days else None,
            )
        # What a case costs without Highway is taken from the runs that did without it.
        others = [row for row in self.paths if row["path"] not in ("highway", "handover", FIX)]
        usual_calls = _share(sum(row["calls"] for row in others), sum(row["runs"] for row in others)) or 0
        usual_tokens = (
            _share(sum(row["tokens"] for row in others), sum(row["runs"] for row in others if row["tokens"])) or 0
        )
        answers, agreeing = Counter[date](), Counter[date]()
        for row in judged:
            answers[row["day"]] += row["runs"]
            agreeing[row["day"]] += row["runs"] * _agreed(row["said"], row["truth"], row["verdict"])
        for day in self.days:
            day.update(
                share=day["answered"] / day["cases"],
                agreement=_share(agreeing[day["day"]], answers[day["day"]]),
                tokens_saved=day["answers"] * usual_tokens,
            )
            day["calls_saved"] = day["answers"] * usual_calls - day["calls"] if usual_calls else 0
        self.approvals, self.memories = Approvals(workspace).counts("status"), Memories(workspace).counts("kind")
        self.audits, actions = AuditedRuns(workspace).counts("result"), AuditLog(workspace).counts("action")
        self.gates = {name.removeprefix("gate: "): n for name, n in actions.items() if name.startswith("gate: ")}

    def _live(self, name: str) -> float:
        return float(sum(row[name] or 0 for row in self.paths if row["path"] in LIVE))

    def levels(self) -> list[Level]:
        total, complete = self._live, self.audits.get("complete", 0)
        stars, rated = (sum(row[name] or 0 for row in self.paths) for name in ("stars", "rated"))
        return [
            Level("Actions succeed", _share(total("answered"), total("calls")), 0.95),
            Level("Observations parse", _share(total("answered") - total("unparsed"), total("answered")), 0.98),
            Level("First retrieval scores", _share(total("scores"), total("scored")), 0.8, ".2f"),
            Level("Users rate", _share(stars, rated), 4, ".1f"),
            Level("Replays are complete", _share(complete, complete + self.audits.get("incomplete", 0)), 1),
        ]

    def collect(self) -> Iterator[Any]:
        """For prometheus_client."""
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

        def family(kind: Any, name: str, meaning: str, label: str, values: dict[str, Any]) -> Any:
            metric = kind(f"skillway_{name}", meaning, labels=["tenant", label])
            for key, value in values.items():
                metric.add_metric([self.tenant, key], value)
            return metric

        counters = [
            ("memory_writes", "Entries written to memory", "kind", self.memories),
            ("gate_verdicts", "Drafts gated", "verdict", self.gates),
        ]
        for name, column, meaning in (
            ("runs", "runs", "Runs, by route"),
            ("tool_calls", "calls", "Steps that called a tool"),
            ("tool_successes", "answered", "Calls that answered"),
            ("tool_failures", "failed", "Calls that failed"),
            ("tool_retries", "retries", "Calls made again, or to a fallback, after a failure"),
            ("tool_timeouts", "timeouts", "Calls that ran out of time"),
            ("tokens", "tokens", "Model tokens"),
            ("retrievals", "searches", "Searches of the knowledge"),
            ("retrieval_hits", "hits", "Searches that reached the confidence threshold"),
            ("input_requests", "asks", "Requests for more input"),
        ):
            counters.append((name, meaning, "route", {row["path"]: row[column] for row in self.paths}))
        # Prometheus takes a counter that falls for one that began again, and counts all that is left as new.
        totals = self._counters.advance({(name, key): n for name, *_, counts in counters for key, n in counts.items()})
        for name, meaning, label, _ in counters:
            values = {key: total for (counter, key), total in totals.items() if counter == name}
            yield family(CounterMetricFamily, name, meaning, label, values)
        shares = {row["path"]: row["runs"] / self._live("runs") for row in self.paths if row["path"] in LIVE}
        yield family(GaugeMetricFamily, "route_share", "Each route's share of live runs", "route", shares)
        yield family(GaugeMetricFamily, "approvals", "Approvals, by status", "status", self.approvals)
        yield family(GaugeMetricFamily, "audited_runs", "Audited runs, by result", "result", self.audits)
        levels = {
            level.name.lower().replace(" ", "_"): level.value for level in self.levels() if level.value is not None
        }
        yield family(GaugeMetricFamily, "service_level", "The service levels", "level", levels)
