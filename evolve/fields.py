"""Conditions on fields: their values, their sizes, and how they compare with each other."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations, islice, permutations
from typing import Any

from evolve.bits import Mask, mask_of
from evolve.conditions import NEGATION, Condition, Measure
from evolve.origins import direct, embedded
from evolve.vocabulary import NAMING, Identifiers, is_code
from skill_store.story import views
from skill_store.story.expressions import quoted
from skill_store.text.words import ALARM, stems

MAX_FIELDS = 300
MAX_COMPARED = 30
MAX_CATEGORY = 40
_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*(Z|[+-][\d:]+)?)?")
_ID_KEY = re.compile(r"(?:(?i:\b|_)(?i:id|uid|uuid|pid|port|timestamp|ts)|[a-z]Id)\W*$")
_COUNT = re.compile(r"-?[\d,]+(\.\d+)?(?P<unit>[A-Za-z%]*)(?: .*)?")

Column = dict[int, Any]


@dataclass
class Fields:
    """What the fields of one output offer, across cases."""

    conditions: list[Condition] = field(default_factory=list)
    measures: list[Measure] = field(default_factory=list)
    numbers: dict[str, Column] = field(default_factory=dict)
    texts: dict[str, Column] = field(default_factory=dict)
    times: dict[str, Column] = field(default_factory=dict)
    lists: dict[str, Column] = field(default_factory=dict)
    """The last four hold, by expression, the fields that can be compared with another's."""


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _measure(template: str, cost: float, words: str, column: Mapping[int, Any]) -> Measure:
    measure = Measure(template, cost, words)
    for case, held in column.items():
        for value in held if isinstance(held, list) else [held]:
            if _is_number(value):
                measure.note(case, float(value))
    return measure


def _categories(
    pairs: Iterator[tuple[int, Any]], name: str, identifiers: Identifiers
) -> Iterator[tuple[str, Mask, float]]:
    """The values that name a kind of thing, as CEL, with their cases and the cost of testing for them."""
    cases: dict[tuple[type, Any], Mask] = defaultdict(int)
    for case, value in pairs:
        cases[type(value), value] |= 1 << case

    def is_category(value: Any) -> bool:
        if value is None or isinstance(value, bool):
            return True
        if _ID_KEY.search(name) or isinstance(value, float) or identifiers.within(str(value)):
            return False
        if isinstance(value, str):
            return (
                len(value) <= MAX_CATEGORY
                and (is_code(value) or not re.search(r"\d", value))
                and not NAMING.search(name)
            )
        return len(cases) <= 8

    kinds = {key: mask for key, mask in cases.items() if is_category(key[1])}
    variety = len(kinds) / max(1, sum(mask.bit_count() for mask in cases.values()))
    for (kind, value), mask in kinds.items():
        yield quoted(value), mask, 0.6 + 2 * variety + 0.5 * (kind is int) - 0.2 * bool(ALARM.search(str(value)))


def _always_there(found: Fields, name: str, column: Column, identifiers: Identifiers) -> None:
    values = column.values()
    if all(isinstance(value, list) for value in values):
        found.measures.append(
            _measure(f"size({name}) <?>", 1, name, {case: len(held) for case, held in column.items()})
        )
        return
    if any(isinstance(value, list) for value in values):
        return
    for shown, mask, cost in _categories(iter(column.items()), name, identifiers):
        words = f"{name} {shown}"
        found.conditions.append(
            Condition(f"{name} == {shown}", mask, cost, words, f"{name} != {shown}", cost + NEGATION)
        )
    if all(isinstance(value, str) for value in values):
        _text_field(found, name, column)
    elif not _ID_KEY.search(name) and all(_is_number(value) or value is None for value in values):
        if all(map(_is_number, values)):
            found.numbers[name] = column
        guard = "" if name in found.numbers else f"{name} != null && "
        found.measures.append(_measure(f"{guard}{name} <?>", 0.9, name, column))


