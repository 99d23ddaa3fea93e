"""Judging drafts that fix tickets, by runs that were marked only correct or wrong.

The kinds of ticket are judged together, since a fix that two of them share is proved by the runs of both.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from replay.agreement import interval, outcome
from replay.gate import goals
from replay.gate.fixes import Tried, by_blind_choice, why_no_fix
from replay.gate.judge import Gated
from replay.gate.records import EXAMPLES
from replay.gate.repair_trial import Trial, try_on
from replay.gate.strain import Strain
from replay.gate.trial import Mark, Marked
from replay.gate.verdict import LUCK, Count, Standing, Verdict, decide
from replay.moments import JudgedRun
from replay.recorded import Recording
from replay.window import Window
from skill_store.catalog.version import Counterexample, GateReport
from skill_store.settings import GateSettings
from skill_store.story.dispatch import Dispatcher
from skill_store.story.expressions import expressions_in, pieces
from skill_store.story.language import Branch, Write
from skill_store.story.record import FixRecord, Record, cause_of, confidence
from skill_store.story.skill import Skill

ROUTINE = 0.5
"""A write that this share of runs make is a good guess in any. Its finding needs the gate's minimum of runs instead."""


class RepairTurn(NamedTuple):
    skill: Skill
    """Those of the draft's rules, and its goal, that were learned alike without these runs."""
    runs: Sequence[JudgedRun]


class RepairDraft(NamedTuple):
    skill: Skill
    turns: Sequence[RepairTurn]
    with_only: Callable[[Collection[str]], Skill]
    """The skill with these findings alone. An unproved one is left out, as it would cost every ticket a call."""


@dataclass(frozen=True)
class _Replayed:
    draft: RepairDraft
    unseen: list[Trial]
    """Latest first. What the whole draft gets wrong is here too: a run that shaped a rule may count against it."""


def _replayed(draft: RepairDraft, catalog: Dispatcher) -> _Replayed:
    name, whole, trials = draft.skill.name, catalog.including(draft.skill), []
    for turn in draft.turns:
        skills = catalog.including(turn.skill)
        for run in turn.runs:
            unseen, seen = try_on(run, name, skills), try_on(run, name, whole)
            against = {key: False for key, agrees in seen.branches.items() if not agrees}
            claims = seen.claims if seen.goal_agrees is False else unseen.claims
            trials.append(replace(unseen, branches=unseen.branches | against, claims=claims))
    return _Replayed(draft, sorted(trials, key=lambda each: (each.run.case.latest, each.run.case.id), reverse=True))


@dataclass(frozen=True)
class RepairGate:
    runs: Sequence[JudgedRun]
    diagnosed: Sequence[Recording]
    """The cases with a known cause, which the catalog must still get right."""
    catalog: Dispatcher
    window: Window
    settings: GateSettings

    def _why_unproved(self, branch: Branch, own: _Replayed, sharing: Sequence[Trial]) -> str | None:
        """`sharing` are the trials of every draft that has this branch."""
        key, marked = branch.key, [trial for trial in sharing if branch.key in trial.branches]
        count, in_kind = (Count.of(t.branches[key] for t in part if key in t.branches) for part in (marked, own.unseen))
        for each in (count, in_kind):
            if each.total and not each.above(self.settings.threshold):
                return f"it agrees on {each.agree} of {each.total} unseen runs"
        if not (fix := branch.conclude.fix):
            return None if count.agree else "no unseen run has proved it"
        recent = Count.of(trial.branches[key] for trial in marked if self.window.holds(trial.run.case))
        if reason := why_no_fix(Tried(Count(_worked(key, marked), count.disagree), recent), self.settings):
            return reason
        followed = Count.of(trial.followed[key] for trial in sharing if key in trial.followed)
        made = Count.of(trial.followed.get(key, _may_have_made(trial.run, fix.writes[0])) for trial in sharing)
        share = made.agree / made.total
        is_routine = share >= ROUTINE and count.agree >= self.settings.minimum
        if by_blind_choice(followed, made) > LUCK and not is_routine:
            return (
                f"its write followed it in {followed.agree} of {followed.total} unseen runs, which is no better than "
                f"chance, as {share:.0%} of runs make that write"
            )
        return Strain(own.draft.skill, []).weakness(key, [t.found[key].recording for t in own.unseen if key in t.found])

    def _regressions(self, skill: Skill) -> list[Counterexample]:
        """Unlike a diagnosis, it may not even make the catalog more careful: it was not learned from these cases."""
        after = self.catalog.including(skill)
        answers = ((case, case.replay(after)) for case in self.diagnosed if self.catalog.skills)
        return [
            Counterexample(
                case=case.id, outcome=result, said=answer.conclusion, expert=case.truth, reason=answer.reason
            )
            for case, answer in answers
            if (result := outcome(answer, case.truths)) != "agree"
            and outcome(case.replay(self.catalog), case.truths) == "agree"
        ]

    def _judged(self, own: _Replayed, every: Sequence[_Replayed]) -> Gated:
        draft, settings = own.draft.skill, self.settings
        records, unproved = dict[str, Record](), dict[str, str]()
        for key, branch in draft.story.by_key.items():
            sharing = [trial for each in every if key in each.draft.skill.story.by_key for trial in each.unseen]
            if reason := self._why_unproved(branch, own, sharing):
                unproved[key] = reason
            else:
                records[key] = record_of(branch, sharing)
        skill = replace(own.draft.with_only({cause_of(key) for key in records}), records=records)

        trials = [_only(trial, records) for trial in own.unseen]
        window = [trial for trial in trials if self.window.holds(trial.run.case)]
        older = [trial for trial in trials if not self.window.holds(trial.run.case)]
        regressions, actions = self._regressions(skill), self.runs[0].case.actions
        unconfirmed = sorted(
            {call.tool for call in draft.story.sample_calls if actions.unconfirmed(call.tool, call.args)}
        )
        standing = Standing(list(map(_marked, window)), list(map(_marked, older)), len(regressions), unconfirmed)
        verdict, reasons = _with_goal(*decide(standing, settings), skill, trials, settings)

        deciding = [*window, *older][: len(standing.deciding(settings))]
        count = Count.of(all(trial.marks) for trial in deciding if trial.marks)
        claims = goals.claims_in(trials)
        report = GateReport(
            verdict=verdict,
            reasons=reasons,
            cases=len(deciding),
            outcomes=Counter(_marked(trial).outcome for trial in deciding),
            agreement=count.agree / count.total if count.total else None,
            interval=interval(count.agree, count.total),
            from_older=sum(bool(trial.marks) for trial in deciding[len(window) :]),
            counterexamples=[counterexample(trial) for trial in trials if not all(trial.marks)],
            regressions=regressions,
            branches={key: (each.agree, each.disagree, list(each.cases)) for key, each in records.items()},
            unproved=sorted(cause_of(key) for key in unproved),
            why_unproved=unproved,
            fixes={key: (each.fix.worked, each.fix.failed) for key, each in records.items() if each.fix},
            goal=(claims.agree, claims.disagree),
        )
        parent = self.catalog.skills.get(draft.name)
        return Gated(skill, parent.digest if parent else None, report, [trial.run.case for trial in trials])

    def judge(self, drafts: Sequence[RepairDraft]) -> list[Gated]:
        every = [_replayed(draft, self.catalog) for draft in drafts]
        judged = [self._judged(own, every) for own in every]
        passing = [own for own, gated in zip(every, judged, strict=True) if gated.report.verdict == "pass"]
        claims = goals.claims_in([trial for own in passing for trial in own.unseen])
        if passing and (reason := goals.why_verdicts_say_nothing(claims, self.runs)):
            for report in (gated.report for gated in judged if gated.report.verdict == "pass"):
                report.verdict, report.reasons = "wait", [reason]
        return judged

    def judge_written(self, skill: Skill, unseen: Sequence[JudgedRun]) -> Gated:
        """A person's text is left as it is. A branch that is kept from the active version keeps its record."""
        (gated,) = self.judge([RepairDraft(skill, [RepairTurn(skill, unseen)], lambda _: skill)])
        parent, wrong = (
            self.catalog.skills.get(skill.name),
            {(each.said or {}).get("cause") for each in gated.report.counterexamples},
        )
        kept = {
            key: (parent.records or {})[key]
            for key, branch in skill.story.by_key.items()
            if parent and key in (parent.records or {}) and parent.story.by_key[key].conclude == branch.conclude
            if branch.cause not in wrong
        }
        return replace(gated, skill=replace(skill, records=kept | (gated.skill.records or {})))


