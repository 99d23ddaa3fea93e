"""Evidence about a row among its fellows: it has the greatest reading, rests on no other, or is listed elsewhere."""

from collections.abc import Iterator, Sequence

from evolve.induce.evidence.base import Evidence, Offer, Output, tried
from evolve.induce.evidence.fields import Column
from evolve.induce.evidence.thresholds import Measure
from evolve.induce.layout import Layout, mask_of, members
from skill_store.story.expressions import rename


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
                "value",
                mask_of(tops),
                known,
                measure.output.reads,
                measure.words,
                f"greatest {measure.expression}",
                on_row=True,
            )


def mentions(
    layout: Layout, key: Column, own: Sequence[Output], others: Sequence[Output], columns: Sequence[Column]
) -> Iterator[Evidence]:
    """`key` names the row. `own` are the reads made for it, and `others` those of the whole case."""
    frame = layout.frame
    assert frame.row and frame.listing
    scopes = {bit: example.scope for bit, example in layout.examples.items()}
    theirs = rename(key.expression, {frame.row: "other"})
    lists = [(column.expression, column.output) for column in columns if column.several and column.output in own]
    for expression, output in (*((each.expression, each) for each in own), *lists):
        text = f"!{frame.rows}.exists(other, other != {frame.row} && says({expression}, {theirs}))"
        if len(output.values) < 2000:
            yield tried(text, "value", {bit: scopes[bit] for bit in output.values}, output.reads, "depends")
    for output in others:
        if frame.listing not in output.reads:
            text = f"says({output.expression}, {key.expression})"
            found = tried(text, "value", scopes, output.reads | key.output.reads, "")
            if 0 < found.holds.bit_count() < found.known.bit_count():
                yield found
