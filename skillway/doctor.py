"""Checking that a workspace can answer: its settings, action catalog, tools, skills and model."""

import os
from collections.abc import Iterator

from agent.model import Model, ModelFailed
from agent.toolbox import Connected, Connection
from skill_store.errors import SkillwayError
from skill_store.privacy.skills import secret_problem, variables_of
from skill_store.story.skill import parse_skill
from skill_store.tools.actions import Action, Actions
from skill_store.workspace import Workspace

Finding = tuple[str, str]
"""`ok`, `note` or `problem`, and what was found."""


def examine(workspace: Workspace, connection: Connection | None) -> Iterator[Finding]:
    if not workspace.state.path.exists():
        yield "problem", f"There is no workspace at {workspace.home}. Run `skillway init`."
        return
    try:
        workspace.redactor()
        yield (
            "ok",
            f"Settings: {workspace.settings_file if workspace.settings_file.exists() else 'all at their defaults'}",
        )
        yield "ok", f"Action catalog: {len(workspace.actions.by_tool)} tools"
        for action in workspace.actions.by_tool.values():
            for template, reason in action.flaws().items():
                yield "problem", f"The template {template!r} of {action.tool} is ignored: {reason}."
        yield "ok", f"Store: {workspace.store.query('SELECT count(*) AS n FROM cases')[0]['n']} cases"
        yield from _secrets(workspace)
        yield from _tools(workspace, connection or Connection.of(workspace))
        yield _model(workspace)
    except SkillwayError as error:
        yield "problem", str(error)


def _secrets(workspace: Workspace) -> Iterator[Finding]:
    for skill in workspace.catalog.running():
        if problem := secret_problem(skill):
            yield "problem", f"Skill {problem}"
        for variable in variables_of(skill.story):
            if not os.environ.get(variable):
                yield "problem", f"Skill {skill.name} will hand over until {variable} is set in the environment."


def _tools(workspace: Workspace, connection: Connection) -> Iterator[Finding]:
    tools = Connected(connection)
    tools.close()
    live, catalog = tools.describe(), workspace.actions.by_tool
    yield from (("problem", workspace.redactor().redact(problem)) for problem in tools.problems)
    if not live:
        yield "note", "No tools are connected, so nothing can be answered live. Set tools.mcp, or pass --mcp."
        return
    yield "ok", f"Tools: {len(live)} connected"
    if unlisted := sorted(live.keys() - catalog.keys()):
        yield (
            "note",
            f"Not in the action catalog, so never called: {', '.join(unlisted)}. Add them with `skillway tools add`.",
        )
    for action in catalog.values():
        if action.tool not in live:
            yield "note", f"{action.tool} is in the action catalog, and not connected."
        if action.fallback and action.fallback not in catalog:
            yield "problem", f"The fallback of {action.tool}, {action.fallback}, is not in the action catalog."
    as_served = Actions(Action.from_mcp(tool).model_copy(update={"effect": "read"}) for tool in live.values())
    for skill in workspace.catalog.running():
        try:
            parse_skill(skill.text, skill.name, as_served)
            yield "ok", f"Skill {skill.name} fits the connected tools"
        except SkillwayError as error:
            yield "problem", f"A skill will hand over, as it no longer fits the connected tools: {error}"


def _model(workspace: Workspace) -> Finding:
    if not (settings := workspace.settings.model).name:
        return "note", "No model is set, so what Highway cannot answer goes to a person."
    try:
        Model(settings).predict("question -> answer", question="Reply with the word ready.")
    except ModelFailed as failure:
        return "problem", f"{settings.name}: {workspace.redactor().redact(str(failure))}"
    return "ok", f"Model: {settings.name} answers"
