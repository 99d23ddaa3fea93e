"""Catalog entries for the tools that imported cases call. Their effect is unknown until the operator confirms it."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from skill_store.tools.actions import Action, register
from skill_store.workspace import Workspace

MAX_TOOLS = 2000
NO_GUIDANCE = "Met in imported cases."


class ToolsMet:
    def __init__(self) -> None:
        self.always: dict[str, set[str]] = {}
        """For each tool, the arguments that every call gave."""

    def note(self, calls: Iterable[tuple[str, Collection[str]]]) -> None:
        for tool, args in calls:
            if tool in self.always or len(self.always) < MAX_TOOLS:
                self.always.setdefault(tool, set(args)).intersection_update(args)

    def draft(self, workspace: Workspace, declared: Mapping[str, dict[str, Any]]) -> list[str]:
        """Add those that the catalog lacks, and give their names."""
        actions = []
        for name in sorted(self.always.keys() - workspace.actions.by_tool.keys()):
            with suppress(ValidationError, AttributeError):  # a name or schema that no entry can hold
                action = Action.from_mcp(declared.get(name, {"name": name}))
                action.guidance = workspace.redactor().redact(action.guidance) or NO_GUIDANCE
                action.effect, action.required_inputs = "unknown", action.required_inputs or sorted(self.always[name])
                actions.append(action)
        if actions:
            register(workspace.actions_file, actions, replace=False)
        return [action.tool for action in actions]
