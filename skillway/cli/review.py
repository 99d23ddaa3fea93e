"""Commands for review and audit: serve, tokens, report, investigations."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from skill_store.workspace import Workspace, current_user
from skillway.cli.common import Json, Reason, group, say, say_json, say_table
from skillway.cli.live import All, Mcp, Python, Role, User

app = group()
tokens = group("Named tokens for the site's reviewers and agents.")
investigations = group("What audits have found.")
app.add_typer(tokens, name="tokens")
app.add_typer(investigations, name="investigations")
Kind = StrEnum("Kind", ["reviewer", "agent"])


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8420,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    allow: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A name that the server goes by.")] = None,
) -> None:
    """Run the review site and the HTTP endpoints, and print the address to open."""
    from skillway.site.app import serve

    serve(Workspace(create=True), host, port, allow or [], lambda address: print(address, flush=True))


@app.command()
def mcp(
    front: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also pass on, and record, these servers' tools.")
    ] = None,
    trust_hints: Annotated[
        bool, typer.Option("--trust-hints", help="Take their word on which tools only read.")
    ] = False,
    authoring: Annotated[
        bool, typer.Option("--authoring", help="Also offer tools to read cases and gate drafts, to write skills.")
    ] = False,
    mcp: Mcp = None,
    python: Python = None,
    user: User = None,
    role: Role = None,
) -> None:
    """Serve the catalog to an MCP host, over stdio."""
    from agent.toolbox import Connection
    from skillway.mcp_server import serve_mcp

    workspace = Workspace(create=True)
    serve_mcp(
        workspace,
        Connection.of(workspace, front or mcp, python),
        bool(front),
        trust_hints,
        user or current_user(),
        role,
        authoring,
    )


@app.command()
def report(
    case_id: Annotated[str, typer.Argument(metavar="CASE")],
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: CASE.html")] = None,
) -> None:
    """Write a case's timeline as one HTML file."""
    import re

    from replay.audit.timeline import timeline
    from skill_store.text.files import write_text
    from skillway.site.render import case_report

    workspace, path = Workspace(), output or Path(re.sub(r"[^\w-]", "_", case_id)[:200] + ".html")
    audited = timeline(workspace, workspace.store.case(case_id))
    write_text(path, case_report(audited))
    say(
        "\n".join(
            [
                *(f"Run {run.id} is {audit.result}: {audit.detail}" for run, audit, _ in audited.runs if audit.detail),
                f"Wrote {path}.",
            ]
        )
    )


@tokens.command("add")
def add_token(
    name: str,
    role: Kind = Kind.agent,
    may_claim: Annotated[
        list[str] | None, typer.Option(metavar="ROLE", help="A role of the action catalog that it may ask in.")
    ] = None,
) -> None:
    """Make a token, and print it this once."""
    from skill_store.storage.tokens import Tokens

    say(Tokens(Workspace(create=True)).add(name, role.value, current_user(), may_claim or ()))


@tokens.command("list")
def list_tokens() -> None:
    """List tokens by name."""
    from skill_store.storage.tokens import Tokens

    rows = (
        (each.name, each.role, made, ", ".join(each.may_claim or ())) for each, made in Tokens(Workspace()).listed()
    )
    say_table(["NAME", "ROLE", "MADE", "MAY CLAIM"], rows)


@tokens.command()
def revoke(name: str) -> None:
    """End a token at once."""
    from skill_store.storage.tokens import Tokens

    Tokens(Workspace()).revoke(name, current_user())
    say(f"Revoked {name}.")


@investigations.command("list")
def list_investigations(everything: All = False, as_json: Json = False) -> None:
    """List open investigations, and what each blocks."""
    from skill_store.storage.investigations import Investigations

    listed = Investigations(Workspace()).listed(everything)
    headings = ["ID", "TIME", "CASE", "RUN", "CAUSE", "BLOCKS", "CLOSED BY", "REASON"]
    say_json(listed) if as_json else say_table(headings, (list(row.values()) for row in listed), 120)


@investigations.command()
def close(number: Annotated[int, typer.Argument(metavar="ID")], reason: Reason = "") -> None:
    """Close an investigation, which lifts its block."""
    from skill_store.storage.investigations import Investigations

    Investigations(Workspace()).close(number, current_user(), reason)
    say(f"Closed investigation {number}.")
