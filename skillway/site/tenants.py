"""What the server keeps for each tenant between requests."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Depends, Request

from evolve.labelling import next_to_label
from skill_store.live.trace import Trace
from skill_store.storage.audit import AuditedRuns
from skill_store.storage.tokens import Visitor
from skill_store.tools.calls import Context
from skill_store.workspace import Workspace

if TYPE_CHECKING:
    from agent.agent import Agent

PATIENCE = 0.15
"""A page waits this many seconds for a summary. Past that it shows the last one, and the next page has the new."""
LABELLING_SECONDS = 600


class Tenant:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._lock, self._pool = threading.Lock(), ThreadPoolExecutor(2)
        self._handing_out = threading.Lock()
        self._agent: Agent | None = None
        self._jobs: dict[Any, tuple[object, float, Future[Any]]] = {}
        self._results: dict[Any, Any] = {}
        self._labelling: dict[str, tuple[str, float]] = {}

    @property
    def agent(self) -> Agent:
        from agent.agent import Agent

        with self._lock:
            self._agent = self._agent or Agent(self.workspace)
            return self._agent

    def summary(self, work: Callable[[Workspace], Any], patience: float | None = PATIENCE) -> Any:
        """The result of something that reads many cases, or None until it has been worked out once."""
        changes = self.workspace.state.additions(), AuditedRuns(self.workspace).counts("result")
        with self._lock:
            seen, started, job = self._jobs.get(work, (None, 0, None))
            if not job or (job.done() and (seen != changes or job.exception() or time.monotonic() - started > 60)):
                if job and not job.exception():
                    self._results[work] = job.result()
                job = self._pool.submit(work, self.workspace)
                self._jobs[work] = changes, time.monotonic(), job
        return job.result() if wait([job], patience).done else self._results.get(work)

    def next_to_label(self, expert: str, after: str) -> str | None:
        """Never a case that another expert was given lately."""
        with self._handing_out:
            taken = {
                case
                for other, (case, since) in self._labelling.items()
                if other != expert and time.monotonic() - since < LABELLING_SECONDS
            }
            if case := next_to_label(self.workspace, after, taken):
                self._labelling[expert] = case, time.monotonic()
            return case

    def shadow(self, trace: Trace, context: Context) -> None:
        """Run the waiting drafts beside a case that another agent is working on, without keeping its sender waiting."""
        self._pool.submit(lambda: self.agent.responder.shadow(trace, self.agent.tools, context))

    def close(self) -> None:
        self._pool.shutdown()
        if self._agent:
            self._agent.__exit__()


class Tenants:
    def __init__(self, workspace: Workspace) -> None:
        self._home, self._open = workspace.home, {workspace.tenant: Tenant(workspace)}

    def of(self, name: str) -> Tenant:
        return self._open.get(name) or self._open.setdefault(name, Tenant(Workspace(self._home, name)))

    def close(self) -> None:
        for tenant in self._open.values():
            tenant.close()


@dataclass(frozen=True)
class Visit:
    visitor: Visitor
    tenant: Tenant
    address: str = "/"
    """The page's path and query, without any token."""

    @property
    def workspace(self) -> Workspace:
        return self.tenant.workspace


async def _visit(request: Request) -> Visit:
    visitor, url = request.scope["visitor"], request.url.remove_query_params("token")
    return Visit(visitor, request.app.state.tenants.of(visitor.tenant), url.path + f"?{url.query}" * bool(url.query))


This = Annotated[Visit, Depends(_visit)]
