"""A backtest, as a table with a bar for each day, and as a chart."""

from collections.abc import Sequence
from typing import Any

from evolve.backtest import Day
from skillway.render.charts import chart, stacked

AIM = 0.8
BAR = 20
HEADING = f"{'DAY':10}  CASES  HIGHWAY {'':{BAR}}  AGREE  CALLS SAVED  SKILLS  MERGED THE NIGHT BEFORE"


def totals(days: Sequence[Day]) -> dict[str, Any]:
    cases, agree, judged = (
        sum(values) for values in zip(*((d.cases, d.agree, d.agree + d.disagree) for d in days), strict=True)
    )
    return {
        "cases": cases,
        "highway_share": sum(day.answered for day in days) / cases,
        "agreement": agree / judged if judged else None,
        "calls_saved": round(sum(day.calls_saved for day in days)),
        "fixes": sum(day.fixes for day in days),
    }


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def day_line(day: Day) -> str:
    total = totals([day])
    filled = round(total["highway_share"] * BAR)
    share = f"{_percent(total['highway_share']):>7} {'#' * filled}{'.' * (BAR - filled)}"
    return (
        f"{day.date}  {day.cases:5}  {share}  {_percent(total['agreement']):>5}  {total['calls_saved']:11}  "
        f"{day.skills:6}  {', '.join(day.merged)}"
    ).rstrip()


def last_week(days: Sequence[Day]) -> list[Day]:
    return [day for day in days if (days[-1].date - day.date).days < 7]


def summary(days: Sequence[Day]) -> str:
    lines = []
    for label, total in (("In all", totals(days)), ("In the last 7 days", totals(last_week(days)))):
        saved = total["calls_saved"]
        calls = f"saves {saved} calls" if saved >= 0 else f"makes {-saved} more calls than the recorded runs"
        lines.append(
            f"{label}, Highway answers {_percent(total['highway_share'])} of {total['cases']} cases, "
            f"agrees on {_percent(total['agreement'])} of those, and {calls}."
            + f" It proposes a fix in {total['fixes']} cases."
            * bool(total["fixes"])
        )
    return "\n".join([*lines, f"The aim is a share of {AIM:.0%}."])


def backtest_chart(days: Sequence[Day], threshold: float) -> str:
    labels, daily = [f"{day.date:%b %d}" for day in days], [totals([day]) for day in days]
    return stacked(
        [
            chart("Highway's share", labels, [total["highway_share"] for total in daily], share=True, aim=AIM),
            chart(
                "Agreement with the experts", labels, [total["agreement"] for total in daily], share=True, aim=threshold
            ),
            chart("Calls saved", labels, [total["calls_saved"] for total in daily]),
        ]
    )
