"""Finding the row that matters in a list: the condition that sets it apart from the healthy rows beside it."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from evolve.bits import Mask, mask_of, members
from evolve.conditions import Condition, Measure
from evolve.fields import find_fields
from evolve.origins import direct, embedded, with_parts
from evolve.phrases import Masker, Phrases
from evolve.pool import Pool, Source
from evolve.vocabulary import TOKEN
from skill_store.story import views
from skill_store.story.expressions import field, quoted
from skill_store.story.language import Pick
from skill_store.text.words import stems, words

MAX_ROWS = 300
MAX_LISTS = 6
MAX_PICKS = 3
MISS = 1.5
"""What pointing at the wrong row costs, where pointing at the right one gains 1."""


def _list_paths(value: Any, path: views.Path = (), inside: bool = False) -> Iterator[tuple[views.Path, bool]]:
    """Where the lists in JSON are, and whether each lies inside another."""
    if isinstance(value, dict):
        for key, held in value.items():
            yield from _list_paths(held, (*path, key), inside)
    elif isinstance(value, list):
        yield path, inside
        for held in value[:5]:
            if isinstance(held, dict):
                yield from _list_paths(held, path, True)


def _lists(pool: Pool, source: Source) -> Iterator[tuple[str, dict[int, list[Any]]]]:
    """The expression for each list in a call's output, and its rows in each case."""
    names: Counter[str] = Counter()
    paths: Counter[tuple[str, views.Path, bool]] = Counter()
    for output in source.values.values():
        value, subject = embedded(output, source.name)
        if isinstance(value, str):
            names[f"table({subject})"] += 1
        else:
            paths.update({(subject, *found) for found in _list_paths(value)})
    for (subject, path, inside), count in sorted(paths.items()):
        if count > 1 and not any(key in pool.identifiers for key in path):
            always = count == len(source.values) and not inside
            names[field(subject, *path) if always or not path else f"items({subject}, {quoted('.'.join(path))})"] += (
                count
            )
    for name, _ in names.most_common(MAX_LISTS):
        lists = {case: rows[:MAX_ROWS] for case, rows in pool.values(name).items() if isinstance(rows, list)}
        if len(lists) >= 0.8 * len(source.values) and any(lists.values()):
            yield name, lists


def _pointed_at(pool: Pool, case: int, settled: set[str]) -> tuple[set[str], set[str]]:
    """The values that the expert's conclusion names, and those that the runs passed to tools."""
    each = pool.cases[case]

    def named(fields: dict[str, Any]) -> set[str]:
        texts = {str(value) for _, value in views.leaves(fields) if not isinstance(value, bool)}
        return texts | {token for text in texts for token in TOKEN.findall(text) if token in pool.identifiers}

    concluded = named({name: value for name, value in each.truth.items() if name != "cause"})
    return concluded - settled, set().union(*(named(made.call.args) for made in each.made)) - settled


@dataclass
class _Rows:
    """All cases' rows as bits. After each case's rows comes one spare bit, which stops a borrow."""

    rows: dict[int, Any]
    of_case: dict[int, Mask]
    starts: Mask
    spares: Mask
    right: Mask = 0
    wrong: Mask = 0

    def firsts(self, mask: Mask) -> Mask:
        stopped = mask | self.spares
        return stopped & ~(stopped - self.starts) & ~self.spares

    def gain(self, mask: Mask, open_rows: Mask) -> float:
        first = self.firsts(mask)
        idle = (first & ~self.right & ~self.wrong).bit_count() + (mask & ~first & ~self.right).bit_count() / 3
        return (first & open_rows).bit_count() - MISS * (first & self.wrong).bit_count() - 0.15 * math.pow(idle, 0.7)

    def extremes(self, measure: Measure, largest: bool) -> Mask:
        side = measure.side(largest)
        ranked = ([(side[row], -row) for row in members(rows) if row in side] for rows in self.of_case.values())
        return mask_of(-max(values)[1] for values in ranked if values)


