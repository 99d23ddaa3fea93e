"""Commands for knowledge and memory."""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skill_store.errors import NotFound, SkillwayError
from skill_store.workspace import Workspace, current_user
from skillway.cli.common import AsOf, Json, cell, group, say, say_json, say_table, warn
from skillway.cli.live import AgentName, Role

if TYPE_CHECKING:
    from agent.knowledge.library import Library

app = group()
knowledge = group("Index and search docs, tables and code.")
memory = group("An agent's notes and verified findings.")
app.add_typer(knowledge, name="knowledge")
app.add_typer(memory, name="memory")

Paths = Annotated[list[Path], typer.Argument(metavar="PATH...")]
Strategy = StrEnum("Strategy", ["auto", "keyword", "vector", "graph", "mix"])
Level = StrEnum("Level", ["line", "overview", "full"])


def _library(agent: str = "default", create: bool = False) -> Library:
    from agent.knowledge.library import Library
    from agent.memory import Memory

    workspace = Workspace(create=create)
    return Library(workspace, Memory(workspace, agent))


@knowledge.command()
def add(
    paths: Paths,
    playbooks: Annotated[bool, typer.Option("--playbooks", help="Internal playbooks, not official docs.")] = False,
    as_json: Json = False,
) -> None:
    """Index files and folders. Only what has changed is read again."""
    from dataclasses import asdict

    library = _library(create=True)
    library.sync()
    done = library.index.add(paths, "playbooks" if playbooks else "docs")
    for problem in done.skipped:
        warn(f"skipped: {problem}")
    others = f"; {done.other_kinds} files of other kinds were passed over" * bool(done.other_kinds)
    say_json(asdict(done)) if as_json else say(
        f"Indexed {done.passages} passages of {done.files} files; {done.unchanged} unchanged, "
        f"{done.removed} removed{others}."
    )
    raise typer.Exit(bool(done.skipped) and not (done.files or done.unchanged))


@knowledge.command()
def remove(paths: Paths) -> None:
    """Take files and folders out of the index."""
    index = _library().index
    say(f"Removed {index.remove([source for path in paths for source in index.under(path.resolve())])} files.")


@knowledge.command()
def search(
    query: str,
    strategy: Strategy = Strategy.auto,
    limit: Annotated[int, typer.Option(min=1, max=40)] = 5,
    agent: AgentName = "default",
    role: Role = None,
    as_json: Json = False,
) -> None:
    """Search the index, best first."""
    from contextlib import ExitStack, closing

    from agent.knowledge.library import Library
    from agent.knowledge.search import described
    from agent.memory import Memory
    from agent.toolbox import Connected, Connection
    from skill_store.tools.calls import Context

    workspace = Workspace()
    if strategy == Strategy.vector and not workspace.settings.knowledge.embeddings:
        raise SkillwayError(
            "Vector search needs a model: set knowledge.embeddings, and run `skillway knowledge add` again."
        )
    with ExitStack() as stack:
        has_sources = any(action.layer == "knowledge" for action in workspace.actions.by_tool.values())
        tools = stack.enter_context(closing(Connected(Connection.of(workspace)))) if has_sources else None
        context = Context(workspace.tenant, current_user(), os.urandom(16).hex(), role)
        result = Library(workspace, Memory(workspace, agent), tools).search(
            workspace.redactor().redact(query), context, strategy=strategy.value, count=limit
        )
    if as_json:
        say_json(
            [
                described(hit, "full") | {"confidence": result.confidence, "strategy": result.strategy}
                for hit in result.hits
            ]
        )
        return
    for hit in result.hits:
        say(
            f"{hit.score:.2f}  {hit.passage.title}  ({hit.passage.source}:{hit.passage.line}, {hit.passage.id})\n"
            f"      {hit.passage.at('line')}"
        )
    lacking = (
        f"; nothing found speaks of: {', '.join(result.missing)}"
        if result.missing and result.confidence < workspace.settings.knowledge.min_confidence
        else ""
    )
    say(f"Search by {result.strategy}; confidence {result.confidence:.2f}{lacking}")


@knowledge.command()
def read(passage: str, level: Level = Level.full, as_json: Json = False) -> None:
    """Show one passage: as a line, an overview or in full."""
    reading = _library().read_knowledge(passage, level.value)  # type: ignore[arg-type]
    say_json(reading) if as_json else say(
        f"{reading['title']}  ({reading['source']}:{reading['line']})\n\n{reading['text']}"
    )


@knowledge.command()
def graph(name: str, as_json: Json = False) -> None:
    """Show what a term, symbol, code, tool, skill or cause is linked to."""
    library = _library()
    library.sync()
    links = library.searcher.relations(name)
    for n, defines in library.searcher.mentions(name):
        links += [
            (f"{p.kind} {p.title} ({p.id})", "defines" if defines else "mentions", name)
            for p in library.index.passages("n = ?", n).values()
        ]
    if not links:
        raise NotFound(f"Nothing in the index is linked to {name!r}.")
    say_json(links) if as_json else say_table(["FROM", "RELATION", "TO"], links)


@memory.command("list")
def list_(
    case: Annotated[str | None, typer.Option(help="This case's notes, in place of the findings.")] = None,
    agent: AgentName = "default",
    as_json: Json = False,
) -> None:
    """List verified findings, or one case's notes."""
    from agent.memory import Memory

    entries = Memory(Workspace(), agent).entries(None if case else "finding", case)
    say_json(entries) if as_json else say_table(
        ["ID", "TIME", "AGENT", "KIND", "CASE", "TEXT"], (list(entry.values()) for entry in entries), 120
    )


@memory.command("add")
def remember(case: str, text: str, agent: AgentName = "default") -> None:
    """Remember a finding of a case that has a verdict."""
    from agent.memory import Memory

    Memory(Workspace(), agent).remember(case, text)
    say("Remembered.")


@memory.command()
def digest(as_of: AsOf = None, agent: AgentName = "default", as_json: Json = False) -> None:
    """Show the day's digest."""
    from agent.memory import daily_digest
    from skill_store.text.times import now

    notes = daily_digest(Workspace(), as_of or now(), agent)
    say_json(notes) if as_json else say(
        "\n".join(f"{case}: {cell(text, 600)}" for case, text in notes.items()) or "No notes today."
    )


@memory.command()
def share(
    entry: Annotated[int, typer.Argument(metavar="ID")],
    tenant: Annotated[
        str | None, typer.Option("--with", metavar="TENANT", help="Default: your own tenant's other agents.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take it back.")] = False,
    agent: AgentName = "default",
) -> None:
    """Let other agents see an entry."""
    from agent.memory import Memory

    Memory(Workspace(), agent).share(entry, tenant, not undo)
    say(f"Memory {entry} is {'no longer ' * undo}shared.")
