"""The forms of cases, causes and the inbox. Each names what its reviewer saw, so a rival's decision is a conflict."""

from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Form, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from agent.agent import decide
from evolve.verdicts.causes import apply, confirm
from skill_store.cases.labels import add_verdict, take_back
from skill_store.cases.model import OUTCOME
from skill_store.errors import SkillwayError
from skill_store.storage.alerts import Alerts
from skill_store.storage.investigations import Investigations
from skillway.site.forms import FormRoute, Text, to
from skillway.site.tenants import This

router = APIRouter(include_in_schema=False, route_class=FormRoute)


def _to_case(case_id: str | None) -> RedirectResponse:
    return to(f"/case?id={quote(case_id, safe='')}" if case_id else "/cases")


@router.post("/case")
def label(
    this: This,
    case_id: Text,
    action: Annotated[Literal["label", "solved", "take back"], Form()] = "label",
    run: Text = "",
    cause: Text = "",
    concerns: Text = "",
    remedy: Text = "",
    seen: Text = "",
) -> RedirectResponse:
    """With `run`, that run is correct; with `cause`, this is the true conclusion."""
    workspace, who = this.workspace, this.visitor.name
    if action == "take back":
        take_back(workspace, case_id, who, seen)
        apply(workspace)
        return _to_case(case_id)
    if run:
        source = OUTCOME if action == "solved" else "person"
        add_verdict(workspace, case_id, "run", "correct", who, run, seen=seen, source=source)
    else:
        conclusion = {"cause": cause, **({"object": concerns} if concerns.strip() else {})}
        add_verdict(workspace, case_id, "expert", conclusion, who, remedy=remedy.strip() or None, seen=seen)
    return _to_case(this.tenant.next_to_label(who, case_id))


@router.post("/causes")
async def confirm_causes(this: This, request: Request) -> RedirectResponse:
    """Three lists go together: each wording, the cause that the page showed it confirmed under, and that proposed.

    The form of one cause has its name in place of the last, and the wordings that are ticked.
    """
    form = await request.form()
    wordings, was, proposed, ticked = (list(map(str, form.getlist(name))) for name in ("wording", "was", "as", "in"))
    if "cause" in form:
        if not (name := str(form["cause"]).strip()):
            raise SkillwayError("Give the cause a name.")
        proposed = [name if wording in ticked else "" for wording in wordings]
    if not len(wordings) == len(was) == len(proposed):
        raise SkillwayError("This form is incomplete. Open the page again.")
    seen = dict(zip(wordings, was, strict=True))
    wanted = dict(zip(wordings, proposed, strict=True))
    touched = {wording: cause for wording, cause in wanted.items() if cause != seen[wording] or not cause}
    moved = await run_in_threadpool(confirm, this.workspace, touched, this.visitor.name, seen)
    return to(f"/causes?moved={moved}")


@router.get("/next")
def following(this: This, after: Annotated[str, Query()] = "") -> RedirectResponse:
    return _to_case(this.tenant.next_to_label(this.visitor.name, after))


@router.post("/approvals/{approval}")
def decide_call(
    this: This, approval: str, action: Annotated[Literal["approve", "refuse"], Form()], reason: Text = ""
) -> RedirectResponse:
    return _to_case(decide(this.workspace, approval, action == "approve", this.visitor.name, reason).case)


@router.post("/alerts/{alert}")
def dismiss(this: This, alert: int) -> RedirectResponse:
    Alerts(this.workspace).close(alert, this.visitor.name)
    return to("/inbox")


@router.post("/investigations/{number}")
def close(this: This, number: int, reason: Text = "") -> RedirectResponse:
    Investigations(this.workspace).close(number, this.visitor.name, reason)
    return to("/inbox")
