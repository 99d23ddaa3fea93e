"""The fix of a diagnosed cause: the writes that people made for it, and the probe that was healthy afterwards."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from evolve.fixes import scoring
from evolve.fixes.writes import as_writes, filled, reads_behind, write_templates
from evolve.generalize.arguments import Template
from evolve.generalize.survey import Example, Survey
from evolve.induce.layout import members
from evolve.induce.probes import Probe, find_probe
from evolve.induce.rule import Rule
from evolve.prune import Lesson
from evolve.split import WINDOW
from replay.gate.fixes import Tried
from replay.gate.verdict import Count
from skill_store.story.expressions import all_of, expressions_in
from skill_store.story.language import Fix


class CauseFix(NamedTuple):
    """The gate decides whether the way it was `tried` proves it."""

    fix: Fix
    tried: Tried


@dataclass(frozen=True)
class _Learned:
    """What one turn learned for a rule."""

    writes: tuple[Template, ...]
    probe: Probe

    @property
    def identity(self) -> Hashable:
        return self.writes, self.fix.goal

    @property
    def fix(self) -> Fix:
        return Fix(as_writes(self.writes), all_of(reading.text for reading in self.probe.healthy))


def _blamed(rule: Rule, lesson: Lesson) -> Example | None:
    """The case, or its row, that the rule rightly concludes on, or would if the case had recorded its check."""
    layout = rule.index.layout
    bits = members(rule.possible & rule.ending.right & layout.of([lesson]))
    return next((layout.examples[bit] for bit in bits), None)


def _sees(probe: Probe, rule: Rule) -> bool:
    """Whether the probe is unhealthy while this cause lasts. Otherwise it could not show that a fix has worked."""
    layout = (rule.index.whole or rule.index).layout
    probed = layout.of(rule.index.layout.lessons(rule.holds & rule.ending.right)) & probe.recorded
    return bool(rule.probe) or (probed.bit_count() >= scoring.MIN_SHAPING and not probed & probe.well)


def _written(lesson: Lesson) -> list[Hashable]:
    return [lesson.recording.actions.key(look.call.tool, look.call.args) for look in lesson.writes]


def _may_serve(template: Template, rule: Rule, survey: Survey) -> bool:
    """What a write acts on must come from the finding, or from a read about the subject. Any other may be anyone's."""
    if template.frame not in (survey.whole, rule.index.frame):
        return False
    reads = reads_behind(template.expressions, template.frame, survey)
    return all(read in rule.reads or any(expressions_in(read.calls[0].args)) for read in reads)


def _usual_writes(
    rule: Rule, templates: Sequence[Template], teaching: Collection[Lesson], survey: Survey
) -> tuple[Template, ...]:
    """From the cases that had this fault alone. Empty, unless each of their usual writes has a template."""
    alone = (lesson for lesson in teaching if lesson.writes and lesson.causes == {rule.cause})
    cases = [(example, _written(lesson)) for lesson in alone if (example := _blamed(rule, lesson))]
    length = next((length for length, _ in Counter(len(keys) for _, keys in cases).most_common(1)), 0)
    chosen = []
    for place in range(length):
        usual = [(example, keys[place]) for example, keys in cases if len(keys) == length]
        gives = {each: sum(filled(each, example) == key for example, key in usual) for each in templates}
        fitting = [each for each in templates if gives[each] >= scoring.MIN_SHAPING]
        if not fitting:
            return ()
        # Where the rule's own reads will do, the diagnosis makes no call for the sake of its fix.
        chosen.append(
            max(
                fitting,
                key=lambda each: (reads_behind(each.expressions, each.frame, survey) <= rule.reads, gives[each]),
            )
        )
    return tuple(chosen)


def _outcomes(rule: Rule, learned: _Learned, held_out: Collection[Lesson]) -> Iterator[bool]:
    """Whether it worked, for each case that can tell. To have fixed this fault in another way counts against it."""
    layout, probe = (rule.index.whole or rule.index).layout, learned.probe
    for lesson in held_out:
        if not lesson.writes or not (example := _blamed(rule, lesson)):
            continue
        if None in (calls := [filled(template, example) for template in learned.writes]):
            continue
        probed = layout.of_lesson[lesson] & layout.after_fix & probe.recorded
        made = set(calls) <= set(_written(lesson))
        if made and probed & probe.well:
            yield True
        elif len(lesson.causes) == 1 and (probed or not made):
            yield False


def fixes_of_causes(
    survey: Survey, rules: Sequence[Rule], teaching: Mapping[int, Collection[Lesson]]
) -> dict[Rule, CauseFix]:
    """For each rule whose cause the probe can see, the fix that the most turns learned alike."""
    rules = [rule for rule in rules if not rule.all_clear]
    if not rules or not (templates := write_templates(survey)):
        return {}
    whole = rules[0].index.whole or rules[0].index
    probes = {turn: probe for turn, lessons in teaching.items() if (probe := find_probe(whole, lessons))}
    found = {}
    for rule in rules:
        usable = [template for template in templates if _may_serve(template, rule, survey)]
        by_turn = {
            turn: _Learned(writes, probe)
            for turn, probe in probes.items()
            if _sees(probe, rule) and (writes := _usual_writes(rule, usable, teaching[turn], survey))
        }
        for identity, _ in Counter(learned.identity for learned in by_turn.values()).most_common(1):
            alike = {turn: learned for turn, learned in by_turn.items() if learned.identity == identity}
            outcomes = {
                turn: list(_outcomes(rule, learned, set(survey.lessons) - set(teaching[turn])))
                for turn, learned in alike.items()
            }
            tried = Tried(Count.of(chain(*outcomes.values())), Count.of(outcomes.get(WINDOW, ())))
            found[rule] = CauseFix(next(iter(alike.values())).fix, tried)
    return found
