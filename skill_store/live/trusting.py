"""The fixes of the active skills, for an operator to look over and to trust."""

from dataclasses import dataclass

from skill_store.errors import Conflict, NotFound, SkillwayError, suggest
from skill_store.live.proposing import record_in_words
from skill_store.storage.trust import FixId, FixLedger
from skill_store.story.record import Record
from skill_store.story.skill import Skill
from skill_store.tools.calls import Call
from skill_store.workspace import Workspace

MAX_PER_HOUR = 1000


@dataclass(frozen=True)
class KnownFix:
    skill: str
    version: str
    branch: str
    cause: str
    calls: list[str]
    """With placeholders, as the skill has them."""
    record: str
    barred: str | None
    """Why it cannot be trusted."""
    per_hour: int | None
    """Its rate, if it is trusted."""
    trusted_by: str | None
    paused: bool
    """Whether it is trusted and needs approval for now: its rate is used up, or an attempt has no outcome."""

    @property
    def id(self) -> FixId:
        return FixId(self.skill, self.version, self.branch)

    @property
    def runs(self) -> str:
        if not self.per_hour:
            return self.barred or "on approval"
        return f"as trusted by {self.trusted_by}, {self.per_hour} an hour" + " (on approval for now)" * self.paused


def fixes_of(workspace: Workspace, skill: Skill) -> list[KnownFix]:
    ledger, fixes = FixLedger(workspace), []
    for branch in skill.story.branches.values():
        if not (fix := branch.conclude.fix):
            continue
        record, fix_id = (skill.records or {}).get(branch.key, Record()), FixId(skill.name, skill.digest, branch.key)
        bars = {
            "never: it has no goal": not (fix.goal or skill.story.goals),
            "never: it was withdrawn": record.fix and record.fix.withdrawn,
            "never: its branch is unproved": not record.answers(workspace.settings.highway.min_confidence),
            "on approval: its branch is on probation": record.probation,
        }
        trust = ledger.trust_in(fix_id)
        fixes.append(
            KnownFix(
                *fix_id,
                cause=branch.cause,
                calls=[str(Call(write.tool, write.args)) for write in fix.writes],
                record=record_in_words(record, ledger.tally(fix_id)),
                barred=next((why for why, applies in bars.items() if applies), None),
                per_hour=trust.per_hour if trust else None,
                trusted_by=trust.granted_by if trust else None,
                paused=bool(trust) and not ledger.may_run(fix_id, ""),
            )
        )
    return fixes


def known_fixes(workspace: Workspace) -> list[KnownFix]:
    return [fix for skill in workspace.catalog.running() for fix in fixes_of(workspace, skill)]


def _find(workspace: Workspace, reference: str, wanted: str) -> KnownFix:
    """`reference` is NAME or NAME@DIGEST, and `wanted` a cause or a branch."""
    name, _, digest = reference.partition("@")
    skills = {skill.name: skill for skill in workspace.catalog.running()}
    if name not in skills:
        raise NotFound(f"There is no active skill {name!r}. {suggest(name, skills)}")
    if not skills[name].digest.startswith(digest):
        raise Conflict(f"{name}@{digest} is not active: {skills[name].digest} is.")
    fixes = fixes_of(workspace, skills[name])
    if not (matching := [fix for fix in fixes if wanted in (fix.cause, fix.branch)]):
        raise NotFound(f"{name} has no fix for {wanted!r}. {suggest(wanted, [fix.cause for fix in fixes])}")
    if len(matching) > 1:
        raise SkillwayError(f"{name} has several fixes for it. Name one: {', '.join(fix.branch for fix in matching)}.")
    return matching[0]


def trust(workspace: Workspace, skill: str, cause: str, per_hour: int, actor: str, reason: str = "") -> KnownFix:
    fix = _find(workspace, skill, cause)
    if not 1 <= per_hour <= MAX_PER_HOUR:
        raise SkillwayError(f"The rate is from 1 to {MAX_PER_HOUR} times an hour.")
    if fix.barred:
        raise SkillwayError(f"This fix cannot be trusted. It runs {fix.barred}.")
    FixLedger(workspace).trust(fix.id, per_hour, actor, reason)
    return fix


def distrust(workspace: Workspace, skill: str, cause: str, actor: str, reason: str = "") -> KnownFix:
    fix = _find(workspace, skill, cause)
    if not FixLedger(workspace).distrust(fix.id, actor, reason):
        raise Conflict(f"The fix for {fix.cause} needs approval already.")
    return fix
