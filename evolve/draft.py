"""Drafting one symptom's skill, and checking it on the learning cases alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from evolve.arrange import Arranger
from evolve.bits import members
from evolve.candidates import Candidate, Candidates
from evolve.generalize import generalize
from evolve.induce import Induction, Rule, conclusion_rule
from evolve.naming import Namer, description
from evolve.origins import Origins
from evolve.phrases import Masker
from evolve.pool import Pool, Source
from evolve.prune import Solved
from evolve.questions import find_inputs
from evolve.symptoms import Symptom
from evolve.vocabulary import Identifiers
from replay.agreement import Tally, attempt_outcome, counted
from skill_store.catalog.version import Lineage, Variable
from skill_store.story.dispatch import Dispatcher
from skill_store.story.expressions import evaluate, rename, rename_in, variables
from skill_store.story.interpreter import Attempt
from skill_store.story.language import CallStep, Conclude, Named, Pick, Story, Value, expressions_of, renamed
from skill_store.story.skill import Skill, write_skill
from skill_store.story.views import text_of

MAX_LINES = 199
MARGIN = 0.98
"""A draft must do this well on the cases that it learned from, since it will do less well on others."""


@dataclass(frozen=True)
class Draft:
    skill: Skill
    lineage: Lineage
    solves: frozenset[str]
    """The learning cases that it gets right."""


def _adopt(pool: Pool, steps: Sequence[Named], names: dict[str, str]) -> list[Source]:
    """Put a Story's own steps in the pool. `names` gains each one's name there; a value's is its expression."""
    sources = []
    for step in steps:
        if isinstance(step, Value):
            names[step.name] = (
                rename(step.value, names) if step.value.endswith(")") else f"({rename(step.value, names)})"
            )
        else:
            source = pool.add(renamed(step, names), step.name)
            source.kept, source.label, names[step.name] = True, step.name, source.name
            sources.append(source)
    return sources


def _kept_rules(pool: Pool, candidates: Candidates, parent: Skill, names: dict[str, str]) -> list[Rule]:
    rules = []
    for branch in parent.story.branches.values():
        local = dict(names)
        needs = frozenset(
            need for source in _adopt(pool, list(branch.defined.values()), local) for need in source.needs
        )
        rule = conclusion_rule(pool, rename_in(branch.conclude.fields, local), needs)
        for text in (rename(condition, local) for condition in branch.conditions):
            rule = rule.having(candidates.exact(Candidate(text, 0, 0, 0, pool.needs_of(variables(text)))))
        rules.append(replace(rule, kept=True))
    return rules


