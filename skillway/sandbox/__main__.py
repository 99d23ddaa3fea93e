"""The sandbox as an MCP server: over stdio, or with `--port N` over streamable HTTP on 127.0.0.1."""

import argparse
from collections.abc import Callable
from functools import wraps
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from skillway.sandbox.tools import READS, WRITES


def _reporting(tool: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(tool)
    def call(**args: Any) -> Any:
        try:
            return tool(**args)
        except LookupError as error:
            raise ToolError(str(error)) from error

    return call


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int)
    server = MCPServer("skillway-sandbox", instructions="A synthetic shop's recommendation feed.", log_level="CRITICAL")
    for tool in (*READS, *WRITES):
        server.add_tool(_reporting(tool), annotations=ToolAnnotations(read_only_hint=tool in READS))
    if port := parser.parse_args().port:
        server.run("streamable-http", host="127.0.0.1", port=port)
    else:
        server.run()


if __name__ == "__main__":
    main()
