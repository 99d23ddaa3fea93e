"""Commands for learning: demo, evolve, backtest."""

from pathlib import Path
from typing import Annotated

import typer

from skill_store.workspace import Workspace
from skillway.cli.common import AsOf, Json, group, say, say_json, warn

app = group()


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
    as_json: Json = False,
) -> None:
    """Run one night: check active skills, then learn, gate and merge."""
    from evolve.job import evolve
    from skillway.render.reports import night_lines

    report = evolve(Workspace(create=not dry_run), as_of, dry_run, warn)
    if not as_json:
        say("\n".join(night_lines(report)))
        return
    if report.note:
        warn(report.note)
    say_json(report.model_dump(mode="json"))