def _names_one(row: Any, targets: set[str]) -> bool:
    cells = (
        held
        for _, held in direct(row, "row")
        if not isinstance(held, list) and any(map(str(held).__contains__, targets))
    )
    return any(text in targets for held in cells for text, _ in with_parts(held, ""))


def _lay_out(pool: Pool, lists: dict[int, list[Any]]) -> _Rows:
    laid = _Rows({}, {}, 0, 0)
    bit = 0
    for case, rows in lists.items():
        laid.of_case[case] = ((1 << len(rows)) - 1) << bit
        laid.starts |= 1 << bit
        for row in rows:
            laid.rows[bit] = row
            bit += 1
        laid.spares |= 1 << bit
        bit += 1
    passed = Counter(
        text for each in pool.cases for text in {str(v) for made in each.made for v in made.call.args.values()}
    )
    common = {text for text, count in passed.items() if count > len(pool.cases) / 2 and text not in pool.identifiers}
    for case, rows_of_case in laid.of_case.items():
        scope = pool.scopes[case]
        settled = {str(scope[other.name]) for other in pool.sources.values() if not other.step and other.name in scope}
        for targets in _pointed_at(pool, case, settled):
            targets = {text for text in targets - common if len(text) > 1}
            hit = mask_of(row for row in members(rows_of_case) if _names_one(laid.rows[row], targets))
            if hit:
                laid.right |= hit
                laid.wrong |= rows_of_case & ~hit
                break
    return laid


def _ranked_by(measure: Measure) -> str | None:
    if (name := measure.template.removesuffix(".exists(n, n <?>)")) != measure.template:
        return f"max({name})"
    return measure.template.removesuffix(" <?>") if "&&" not in measure.template else None


def find_picks(pool: Pool, source: Source, masker: Masker, widen: bool = False) -> Iterator[Source]:
    """Picks from the lists in a call's output, best first. To `widen` is to join several conditions into one pick."""
    for name, lists in _lists(pool, source):
        laid = _lay_out(pool, lists)
        known = [other for other in pool.sources.values() if isinstance(other.step, Pick) and other.step.rows == name]
        for case, rows in laid.of_case.items():
            if any(
                other.kept and other.values.get(case) == laid.rows[row]
                for other in known
                for row in members(rows & laid.right)
            ):
                laid.right &= ~rows
        if laid.right.bit_count() < 2:
            continue
        noun = words(name.removeprefix("table(").replace(source.name, source.label, 1))[-1:] or ("item",)
        label = noun[0][:-3] + "y" if noun[0].endswith("ies") else noun[0].removesuffix("s")
        for step in _search(pool, laid, Pick("", "first_of", name), masker, widen, source.used):
            yield pool.add(step, label if label != source.label else f"{label}_row")


class _Search:
    """The conditions and rankings that the rows of one list offer."""

    def __init__(self, pool: Pool, laid: _Rows, base: Pick, masker: Masker) -> None:
        everything = mask_of(laid.rows)
        fields, phrases = find_fields("row", laid.rows, pool.identifiers), Phrases("row", laid.rows, (), masker)
        vocabulary = frozenset().union(*map(stems, pool.causes))
        self._base, self._measures = base, [*fields.measures, *phrases.measures]
        self._fixed = [
            *fields.conditions,
            *(replace(each, cost=each.cost + 0.3) for each in phrases.everything(vocabulary)),
        ]
        self._fixed += [each.negated(everything) for each in fields.conditions if each.opposite]
        self._fixed.append(Condition("", everything, 0.1))
        lasts = mask_of(rows.bit_length() - 1 for rows in laid.of_case.values() if rows)
        self._ranked = [(replace(base, mode="last_of"), lasts, 0.8)]
        for measure in self._measures:
            if (by := _ranked_by(measure)) and len(measure.high) > len(
                {case for case, rows in laid.of_case.items() if rows}
            ):
                where = None if len(measure.high) == len(laid.rows) else f"size({by[4:-1]}) > 0"
                self._ranked.append(
                    (replace(base, where=where, largest=by), laid.extremes(measure, True), measure.cost)
                )
                if not by.startswith("max("):
                    self._ranked.append(
                        (replace(base, where=where, smallest=by), laid.extremes(measure, False), measure.cost)
                    )

    def best(self, laid: _Rows, wanted: Mask, cause: frozenset[str], widen: bool = False) -> tuple[Pick, Mask] | None:
        """The pick that finds the most wanted rows, and the rows that it finds."""
        shares = (0, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.98, 1)
        cuts = [cut for measure in self._measures for cut in measure.cuts(wanted, shares)]
        if not (candidates := [each for each in (*self._fixed, *cuts) if (each.holds & wanted).bit_count() > 1]):
            return None
        parts, mask, score = _grow(laid, candidates, wanted, cause, widen)
        step = replace(self._base, where=" || ".join(part.text for part in parts) or None)
        for other, rows, cost in self._ranked:
            if (other_score := laid.gain(rows, wanted) - cost) > score:
                step, mask, score = other, rows, other_score
        if score < 0.7 or (laid.firsts(mask) & wanted).bit_count() < 2:
            return None
        return replace(step, mode="one_of") if step.mode == "first_of" and mask == laid.firsts(
            mask
        ) else step, laid.firsts(mask)


