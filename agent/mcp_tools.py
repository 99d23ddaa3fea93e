"""Tools of MCP servers, behind the blocking interface that the guard uses. A call that may write is sent once."""

import logging
import os
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import anyio
from anyio.from_thread import start_blocking_portal
from mcp import types

from agent.mcp_config import Server
from agent.mcp_session import CONNECT_SECONDS, Session
from skill_store.tools.calls import Call, CallFailed, Context, mcp_output

TRY_AGAIN_SECONDS = 30
"""How often a server that could not be reached at the start is tried."""


def output_of(result: types.CallToolResult) -> Any:
    """The same value whether JSON arrives structured or as text. Raises CallFailed for the tool's own failure."""
    text = "\n".join(block.text if isinstance(block, types.TextContent) else _other(block) for block in result.content)
    if result.is_error:
        raise CallFailed(text or "the tool reported an error")
    return mcp_output(text, result.structured_content)


def _other(content: Any) -> str:
    return getattr(getattr(content, "resource", None), "text", None) or f"({content.type})"


class McpTools:
    """A server that cannot be reached is noted in `problems`, and its tools are absent until it can be.

    A session that is lost is replaced at the next call.
    """

    def __init__(self, servers: Mapping[str, Server]) -> None:
        logging.getLogger("mcp.client").setLevel(logging.CRITICAL)  # it logs addresses, which may hold tokens
        self._servers = servers
        self._sessions: dict[str, Session] = {}
        self._listed: dict[str, list[types.Tool]] = {name: [] for name in servers}
        self._tools: dict[str, dict[str, Any]] = {}
        self._owners: dict[str, str] = {}
        self.latest = threading.local()
        """Its `result` is what this thread's last call returned, as the server sent it."""
        self.watchers: list[Callable[[], None]] = []
        """Each is called, from another thread, when the tools have changed."""
        self.problems: list[str] = []
        self._stack, self._closed = ExitStack(), False
        self._portal = self._stack.enter_context(start_blocking_portal())
        self._tasks = self._stack.enter_context(
            self._portal.wrap_async_context_manager(self._portal.call(anyio.create_task_group))
        )
        self._connecting = {name: self._portal.call(anyio.Lock) for name in servers}
        for name in servers:
            try:
                self._portal.call(self._session, name)
            except CallFailed as failure:
                self.problems.append(str(failure))
                self._stack.callback(self._portal.start_task_soon(self._keep_trying, name).cancel)

    async def _keep_trying(self, name: str) -> None:
        while name not in self._sessions:
            await anyio.sleep(TRY_AGAIN_SECONDS)
            with suppress(CallFailed):
                await self._session(name)

    async def _session(self, name: str) -> Session:
        async with self._connecting[name]:
            if old := self._sessions.get(name):
                if not old.lost:
                    return old
                old.end()
            session = Session(self._servers[name], partial(self._take_tools, name))
            try:
                with anyio.fail_after(CONNECT_SECONDS):
                    await self._tasks.start(session.run)
            except Exception as error:
                cause = await anyio.to_thread.run_sync(session.explain, error)
                raise CallFailed(f"the MCP server {name!r} cannot be reached: {cause}") from error
            self._sessions[name] = session
            if self._closed:
                session.end()
            return session

    def _take_tools(self, name: str, listed: list[types.Tool]) -> None:
        if listed == self._listed[name]:
            return
        self._listed[name] = listed
        tools = {}
        for server, its_tools in self._listed.items():
            for tool in its_tools:
                # A name stays with its first server, since the action catalog's entry was written for that one.
                if (owner := self._owners.setdefault(tool.name, server)) == server:
                    tools[tool.name] = tool.model_dump(mode="json", by_alias=True, exclude_none=True)
                elif server == name:
                    self.problems.append(f"{name!r} and {owner!r} both have {tool.name}; the latter's is used")
        self._tools = tools
        for watcher in self.watchers:
            watcher()

    def describe(self) -> Mapping[str, dict[str, Any]]:
        return self._tools

    def call(self, call: Call, context: Context, seconds: float) -> Any:
        meta = {
            "traceparent": f"00-{context.trace_id}-{os.urandom(8).hex()}-01",
            **{f"skillway/{name}": value for name, value in vars(context).items() if value},
        }
        try:
            self.latest.result = self._portal.call(self._send, call, meta, seconds)
        except TimeoutError as error:
            raise CallFailed(f"no answer within {seconds:.3g} seconds") from error
        return output_of(self.latest.result)

    async def _send(self, call: Call, meta: dict[str, Any], seconds: float) -> types.CallToolResult:
        """An HTTP session is found lost only by using it. A read is then sent again, and a write checks first."""
        name = self._owners[call.tool]
        over_http = bool(self._servers[name].url)
        session = await self._session(name)
        if session.may_have_ended or (over_http and not call.reads):
            with anyio.fail_after(seconds):
                await session.check()
            session = await self._session(name)
        may_repeat = call.reads and over_http
        while True:
            try:
                with anyio.fail_after(seconds):
                    return await session.call(call.tool, call.args, seconds, meta)
            except TimeoutError:
                raise
            except Exception as error:  # whatever the transport raises, the case must go on
                if not (session.lost and may_repeat):
                    cause = await anyio.to_thread.run_sync(session.explain, error)
                    if session.lost and not call.reads:
                        cause += ". The call may have taken effect, so it was not sent again"
                    raise CallFailed(f"the MCP server {name!r} failed: {cause}") from error
            session, may_repeat = await self._session(name), False

    def close(self) -> None:
        self._closed = True  # a session that is still opening must end too, or closing would wait for it
        while self._sessions:
            self._portal.call(self._sessions.popitem()[1].end)
        self._stack.close()
