"""Commands for setting up: init, tools, doctor."""

from typing import TYPE_CHECKING, Annotated

import typer

from skill_store.errors import SkillwayError, suggest
from skill_store.workspace import Workspace
from skillway.cli.common import Json, group, say, say_json, say_table
from skillway.cli.live import Mcp, Python

if TYPE_CHECKING:
    from skill_store.tools.actions import Action
    from skill_store.tools.proposals import Proposal

app = group()
tools = group("The action catalog: the tools that may be called.")
app.add_typer(tools, name="tools")
LATEST_CASES = 2000
OPEN_HOST = "a slot could choose any host. Name the host, or its domain as in <word>.example.com"


@app.command()
def init(
    sandbox: Annotated[bool, typer.Option("--sandbox", help="Add the synthetic shop's tools and history.")] = False,
    messaging: Annotated[
        bool, typer.Option("--messaging", help="Add a synthetic messaging SDK, to try `chat` on.")
    ] = False,
) -> None:
    """Set up a workspace. Files that it has already are kept."""
    from skill_store.text.files import write_text
    from skillway.setup import add_messaging, add_sandbox, settings_template, with_defaults

    workspace = with_defaults(Workspace(create=True))
    if sandbox:
        add_sandbox(workspace)
    if messaging:
        add_messaging(workspace)
    if not workspace.settings_file.exists():
        write_text(workspace.settings_file, settings_template())
    say(f"The workspace is {workspace.home}. Its settings are in settings.yaml.")
    say(
        "Next: skillway chat"
        if messaging
        else "Next: skillway evolve"
        if sandbox
        else "Next: skillway tools add --mcp FILE, and skillway import FILE"
    )


@tools.command()
def add(
    mcp: Mcp = None,
    python: Python = None,
    read: Annotated[list[str] | None, typer.Option(metavar="TOOL", help="Declare this tool read-only.")] = None,
    trust_hints: Annotated[
        bool, typer.Option("--trust-hints", help="Take the servers' word on which are read-only.")
    ] = False,
) -> None:
    """Add the connected tools to the action catalog. Those not declared read-only will need approval."""
    from agent.toolbox import Connected, Connection
    from skill_store.tools.actions import Action, register
    from skillway.setup import with_defaults

    workspace = with_defaults(Workspace(create=True))
    connected = Connected(Connection.of(workspace, mcp, python))
    connected.close()
    if connected.problems or not connected.describe():
        raise SkillwayError(
            workspace.redactor().redact("; ".join(connected.problems))
            or "No tools are connected. Give --mcp FILE or --python FILE."
        )
    for name in set(read or ()) - connected.describe().keys():
        raise SkillwayError(f"No connected tool is called {name!r}. {suggest(name, connected.describe())}")
    actions = [Action.from_mcp(tool) for tool in connected.describe().values()]
    for action in actions:
        known = workspace.actions.by_tool.get(action.tool)
        if action.tool in (read or ()):
            action.effect = "read"
        elif not trust_hints:
            action.effect = known.effect if known else "unknown"
    register(workspace.actions_file, actions)
    list_(False)
    say(f"Edit them in {workspace.actions_file}.")


def _proposals(workspace: Workspace) -> list[Proposal]:
    from skill_store.cases.search import find_cases
    from skill_store.tools.proposals import propose

    latest = [row["id"] for row in find_cases(workspace.store, limit=LATEST_CASES)]
    return propose(workspace.store.load(latest, recorded=False), workspace.actions)


def _known_tools(workspace: Workspace, names: set[str]) -> dict[str, Action]:
    """Importing gives a tool its entry. One of these that only a recorded run called has none yet."""
    from contextlib import suppress

    from pydantic import ValidationError

    from skill_store.tools.actions import Action

    called = "SELECT DISTINCT body->>'tool' AS tool FROM store.steps WHERE tenant = ? AND list_contains(?, tool)"
    known = dict(workspace.actions.by_tool)
    if unlisted := sorted(names - known.keys()):
        for row in workspace.store.query(called, workspace.tenant, unlisted):
            with suppress(ValidationError):  # a name that no entry can hold
                known[row["tool"]] = Action(tool=row["tool"])
    return known


