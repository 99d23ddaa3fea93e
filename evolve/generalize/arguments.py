"""From calls to templates: each argument becomes a constant, or is traced to where it came from."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any

from evolve.generalize.origins import Origin, origins
from evolve.generalize.subjects import mention
from evolve.generalize.survey import Frame, Survey
from evolve.generalize.times import within_range
from evolve.prune import Lesson, Look
from replay.ranges import bounds
from skill_store.story.expressions import expressions_in, join_pieces, literal, placeholder, sample
from skill_store.text.words import TOKEN, looks_like_id, words
from skill_store.tools.calls import Call

MIN_CASES = 2
"""A call that fewer cases made was one person's detour."""
MAX_OPTIONS = 48
RIVAL_SHARE = 0.15
"""Several listings may name the same thing. Each that led to this share of a call's uses gets a template."""


@dataclass(frozen=True)
class Option:
    """One way to write a value."""

    template: Any
    frames: frozenset[Frame] = frozenset()


@dataclass(eq=False)
class Template:
    call: Call
    frame: Frame
    uses: list[tuple[Lesson, Look]] = field(default_factory=list)

    @property
    def cases(self) -> set[Lesson]:
        return {lesson for lesson, _ in self.uses}

    @property
    def expressions(self) -> list[str]:
        return list(expressions_in(self.call.args))

    @property
    def has_id(self) -> bool:
        return any(map(looks_like_id, TOKEN.findall(json.dumps(sample(self.call.args)))))


Tracer = Callable[[Any], list[Origin]]


def _with_slots(text: str, slots: list[tuple[tuple[int, int], Origin]]) -> Option:
    parts, done = list[str](), 0
    for (start, stop), origin in sorted(slots, key=lambda slot: slot[0]):
        if start >= done:
            parts, done = [*parts, text[done:start], origin.expression], stop
    return Option(join_pieces([*parts, text[done:]]), frozenset(origin.frame for _, origin in slots))


def ways_to_write(value: Any, subjects: list[str], trace: Tracer) -> list[Option]:
    """The templates that give this value. A subject inside it is always a variable."""
    if isinstance(value, dict | list):
        keys = list(value) if isinstance(value, dict) else range(len(value))
        choices = islice(product(*(ways_to_write(value[key], subjects, trace)[:3] for key in keys)), MAX_OPTIONS)
        return [
            Option(
                dict(zip(keys, parts, strict=True)) if isinstance(value, dict) else parts,
                frozenset().union(*(option.frames for option in choice)),
            )
            for choice in choices
            for parts in [[option.template for option in choice]]
        ]
    if value is None or isinstance(value, bool) or value == "":
        return [Option(value)]
    whole = [Option(placeholder(origin.expression), frozenset([origin.frame])) for origin in trace(value)]
    if str(value) in subjects:
        return whole
    if not isinstance(value, str):
        return [*whole, Option(value)]
    given = [(found.span(), trace(each)[0]) for each in subjects for found in mention(each).finditer(value)]
    options = [*whole, _with_slots(value, given) if given else Option(literal(value))]
    tokens = [token for token in TOKEN.finditer(value) if token[0] != value and len(token[0]) > 2]
    tokens = [token for token in tokens if not any(token.start() <= span[0] < token.end() for span, _ in given)]
    traced = [(token, found) for token in tokens if (found := trace(token[0]))]
    ids = [pair for pair in traced if looks_like_id(pair[0][0])]
    for chosen in (*[ids] * (len(ids) > 1), *([pair] for pair in traced)):
        for filling in islice(product(*(found for _, found in chosen)), MAX_OPTIONS):
            options.append(
                _with_slots(value, [*given, *zip((token.span() for token, _ in chosen), filling, strict=True)])
            )
    return options


def subjects_of(survey: Survey, lesson: Lesson) -> list[str]:
    """As text, the longest first. A short number or a flag would be found in too many places by chance."""
    values = (subject.values.get(lesson) for subject in survey.subjects)
    return sorted(
        {str(value) for value in values if type(value) in (str, int) and len(str(value)) > 1},
        key=lambda v: (-len(v), v),
    )


def _templates_of(survey: Survey, lesson: Lesson, look: Look) -> Iterator[tuple[Call, Frame]]:
    args, subjects, time = look.call.args, subjects_of(survey, lesson), lesson.recording.question.time
    ends, names = bounds(args), sorted(args)
    options = [
        [Option(each) for each in within_range(args[name], time, name == ends[0])]
        if name in ends
        else ways_to_write(args[name], subjects, lambda value: origins(survey, lesson, value, look.output))
        for name in names
    ]
    for choice in islice(product(*options), MAX_OPTIONS * 4):
        listings = frozenset().union(*(option.frames for option in choice)) - {survey.whole}
        if len(listings) <= 1:
            call = Call(look.call.tool, {name: option.template for name, option in zip(names, choice, strict=True)})
            yield call, next(iter(listings), survey.whole)


