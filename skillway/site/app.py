"""The server."""

import asyncio
import secrets
import socket
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from skill_store.errors import Conflict, NotFound, SkillwayError
from skill_store.storage.spans import RawSpans
from skill_store.storage.state import StateError
from skill_store.workspace import Workspace, current_user
from skillway.metrics import Metrics
from skillway.site import api, decisions, otlp, pages, skills
from skillway.site.access import AGENT_PATHS, Door
from skillway.site.forms import Latest
from skillway.site.render import HERE
from skillway.site.tenants import Tenants, Visit

LOOPBACK = ("127.0.0.1", "localhost", "::1")
EXPIRY_SECONDS = 5
_STATUS = ((Conflict, 409), (NotFound, 404), (SkillwayError, 400))


def _problem(request: Request, error: Exception) -> Response:
    status = next((code for kind, code in _STATUS if isinstance(error, kind)), 503)
    if request.url.path.startswith(AGENT_PATHS):
        return JSONResponse({"detail": str(error)}, status)
    visit = Visit(request.scope["visitor"], request.app.state.tenants.of(request.scope["visitor"].tenant))
    posted = request.scope.get("posted")
    return HTMLResponse(pages.page(visit, "problem", status=status, message=str(error), posted=posted), status)


async def _expire_spans(workspace: Workspace) -> None:
    """Whether or not any request comes."""
    while True:
        await asyncio.sleep(EXPIRY_SECONDS)
        with suppress(StateError):
            await asyncio.to_thread(RawSpans(workspace).expire)


def make_app(workspace: Workspace, token: str, hosts: Sequence[str] = LOOPBACK) -> FastAPI:
    tenants = Tenants(workspace)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        tenants.of(workspace.tenant).summary(Metrics, 0)
        expiring = asyncio.create_task(_expire_spans(workspace))
        yield
        expiring.cancel()
        tenants.close()

    # FastAPI's own documentation pages load scripts from the internet, so only the description is served.
    app = FastAPI(title="Skillway", version=version("skillway"), docs_url=None, redoc_url=None, lifespan=lifespan)
    app.state.tenants, app.state.forms = tenants, defaultdict(Latest)
    for router in (pages.router, skills.pages, skills.forms, decisions.router, api.router, otlp.router):
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=HERE / "static"))
    for kind in (SkillwayError, OSError, StateError):
        app.add_exception_handler(kind, _problem)
    app.add_middleware(Door, workspace=workspace, token=token, owner=current_user(), hosts=hosts)
    return app


def serve(workspace: Workspace, host: str, port: int, allowed: Sequence[str], announce: Callable[[str], None]) -> None:
    if host not in LOOPBACK and not allowed:
        raise SkillwayError(f"To listen on {host}, name what the server goes by, with --allow NAME.")
    token = secrets.token_urlsafe(24)
    app = make_app(workspace, token, [*LOOPBACK, *allowed])
    listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    name = allowed[0] if allowed else f"[{host}]" if ":" in host else host
    announce(f"http://{name}:{listener.getsockname()[1]}/?token={token}")
    # The access log is off, since an address may hold a token.
    uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning", ws="none")).run([listener])
