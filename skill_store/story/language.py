"""A Story as data. Strings named `condition`, `rows`, `where` or `value` are expressions; args are templates."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

from skill_store.cases.model import digest
from skill_store.story.expressions import KEYWORDS, conjuncts, expressions_in, rename, rename_in, sample, variables
from skill_store.story.expressions.terms import GIVEN as GIVEN
from skill_store.tools.calls import Call

PICKS = ("one_of", "first_of", "last_of")
RESERVED = KEYWORDS | {*GIVEN, *PICKS, "conclude", "hand_over", "row", "n", "assert", "then", "none_of", "where"}


def variable_for(key: str) -> str:
    """The variable that holds an input: `order-id` is `order_id`, and a reserved `type` is `type_`."""
    name = re.sub(r"\W+", "_", key, flags=re.ASCII).strip("_")
    if not name[:1].isalpha() or not key.isascii():
        name = f"input_{digest(key)[:4]}"
    return f"{name}_" if name in RESERVED else name


@dataclass(frozen=True)
class CallStep:
    name: str
    tool: str
    args: dict[str, Any]
    or_args: tuple[dict[str, Any], ...] = ()
    """Each is laid over `args` to give an equivalent call, which replay takes if the first was not recorded."""


@dataclass(frozen=True)
class Value:
    name: str
    value: str


@dataclass(frozen=True)
class Pick:
    name: str
    mode: str
    rows: str
    where: str | None = None
    largest: str | None = None
    smallest: str | None = None
    then: Steps | None = None
    otherwise: Steps = ()


@dataclass(frozen=True)
class NoneOf:
    rows: str
    where: str | None = None


@dataclass(frozen=True)
class Assert:
    condition: str


@dataclass(frozen=True)
class If:
    condition: str
    then: Steps
    otherwise: Steps = ()


@dataclass(frozen=True)
class Conclude:
    fields: dict[str, Any]


@dataclass(frozen=True)
class HandOver:
    reason: str


Named = CallStep | Value | Pick
Step = Named | NoneOf | Assert | If | Conclude | HandOver
Steps = tuple[Step, ...]
S = TypeVar("S", bound=Step)
_EXPRESSIONS = ("value", "rows", "where", "largest", "smallest", "condition")
_TEMPLATES = ("args", "or_args", "fields")


@dataclass(frozen=True)
class Branch:
    """One way to a conclusion."""

    key: str
    """The same in two versions exactly when the conclusion and all that it rests on are."""
    conclude: Conclude
    conditions: tuple[str, ...]
    defined: dict[str, Named]
    """The steps that it needs, in order. Picks that it lies inside are among them."""


@dataclass(frozen=True)
class Story:
    steps: Steps
    trigger: Steps = ()
    needs: tuple[str, ...] = ()
    from_question: dict[str, str] = field(default_factory=dict)
    about: tuple[str, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        """Without `branches`, whose ids mean nothing in another process."""
        return Story, (self.steps, self.trigger, self.needs, self.from_question, self.about)

    @cached_property
    def branches(self) -> dict[int, Branch]:
        """By the `id` of each concluding step."""
        found: dict[int, Branch] = {}
        _branches((*self.trigger, *self.steps), (), (), {}, found)
        return found

    @cached_property
    def sample_calls(self) -> list[Call]:
        steps = walk((*self.trigger, *self.steps))
        return [Call(step.tool, sample(step.args)) for step in steps if isinstance(step, CallStep)]

    @cached_property
    def tools(self) -> frozenset[str]:
        return frozenset(step.tool for step in walk((*self.trigger, *self.steps)) if isinstance(step, CallStep))


def walk(steps: Steps) -> Iterator[Step]:
    for step in steps:
        yield step
        if isinstance(step, If | Pick):
            yield from walk((*(step.then or ()), *step.otherwise))


def rewrite(steps: Steps, change: Callable[[Step], Step]) -> Steps:
    """The steps with `change` applied to each, at every depth."""
    changed = []
    for step in map(change, steps):
        if isinstance(step, If | Pick) and step.then is not None:
            step = replace(step, then=rewrite(step.then, change), otherwise=rewrite(step.otherwise, change))
        changed.append(step)
    return tuple(changed)


def expressions_of(step: Step) -> list[str]:
    """The step's own expressions, without those of the steps inside it."""
    own = [text for name in _EXPRESSIONS if (text := getattr(step, name, None))]
    templates = [[*held] if isinstance(held := getattr(step, name, ()), tuple) else held for name in _TEMPLATES]
    return [*own, *expressions_in(templates)]


def uses(step: Step) -> list[str]:
    return list(dict.fromkeys(name for text in expressions_of(step) for name in variables(text) if name != "row"))


def renamed(step: S, names: Mapping[str, str]) -> S:
    """One step with its own name and its variables replaced."""
    changes: dict[str, Any] = {
        name: rename(text, names) for name in _EXPRESSIONS if (text := getattr(step, name, None))
    }
    if isinstance(step, CallStep):
        changes.update(args=rename_in(step.args, names), or_args=tuple(rename_in(list(step.or_args), names)))
    if isinstance(step, Conclude):
        changes.update(fields=rename_in(step.fields, names))
    if isinstance(step, Named):
        changes.update(name=names.get(step.name, step.name))
    return replace(step, **changes)


def _branches(
    steps: Steps,
    conditions: tuple[str, ...],
    inside: tuple[str, ...],
    defined: dict[str, Named],
    found: dict[int, Branch],
) -> None:
    defined = dict(defined)
    for step in steps:
        match step:
            case Assert():
                conditions += (*conjuncts(step.condition),)
            case If():
                _branches(step.then, (*conditions, *conjuncts(step.condition)), inside, defined, found)
                _branches(step.otherwise, (*conditions, f"!({step.condition})"), inside, defined, found)
            case Pick(then=tuple() as then):
                bare = replace(step, then=None, otherwise=())
                _branches(then, conditions, (*inside, step.name), defined | {step.name: bare}, found)
                _branches(step.otherwise, conditions, inside, defined, found)
            case CallStep() | Value() | Pick():
                defined[step.name] = step
            case Conclude():
                wanted = {*inside, *uses(step), *(name for text in conditions for name in variables(text))}
                for name in reversed(defined):
                    if name in wanted:
                        wanted.update(uses(defined[name]))
                needed = {name: held for name, held in defined.items() if name in wanted}
                logic = digest([step.fields, sorted(conditions), sorted(map(repr, needed.values()))])
                found[id(step)] = Branch(f"{step.fields['cause']}#{logic[:6]}", step, conditions, needed)
