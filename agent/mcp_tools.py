"""Tools of MCP servers, over stdio or streamable HTTP, behind the blocking interface that the guard uses."""

import json
import os
import threading
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractContextManager, AsyncExitStack, ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import IO, Any

import anyio
import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, types
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import BaseModel, ValidationError

from skill_store.errors import SkillwayError, explain
from skill_store.text.files import read_text
from skill_store.tools.calls import Call, CallFailed, Context, parsed

CONNECT_SECONDS = 30
MAX_PAGES = 100
MAX_OUTPUT_BYTES = 32 * 2**20


class Server(BaseModel):
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = {}
    disabled: bool = False


def read_servers(path: Path) -> dict[str, Server]:
    try:
        listed = json.loads(read_text(path))["mcpServers"]
        servers = {name: Server.model_validate(server) for name, server in listed.items()}
    except json.JSONDecodeError as error:
        raise SkillwayError(f"{path}:{error.lineno}: not JSON: {error.msg}") from error
    except ValidationError as error:
        raise SkillwayError(f"{path}: {explain(error)}") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise SkillwayError(f'{path}:1: needs a map like {{"mcpServers": {{"name": {{"command": ...}}}}}}') from error
    for name, server in servers.items():
        if bool(server.command) == bool(server.url):
            raise SkillwayError(f"{path}: the server {name!r} needs either `command` or `url`.")
    return {name: server for name, server in servers.items() if not server.disabled}


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__


def _expanded(values: dict[str, str]) -> dict[str, str]:
    return {name: os.path.expandvars(value) for name, value in values.items()}


@asynccontextmanager
async def _session(server: Server, log: IO[str]) -> AsyncIterator[tuple[Client, list[types.Tool]]]:
    async with AsyncExitStack() as stack:
        if server.url:
            http = await stack.enter_async_context(httpx2.AsyncClient(headers=_expanded(server.headers), timeout=None))
            transport = streamable_http_client(server.url, http_client=http, max_sse_event_size=MAX_OUTPUT_BYTES)
        else:
            parameters = StdioServerParameters(
                command=str(server.command), args=server.args, env=_expanded(server.env), cwd=server.cwd
            )
            transport = stdio_client(parameters, log)  # type: ignore[arg-type]
        client = await stack.enter_async_context(Client(transport, read_timeout_seconds=CONNECT_SECONDS))
        tools: list[types.Tool] = []
        cursor = None
        for _ in range(MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += page.tools
            if (cursor := page.next_cursor) is None:
                break
        yield client, tools


def output_of(result: types.CallToolResult) -> Any:
    """The same value whether JSON arrives structured or as text. Raises CallFailed for the tool's own failure."""
    text = "\n".join(block.text if isinstance(block, types.TextContent) else _other(block) for block in result.content)
    if result.is_error:
        raise CallFailed(text or "the tool reported an error")
    if (structured := result.structured_content) is None:
        return parsed(text)
    # Servers wrap a result that is not an object, and give the bare one as text.
    wrapped = isinstance(structured, dict) and list(structured) == ["result"] and text and parsed(text) != structured
    return parsed(structured["result"] if wrapped or structured in ({"result": ""}, {"result": []}) else structured)


def _other(content: Any) -> str:
    return getattr(getattr(content, "resource", None), "text", None) or f"({content.type})"


class McpTools:
    """A server that cannot be reached is noted in `problems`, and its tools are absent. One that dies is restarted."""

    def __init__(self, servers: Mapping[str, Server]) -> None:
        self._servers = servers
        self._stack = ExitStack()
        self._portal = self._stack.enter_context(start_blocking_portal())
        self._log = self._stack.enter_context(Path(os.devnull).open("w"))  # noqa: SIM115  (a server may log secrets)
        self._sessions: dict[str, tuple[AbstractContextManager[Any], Client]] = {}
        self._tools: dict[str, dict[str, Any]] = {}
        self._owners: dict[str, str] = {}
        self._lock = threading.Lock()
        self.latest = threading.local()
        """Its `result` is what this thread's last call returned, as the server sent it."""
        self.problems: list[str] = []
        for name in servers:
            try:
                self._client(name)
            except CallFailed as failure:
                self.problems.append(str(failure))

    def _client(self, name: str) -> Client:
        with self._lock:
            if name not in self._sessions:
                session = self._portal.wrap_async_context_manager(_session(self._servers[name], self._log))
                try:
                    client, tools = session.__enter__()
                except Exception as error:
                    raise CallFailed(f"the MCP server {name!r} cannot be reached: {_cause(error)}") from error
                self._sessions[name] = session, client
                for tool in tools:
                    if self._owners.setdefault(tool.name, name) == name:
                        self._tools[tool.name] = tool.model_dump(mode="json", by_alias=True, exclude_none=True)
                    else:
                        self.problems.append(
                            f"{name!r} and {self._owners[tool.name]!r} both have {tool.name}; the latter's is used"
                        )
            return self._sessions[name][1]

    def _disconnect(self, name: str) -> None:
        with self._lock, suppress(Exception):
            self._sessions.pop(name)[0].__exit__(None, None, None)

    def describe(self) -> Mapping[str, dict[str, Any]]:
        return self._tools

    def call(self, call: Call, context: Context, seconds: float) -> Any:
        client = self._client(owner := self._owners[call.tool])
        meta: Any = {
            "traceparent": f"00-{context.trace_id}-{os.urandom(8).hex()}-01",
            **{f"skillway/{name}": value for name, value in vars(context).items() if value},
        }

        async def send() -> types.CallToolResult:
            with anyio.fail_after(seconds):
                return await client.call_tool(call.tool, call.args, read_timeout_seconds=seconds + 1, meta=meta)

        try:
            self.latest.result = self._portal.call(send)
            return output_of(self.latest.result)
        except CallFailed:
            raise
        except TimeoutError as error:
            raise CallFailed(f"no answer within {seconds:.3g} seconds") from error
        except Exception as error:  # whatever the transport raises, the case must go on
            if getattr(error, "code", types.CONNECTION_CLOSED) == types.CONNECTION_CLOSED:
                self._disconnect(owner)
            raise CallFailed(f"the MCP server {owner!r} failed: {_cause(error)}") from error

    def close(self) -> None:
        for name in list(self._sessions):
            self._disconnect(name)
        self._stack.close()
