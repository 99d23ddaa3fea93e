"""The catalog as an MCP server, which can also stand in front of the team's own."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial, wraps
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.extensions.skills.catalog import SkillCatalog, SkillDefinition
from mcp.extensions.skills.server import Skills
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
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
        self, agent: Agent, front: Front, passed_on: dict[str, dict[str, Any]], authoring: Authoring | None
    ) -> None:
        extensions = [Skills(get_catalog=self._skills)]
        super().__init__(
            "skillway", version=version("skillway"), instructions=INSTRUCTIONS, log_level="ERROR", extensions=extensions
        )
        self._agent, self._catalog, self._front = agent, agent.workspace.catalog, front
        own_tools = (self.diagnose, self.read_repair, self.search_skills, self.read_skill, self.record_conclusion)
        own: Sequence[Callable[..., Any]] = (*own_tools, *(authoring.tools if authoring else ()))
        self._guide = [GUIDE.read_text(encoding="utf-8")] if authoring else []
        self._passed_on = {
            name: tool for name, tool in passed_on.items() if name not in {function.__name__ for function in own}
        }
        for tool in own:
            reads = tool.__name__.startswith(("search_", "read_", "list_", "draft_"))
            self.add_tool(_reporting(tool), annotations=types.ToolAnnotations(read_only_hint=reads))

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
        passed_on = dict(agent.tools.servers.describe()) if in_front and agent.tools.servers else {}
        actions = [Action.from_mcp(tool) for tool in passed_on.values()]
        if actions:
            register(
                workspace.actions_file,
                [action if trust_hints else action.model_copy(update={"effect": "unknown"}) for action in actions],
                replace=False,
            )
        front = Front(agent, user, role)
        try:
            Server(agent, front, passed_on, Authoring(agent.workspace, user) if authoring else None).run()
        finally:
            front.finish()
