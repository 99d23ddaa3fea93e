"""Commands for learning: demo, evolve, explain, backtest."""

from pathlib import Path
from typing import Annotated

import typer

from skill_store.errors import NotFound, SkillwayError, suggest
from skill_store.workspace import Workspace
from skillway.cli.common import AsOf, Json, Scheduler, Since, group, say, say_json, warn
from skillway.cli.verdicts import funnel_text

app = group()
ReportFile = Annotated[Path | None, typer.Option("--report", metavar="FILE", help="Also write the report as Markdown.")]


@app.command()
def demo(
    keep: Annotated[Path | None, typer.Option(help="A new folder for its workspace. Default: a temporary one.")] = None,
) -> None:
    """Learn skills from a synthetic history, and answer a new case with no model."""
    from skillway.demo import run_demo

    run_demo(keep, say)


@app.command()
def evolve(
    as_of: AsOf = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report what would happen, and change nothing.")] = False,
    markdown: ReportFile = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Run one night: check active skills, then learn, gate and merge."""
    from evolve.job import evolve
    from skillway.render.reports import night_lines

    workspace = Workspace(create=not dry_run)
    with workspace.workers(scheduler) as workers:
        report = evolve(workspace, as_of, dry_run, warn, workers)
    if markdown:
        from skill_store.text.files import write_text
        from skillway.render.markdown import night_markdown

        write_text(markdown, night_markdown(report))
    if not as_json:
        say("\n".join([*night_lines(report), funnel_text(workspace)]))
        return
    if report.note:
        warn(report.note)
    say_json(report.model_dump(mode="json"))


@app.command()
def explain(
    name: Annotated[str, typer.Argument(metavar="CAUSE|CASE")],
    as_cause: Annotated[bool, typer.Option("--cause", help="It is a cause, though a case has the same id.")] = False,
    as_json: Json = False,
) -> None:
    """Say why a cause has no working branch, or why a case ends as it does, and what would change that."""
    from contextlib import suppress

    from pydantic_core import to_jsonable_python

    from evolve.explain.asked import explain_case, explain_cause, known_causes
    from skillway.render.explanations import case_lines, cause_lines

    workspace, case = Workspace(), None
    with suppress(NotFound):
        case = None if as_cause else workspace.store.case(name)
    if case:
        of_case = explain_case(workspace, case)
        say_json(to_jsonable_python(of_case)) if as_json else say("\n".join(case_lines(of_case)))
    elif name in (causes := known_causes(workspace)):
        of_cause = explain_cause(workspace, name)
        say_json(to_jsonable_python(of_cause)) if as_json else say("\n".join(cause_lines(of_cause)))
    else:
        raise NotFound(f"There is no case or cause {name!r}. {suggest(name, causes)}")


@app.command()
def backtest(
    file: Annotated[
        Path | None, typer.Option("--cases", metavar="FILE", help="Use this file's cases, not stored ones.")
    ] = None,
    since: Since = None,
    every: Annotated[int, typer.Option(min=1, help="Run a night only each this many days.")] = 1,
    chart: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the charts, as SVG.")] = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Play a history night by night, and show what Highway would have answered. Nothing is stored."""
    from dataclasses import asdict

    from evolve.backtest import backtest
    from replay.recorded import Recording
    from skill_store.cases.search import find_cases, oldest_first
    from skill_store.importers.case_file import strictly
    from skill_store.privacy.cases import redacted
    from skill_store.text.files import write_text
    from skill_store.text.times import stamp
    from skillway.render import backtest as render

    workspace = Workspace()
    if file:
        found = [redacted(case, workspace.redactor(case.pseudonyms)) for case in strictly(file)]
        if undated := next((case.id for case in found if not case.time), None):
            raise SkillwayError(f"{file}: case {undated!r} has no `time`, and a backtest goes by the day.")
        dated = sorted(((case.time, case) for case in found if case.time), key=lambda pair: pair[0])
        found = [case for time, case in dated if not since or time >= since]
    if file:
        has_verdict = any(case.truth or any(run.verdict for run in case.runs) for case in found)
    else:
        judged = "FROM runs JOIN cases ON case_id = cases.id WHERE verdict NOT NULL AND time >= $1::TIMESTAMP LIMIT 1"
        has_verdict = bool(
            find_cases(workspace.store, None, None, True, since, 1)
            or workspace.store.query(judged, stamp(since) if since else "-infinity")
        )
    if not has_verdict:
        raise SkillwayError(
            "No case has an expert's conclusion, or a run with a verdict. Import some, or give --cases FILE."
        )
    stream = found if file else workspace.store.load(oldest_first(workspace.store, since=since))
    cases = (Recording(case, workspace.actions) for case in stream)
    show, days = warn if as_json else say, []
    show(render.HEADING)
    with workspace.workers(scheduler) as workers:
        for day in backtest(cases, workspace.settings, workspace.actions, every, workers):
            days.append(day)
            show(render.day_line(day))
    show(f"\n{render.summary(days)}")
    if chart:
        write_text(chart, render.backtest_chart(days, workspace.settings.gate.threshold))
    if as_json:
        say_json(
            {
                **render.totals(days),
                "last_week": render.totals(render.last_week(days)),
                "days": [asdict(day) for day in days],
            }
        )
