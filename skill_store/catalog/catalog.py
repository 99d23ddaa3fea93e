"""The catalog. It changes by one atomic swap, made only if the parent is still active, with an audit record.

Only the copies kept here ever run, and each is checked against its digest when it is read.
"""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skill_store.catalog.stops import Stop, set_stopped, stops, with_stops
from skill_store.catalog.version import Status, Version
from skill_store.errors import Conflict, NotFound, SkillwayError, suggest
from skill_store.storage.audit import AuditLog
from skill_store.storage.investigations import Investigations
from skill_store.storage.quotes import unquoted
from skill_store.storage.shares import Shares
from skill_store.storage.state import State
from skill_store.storage.table import Table
from skill_store.story.record import Record

if TYPE_CHECKING:
    from skill_store.story.skill import Skill

DRAFTS: tuple[Status, ...] = ("held", "waiting", "failed")
RESTORABLE: tuple[Status, ...] = ("superseded", "withdrawn", "rolled back")


@dataclass(frozen=True)
class Listing:
    """A skill's line in the catalog."""

    name: str
    active: str | None
    pinned: bool
    disabled: bool


class Catalog(Table):
    names = ("skills", "versions")

    def __init__(self, state: State, tenant: str, folder: Path) -> None:
        self.state, self.tenant, self.folder = state, tenant, folder
        self._parsed: dict[str, Skill] = {}

    def scratch(self, folder: Path) -> Catalog:
        """A copy in memory, to try changes on. Its working copies go to `folder`."""
        copy = State(folder / "none", create=False)
        with self.state.transaction(), copy.transaction():
            for table in (self, AuditLog(self), Shares(self), Investigations(self)):
                table.copy_to(copy)
        return Catalog(copy, self.tenant, folder)

    def forget(self, cases: Collection[str]) -> None:
        for seq, *reports in self._rows("SELECT seq, record, branches FROM versions WHERE tenant = ?"):
            kept = (unquoted(report, cases) for report in reports)
            self.state.run("UPDATE versions SET record = ?, branches = ? WHERE seq = ?", *kept, seq)

    def tenants(self) -> set[str]:
        """All that have a skill."""
        return {tenant for (tenant,) in self.state.run("SELECT tenant FROM skills")}

    def entries(self) -> list[Listing]:
        rows = self._rows("SELECT name, active, pinned, disabled FROM skills WHERE tenant = ? ORDER BY name")
        return [Listing(name, active, bool(pinned), bool(disabled)) for name, active, pinned, disabled in rows]

    def entry(self, name: str) -> Listing:
        entries = {entry.name: entry for entry in self.entries()}
        if name not in entries:
            raise NotFound(f"There is no skill {name!r}. {suggest(name, entries)}")
        return entries[name]

    def versions(self, name: str) -> list[Version]:
        """Oldest first."""
        rows = self._rows("SELECT status, record FROM versions WHERE tenant = ? AND name = ? ORDER BY seq", name)
        return [Version.model_validate(json.loads(record) | {"status": status}) for status, record in rows]

    def version(self, name: str, digest: str | None = None) -> Version:
        """The version whose digest starts so; by default the active one, or else the latest."""
        wanted = digest or self.entry(name).active or ""
        if not (matching := [version for version in self.versions(name) if version.digest.startswith(wanted)]):
            raise NotFound(f"{self.entry(name).name} has no version {digest}. See `skillway skills history {name}`.")
        if digest and len(matching) > 1:
            raise SkillwayError(f"Several versions of {name} start with {digest}. Give more of the digest.")
        return matching[-1]

    def draft(self, name: str) -> Version | None:
        """The latest version, if it is not merged and nobody has decided on it."""
        return next((version for version in self.versions(name)[-1:] if version.status in DRAFTS), None)

    def skill(self, name: str, digest: str) -> Skill:
        from skill_store.story.skill import parse_skill, text_digest

        sql = "SELECT text FROM versions WHERE tenant = ? AND name = ? AND digest = ?"
        ((text,),) = self._rows(sql, name, digest)
        if text_digest(text) != digest:
            raise SkillwayError(f"The stored copy of {name} was altered. Run `skillway skills rollback {name}`.")
        if digest not in self._parsed:
            self._parsed[digest] = parse_skill(text, f"{name}@{digest}")
        return replace(self._parsed[digest], records=with_stops(self._stored_records(name, digest), self.stops()))

    def stops(self) -> dict[str, Stop]:
        return stops(AuditLog(self))

    def stop(self, name: str, key: str, stopped: bool, actor: str, reason: str) -> None:
        """Stop one branch, in this version and all later ones, or let it answer again."""
        if stopped and key not in self.stored(self.version(name)).story.by_key:
            raise Conflict(f"{name} has changed since you looked: it has no branch {key}.")
        set_stopped(AuditLog(self), name, key, stopped, actor, reason)

    def active(self) -> list[Skill]:
        return [self.skill(entry.name, entry.active) for entry in self.entries() if entry.active and not entry.disabled]

    def covered_causes(self) -> set[str]:
        return {cause for skill in self.active() for cause in skill.proved_causes}

    def waiting(self) -> list[Skill]:
        """The drafts that wait for recordings."""
        from skill_store.story.skill import parse_skill

        rows = self._rows(
            """SELECT text FROM versions v JOIN skills USING (tenant, name)
               WHERE tenant = ? AND status = 'waiting' AND NOT disabled
               AND json_extract(record, '$.gate.missing') != '{}'
                 AND seq = (SELECT max(seq) FROM versions WHERE (tenant, name) = (v.tenant, v.name)) ORDER BY name"""
        )
        return [parse_skill(text) for (text,) in rows]

    def shared(self) -> list[tuple[Catalog, Listing]]:
        """Other tenants' active skills that this one may run. A skill of its own hides one of the same name."""
        hidden = {entry.name for entry in self.entries() if entry.active or entry.disabled}
        shared = []
        for name, tenant in Shares(self).received("skill"):
            owner = Catalog(self.state, tenant, self.folder)
            if name not in hidden and (entry := owner.entry(name)).active and not entry.disabled:
                shared.append((owner, entry))
                hidden.add(name)
        return shared

    def running(self) -> list[Skill]:
        """What answers this tenant's cases. Another tenant's skill comes without its cases and remedies."""
        skills = [
            *self.active(),
            *(owner.skill(entry.name, str(entry.active)).bare() for owner, entry in self.shared()),
        ]
        blocked = Investigations(self).blocked()
        return [skill for skill in skills if skill.digest not in blocked]

    def find(self, reference: str) -> Version:
        """NAME, NAME@DIGEST or NAME@draft."""
        name, _, digest = reference.partition("@")
        for owner, entry in self.shared():
            if entry.name == reference:
                return owner.version(name).model_copy(
                    update={"tenant": owner.tenant, "gate": None, "lineage": None, "changes": []}
                )
        return self._undecided(name, None) if digest == "draft" else self.version(name, digest or None)

    def stored(self, version: Version) -> Skill:
        if version.tenant:
            return Catalog(self.state, version.tenant, self.folder).skill(version.name, version.digest).bare()
        return self.skill(version.name, version.digest)

    def overview(self) -> list[dict[str, Any]]:
        rows = self._rows(
            """SELECT s.name, s.active, pinned, disabled, active.branches, latest.digest, latest.status FROM skills s
               LEFT JOIN versions active ON (active.tenant, active.name, active.digest) = (s.tenant, s.name, s.active)
               JOIN versions latest
                 ON latest.seq = (SELECT max(seq) FROM versions WHERE (tenant, name) = (s.tenant, s.name))
               WHERE s.tenant = ? ORDER BY s.name"""
        )
        listed, blocked, stopped = [], Investigations(self).blocked(), self.stops()
        for name, active, pinned, disabled, branches, latest, status in rows:
            by_key = json.loads(branches or "{}")
            records = by_key.values()
            state = "disabled" if disabled else "pinned" if pinned and active else "active" if active else status
            state = "on probation" if state == "active" and any(r.get("probation") for r in records) else state
            answering = {key for key, record in by_key.items() if record["confidence"]} - stopped.keys()
            state = f"{state}, no branch answers" if active and not disabled and not answering else state
            state = "blocked" if active and active in blocked else state
            tally = {kind: sum(record[kind] for record in records) for kind in ("agree", "disagree")}
            draft = f"{latest} ({status})" if status in DRAFTS else None
            listed.append(
                {"name": name, "state": state, "version": active, "branches": len(records), **tally, "draft": draft}
            )
        blank = dict.fromkeys(["name", "state", "version", "branches", "agree", "disagree", "draft"])
        ungated = {path.parent.name for path in self.folder.glob("*/SKILL.md")} - {row["name"] for row in listed}
        listed += [blank | {"name": name, "state": "not gated yet"} for name in sorted(ungated)]
        return [row for row in listed if row["state"] != "dropped"] + [
            blank | {"name": e.name, "state": f"shared by {owner.tenant}", "version": e.active}
            for owner, e in self.shared()
        ]

    def generation(self) -> int:
        """Grows with every change, so a running agent can tell cheaply when to read the catalog again."""
        return AuditLog(self).latest_of_all()

    def edits(self) -> list[Path]:
        """The working copies that hold a person's work and are not the active version."""
        edited = []
        for path in sorted(self.folder.glob("*/SKILL.md")):
            stored = self.stored_as(path.parent.name, path)
            if not stored or (stored.by_person and stored.status in ("waiting", "failed")):
                edited.append(path)
        return edited

    def history(self, name: str | None = None) -> list[dict[str, Any]]:
        return AuditLog(self).history(name)

    def audit(self, actor: str, action: str, subject: str, digest: str | None, reason: str) -> None:
        AuditLog(self).add(actor, action, subject, digest, reason)

    def propose(self, skill: Skill, version: Version, why: str = "") -> None:
        """Keep a draft. It becomes the skill's latest version, and does not run. One that was not gated says `why`."""
        with self.state.transaction():
            self._rows("INSERT OR IGNORE INTO skills (tenant, name) VALUES (?, ?)", skill.name)
            if self.entry(skill.name).active == skill.digest:
                raise Conflict(f"{skill.name}@{skill.digest} is already active.")
            self._rows(
                "INSERT OR REPLACE INTO versions (tenant, name, digest, status, text, branches, record) "
                "VALUES (?, ?, ?, ?, ?, ?, ?)",
                *(skill.name, skill.digest, version.status, skill.text, _dump(skill.records or {})),
                version.model_dump_json(),
            )
            if why:
                self.audit(version.author, "proposed", skill.name, skill.digest, why)
            elif gate := version.gate:
                self.audit(version.author, f"gate: {gate.verdict}", skill.name, skill.digest, "; ".join(gate.reasons))

    def retire_drafts(self, current: set[str]) -> None:
        """A learned draft that a later night no longer arrives at stops waiting."""
        for entry in self.entries():
            draft = self.draft(entry.name)
            if draft and draft.status == "waiting" and not draft.by_person and entry.name not in current:
                with self.state.transaction():
                    self._mark(entry.name, draft.digest, "dropped")
                    self.audit(draft.author, "dropped", entry.name, draft.digest, "the cases no longer lead to it")

    def merge(self, skill: Skill, version: Version, reason: str = "passed the gate") -> None:
        with self.state.transaction():
            self.propose(skill, version)
            self._swap(skill.name, version.parent, skill.digest, "superseded")
            action = "put on probation" if version.probation else "merged"
            self.audit(version.author, action, skill.name, skill.digest, reason)
        self.check_out(skill.name)

    def approve(self, name: str, digest: str | None, actor: str, reason: str = "", override: bool = False) -> Version:
        """Merge a draft. One that did not pass needs `override`, and a reason."""
        with self.state.transaction():
            version = self._undecided(name, digest)
            if (later := self.replacement(version)) and version.parent == self.entry(name).active:
                raise Conflict(f"{name}@{version.digest} has been replaced by {later.digest}. Review that one.")
            if version.status != "held":
                if not override:
                    raise SkillwayError(
                        f"This draft of {name} did not pass the gate. To merge it, add --override --reason."
                    )
                self._vouch(version)
            self._swap(name, version.parent, version.digest, "superseded")
            self.audit(
                actor, "approved" if version.status == "held" else "overrode the gate", name, version.digest, reason
            )
        self.check_out(name)
        return version

    def replacement(self, draft: Version) -> Version | None:
        """The latest version since. What a night learns does not replace a person's draft."""
        later = takewhile(lambda version: version.digest != draft.digest, reversed(self.versions(draft.name)))
        return next((version for version in later if version.by_person or not draft.by_person), None)

    def _vouch(self, version: Version) -> None:
        """An override lets every branch answer, until unseen cases say otherwise. What the gate counted stays."""
        skill = self.skill(version.name, version.digest)
        counts = {key: counted[:2] for key, counted in version.gate.branches.items()} if version.gate else {}
        keys = (branch.key for branch in skill.story.branches.values())
        self._set_records(skill, {key: Record.vouched_for(*counts.get(key, ())) for key in keys})

    def reject(self, name: str, digest: str | None, actor: str, reason: str) -> Version:
        with self.state.transaction():
            version = self._undecided(name, digest)
            self._mark(name, version.digest, "rejected")
            self.audit(actor, "rejected", name, version.digest, reason)
        return version

    def reconsider(self, name: str, digest: str | None, actor: str, reason: str) -> Version:
        """Take back a rejection, by default the latest. The next night may propose those rules again."""
        with self.state.transaction():
            versions = [self.version(name, digest)] if digest else self.versions(self.entry(name).name)
            if not (rejected := [version for version in versions if version.status == "rejected"]):
                raise Conflict(f"{name} has no {'such ' * bool(digest)}rejected version.")
            self._mark(name, rejected[-1].digest, "dropped")
            self.audit(actor, "took back the rejection", name, rejected[-1].digest, reason)
        return rejected[-1]

    def _undecided(self, name: str, digest: str | None) -> Version:
        version = self.version(name, digest) if digest else self.versions(self.entry(name).name)[-1]
        if version.status not in DRAFTS:
            raise Conflict(f"{name} has no draft to decide: {version.digest} is already {version.status}.")
        return version

    def rollback(self, name: str, to: str | None, actor: str, reason: str, seen: str | None = None) -> str | None:
        """Go back to an earlier active version: by default the parent, or none if this is the first."""
        with self.state.transaction():
            if not (current := self.entry(name).active) and not to:
                raise Conflict(f"{name} has no active version to roll back.")
            self._unchanged(name, seen)
            target = self.version(name, to).digest if to else self.version(name).parent
            if target and (status := self.version(name, target).status) not in RESTORABLE:
                raise Conflict(f"{name}@{target} is {status}. Only a version that was once active can be restored.")
            self._swap(name, current, target, "rolled back")
            for action, digest in (("restored", target), ("rolled back", current)):
                if digest:
                    self.audit(actor, action, name, digest, reason)
        self.check_out(name)
        return target

    def _unchanged(self, name: str, seen: str | None) -> None:
        """`seen` is the active version as a reviewer's page showed it, and is empty if there was none."""
        if seen is not None and seen != (active := self.entry(name).active or ""):
            raise Conflict(f"{name} has changed since you looked: {active or 'no version'} is active.")

    def withdraw(self, skill: Skill, spent: dict[str, str], actor: str, reason: str) -> None:
        with self.state.transaction():
            self._swap(skill.name, skill.digest, None, "withdrawn")
            sql = (
                "UPDATE versions SET record = json_set(record, '$.spent', json(?4)) WHERE (tenant, name, "
                "digest) = (?1, ?2, ?3)"
            )
            self._rows(sql, skill.name, skill.digest, json.dumps(spent))
            self.audit(actor, "withdrawn", skill.name, skill.digest, reason)
        self.check_out(skill.name)

    def rescore(self, skill: Skill, records: dict[str, Record], actor: str) -> None:
        if changed := {key: record for key, record in records.items() if record != (skill.records or {}).get(key)}:
            with self.state.transaction():
                self._set_records(skill, self._stored_records(skill.name, skill.digest) | changed)
                self.audit(actor, "rescored", skill.name, skill.digest, "checked on its latest unseen cases")

    def _stored_records(self, name: str, digest: str) -> dict[str, Record]:
        ((branches,),) = self._rows(
            "SELECT branches FROM versions WHERE (tenant, name, digest) = (?, ?, ?)", name, digest
        )
        return {key: Record.stored(held) for key, held in json.loads(branches).items()}

    def _set_records(self, skill: Skill, records: dict[str, Record]) -> None:
        sql = "UPDATE versions SET branches = ?4 WHERE (tenant, name, digest) = (?1, ?2, ?3)"
        self._rows(sql, skill.name, skill.digest, _dump(records))

    def pin(self, name: str, pinned: bool, actor: str, reason: str, seen: str | None = None) -> None:
        with self.state.transaction():
            self._unchanged(name, seen)
            self._rows("UPDATE skills SET pinned = ?3 WHERE (tenant, name) = (?1, ?2)", name, pinned)
            self.audit(actor, "pinned" if pinned else "unpinned", name, self.entry(name).active, reason)

    def disable(self, name: str, disabled: bool, actor: str, reason: str) -> None:
        with self.state.transaction():
            self._rows("UPDATE skills SET disabled = ?3 WHERE (tenant, name) = (?1, ?2)", name, disabled)
            self.audit(actor, "disabled" if disabled else "enabled", name, self.entry(name).active, reason)

    def _mark(self, name: str, digest: str | None, status: Status) -> None:
        self._rows("UPDATE versions SET status = ?4 WHERE (tenant, name, digest) = (?1, ?2, ?3)", name, digest, status)

    def _swap(self, name: str, parent: str | None, digest: str | None, parent_becomes: Status) -> None:
        if (active := self.entry(name).active) != parent:
            raise Conflict(
                f"{name} changed since this draft was gated: {active or 'no version'} is active. Gate it again."
            )
        self._rows("UPDATE skills SET active = ?3 WHERE (tenant, name) = (?1, ?2)", name, digest)
        self._mark(name, parent, parent_becomes)
        self._mark(name, digest, "active")

    def check_out(self, name: str) -> None:
        """Bring the working copy in line with the active version, unless it holds a person's own work."""
        from skill_store.text.files import write_text

        path, active = self.folder / name / "SKILL.md", self.entry(name).active
        if path.exists():
            mine = self.stored_as(name, path)
            if not mine or mine.digest == active or (mine.by_person and (mine.status in DRAFTS or not active)):
                return
        if active:
            write_text(path, self.skill(name, active).text)
        else:
            path.unlink(missing_ok=True)

    def stored_as(self, name: str, path: Path) -> Version | None:
        """The version that a file holds, if any."""
        from skill_store.story.skill import file_digest

        digest = file_digest(path)
        return next((version for version in self.versions(name) if version.digest == digest), None)


def _dump(records: dict[str, Record]) -> str:
    return json.dumps({key: asdict(record) for key, record in records.items()})
