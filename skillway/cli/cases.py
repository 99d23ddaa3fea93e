"""Commands for the trace store: import, cases, label, rate, sql."""

from pathlib import Path
from typing import Annotated

import typer

from skill_store.workspace import Workspace, current_user
from skillway.cli.common import Json, Since, cell, group, pairs, say, say_json, say_table, warn
from skillway.cli.verdicts import funnel_text

app = group()
cases = group("List, show, export and share stored cases.")
app.add_typer(cases, name="cases")
MAX_PROBLEMS_SHOWN = 50

CaseId = Annotated[str, typer.Argument(metavar="CASE")]
Cause = Annotated[str | None, typer.Option(help="Only cases with this cause.")]
RunId = Annotated[str | None, typer.Option(help="Which run. Default: the latest.")]


@app.command("import")
def import_(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE...", help="Files or folders; - is standard input.")
    ] = None,
    tools: Annotated[Path | None, typer.Option(help="An MCP tools/list result to register.")] = None,
    as_json: Json = False,
) -> None:
    """Store cases, message logs, spans and other agents' traces. A broken record is named; the rest are stored."""
    from evolve.verdicts.causes import apply
    from skill_store.importers.formats import Reader
    from skill_store.importers.importing import store_cases
    from skill_store.tools.actions import read_tools_list, register
    from skillway.render.imports import import_lines
    from skillway.setup import with_defaults

    if not files and not tools:
        raise typer.BadParameter("give a file of cases, or --tools")
    actions = read_tools_list(tools) if tools else []
    workspace, reader = with_defaults(Workspace(create=True)), Reader()
    if actions:
        register(workspace.actions_file, actions)
        warn(f"Registered {len(actions)} tools in {workspace.actions_file}.")
    with workspace.workers() as workers:
        workers.expect(files or ())
        done = store_cases(workspace, reader.read(files or ()), lambda count: warn(f"{count:,} cases…"), workers)
    drafted = done.tools.draft(workspace, reader.tools)
    for problem in done.problems[:MAX_PROBLEMS_SHOWN]:
        warn(f"error: {problem}")
    for line in import_lines(done, reader, drafted) if files else ():
        (warn if as_json else say)(line)
    apply(workspace)
    if files:
        (warn if as_json else say)(funnel_text(workspace))
    if as_json:
        counts = {name: getattr(done, name) for name in ("cases", "calls", "new", "replayable", "judged")}
        say_json(counts | {"refused": len(done.problems), "unread_calls": reader.unread.total()})
    if done.problems:
        warn(f"{len(done.problems):,} records were refused. Mend them and import again: nothing is stored twice.")
        raise typer.Exit(1)


@cases.command("list")
def list_(
    search: Annotated[str | None, typer.Option(help="Words, in any order, from a case or its ticket.")] = None,
    cause: Cause = None,
    unlabelled: Annotated[bool, typer.Option("--unlabelled", help="Only cases with no cause.")] = False,
    since: Since = None,
    limit: Annotated[int, typer.Option(min=1)] = 50,
    as_json: Json = False,
) -> None:
    """List cases, latest first."""
    from skill_store.cases.search import find_cases

    store, labelled = Workspace().store, False if unlabelled else None
    rows = find_cases(store, search, cause, labelled, since, limit + 1)
    for case_id, owner in store.shared().items():
        rows += find_cases(owner, search, cause, labelled, since, only=case_id)
    rows.sort(key=lambda row: row["time"], reverse=True)
    if as_json:
        say_json(rows[:limit])
    elif rows:
        say_table(["ID", "TIME", "QUESTION", "CONCLUSION"], (list(row.values()) for row in rows[:limit]))
    else:
        say("No cases. Add some with `skillway import FILE`.")
    if len(rows) > limit:
        warn(f"These are the latest {limit}. Raise --limit for more.")


@cases.command()
def show(
    case_id: CaseId, full: Annotated[bool, typer.Option("--full", help="Whole outputs.")] = False, as_json: Json = False
) -> None:
    """Show one case, with its runs and verdicts."""
    from skillway.render.cases import case_lines

    case = Workspace().store.case(case_id)
    say_json(case.data()) if as_json else say("\n".join(case_lines(case, full)))


