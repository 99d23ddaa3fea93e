"""All the tools that one agent is connected to."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from skill_store.tools.calls import Call, Context, Toolbox
from skill_store.tools.functions import Functions, load_functions
from skill_store.workspace import Workspace

if TYPE_CHECKING:
    from agent.mcp_tools import McpTools


@dataclass(frozen=True)
class Connection:
    """Where the tools are, as absolute paths."""

    mcp: str | None = None
    python: tuple[str, ...] = ()

    @classmethod
    def of(cls, workspace: Workspace, mcp: Path | None = None, python: list[Path] | None = None) -> Self:
        """What was given, and the settings' for the rest."""
        settings = workspace.settings.tools
        mcp = mcp or (workspace.home / settings.mcp if settings.mcp else None)
        files = python or [workspace.home / path for path in settings.python]
        return cls(str(mcp.absolute()) if mcp else None, tuple(str(path.absolute()) for path in files))


class Connected:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.problems: list[str] = []
        self.servers: McpTools | None = None
        self._toolboxes: list[Toolbox] = []
        self._owners: dict[str, Toolbox] = {}
        self._tools: dict[str, dict[str, Any]] = {}
        self._gathering = threading.Lock()
        for path in connection.python:
            self.add(Functions(load_functions(Path(path))))
        if connection.mcp:
            from agent import mcp_config, mcp_tools

            self.servers = mcp_tools.McpTools(mcp_config.read_servers(Path(connection.mcp)))
            self.problems = self.servers.problems
            self.servers.watchers.append(self._gather)
            self.add(self.servers)

    def add(self, toolbox: Toolbox) -> None:
        self._toolboxes.append(toolbox)
        self._gather()

    def _gather(self) -> None:
        """A name stays with the toolbox that had it first."""
        with self._gathering:
            self._tools = {
                name: tool
                for toolbox in self._toolboxes
                for name, tool in toolbox.describe().items()
                if self._owners.setdefault(name, toolbox) is toolbox
            }

    def describe(self) -> Mapping[str, dict[str, Any]]:
        return self._tools

    def call(self, call: Call, context: Context, seconds: float) -> Any:
        return self._owners[call.tool].call(call, context, seconds)

    def close(self) -> None:
        if self.servers:
            self.servers.close()
