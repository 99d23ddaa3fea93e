"""Gating a learned draft, and merging it where it passes, is better, and no person has said otherwise."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from evolve.amend import with_learned, with_names
from evolve.draft.drafts import Draft
from evolve.draft.naming import skill_name
from evolve.reflect import Advisor
from evolve.refusals import REFUSED, Refusals, guarded, without
from evolve.report import DraftReport, Result
from evolve.split import WINDOW, Split
from evolve.symptoms import Symptom
from replay.agreement import attempt_outcome, outcome
from replay.gate.fixes import with_proved_fixes
from replay.gate.judge import Gated, gate
from replay.gate.submit import dispatcher, gate_written, record
from replay.gate.trial import Turn
from replay.recorded import Recording, on_each
from replay.window import Window
from skill_store.catalog.catalog import Catalog, Listing
from skill_store.catalog.diff import version_diff
from skill_store.catalog.version import Version
from skill_store.concurrency.workers import ALONE, Workers
from skill_store.errors import Conflict, SkillwayError
from skill_store.settings import Settings
from skill_store.story.dispatch import Dispatcher
from skill_store.story.question import lacking
from skill_store.story.record import cause_of
from skill_store.story.skill import Skill, read_skill
from skill_store.text.times import now, stamp
from skill_store.tools.actions import Actions

AUTHOR = "night"
_RESULTS: dict[str, Result] = {"active": "merged", "held": "held", "waiting": "waiting", "failed": "failed"}


@dataclass
class Merger:
    catalog: Catalog
    cases: Sequence[Recording]
    """Labelled, and latest first."""
    window: Window
    settings: Settings
    actions: Actions
    advisor: Advisor | None = None
    workers: Workers = ALONE
    judged: Sequence[Recording] = ()
    """The cases that have no known cause, and runs that were marked correct or wrong."""

    def names_for(self, symptoms: Sequence[Symptom]) -> list[str]:
        """A symptom keeps the name of the skill that already covers the most of its cases."""
        entries, names = self.catalog.entries(), list[str]()
        skills = [self.catalog.stored(self.catalog.version(entry.name)) for entry in entries]
        taken = [entry.name for entry in entries if entry.active or entry.disabled or entry.pinned]
        for symptom in symptoms:
            covered = {
                skill.name: _covers(skill, symptom)
                for skill in skills
                if skill.name not in names and "-part-" not in skill.name and not skill.story.goals
            }
            best = max(covered, key=lambda name: (bool(covered[name]), name in taken, covered[name]), default=None)
            names.append(best if best and covered[best] else skill_name(symptom, [*taken, *names]))
        return names

    def gate_edit(self, path: Path) -> DraftReport:
        """A person's edit of a working copy."""
        try:
            skill = read_skill(path, self.actions)
            if skill.name != path.parent.name:
                raise SkillwayError(f"{path}:2: the skill is named {skill.name!r}, so its folder must be too.")
            if self._is_in_other_words(skill):
                raise SkillwayError(
                    "no verdict uses the names of its sections, so the gate cannot judge it. "
                    f"Let it answer with `skillway skills probation {skill.name}`"
                )
            gated, shaping = gate_written(
                skill, self.catalog, self.cases, self.window, self.settings, self.workers, self.judged
            )
            merge = not self.settings.gate.hold_merges
            version = record(self.catalog, gated, shaping, self.cases, self.window, "working copy", merge, self.workers)
            return _reported(self.catalog, version, gated.skill)
        except SkillwayError as error:
            return DraftReport(name=path.parent.name, result="skipped", why=str(error))

    def _causes_in_use(self) -> set[str]:
        return {truth["cause"] for case in self.cases for truth in case.truths}

    def _is_in_other_words(self, skill: Skill) -> bool:
        sections = {branch.cause for branch in skill.story.branches.values() if branch.section}
        in_use = self._causes_in_use()
        return len(sections - in_use) > len(sections & in_use)

    def _gate(self, draft: Draft, split: Split) -> Gated:
        turns = [Turn(draft.by_turn[turn], split.held_out(turn)) for turn in split.turns]
        skills = dispatcher(self.catalog, self.settings)
        gated = gate(draft.skill, turns, skills, self.actions, self.settings.gate, learned=True, workers=self.workers)
        return with_proved_fixes(gated, draft.fixes, self.settings.gate)

    def gate(self, draft: Draft, symptom: Symptom, split: Split) -> tuple[Draft, Gated]:
        """The learner's draft, unless a model's proposal passes the gate and does at least as well there."""
        gated = self._gate(draft, split)
        if not self.advisor or gated.report.verdict == "fail":  # a model must not mend it with the gate's own cases
            return draft, gated
        lessons = [lesson for lesson in symptom.lessons if split.turn_of[lesson.recording] != WINDOW]
        self.advisor.keep_from(case.id for case in split.held_out(WINDOW))
        if repaired := self.advisor.repair(draft.by_turn[WINDOW], lessons):
            proposal = replace(draft, skill=repaired, by_turn=draft.by_turn | {WINDOW: repaired})
            draft, gated = self._better(draft, gated, proposal, split)
        taken = {entry.name for entry in self.catalog.entries()}
        if (
            gated.report.verdict == "pass"
            and not gated.parent
            and (named := self.advisor.name(draft.skill, lessons, taken - {draft.skill.name}))
        ):
            draft, gated = self._better(draft, gated, replace(draft, skill=named), split)
        return draft, gated

    def _better(self, draft: Draft, gated: Gated, proposal: Draft, split: Split) -> tuple[Draft, Gated]:
        rival = self._gate(proposal, split)
        mine, theirs = Counter(gated.report.outcomes), Counter(rival.report.outcomes)
        as_good = theirs["agree"] >= mine["agree"] and theirs["disagree"] <= mine["disagree"]
        return (proposal, rival) if rival.report.verdict == "pass" and as_good else (draft, gated)

    def merge(self, draft: Draft, gated: Gated, split: Split) -> DraftReport:
        """Merge a gated draft, hold it for a person, or keep it with its verdict."""
        name = draft.skill.name
        entry = next((each for each in self.catalog.entries() if each.name == name), Listing(name, None, False, False))
        if entry.disabled:
            return DraftReport(name=name, result="skipped", why="it is disabled")
        refusals = Refusals(self.catalog, self.cases)
        repeated = refusals.repeated(gated.skill)
        gated = without(gated, repeated, refusals.repeated_fixes(gated.skill))
        if repeated and not refusals.is_new(gated.skill):
            report = DraftReport(name=name, result="skipped", why="; ".join(dict.fromkeys(repeated.values())))
        else:
            report = self._merge(draft, gated, split, entry, refusals)
        report.refused = {cause_of(key): why for key, why in repeated.items()}
        return report

    def _merge(self, draft: Draft, gated: Gated, split: Split, entry: Listing, refusals: Refusals) -> DraftReport:
        name = entry.name
        if entry.active and gated.report.verdict == "pass":
            gated = _keeping_sections(self.catalog.skill(name, entry.active), gated, self._causes_in_use())
        if entry.active and not self._improves(gated):
            return DraftReport(name=name, result="unchanged", why="nothing new is proved", digest=entry.active)
        if refused := refusals.same_as(gated.skill):
            why = f"this draft was {refused.status}"
            return DraftReport(name=refused.name, result="skipped", why=why, digest=refused.digest)
        guard = refusals.guard(gated.skill)
        merge = not (guard or self.settings.gate.hold_merges)
        shaping = {case.id: case.fingerprint for case in split.teaching if split.turn_of[case] != WINDOW}
        try:
            version = record(
                self.catalog, gated, shaping, self.cases, self.window, AUTHOR, merge, self.workers, draft.lineage
            )
        except Conflict as conflict:
            return DraftReport(name=name, result="skipped", why=str(conflict))
        report = _reported(self.catalog, version, gated.skill)
        if report.result == "held" and guard:
            report.why += f"; {guard}, so the change is only proposed"
        if report.result == "merged":
            self._retire_covered(gated.skill)
        return report

    def proposed_names(self, drafts: Sequence[DraftReport]) -> Iterator[DraftReport]:
        """For each runbook's skill that tonight has nothing better for: its sections, under the verdicts' names."""
        held = {draft.name for draft in drafts if draft.result == "held"}
        for skill in self.catalog.active():
            named, versions = with_names(skill), self.catalog.versions(skill.name)
            refused = any(version.digest == named.digest and version.status in REFUSED for version in versions)
            if skill.name in held or named is skill or refused:
                continue
            before = dispatcher(self.catalog, self.settings)
            if sum(on_each(self.workers, partial(_loss, before.including(named), named.name), self.cases)) > 0:
                continue
            why = "its sections would take the names that your verdicts give their cases"
            if (draft := self.catalog.draft(skill.name)) is None or draft.digest != named.digest:
                changed: dict[str, object] = {
                    "digest": named.digest,
                    "parent": skill.digest,
                    "status": "held",
                    "time": stamp(now()),
                }
                changed |= {"author": AUTHOR, "by_person": False}
                self.catalog.propose(named, self.catalog.version(skill.name).model_copy(update=changed), why)
            yield DraftReport(
                name=skill.name,
                result="held",
                why=f"{why}. Review that with `skillway skills diff {skill.name}`, then approve or reject it",
                digest=named.digest,
                parent=skill.digest,
                diff="\n".join(version_diff(self.catalog, skill.name, None, named.digest)),
            )

    def _improves(self, gated: Gated) -> bool:
        """A new version must do better on history, or do as well with more checks or other proved fixes."""
        before = dispatcher(self.catalog, self.settings)
        skill = gated.skill if gated.report.verdict == "pass" else replace(gated.skill, records=None)
        gain = sum(on_each(self.workers, partial(_gain, before, before.including(skill)), self.cases))
        parent = before.skills.get(skill.name)
        if gain or not parent:
            return gain > 0 or not parent
        return _checks(skill) > _checks(parent) or (_checks(skill) == _checks(parent) and _changes_fixes(gated, parent))

    def _retire_covered(self, merged: Skill) -> None:
        """One symptom has one skill: withdraw any other learned one whose causes are all now this one's."""
        for entry in self.catalog.entries():
            if entry.active and entry.name != merged.name and not guarded(entry, self.catalog.versions(entry.name)):
                other = self.catalog.skill(entry.name, entry.active)
                if other.story.needs == merged.story.needs and other.proved_causes <= merged.proved_causes:
                    self.catalog.withdraw(other, {}, AUTHOR, f"{merged.name} now covers its causes")


