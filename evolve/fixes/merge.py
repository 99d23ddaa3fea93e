"""The night's work on runs with no known cause: draft a skill for each kind of ticket, gate them, and merge."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from evolve.draft.drafts import Draft
from evolve.fixes.drafts import draft_repairs
from evolve.fixes.kinds import Kind
from evolve.fixes.naming import skill_name
from evolve.merge import Merger
from evolve.report import NightReport
from evolve.split import WINDOW, Split
from replay.gate.judge import Gated
from replay.gate.repairs import RepairGate
from replay.gate.submit import dispatcher
from replay.moments import JudgedRun
from skill_store.story.question import inputs_for
from skill_store.story.skill import Skill


def _behaviour(skill: Skill) -> object:
    proved = (branch for key, branch in skill.story.by_key.items() if key in (skill.records or {}))
    return skill.story.goals, {(branch.key, repr(branch.conclude.fix)) for branch in proved}


@dataclass
class _RepairMerger(Merger):
    """Its cases are the judged runs as they were found. No verdict says what is wrong in them."""

    def _improves(self, gated: Gated) -> bool:
        """Tonight's draft has seen all that the active one has, and more. So any proved difference is taken."""
        return _behaviour(gated.skill) != _behaviour(self.catalog.skill(gated.skill.name, str(gated.parent)))

    def _retire_covered(self, merged: Skill) -> None:
        """Kinds of ticket share findings, and still each needs its own goal."""

    def names_of(self, kinds: Sequence[Kind]) -> list[str]:
        """A kind keeps the name of the skill that already takes most of its tickets."""
        entries, names = self.catalog.entries(), list[str]()
        skills = [self.catalog.stored(self.catalog.version(entry.name)) for entry in entries]
        for kind in kinds:
            taken = {
                skill.name: sum(inputs_for(skill.story, run.case.question) is not None for run in kind.runs)
                for skill in skills
                if skill.story.goals and skill.name not in names
            }
            best = max(taken, key=taken.__getitem__, default=None)
            others = [*(skill.name for skill in skills if skill.story.goals or not skill.story.fixes), *names]
            names.append(best if best and taken[best] > len(kind.runs) / 2 else skill_name(kind, others))
        return names


def _why_nothing(runs: Sequence[JudgedRun]) -> str:
    wrote = [run.moments[-1] for run in runs if run.writes]
    probed = sum(
        any(each.taken == last.number and not each.is_echo for each in last.readings.values()) for last in wrote
    )
    return (
        f"No fix was learned from the {len(runs)} runs that have no known cause. Of the {len(wrote)} that wrote, "
        f"{probed} read anything after their last write. A goal needs such a read, and a fix needs a reading that "
        "recurs before its write."
    )


def learn_repairs(
    merger: Merger, runs: Sequence[JudgedRun], report: NightReport, progress: Callable[[str], None]
) -> None:
    """Adds to the report."""
    if not any(run.writes for run in runs):
        return
    progress(f"Learning fixes from {len(runs)} runs that have no known cause")
    catalog, settings, found = merger.catalog, merger.settings, [run.as_found.recording for run in runs]
    own = _RepairMerger(catalog, found, merger.window, settings, merger.actions)
    drafted = draft_repairs(runs, own.names_of)
    gate = RepairGate(runs, merger.cases, dispatcher(catalog, settings), merger.window, settings.gate)
    # Each run shaped the rules of four turns, so none is unseen to whoever checks the skill on a later night.
    shaped = Split({run.case: WINDOW + 1 for run in runs}, [run.case for run in runs])
    for each, gated in zip(drafted, gate.judge([each.draft for each in drafted]), strict=True):
        report.drafts.append(own.merge(Draft(each.draft.skill, {}, each.lineage), gated, shaped))
    if not drafted:
        report.advice.append(_why_nothing(runs))
