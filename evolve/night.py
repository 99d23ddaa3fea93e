"""One night on one catalog: check what is active, then learn, gate and merge."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from evolve.draft import Draft
from evolve.learn import Learned, Progress, learn_apart
from evolve.report import DraftReport, NightReport, Result
from evolve.split import Split
from evolve.upkeep import check, tighter_threshold
from replay.agreement import outcome
from replay.gate import gate
from replay.recorded import Recording
from replay.submit import dispatcher, gate_written, inherited, record
from replay.window import Window
from skill_store.catalog.catalog import Catalog
from skill_store.catalog.version import Version
from skill_store.errors import SkillwayError
from skill_store.settings import Settings
from skill_store.story.skill import Skill, read_skill
from skill_store.times import stamp
from skill_store.tools.actions import Actions

AUTHOR = "night"
_RESULTS: dict[str, Result] = {"active": "merged", "held": "held", "waiting": "waiting", "failed": "failed"}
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

    def run(self, edits: Sequence[Path] = ()) -> NightReport:
        report = NightReport(as_of=stamp(self.window.end))
        self._check_active(report)
        report.drafts += [self._gate_edit(path) for path in edits]
        entries = self.catalog.entries()
        shaping = {case: mark for entry in entries for case, mark in inherited(self.catalog, entry.name).items()}
        skills = [self.catalog.skill(entry.name, entry.active) for entry in entries if entry.active]
        taken = [entry.name for entry in entries if entry.active or entry.disabled or entry.pinned]
        parts, learned = learn_apart(
            self.cases, self.window, shaping, skills, taken, self.settings.gate.minimum, self.progress
        )
        for each in learned:
            report.drafts += self._gate_learned(each, parts)
        report.learning_cases, report.gate_cases = len(parts.learning), len(parts.window) + len(parts.older)
        report.merged = list(dict.fromkeys(draft.name for draft in report.drafts if draft.result == "merged"))
        report.uncovered = self._uncovered()
        return report

    def _check_active(self, report: NightReport) -> None:
        checked = []
        for skill in self.catalog.active():
            self.progress(f"Checking {skill.name}")
            result, answered = check(skill, self.catalog, self.cases, self.window, self.settings, AUTHOR)
            report.checks.append(result)
            checked.append((self.catalog.skill(skill.name, skill.digest), answered))
        report.advice += tighter_threshold(checked, self.settings)

    def _gate_edit(self, path: Path) -> DraftReport:
        try:
            skill = read_skill(path, self.actions)
            if skill.name != path.parent.name:
                raise SkillwayError(f"{path}:2: the skill is named {skill.name!r}, so its folder must be too.")
            gated, shaping = gate_written(skill, self.catalog, self.cases, self.window, self.settings)
            return _reported(
                record(self.catalog, gated, shaping, "working copy", not self.settings.gate.hold_merges), gated.skill
            )
        except SkillwayError as error:
            return DraftReport(name=path.parent.name, result="skipped", why=str(error))

    def _gate_learned(self, learned: Learned, parts: Split) -> Iterator[DraftReport]:
        first = self._gate(learned.draft, parts) if learned.draft else None
        if first:
            yield first
        if learned.fuller and (not first or first.result in ("merged", "unchanged", "waiting")):
            if (second := self._gate(learned.fuller, parts, only_waiting=True)).result == "waiting":
                yield second

    def _gate(self, draft: Draft, parts: Split, only_waiting: bool = False) -> DraftReport:
        name = draft.skill.name
        entry = next((entry for entry in self.catalog.entries() if entry.name == name), None)
        unchanged = DraftReport(
            name=name, result="unchanged", why="nothing new to learn", digest=entry and entry.active
        )
        if entry and entry.disabled:
            return DraftReport(name=name, result="skipped", why="it is disabled")
        if entry and entry.active and not self._improves(draft.skill, parts.learning):
            return unchanged
        self.progress(f"Gating {name}")
        shaping = inherited(self.catalog, name) | {each.case.id: each.fingerprint for each in parts.learning}
        gated = gate(
            draft.skill,
            dispatcher(self.catalog, self.settings),
            parts.window,
            self.settings.gate,
            parts.older,
            shaping,
            True,
        )
        if only_waiting and gated.report.verdict != "wait":
            return unchanged
        if (
            gated.report.verdict == "pass"
            and entry
            and entry.active
            and not self._improves(gated.skill, parts.learning)
        ):
            return unchanged.model_copy(update={"why": "its new branches are not proved yet", "gate": gated.report})
        for earlier in self.catalog.versions(name):
            if earlier.digest == gated.skill.digest and earlier.status in ("rejected", "rolled back"):
                return DraftReport(
                    name=name, result="skipped", why=f"this draft was {earlier.status}", digest=earlier.digest
                )
        guarded = entry and (entry.pinned or (entry.active and self.catalog.version(name).by_person))
        merge = not (guarded or self.settings.gate.hold_merges)
        try:
            report = _reported(record(self.catalog, gated, shaping, AUTHOR, merge, draft.lineage), gated.skill)
        except SkillwayError as error:
            return DraftReport(name=name, result="skipped", why=str(error))
        if report.result == "held" and guarded:
            report.why += "; a person wrote or pinned this skill, so the change is only proposed"
        return report

    def _improves(self, skill: Skill, cases: Sequence[Recording]) -> bool:
        """A new version must change behaviour, and for the better."""
        before = dispatcher(self.catalog, self.settings)
        after = before.including(skill)
        worth = (
            _WORTH.get(outcome(each.replay(d), each.truth), 0) * sign
            for each in cases
            for d, sign in ((after, 1), (before, -1))
        )
        return sum(worth) > 0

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


def _reported(version: Version, skill: Skill) -> DraftReport:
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
    )
