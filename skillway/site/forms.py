"""What every form shares: a double click acts once, and an error keeps what was typed and leads back."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

from fastapi import Form, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute

from skill_store.errors import SkillwayError

MAX_FIELDS = 100_000
TYPED = ("cause", "concerns", "remedy", "reason", "story")
"""The fields that people write in."""
Text = Annotated[str, Form(max_length=5000)]


def to(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303)


class Posted(NamedTuple):
    path: str
    fields: list[tuple[str, str]]

    @property
    def typed(self) -> list[tuple[str, str]]:
        return [(name, value) for name, value in self.fields if name in TYPED]

    @property
    def carried(self) -> list[tuple[str, str]]:
        return [(name, value) for name, value in self.fields if name not in TYPED]

    @property
    def back(self) -> str:
        """The page that it was sent from, if that is one of this site's."""
        page = dict(self.fields).get("back", "")
        return page if page.startswith("/") and page[1:2] not in "/\\" and page.isprintable() else "/"


@dataclass
class Latest:
    """One reviewer's last form that took effect."""

    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    posted: Posted | None = None
    response: Response | None = None


class FormRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def checked(request: Request) -> Response:
            try:
                return await handle(request)
            except RequestValidationError as error:
                problems = (f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())
                raise SkillwayError(f"{'; '.join(problems)}.") from error

        async def once(request: Request) -> Response:
            form = await request.form(max_fields=MAX_FIELDS)
            posted = Posted(request.url.path, [(name, str(value)) for name, value in form.multi_items()])
            request.scope["posted"] = posted
            if "once" not in form:  # each page that is served has a value of its own there
                return await checked(request)
            latest = request.app.state.forms[request.scope["visitor"]]
            async with latest.turn:
                if latest.posted != posted or not latest.response:
                    latest.response, latest.posted = await checked(request), posted
                return Response(status_code=latest.response.status_code, headers=latest.response.headers)

        return once