def _keeping_sections(active: Skill, gated: Gated, in_use: set[str]) -> Gated:
    """A learned draft, with what a runbook or a skill on probation knew besides. Those branches keep their records."""
    if not active.on_probation and not any(branch.section for branch in active.story.branches.values()):
        return gated
    if not (skill := with_learned(active, gated.skill, in_use)):
        lost = sorted(set(with_names(active).on_probation) - gated.skill.proved_causes)
        reasons = [*gated.report.reasons, *([f"it lacks the active version's {', '.join(lost)}"] if lost else [])]
        return replace(gated, report=gated.report.model_copy(update={"reasons": reasons}))
    kept = {key: (each.agree, each.disagree, list(each.cases)) for key, each in (skill.records or {}).items()}
    left = [f"it keeps {', '.join(skill.on_probation)} on probation"] if skill.on_probation else []
    changes = {"branches": kept | gated.report.branches, "reasons": [*gated.report.reasons, *left]}
    report = gated.report.model_copy(update=changes)
    return replace(gated, skill=skill, report=report)


def _covers(skill: Skill, symptom: Symptom) -> int:
    causes = {branch.cause for branch in with_names(skill).story.branches.values()}
    own = (lesson.recording.question for lesson in symptom.lessons if causes & lesson.causes)
    return sum(not lacking(skill.story, question) for question in own)