def _without(proposals: list[Proposal], patterns: list[str]) -> list[Proposal]:
    from fnmatch import fnmatchcase

    def is_named(proposal: Proposal, pattern: str) -> bool:
        return any(name == pattern or fnmatchcase(name or "", pattern) for name in (proposal.tool, proposal.template))

    for pattern in patterns:
        if not any(is_named(each, pattern) for each in proposals):
            raise SkillwayError(f"No proposal is {pattern!r}. See `skillway tools templates`. Nothing was changed.")
    return [each for each in proposals if not any(is_named(each, pattern) for pattern in patterns)]


@tools.command()
def confirm(
    proposed: Annotated[bool, typer.Option("--proposed", help="Take the marks that `tools templates` shows.")] = False,
    but: Annotated[
        list[str] | None,
        typer.Option(
            "--except", metavar="TEXT", help="Leave out this proposed tool or template. A * matches any text."
        ),
    ] = None,
    read: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="These only read. A * matches any text.")
    ] = None,
    write: Annotated[list[str] | None, typer.Option(metavar="TOOL", help="These change something.")] = None,
    template: Annotated[
        list[str] | None, typer.Option(help="A command of the one --write tool that only reads: 'cat <word>'.")
    ] = None,
) -> None:
    """Say which of the action catalog's tools read, and which write."""
    from fnmatch import fnmatchcase

    from skill_store.tools.actions import Action, register
    from skill_store.tools.proposals import accepted
    from skill_store.tools.templates import opens_a_host
    from skillway.render.proposals import confirmed_lines

    if not (proposed or read or write):
        raise typer.BadParameter("give --proposed, --read or --write")
    if but and not proposed:
        raise typer.BadParameter("--except goes with --proposed")
    workspace = Workspace()
    proposals = _without(_proposals(workspace), but or []) if proposed else []
    known = _known_tools(workspace, {*(read or ()), *(write or ()), *(each.tool for each in proposals)})
    taken, named = accepted(proposals, known), dict[str, Action]()
    for effect, patterns in (("read", read), ("write", write)):
        for pattern in patterns or ():
            if not (names := [name for name in known if fnmatchcase(name, pattern)]):
                raise SkillwayError(f"The action catalog has no {pattern!r}. {suggest(pattern, known)}")
            named |= {name: (known | taken)[name].model_copy(update={"effect": effect}) for name in names}
    if template:
        if len(writers := [action for action in named.values() if action.effect == "write"]) != 1:
            raise typer.BadParameter("--template needs exactly one --write tool")
        writers[0].read_only = list(dict.fromkeys([*(writers[0].read_only or ()), *template]))
        flaws = writers[0].flaws()
        for text in template:
            if reason := flaws.get(text) or (opens_a_host(text) and OPEN_HOST):
                raise SkillwayError(f"{text!r} cannot be a read-only template: {reason}. Nothing was changed.")
    if changed := taken | named:
        register(workspace.actions_file, changed.values())
    if proposed:
        say("\n".join(confirmed_lines(proposals, named.keys())))
    list_(False)


@tools.command()
def templates(as_json: Json = False) -> None:
    """Propose which tools and forms of command only read, from the latest cases' calls. It changes nothing."""
    from dataclasses import asdict

    from skillway.render.proposals import proposal_lines

    proposals = _proposals(Workspace())
    say_json(list(map(asdict, proposals))) if as_json else say("\n".join(proposal_lines(proposals)))


@tools.command("list")
def list_(as_json: Json = False) -> None:
    """List the action catalog."""
    actions = Workspace().actions.by_tool.values()
    if as_json:
        say_json([action.model_dump(by_alias=True) for action in actions])
    else:
        rows = (
            (a.tool, a.effect, a.layer, ", ".join(a.required_inputs), ", ".join(a.roles) or "anyone", a.fallback)
            for a in actions
        )
        say_table(["TOOL", "EFFECT", "LAYER", "NEEDS", "ROLES", "FALLBACK"], rows)


@app.command()
def doctor(mcp: Mcp = None, python: Python = None, as_json: Json = False) -> None:
    """Check the settings, the tools and the model. The exit status is 1 if anything is wrong."""
    from agent.toolbox import Connection
    from skillway.doctor import examine

    workspace = Workspace()
    findings = list(examine(workspace, Connection.of(workspace, mcp, python) if mcp or python else None))
    if as_json:
        say_json([{"level": level, "message": message} for level, message in findings])
    else:
        say("\n".join(f"{level:8}{message}" for level, message in findings))
    raise typer.Exit(any(level == "problem" for level, _ in findings))
