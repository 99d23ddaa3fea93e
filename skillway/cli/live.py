"""Commands for live cases: ask, approvals, alerts."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skill_store.workspace import Workspace, current_user
from skillway.cli.common import Json, Reason, group, pairs, say, say_json, say_table, warn

if TYPE_CHECKING:
    from skill_store.live.result import Result

app = group()
approvals = group("Calls that wait for a person.")
alerts = group("What needs a person's attention.")
app.add_typer(approvals, name="approvals")
app.add_typer(alerts, name="alerts")

Mcp = Annotated[Path | None, typer.Option(metavar="FILE", help="A file with an mcpServers map. Default: the setting.")]
Python = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="A Python file of tools. Default: the setting.")
]
User = Annotated[str | None, typer.Option(help="Who asks. Default: your user name.")]
Role = Annotated[str | None, typer.Option(envvar="SKILLWAY_ROLE", help="Their role, for actions that need one.")]
AgentName = Annotated[str, typer.Option("--agent", envvar="SKILLWAY_AGENT", help="Whose memory to use.")]
Inputs = Annotated[list[str] | None, typer.Option("--input", metavar="KEY=VALUE", help="A value known at the start.")]
All = Annotated[bool, typer.Option("--all", help="Those that are dealt with too.")]
ApprovalId = Annotated[str, typer.Argument(metavar="ID", help="The approval, or its case.")]


def _say_result(result: Result, as_json: bool) -> None:
    from skillway.render.results import result_lines

    say_json(asdict(result)) if as_json else say("\n".join(result_lines(result)))


@app.command()
def ask(
    question: str,
    inputs: Inputs = None,
    case: Annotated[str | None, typer.Option(help="Follow up on this case.")] = None,
    mcp: Mcp = None,
    python: Python = None,
    user: User = None,
    role: Role = None,
    as_json: Json = False,
) -> None:
    """Answer a question: by Highway, or else by ATV, or else hand it to a person."""
    from agent.agent import Agent
    from agent.toolbox import Connection

    given, workspace = pairs(inputs), Workspace(create=True)
    with Agent(workspace, Connection.of(workspace, mcp, python)) as agent:
        for problem in agent.tools.problems:
            warn(f"warning: {workspace.redactor().redact(problem)}")
        _say_result(agent.ask(question, given, case, user, role), as_json)


@app.command()
def chat(
    resume: Annotated[str | None, typer.Option(metavar="CASE", help="Go on with this conversation.")] = None,
    mcp: Mcp = None,
    python: Python = None,
    user: User = None,
    role: Role = None,
    name: AgentName = "default",
) -> None:
    """Work a ticket with the agent, in English or Chinese."""
    from agent.agent import Agent
    from agent.chat.conversation import Conversation
    from agent.toolbox import Connection
    from skillway.setup import with_defaults
    from skillway.terminal import converse

    workspace = with_defaults(Workspace(create=True))
    with Agent(workspace, Connection.of(workspace, mcp, python), name) as agent:
        for problem in agent.tools.problems:
            warn(f"warning: {workspace.redactor().redact(problem)}")
        converse(Conversation(agent, resume, user, role))


@approvals.command("list")
def list_approvals(everything: All = False, as_json: Json = False) -> None:
    """List the calls that wait."""
    from skill_store.live.approvals import Approvals

    listed = (table := Approvals(Workspace())).listed(everything)
    if as_json:
        say_json([asdict(approval) for approval in listed])
    elif listed := list(map(table.exact, listed)):
        rows = (
            (each.id, each.time[:16], each.case_id, each.asked_by, each.status, ", ".join(map(str, each.calls)))
            for each in listed
        )
        say_table(["ID", "TIME", "CASE", "ASKED BY", "STATUS", "CALL"], rows, 10_000)
        for approval in (each for each in listed if each.fixes and each.status == "pending"):
            say(f"\n{approval.id} is for:")
            say("\n".join(f"  {line}" for fix in approval.fixes for line in fix.in_full()))
    else:
        say("No call is waiting.")


@approvals.command()
def approve(
    approval: ApprovalId, reason: Reason = "", mcp: Mcp = None, python: Python = None, as_json: Json = False
) -> None:
    """Make its calls, once, and go on with its case."""
    from agent.agent import decide
    from agent.toolbox import Connection

    workspace = Workspace()
    connection = Connection.of(workspace, mcp, python) if mcp or python else None
    _say_result(decide(workspace, approval, True, current_user(), reason, connection), as_json)


@approvals.command()
def refuse(approval: ApprovalId, reason: Reason = "", as_json: Json = False) -> None:
    """Never make its calls, and hand its case to a person."""
    from agent.agent import decide

    _say_result(decide(Workspace(), approval, False, current_user(), reason), as_json)


@alerts.command("list")
def list_alerts(everything: All = False, as_json: Json = False) -> None:
    """List open alerts, latest first."""
    from skill_store.storage.alerts import Alerts

    listed = Alerts(Workspace()).listed(everything)
    if as_json:
        say_json(listed)
    elif listed:
        say_table(
            ["ID", "TIME", "PRIORITY", "CASE", "MESSAGE", "CLOSED BY"], (list(alert.values()) for alert in listed), 160
        )
    else:
        say("No alert is open.")


@alerts.command()
def close(alert: Annotated[int, typer.Argument(metavar="ID")]) -> None:
    """Mark an alert as dealt with."""
    from skill_store.storage.alerts import Alerts

    Alerts(Workspace()).close(alert, current_user())
    say(f"Closed alert {alert}.")
