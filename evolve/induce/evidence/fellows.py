"""Evidence about a row among its fellows: it has the greatest reading, it rests on no other, or they rest on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from evolve.induce.evidence.base import Evidence, Offer, Output, Wanted
from evolve.induce.evidence.fields import Column
from evolve.induce.evidence.thresholds import Measure
from evolve.induce.layout import Layout, Mask, mask_of, members
from evolve.induce.scoring import wording_cost
from skill_store.story import views
from skill_store.story.expressions import rename
from skill_store.story.views.graphs import graph_of, needed_by

SHARED_SIGNS = 4
"""This many signs are tried for choosing the fellows that must depend on a row."""


def greatest(layout: Layout, offers: Sequence[Offer]) -> Iterator[Evidence]:
    frame = layout.frame
    assert frame.row
    for measure in (offer for offer in offers if isinstance(offer, Measure) and offer.output.on_row):
        tops = []
        for rows in layout.of_lesson.values():
            readings = {bit: max(measure.values[bit]) for bit in members(rows) if measure.values.get(bit)}
            tops += [bit for bit, reading in readings.items() if reading == max(readings.values())]
        if len(tops) < len(measure.values):
            theirs = rename(measure.expression, {frame.row: "other"})
            if measure.several:
                text = f"{frame.rows}.all(other, {theirs}.all(n, n <= max({measure.expression})))"
                text = f"size({measure.expression}) > 0 && {text}"
            else:
                text = f"{frame.rows}.all(other, {theirs} <= {measure.expression})"
            known = layout.all if measure.several else mask_of(measure.values)
            yield Evidence(
                text,
                "threshold",
                mask_of(tops),
                known,
                measure.output.reads,
                measure.words,
                f"greatest {measure.expression}",
                on_row=True,
            )


def rests_on_no_other(
    layout: Layout, key: Column, outputs: Sequence[Output], columns: Sequence[Column]
) -> Iterator[Evidence]:
    """That a read made for the row names none of its fellows. `key` names a row."""
    frame = layout.frame
    assert frame.row
    theirs = rename(key.expression, {frame.row: "other"})

    def names_a_fellow(bit: int, value: object) -> bool:
        fellows, text = layout.of_lesson[layout.examples[bit].lesson] & key.known & ~(1 << bit), views.text_of(value)
        names = (key.values[other][0] for other in members(fellows))
        return any(name in text and views.says(value, name) for name in names)

    lists = [(each.expression, each.values, each.output) for each in columns if each.several and each.output in outputs]
    for expression, values, output in (*((each.expression, each.values, each) for each in outputs), *lists):
        if naming := mask_of(bit for bit, value in values.items() if names_a_fellow(bit, value)):
            text = f"!{frame.rows}.exists(other, other != {frame.row} && says({expression}, {theirs}))"
            known = mask_of(values)
            yield Evidence(text, "value", known & ~naming, known, output.reads, "depends", text)


@dataclass
class DependedOn:
    """That every fellow with some sign depends on the row, by a read that maps the whole system."""

    layout: Layout
    key: Column
    graph: Output
    """By the row's bit."""
    signs: Sequence[Offer]

    def __post_init__(self) -> None:
        self._dependants: dict[int, Mask] = {}
        for rows in self.layout.of_lesson.values():
            names = {bit: self.key.values[bit][0] for bit in members(rows & self.key.known & self.graph.known)}
            graph = graph_of(self.graph.values[min(names)]) if names else {}
            needs = {bit: needed_by(graph, name) for bit, name in names.items() if name in graph}
            for bit, name in names.items():
                self._dependants[bit] = mask_of(other for other, needed in needs.items() if name in needed)

    @property
    def links_rows(self) -> bool:
        return any(self._dependants.values())

    def _among(self, sign: Evidence | None) -> Evidence:
        layout, frame, row = self.layout, self.layout.frame, str(self.layout.frame.row)
        fellows = sign.holds if sign else layout.all
        holds = mask_of(
            bit
            for bit, dependants in self._dependants.items()
            if not layout.of_lesson[layout.examples[bit].lesson] & fellows & ~dependants & ~(1 << bit)
        )
        theirs = rename(self.key.expression, {row: "other"})
        ways = [
            f"other == {row}",
            *([rename(sign.negation, {row: "other"})] if sign else []),
            f"depends({self.graph.expression}, {theirs}, {self.key.expression})",
        ]
        text = f"{frame.rows}.all(other, {' || '.join(ways)})"
        reads = self.graph.reads | self.key.output.reads
        return Evidence(text, "relation", holds, mask_of(self._dependants), reads, "", "depended on")

    def evidence(self, wanted: Wanted) -> Iterator[Evidence]:
        shared = (each for offer in self.signs for each in offer.evidence(replace(wanted, share=1)))
        stated = sorted(shared, key=lambda each: (wording_cost(each, wanted.cause), each.text))
        by_rows: dict[Mask, Evidence | None] = {self.layout.all: None}
        for sign in (each for each in stated if each.kind == "value" and len(by_rows) <= SHARED_SIGNS):
            by_rows.setdefault(sign.holds, sign)
        return (each for each in map(self._among, by_rows.values()) if wanted.served_by(each.holds, each.known))
