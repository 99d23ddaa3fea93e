"""Commands for verdicts in bulk: tickets, links, causes, funnel."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

import typer

from skill_store.errors import NotFound
from skill_store.workspace import Workspace, current_user
from skillway.cli.common import Json, group, pairs, say, say_json, say_table, warn

if TYPE_CHECKING:
    from evolve.verdicts.causes import Cause
    from evolve.verdicts.tickets import Plan

app = group()
causes = group("Group and confirm the causes that verdicts in prose name.")
app.add_typer(causes, name="causes")
links = group("List and undo the links from traces to tickets.")
app.add_typer(links, name="links")
MAX_ROWS_SHOWN = 20


def funnel_text(workspace: Workspace) -> str:
    from evolve.funnel import funnel

    at = funnel(workspace)
    return (
        f"{at.cases:,} cases → {at.replayable:,} replayable → {at.labelled:,} labelled → {at.covered:,} covered by a "
        f"draft ({at.waiting:,} waiting) → {at.merged:,} merged\nNext, as {at.why}:  {at.command}"
    )


@app.command()
def funnel(as_json: Json = False) -> None:
    """Show how far the cases have got toward a merged skill, and the step that would gain most."""
    from evolve.funnel import funnel

    say_json(asdict(funnel(Workspace()))) if as_json else say(funnel_text(Workspace()))


def _zone(name: str) -> tzinfo:
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise typer.BadParameter(f"{name!r} is no zone; name one like Asia/Shanghai", param_hint="--zone") from error


def _say_doubts(plan: Plan, limit: int | None) -> None:
    from evolve.verdicts.doubts import is_linked

    doubts = [
        (match.trace.id, ticket.key, "earlier" if is_linked(match) else "no", match.doubt)
        for ticket in plan.tickets
        for match in ticket.matches
        if match.doubt
    ]
    if doubts:
        say_table(["DOUBTFUL CASE", "TICKET", "LINKED", "WHY"], doubts[:limit], 100)
        say(f"{len(doubts):,} links are in doubt. Make one with --link CASE=TICKET, or all with --link-doubtful.")


@app.command()
def tickets(
    file: Annotated[Path, typer.Argument(help="A CSV or Excel file.")],
    on: Annotated[str | None, typer.Option(metavar="COLUMN", help="Default: the one that matches most cases.")] = None,
    verdict: Annotated[str | None, typer.Option(metavar="COLUMN", help="The cause or resolution.")] = None,
    closed: Annotated[str | None, typer.Option(metavar="COLUMN", help="When the verdict was given.")] = None,
    zone: Annotated[
        str, typer.Option(metavar="NAME", help="The zone of the sheet's dates, such as Asia/Shanghai.")
    ] = "UTC",
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read 03/04/2026, if no other date tells.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Such as gbk. Default: detected.")] = None,
    link: Annotated[
        list[str] | None, typer.Option(metavar="CASE=TICKET", help="Make this link, whatever the doubt.")
    ] = None,
    link_doubtful: Annotated[bool, typer.Option("--link-doubtful", help="Make the doubtful links too.")] = False,
    preview: Annotated[
        bool, typer.Option("--preview", help="List every unmatched row and doubtful link, and store nothing.")
    ] = False,
) -> None:
    """Take verdicts from a sheet of tickets. One ticket's traces become one case."""
    from evolve.verdicts.causes import apply
    from evolve.verdicts.states import is_state
    from evolve.verdicts.tickets import Reading, doubtful, plan, store

    workspace, reading = Workspace(), Reading(on, verdict, closed, encoding, _zone(zone), day_first)
    plans = plan(workspace, file, reading, pairs(link))
    if link_doubtful:
        plans = plan(workspace, file, reading, doubtful(plans) | pairs(link))
    for each in (each for each in plans if each.columns):
        matched = [ticket for ticket in each.tickets if ticket.cases]
        say(f"{each.sheet}: " + ", ".join(f"{use} in {heading!r}" for use, heading in each.columns.items()))
        say(
            f"{len(matched):,} of {len(each.tickets):,} rows match {sum(len(t.cases) for t in matched):,} traces; "
            f"{sum(bool(ticket.said) for ticket in matched):,} of them have a verdict."
        )
        if states := [ticket.said for ticket in matched if is_state(ticket.said)]:
            say(
                f"{len(states):,} of these verdicts name no cause, such as {states[0]!r}. "
                "If another column does, give it with --verdict."
            )
        if unmatched := [(ticket.row, ticket.key, ticket.said) for ticket in each.tickets if not ticket.matches]:
            say_table(["UNMATCHED ROW", "TICKET", "VERDICT"], unmatched if preview else unmatched[:MAX_ROWS_SHOWN])
        if labelled := sum(any(match.trace.label for match in ticket.linked) for ticket in matched):
            say(f"{labelled:,} of these cases have a label already, which they keep.")
        _say_doubts(each, None if preview else MAX_ROWS_SHOWN)
    for problem in (problems := [problem for each in plans for problem in each.problems]):
        warn(f"error: {problem}")
    if not preview:
        store(workspace, [ticket for each in plans for ticket in each.tickets], current_user())
        apply(workspace)
        say(funnel_text(workspace))
    raise typer.Exit(bool(problems))


