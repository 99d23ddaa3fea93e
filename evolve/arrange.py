"""From rules to the steps of a Story: the calls that settle most cases come first, and no call is made in vain."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from evolve.induce import Rule
from evolve.naming import Namer
from evolve.pool import Pool, Source
from skill_store.story.expressions import all_of, conjuncts, join_pieces, pieces, rename, rename_in, variables
from skill_store.story.language import CallStep, Conclude, HandOver, If, Pick, Step, Steps, Value
from skill_store.text.words import words

LAST_RESORT = HandOver("the evidence fits no cause seen before")


@dataclass(frozen=True)
class _Path:
    """A rule, or what is left of it further down a Story."""

    fields: dict[str, Any]
    conditions: tuple[str, ...]
    needs: frozenset[Source]
    weight: int


def _paths(rules: list[Rule]) -> list[_Path]:
    """New rules with one conclusion and the same calls become one branch, so that they are proved together."""
    groups: dict[object, list[Rule]] = defaultdict(list)
    for rule in rules:
        groups[id(rule) if rule.kept else (repr(rule.fields), rule.needs)].append(rule)
    paths = []
    for group in groups.values():
        texts = [[part for each in rule.conditions if each.text for part in conjuncts(each.text)] for rule in group]
        common = [text for text in texts[0] if all(text in other for other in texts)]
        rests = [all_of([text for text in each if text not in common]) for each in texts]
        conditions = (*common, " || ".join(rests)) if all(rests) else tuple(common)
        paths.append(
            _Path(group[0].fields, conditions, group[0].needs, sum(rule.covered.bit_count() for rule in group))
        )
    return sorted(paths, key=lambda path: (-path.weight, repr(path.fields)))


class Arranger:
    def __init__(self, pool: Pool, namer: Namer) -> None:
        self._pool, self._namer = pool, namer

    def steps(self, rules: list[Rule], scope: frozenset[Source]) -> Steps:
        paths = _paths(rules)
        steps: Steps = ()
        values: frozenset[str] = frozenset()
        for pick in sorted((source for source in scope if source.is_pick), key=lambda source: source.order):
            defined, values = self._values(pick, paths, values)
            steps += (*defined,)
        steps += self._block(paths, scope, values)
        return steps if steps and isinstance(steps[-1], Conclude) else (*steps, LAST_RESORT)

    def _ready(self, path: _Path, scope: frozenset[Source]) -> tuple[str, ...]:
        return tuple(text for text in path.conditions if self._pool.needs_of(variables(text)) <= scope)

    def _block(self, paths: list[_Path], scope: frozenset[Source], values: frozenset[str]) -> Steps:
        steps: list[Step] = []
        while paths:
            for path in sorted((path for path in paths if path.needs <= scope), key=lambda path: not path.conditions):
                ending = (Conclude(rename_in(self._named(path.fields, values), self._namer.names)),)
                if not path.conditions:
                    return (*steps, *ending)
                steps.append(If(self._text(path.conditions), ending))
            if not (paths := [path for path in paths if not path.needs <= scope]):
                break
            source = self._next(paths, scope)
            group = [path for path in paths if source in path.needs]
            guards = [self._ready(path, scope) for path in group]
            if all(guards):
                guard = tuple(text for text in guards[0] if all(text in other for other in guards)) or guards[0]
                inside = [path for path in group if set(guard) <= set(path.conditions)]
                rest = [
                    replace(path, conditions=tuple(t for t in path.conditions if t not in guard)) for path in inside
                ]
                steps.append(If(self._text(guard), self._block(rest, scope, values)))
                paths = [path for path in paths if path not in inside]
            elif source.is_pick:
                pick = self._namer.step(source)
                assert isinstance(pick, Pick)
                defined, inner = self._values(source, group, values)
                steps.append(replace(pick, then=(*defined, *self._block(group, scope | {source}, inner))))
                paths = [path for path in paths if path not in group]
            else:
                scope |= {source}
                assert source.step
                step = source.step
                if isinstance(step, CallStep):
                    defined, values = self._values(source, [_Path(step.args, (), frozenset(), 0)], values, always=True)
                    steps += defined
                    source = replace(source, step=replace(step, args=self._named(step.args, values)))
                steps.append(self._namer.step(source))
        return tuple(steps)

    def _next(self, paths: list[_Path], scope: frozenset[Source]) -> Source:
        """A call that some cases did not record comes as late as it can, so that the fewest reach it."""

        def worth(source: Source) -> tuple[bool, float, int]:
            own = [path for path in paths if source in path.needs]
            gaps = [sum(other.unknown.bit_count() for other in path.needs - scope) for path in own]
            shares = (
                path.weight / max(0.5, sum(other.is_call for other in path.needs - scope)) / (1 + gap)
                for path, gap in zip(own, gaps, strict=True)
            )
            return not source.unknown, sum(shares), -source.order

        return max(
            {source for path in paths for source in path.needs - scope if source.needs - {source} <= scope}, key=worth
        )

    def _text(self, conditions: tuple[str, ...]) -> str:
        return rename(all_of(list(conditions)), self._namer.names)

    def _values(
        self, source: Source, paths: list[_Path], values: frozenset[str], always: bool = False
    ) -> tuple[list[Step], frozenset[str]]:
        """Give a name to each computed value in these templates that can be worked out once `source` is known."""
        steps: list[Step] = []
        for label, expression in (pair for path in paths for pair in _computed(path.fields)):
            safe = always or (
                variables(expression) == (source.name,) and len(self._pool.values(expression)) == len(source.values)
            )
            if expression not in values and safe:
                values |= {expression}
                steps.append(Value(self._namer.fresh(expression, label), rename(expression, self._namer.names)))
        return steps, values

    def _named(self, fields: dict[str, Any], values: frozenset[str]) -> dict[str, Any]:
        def named(text: str) -> str:
            return join_pieces(
                [self._namer.names[p] if n % 2 and p in values else p for n, p in enumerate(pieces(text))]
            )

        return {name: named(held) if isinstance(held, str) else held for name, held in fields.items()}


def _computed(fields: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each expression that is more than a field, with the word that says what it means."""
    for name, held in fields.items():
        parts = pieces(held) if isinstance(held, str) else ()
        for before, expression in zip(parts[::2], parts[1::2], strict=False):
            if "(" in expression:
                yield (words(before) or (name,))[-1], expression
