"""Judging a draft: the window decides whether it passes, and every turn helps to prove its branches."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from replay.agreement import attempt_outcome, interval, outcome
from replay.gate.doubt import DOUBT, Doubts
from replay.gate.records import by_branch, record_of, right_cases
from replay.gate.strain import Strain
from replay.gate.trial import Scored, Turn, try_out
from replay.gate.verdict import Standing, counted, decide, why_unproved
from replay.recorded import Recording, on_each
from skill_store.catalog.version import Counterexample, GateReport
from skill_store.concurrency.workers import ALONE, Workers
from skill_store.settings import GateSettings
from skill_store.story.dispatch import Dispatcher
from skill_store.story.proved import without_unproved
from skill_store.story.record import Record
from skill_store.story.skill import Skill, with_story
from skill_store.tools.actions import Actions


@dataclass(frozen=True)
class Gated:
    skill: Skill
    """What would merge: the draft, with its unproved branches handing over."""
    parent: str | None
    """The version that was active, which it may replace."""
    report: GateReport
    judged: list[Recording]
    """The unseen cases that it was replayed on."""


def _regression(name: str, before: Dispatcher, after: Dispatcher, case: Recording) -> Counterexample | None:
    """A case that the catalog has right, and the draft has wrong. To be more careful is no regression."""
    answer = case.replay(after)
    wrong = "disagree" in (
        outcome(answer, case.truths),
        attempt_outcome(answer.attempts.get(name), case.truths) if answer.rivals else "",
    )
    if wrong and outcome(case.replay(before), case.truths) == "agree":
        return Counterexample(
            case=case.id, outcome="disagree", said=answer.conclusion, expert=case.truth, reason=answer.reason
        )
    return None


class _Proof(NamedTuple):
    records: dict[str, Record]
    unproved: dict[str, str]
    """For each branch that is not proved, the reason."""
    doubted: list[str]
    """The cases whose verdicts were not held against a branch's proof. They still count in its record."""


def _prove(
    draft: Skill, unseen: list[Scored], everything: list[Scored], doubts: Doubts | None, settings: GateSettings
) -> _Proof:
    """A case that shaped a branch is never evidence for it, though it may be against it.

    Only a learned draft has `doubts`.
    """
    causes = Counter(truth["cause"] for case, _ in unseen for truth in case.truths)
    held_out, in_history, learned = by_branch(unseen), by_branch(everything), doubts is not None
    strain, proof = Strain(draft, [case for case, _ in everything]), _Proof({}, {}, [])
    for branch in draft.story.branches.values():
        key, share = branch.key, causes[branch.cause] / max(1, len(unseen))
        count = counted([[mark] for _, mark in held_out[key]], settings.threshold)
        doubted = doubts.among(in_history[key]) if doubts else []
        marks = [mark for case, mark in held_out[key] if case not in doubted]
        proof.records[key] = record_of(count, held_out[key], -DOUBT * (len(held_out[key]) - len(marks)))
        overall = counted([[mark] for case, mark in in_history[key] if case not in doubted], settings.threshold)
        reason = why_unproved(marks, share, learned, settings)
        if not reason and learned and not overall.above(settings.threshold):
            reason = f"it agrees on {overall.agree} of {overall.total} past cases"
        if reason := reason or strain.weakness(key, right_cases(in_history[key])):
            proof.unproved[key] = reason
        else:
            proof.doubted.extend(case.id for case in doubted)
    return proof


def unconfirmed(draft: Skill, actions: Actions, learned: bool) -> list[str]:
    """A person's Story may call a tool that no catalog lists, as when it is gated on a file."""
    calls = (call for call in draft.story.sample_calls if learned or call.tool in actions.by_tool)
    return sorted({call.tool for call in calls if actions.unconfirmed(call.tool, call.args)})


def gate(
    draft: Skill,
    turns: Sequence[Turn],
    catalog: Dispatcher,
    actions: Actions,
    settings: GateSettings,
    learned: bool = False,
    workers: Workers = ALONE,
) -> Gated:
    """The first turn is the window's. A branch is proved by the turns whose skill has that same branch.

    In a `learned` draft an unproved branch is rewritten to hand over. A person's text is left as it is, and such a
    branch gets no confidence. A branch that is kept from the active version keeps its record.
    """
    window, *older = (try_out(turn, draft.name, catalog, workers) for turn in turns)
    unseen = [*window, *(scored for turn in older for scored in turn)]
    cases = [case for turn in turns for case in turn.cases]
    everything = try_out(Turn(draft, cases), draft.name, catalog, workers) if learned else unseen
    doubts = Doubts(draft, everything, turns[0].cases) if learned else None
    records, unproved, doubted = _prove(draft, unseen, everything, doubts, settings)
    proved = {key: record for key, record in records.items() if key not in unproved}
    if parent := catalog.skills.get(draft.name):
        proved |= {
            key: record
            for key, record in (parent.records or {}).items()
            if key in unproved and record.confidence and not records[key].disagree and (record.agree or learned)
        }
    skill = replace(draft, records=proved)
    after = catalog.including(skill if learned else replace(draft, records=None))
    found = on_each(workers, partial(_regression, draft.name, catalog, after), cases) if catalog.skills else ()
    regressions = list(filter(None, found))

    in_window, in_older = ([result for _, result in part] for part in (window, unseen[len(window) :]))
    standing = Standing(in_window, in_older, len(regressions), unconfirmed(draft, actions, learned))
    verdict, reasons = decide(standing, settings)
    if verdict == "pass" and not proved:
        verdict, reasons = "wait", [f"no branch is proved: {next(iter(unproved.values()), 'it has none')}"]
    if verdict == "pass" and learned:
        skill = replace(with_story(draft, without_unproved(draft.story, proved)), records=proved)

    deciding = unseen[: len(standing.deciding(settings))]
    count = counted([result.marks for _, result in deciding], settings.threshold)
    causes = {branch.key: branch.cause for branch in draft.story.branches.values()}
    report = GateReport(
        verdict=verdict,
        reasons=reasons,
        cases=len(deciding),
        outcomes=Counter(result.outcome for _, result in deciding),
        agreement=count.agree / count.total if count.total else None,
        interval=interval(count.agree, count.total),
        unchecked=sum(any(mark.unchecked for mark in result.marks) for _, result in deciding),
        from_older=sum(bool(result.marks) for _, result in deciding[len(window) :]),
        counterexamples=[
            Counterexample(
                case=case.id, outcome=result.outcome, said=result.said, expert=case.truth, reason=result.reason
            )
            for case, result in deciding
            if result.outcome == "disagree"
        ],
        regressions=regressions,
        missing=Counter(result.missing for _, result in deciding if result.missing),
        branches={
            key: (each.agree, each.disagree, list(each.cases))
            for key, each in (records | proved).items()
            if each.agree + each.disagree
        },
        unproved=sorted({cause for key, cause in causes.items() if key not in proved}),
        doubted=sorted(doubted),
        why_unproved={key: reason for key, reason in unproved.items() if key not in proved},
    )
    return Gated(skill, parent.digest if parent else None, report, cases)
