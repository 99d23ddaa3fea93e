"""The endpoints for programs. Each answers only once what it was given is durable."""

from codecs import BOM_UTF8
from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, HTTPException, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from agent.agent import decide
from skill_store.cases.labels import add_verdict
from skill_store.cases.model import Case, Verdict
from skill_store.importers.admission import beyond_an_agent
from skill_store.importers.importing import store_cases
from skill_store.live.approvals import Approval, Approvals
from skill_store.live.result import Result
from skill_store.text.surrogates import read_json
from skillway.metrics import Metrics
from skillway.site.tenants import This, Visit


class _Request(Request):
    async def json(self) -> Any:
        """By the store's own parser, so that what it could not read back is refused here."""
        try:
            return read_json((await self.body()).removeprefix(BOM_UTF8))
        except ValueError as error:
            raise HTTPException(422, f"The body is not JSON: {error}") from error


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Any]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            return await handler(_Request(request.scope, request.receive))

        return handle


# The dependency is for the description; `Door` checks the token.
router = APIRouter(route_class=_Route, dependencies=[Depends(HTTPBearer(auto_error=False))])


class Question(BaseModel):
    question: str
    inputs: dict[str, Any] = {}
    case: str | None = Field(None, description="Follow up on this case.")
    user: str | None = None
    role: str | None = Field(None, description="For tools that are kept to some roles. The token must carry it.")


class Said(BaseModel):
    case: str
    conclusion: dict[str, Any] | str | None = Field(
        None, description="An expert's conclusion. Needs a reviewer's token."
    )
    verdict: Literal["correct", "wrong"] | None = Field(None, description="On a run. Needs a reviewer's token.")
    rating: int | None = Field(None, ge=1, le=5)
    run: str | None = Field(None, description="Default: the latest.")
    remedy: str | None = None
    seen: str | None = Field(None, description="The case's `Revision` when it was read. A later one gives 409.")


class Decision(BaseModel):
    decision: Literal["approve", "refuse"]
    reason: str = ""


class Stored(BaseModel):
    cases: int
    calls: int
    refused: list[str]


def _reviewer(this: Visit, what: str) -> None:
    if this.visitor.role != "reviewer":
        raise HTTPException(403, f"{what} needs a reviewer's token.")


@router.post("/api/cases")
def add_cases(this: This, cases: Annotated[list[Case] | Case, Body()], response: Response) -> Stored:
    """Store cases. Sending one again adds only what is new."""
    listed = cases if isinstance(cases, list) else [cases]
    agent = None if this.visitor.role == "reviewer" else this.visitor.name
    for case in listed if agent else ():
        if what := beyond_an_agent(case):
            _reviewer(this, f"A case with {what}")
        for run in case.runs:
            run.sent_by = agent
    done = store_cases(this.workspace, ((case.id, case) for case in listed), agent=agent)
    response.status_code = 409 if done.problems else 200
    return Stored(cases=done.cases, calls=done.calls, refused=list(map(str, done.problems)))


@router.get("/api/cases/{case_id:path}", response_model=None, responses={200: {"model": Case}})
def read_case(this: This, case_id: str, response: Response) -> dict[str, Any]:
    """One case, redacted. The header `Revision` names this state of it."""
    case = this.workspace.store.case(case_id)
    response.headers["Revision"] = case.revision()
    return case.data()


@router.post("/api/verdicts")
def add_verdicts(this: This, said: Said) -> list[Verdict]:
    """Give an expert's conclusion, judge a run, or rate one."""
    given = {
        kind: value
        for kind, value in (("expert", said.conclusion), ("run", said.verdict), ("rating", said.rating))
        if value
    }
    if not given:
        raise HTTPException(422, "Give a conclusion, a verdict or a rating.")
    if given.keys() != {"rating"} or said.remedy:
        _reviewer(this, "A verdict")
    return [
        add_verdict(
            this.workspace,
            said.case,
            kind,
            value,
            this.visitor.name,
            None if kind == "expert" else said.run,
            said.remedy,
            seen=said.seen,
        )
        for kind, value in given.items()
    ]


@router.post("/api/questions")
def ask(this: This, asked: Question) -> Result:
    """Answer live, with the workspace's tools and model."""
    user, may_claim = asked.user or this.visitor.name, this.visitor.may_claim
    if asked.role and may_claim is not None and asked.role not in may_claim:
        raise HTTPException(
            403, f"This token may not claim the role {asked.role!r}. Make one with `tokens add NAME --may-claim ROLE`."
        )
    if this.visitor.role != "reviewer":
        if asked.case and this.workspace.store.is_settled(asked.case):
            raise HTTPException(409, f"Case {asked.case!r} has a verdict, so an agent cannot add to it. Ask anew.")
        if user != this.visitor.name:
            user = f"{user} via {this.visitor.name}"
    return this.tenant.agent.ask(asked.question, asked.inputs, asked.case, user, asked.role)


@router.get("/api/approvals")
def approvals(this: This) -> list[Approval]:
    """The calls that wait."""
    return Approvals(this.workspace).listed()


@router.post("/api/approvals/{approval}")
def decide_call(this: This, approval: str, decision: Decision) -> Result:
    """Decide a call, and go on with its case."""
    _reviewer(this, "An approval")
    return decide(this.workspace, approval, decision.decision == "approve", this.visitor.name, decision.reason)


@router.get("/metrics")
def metrics(this: This) -> Response:
    """In Prometheus's text format."""
    from prometheus_client import generate_latest

    return Response(generate_latest(this.tenant.summary(Metrics, None)), media_type="text/plain; version=0.0.4")