def _fits(value: Any, template: Any) -> bool:
    if isinstance(template, str):
        return all(piece in str(value) for piece in pieces(template)[::2])
    return value == template or any(expressions_in(template))


def _may_have_made(run: JudgedRun, write: Write) -> bool:
    """Whether it has a call of that tool, with all that is fixed in the arguments."""
    calls = (each.write for each in run.moments if each.write and each.write.tool == write.tool)
    return any(all(_fits(call.args.get(name), held) for name, held in write.args.items()) for call in calls)


def _worked(key: str, trials: Sequence[Trial]) -> int:
    return sum(trial.run.ending == "solved" and trial.branches.get(key, False) for trial in trials)


def record_of(branch: Branch, trials: Sequence[Trial]) -> Record:
    count = Count.of(trial.branches[branch.key] for trial in trials if branch.key in trial.branches)
    right = [trial.run.case.id for trial in trials if trial.branches.get(branch.key)]
    fix = FixRecord(_worked(branch.key, trials), count.disagree) if branch.conclude.fix else None
    return Record(*count, confidence(*count), tuple(right[:EXAMPLES]), fix=fix)


def _only(trial: Trial, keys: Collection[str]) -> Trial:
    return replace(trial, branches={key: agrees for key, agrees in trial.branches.items() if key in keys})


def _marked(trial: Trial) -> Marked:
    marks = tuple(Mark("", agrees) for agrees in trial.marks)
    return Marked("unrecorded" if not marks else "agree" if all(trial.marks) else "disagree", marks, None, "", None)


def counterexample(trial: Trial) -> Counterexample:
    wrong = [cause_of(key) for key, agrees in trial.branches.items() if not agrees]
    said = {"cause": wrong[0]} if wrong else {"goal": "holds" if trial.claims else "does not hold"}
    return Counterexample(case=trial.run.case.id, outcome="disagree", said=said, expert={"run": trial.run.ending})


def _with_goal(
    verdict: Verdict, reasons: list[str], skill: Skill, trials: Sequence[Trial], settings: GateSettings
) -> tuple[Verdict, list[str]]:
    """A draft that the window bears out still needs a proved goal, and a proved fix."""
    if wrong := goals.why_wrong(trials, settings):
        return "fail", [wrong, *(reasons if verdict == "fail" else ())]
    lacking = goals.why_unproved(trials) if skill.story.goals else "no reading tells its solved runs from the others"
    if not lacking and not any(record.fix for record in (skill.records or {}).values()):
        lacking = "no fix is proved"
    if lacking and verdict != "fail":
        return "wait", [lacking, *(reasons if verdict == "wait" else ())]
    return verdict, reasons
