"""The pages."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse
from markupsafe import Markup

from evolve.job import last_nights
from evolve.labelling import worth_labelling
from evolve.verdicts.causes import vocabulary
from replay.audit.timeline import timeline
from skill_store.cases.search import find_cases
from skill_store.catalog.catalog import DRAFTS
from skill_store.catalog.diff import version_diff
from skill_store.live.approvals import Approvals
from skill_store.live.trusting import fixes_of
from skill_store.storage.alerts import Alerts
from skill_store.storage.investigations import Investigations
from skill_store.story.render.words import goals, when_asked
from skill_store.workspace import Workspace
from skillway.metrics import Metrics
from skillway.render.backtest import AIM
from skillway.render.charts import chart
from skillway.render.reports import unproved_lines
from skillway.site.render import templates
from skillway.site.review import flow, source_run
from skillway.site.tenants import This, Visit

PAGE = 50
router = APIRouter(include_in_schema=False, default_response_class=HTMLResponse)


def _needs(workspace: Workspace) -> dict[str, list[Any]]:
    """What needs a person."""
    return {
        "approvals": Approvals(workspace).listed(),
        "investigations": Investigations(workspace).listed(),
        "drafts": [row for row in workspace.catalog.overview() if str(row["draft"]).endswith("(held)")],
        "alerts": Alerts(workspace).listed(),
    }


def page(this: Visit, name: str, **values: Any) -> str:
    needs = _needs(this.workspace)
    return templates.get_template(f"{name}.html").render(
        page=name, visitor=this.visitor, needs=needs, waiting=sum(map(len, needs.values())), **values
    )


def _causes(workspace: Workspace) -> list[str]:
    return [
        row["cause"]
        for row in workspace.store.query(
            "SELECT DISTINCT cause FROM store.verdicts WHERE tenant = ? AND cause NOT NULL ORDER BY 1 LIMIT 300",
            workspace.tenant,
        )
    ]


@router.get("/")
def overview(this: This) -> str:
    night, metrics = next(iter(last_nights(this.workspace)), None), this.tenant.summary(Metrics)
    days = metrics.days if metrics else []
    charts = [
        Markup(chart(title, [f"{day['day']:%b %d}" for day in days], [day[name] for day in days], aim is not None, aim))
        for title, name, aim in (
            ("Highway's share", "share", AIM),
            ("Agreement with the experts", "agreement", this.workspace.settings.gate.threshold),
            ("Calls saved", "calls_saved", None),
            ("Tokens saved", "tokens_saved", None),
        )
    ]
    return page(this, "overview", metrics=metrics, charts=charts, night=night)


@router.get("/skills")
def skills(this: This) -> str:
    return page(this, "skills", skills=this.workspace.catalog.overview())


@router.get("/skills/{name}")
def skill(this: This, name: str, version: str | None = None) -> str:
    """By default the draft that waits for review, or else the active version."""
    workspace, catalog = this.workspace, this.workspace.catalog
    draft = catalog.draft(name)
    shown = catalog.find(
        f"{name}@{version}" if version else f"{name}@draft" if draft and draft.status == "held" else name
    )
    stored, own = catalog.stored(shown), not shown.tenant
    return page(
        this,
        "skill",
        skill=stored,
        version=shown,
        undecided=own and shown.status in DRAFTS,
        entry=catalog.entry(name) if own else None,
        versions=catalog.versions(name)[::-1],
        asked=when_asked(stored.story),
        unproved=unproved_lines(shown.gate) if shown.gate else [],
        trigger=flow(stored, shown, stored.story.trigger),
        steps=flow(stored, shown, stored.story.steps),
        goals=goals(stored.story),
        fixes=fixes_of(workspace, stored) if shown.status == "active" else [],
        diff=version_diff(catalog, name, None, shown.digest)[2:] if own else [],
        source=source_run(workspace, stored, shown),
        history=[event for event in reversed(catalog.history(name)) if event["action"] != "rescored"][:100],
    )


@router.get("/cases")
def cases(
    this: This, q: str = "", cause: str = "", show: str = "", start: Annotated[int, Query(ge=0, le=10**9)] = 0
) -> str:
    labelled = {"labelled": True, "unlabelled": False}.get(show)
    causes = this.tenant.summary(_causes, 0.08) or []
    rows = find_cases(this.workspace.store, q.strip() or None, cause or None, labelled, None, PAGE + 1, start)
    shared = [] if start or q or cause or show else list(this.workspace.store.shared())
    return page(
        this,
        "cases",
        rows=rows[:PAGE],
        more=len(rows) > PAGE,
        start=start,
        size=PAGE,
        q=q,
        cause=cause,
        show=show,
        causes=causes,
        shared=shared,
    )


@router.get("/case")
def case(this: This, case_id: Annotated[str, Query(alias="id")]) -> str:
    audited = timeline(this.workspace, this.workspace.store.case(case_id))
    return page(this, "case", timeline=audited, case=audited.case, causes=this.tenant.summary(_causes, 0) or [])


@router.get("/inbox")
def inbox(this: This) -> str:
    waiting = (approvals := Approvals(this.workspace)).listed()
    return page(
        this, "inbox", approvals=list(map(approvals.exact, waiting)), offers=this.tenant.summary(worth_labelling)
    )


@router.get("/causes")
def causes(this: This) -> str:
    return page(this, "causes", causes=vocabulary(this.workspace))


@router.get("/audit")
def audit(this: This) -> str:
    return page(
        this,
        "audit",
        history=[event for event in reversed(this.workspace.catalog.history()) if event["action"] != "rescored"][:300],
    )


@router.get("/passages/{passage_id}")
def passage(this: This, passage_id: str) -> str:
    from agent.knowledge.library import Library
    from agent.memory import Memory

    return page(this, "passage", passage=Library(this.workspace, Memory(this.workspace)).read_knowledge(passage_id))
