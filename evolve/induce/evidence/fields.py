"""Evidence in fields: their values, their amounts, and sums and counts of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from evolve.generalize.origins import direct
from evolve.generalize.outputs import rows_of
from evolve.induce.evidence.base import Evidence, Fixed, Offer, Output, value_of
from evolve.induce.evidence.thresholds import Measure
from evolve.induce.evidence.wording import AGE, Masker
from evolve.induce.layout import Mask, mask_of
from skill_store.story import views
from skill_store.story.expressions import quoted
from skill_store.text.words import NAMING, is_alarming, is_code, stems, words

MAX_CATEGORY = 40
"""A longer value is a sentence, and is left to the phrases."""
MAX_CODES = 8
PATH_KEYS = 3
WHOLE_LIST = 0.2
"""The roughness of asking whether any of several values is so."""
TOTAL = 0.3
"""The roughness of counting or adding up a list, in place of saying what is in it."""
_IDENTIFYING = frozenset(["id", "uid", "uuid", "pid", "port", "timestamp", "ts", "ip"])
_AMOUNT = re.compile(r"-?[\d,]+(?:\.\d+)? ?(?P<unit>[A-Za-z%]{0,3})(?: \(.*\))?")
_KEY = re.compile(r"[^\W\d][\w./-]*(?: [\w-]+){0,2}")
_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*(Z|[+-][\d:]+)?)?")


@dataclass
class Column:
    """One field of one output, across examples."""

    output: Output
    expression: str
    """It gives the value, or if there are `several` a list of them."""
    path: str
    values: dict[int, list[Any]]
    several: bool = False
    is_sum: bool = False

    @cached_property
    def known(self) -> Mask:
        return mask_of(self.values)

    @cached_property
    def masks(self) -> dict[Any, Mask]:
        """By value, as a Story spells it."""
        found: dict[Any, Mask] = defaultdict(int)
        for bit, held in self.values.items():
            for value in held:
                found[type(value), value] |= 1 << bit
        return found

    @property
    def identifies(self) -> bool:
        return bool(NAMING.search(self.path)) or not _IDENTIFYING.isdisjoint(words(self.path)[-1:])

    @cached_property
    def is_time(self) -> bool:
        return all(isinstance(value, str) and _TIME.fullmatch(value) for _, value in self.masks)

    @cached_property
    def amount(self) -> Measure | None:
        """The field as a number, in its commonest unit."""
        seen = [value for _, value in self.masks if value is not None]
        if self.identifies or AGE.search(self.path) or not seen:
            return None
        if all(type(value) in (int, float) and abs(value) < 1e15 for value in seen):
            numbers = {bit: [float(v) for v in held if v is not None] for bit, held in self.values.items()}
            return Measure(
                self.output, self.expression, {b: n for b, n in numbers.items() if n}, self.path, self.several
            )
        spelled = [_AMOUNT.fullmatch(str(value).strip()) for value in seen]
        if self.several or not all(spelled):
            return None
        unit = Counter(match["unit"] for match in spelled if match).most_common(1)[0][0]
        convert = f"number(x) / number({quoted(f'1{unit}')})" if unit else "number(x)"
        converted = {bit: value_of(convert, str(held[0]).strip()) for bit, held in self.values.items()}
        amounts = {bit: [float(value)] for bit, value in converted.items() if isinstance(value, int | float)}
        return Measure(self.output, f"number({self.expression})", amounts, self.path, unit=unit)

    def evidence(self, text: str, holds: Mask, words: str = "", **more: Any) -> Evidence:
        found = Evidence(text, "value", holds, self.known, self.output.reads, f"{self.path} {words}", self.expression)
        return replace(found, on_row=self.output.on_row, **more)


@lru_cache(65536)
def _endings(keys: views.Path) -> tuple[str, ...]:
    """The ways to name a field, shortest first. None, if the line only looks like a field."""
    last = keys[-PATH_KEYS:]
    return tuple(".".join(last[-n:]) for n in range(1, len(last) + 1)) if all(map(_KEY.fullmatch, last)) else ()


def _anywhere(value: Any) -> dict[tuple[str, ...], list[Any]]:
    found = defaultdict(list)
    for keys, held in () if rows_of(value) else views.fields(value):
        found[_endings(keys)].append(held)
    found.pop((), None)
    return found


_in_text = lru_cache(4096)(_anywhere)


def columns_in(output: Output, masker: Masker) -> list[Column]:
    """The fields of JSON, and of text in `key: value` lines."""
    name = output.expression
    plain: dict[str, dict[int, list[Any]]] = defaultdict(dict)
    nested: dict[tuple[str, ...], dict[int, list[Any]]] = defaultdict(dict)
    lists: set[str] = set()
    for bit, value in output.values.items():
        for expression, held in direct(value, name) if not isinstance(value, str) or "\n" not in value.strip() else ():
            if not isinstance(held, list):
                plain[expression][bit] = [held]
            elif all(isinstance(member, str) for member in held):
                plain[expression][bit] = held
                lists.add(expression)
        for endings, held in (_in_text(value) if isinstance(value, str) else _anywhere(value)).items():
            nested[endings][bit] = held
    if all(len(rows_of(value)) <= 1 for value in output.values.values()):  # a table of one row is a record
        for bit, value in output.values.items():
            for heading, cell in (item for row in rows_of(value) for item in row.items()):
                nested[(heading,)][bit] = [cell]
    columns = [
        Column(output, expression, ".".join(re.findall(r"[^.\[\]\"]+", expression.removeprefix(name))) or name, values)
        for expression, values in sorted(plain.items())
        if any(values.values())
    ]
    columns = [replace(column, several=column.expression in lists) for column in columns]
    taken = {".".join(column.path.split(".")[-PATH_KEYS:]) for column in columns}
    named = Counter(ending for endings in nested for ending in endings)
    for endings, values in sorted(nested.items()):
        path = next((ending for ending in endings if named[ending] == 1), None)
        if path and endings[-1] not in taken:
            several = any(held.count(held[0]) < len(held) for held in values.values())
            columns.append(
                Column(output, f"{'values' if several else 'field'}({name}, {quoted(path)})", path, values, several)
            )
    return [column for column in columns if not any(map(masker.has_name, column.path.split(".")))]


def _is_category(value: Any, column: Column, masker: Masker) -> bool:
    """Whether the value names a kind of thing, and not one particular thing."""
    if value is None or isinstance(value, bool):
        return True
    if column.identifies or isinstance(value, float):
        return False
    if isinstance(value, int):
        return len(column.masks) <= MAX_CODES and 100 <= value < 1000
    return len(value) <= MAX_CATEGORY and (is_code(value) or masker(value)[0] == value)


def _values(column: Column, masker: Masker) -> Iterator[Evidence]:
    name = column.expression
    for (kind, value), mask in column.masks.items():
        if _is_category(value, column, masker):
            shown = quoted(value)
            if column.several:
                text, opposite, roughness = f"{shown} in {name}", f"!({shown} in {name})", WHOLE_LIST
            else:
                text, opposite, roughness = f"{name} == {shown}", f"{name} != {shown}", 0
            yield column.evidence(text, mask, shown, opposite=opposite, roughness=roughness)
            if kind is not bool and mask != column.known and not is_alarming(shown):
                # That a setting has left its one right value is a finding. That a list lacks a member says less.
                absent = column.evidence(opposite, column.known & ~mask, opposite=text, kind="absence")
                yield replace(absent, roughness=roughness - 0.3, lacked="" if column.several else shown)


def _readings(column: Column) -> Iterator[Offer]:
    """A fraction such as `1/2`, and an age such as that in `3 (9d ago)`."""
    if column.several or not all(kind is str for kind, _ in column.masks):
        return
    name, texts = column.expression, {bit: held[0] for bit, held in column.values.items()}
    shares = {bit: value_of("ratio(x)", text) for bit, text in texts.items()}
    if None not in shares.values():
        short = mask_of(bit for bit, share in shares.items() if share < 1)
        yield Fixed([column.evidence(f"ratio({name}) < 1", short, kind="relation", opposite=f"ratio({name}) >= 1")])
    if dated := {bit: text for bit, text in texts.items() if text.endswith("ago)")}:
        fresh = mask_of(bit for bit, text in dated.items() if value_of('age(x) < duration("1h")', text))
        yield Fixed([column.evidence(f'age({name}) < duration("1h")', fresh, kind="relation", known=mask_of(dated))])


def totals_in(output: Output, columns: list[Column]) -> Iterator[Column]:
    """The length of each list, the sum of each list of numbers, and the sums of fields that are named alike."""
    sizes: dict[str, dict[int, list[Any]]] = defaultdict(dict)
    for bit, value in output.values.items():
        for expression, held in direct(value, output.expression):
            if isinstance(held, list):
                sizes[expression][bit] = [len(held)]
    for expression, values in sorted(sizes.items()):
        yield Column(output, f"size({expression})", expression.rpartition(".")[2], values)
    for column in columns:
        if column.several and column.amount and (type(None), None) not in column.masks:
            sums = {bit: [sum(held)] for bit, held in column.values.items()}
            yield Column(output, f"sum({column.expression})", column.path, sums, is_sum=True)
        for (kind, value), _ in column.masks.items() if column.several and len(column.masks) <= MAX_CODES else ():
            if kind is bool or (kind is str and value.isalpha()):
                counts = {bit: [held.count(value)] for bit, held in column.values.items()}
                yield Column(
                    output,
                    f"size({column.expression}.filter(v, v == {quoted(value)}))",
                    f"{column.path} {value}",
                    counts,
                )


def sums_across(columns: list[Column]) -> Iterator[Column]:
    """Scores that are added up, and flags that are counted, within one output or across several."""
    groups: dict[Any, list[Column]] = defaultdict(list)
    for column in (column for column in columns if not column.several and not column.identifies):
        kinds = {kind for kind, _ in column.masks}
        if kinds == {bool} and len(column.masks) > 1:
            for key in ("", column.output.expression, *sorted(stems(column.path))):
                groups[bool, key].append(column)
        elif kinds <= {int, float} and len(column.masks) > 1:
            for key in (column.output.expression, *sorted(stems(column.path))):
                groups[int, key].append(column)
    distinct = {tuple(part.expression for part in parts): (key, parts) for key, parts in groups.items()}
    for names, ((kind, word), parts) in distinct.items():
        if 2 <= len(parts) <= 12:
            bits = set.intersection(*(set(part.values) for part in parts))
            values = {bit: [sum(part.values[bit][0] for part in parts)] for bit in sorted(bits)}
            reads = frozenset().union(*(part.output.reads for part in parts))
            expression = (
                f"size([{', '.join(names)}].filter(flag, flag))" if kind is bool else f"sum([{', '.join(names)}])"
            )
            if values:
                yield Column(Output(expression, {}, mask_of(values), reads), expression, f"{word} total", values)


def offers_of(column: Column, masker: Masker, is_text: bool) -> Iterator[Offer]:
    """In a long text, that a field has a value is already offered as a phrase."""
    found = [each for each in _values(column, masker) if each.kind == "absence" or not is_text]
    yield from filter(None, (found and Fixed(found), len(column.masks) > 1 and column.amount))
    yield from _readings(column)
