"""Who may do what. Every request passes `Door`: its host, its origin, its token, its rate and its size."""

import hashlib
import secrets
import time
from collections.abc import Collection
from typing import Any
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skill_store.storage.tokens import Tokens, Visitor
from skill_store.workspace import Workspace

MAX_BODY = 64 * 2**20
REQUESTS_PER_SECOND = 1000
AGENT_PATHS = ("/api/", "/v1/", "/metrics", "/openapi.json")
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src data:; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Door:
    def __init__(self, app: ASGIApp, workspace: Workspace, token: str, owner: str, hosts: Collection[str]) -> None:
        self._app, self._workspace, self._token, self._hosts = app, workspace, token, {host.lower() for host in hosts}
        self._owner = Visitor(owner, "reviewer", workspace.tenant, may_claim=None)
        self._second, self._seen = 0, dict[Visitor, int]()

    def _visitor(self, token: str) -> Visitor | None:
        if secrets.compare_digest(token.encode(), self._token.encode()):
            return self._owner
        return Tokens(self._workspace).holder(token) if token else None

    def _too_fast(self, visitor: Visitor) -> bool:
        if (second := int(time.monotonic())) != self._second:
            self._second, self._seen = second, {}
        self._seen[visitor] = self._seen.get(visitor, 0) + 1
        return self._seen[visitor] > REQUESTS_PER_SECOND

    def _refusal(self, request: Request, visitor: Visitor | None, by_cookie: bool) -> tuple[int, str] | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if (host if host.endswith("]") else host.rsplit(":", 1)[0]).strip("[]").lower() not in self._hosts:
            return 421, "This server does not go by that name. Start it with --allow NAME."
        if not visitor:
            return 401, "Open the address that `skillway serve` printed, or send a token as `Authorization: Bearer`."
        if request.method not in ("GET", "HEAD") and (origin or by_cookie) and urlsplit(origin or "").netloc != host:
            return 403, "A post from another site is refused."
        if visitor.role != "reviewer" and not request.scope["path"].startswith(AGENT_PATHS):
            return 403, "This needs a reviewer's token."
        return (
            (429, f"The limit is {REQUESTS_PER_SECOND} requests a second for one token.")
            if self._too_fast(visitor)
            else None
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        # Cookies do not tell ports apart, so each server has its own.
        cookie = f"skillway-{hashlib.sha256(request.headers.get('host', '').encode()).hexdigest()[:8]}"
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = request.query_params.get("token") or (bearer.strip() if scheme.lower() == "bearer" else "")
        visitor, size = self._visitor(given or request.cookies.get(cookie, "")), 0

        async def limited() -> Any:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > MAX_BODY:
                raise HTTPException(413, f"The limit is {MAX_BODY // 2**20} MB for one request.")
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                (headers := MutableHeaders(scope=message)).update(HEADERS)
                if not refusal and request.query_params.get("token"):
                    headers.append(
                        "Set-Cookie",
                        f"{cookie}={given}; HttpOnly; SameSite=Lax; Path=/" + "; Secure" * (scope["scheme"] == "https"),
                    )
            await send(message)

        scope["visitor"] = visitor
        refusal = self._refusal(request, visitor, not given)
        await (PlainTextResponse(refusal[1], refusal[0]) if refusal else self._app)(scope, limited, with_headers)