def _text_field(found: Fields, name: str, column: Column) -> None:
    if all(map(_TIME.fullmatch, column.values())):
        found.times[name] = column
        return
    found.texts[name] = column
    with suppress(ValueError):
        ratios = {case: views.ratio(value) for case, value in column.items()}
        short, none = (mask_of(case for case, value in ratios.items() if value < top) for top in (1, 1e-9))
        found.conditions.append(Condition(f"ratio({name}) < 1", short, 0.5, name, f"ratio({name}) >= 1", 0.8))
        found.conditions.append(Condition(f"ratio({name}) == 0", none, 0.6, name))
        return
    counts = [_COUNT.fullmatch(value) for value in column.values()]
    units = {count["unit"] if count else None for count in counts}
    if len(units) == 1 and not units & {None, *"smhd"} and not _ID_KEY.search(name):
        with suppress(ValueError):
            numbers = found.numbers[f"number({name})"] = {
                case: float(views.number(value)) for case, value in column.items()
            }
            found.measures.append(_measure(f"number({name}) <?>", 0.7, name, numbers))


def _anywhere(found: Fields, subject: str, values: Mapping[int, Any], skip: set[str], identifiers: Identifiers) -> None:
    """Fields inside lists, and those that only some cases have."""
    columns: dict[str, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
    paths: dict[views.Path, str] = {}
    for case, value in values.items():
        for keys, held in views.leaves(value):
            if keys not in paths:
                last_id = max((n for n, key in enumerate(keys) if key in identifiers), default=-1)
                paths[keys] = ".".join(keys[last_id + 1 :])
            columns[paths[keys]][case].append(held)
    for path in sorted(set(columns) - skip - {""}, key=lambda path: (-len(columns[path]), path))[:MAX_FIELDS]:
        column, name = columns[path], f"values({subject}, {quoted(path)})"
        found.lists[name] = {case: column.get(case, []) for case in values}
        pairs = ((case, one) for case, held in column.items() for one in held)
        for shown, mask, cost in _categories(pairs, path, identifiers):
            text = f"{shown} in {name}"
            found.conditions.append(Condition(text, mask, cost + 0.1, f"{path} {shown}", f"!({text})", cost + 0.4))
        if len(column) < len(values):
            found.conditions.append(Condition(f"size({name}) > 0", mask_of(column), 1, path, f"size({name}) == 0", 1))
        every = [one for held in column.values() for one in held]
        if all(_is_number(one) or one is None for one in every) and not _ID_KEY.search(path):
            found.measures.append(
                _measure(f"{name}.exists(n, {'n != null && ' * (None in every)}n <?>)", 1.1, path, column)
            )


def _should_agree(subject: str, values: Mapping[int, Any], usual: Sequence[Any]) -> Iterator[Condition]:
    """Pairs of fields that vary, and hold the same value in most outputs."""

    def by_name(value: Any) -> dict[str, set[str]]:
        found = defaultdict(set)
        for keys, held in views.fields(value)[: MAX_FIELDS * 2]:
            for name in {".".join(keys[-1:]), ".".join(keys[-2:])}:
                found[name].add(str(held))
        return found

    outputs = {case: by_name(value) for case, value in values.items()}
    sample = [*islice(outputs.values(), 40), *map(by_name, usual[:40])]
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for output in sample:
        holders = defaultdict(list)
        for name, held in output.items():
            if len(held) == 1:
                holders[next(iter(held))].append(name)
        for shared, names in holders.items():
            for pair in combinations(sorted(names)[:20], 2):
                alike[pair].append(shared)
    for (one, other), agreed in sorted(alike.items()):
        both = sum(one in output and other in output for output in sample)
        nested = f".{one}".endswith(f".{other}") or f".{other}".endswith(f".{one}")
        if len(set(agreed)) > 2 and len(agreed) >= max(0.4 * len(sample), 0.75 * both) and not nested:
            for first, second in ((one, other), (other, one)):
                mask = mask_of(
                    c for c, out in outputs.items() if out.get(second) and out.get(first, set()) - out[second]
                )
                related = stems(first.rpartition(".")[2]) & stems(second.rpartition(".")[2])
                text = f"differ({subject}, {quoted(first)}, {quoted(second)})"
                cost = 0.9 - 0.2 * bool(related) + 0.002 * len(first + second)
                if 0 < mask.bit_count() < 0.8 * len(outputs):
                    yield Condition(text, mask, cost, first, f"!{text}", cost + NEGATION)


def find_fields(subject: str, values: Mapping[int, Any], identifiers: Identifiers, usual: Sequence[Any] = ()) -> Fields:
    found = Fields()
    inner = {case: embedded(value, subject) for case, value in values.items()}
    if len(subjects := {expression for _, expression in inner.values()}) == 1:
        subject, values = subjects.pop(), {case: value for case, (value, _) in inner.items()}
    if all(isinstance(value, str) for value in values.values()):
        with suppress(ValueError):
            if any(sizes := [len(views.table(value)) for value in values.values()]):
                found.measures.append(
                    _measure(f"size(table({subject})) <?>", 1.6, "", dict(zip(values, sizes, strict=True)))
                )
                return found
        if any("\n" in value for value in values.values()):
            found.conditions += _should_agree(subject, values, usual)
            return found
    columns: dict[str, Column] = defaultdict(dict)
    for case, value in values.items():
        for name, held in islice(direct(value, subject), MAX_FIELDS):
            columns[name][case] = held
    plain = set()
    for name, column in sorted(columns.items()):
        if len(column) == len(values) and not identifiers.in_path(name):
            _always_there(found, name, column, identifiers)
            if not any(isinstance(held, list) for held in column.values()):
                plain.add(re.sub(r'\["(.*?)"\]', r".\1", name.removeprefix(subject))[1:])
    _anywhere(found, subject, values, plain, identifiers)
    return found


def _shared(one: Column, other: Column) -> list[tuple[int, Any, Any]]:
    return [(case, held, other[case]) for case, held in one.items() if case in other]


def comparisons(outputs: Sequence[Fields], case_times: Column) -> Fields:
    """Conditions between two fields, of one output or of two."""
    found = Fields()

    def varied(kind: str) -> list[tuple[str, Column]]:
        return [item for each in outputs for item in islice(getattr(each, kind).items(), MAX_COMPARED)][
            : MAX_COMPARED * 3
        ]

    for (one, left), (other, right) in permutations(varied("numbers"), 2):
        pairs, words = _shared(left, right), f"{one} {other}"
        if len({a for _, a, _ in pairs}) < 3 or len({b for _, _, b in pairs}) < 2:
            continue
        related = one.rpartition(".")[0] == other.rpartition(".")[0] or stems(one[3:]) & stems(other[3:])
        cost = 0.8 if related else 1.2
        for sign, opposite, mask in (
            (">", "<=", mask_of(case for case, a, b in pairs if a > b)),
            (">=", "<", mask_of(case for case, a, b in pairs if a >= b)),
            ("!=", "==", mask_of(case for case, a, b in pairs if a != b) if one < other else 0),
        ):
            if 0 < mask.bit_count() < len(pairs):
                found.conditions.append(
                    Condition(f"{one} {sign} {other}", mask, cost, words, f"{one} {opposite} {other}", cost + NEGATION)
                )
        if related and all(b > 0 for _, _, b in pairs):
            shares = {case: a / b for case, a, b in pairs}
            found.measures.append(_measure(f"number({one}) / number({other}) <?>", 1.8, words, shares))
    texts = [(name, column) for name, column in varied("texts") if len(set(column.values())) > 1]
    for (one, left), (other, right) in combinations(texts, 2):
        pairs = _shared(left, right)
        same = mask_of(case for case, a, b in pairs if a == b)
        if 1 < same.bit_count() < len(pairs):
            differs = mask_of(case for case, _, _ in pairs) & ~same
            signs = ("!=", "==") if same.bit_count() > differs.bit_count() else ("==", "!=")
            text, opposite = (f"{one} {sign} {other}" for sign in signs)
            found.conditions.append(Condition(text, differs if signs[0] == "!=" else same, 0.7, text, opposite, 1))
    for one, left in texts:
        for other, right in varied("lists"):
            pairs = _shared(left, right)
            inside = mask_of(case for case, a, b in pairs if a in b)
            if 1 < inside.bit_count() < len(pairs):
                text, outside = f"{one} in {other}", mask_of(case for case, _, _ in pairs) & ~inside
                found.conditions += [Condition(text, inside, 0.7, text), Condition(f"!({text})", outside, 0.9, text)]
    for (one, left), (other, right) in combinations([*varied("times")[:12], ("time", case_times)], 2):
        with suppress(ValueError):
            spans = {case: views.minutes(a, b) for case, a, b in _shared(left, right)}
            found.measures.append(_measure(f"minutes({one}, {other}) <?>", 1.3, f"{one} {other}", spans))
    return found