class Drafter:
    """Generalizes a symptom's cases once. Each `draft` then induces rules and writes them as a skill."""

    def __init__(
        self, symptom: Symptom, name: str, about: tuple[str, ...], identifiers: Identifiers, masker: Masker
    ) -> None:
        self.symptom, self.name, self.about = symptom, name, about
        opening = symptom.opening
        self.pool = pool = Pool(symptom.cases, identifiers)
        names = {need: pool.input(need, opening.from_question.get(need)).name for need in opening.needs}
        trigger = _adopt(pool, [step for step in opening.trigger if isinstance(step, Named)], names)
        inputs = [source for source in find_inputs(pool) if source.found == pool.all]
        self.free = frozenset([*inputs, *trigger])
        self.origins = Origins(pool)
        sources = generalize(pool, self.origins, masker, [*inputs, *trigger])
        self.candidates = Candidates(pool, sources, self.free, masker)
        self.kept = _kept_rules(pool, self.candidates, symptom.parent, names) if symptom.parent else []
        self.has_gaps = any(source.unknown.bit_count() > 1 for source in sources if source.is_call)

    def draft(self, ignore_gaps: bool = False) -> Draft | None:
        """With `ignore_gaps`, the draft may make calls that many cases did not record."""
        rules = Induction(self.pool, self.origins, self.candidates, self.free, ignore_gaps).rules(self.kept)
        while rules:
            skill = self._write(rules)
            dispatcher = Dispatcher([skill])
            attempts = [each.recording.replay(dispatcher).attempts.get(self.name) for each in self.pool.cases]
            outcomes = [attempt_outcome(a, each.truth) for a, each in zip(attempts, self.pool.cases, strict=True)]
            tally: Tally = Counter(outcomes)
            gaps = (
                0
                if ignore_gaps
                else tally["unrecorded"] + tally["error"] - self.candidates.seldom_missing().bit_count()
            )
            if gaps > (1 - MARGIN) * counted(tally):
                rules.remove(max(rules, key=lambda rule: self._gaps(rule, outcomes) / rule.covered.bit_count()))
            elif skill.text.count("\n") > MAX_LINES:
                rules.remove(min(rules, key=lambda rule: (rule.kept, rule.covered.bit_count())))
            else:
                solved = [
                    (each, a)
                    for each, a, o in zip(self.pool.cases, attempts, outcomes, strict=True)
                    if o == "agree" and a
                ]
                return (
                    Draft(
                        skill,
                        lineage(skill.story, solved, len(attempts)),
                        frozenset(e.recording.id for e, _ in solved),
                    )
                    if solved
                    else None
                )
        return None

    def _gaps(self, rule: Rule, outcomes: Sequence[str]) -> int:
        return sum(outcomes[case] in ("unrecorded", "error") for case in members(rule.possible & ~rule.holds))

    def _write(self, rules: list[Rule]) -> Skill:
        opening = self.symptom.opening
        needed = sorted(
            {need for rule in rules for need in rule.needs} | {s for s in self.free if s.kept}, key=lambda s: s.order
        )
        inputs = [s for s in self.pool.sources.values() if not s.step and (s in needed or s.label in opening.needs)]
        namer = Namer([*inputs, *(source for source in needed if source.kept)])
        for step in opening.trigger:
            if isinstance(step, Value):
                namer.fresh(step.name, step.name)
        story = Story(
            Arranger(self.pool, namer).steps(rules, self.free),
            opening.trigger,
            tuple(source.label for source in inputs),
            {source.label: source.pattern for source in inputs if source.pattern},
            self.about,
        )
        parent = self.symptom.parent
        return write_skill(self.name, parent.description if parent else description(story), story)


def lineage(story: Story, solved: Sequence[tuple[Solved, Attempt]], cases: int) -> Lineage:
    """What was pruned, and which identifiers became which variables."""
    calls = [sum(isinstance(step, CallStep) for step, _ in attempt.trail) for _, attempt in solved]
    runs = [(length, kept) for (each, _), kept in zip(solved, calls, strict=True) for length in each.run_lengths]
    saved = [max(each.run_lengths, default=0) - kept for (each, _), kept in zip(solved, calls, strict=True)]
    found: dict[str, Variable] = {}
    for each, attempt in solved:
        origins = {name: "the conversation" if name in story.from_question else "an input" for name in story.needs}
        for step, _ in attempt.trail:
            if isinstance(step, Value):
                origins[step.name] = step.value
            elif isinstance(step, CallStep | Conclude):
                for text in expressions_of(step):
                    origin = next(
                        (
                            f"the row of {s.rows}" + (f" where {s.where}" if s.where else "")
                            for s, _ in attempt.trail
                            if isinstance(s, Pick) and s.name in variables(text)
                        ),
                        "the case's time" if variables(text) == ("time",) else "an earlier output",
                    )
                    origins.setdefault(text, origin)
        for name, origin in origins.items():
            if name not in found:
                example = text_of(evaluate(name, attempt.scope))[:80]
                found[name] = Variable(name=name, origin=origin, example=example, example_case=each.recording.id)
    return Lineage(
        cases=cases,
        steps_before=round(fmean(length for length, _ in runs), 1) if runs else 0,
        steps_after=round(fmean(calls), 1),
        pruned=sum(max(0, length - kept) for length, kept in runs),
        variables=list(found.values()),
        source_case=solved[saved.index(max(saved))][0].recording.id,
    )
