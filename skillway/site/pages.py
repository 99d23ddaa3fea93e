"""The pages."""

import secrets
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse
from markupsafe import Markup

from evolve.job import last_nights
from evolve.labelling import worth_labelling
from evolve.report import NightReport
from evolve.verdicts.causes import vocabulary
from replay.audit.timeline import timeline
from skill_store.cases.labels import as_seen, merged_into
from skill_store.cases.model import Run
from skill_store.cases.search import find_cases
from skill_store.live.approvals import Approvals
from skill_store.storage.alerts import Alerts
from skill_store.storage.audit import AuditLog
from skill_store.storage.investigations import Investigations
from skill_store.workspace import Workspace
from skillway.metrics import Metrics
from skillway.render.backtest import AIM
from skillway.render.charts import chart
from skillway.site.render import templates
from skillway.site.tenants import This, Visit

PAGE = 50
EVENTS = 200
Start = Annotated[int, Query(ge=0, le=10**9)]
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
    hidden = Markup('<input type="hidden" name="once" value="{}"><input type="hidden" name="back" value="{}">')
    values["sent_from"] = hidden.format(secrets.token_hex(8), this.address)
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
    return page(this, "overview", metrics=metrics, charts=charts, night=night, since=_since(this.workspace, night))


def _since(workspace: Workspace, night: NightReport | None) -> dict[str | None, str]:
    """What has become of the night's drafts, where someone has decided on them since."""
    return {
        draft.digest: version.status
        for draft in (night.drafts if night else ())
        for version in workspace.catalog.versions(draft.name)
        if version.digest == draft.digest and version.status != {"merged": "active"}.get(draft.result, draft.result)
        if draft.result not in ("unchanged", "skipped")
    }


@router.get("/cases")
def cases(this: This, q: str = "", cause: str = "", show: str = "", start: Start = 0) -> str:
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
def case(this: This, case_id: Annotated[str, Query(alias="id")], whole: bool = False) -> str:
    audited = timeline(this.workspace, shown := this.workspace.store.case(case_id))
    return page(
        this,
        "case",
        timeline=audited,
        case=shown,
        whole=whole,
        seen=as_seen(shown),
        part_of=merged_into(this.workspace, shown.id),
        answered=next((run for run in reversed(shown.runs) if isinstance(run.conclusion, dict)), None),
        repaired=next((run for run in reversed(shown.runs) if _writes(this.workspace, run)), None),
        causes=this.tenant.summary(_causes, 0) or [],
    )


def _writes(workspace: Workspace, run: Run) -> bool:
    return any(step.tool and workspace.actions.writes(step.tool, step.args) for step in run.steps)


@router.get("/inbox")
def inbox(this: This) -> str:
    waiting = (approvals := Approvals(this.workspace)).listed()
    return page(
        this, "inbox", approvals=list(map(approvals.exact, waiting)), offers=this.tenant.summary(worth_labelling)
    )


@router.get("/causes")
def causes(this: This, moved: int | None = None) -> str:
    return page(this, "causes", causes=vocabulary(this.workspace), moved=moved)


@router.get("/audit")
def audit(this: This, subject: str = "", start: Start = 0) -> str:
    history = AuditLog(this.workspace).page(subject or None, start, EVENTS + 1)
    return page(this, "audit", history=history, subject=subject, start=start, size=EVENTS)


@router.get("/passages/{passage_id}")
def passage(this: This, passage_id: str) -> str:
    from agent.knowledge.library import Library
    from agent.memory import Memory

    return page(this, "passage", passage=Library(this.workspace, Memory(this.workspace)).read_knowledge(passage_id))