def _checks(skill: Skill) -> int:
    return sum(bool(branch.checks) for branch in skill.story.branches.values() if branch.key in (skill.records or {}))


def _changes_fixes(gated: Gated, parent: Skill) -> bool:
    """Whether it has proved a fix that the parent lacks, or has failed to prove one that the parent has."""
    before, after = (
        {branch.key: branch.conclude.fix for branch in skill.story.branches.values()} for skill in (parent, gated.skill)
    )
    return any(before.get(key) != after.get(key) for key in (*gated.report.fixes, *gated.report.why_no_fix))


def _gain(before: Dispatcher, after: Dispatcher, case: Recording) -> int:
    """One for each true finding, and one off for a wrong answer."""

    def worth(skills: Dispatcher) -> int:
        answer = case.replay(skills)
        return {"agree": len(answer.kept), "disagree": -1}.get(outcome(answer, case.truths), 0)

    return worth(after) - worth(before)


def _loss(skills: Dispatcher, name: str, case: Recording) -> int:
    """One for a wrong answer of this skill's, and one off for a right one."""
    return {"agree": -1, "disagree": 1}.get(attempt_outcome(case.replay(skills).attempts.get(name), case.truths), 0)


def _reported(catalog: Catalog, version: Version, skill: Skill) -> DraftReport:
    assert version.gate
    return DraftReport(
        name=version.name,
        result=_RESULTS[version.status],
        why="; ".join(version.gate.reasons),
        digest=version.digest,
        parent=version.parent,
        causes=sorted({branch.cause for branch in skill.story.branches.values()}),
        gate=version.gate,
        lineage=version.lineage,
        changed=version.changed,
        diff="\n".join(version_diff(catalog, version.name, None, version.digest)),
    )
