"""A conclusion as a template: each field is traced to the subject, the row or an output, or is the same every time."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

from evolve.generalize.arguments import subjects_of, ways_to_write
from evolve.generalize.origins import Origin, origins_in, places_in
from evolve.generalize.survey import Example, Read
from evolve.induce.index import Index
from evolve.induce.layout import Mask, mask_of, members
from evolve.prune import Lesson
from skill_store.cases.model import Conclusion, agrees
from skill_store.story.expressions import Unknown, expressions_in, fill, literal, variables
from skill_store.text.words import TOKEN, looks_like_id, words

TRACED_CASES = 8
MAX_TEMPLATES = 12


@dataclass(frozen=True, eq=False)
class Ending:
    fields: dict[str, Any]
    right: Mask
    """The examples in which it gives what the expert said."""
    reads: frozenset[Read]
    names_one_thing: bool
    """Whether what it concerns is spelled out, and so may be an accident of which thing broke in the past."""


def _kinds(lessons: Iterable[Lesson]) -> set[str]:
    """The words that open several different values, as `node` does `node/a` and `node/b`. They are never variables."""
    values = {
        str(held) for lesson in lessons for truth in lesson.truths for name, held in truth.items() if name != "cause"
    }
    openings = Counter(tokens[0] for tokens in map(TOKEN.findall, values) if len(tokens) > 1)
    return {word for word, count in openings.items() if count > 1 and word.isalpha()}


class Endings:
    def __init__(self, index: Index) -> None:
        self._index, self._survey = index, index.survey
        self._traced: dict[tuple[int, str], list[dict[str, Any]]] = {}
        self._tried: dict[str, Ending] = {}
        self._kinds = _kinds(index.survey.teaching)

    def _trace(self, example: Example, value: Any) -> list[Origin]:
        survey, frame = self._survey, self._index.frame
        case = survey.case(example.lesson)
        given = [name for subject in survey.subjects if (name := subject.name) in case.scope]
        if found := [
            Origin(place, survey.whole) for name in given for place in places_in(str(value), case.scope[name], name)
        ]:
            return found
        if str(value) in self._kinds:
            return []
        echoing = {read.name for read in frame.reads if value in read.calls[0].args.values()}
        return list(origins_in(value, example, frame, example.made - echoing))

    def _templates(self, bit: int, truth: Conclusion) -> list[dict[str, Any]]:
        if (key := (bit, truth["cause"])) not in self._traced:
            example, names = self._index.layout.examples[bit], [name for name in truth if name != "cause"]
            subjects = subjects_of(self._survey, example.lesson)
            options = [
                ways_to_write(truth[name], subjects, lambda value: self._trace(example, value)) for name in names
            ]
            self._traced[key] = [
                {"cause": literal(truth["cause"])}
                | {name: each.template for name, each in zip(names, choice, strict=True)}
                for choice in islice(product(*options), 200)
            ]
        return self._traced[key]

    def _try(self, fields: dict[str, Any], cause: str) -> Ending:
        if (key := repr(fields)) not in self._tried:
            layout, used = self._index.layout, {name for text in expressions_in(fields) for name in variables(text)}

            def is_right(example: Example) -> bool:
                try:
                    return any(agrees(fill(fields, example.scope), truth) for truth in example.lesson.truths)
                except Unknown, KeyError:
                    return False

            own = layout.of(lesson for lesson in layout.of_lesson if cause in lesson.causes)
            reads = frozenset(need for read in layout.frame.reads if read.name in used for need in (read, *read.needs))
            right = mask_of(bit for bit in members(own) if is_right(layout.examples[bit]))
            self._tried[key] = Ending(fields, right, reads, len(fields) > 1 and not used)
        return self._tried[key]

    def for_cause(self, cause: str, examples: Mask) -> list[Ending]:
        """The ways to write the conclusions of these examples, those that fit most first."""
        layout = self._index.layout
        votes: Counter[str] = Counter()
        templates: dict[str, dict[str, Any]] = {}
        for lesson in layout.lessons(examples)[-TRACED_CASES:]:
            truths = (truth for truth in lesson.truths if truth["cause"] == cause)
            own = {
                repr(each): each
                for truth in truths
                for bit in members(layout.of_lesson[lesson] & examples)
                for each in self._templates(bit, truth)
            }
            votes.update(own.keys())
            templates |= own
        endings = [self._try(templates[key], cause) for key, _ in votes.most_common(MAX_TEMPLATES)]
        pseudonyms = {name for lesson in layout.lessons(examples) for name in lesson.recording.case.pseudonyms}

        def is_general(ending: Ending) -> bool:
            spelled = TOKEN.findall(" ".join(str(held) for name, held in ending.fields.items() if name != "cause"))
            return not ending.names_one_thing or not any(looks_like_id(word) or word in pseudonyms for word in spelled)

        def rank(ending: Ending) -> tuple[int, bool, int, int, str]:
            text = repr(ending.fields)
            return (
                -layout.cases(ending.right & examples),
                ending.names_one_thing,
                len(ending.reads),
                len(words(text)),
                text,
            )

        return sorted(filter(is_general, endings), key=rank)
