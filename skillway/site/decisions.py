"""What the pages' forms do. Each names the version that its reviewer saw, so a rival's decision gives a conflict."""

from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Form, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from agent.agent import decide
from evolve.verdicts.causes import confirm
from skill_store.cases.labels import add_verdict
from skill_store.cases.search import next_unlabelled
from skill_store.live.trusting import distrust, trust
from skill_store.storage.alerts import Alerts
from skill_store.storage.investigations import Investigations
from skillway.site.tenants import This

router = APIRouter(include_in_schema=False)
Text = Annotated[str, Form(max_length=5000)]


def _to(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303)


def _to_case(case_id: str | None) -> RedirectResponse:
    return _to(f"/case?id={quote(case_id, safe='')}" if case_id else "/cases")


@router.post("/skills/{name}")
def decide_skill(
    this: This,
    name: str,
    action: Annotated[Literal["approve", "override", "reject", "pin", "unpin", "rollback"], Form()],
    digest: Text,
    reason: Text = "",
) -> RedirectResponse:
    catalog, who = this.workspace.catalog, this.visitor.name
    if action in ("approve", "override"):
        catalog.approve(name, digest, who, reason, override=action == "override")
    elif action == "reject":
        catalog.reject(name, digest, who, reason)
    elif action == "rollback":
        catalog.rollback(name, None, who, reason, seen=digest)
    else:
        catalog.pin(name, action == "pin", who, reason)
    return _to(f"/skills/{quote(name)}")


@router.post("/skills/{name}/fixes")
def decide_trust(
    this: This,
    name: str,
    action: Annotated[Literal["trust", "distrust"], Form()],
    digest: Text,
    branch: Text,
    per_hour: Annotated[int, Form()] = 1,
    reason: Text = "",
) -> RedirectResponse:
    if action == "trust":
        trust(this.workspace, f"{name}@{digest}", branch, per_hour, this.visitor.name, reason)
    else:
        distrust(this.workspace, f"{name}@{digest}", branch, this.visitor.name, reason)
    return _to(f"/skills/{quote(name)}#fixes")


@router.post("/case")
def label(
    this: This, case_id: Text, run: Text = "", cause: Text = "", concerns: Text = "", remedy: Text = "", seen: Text = ""
) -> RedirectResponse:
    """With `run`, that run is correct; with `cause`, this is the true conclusion."""
    if run:
        add_verdict(this.workspace, case_id, "run", "correct", this.visitor.name, run, seen=seen)
    else:
        conclusion = {"cause": cause, **({"object": concerns} if concerns.strip() else {})}
        add_verdict(
            this.workspace, case_id, "expert", conclusion, this.visitor.name, remedy=remedy.strip() or None, seen=seen
        )
    return _to_case(next_unlabelled(this.workspace.store, case_id))


@router.post("/causes")
async def confirm_causes(this: This, request: Request) -> RedirectResponse:
    form = await request.form(max_fields=100_000)
    causes = dict.fromkeys(map(str, form.getlist("was")), "")
    for name, wording in form.multi_items():
        if name.startswith("in-"):
            causes[str(wording)] = str(form.get(f"cause-{name.removeprefix('in-')}", ""))
    await run_in_threadpool(confirm, this.workspace, causes, this.visitor.name)
    return _to("/causes")


@router.get("/next")
def following(this: This, after: Annotated[str, Query()] = "") -> RedirectResponse:
    return _to_case(next_unlabelled(this.workspace.store, after))


@router.post("/approvals/{approval}")
def decide_call(
    this: This, approval: str, action: Annotated[Literal["approve", "refuse"], Form()], reason: Text = ""
) -> RedirectResponse:
    return _to_case(decide(this.workspace, approval, action == "approve", this.visitor.name, reason).case)


@router.post("/alerts/{alert}")
def dismiss(this: This, alert: int) -> RedirectResponse:
    Alerts(this.workspace).close(alert, this.visitor.name)
    return _to("/inbox")


@router.post("/investigations/{number}")
def close(this: This, number: int, reason: Text = "") -> RedirectResponse:
    Investigations(this.workspace).close(number, this.visitor.name, reason)
    return _to("/inbox")
