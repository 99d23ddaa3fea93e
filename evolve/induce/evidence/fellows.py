"""Evidence about a row among its fellows: it has the greatest reading, or it rests on no other."""

from collections.abc import Iterator, Sequence

from evolve.induce.evidence.base import Evidence, Offer, Output
from evolve.induce.evidence.fields import Column
from evolve.induce.evidence.thresholds import Measure
from evolve.induce.layout import Layout, mask_of, members
from skill_store.story import views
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
