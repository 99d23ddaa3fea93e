"""Evidence that only fixes need, beside all that the learner's index offers."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import permutations

from evolve.fixes import scoring
from evolve.fixes.wordings import phrases_of
from evolve.generalize.survey import Read
from evolve.induce.evidence.base import Evidence
from evolve.induce.evidence.fields import MAX_CODES
from evolve.induce.index import Index
from evolve.induce.layout import Mask, mask_of, members
from replay.moments import JudgedRun
from skill_store.story import views
from skill_store.story.expressions import Unknown, field, holds, quoted
from skill_store.story.views.text import mentions
from skill_store.text.times import parse_time
from skill_store.text.words import words

_SETTING = re.compile(r"(?i)(?!.*\d{3})(?=.*[g-z]{3})[\w.-]{3,40}")
"""It has a word, and no long number."""


def tried(text: str, index: Index, reads: frozenset[Read], said: str, about: str, roughness: float = 0) -> Evidence:
    """A condition, as the interpreter finds it in each example."""
    true = known = 0
    for bit, example in index.layout.examples.items():
        with suppress(Unknown, KeyError):
            true |= holds(text, example.scope) << bit
            known |= 1 << bit
    return Evidence(text, "relation", true, known, reads, said, about, roughness=roughness)


def of_tickets(of_run: Mapping[JudgedRun, Mask]) -> Iterator[Evidence]:
    """That the ticket has a word. Of those that the same tickets have, one that is no proper name is taken."""
    alike: dict[frozenset[JudgedRun], list[str]] = {}
    for word, runs in phrases_of(of_run).items():
        if " " not in word and scoring.MIN_SHOWN <= len(runs) < len(of_run):
            alike.setdefault(frozenset(runs), []).append(word)
    for same, options in alike.items():
        word = max(options, key=lambda word: sum(word in run.case.question.text for run in same))
        having = sum(own for run, own in of_run.items() if mentions(run.case.question.text, word))
        text = f"mentions(question, {quoted(word)})"
        yield Evidence(text, "value", having, sum(of_run.values()), frozenset(), word, "question")


def dates_in_order(index: Index) -> Iterator[Evidence]:
    """That one date of a record came before another. The second may be null, as for something yet to happen."""
    dates = []
    for column in (column for column in index.columns if not column.several):
        with suppress(ValueError):
            texts = {value for _, value in column.masks if value is not None}
            if texts and all(isinstance(text, str) and text[4:5] == "-" and parse_time(text) for text in texts):
                dates.append(column)
    for first, second in permutations(dates, 2):
        if first.output is second.output and first.is_time:
            guard = "" if second.is_time else f"{second.expression} != null && "
            text = f"{guard}timestamp({first.expression}) < timestamp({second.expression})"
            said = f"{first.path} before {second.path}"
            yield tried(text, index, first.output.reads, said, first.expression, scoring.ORDER_OF_DATES)


def rows_of_subject(index: Index) -> Iterator[Evidence]:
    """That a row names the subject."""
    examples = index.layout.examples
    for column in (column for column in index.columns if column.output.on_row and not column.several):
        for subject in index.survey.subjects:
            if own := mask_of(
                b for b, held in column.values.items() if held == [examples[b].scope.get(subject.name, ...)]
            ):
                yield column.evidence(f"{column.expression} == {subject.name}", own, kind="relation", words="")


def unlike_restored(index: Index, read: Read, restored: Mask) -> Iterator[Evidence]:
    """That a few settings are not as they always are after the write, which is then one that resets them."""
    outputs = [index.layout.examples[bit].scope[read.name] for bit in members(restored)]
    if not outputs or any(output != outputs[0] for output in outputs):
        return
    settings, is_text = views.fields(outputs[0]), isinstance(outputs[0], str)
    if 1 < len(settings) <= scoring.MAX_SETTINGS:
        places = (
            f"field({read.name}, {quoted('.'.join(p))})" if is_text else field(read.name, *p) for p, _ in settings
        )
        text = " || ".join(f"{place} != {quoted(held)}" for place, (_, held) in zip(places, settings, strict=True))
        said = " ".join([*words(read.label), "differ"])
        yield tried(text, index, frozenset([*read.needs, read]), said, read.name, scoring.WHOLE_READING)


def settings(index: Index) -> Iterator[Evidence]:
    """That a field has one of its few values, such as `2g_only`, which the index takes for an id by its digit."""
    for column in index.columns:
        values = {value: mask for (kind, value), mask in column.masks.items() if kind is str}
        if not (column.several or column.identifies or column.is_time or column.amount) and len(values) <= MAX_CODES:
            for value, mask in values.items():
                if _SETTING.fullmatch(value) and any(map(str.isdigit, value)):
                    yield column.evidence(f"{column.expression} == {quoted(value)}", mask, quoted(value))