@cases.command()
def export(
    file: Annotated[
        Path | None, typer.Argument(help="Plain, .gz or .xz; or .csv for a summary. Default: standard output.")
    ] = None,
    cause: Cause = None,
    since: Since = None,
) -> None:
    """Write cases as a case file, oldest first. Values stay redacted."""
    from skill_store.cases.search import oldest_first
    from skill_store.importers.case_file import write_cases

    store = Workspace().store
    ids = oldest_first(store, cause, since)
    if file and file.suffix.lower() == ".csv":
        from skill_store.text.sheets import write_csv

        rows = (
            (c.id, c.time, c.question, *map((c.truth or {}).get, ("cause", "object")), c.remedy)
            for c in store.load(ids, recorded=False)
        )
        write_csv(file, ("id", "time", "question", "cause", "object", "remedy"), rows)
    else:
        write_cases(file or Path("-"), store.load(ids))
    warn(f"Exported {len(ids):,} cases.")


@cases.command()
def share(
    case_id: CaseId,
    tenant: Annotated[str, typer.Option("--with", metavar="TENANT")],
    undo: Annotated[bool, typer.Option("--undo", help="Take it back.")] = False,
) -> None:
    """Let another tenant read a case."""
    workspace = Workspace()
    workspace.share("case", workspace.store.case(case_id, recorded=False, shared=False).id, tenant, not undo)
    say(f"{case_id} is {'no longer ' * undo}shared with {tenant}.")


@app.command()
def label(
    case_id: Annotated[str | None, typer.Argument(metavar="CASE")] = None,
    cause: Annotated[str | None, typer.Option(help="The true cause.")] = None,
    concerns: Annotated[str | None, typer.Option("--object", help="What it concerns.")] = None,
    field: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Another field of the conclusion.")
    ] = None,
    remedy: Annotated[str | None, typer.Option(help="What put it right.")] = None,
    correct: Annotated[bool | None, typer.Option("--correct/--wrong", help="Judge a run.", show_default=False)] = None,
    run: RunId = None,
    by: Annotated[str | None, typer.Option(help="The expert. Default: your user name.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take its label back. What was said before stands.")] = False,
    offer: Annotated[bool, typer.Option("--next", help="List the cases whose verdict would unlock the most.")] = False,
    as_json: Json = False,
) -> None:
    """Give an expert's conclusion, or judge a run."""
    from skill_store.cases.labels import add_verdict, take_back

    workspace = Workspace()
    if offer:
        _offer(workspace, as_json)
        return
    if case_id and undo:
        from evolve.verdicts.causes import apply

        verdict = take_back(workspace, case_id, by or current_user())
        apply(workspace)
        stands = f" What stands is: {cell(verdict.value, 200)}" * bool(verdict.value)
        say_json(verdict.data()) if as_json else say(f"Took back the label of {case_id}.{stands}")
        return
    if not case_id or not (cause or (correct is not None and not concerns and not field)):
        raise typer.BadParameter("give a CASE with --cause, --correct, --wrong or --undo; or give --next")
    author = by or current_user()
    if correct is not None:
        verdict = add_verdict(workspace, case_id, "run", "correct" if correct else "wrong", author, run, remedy)
        said = f"Run {verdict.run} of {case_id} is {verdict.value}."
    if cause:
        conclusion = {"cause": cause, **({"object": concerns} if concerns else {}), **pairs(field)}
        verdict = add_verdict(workspace, case_id, "expert", conclusion, author, remedy=remedy)
        said = f"Labelled {case_id}: {cell(verdict.value, 200)}"
    say_json(verdict.data()) if as_json else say(said)


def _offer(workspace: Workspace, as_json: bool) -> None:
    from dataclasses import asdict

    from evolve.labelling import worth_labelling

    offers = worth_labelling(workspace)
    if as_json:
        say_json([asdict(offer) for offer in offers])
    elif offers:
        say_table(
            ["CASE", "QUESTION", "SUGGESTED", "WHY"],
            ((o.case, cell(o.question, 40), o.suggested, o.why) for o in offers),
            90,
        )
    else:
        say("Every case has a conclusion.")


@app.command()
def rate(case_id: CaseId, stars: Annotated[int, typer.Argument(min=1, max=5)], run: RunId = None) -> None:
    """Rate an answer from 1 to 5."""
    from skill_store.cases.labels import add_verdict

    verdict = add_verdict(Workspace(), case_id, "rating", stars, current_user(), run)
    say(f"Rated run {verdict.run} of {case_id}: {stars} of 5.")


@app.command()
def sql(query: str, as_json: Json = False) -> None:
    """Run one SELECT over the views cases, runs, steps, recorded and verdicts."""
    from skill_store.cases.sql import run_sql

    names, rows = run_sql(Workspace().store, query)
    say_json([dict(zip(names, row, strict=True)) for row in rows]) if as_json else say_table(names, rows, 200)
