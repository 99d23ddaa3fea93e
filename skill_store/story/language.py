"""A Story as data: its steps, and the branches that they make."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from skill_store.cases.model import digest
from skill_store.story.expressions import (
    KEYWORDS,
    all_of,
    conjuncts,
    expressions_in,
    rename,
    rename_in,
    sample,
    variables,
)
from skill_store.story.expressions.terms import GIVEN
from skill_store.story.keys import branch_key
from skill_store.story.steps import (
    Advice,
    Alternative,
    AnyOf,
    Assert,
    Branching,
    CallStep,
    Conclude,
    EachOf,
    Ending,
    Find,
    Fix,
    Goal,
    HandOver,
    If,
    Named,
    NoneOf,
    Pick,
    Read,
    Search,
    Step,
    Steps,
    StopIfFound,
    Value,
    Write,
)
from skill_store.tools.calls import Call

__all__ = [
    "GIVEN",
    "PICKS",
    "RESERVED",
    "Advice",
    "Alternative",
    "AnyOf",
    "Assert",
    "Branch",
    "Branching",
    "CallStep",
    "Conclude",
    "EachOf",
    "Ending",
    "Find",
    "Fix",
    "Goal",
    "HandOver",
    "If",
    "Named",
    "NoneOf",
    "Pick",
    "Read",
    "Search",
    "Step",
    "Steps",
    "StopIfFound",
    "Story",
    "Value",
    "Write",
    "ends",
    "expressions_of",
    "only_finds",
    "renamed",
    "rewrite",
    "uses",
    "variable_for",
    "walk",
]

PICKS = ("one_of", "first_of", "last_of")
RESERVED = KEYWORDS | {*GIVEN, *PICKS, "conclude", "hand_over", "row", "n", "assert", "then", "none_of", "where"}


def variable_for(key: str) -> str:
    """The variable that holds an input: `order-id` is `order_id`, and a reserved `type` is `type_`."""
    name = re.sub(r"\W+", "_", key, flags=re.ASCII).strip("_")
    if not name[:1].isalpha() or not key.isascii():
        name = f"input_{digest(key)[:4]}"
    return f"{name}_" if name in RESERVED else name


_EXPRESSIONS = ("value", "rows", "where", "largest", "smallest", "condition", "check")
_TEMPLATES = ("args", "or_args", "fields")


@dataclass(frozen=True)
class Branch:
    """One way to a conclusion."""

    key: str
    """The same in two versions exactly when the conclusion and all that it rests on are."""
    conclude: Ending
    conditions: tuple[str, ...]
    """All that must hold, checks included."""
    defined: dict[str, Named]
    """The steps that it needs, in order. Picks that it lies inside are among them."""
    signs: tuple[str, ...] = ()
    """The conditions under `if` and `assert`."""
    checks: tuple[str, ...] = ()
    in_scope: tuple[Named, ...] = field(default=(), repr=False, compare=False)
    """For a branch with a fix: every step that its goal could name."""

    @property
    def cause(self) -> str:
        return str(self.conclude.fields["cause"])

    @property
    def section(self) -> str | None:
        """The runbook's section that it comes from, if any."""
        return self.conclude.advice.section if self.conclude.advice else None


@dataclass(frozen=True)
class Story:
    steps: Steps
    trigger: Steps = ()
    needs: tuple[str, ...] = ()
    from_question: dict[str, str] = field(default_factory=dict)
    about: tuple[str, ...] = ()
    known: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For an input that is a plain word, the values seen so far."""
    goals: tuple[Goal, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        """Without `branches`, whose ids mean nothing in another process."""
        return Story, (self.steps, self.trigger, self.needs, self.from_question, self.about, self.known, self.goals)

    @cached_property
    def branches(self) -> dict[int, Branch]:
        """By the `id` of each concluding step."""
        found: dict[int, Branch] = {}
        _branches((*self.trigger, *self.steps), _Way(), {}, found)
        return found

    @cached_property
    def by_key(self) -> dict[str, Branch]:
        return {branch.key: branch for branch in self.branches.values()}

    def branches_in(self, steps: Steps) -> list[Branch]:
        """Those that end among these steps of its own, at any depth."""
        if len(steps) == 1 and (branch := self.branches.get(id(steps[0]))):
            return [branch]
        return [self.branches[id(step)] for step in walk(steps) if isinstance(step, Ending)]

    @cached_property
    def sample_calls(self) -> list[Call]:
        """Those that the diagnosis may make. A fix's writes are not among them."""
        steps = walk((*self.trigger, *self.steps))
        return [Call(step.tool, sample(step.args, self.known)) for step in steps if isinstance(step, CallStep)]

    @cached_property
    def tools(self) -> frozenset[str]:
        called = (step.tool for step in walk((*self.trigger, *self.steps)) if isinstance(step, CallStep))
        return frozenset((*called, *(write.tool for fix in self.fixes for write in fix.writes)))

    @cached_property
    def fixes(self) -> list[Fix]:
        return [step.fix for step in walk(self.steps) if isinstance(step, Ending) and step.fix]


def walk(steps: Steps) -> Iterator[Step]:
    for step in steps:
        yield step
        if isinstance(step, Branching):
            yield from walk((*(step.then or ()), *step.otherwise))


def ends(step: Step) -> bool:
    """Whether no step can follow it."""
    return isinstance(step, Conclude | HandOver) and not only_finds(step)


