"""Commands that replay past cases: replay, gate."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from skill_store.errors import SkillwayError
from skill_store.workspace import Workspace, current_user
from skillway.cli.common import AsOf, Json, Scheduler, cell, group, say, say_json, say_table, warn

if TYPE_CHECKING:
    from replay.history import Selection
    from replay.recorded import Recording
    from replay.window import Window
    from skill_store.story.skill import Skill

app = group()
CaseFile = Annotated[
    Path | None, typer.Option("--cases", metavar="FILE", help="Use this file's cases, and store nothing.")
]


def _skill(workspace: Workspace, reference: str) -> Skill:
    from dataclasses import replace

    from skill_store.story.skill import read_skill

    if Path(reference).exists() or "/" in reference:
        return read_skill(Path(reference), workspace.actions)
    version = workspace.catalog.find(reference)
    skill = workspace.catalog.skill(version.name, version.digest)
    return skill if version.status == "active" else replace(skill, records=None)


def _selected(
    workspace: Workspace, as_of: datetime | None, days: float | None, or_judged: bool = False
) -> tuple[Selection, Window]:
    from replay.history import select
    from replay.window import Window
    from skill_store.text.times import now

    window = Window(as_of or now(), days or workspace.settings.gate.window_days)
    selection = select(workspace, window)
    if selection.empty and not (or_judged and selection.judged):
        raise SkillwayError(selection.empty)
    return selection, window


@app.command()
def replay(
    case_id: Annotated[str | None, typer.Argument(metavar="CASE", help="One stored case, step by step.")] = None,
    skill: Annotated[
        str | None, typer.Option(help="Run this alone: NAME, NAME@DIGEST, NAME@draft or a SKILL.md.")
    ] = None,
    file: CaseFile = None,
    as_of: AsOf = None,
    days: Annotated[
        float | None, typer.Option(min=0, max=36500, help="The window's length. Default: the gate's.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Run skills on recorded calls alone: one case, the window's cases, or a file's."""
    from replay.files import replay_file, replay_row
    from replay.gate.submit import dispatcher
    from replay.history import on_stored
    from replay.recorded import Recording
    from skill_store.story.dispatch import Dispatcher

    if case_id and file:
        raise typer.BadParameter("give a CASE or --cases, not both")
    if scheduler and (case_id or file):  # a file is not yet redacted, and only redacted cases leave the machine
        raise typer.BadParameter("--scheduler replays the window's stored cases: leave out CASE and --cases")
    workspace = Workspace()
    skills = Dispatcher([_skill(workspace, skill)]) if skill else dispatcher(workspace.catalog, workspace.settings)
    if case_id:
        from replay.audit.runs import audit_case
        from skill_store.story.evidence import evidence
        from skillway.render.cases import replay_lines

        recording = Recording(workspace.store.case(case_id), workspace.actions)
        answer, audits = recording.replay(skills), audit_case(workspace, recording.case)
        for run_id, audit in audits.items():
            if audit.result != "complete":
                warn(f"Run {run_id} is {audit.result}: {audit.detail}")
        lines = evidence(answer.attempt) if answer.attempt else []
        say_json(
            replay_row(recording, skills)
            | {"evidence": lines, "runs": {run: audit.result for run, audit in audits.items()}}
        ) if as_json else say("\n".join(replay_lines(recording.case, answer)))
        return
    with workspace.workers(scheduler) as workers:
        if file:
            workers.expect([file])
            _say_rows(replay_file(file, skills, workspace, workers), as_json)
        else:
            selection, window = _selected(workspace, as_of, days)
            row = partial(replay_row, dispatcher=skills)
            _say_rows(on_stored(workspace, row, selection.window, window, workers), as_json)


def _say_rows(rows: Iterable[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        for row in rows:
            say_json(row)
        return
    table = [
        (r["id"], r["outcome"], r["skill"], len(r["calls"]), cell(r["conclusion"] or r["reason"]), r["expert"])
        for r in rows
    ]
    say_table(["CASE", "OUTCOME", "SKILL", "CALLS", "RESULT", "EXPERT"], table)
    say(
        f"\n{len(table)} cases: "
        f"{', '.join(f'{count} {name}' for name, count in Counter(row[1] for row in table).most_common())}"
    )


@app.command()
def gate(
    path: Annotated[Path, typer.Argument(help="A SKILL.md, or its folder.")],
    file: CaseFile = None,
    as_of: AsOf = None,
    merge: Annotated[bool, typer.Option("--merge", help="Merge it if it passes.")] = False,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Check a hand-written or edited skill. The exit status is 0 only if it passes."""
    from replay.gate.submit import gate_written, record
    from replay.history import load, load_judged
    from skill_store.story.skill import read_skill
    from skillway.render.reports import gate_lines

    if merge and file:
        raise typer.BadParameter("--merge gates on stored cases: import the file, and leave out --cases")
    workspace = Workspace()
    skill = read_skill(path, workspace.actions)
    catalog, status, has_goals = workspace.catalog, None, bool(skill.story.goals)
    with workspace.workers(scheduler) as workers:
        if file:
            listed, window = _from_file(workspace, file, as_of, has_goals)
            cases, judged = [case for case in listed if case.truth], [case for case in listed if not case.truth]
        else:
            selection, window = _selected(workspace, as_of, None, has_goals)
            cases = load(workspace, selection.window + selection.older, window, workers)
            judged = load_judged(workspace, selection.judged, window) if has_goals else []
        gated, shaping = gate_written(skill, catalog, cases, window, workspace.settings, workers, judged)
        if not file and gated.parent != skill.digest:
            merge = merge and not workspace.settings.gate.hold_merges
            status = record(catalog, gated, shaping, cases, window, current_user(), merge, workers).status
    if as_json:
        say_json({"name": skill.name, "digest": skill.digest, "status": status, **gated.report.model_dump(mode="json")})
    else:
        next_step = {"active": ["Merged."], "held": [f"Merge it with `skillway skills approve {skill.name}`."]}.get(
            status or "", []
        )
        say("\n".join([f"{skill.name}@{skill.digest}", *gate_lines(gated.report), *next_step]))
    raise typer.Exit(gated.report.verdict != "pass")


def _from_file(
    workspace: Workspace, file: Path, as_of: datetime | None, or_judged: bool = False
) -> tuple[list[Recording], Window]:
    """With no --as-of, the whole file is the window: a pull-request check must not depend on the day it runs."""
    from replay.recorded import Recording
    from replay.window import Window
    from skill_store.importers.case_file import strictly
    from skill_store.privacy.cases import redacted
    from skill_store.text.times import now

    labelled = (case for case in strictly(file) if case.truth or (or_judged and any(run.verdict for run in case.runs)))
    cases = [redacted(case, workspace.redactor(case.pseudonyms)) for case in labelled]
    started = now()
    for case in cases:
        case.time = case.time or as_of or started
    times = sorted(case.latest or started for case in cases)
    if not times:
        raise SkillwayError(
            f"{file}: no case has an `expert` conclusion with a `cause`, so there is nothing to agree with."
        )
    window = (
        Window(as_of, workspace.settings.gate.window_days)
        if as_of
        else Window(times[-1], (times[-1] - times[0]).days + 1)
    )
    if not any(map(window.holds, cases)):
        raise SkillwayError(window.empty(times[0], times[-1]))
    visible = sorted(
        (case for case in cases if (case.latest or started) <= window.end),
        key=lambda case: case.latest or started,
        reverse=True,
    )
    return [Recording(case, workspace.actions) for case in visible], window
