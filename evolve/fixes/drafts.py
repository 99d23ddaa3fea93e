"""From judged runs to a draft for each kind of ticket, and each turn's form of it for the gate."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import NamedTuple

from evolve.fixes import scoring
from evolve.fixes.arrange import named, story
from evolve.fixes.goals import find_goal
from evolve.fixes.history import History
from evolve.fixes.induce import FixRule, Induction
from evolve.fixes.kinds import Kind, find_kinds
from evolve.fixes.naming import description
from evolve.fixes.timeline import Timeline
from replay.gate.repairs import RepairDraft, RepairTurn
from replay.moments import JudgedRun
from skill_store.catalog.version import Lineage
from skill_store.story.skill import Skill, write_skill
from skill_store.text.words import stems


@dataclass(frozen=True)
class Drafted:
    draft: RepairDraft
    lineage: Lineage


def _dealt(runs: Sequence[JudgedRun], kinds: Sequence[Kind]) -> list[set[JudgedRun]]:
    """Dealt by kind and by ending, so that a rare one is spread over the turns. A case's runs stay together."""
    dealt = sorted(runs, key=lambda run: ([run in kind.runs for kind in kinds], run.ending))
    turn_of: dict[str, int] = {}
    for place, run in enumerate(dealt):
        turn_of.setdefault(run.case.id, place % scoring.FOLDS)
    return [{run for run in runs if turn_of[run.case.id] == turn} for turn in range(scoring.FOLDS)]


def _chosen(by_turn: Sequence[Sequence[FixRule]]) -> list[FixRule]:
    """The rules that several turns learned alike, each in its commonest form. Nothing is learned here."""
    learned = Counter(rule.identity for rules in by_turn for rule in rules)
    first: dict[Hashable, FixRule] = {}
    for rule in (rule for rules in by_turn for rule in rules):
        first.setdefault(rule.identity, rule)
    chosen: list[FixRule] = []
    for identity, turns in learned.most_common():
        if turns >= scoring.STABLE and not any(_is_variant(first[identity], other) for other in chosen):
            chosen.append(first[identity])
    for_fixes = {read for rule in chosen if rule.writes for read in rule.finding.reads}
    free = [rule for rule in chosen if not rule.writes and rule.finding.reads <= for_fixes]
    return [
        rule for rule in chosen if rule.writes or rule in free or not any(_says_the_same(rule, each) for each in free)
    ]


def _is_variant(rule: FixRule, other: FixRule) -> bool:
    return other.occasions is rule.occasions and len(rule.shown & other.shown) > len(rule.shown) / 2


def _says_the_same(rule: FixRule, other: FixRule) -> bool:
    """Whether two reads show one finding, in nearly the same words. People made either, so history cannot say."""
    mine, theirs = (stems(each.finding.grounds[0].words) for each in (rule, other))
    return len(mine & theirs) >= scoring.MOST * len(mine) > 0 and not rule.shown & other.shown


def _of_kind(rule: FixRule, kind: Kind) -> bool:
    """A fix is for each kind that was solved with it, by whichever read people saw its finding."""
    if not rule.writes:
        return bool(rule.shown & kind.runs)
    finding, history = rule.finding, rule.finding.history
    made = history.runs(rule.occasions.before & ~finding.fails)
    return bool((finding.holds | finding.fails) & history.of(kind.runs)) and any(
        run.ending == "solved" for run in made & kind.runs
    )


def _lineage(kind: Kind) -> Lineage:
    """A skill's own calls depend on what its writes change, which no replay shows, so they are not counted."""
    lengths = [sum(1 for _ in run.case.case.calls()) / len(run.case.case.runs) for run in kind.runs]
    return Lineage(cases=len(kind.runs), steps_before=round(fmean(lengths), 1))


@dataclass(frozen=True)
class _Writer:
    name: str
    kind: Kind
    causes: Mapping[FixRule, str]
    timeline: Timeline

    def skill(self, goal: str | None, kept: Collection[str]) -> Skill:
        """With the findings of these names."""
        causes = {rule: cause for rule, cause in self.causes.items() if cause in kept}
        return write_skill(
            self.name, description(self.kind, sorted(causes.values())), story(self.kind, goal, causes, self.timeline)
        )


class _Turn(NamedTuple):
    unseen: set[JudgedRun]
    teaching: set[JudgedRun]
    rules: list[FixRule]


def _draft(writer: _Writer, turns: Sequence[_Turn], history: History) -> RepairDraft:
    """Its goal is the one that the most turns learned."""
    goals = [find_goal(writer.kind, history, turn.teaching) for turn in turns]
    goal = next((goal for goal, _ in Counter(filter(None, goals)).most_common(1)), None)
    for_gate = []
    for turn, own_goal in zip(turns, goals, strict=True):
        learned = {rule.identity for rule in turn.rules}
        alike = [cause for rule, cause in writer.causes.items() if rule.identity in learned]
        unseen = [run for run in writer.timeline.runs if run in turn.unseen and run in writer.kind.runs]
        for_gate.append(RepairTurn(writer.skill(goal if own_goal == goal else None, alike), unseen))
    return RepairDraft(writer.skill(goal, writer.causes.values()), for_gate, partial(writer.skill, goal))


def draft_repairs(runs: Sequence[JudgedRun], names_for: Callable[[Sequence[Kind]], list[str]]) -> list[Drafted]:
    """A kind for which no fix was learned gets no draft."""
    if sum(bool(run.writes) for run in runs) < scoring.MIN_SHOWN or not (
        kinds := find_kinds(timeline := Timeline(runs))
    ):
        return []
    induction = Induction(timeline, kinds)
    shares = [(unseen, set(runs) - unseen) for unseen in _dealt(runs, kinds)]
    turns = [_Turn(unseen, teaching, induction.rules(teaching)) for unseen, teaching in shares]
    causes, drafts = named(_chosen([turn.rules for turn in turns])), []
    for kind, name in zip(kinds, names_for(kinds), strict=True):
        own = {rule: cause for rule, cause in causes.items() if _of_kind(rule, kind)}
        if any(rule.writes for rule in own):
            drafts.append(Drafted(_draft(_Writer(name, kind, own, timeline), turns, induction.whole), _lineage(kind)))
    return drafts
