"""Writing a symptom's rules as a skill, and each turn's rules as the skill that the gate replays on that turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from evolve.draft.arrange import Arranger, sections
from evolve.draft.choose import choose_rules, for_proof
from evolve.draft.lineage import lineage
from evolve.draft.naming import description
from evolve.fixes.of_causes import CauseFix
from evolve.generalize.survey import Survey
from evolve.induce.rule import Rule
from evolve.symptoms import Symptom
from replay.agreement import outcome
from replay.gate.fixes import Tried
from skill_store.catalog.version import Lineage
from skill_store.story.dispatch import Dispatcher
from skill_store.story.skill import Skill, write_skill

MAX_LINES = 199


@dataclass(frozen=True)
class Draft:
    skill: Skill
    by_turn: dict[int, Skill]
    """As each turn learned it, without that turn's cases."""
    lineage: Lineage
    fixes: dict[str, Tried] = field(default_factory=dict)
    """By the key of its branch, how each fix did in unseen cases."""

    @property
    def causes(self) -> set[str]:
        return {branch.cause for branch in self.skill.story.branches.values()}


def _lineage(skill: Skill, symptom: Symptom) -> Lineage:
    alone = Dispatcher([skill])
    answers = ((lesson, lesson.recording.replay(alone)) for lesson in symptom.lessons)
    solved = [
        (lesson, answer.kept[0].finding, len(answer.calls))
        for lesson, answer in answers
        if outcome(answer, lesson.truths) == "agree"
    ]
    return lineage(skill.story, solved, len(symptom.lessons))


def draft(
    name: str,
    symptom: Symptom,
    survey: Survey,
    by_turn: Mapping[int, Sequence[Rule]],
    fixes: Mapping[Rule, CauseFix] | None = None,
) -> list[Draft]:
    """One draft, unless the symptom has too many causes for one file. Then each part has some of them."""
    fixes = fixes or {}
    arranger = Arranger(survey, {rule: found.fix for rule, found in fixes.items()})

    def written(name: str, rules: Sequence[Rule]) -> Skill:
        return write_skill(name, description(symptom, rules), arranger.story(rules))

    def parted(rules: Sequence[Rule]) -> list[Sequence[Rule]]:
        causes = list(dict.fromkeys(rule.cause for section in sections(rules) for rule in section))
        if len(causes) == 1 or written(name, rules).text.count("\n") <= MAX_LINES:
            return [rules]
        first = set(causes[: len(causes) // 2])
        return [
            part
            for inside in (True, False)
            for part in parted([rule for rule in rules if (rule.cause in first) == inside])
        ]

    drafts = []
    parts = parted(chosen) if (chosen := choose_rules(by_turn)) else []
    for number, rules in enumerate(parts, 1):
        own_name = name if number == 1 else f"{name}-part-{number}"
        turns = {turn: written(own_name, for_proof(learned, rules)) for turn, learned in by_turn.items()}
        fixed = (rule for rule in rules if rule in fixes)
        tried = {branch.key: fixes[rule].tried for rule in fixed for branch in arranger.story([rule]).branches.values()}
        drafts.append(Draft(skill := written(own_name, rules), turns, _lineage(skill, symptom), tried))
    return drafts
