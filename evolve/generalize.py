"""From the calls that runs made to steps that fit any case: each argument becomes a constant or a variable."""

import json
import re
from dataclasses import dataclass, field, replace
from itertools import islice, product
from typing import Any

from evolve.equivalents import columns_of
from evolve.offsets import within_range
from evolve.origins import Origins
from evolve.phrases import Masker
from evolve.picks import find_picks
from evolve.pool import Pool, Source
from replay.ranges import bounds
from skill_store.story.expressions import expressions_in, pieces, sample
from skill_store.story.language import CallStep, uses
from skill_store.text.words import words
from skill_store.tools.actions import Actions
from skill_store.tools.calls import Args
from skill_store.tools.commands import canonical

MAX_DEPTH = 6
MAX_CALLS = 40
MAX_TEMPLATES = 48
_VERBS = frozenset(
    [
        "get",
        "list",
        "fetch",
        "read",
        "find",
        "lookup",
        "look",
        "up",
        "query",
        "search",
        "show",
        "load",
        "retrieve",
        "by",
        "for",
        "of",
    ]
)


@dataclass
class _Template:
    step: CallStep
    explains: set[tuple[int, int]] = field(default_factory=set)
    """The calls that it stands for, each as its case and its place there."""

    @property
    def indirection(self) -> tuple[int, int, str]:
        found = list(expressions_in(self.step.args))
        depth = sum(int(number) for text in found for number in re.findall(r"\bv(\d+)", text))
        return len(found) + sum(text.count("(") for text in found), depth, repr(self.step)


def _templates(pool: Pool, origins: Origins, sources: list[Source]) -> list[_Template]:
    found: dict[tuple[str, Any], _Template] = {}
    for case, each in enumerate(pool.cases):
        for place, made in enumerate(each.made):
            # Only what this case's runs saw can have fed the call, and no call feeds itself.
            seen = [s for s in sources if s.used >> case & 1 and not _rests_on(s, case, made.output)]
            names = sorted(made.call.args)
            ends, time = bounds(made.call.args), pool.scopes[case]["time"]
            options = [
                within_range(made.call.args[name], time, name == ends[0])
                if name in ends
                else origins.templates(made.call.args[name], case, seen)
                for name in names
            ]
            for choice in islice(product(*options), MAX_TEMPLATES):
                args = dict(zip(names, choice, strict=True))
                key = made.call.tool, _one_spelling(each.recording.actions, made.call.tool, args)
                if key not in found:
                    found[key] = _Template(CallStep("", made.call.tool, args))
                elif args != (before := found[key].step.args):
                    plainest = min(before, args, key=lambda each: (len(ascii(each)), repr(each)))
                    found[key].step = CallStep("", made.call.tool, plainest)
                found[key].explains.add((case, place))
    return list(found.values())


def _one_spelling(actions: Actions, tool: str, args: Args) -> Any:
    """Equal for two templates of a command that differ only in spelling."""
    if not actions.commands(tool, args):
        return json.dumps(args)
    return actions.key(tool, sample(args)), tuple(expressions_in(args))


def _rests_on(source: Source, case: int, output: Any) -> bool:
    return any(other.is_call and other.values.get(case) == output for other in source.needs)


def _cover(pool: Pool, templates: list[_Template]) -> list[_Template]:
    """The fewest templates that stand for the calls which are usual for some cause. The rest were detours."""

    def usual(calls: set[tuple[int, int]]) -> bool:
        cases = sum(1 << case for case in {case for case, _ in calls})
        shares = (((cases & mask).bit_count(), mask.bit_count()) for mask in pool.causes.values())
        return any(count >= max(2, total / 4) for count, total in shares) or cases.bit_count() > len(pool.cases) / 2

    chosen: list[_Template] = []
    explained: set[tuple[int, int]] = set()
    candidates = sorted((each for each in templates if usual(each.explains)), key=lambda each: each.indirection)
    while candidates and len(chosen) < MAX_CALLS:
        chosen.append(max(candidates, key=lambda each: len(each.explains - explained)))
        explained |= chosen[-1].explains
        candidates = [each for each in candidates if usual(each.explains - explained)]
    return chosen


