"""Catalog entries for the tools that imported cases call. Their effect is unknown until the operator confirms it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from skill_store.cases.model import Case
from skill_store.tools.actions import Action, register
from skill_store.workspace import Workspace

MAX_TOOLS = 2000


class ToolsMet:
    def __init__(self) -> None:
        self._always: dict[str, set[str]] = {}

    def note(self, case: Case) -> None:
        for step in case.calls():
            if step.tool in self._always or len(self._always) < MAX_TOOLS:
                self._always.setdefault(str(step.tool), set(step.args)).intersection_update(step.args)

    def draft(self, workspace: Workspace, declared: Mapping[str, dict[str, Any]]) -> list[str]:
        """Add those that the catalog lacks, and give their names."""
        actions = []
        for name in sorted(self._always.keys() - workspace.actions.by_tool.keys()):
            with suppress(ValidationError, AttributeError):  # a name or schema that no entry can hold
                action = Action.from_mcp(declared.get(name, {"name": name}))
                action.guidance = workspace.redactor().redact(action.guidance) or "Met in imported cases."
                action.effect, action.required_inputs = "unknown", action.required_inputs or sorted(self._always[name])
                actions.append(action)
        if actions:
            register(workspace.actions_file, actions, replace=False)
        return [action.tool for action in actions]
