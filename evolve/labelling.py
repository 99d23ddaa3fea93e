"""Choosing the cases whose verdict would unlock the most."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace

from evolve.verdicts.names import Names
from evolve.verdicts.prose import read_prose
from replay.gate.submit import dispatcher
from replay.recorded import Recording
from skill_store.cases.model import OUTCOME, Case, Conclusion
from skill_store.cases.search import find_cases, unlabelled_after
from skill_store.cases.similar import Likeness, terms
from skill_store.story.dispatch import Dispatcher
from skill_store.workspace import Workspace

POOL = 300
FIRST_FEW, LOOKED_THROUGH = 3, 2000
ALIKE = 0.6
TO_LEARN = 3
"""A kind of case needs about this many verdicts before anything can be drafted for it."""


@dataclass(frozen=True)
class Offer:
    case: str
    question: str
    suggested: Conclusion | None
    why: str
    worth: float
    """About how many unlabelled cases it would let Highway answer, per verdict given."""


def _needs_label(case: Case) -> bool:
    """Not where its verdict in prose names a cause, which need only be confirmed. "Fixed" names none."""
    if (verdict := case.standing_verdict) and verdict.source == OUTCOME:
        return False
    prose = (case.expert, *(run.conclusion or run.answer for run in case.runs if run.verdict == "correct"))
    return not any(isinstance(text, str) and read_prose(text, Names(case)).wording for text in prose)


def next_to_label(workspace: Workspace, after: str, taken: Collection[str] = ()) -> str | None:
    """The next older case that needs a label; past the oldest, the latest again."""
    ids = [each for each in unlabelled_after(workspace.store, after, LOOKED_THROUGH) if each not in taken]
    for some in (ids[:FIRST_FEW], ids[FIRST_FEW:]):
        if found := next(filter(_needs_label, workspace.store.load(some, recorded=False)), None):
            return found.id
    return None


def worth_labelling(workspace: Workspace, count: int = 10) -> list[Offer]:
    ids = [row["id"] for row in find_cases(workspace.store, labelled=False, limit=POOL)]
    cases = [Recording(case, workspace.actions) for case in workspace.store.load(ids) if _needs_label(case)]
    active = dispatcher(workspace.catalog, workspace.settings)
    answers = {each.id: each.replay(active) for each in cases}
    unanswered = [each for each in cases if not answers[each.id].conclusion]
    offers = _for_drafts(workspace, unanswered)
    offers += _for_new_kinds([each for each in unanswered if each.id not in {offer.case for offer in offers}])
    for each in cases:
        answer = answers[each.id]
        if answer.conclusion and answer.skill and answer.record:
            why = f"checks a branch of {answer.skill.name} that {answer.record.agree} unseen cases have proved"
            offers.append(Offer(each.id, each.case.question, answer.conclusion, why, 0.2 / (1 + answer.record.agree)))
    best: dict[str, Offer] = {}
    for offer in sorted(offers, key=lambda offer: -offer.worth):
        best.setdefault(offer.case, offer)
    return list(best.values())[:count]


def _for_drafts(workspace: Workspace, cases: list[Recording]) -> list[Offer]:
    """Cases that a draft, or a branch not yet proved, would answer: their verdicts are the evidence that it lacks."""
    catalog, offers = workspace.catalog, []
    for entry in catalog.entries():
        draft = catalog.draft(entry.name)
        if entry.disabled or not (
            version := draft if draft and draft.status == "waiting" else entry.active and catalog.version(entry.name)
        ):
            continue
        alone = Dispatcher([replace(catalog.stored(version), records=None)])
        reached = [(each, said) for each in cases if (said := each.replay(alone).conclusion)]
        have = version.gate.outcomes.get("agree", 0) if version.gate else 0
        needed = max(1, workspace.settings.gate.minimum - have)
        seen: Counter[str] = Counter()
        for each, said in reached:  # one of each cause first, since every branch needs its own
            seen[said["cause"]] += 1
            why = f"{entry.name} needs at least {needed} more verdicts, and would then answer {len(reached)} such cases"
            offers.append(
                Offer(each.id, each.case.question, said, why, 1 + len(reached) / needed / seen[said["cause"]])
            )
    return offers


def _for_new_kinds(cases: list[Recording]) -> list[Offer]:
    """The most typical cases of the largest groups that nothing answers."""
    documents = [terms(each.case.question, each.case.calls()) for each in cases]
    likeness = Likeness(documents)
    near = [
        {n for n, score in enumerate(likeness.scores(document)) if score >= ALIKE} | {own}
        for own, document in enumerate(documents)
    ]
    offers, left = [], set(range(len(cases)))
    while left:
        group = near[max(sorted(left), key=lambda n: len(near[n] & left))] & left
        for place, n in enumerate(sorted(group, key=lambda n: (-len(near[n]), n))):
            case = cases[n].case
            said = next((run.conclusion for run in reversed(case.runs) if isinstance(run.conclusion, dict)), None)
            replayable = any(step.answered for step in case.calls())
            worth = len(group) / (TO_LEARN + 5) / (1 + place // TO_LEARN * 4) if replayable else 0
            why = (
                "no skill answers it" + f" or {len(group) - 1} like it" * (len(group) > 1)
                if replayable
                else "has no recorded call to learn from"
            )
            offers.append(Offer(case.id, case.question, said, why, worth))
        left -= group
    return offers
