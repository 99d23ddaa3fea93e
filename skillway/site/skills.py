"""A skill's pages, and what their forms do. Each form names the version that its reviewer saw."""

from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Form
from fastapi.responses import HTMLResponse, RedirectResponse

from replay.audit.branches import branch_cases
from replay.gate.submit import submit
from replay.window import Window
from skill_store.catalog.catalog import DRAFTS, RESTORABLE
from skill_store.catalog.diff import version_diff
from skill_store.catalog.rules import in_words, rule_changes
from skill_store.catalog.stops import branch_named
from skill_store.catalog.version import Version
from skill_store.errors import Conflict, NotFound, SkillwayError
from skill_store.live.trusting import distrust, fixes_of, trust
from skill_store.storage.audit import AuditLog
from skill_store.storage.investigations import Investigations
from skill_store.story.render.words import goals, when_asked
from skill_store.story.skill import read_skill, story_text, with_story_text
from skill_store.text.files import MAX_TEXT_BYTES
from skill_store.text.times import now
from skillway.render.examples import why_unproved
from skillway.render.reports import unproved_lines
from skillway.site.forms import FormRoute, Text, to
from skillway.site.pages import page
from skillway.site.review import flow, source_run
from skillway.site.tenants import This

EVENTS = 20
pages = APIRouter(include_in_schema=False, default_response_class=HTMLResponse)
forms = APIRouter(include_in_schema=False, route_class=FormRoute)


def _shown(this: This, name: str, version: str | None) -> Version:
    """By default the draft that waits for review, or else the active version."""
    catalog = this.workspace.catalog
    is_held = (draft := catalog.draft(name)) and draft.status == "held"
    return catalog.find(f"{name}@{version}" if version else f"{name}@draft" if is_held else name)


def _ungated(this: This, name: str) -> str:
    """A skill that was just added, and that no night has seen."""
    catalog = this.workspace.catalog
    if name not in {row["name"] for row in catalog.overview()}:
        raise NotFound(f"There is no skill {name!r}.")
    skill = read_skill(catalog.folder / name / "SKILL.md")
    return page(this, "edit", skill=skill, story=story_text(skill), version=None, active="")


def _standing(this: This, shown: Version) -> dict[str, Any]:
    catalog = this.workspace.catalog
    entry, is_draft = catalog.entry(shown.name), shown.status in DRAFTS
    parent = catalog.skill(shown.name, shown.parent).story if shown.parent else None
    return {
        "entry": entry,
        "replacement": catalog.replacement(shown) if is_draft else None,
        "undecided": is_draft,
        "restorable": shown.status in RESTORABLE,
        "blocked": shown.digest in Investigations(catalog).blocked(),
        "versions": catalog.versions(shown.name)[::-1],
        "rules": rule_changes(parent, catalog.stored(shown).story) if parent else [],
        "diff": version_diff(catalog, shown.name, None, shown.digest)[2:],
        "stops": {key: stop for key, stop in catalog.stops().items() if stop.skill == shown.name},
        "history": AuditLog(catalog).page(shown.name, 0, EVENTS),
    }


@pages.get("/skills")
def skills(this: This) -> str:
    return page(this, "skills", skills=this.workspace.catalog.overview())


@pages.get("/skills/{name}")
def skill(this: This, name: str, version: str | None = None) -> str:
    workspace, catalog = this.workspace, this.workspace.catalog
    if not catalog.versions(name) and all(entry.name != name for _, entry in catalog.shared()):
        return _ungated(this, name)
    stored = catalog.stored(shown := _shown(this, name, version))
    return page(
        this,
        "skill",
        skill=stored,
        version=shown,
        asked=when_asked(stored.story),
        unproved=unproved_lines(shown.gate) if shown.gate else [],
        trigger=flow(stored, shown, stored.story.trigger, workspace.settings),
        steps=flow(stored, shown, stored.story.steps, workspace.settings),
        goals=goals(stored.story),
        fixes=fixes_of(workspace, stored) if shown.status == "active" else [],
        source=source_run(workspace, stored, shown),
        **({} if shown.tenant else _standing(this, shown)),
    )


@pages.get("/skills/{name}/branch")
def branch(this: This, name: str, version: str, key: str) -> str:
    catalog = this.workspace.catalog
    stored = catalog.stored(shown := catalog.version(name, version))
    own = stored.story.by_key[branch_named(key, stored.story.by_key)]
    return page(
        this,
        "branch",
        skill=stored,
        version=shown,
        branch=own,
        rule=in_words(own),
        stop=catalog.stops().get(own.key),
        why_unproved=why_unproved(stored, shown, own.key),
        behind=branch_cases(this.workspace, stored, shown, own),
    )


@pages.get("/skills/{name}/edit")
def editor(this: This, name: str, version: str) -> str:
    catalog = this.workspace.catalog
    stored = catalog.stored(shown := catalog.version(name, version))
    return page(this, "edit", skill=stored, story=story_text(stored), version=shown, active=catalog.entry(name).active)


@forms.post("/skills/{name}/edit")
def edit(
    this: This, name: str, story: Annotated[str, Form(max_length=MAX_TEXT_BYTES)], digest: Text = "", active: Text = ""
) -> RedirectResponse:
    """Gate the edit and keep it as a draft. Its page has the verdict and the change in behaviour."""
    workspace, catalog = this.workspace, this.workspace.catalog
    now_active = catalog.entry(name).active if catalog.versions(name) else None
    if (now_active or "") != active:
        raise Conflict(f"{name} has changed since you looked: {now_active or 'no version'} is active.")
    if digest:
        base = catalog.stored(catalog.version(name, digest))
    else:
        _ungated(this, name)
        base = read_skill(catalog.folder / name / "SKILL.md")
    draft = with_story_text(base, story, workspace.actions)
    if draft.digest == now_active:
        raise SkillwayError("This Story is the active one: nothing was changed.")
    submit(workspace, draft, Window(now(), workspace.settings.gate.window_days), this.visitor.name)
    return to(f"/skills/{quote(name)}?version={draft.digest}")


@forms.post("/skills/{name}")
def decide(
    this: This,
    name: str,
    action: Annotated[
        Literal["approve", "override", "reject", "reconsider", "pin", "unpin", "rollback", "restore"], Form()
    ],
    digest: Text,
    active: Text = "",
    reason: Text = "",
) -> RedirectResponse:
    catalog, who = this.workspace.catalog, this.visitor.name
    match action:
        case "approve" | "override":
            catalog.approve(name, digest, who, reason, override=action == "override")
        case "reject":
            catalog.reject(name, digest, who, reason)
        case "reconsider":
            catalog.reconsider(name, digest, who, reason)
        case "rollback":
            catalog.rollback(name, None, who, reason, seen=digest)
        case "restore":
            catalog.rollback(name, digest, who, reason, seen=active)
        case "pin" | "unpin":
            catalog.pin(name, action == "pin", who, reason, seen=active or digest)
    return to(f"/skills/{quote(name)}")


@forms.post("/skills/{name}/branch")
def stop(
    this: This, name: str, action: Annotated[Literal["stop", "resume"], Form()], key: Text, reason: Text = ""
) -> RedirectResponse:
    this.workspace.catalog.stop(name, key, action == "stop", this.visitor.name, reason)
    return to(f"/skills/{quote(name)}")


@forms.post("/skills/{name}/fixes")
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
    return to(f"/skills/{quote(name)}#fixes")
