"""All the conditions that a symptom's sources offer, and those of them worth trying for one cause."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from evolve.bits import Mask, mask_of, members
from evolve.conditions import Condition, Measure
from evolve.fields import Fields, comparisons, find_fields
from evolve.phrases import Masker, Phrases
from evolve.pool import Pool, Source
from evolve.questions import question_words
from skill_store.story import views
from skill_store.story.expressions import expressions_in, pieces, quoted, variables
from skill_store.story.language import CallStep
from skill_store.text.words import stems
from skill_store.tools.calls import parsed
from skill_store.tools.commands import as_template

USUAL = 0.3
"""A call is evidence for a cause only if this share of its cases' runs made it."""
MAX_USUAL_OUTPUTS = 120


@dataclass(frozen=True)
class Candidate:
    text: str
    holds: Mask
    possible: Mask
    cost: float
    needs: frozenset[Source]
    positive: bool = True
    measure: Measure | None = None
    at_least: bool = True
    line: str = ""
    named: frozenset[str] = frozenset()
    """The words that it shares with the name of the cause."""


class Candidates:
    def __init__(self, pool: Pool, sources: list[Source], free: frozenset[Source], masker: Masker) -> None:
        self._pool, self._sources, self._free, self._masker = pool, sources, free, masker
        self._vocabulary = frozenset().union(*map(stems, pool.causes))
        self._offers: dict[Source, tuple[Fields, Phrases]] = {}
        self._exact: dict[str, tuple[Mask, Mask]] = {}
        self._reach: dict[tuple[str, ...], tuple[frozenset[Source], Mask, Mask]] = {}

    def usual_for(self, cases: Mask) -> list[Source]:
        """The sources that people looked at in these cases."""
        enough = max(2, USUAL * cases.bit_count())
        calls = {s for s in self._sources if s.is_call and (s in self._free or (s.used & cases).bit_count() >= enough)}
        calls = {need for call in calls for need in call.needs}
        return [s for s in self._sources if s.found & cases and all(need in calls for need in s.needs if need.is_call)]

    def seldom_missing(self) -> Mask:
        """The few cases that lack a call which nearly every run made. No one rule is to blame for them."""
        usual = (
            source
            for source in self._sources
            if source.is_call and source.used.bit_count() >= 0.93 * len(self._pool.cases)
        )
        return mask_of(case for source in usual for case in members(source.unknown))

    def _healthy(self, source: Source) -> list[Any]:
        """What the same call gave for other objects, in the same cases."""
        if not isinstance(step := source.step, CallStep) or not any(other.is_call for other in source.needs - {source}):
            return []
        fixed = {name: held for name, held in step.args.items() if not any(expressions_in(held))}
        cases = list(source.values)
        forms = {
            name: ("<word>".join(pieces(step.args[name])[::2]), syntax)
            for name, syntax in self._pool.cases[0].recording.actions.commands(step.tool, step.args)
        }
        found = []
        for case in cases[:: max(1, len(cases) * 8 // MAX_USUAL_OUTPUTS)]:
            for other in self._pool.cases[case].recording.steps.values():
                if other.tool == step.tool and other.answered and other.args.keys() == step.args.keys():
                    if fixed.items() <= other.args.items() and (output := parsed(other.output)) != source.values[case]:
                        if all(as_template(str(other.args[name]), *form) for name, form in forms.items()):
                            found.append(output)
        return found[:: len(found) // MAX_USUAL_OUTPUTS + 1]

    def _offer(self, source: Source) -> tuple[Fields, Phrases]:
        if source not in self._offers:
            healthy = self._healthy(source)
            fields = find_fields(source.name, source.values, self._pool.identifiers, healthy)
            self._offers[source] = (
                fields,
                Phrases(source.name, source.values if source.step else {}, healthy, self._masker),
            )
        return self._offers[source]

    @cached_property
    def _between(self) -> Fields:
        """Conditions that involve two sources, or none."""
        pool = self._pool
        wanted = {source for cases in pool.causes.values() for source in self.usual_for(cases)}
        sources = [source for source in self._sources if source in wanted]
        found = comparisons(
            [self._offer(source)[0] for source in sources], {n: scope["time"] for n, scope in enumerate(pool.scopes)}
        )
        asked: dict[str, Mask] = defaultdict(int)
        for case, scope in enumerate(pool.scopes):
            for word in question_words(scope["question"], pool.identifiers):
                if views.says(scope["question"], word):
                    asked[word] |= 1 << case
        found.conditions += [
            Condition(f"says(question, {quoted(word)})", mask, 1.2, word) for word, mask in sorted(asked.items())
        ]
        for pick in (source for source in sources if source.is_pick):
            for name, column in self._offer(pick)[0].texts.items():
                if sum(value in pool.identifiers.names for value in column.values()) > len(column) / 2:
                    for other in (s for s in sources if s.is_call and s not in pick.needs and pick not in s.needs):
                        both = [case for case in column if case in other.values]
                        absent = mask_of(c for c in both if column[c] not in views.text_of(other.values[c]))
                        if all(isinstance(value, str) for value in other.values.values()):
                            text = f"{other.name}.contains({name})"
                            found.conditions += [
                                Condition(f"!{text}", absent, 0.9),
                                Condition(text, mask_of(both) & ~absent, 1),
                            ]
        return found

    def _needs(self, text: str) -> tuple[frozenset[Source], Mask, Mask]:
        if (names := variables(text)) not in self._reach:
            needs = self._pool.needs_of(names)
            self._reach[names] = needs, *self._pool.reach(needs)
        return self._reach[names]

    def for_cause(self, named: frozenset[str], wanted: Mask, sources: list[Source], least: int = 2) -> list[Candidate]:
        """The cheapest condition for each set of cases that includes enough of the wanted ones."""
        enough = max(least, wanted.bit_count() / 3)
        scale = 0.8 + wanted.bit_count() / 10  # with more cases, more of them can share an accident
        best: dict[object, Candidate] = {}

        def consider(each: Condition, needs: frozenset[Source], known: Mask, unknown: Mask) -> None:
            for option in (each, each.negated(known)) if each.opposite else (each,):
                if (option.holds & wanted).bit_count() >= enough and (option.holds != known or not option.text):
                    cost = option.cost_for(cause) * scale
                    key = option.holds, unknown, needs, option.positive, stems(option.words) & cause
                    if key not in best or cost < best[key].cost - 1e-9:
                        best[key] = Candidate(
                            option.text,
                            option.holds,
                            option.holds | unknown,
                            cost,
                            needs,
                            option.positive,
                            option.measure,
                            option.at_least,
                            option.line,
                            stems(option.words) & cause,
                        )

        for source in sources:
            fields, phrases = self._offer(source)
            reach = self._needs(source.name)
            # A word of the call itself is bound to be in its output.
            cause = named - stems(repr(source.step.args)) if isinstance(source.step, CallStep) else named
            if source.is_pick and source not in self._free:
                consider(Condition("", source.found, 0.7), *reach)
            for mask in phrases.classes:
                inside = (mask & wanted).bit_count()
                if inside >= enough or (not inside and mask.bit_count() > 1):
                    for each in phrases.conditions(mask, self._vocabulary):
                        consider(each, *reach)
            for each in (*fields.conditions, *_cuts([*fields.measures, *phrases.measures], wanted)):
                consider(each, *reach)
        allowed, cause = set(sources), named
        for each in self._between.conditions:
            if (reach := self._needs(each.text))[0] <= allowed:
                consider(each, *reach)
        for measure in self._between.measures:
            if (reach := self._needs(measure.template.replace("<?>", "> 0")))[0] <= allowed:
                for each in measure.cuts(wanted):
                    consider(each, *reach)
        return list(best.values())

    def exact(self, each: Candidate) -> Candidate:
        """The index only approximates the interpreter, which has the last word."""
        if not each.text:
            return each
        if each.text not in self._exact:
            self._exact[each.text] = self._pool.where(each.text)
        holds, unknown = self._exact[each.text]
        return replace(each, holds=holds, possible=holds | unknown)


def _cuts(measures: list[Measure], wanted: Mask) -> Iterator[Condition]:
    return (each for measure in measures for each in measure.cuts(wanted))
