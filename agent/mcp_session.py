"""One session with an MCP server: opening it, following its list of tools, and saying why it failed."""

import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from typing import Any

import anyio
import httpx2
from anyio.abc import TaskStatus
from mcp import Client, types
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.client.subscriptions import ListenNotSupportedError
from mcp.shared.exceptions import MCPError

from agent.mcp_config import Server

CONNECT_SECONDS = 30
LISTEN_AGAIN_SECONDS = 5
MAX_CAUSE_CHARACTERS = 1000
MAX_PAGES = 100
MAX_OUTPUT_BYTES = 32 * 2**20


class LastWords:
    """The end of what a program writes to `pipe`. It may hold secrets, so it is kept off the disk."""

    def __init__(self) -> None:
        read, write = os.pipe()
        self.pipe = os.fdopen(write, "w")
        self._lines: deque[str] = deque(maxlen=20)
        self.reader = threading.Thread(target=self._read, args=(read,), daemon=True)
        self.reader.start()

    def _read(self, descriptor: int) -> None:
        with os.fdopen(descriptor, errors="replace") as lines:
            self._lines.extend(line.strip() for line in lines if line.strip())

    def telling_line(self) -> str:
        """Python ends on its error, and Node follows it with a stack."""
        self.reader.join(0.5)
        lines = list(self._lines)[::-1]
        return next((line for line in lines if "error:" in line.lower()), lines[0] if lines else "")


class Session:
    """All but `explain` runs on one event loop."""

    client: Client

    def __init__(self, server: Server, on_tools: Callable[[list[types.Tool]], None]) -> None:
        self._server, self._on_tools = server, on_tools
        self._stderr: LastWords | None = None
        self._http_error: httpx2.Response | None = None
        self._changed, self._ended = anyio.Event(), anyio.Event()
        self.lost = False
        self._calls = 0

    async def run(self, *, task_status: TaskStatus[None]) -> None:
        """Raises only if it cannot start."""
        started = False
        try:
            async with AsyncExitStack() as stack:
                client = Client(
                    await self._transport(stack),
                    read_timeout_seconds=CONNECT_SECONDS,
                    message_handler=self._hear,
                    cache=None,
                )
                self.client = await stack.enter_async_context(client)
                if self._stderr:
                    self._stderr.pipe.close()  # the program has its own copy
                await self.list_tools()
                started = True
                task_status.started()
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(self._listen)
                    tasks.start_soon(self._follow_changes)
                    await self._ended.wait()
                    tasks.cancel_scope.cancel()
        except Exception:
            if not started:
                raise
        finally:
            self.lost = True

    async def _transport(self, stack: AsyncExitStack) -> Any:
        server = self._server
        if not server.url:
            self._stderr = LastWords()
            env = {name: value for name, value in server.env.items() if value is not None}
            parameters = StdioServerParameters(command=str(server.command), args=server.args, env=env, cwd=server.cwd)
            return stdio_client(parameters, stack.enter_context(self._stderr.pipe))
        http = httpx2.AsyncClient(
            headers=server.headers,
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            event_hooks={"response": [self._note_status]},
        )
        if server.uses_sse:
            return sse_client(
                server.url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=MAX_OUTPUT_BYTES
            )
        return streamable_http_client(
            server.url,
            http_client=await stack.enter_async_context(http),
            max_sse_event_size=MAX_OUTPUT_BYTES,
            keep_open_on_network_error=True,
        )

    async def _note_status(self, response: httpx2.Response) -> None:
        """The SDK's errors leave the status out."""
        if response.request.method == "POST" or self._server.uses_sse:
            self._http_error = response if response.is_error else None
            # The specification asks for 404 when a session is unknown. Many servers answer 400.
            self.lost |= response.status_code in (400, 404) and "mcp-session-id" in response.request.headers

    async def list_tools(self) -> None:
        tools: list[types.Tool] = []
        cursor = None
        for _ in range(MAX_PAGES):
            page = await self.client.list_tools(cursor=cursor)
            tools += page.tools
            if (cursor := page.next_cursor) is None:
                break
        self._on_tools(tools)

    async def _hear(self, message: Any) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._changed.set()

    async def _listen(self) -> None:
        """Since the protocol of 2026-07-28, a server tells of changes only to a client that asks."""
        while (tools := self.client.server_capabilities.tools) and tools.list_changed:
            try:
                async with self.client.listen(tools_list_changed=True) as changes:
                    self._changed.set()  # for any that came while nobody listened
                    async for _ in changes:
                        self._changed.set()
            except ListenNotSupportedError:
                return
            except Exception:  # a proxy cut the stream, or the server is restarting
                pass
            await anyio.sleep(LISTEN_AGAIN_SECONDS)

    async def _follow_changes(self) -> None:
        while True:
            await self._changed.wait()
            self._changed = anyio.Event()
            with suppress(MCPError):
                await self.list_tools()

    @property
    def may_have_ended(self) -> bool:
        """Whether the program has closed its error output, as it does when it exits."""
        return self._stderr is not None and not self._stderr.reader.is_alive()

    async def check(self) -> None:
        """Find out whether it is lost, with a request that changes nothing."""
        try:
            await self.client.list_tools()
        except Exception as error:
            self.lost |= _is_loss(error)

    async def call(self, tool: str, args: dict[str, Any], seconds: float, meta: Any) -> types.CallToolResult:
        self._calls += 1
        try:
            return await self.client.call_tool(tool, args, read_timeout_seconds=seconds + 1, meta=meta)
        except Exception as error:
            self.lost |= _is_loss(error)
            raise
        finally:
            self._calls -= 1
            if self.lost:
                self.end()

    def end(self) -> None:
        """It closes once the calls under way have ended."""
        self.lost = True
        if not self._calls:
            self._ended.set()

    def explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = str(error) or type(error).__name__
        if (response := self._http_error) is not None:
            cause = f"it answered HTTP {response.status_code} {response.reason_phrase}"
            if response.status_code in (401, 403):
                cause += ". Check the token in its `headers`"
            elif isinstance(error, MCPError):
                cause += f": {error}"
        elif isinstance(error, FileNotFoundError):
            cause = f"{error.filename or self._server.command} was not found"
        elif self._stderr and self.lost and (line := self._stderr.telling_line()):
            cause += f". It last wrote: {line}"
        if unset := [name for name, value in self._server.variables.items() if value is None]:
            cause += f". Not set in the environment: {', '.join(unset)}"
        return self._server.without_secrets(cause)[:MAX_CAUSE_CHARACTERS]


def _is_loss(error: Exception) -> bool:
    """Any other error is about one answer, from a server that is well."""
    if isinstance(error, MCPError):
        return error.code == types.CONNECTION_CLOSED
    return isinstance(error, OSError | httpx2.HTTPError | anyio.ClosedResourceError | anyio.BrokenResourceError)
