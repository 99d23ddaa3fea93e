"""Taking a draft through the gate and into the catalog's records, whoever wrote it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from replay.agreement import outcome
from replay.gate.careful import as_more_careful
from replay.gate.judge import Gated, gate, unconfirmed
from replay.gate.repairs import RepairGate
from replay.gate.trial import Turn, unseen
from replay.gate.verdict import Count
from replay.history import load, load_judged, select
from replay.moments import judged_runs
from replay.recorded import Recording, on_each
from replay.window import Window
from skill_store.catalog.catalog import Catalog
from skill_store.catalog.version import Change, Counterexample, GateReport, Lineage, Status, Version
from skill_store.concurrency.workers import ALONE, Workers
from skill_store.errors import SkillwayError
from skill_store.privacy.skills import secret_problem
from skill_store.settings import Settings
from skill_store.storage.audit import AuditLog
from skill_store.story.dispatch import Dispatcher
from skill_store.story.question import inputs_for
from skill_store.story.skill import Skill
from skill_store.text.times import now, stamp
from skill_store.tools.actions import Actions
from skill_store.workspace import Workspace

MAX_CHANGES = 100


def dispatcher(catalog: Catalog, settings: Settings) -> Dispatcher:
    return Dispatcher(catalog.running(), settings.highway.min_confidence)


def inherited(catalog: Catalog, name: str, draft: str | None = None) -> dict[str, str]:
    """The cases that shape any new version: those of the active one, and those that later failures showed."""
    shaping: dict[str, str] = {}
    for version in catalog.versions(name):
        if version.digest == draft:
            return version.shaping
        if version.status in ("active", "failed", "withdrawn") or (draft and version.status != "superseded"):
            shaping |= version.shaping | version.spent
    return shaping


def _change(before: Dispatcher, after: Dispatcher, each: Recording) -> Change | None:
    if (old := each.replay(before).conclusion) == (new := each.replay(after)).conclusion:
        return None
    return Change(case=each.id, before=old, after=new.conclusion, outcome=outcome(new, each.truths))


def _changes(catalog: Catalog, skill: Skill, cases: Sequence[Recording], workers: Workers) -> list[Change]:
    before = Dispatcher(catalog.running())
    found = filter(None, on_each(workers, partial(_change, before, before.including(skill)), cases))
    return sorted(found, key=lambda change: change.outcome == "agree")


def record(
    catalog: Catalog,
    gated: Gated,
    shaping: dict[str, str],
    cases: Sequence[Recording],
    window: Window,
    author: str,
    merge: bool,
    workers: Workers,
    lineage: Lineage | None = None,
) -> Version:
    """Keep the verdict. A draft that passed is merged, or else held for approval. Only a learned one has a lineage."""
    passed = gated.report.verdict == "pass"
    status: Status = "held" if passed else "waiting" if gated.report.verdict == "wait" else "failed"
    changes = _changes(catalog, gated.skill if passed else replace(gated.skill, records=None), cases, workers)
    # Whoever mends a failed draft will have read these. The learner reads no report.
    mistakes = (*gated.report.counterexamples, *gated.report.regressions)
    shown = {mistake.case for mistake in mistakes if status == "failed" and not lineage}
    version = Version(
        changed=len(changes),
        changes=changes[:MAX_CHANGES],
        name=gated.skill.name,
        digest=gated.skill.digest,
        status=status,
        parent=gated.parent,
        author=author,
        by_person=lineage is None,
        time=stamp(now()),
        gate=gated.report,
        lineage=lineage,
        shaping=shaping,
        judged=[case.id for case in gated.judged if case.id not in shaping],
        judged_until=stamp(window.end),
        spent={case.id: case.fingerprint for case in cases if case.id in shown},
    )
    if passed and merge:
        catalog.merge(gated.skill, version)
        return version.model_copy(update={"status": "active"})
    known = catalog.draft(version.name)
    if not known or (known.digest, known.gate, known.parent) != (version.digest, version.gate, version.parent):
        catalog.propose(gated.skill, version)
    return version


def gate_written(
    skill: Skill,
    catalog: Catalog,
    cases: Sequence[Recording],
    window: Window,
    settings: Settings,
    workers: Workers,
    judged: Sequence[Recording] = (),
) -> tuple[Gated, dict[str, str]]:
    """Gate what a person wrote or edited. Also gives the cases that shaped it. `cases` come latest first.

    A skill with `goals` is judged by the runs of the `judged` cases, which have no known cause, if any fits it.
    """
    if problem := secret_problem(skill):
        raise SkillwayError(problem)
    shown = AuditLog(catalog).shown()
    read = [case for case in cases if case.id in shown]
    shaping = inherited(catalog, skill.name, skill.digest) | {case.id: case.fingerprint for case in read}
    running = dispatcher(catalog, settings)
    actions = next((case.actions for case in (*cases, *judged)), Actions())
    runs = judged_runs(judged) if skill.story.goals else []
    if own := [run for run in runs if inputs_for(skill.story, run.case.question) is not None]:
        repairs = RepairGate(runs, cases, running, window, settings.gate)
        gated = repairs.judge_written(skill, [run for run in own if run.case.id not in {*shaping, *shown}])
        gated.report.set_aside = len(own) - len(gated.judged)
    else:
        fresh = unseen(cases, shaping)
        turns = [Turn(skill, [case for case in fresh if window.holds(case) == inside]) for inside in (True, False)]
        gated = gate(skill, turns, running, actions, settings.gate, workers=workers)
        gated.report.set_aside = len(cases) - len(fresh)
        _hold_against(gated.report, skill, read, settings.gate.threshold)
    if gated.parent and not unconfirmed(skill, actions, learned=False):
        gated = as_more_careful(gated, running.skills[skill.name])
    return gated, shaping


def submit(workspace: Workspace, skill: Skill, window: Window, author: str) -> tuple[Gated, list[Recording]]:
    """Gate a written skill on the stored cases, and keep it as a draft. Also gives the cases that shaped it."""
    selection = select(workspace, window)
    cases = load(workspace, selection.window + selection.older, window)
    judged = load_judged(workspace, selection.judged, window) if skill.story.goals else []
    gated, shaping = gate_written(skill, workspace.catalog, cases, window, workspace.settings, ALONE, judged)
    if gated.parent != skill.digest:
        record(workspace.catalog, gated, shaping, cases, window, author, False, ALONE)
    return gated, [case for case in cases if case.id in shaping]


def _hold_against(report: GateReport, skill: Skill, read: Sequence[Recording], threshold: float) -> None:
    """A case that its author read is no evidence for a draft. One that the draft still has wrong counts against it."""
    alone = Dispatcher([skill])
    answers = ((case, case.replay(alone)) for case in read)
    wrong = [
        Counterexample(case=case.id, outcome="disagree", said=answer.conclusion, expert=case.truth)
        for case, answer in answers
        if outcome(answer, case.truths) == "disagree"
    ]
    report.counterexamples += wrong
    count = Count(report.outcomes.get("agree", 0), report.outcomes.get("disagree", 0) + len(wrong))
    if wrong and report.verdict != "fail" and not count.above(threshold):
        report.verdict, report.reasons = "fail", [f"it is wrong on {len(wrong)} cases that were read to write it"]