def _identity(survey: Survey, call: Call, frame: Frame) -> Hashable:
    """Equal for two templates of a command that differ only in spelling."""
    if survey.actions.commands(call.tool, call.args):
        return frame, survey.actions.key(call.tool, sample(call.args)), tuple(expressions_in(call.args))
    return frame, call.tool, json.dumps(call.args, sort_keys=True)


def _form(call: Call) -> str:
    """The same for calls that differ only in their ids and numbers."""
    return re.sub(r"[\w.:@-]*\d[\w.:@-]*", "0", f"{call.tool} {json.dumps(call.args, sort_keys=True)}")


def _holds_no_stray_id(template: Template, forms: Counter[str]) -> bool:
    """An id may stay in a call only if most calls of that form have the same one: then it is a constant."""
    return (
        not template.has_id
        or len(template.uses) > sum(forms[form] for form in {_form(look.call) for _, look in template.uses}) / 2
    )


def _has_number_of_one_row(template: Template, calls_of_tool: int) -> bool:
    """A number that went with only one or two of many rows, as a port does, belongs to them and is no constant."""
    if not template.frame.row or not any(type(held) is int for held in template.call.args.values()):
        return False
    return len({str(look.call) for _, look in template.uses}) <= min(2, calls_of_tool / 3)


def _names_one_subject(template: Template, survey: Survey) -> bool:
    """Whether an argument is shaped like a subject, as `IFOYYZ` is like `M05KNL`, and only a few cases have it."""
    patterns = [subject.pattern for subject in survey.subjects if subject.pattern]
    spelled = any(re.fullmatch(pattern, str(held)) for pattern in patterns for held in template.call.args.values())
    return spelled and len(template.cases) <= len(survey.teaching) / 2


def _indirection(template: Template) -> tuple[int, int, int, str]:
    """Of two templates for the same calls, the one with no needless variable and the shorter way there is better."""
    found = template.expressions
    return len(found), sum(text.count("(") for text in found), len(words(str(template.call))), str(template.call)


def _reads_of(lesson: Lesson) -> Iterable[Look]:
    return *lesson.looks.values(), *lesson.after_fix.values()


def find_templates(survey: Survey, calls_of: Callable[[Lesson], Iterable[Look]] = _reads_of) -> list[Template]:
    """The fewest templates that stand for the calls that recur."""
    found: dict[Hashable, Template] = {}
    forms: Counter[str] = Counter()
    distinct: dict[str, set[str]] = defaultdict(set)
    for lesson in survey.teaching:
        for look in calls_of(lesson):
            forms[_form(look.call)] += 1
            distinct[look.call.tool].add(str(look.call))
            for identity, pair in {
                _identity(survey, *pair): pair for pair in _templates_of(survey, lesson, look)
            }.items():
                found.setdefault(identity, Template(*pair)).uses.append((lesson, look))
    usual = [each for each in found.values() if len(each.cases) >= MIN_CASES and _holds_no_stray_id(each, forms)]
    usual = [each for each in usual if not _names_one_subject(each, survey)]
    by_tool: dict[str, list[Template]] = defaultdict(list)
    for template in sorted(usual, key=_indirection):
        if not _has_number_of_one_row(template, len(distinct[template.call.tool])):
            by_tool[template.call.tool].append(template)
    return [template for own in by_tool.values() for template in _cover(own, survey.whole)]


def _cover(templates: list[Template], whole: Frame) -> list[Template]:
    def uses(template: Template) -> set[int]:
        return {id(look) for _, look in template.uses}

    chosen: list[Template] = []
    explained: set[int] = set()
    left = {template: uses(template) for template in templates}
    while left := {each: own - explained for each, own in left.items() if len(own - explained) >= MIN_CASES}:
        chosen.append(max(left, key=lambda each: len(left[each])))
        explained |= left[chosen[-1]]
    # A call that is made for rows was at times made with no listing before it. That does not make it a constant.
    for_rows = {str(look.call) for template in chosen if template.frame is not whole for _, look in template.uses}
    chosen = [each for each in chosen if each.frame is not whole or str(each.uses[0][1].call) not in for_rows]
    for best in [template for template in chosen if template.frame is not whole]:
        # The same call may be reached through another listing, or be made for one fixed thing, such as a front door.
        rivals: dict[Frame, Template] = {}
        for other in sorted(templates, key=lambda each: -len(each.uses)):
            shared = len(uses(other) & uses(best))
            enough = shared >= len(best.uses) * (0.5 if other.frame is whole else RIVAL_SHARE) and shared >= MIN_CASES
            # People who look at many rows may always look at the one that an earlier output names.
            if other.frame is whole and len(other.expressions) >= len(best.expressions):
                enough = enough or shared >= max(MIN_CASES, len(best.cases) / 2)
            if other.frame is not best.frame and enough and other.has_id == best.has_id:
                rivals.setdefault(other.frame, other)
        chosen += (rival for rival in rivals.values() if rival not in chosen)
    return chosen