def only_finds(step: Step) -> bool:
    """Whether each way through it that ends does so in a finding, after which the Story goes on."""
    return _endings(step) == {Find}


def _endings(step: Step) -> set[type]:
    if isinstance(step, EachOf):  # whatever ends inside it ends one row
        return {Find}
    if isinstance(step, HandOver) and step.later:
        return {Find}
    if isinstance(step, If | Pick):
        return {kind for inner in (*(step.then or ()), *step.otherwise) for kind in _endings(inner)}
    return {type(step)} if isinstance(step, Ending | HandOver) else set()


def rewrite(steps: Steps, change: Callable[[Step], Step]) -> Steps:
    """The steps with `change` applied to each, at every depth."""
    changed = []
    for step in map(change, steps):
        if isinstance(step, If | Pick) and step.then is not None:
            step = replace(step, then=rewrite(step.then, change), otherwise=rewrite(step.otherwise, change))
        elif isinstance(step, EachOf):
            step = replace(step, then=rewrite(step.then, change))
        changed.append(step)
    return tuple(changed)


def expressions_of(step: Step) -> list[str]:
    """The step's own expressions, without those of the steps inside it."""
    own = [text for name in _EXPRESSIONS if (text := getattr(step, name, None))]
    templates = [[*held] if isinstance(held := getattr(step, name, ()), tuple) else held for name in _TEMPLATES]
    templates += [other.args for other in getattr(step, "alternatives", ())]
    if isinstance(step, Read) and step.search:
        own += [step.search.rows, step.search.until]
    if isinstance(step, Ending) and step.fix:
        own += [step.fix.goal] if step.fix.goal else []
        templates += [write.args for write in step.fix.writes]
    return [*own, *expressions_in(templates)]


def uses(step: Step) -> list[str]:
    own = ("row", step.name) if isinstance(step, Read) and step.search else ("row",)
    return list(dict.fromkeys(name for text in expressions_of(step) for name in variables(text) if name not in own))


def renamed[S: Step](step: S, names: Mapping[str, str]) -> S:
    """One step with its own name and its variables replaced."""
    changes: dict[str, Any] = {
        name: rename(text, names) for name in _EXPRESSIONS if (text := getattr(step, name, None))
    }
    if isinstance(step, CallStep):
        changes.update(args=rename_in(step.args, names), or_args=tuple(rename_in(list(step.or_args), names)))
        changes.update(
            alternatives=tuple(replace(other, args=rename_in(other.args, names)) for other in step.alternatives)
        )
    if isinstance(step, Read) and step.search:
        changes.update(search=Search(rename(step.search.rows, names), rename(step.search.until, names)))
    if isinstance(step, Ending):
        changes.update(fields=rename_in(step.fields, names))
        if step.fix:
            writes = tuple(Write(write.tool, rename_in(write.args, names)) for write in step.fix.writes)
            changes.update(fix=Fix(writes, step.fix.goal and rename(step.fix.goal, names)))
        if advice := step.advice:
            show, fix = (names.get(name, name) for name in advice.show), rename_in(list(advice.fix), names)
            changes.update(advice=replace(advice, show=tuple(show), fix=tuple(fix)))
    if isinstance(step, Named):
        changes.update(name=names.get(step.name, step.name))
    return replace(step, **changes)


@dataclass(frozen=True)
class _Way:
    """What holds at some place in a Story."""

    conditions: tuple[str, ...] = ()
    signs: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    inside: tuple[str, ...] = ()

    def given(self, condition: str, check: str | None = None) -> _Way:
        signs, checks = conjuncts(condition), conjuncts(check) if check else []
        return _Way((*self.conditions, *signs, *checks), (*self.signs, *signs), (*self.checks, *checks), self.inside)


def _branches(steps: Steps, way: _Way, defined: dict[str, Named], found: dict[int, Branch]) -> None:
    defined = dict(defined)
    for step in steps:
        match step:
            case Assert():
                way = way.given(step.condition)
            case If():
                _branches(step.then, way.given(step.condition, step.check), defined, found)
                if step.otherwise:
                    denied = f"!({all_of(filter(None, (step.condition, step.check)))})"
                    _branches(step.otherwise, replace(way, conditions=(*way.conditions, denied)), defined, found)
            case Pick(then=tuple() as then) | EachOf(then=then):
                bare = replace(step, then=None, otherwise=()) if isinstance(step, Pick) else replace(step, then=())
                _branches(then, replace(way, inside=(*way.inside, step.name)), defined | {step.name: bare}, found)
                _branches(step.otherwise, way, defined, found)
            case CallStep() | Value() | Pick():
                defined[step.name] = step
            case Conclude() | Find():
                found[id(step)] = _branch(step, way, defined)


def _branch(ending: Ending, way: _Way, defined: dict[str, Named]) -> Branch:
    diagnosis = replace(ending, fix=None) if ending.fix else ending
    wanted = {*way.inside, *uses(diagnosis), *(name for text in way.conditions for name in variables(text))}
    for name, step in reversed(defined.items()):
        if name in wanted:
            wanted.update(uses(replace(step, alternatives=()) if isinstance(step, CallStep) else step))
    needed = {name: step for name, step in defined.items() if name in wanted}
    key = branch_key(ending, way.conditions, bool(way.checks), needed, way.inside)
    return Branch(
        key, ending, way.conditions, needed, way.signs, way.checks, tuple(defined.values()) if ending.fix else ()
    )
