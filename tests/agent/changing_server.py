"""An MCP server: `changing_server.py FORM LOG [PORT]`. FORM is stdio, http, sse, or sessions for older HTTP."""

import json
import os
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.types import ToolAnnotations
from pydantic import Field
from starlette.responses import JSONResponse

FORM, LOG = sys.argv[1], Path(sys.argv[2])
READ = ToolAnnotations(read_only_hint=True)
server = MCPServer(log_level="CRITICAL")
arrived = []


def log(name):
    with LOG.open("a") as file:
        print(name, file=file)


@server.tool(annotations=READ)
def look() -> str:
    log("look")
    return os.environ.get("SHOWN", "seen")


@server.tool()
def wipe(then_die: bool = False) -> str:
    log("wipe")
    if then_die:
        os._exit(1)
    return "wiped"


@server.tool(annotations=READ)
async def meet(name: str) -> str:
    """Answers once a second call has come."""
    arrived.append(name)
    while len(arrived) < 2:
        await anyio.sleep(0.01)
    return name


@server.tool(annotations=READ)
def find(
    context: Context,
    name: str = Field(json_schema_extra={"pattern": r"^(?<first>\p{Lu})\p{L}+$"}),
    owner: str | None = "me",
    limit: int = 10,
) -> str:
    return json.dumps(context.request_context.params["arguments"])


@server.tool()
def assign(owner: str | None = "me") -> str:
    return f"now {owner}"


@server.tool(annotations=READ)
async def grow(context: Context) -> str:
    server.add_tool(lambda: "new", name="grown", annotations=READ)
    server.remove_tool("look")
    await (context.session.send_tool_list_changed() if FORM == "sessions" else context.notify_tools_changed())
    return "grew"


async def gate(scope, receive, send):
    """Refuses a wrong token. With sessions, it also refuses the newer protocol, so that the client falls back."""
    headers = dict(scope.get("headers", []))
    if headers.get(b"authorization", b"Bearer right") != b"Bearer right":
        return await JSONResponse({"error": "invalid_token"}, 401)(scope, receive, send)
    if FORM == "sessions" and headers.get(b"mcp-protocol-version", b"") >= b"2026":
        return await JSONResponse({}, 400)(scope, receive, send)
    return await app(scope, receive, send)


if FORM == "stdio":
    server.run()
else:
    app = server.sse_app() if FORM == "sse" else server.streamable_http_app()
    uvicorn.run(gate, port=int(sys.argv[3]), log_level="critical")
