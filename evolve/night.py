"""One night on one catalog: check what is active, then learn, gate and merge."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from evolve.draft import Draft
from evolve.learn import Learned, Progress, learn_apart
from evolve.reflect import Advisor
from evolve.report import DraftReport, NightReport, Result
from evolve.split import Split
from evolve.symptoms import Symptom
from evolve.upkeep import check, tighter_threshold, try_alone
from replay.agreement import outcome
from replay.gate import Gated, gate
from replay.recorded import Recording, on_each
from replay.submit import dispatcher, gate_written, inherited, record
from replay.window import Window
from skill_store.catalog.catalog import Catalog, Listing
from skill_store.catalog.diff import version_diff
from skill_store.catalog.version import Version
from skill_store.concurrency.workers import ALONE, Workers
from skill_store.errors import Conflict, SkillwayError
from skill_store.settings import Settings
from skill_store.story.dispatch import Dispatcher
from skill_store.story.skill import Skill, read_skill, write_skill
from skill_store.text.times import stamp
from skill_store.tools.actions import Actions

AUTHOR = "night"
_RESULTS: dict[str, Result] = {"active": "merged", "held": "held", "waiting": "waiting", "failed": "failed"}
_REFUSED = ("rejected", "rolled back")
_WORTH = {"agree": 1, "disagree": -1}


@dataclass
class Night:
    catalog: Catalog
    cases: Sequence[Recording]
    """Labelled, and latest first."""
    window: Window
    settings: Settings
    actions: Actions
    progress: Progress = lambda _: None
    advisor: Advisor | None = None
    workers: Workers = ALONE

    def run(self, edits: Sequence[Path] = ()) -> NightReport:
        report = NightReport(as_of=stamp(self.window.end))
        self._check_active(report)
        report.drafts += [self._gate_edit(path) for path in edits]
        entries = self.catalog.entries()
        shaping = {case: mark for entry in entries for case, mark in inherited(self.catalog, entry.name).items()}
        skills = [self.catalog.skill(entry.name, entry.active) for entry in entries if entry.active]
        taken = [entry.name for entry in entries if entry.active or entry.disabled or entry.pinned]
        parts, learned = learn_apart(
            self.cases, self.window, shaping, skills, taken, self.settings.gate.minimum, self.progress, self.workers
        )
        if self.advisor:  # a model must not see the gate's cases
            for held in (*parts.window, *parts.older):
                self.advisor.digest.pop(held.id, None)
        for each in learned:
            report.drafts += self._gate_learned(each, parts)
        self.catalog.retire_drafts(
            {draft.name for draft in report.drafts if draft.result in ("waiting", "held", "failed")}
        )
        report.learning_cases, report.gate_cases = len(parts.learning), len(parts.window) + len(parts.older)
        report.merged = list(dict.fromkeys(draft.name for draft in report.drafts if draft.result == "merged"))
        report.uncovered = self._uncovered()
        return report

    def _check_active(self, report: NightReport) -> None:
        checked, skills = [], self.catalog.active()
        if skills:
            self.progress(f"Checking {', '.join(skill.name for skill in skills)}")
        tried = try_alone(skills, self.cases, self.workers)
        for skill in skills:
            result, answered = check(skill, tried[skill.name], self.catalog, self.window, self.settings, AUTHOR)
            report.checks.append(result)
            checked.append((self.catalog.skill(skill.name, skill.digest), answered))
        report.advice += tighter_threshold(checked, self.settings)

    def _gate_edit(self, path: Path) -> DraftReport:
        try:
            skill = read_skill(path, self.actions)
            if skill.name != path.parent.name:
                raise SkillwayError(f"{path}:2: the skill is named {skill.name!r}, so its folder must be too.")
            gated, shaping = gate_written(skill, self.catalog, self.cases, self.window, self.settings, self.workers)
            merge = not self.settings.gate.hold_merges
            version = record(self.catalog, gated, shaping, self.cases, "working copy", merge, self.workers)
            return _reported(self.catalog, version, gated.skill)
        except SkillwayError as error:
            return DraftReport(name=path.parent.name, result="skipped", why=str(error))

    def _gate_learned(self, learned: Learned, parts: Split) -> Iterator[DraftReport]:
        first = None
        if learned.draft:
            yield (first := self._settle(*self._best(learned.draft, learned.symptom, parts), parts))
        if learned.fuller and (not first or first.result in ("merged", "unchanged", "waiting")):
            fuller = replace(
                learned.fuller, skill=_named(learned.fuller.skill, first.name) if first else learned.fuller.skill
            )
            if (gated := self._gate(fuller, parts)) and (
                gated.report.verdict == "pass" or (gated.report.verdict == "wait" and gated.report.missing)
            ):
                yield self._settle(fuller, gated, parts)

    def _best(self, draft: Draft, symptom: Symptom, parts: Split) -> tuple[Draft, Gated | None]:
        """The learner's draft, unless a model's proposal passes the gate and does at least as well there."""
        gated = self._gate(draft, parts)
        if not self.advisor:
            return draft, gated
        failures = (version.gate for version in self.catalog.versions(draft.skill.name) if version.gate)
        counterexamples = {example.case for report in failures for example in report.counterexamples}
        if not gated or gated.report.verdict != "fail":  # one that fails tonight is repaired on a later night
            draft, gated = self._better(draft, gated, self.advisor.repair(draft, symptom.cases, counterexamples), parts)
        if gated and gated.report.verdict == "pass" and not symptom.parent:
            taken = {entry.name for entry in self.catalog.entries()} - {draft.skill.name}
            draft, gated = self._better(draft, gated, self.advisor.name(draft, symptom.cases, taken), parts)
        return draft, gated

    def _better(
        self, draft: Draft, gated: Gated | None, proposal: Draft | None, parts: Split
    ) -> tuple[Draft, Gated | None]:
        if proposal and (rival := self._gate(proposal, parts)) and rival.report.verdict == "pass":
            mine, theirs = Counter(gated.report.outcomes if gated else {}), Counter(rival.report.outcomes)
            if theirs["agree"] >= mine["agree"] and theirs["disagree"] <= mine["disagree"]:
                return proposal, rival
        return draft, gated

    def _shaping(self, name: str, parts: Split) -> dict[str, str]:
        return inherited(self.catalog, name) | {each.id: each.fingerprint for each in parts.learning}

    def _gate(self, draft: Draft, parts: Split) -> Gated | None:
        """None for a new version that would change nothing."""
        skills, name = dispatcher(self.catalog, self.settings), draft.skill.name
        if name in skills.skills and not self._improves(draft.skill, parts.learning):
            return None
        self.progress(f"Gating {name}")
        shaping = self._shaping(name, parts)
        return gate(
            draft.skill,
            skills,
            parts.window,
            self.settings.gate,
            parts.older,
            shaping,
            learned=True,
            workers=self.workers,
        )

    def _settle(self, draft: Draft, gated: Gated | None, parts: Split) -> DraftReport:
        """Merge, hold or keep a gated draft."""
        name = draft.skill.name
        entry = next(
            (entry for entry in self.catalog.entries() if entry.name == name), Listing(name, None, False, False)
        )
        if entry.disabled:
            return DraftReport(name=name, result="skipped", why="it is disabled")
        if not gated:
            return DraftReport(name=name, result="unchanged", why="nothing new to learn", digest=entry.active)
        if gated.report.verdict == "pass" and entry.active and not self._improves(gated.skill, parts.learning):
            return DraftReport(name=name, result="unchanged", why="no new branch is proved yet", digest=entry.active)
        versions = self.catalog.versions(name)
        if refused := next((v for v in versions if v.digest == gated.skill.digest and v.status in _REFUSED), None):
            return DraftReport(
                name=name, result="skipped", why=f"this draft was {refused.status}", digest=refused.digest
            )
        guard = _guarded(entry, versions)
        merge = not (guard or self.settings.gate.hold_merges)
        try:
            version = record(
                self.catalog, gated, self._shaping(name, parts), self.cases, AUTHOR, merge, self.workers, draft.lineage
            )
        except Conflict as conflict:
            return DraftReport(name=name, result="skipped", why=str(conflict))
        report = _reported(self.catalog, version, gated.skill)
        if report.result == "held" and guard:
            report.why += f"; {guard}, so the change is only proposed"
        return report

    def _improves(self, skill: Skill, cases: Sequence[Recording]) -> bool:
        """A new version must change behaviour, and for the better."""
        before = dispatcher(self.catalog, self.settings)
        return sum(on_each(self.workers, partial(_gain, before, before.including(skill)), cases)) > 0

    def _uncovered(self) -> dict[str, int]:
        covered = {
            branch.conclude.fields["cause"]
            for skill in self.catalog.active()
            for branch in skill.story.branches.values()
            if branch.key in (skill.records or {})
        }
        counts = Counter(str(each.truth["cause"]) for each in self.cases if each.truth)
        return {
            cause: count
            for cause, count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))
            if cause not in covered
        }


def _gain(before: Dispatcher, after: Dispatcher, each: Recording) -> int:
    old, new = (_WORTH.get(outcome(each.replay(skills), each.truth), 0) for skills in (before, after))
    return new - old


def _guarded(entry: Listing, versions: Sequence[Version]) -> str | None:
    """Why the night may not change this skill by itself, if so."""
    if entry.pinned:
        return "it is pinned"
    if entry.active and any(version.by_person and version.status in ("active", "superseded") for version in versions):
        return "a person wrote it"
    decided = [version.status for version in versions if version.status in ("active", *_REFUSED)]
    return f"its last change was {decided[-1]}" if decided and decided[-1] != "active" else None


def _named(skill: Skill, name: str) -> Skill:
    return skill if skill.name == name else write_skill(name, skill.description, skill.story)


def _reported(catalog: Catalog, version: Version, skill: Skill) -> DraftReport:
    assert version.gate
    return DraftReport(
        name=version.name,
        result=_RESULTS[version.status],
        why="; ".join(version.gate.reasons),
        digest=version.digest,
        parent=version.parent,
        causes=sorted({branch.conclude.fields["cause"] for branch in skill.story.branches.values()}),
        gate=version.gate,
        lineage=version.lineage,
        changed=version.changed,
        diff="\n".join(version_diff(catalog, version.name, None, version.digest)),
    )
