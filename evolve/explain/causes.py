"""For each cause with no working branch, the one thing that most stands in its way."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from evolve.explain.branches import MEND_VERDICTS, Drafted, branches_for, cases_text, low_confidence
from evolve.explain.lines import Lines
from evolve.explain.notes import ReadsMade
from evolve.explain.traces import FEW, Traces
from evolve.explain.working import records_by_cause, working_causes
from evolve.prune import Lesson
from evolve.report import Obstacle, Stopped
from replay.recorded import Recording
from skill_store.catalog.catalog import Catalog
from skill_store.settings import Settings
from skill_store.story.record import Record
from skill_store.story.skill import Skill


@dataclass
class Inquest:
    """It is told what the night learned and gated, and asked once the catalog is as the night leaves it."""

    catalog: Catalog
    settings: Settings
    cases: Sequence[Recording]
    lessons: Sequence[Lesson]
    made: ReadsMade = field(default_factory=dict)
    misfits: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    drafts: list[Drafted] = field(default_factory=list)

    def note(self, made: ReadsMade, misfits: dict[str, set[str]]) -> None:
        self.made |= made
        for cause, cases in misfits.items():
            self.misfits[cause] |= cases

    @cached_property
    def _lines(self) -> Lines:
        return Lines(self.lessons, self.made)

    @cached_property
    def _active(self) -> dict[str, list[tuple[Skill, Record]]]:
        return records_by_cause(self.catalog.active())

    def _held_back(self, cause: str) -> Obstacle | None:
        """An active skill has a proved branch for it."""
        for skill, record in self._active.get(cause, ())[:1]:
            if record.stopped:
                fix = f"Mend the branch, or let it answer again: `skillway skills stop {skill.name} {cause} --undo`."
                return Obstacle.of("a person's decision", record.stopped, fix)
            if record.answers(self.settings.highway.min_confidence):
                why = f"{skill.name} is blocked while an investigation is open"
                return Obstacle.of("a person's decision", why, "See `skillway investigations --help`.")
            if record.confidence:
                every = (each for own in self._active.values() for _, each in own)
                return low_confidence(record, every, self.settings)
        return None

    def _in_active_skill(self, cause: str) -> Obstacle | None:
        """An active skill has a branch for it, which went wrong or was never proved."""
        for skill, record in self._active.get(cause, ())[:1]:
            if record.disagree:
                why = f"its branch in {skill.name} hands over, since on unseen cases {record.counts}"
                fix = f"`skillway replay --skill {skill.name}` shows which. {MEND_VERDICTS} If not, give it a check."
                return Obstacle.of("disagreeing cases", why, fix)
        return None

    def _too_few(self, cases: int, lessons: int) -> Obstacle:
        copies = f" ({cases - lessons} more are copies of the same incident)" * (cases > lessons)
        why = f"no rule could be both learned and proved from its {cases_text(lessons)}{copies}"
        return Obstacle.of("too few cases", why, "Import or label more cases of it, or adopt a runbook that covers it.")

    def _obstacle(self, cause: str, own: list[Recording]) -> Obstacle:
        lessons = [lesson for lesson in self.lessons if cause in lesson.causes]
        drafts = [each for each in self.drafts if branches_for(cause, each.skill)]
        if found := self._held_back(cause):
            return found
        if report := next((each.report for each in drafts if cause in each.report.refused), None):
            fix = f"See who decided, and why: `skillway skills history {report.name}`."
            return Obstacle.of("a person's decision", report.refused[cause], fix)
        if proving := next((each for each in drafts if each.proves(cause)), None):
            return proving.not_merged(own[0].actions)
        traces = Traces(cause, lessons, self.made, self._lines)
        if not drafts:
            found = self._in_active_skill(cause) or traces.obstacle()
            return found or (self._too_few(len(own), len(lessons)) if len(lessons) < FEW else traces.no_sign())
        draft, suspects = drafts[0], [case for case in self.cases if case.id in self.misfits[cause]]
        unchecked = draft.unchecked(cause, [lesson.recording for lesson in lessons])
        found = (
            draft.contradicted(cause, suspects, len(lessons), self.settings.gate.threshold)
            or (unchecked if draft.count(cause).agree else None)  # its sign is reached, however people spelled the call
            or traces.obstacle()
            or unchecked
        )
        # A rule that many cases do not agree on is an accident, and more of them would not prove it.
        is_accident = len(lessons) >= 2 * FEW and not draft.count(cause).agree
        return found or (traces.no_sign() if is_accident else draft.unproved(cause, len(lessons)))

    def stopped(self) -> list[Stopped]:
        """Those with the most cases first."""
        working, by_cause = working_causes(self.catalog, self.settings), defaultdict[str, list[Recording]](list)
        for case in self.cases:
            for cause in {truth["cause"] for truth in case.truths} - working:
                by_cause[cause].append(case)
        return [
            Stopped(cause=cause, cases=len(own), **dict(self._obstacle(cause, own)))
            for cause, own in sorted(by_cause.items(), key=lambda item: (-len(item[1]), item[0]))
        ]
