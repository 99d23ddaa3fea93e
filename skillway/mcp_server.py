"""The catalog as an MCP server, which can also stand in front of the team's own."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial, wraps
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.extensions.skills.catalog import SkillCatalog, SkillDefinition
from mcp.extensions.skills.server import Skills
from mcp.server import MCPServer, NotificationOptions
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus
from mcp.shared.subscriptions import ToolsListChanged
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from agent.agent import Agent
from agent.chat.actions import shared_words
from agent.front import Front
from agent.toolbox import Connection
from evolve.runbook.outline import front_matter
from skill_store.catalog.export import published
from skill_store.errors import SkillwayError, explain, suggest
from skill_store.live.progress import progress
from skill_store.story.skill import Skill
from skill_store.story.views import text_of
from skill_store.text.files import read_yaml
from skill_store.tools.actions import Action, register
from skill_store.tools.calls import Call, CallFailed
from skill_store.workspace import Workspace
from skillway.authoring import Authoring
from skillway.cli.common import warn
from skillway.resources import GUIDE
from skillway.setup import with_defaults

INSTRUCTIONS = (
    "Start each diagnosis with `diagnose`. If it hands over, go on from its evidence with the other tools, "
    "and end with `record_conclusion`."
)


def _reporting(tool: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(tool)
    def call(**args: Any) -> Any:
        try:
            return tool(**args)
        except SkillwayError as error:
            raise ToolError(str(error)) from error
        except ValidationError as error:
            raise ToolError(explain(error)) from error

    return call


def _listed(skill: Skill) -> dict[str, Any]:
    records = (skill.records or {}).values()
    return {
        "name": skill.name,
        "description": skill.description,
        "version": skill.digest,
        "agree": sum(record.agree for record in records),
        "disagree": sum(record.disagree for record in records),
        "on_probation": skill.on_probation,
    }


def _defined(text: str) -> SkillDefinition:
    front, body = front_matter(text)
    head = read_yaml(front, "SKILL.md")
    return SkillDefinition(
        name=str(head["name"]), description=str(head["description"]).strip(), instructions=body.strip()
    )


class Server(MCPServer[Any]):
    def __init__(
        self, agent: Agent, front: Front, in_front: bool, trust_hints: bool, authoring: Authoring | None
    ) -> None:
        self._changes = InMemorySubscriptionBus()
        super().__init__(
            "skillway",
            version=version("skillway"),
            instructions=INSTRUCTIONS,
            log_level="ERROR",
            extensions=[Skills(get_catalog=self._skills)],
            subscriptions=self._changes,
        )
        self._theirs, self._trust_hints = agent.tools.servers if in_front else None, trust_hints
        self._older_host: Any = None
        """The session of a host whose protocol has no subscriptions."""
        self._agent, self._catalog, self._front = agent, agent.workspace.catalog, front
        own_tools = (self.diagnose, self.read_repair, self.search_skills, self.read_skill, self.record_conclusion)
        own: Sequence[Callable[..., Any]] = (*own_tools, *(authoring.tools if authoring else ()))
        self._guide = [GUIDE.read_text(encoding="utf-8")] if authoring else []
        self._own = {tool.__name__ for tool in own}
        self._passed_on: dict[str, dict[str, Any]] = {}
        for tool in own:
            reads = tool.__name__.startswith(("search_", "read_", "list_", "draft_"))
            self.add_tool(_reporting(tool), annotations=types.ToolAnnotations(read_only_hint=reads))

    def _take_their_tools(self) -> None:
        """A tool is in the action catalog before the host hears of it."""
        tools = self._theirs.describe() if self._theirs else {}
        unconfirmed = {} if self._trust_hints else {"effect": "unknown"}
        if actions := [Action.from_mcp(tool).model_copy(update=unconfirmed) for tool in tools.values()]:
            register(self._agent.workspace.actions_file, actions, replace=False)
        self._passed_on = {name: tool for name, tool in tools.items() if name not in self._own}

    async def _tell_of_changes(self) -> None:
        self._take_their_tools()
        await self._changes.publish(ToolsListChanged())
        if self._older_host:
            await self._older_host.send_tool_list_changed()

    async def _handle_list_tools(self, ctx: Any, params: Any) -> types.ListToolsResult:
        if ctx.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            self._older_host = ctx.session
        return await super()._handle_list_tools(ctx, params)

    async def run_stdio_async(self) -> None:
        """As the SDK's, which cannot declare to an older host that its tools change."""
        loop, server = asyncio.get_running_loop(), self._lowlevel_server

        def watch() -> None:
            asyncio.run_coroutine_threadsafe(self._tell_of_changes(), loop)

        watchers = self._theirs.watchers if self._theirs else []
        watchers.append(watch)
        try:
            self._take_their_tools()
            options = server.create_initialization_options(NotificationOptions(tools_changed=bool(self._theirs)))
            async with stdio_server() as (read, write):
                await server.run(read, write, options)
        finally:
            watchers.remove(watch)

    async def _skills(self, _: Any) -> SkillCatalog:
        texts = [*self._guide, *(skill.text for skill in published(self._agent.workspace))]
        return SkillCatalog(*{(each := _defined(text)).name: each for text in texts}.values())

    def diagnose(self, question: str, inputs: dict[str, Any] | None = None) -> dict[str, Any]:
        """Diagnose with the team's playbooks. If `path` is `handover`, `steps` has the evidence so far.

        If `probation` is true, the answer is unproved: say so when you pass it on.
        If `approval` is set, `fixes` wait for a person. Do not make them yourself. `read_repair` tells how they end.
        """
        return asdict(self._front.diagnose(question, inputs or {}))

    def read_repair(self, case: str) -> dict[str, Any]:
        """See whether the fixes that `diagnose` proposed were approved, and what came of them."""
        if not (state := progress(self._agent.workspace, case)):
            raise SkillwayError(f"No fix was proposed in case {case}.")
        waiting = state.waits_for.fixes if state.waits_for else []
        return {"status": state.status, "answer": state.answer, "fixes": list(map(asdict, waiting))}

    def search_skills(self, query: str = "") -> dict[str, Any]:
        """Find the team's playbooks by symptom, tool or cause. An empty query lists them all."""
        scored = [(len(shared_words(query, skill.text)), skill) for skill in self._catalog.running()]
        ranked = (skill for score, skill in sorted(scored, key=lambda pair: -pair[0]) if score or not query)
        return {"skills": list(map(_listed, ranked))}

    def read_skill(self, name: str) -> str:
        """Read one playbook's SKILL.md."""
        skills = {skill.name: skill for skill in published(self._agent.workspace)}
        if name not in skills:
            raise SkillwayError(f"There is no skill {name!r}. {suggest(name, skills)}")
        return skills[name].text

    def record_conclusion(
        self,
        cause: str | None = None,
        concerns: str | None = None,
        answer: str | None = None,
        question: str | None = None,
    ) -> dict[str, Any]:
        """Record what you found: a snake_case cause, and the object that it concerns. An expert will judge it."""
        conclusion = {"cause": cause, **({"object": concerns} if concerns else {})} if cause else None
        return {"case": self._front.conclude(conclusion, answer, question)}

    async def list_tools(self) -> list[types.Tool]:
        return [*await super().list_tools(), *map(types.Tool.model_validate, self._passed_on.values())]

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        if name not in self._passed_on:
            return await super().call_tool(name, arguments, context)
        return await anyio.to_thread.run_sync(partial(self._pass_on, Call(name, arguments)))

    def _pass_on(self, call: Call) -> types.CallToolResult:
        """A server's own result goes back as it came, with its images and structure."""
        servers = self._agent.tools.servers
        if servers:
            servers.latest.result = None
        try:
            text, failed = text_of(self._front.call(call)), False
        except CallFailed as failure:
            text, failed = str(failure), True
        original: types.CallToolResult | None = servers.latest.result if servers else None
        return original or types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)


def serve_mcp(
    workspace: Workspace,
    connection: Connection,
    in_front: bool,
    trust_hints: bool,
    user: str,
    role: str | None,
    authoring: bool = False,
) -> None:
    with Agent(with_defaults(workspace), connection) as agent:
        for problem in agent.tools.problems:
            warn(f"warning: {workspace.redactor().redact(problem)}")
        front = Front(agent, user, role)
        try:
            Server(agent, front, in_front, trust_hints, Authoring(agent.workspace, user) if authoring else None).run()
        finally:
            front.finish()
