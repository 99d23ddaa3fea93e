"""Facts: the things that people look up, by whichever command. Calls whose outputs share a shape read one fact."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean
from typing import Any

from evolve.generalize.arguments import Template
from evolve.generalize.outputs import columns_of, is_log, narrowed, rows_of, values_of
from skill_store.story.expressions import sample
from skill_store.story.views import events, text_of
from skill_store.text.words import words

SAMPLE = 40
SHARED = 0.6
"""Two calls read one log if this share of either's lines are worded like the other's."""
SAME_ROWS = 0.6
"""A listing with under this share of another's rows is a selection from it, and cannot stand for it."""
RARE = 0.2
"""A plain listing stands for its wider forms, unless people make it under this share as often."""


@lru_cache(65536)
def _wording(event: str) -> frozenset[str]:
    return frozenset(words(re.sub(r"\S*\d\S*|^\w+: ", "", event, flags=re.MULTILINE)))


class _Shape:
    def __init__(self, template: Template) -> None:
        self.template = template
        uses = template.uses[:: len(template.uses) // SAMPLE + 1]
        self.outputs = {lesson: look.output for lesson, look in uses}
        self.is_log = is_log([(look.output, lesson.recording.question.time) for lesson, look in uses])
        self.words = set(words(text_of(sample(template.call.args))))
        self.columns = {column for output in self.outputs.values() for column in columns_of(output)}
        self.rows = fmean(len(rows_of(output) or [output]) for output in self.outputs.values())
        self.length = fmean(len(events(output)) for output in self.outputs.values()) if self.is_log else 0
        self.wordings: Counter[frozenset[str]] = Counter()
        for lesson, look in uses if self.is_log else ():
            own = set(
                words(
                    text_of(
                        [*lesson.recording.question.inputs.values(), *(truth.get("object") for truth in lesson.truths)]
                    )
                )
            )
            self.wordings.update({_wording(text) - own for _, text in events(look.output)})

    def reads_same_log(self, fuller: _Shape) -> bool:
        if not (self.is_log and fuller.is_log and self.template.expressions):
            return False
        pairs = ((self.wordings, fuller.wordings), (fuller.wordings, self.wordings))
        return any(sum(own[wording] for wording in theirs) >= SHARED * own.total() for own, theirs in pairs)

    def is_part_of(self, wider: _Shape) -> bool:
        """One call only adds words to the other, its output has every column, and where both were made they agree."""
        if self.is_log or not (self.words <= wider.words or wider.words <= self.words):
            return False
        if not (self.columns and self.columns <= wider.columns and _kinds(self.outputs) == _kinds(wider.outputs)):
            return False
        if min(self.rows, wider.rows) < SAME_ROWS * max(self.rows, wider.rows):
            return False
        both = self.outputs.keys() & wider.outputs.keys()
        agree = (
            values_of(self.outputs[case]) == values_of(narrowed(wider.outputs[case], self.columns)) for case in both
        )
        return sum(agree) >= len(both) / 2


def _kinds(outputs: dict[Any, Any]) -> set[bool]:
    return {isinstance(output, str) for output in outputs.values()}


def group_facts(templates: Sequence[Template]) -> list[list[Template]]:
    """Each fact's calls. The first is the one to make live: a log's fullest, or a listing's plainest."""
    shapes = sorted(map(_Shape, templates), key=lambda shape: (-len(shape.template.uses), str(shape.template.call)))
    facts: list[list[_Shape]] = []
    for shape in sorted(shapes, key=lambda shape: (-shape.length, len(shape.columns))):
        for fact in facts:
            first, own = fact[0], shape.template
            if (first.template.frame, set(first.template.expressions)) == (own.frame, set(own.expressions)):
                usual = len(first.template.uses) >= RARE * len(own.uses)
                if any(map(shape.reads_same_log, fact)) or (usual and first.is_part_of(shape)):
                    fact.append(shape)
                    # A longer record says more than the short one that it stands in for. A wider listing seldom does.
                    if shape.is_log or shape.columns == first.columns or any(map(rows_of, shape.outputs.values())):
                        break
        else:
            facts.append([shape])
    grouped = [[shape.template for shape in fact] for fact in facts]
    return sorted(grouped, key=lambda fact: -sum(len(template.uses) for template in fact))
