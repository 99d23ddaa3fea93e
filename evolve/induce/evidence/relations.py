"""Evidence between two things: fields that should agree, used against limit, and a date against now."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import combinations, permutations

from evolve.induce.evidence.base import Evidence, Output
from evolve.induce.evidence.fields import Column
from evolve.induce.evidence.thresholds import Measure
from evolve.induce.layout import Mask, mask_of
from skill_store.story.expressions import quoted
from skill_store.text.times import parse_time
from skill_store.text.words import stems

SAMPLE = 120
MAX_ALIKE = 24
"""A value that more fields than this share, such as 0 or `true`, does not pair them."""
USUALLY = 0.6
"""Two fields should agree if they do in this share of the examples that have both."""
FEW_NUMBERS = 24
"""Among more numbers than this, only those that are named alike are compared."""
SAME = 0.4
"""The roughness of saying that two fields agree, which is seldom what is wrong."""
MANY_TO_ONE = 0.5
"""The roughness of saying that a list has a member unlike some one value, which is so of any list of two."""
UNRELATED = 0.3
"""The roughness of comparing two fields whose names have nothing in common."""


def _related(one: Column, other: Column) -> bool:
    names = [column.path.rpartition(".")[2] for column in (one, other)]
    return any(stem in name.lower() for own, name in permutations(names) for stem in stems(own) if len(stem) > 2)


def _between(one: Column, other: Column, text: str, holds: Mask, known: Mask, roughness: float = 0) -> Evidence:
    reads, on_row = one.output.reads | other.output.reads, one.output.on_row and other.output.on_row
    roughness += UNRELATED * (not _related(one, other))
    return Evidence(
        text, "relation", holds, known, reads, f"{one.path} {other.path}", one.expression, "", roughness, on_row
    )


def _alike(columns: Sequence[Column]) -> list[tuple[Column, Column]]:
    """Pairs that hold the same value in some examples, found by value so that not every pair is tried.

    They must vary together, or have one name: two settings may both be 5 by chance.
    """
    holders: dict[tuple[int, str], list[int]] = defaultdict(list)
    for number, column in enumerate(columns):
        for bit, held in column.values.items():
            if bit % (len(column.values) // SAMPLE + 1) == 0 or len(column.values) < SAMPLE:
                for value in {str(value) for value in held if value is not None and not isinstance(value, bool)}:
                    holders[bit, value].append(number)
    shared: dict[tuple[int, int], Counter[str]] = defaultdict(Counter)
    for (_, value), numbers in holders.items():
        for pair in combinations(numbers, 2) if len(numbers) <= MAX_ALIKE else ():
            shared[pair][value] += 1
    return [
        (columns[a], columns[b])
        for (a, b), values in sorted(shared.items())
        if values.total() > 1 and (len(values) > 2 or len({columns[n].path.rpartition(".")[2] for n in (a, b)}) == 1)
    ]


def _differs(one: Column, other: Column) -> str:
    if not (one.several or other.several):
        return f"{one.expression} != {other.expression}"
    if one.output is other.output:
        return f"differ({one.output.expression}, {quoted(one.path)}, {quoted(other.path)})"
    if not one.several:
        return f"!({one.expression} in {other.expression})"
    return (
        f"{one.expression}.exists(v, {f'!(v in {other.expression})' if other.several else f'v != {other.expression}'})"
    )


def agreements(columns: Sequence[Column], own: set[str]) -> Iterator[Evidence]:
    """One of each pair must be from an output in `own`."""
    for pair in _alike(columns):
        if own.isdisjoint(column.output.expression for column in pair):
            continue
        for one, other in (pair, pair[::-1]) if pair[0].several or pair[1].several else (pair,):
            both = one.values.keys() & other.values.keys()
            differ = mask_of(bit for bit in both if any(value not in other.values[bit] for value in one.values[bit]))
            known, share = mask_of(both), differ.bit_count() / len(both)
            if 0 < share <= 1 - USUALLY:
                roughness = share + 0.1 * other.several + MANY_TO_ONE * (one.several and not other.several)
                yield _between(one, other, _differs(one, other), differ, known, roughness)
            if 1 - USUALLY < share < 1 and not one.several:
                text = f"{one.expression} {'in' if other.several else '=='} {other.expression}"
                yield _between(one, other, text, known & ~differ, known, roughness=SAME)
            elif 0 < share < 1 and not one.several and other.several:
                yield _between(
                    one, other, f"{one.expression} in {other.expression}", known & ~differ, known, roughness=SAME
                )


def _is_term_of(part: Column, total: Column) -> bool:
    return any(f"{part.expression}{end}" in total.expression for end in ",]")


def comparisons(columns: Sequence[Column], own: set[str]) -> Iterator[Evidence]:
    amounts = [(column, column.amount) for column in columns if column.amount and not column.several]
    for (one, used), (other, limit) in permutations(amounts, 2):
        if (
            len(one.masks) < 2
            or own.isdisjoint([one.output.expression, other.output.expression])
            or used.unit != limit.unit
            or _is_term_of(one, other)
            or _is_term_of(other, one)
        ):
            continue
        if len(amounts) <= FEW_NUMBERS or _related(one, other):
            pairs = [(bit, held[0], limit.values[bit][0]) for bit, held in used.values.items() if bit in limit.values]
            known = mask_of(bit for bit, _, _ in pairs)
            reached, passed = (
                mask_of(bit for bit, a, b in pairs if a > b or (a == b and equal)) for equal in (True, False)
            )
            apart = 0.2 * (one.output is not other.output)
            for sign, holds in {">=": reached, ">": passed}.items():
                # To reach a limit that is nought says only that it is nought.
                if holds != known and any(b for bit, _, b in pairs if holds >> bit & 1):
                    text = f"{used.expression} {sign} {limit.expression}"
                    yield _between(one, other, text, holds, known, roughness=apart + 0.01 * (sign == ">"))


def dates(columns: Sequence[Column], times: dict[int, datetime]) -> Iterator[Measure | Evidence]:
    """That a date has passed, and how far two dates lie apart."""
    moments = []
    for column in (column for column in columns if not column.several and column.is_time):
        with suppress(ValueError):
            moments.append((column, {bit: parse_time(held[0]) for bit, held in column.values.items()}))
    for column, at in moments:
        passed = mask_of(bit for bit in at if at[bit] < times[bit])
        if passed != column.known or stems(column.path) & stems("expires until due deadline valid end"):
            yield column.evidence(f"timestamp({column.expression}) < time", passed, "expired", kind="relation")
        spans = {bit: [(times[bit] - at[bit]).total_seconds() / 60] for bit in at}
        yield Measure(column.output, f"minutes({column.expression}, time)", spans, column.path, roughness=0.3)
    for (one, start), (other, end) in combinations(moments[:12], 2):
        spans = {bit: [(end[bit] - start[bit]).total_seconds() / 60] for bit in start if bit in end}
        both = Output("", {}, mask_of(spans), one.output.reads | other.output.reads)
        yield Measure(
            both, f"minutes({one.expression}, {other.expression})", spans, f"{one.path} {other.path}", roughness=0.3
        )