@links.command("list")
def list_links(as_json: Json = False) -> None:
    """List each trace that is linked to a ticket, or whose link was undone."""
    from evolve.verdicts.links import links

    rows = [
        {"ticket": link.ticket, "trace": link.case, "case": link.main, "linked": link.linked, "by": link.author}
        for link in links(Workspace().store)
    ]
    if as_json:
        say_json(rows)
    elif rows:
        say_table(["TICKET", "TRACE", "IN CASE", "LINKED", "BY"], (list(row.values()) for row in rows))
    else:
        say("No trace is linked to a ticket. Link some with `skillway tickets FILE`.")


@links.command("undo")
def undo_links(
    cases: Annotated[list[str] | None, typer.Argument(metavar="TRACE...")] = None,
    ticket: Annotated[str | None, typer.Option(help="Every trace of this ticket.")] = None,
) -> None:
    """Make a trace the case that it was, without its ticket's verdict. No sheet links it to that ticket again."""
    from evolve.verdicts.causes import apply
    from evolve.verdicts.join import key_of
    from evolve.verdicts.links import links, unlink

    if bool(cases) == bool(ticket):
        raise typer.BadParameter("give traces, or --ticket")
    workspace = Workspace()
    ids = cases or [link.case for link in links(workspace.store) if link.linked and link.ticket == key_of(ticket)]
    if not ids:
        raise NotFound(f"No trace is linked to ticket {ticket!r}. `skillway links list` shows those that are.")
    unlink(workspace, ids, current_user())
    apply(workspace, anew=True)
    say(f"Unlinked {', '.join(ids)}.")


def _say_questions(found: Sequence[Cause]) -> None:
    asked = [cause for cause in found if cause.maybe or cause.in_doubt]
    for cause in asked[:MAX_ROWS_SHOWN]:
        question = f"the same as {' or '.join(cause.maybe)}" if cause.maybe else "a cause, or only a remark"
        command = shlex.join(
            ["skillway", "causes", "confirm", cause.name, *["--as", *cause.maybe][:2] * bool(cause.maybe)]
        )
        say(f"Is {cause.name} {question}? If so:  {command}")
    if len(asked) > MAX_ROWS_SHOWN:
        say(f"`skillway causes list --json` has {len(asked) - MAX_ROWS_SHOWN:,} more questions.")
    if any(cause.in_doubt for cause in asked):
        say("A cause in doubt is left out of --all. To keep one as a cause of its own, confirm it by name.")


@causes.command("list")
def list_(
    model: Annotated[bool, typer.Option("--model", help="Have the model regroup what is unconfirmed.")] = False,
    as_json: Json = False,
) -> None:
    """List the proposed and confirmed causes, each with its wordings."""
    from evolve.verdicts.causes import regroup_by_model, vocabulary

    workspace = Workspace()
    if model:
        regroup_by_model(workspace)
    found = vocabulary(workspace)
    if as_json:
        say_json([vars(cause) for cause in found])
        return
    for cause in found:
        state = "confirmed" if cause.confirmed else "in doubt" if cause.in_doubt else "proposed"
        say(f"{cause.name}: {cause.wordings.total()} cases, {state}" + ", model-labelled" * cause.by_model)
        say("    " + " | ".join(f"{wording} ({count})" for wording, count in cause.wordings.most_common()))
    _say_questions(found)
    if not all(cause.confirmed for cause in found):
        say("Check that each is one cause. Then:  skillway causes confirm --all")
    elif not found:
        say("No verdict in prose names a cause.")


@causes.command()
def confirm(
    names: Annotated[list[str] | None, typer.Argument(metavar="CAUSE_OR_WORDING...")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every proposed cause that is not in doubt.")] = False,
    name: Annotated[str | None, typer.Option("--as", metavar="CAUSE", help="Put them all under this cause.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take the confirmation back.")] = False,
) -> None:
    """Confirm, rename, merge or split causes. Only confirmed ones count in the gate."""
    from evolve.verdicts.causes import confirm, vocabulary, wordings_of

    if bool(names) == every or (every and name):
        raise typer.BadParameter("give causes or wordings, or --all alone")
    workspace = Workspace()
    found = vocabulary(workspace)
    chosen = wordings_of(
        found, names or [cause.name for cause in found if cause.confirmed == undo and not cause.in_doubt]
    )
    changed = confirm(
        workspace, {each: "" if undo else name or cause for each, cause in chosen.items()}, current_user()
    )
    say(f"{'Took back' if undo else 'Confirmed'} {len(chosen):,} wordings; {changed:,} cases changed.")
    if every and not undo:
        _say_questions(found)
    say(funnel_text(workspace))