def _search(pool: Pool, laid: _Rows, base: Pick, masker: Masker, widen: bool, used: Mask) -> Iterator[Pick]:
    """First the picks that serve many causes; then one for each cause that these serve poorly."""
    search, open_rows = _Search(pool, laid, base, masker), laid.right
    found: list[Mask] = []
    while len(found) < (1 if widen else MAX_PICKS) and (best := search.best(laid, open_rows, frozenset(), widen)):
        yield best[0]
        found.append(best[1])
        open_rows &= ~sum(rows for rows in laid.of_case.values() if rows & best[1] & laid.right)
    for cause, cases in () if widen else pool.causes.items():
        own = sum(laid.of_case.get(case, 0) for case in members(cases))
        total = laid.firsts(laid.right & own).bit_count()
        served = max(((rows & laid.right & own).bit_count() for rows in found), default=0)
        if served < total and (cases & used).bit_count() >= max(2, cases.bit_count() / 2):
            focused = replace(laid, right=laid.right & own, wrong=laid.wrong & own)
            if (best := search.best(focused, focused.right, stems(cause))) and (
                best[1] & focused.right
            ).bit_count() > served:
                yield best[0]


def _grow(
    laid: _Rows, candidates: list[Condition], open_rows: Mask, causes: frozenset[str], widen: bool
) -> tuple[list[Condition], Mask, float]:
    """The best condition; then a second that narrows it or, when widening, up to two more that add rows."""

    def best(options: Iterator[tuple[Mask, Condition]], spent: float) -> tuple[float, Mask, Condition]:
        scored = ((laid.gain(mask, open_rows) - spent - each.cost_for(causes), mask, each) for mask, each in options)
        score, mask, each = max(scored, key=lambda item: (round(item[0], 3), item[2].text))
        if each.measure:
            settled = each.measure.settle(
                each.at_least, laid.firsts(mask) & each.holds & laid.right or each.holds, laid.wrong
            )[0]
            each = settled if laid.gain(settled.holds, open_rows) >= laid.gain(each.holds, open_rows) else each
        return score, mask, each

    score, mask, first = best(((each.holds, each) for each in candidates), 0)
    parts, spent = [first], first.cost_for(causes) + 1
    if not first.text:
        return [], mask, score
    narrower = best(((mask & each.holds, each) for each in candidates), spent)
    if narrower[0] > score and narrower[2].text:
        score, mask, parts = narrower[0], narrower[1], [replace(first, text=f"{first.text} && {narrower[2].text}")]
    while (
        widen
        and len(parts) < 3
        and (wider := best(((mask | each.holds, each) for each in candidates), spent))[0] > score
    ):
        if not wider[2].text:
            break
        score, mask, spent = wider[0], wider[1], spent + wider[2].cost + 1
        parts.append(wider[2])
    return parts, mask, score