def _columns(pool: Pool, template: _Template) -> set[tuple[str, ...]]:
    return {
        column
        for case, place in sorted(template.explains)[:3]
        for column in columns_of(pool.cases[case].made[place].output)
    }


def _adds_options(command: str, other: str) -> bool:
    own, more = (set(re.split(r" (?=-)", canonical(sample(text), "shell"))) for text in (command, other))
    return own < more and list(expressions_in(command)) == list(expressions_in(other))


def _with_equivalents(pool: Pool, narrow: _Template, templates: list[_Template]) -> CallStep:
    """A call is equivalent if it only adds constant arguments or options, and its output only adds columns."""
    args, wider = narrow.step.args, []
    for other in templates:
        extra = {name: value for name, value in other.step.args.items() if name not in args}
        for name, syntax in pool.cases[0].recording.actions.commands(narrow.step.tool, args):
            if syntax == "shell" and _adds_options(args[name], str(other.step.args.get(name))):
                extra[name] = other.step.args[name]
        added = {name: value for name, value in extra.items() if name not in args}
        if other.step == replace(narrow.step, args=args | extra) and extra and not any(expressions_in(added)):
            if len(other.explains) > 1 and set() < _columns(pool, narrow) < _columns(pool, other):
                wider.append(extra)
    return replace(narrow.step, or_args=tuple(sorted(wider, key=repr)))


def call_label(pool: Pool, step: CallStep) -> str:
    """A name for a call's output: what it lists, what it looks at, or what the tool is called."""
    noun = [word for word in words(step.tool) if word not in _VERBS and word.isascii()] or ["result"]
    for name, syntax in pool.cases[0].recording.actions.commands(step.tool, step.args):
        text = " ".join(pieces(step.args[name])[::2])
        text = re.sub(r"(?is)^.*?\bfrom\b", "", text) if syntax == "sql" else text.split(" -")[0]
        said = [word for word in words(text) if word not in _VERBS and word.isascii()]
        noun = (said[:1] if syntax == "sql" else said[1:3] or said) or noun
    constants = [
        held for held in step.args.values() if isinstance(held, str) and re.fullmatch(r"[A-Za-z_-]{3,24}", held)
    ]
    if not constants:
        return "_".join(noun[-3:])
    kind = "_".join(words(constants[0]))
    if any(pool.sources[name].step for name in uses(step) if name in pool.sources):
        return f"{kind.removesuffix('s')}_detail"
    return kind if kind.endswith("s") or len(kind) > 10 else f"{kind}_{noun[-1]}"


def add_calls(pool: Pool, origins: Origins, sources: list[Source]) -> list[Source]:
    templates = _templates(pool, origins, sources)
    steps = [_with_equivalents(pool, each, templates) for each in _cover(pool, templates)]
    kept = {
        repr(replace(s.step, name="", or_args=())): s
        for s in pool.sources.values()
        if s.kept and isinstance(s.step, CallStep)
    }
    return [kept.get(repr(replace(step, or_args=()))) or pool.add(step, call_label(pool, step)) for step in steps]


def generalize(pool: Pool, origins: Origins, masker: Masker, known: list[Source]) -> list[Source]:
    """Every source worth trying, found outward from the known ones: calls, then picks from them, then further calls."""
    sources, searched = list(known), set()
    calls: list[Source] = []
    for _ in range(MAX_DEPTH):
        count = len(sources)
        calls = add_calls(pool, origins, sources)
        sources += [call for call in calls if call not in sources]
        for call in [source for source in sources if source.is_call and source not in searched]:
            searched.add(call)
            sources += [pick for pick in find_picks(pool, call, masker) if pick not in sources]
        if len(sources) == count:
            break
    # A constant that a later round found the origin of is no longer wanted.
    wanted = {*known, *(need for call in calls for need in call.needs)}
    return [source for source in sources if all(need in wanted for need in source.needs if need.is_call)]
