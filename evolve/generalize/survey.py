"""A symptom's reads and listings, each tried on every one of its cases."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from evolve.generalize.subjects import Subject
from evolve.prune import Lesson
from replay.ranges import key_apart_from_range
from skill_store.privacy.environment import variables_in
from skill_store.story.expressions import Unknown, fill, parse
from skill_store.story.language import variable_for
from skill_store.story.views import representable
from skill_store.text.words import TOKEN, stems
from skill_store.tools.calls import Call, parsed


@dataclass(eq=False)
class Example:
    """One thing that a rule could be about: a case, that case after its fix, or one row of a listing in it."""

    lesson: Lesson
    scope: dict[str, Any]
    """The subjects, the row, and the output of each read that was recorded."""
    after_fix: bool = False
    made: set[str] = field(default_factory=set)
    """The reads that someone chose to make."""
    spelling: dict[str, int] = field(default_factory=dict)
    """For each read, which of its equivalent calls answered."""
    row_text: str = ""
    """For telling quickly that a value is not in the row."""


@dataclass(eq=False)
class Read:
    """A fact that people look up."""

    name: str
    label: str
    """What a Story calls it, unless another read there has the same."""
    calls: tuple[Call, ...]
    """Equivalent, with templates for arguments. A live run makes the first."""
    frame: Frame
    needs: tuple[Read, ...] = ()
    """The reads that its arguments come from, directly or not."""

    @cached_property
    def stems(self) -> frozenset[str]:
        """Of the arguments that are one fixed word, such as the name of a service."""
        fixed = (held for held in self.calls[0].args.values() if isinstance(held, str) and TOKEN.fullmatch(held))
        return stems(" ".join(fixed))


@dataclass(eq=False)
class Frame:
    """What a rule looks at: the case as a whole, or each row of one listing."""

    row: str | None = None
    """The row's variable."""
    label: str = ""
    rows: str | None = None
    """The expression that gives the listing's rows."""
    listing: Read | None = None
    reads: list[Read] = field(default_factory=list)
    examples: dict[Lesson, list[Example]] = field(default_factory=dict)

    def all_examples(self) -> Iterator[Example]:
        return (example for own in self.examples.values() for example in own)


class Survey:
    def __init__(self, lessons: list[Lesson], subjects: list[Subject], teaching: Collection[Lesson]) -> None:
        """Reads are found from the `teaching` lessons, and tried on all."""
        self.lessons, self.subjects = lessons, subjects
        self.teaching = [lesson for lesson in lessons if lesson in teaching]
        self.actions = lessons[0].recording.actions
        self.whole, self.listings = Frame(), list[Frame]()
        for lesson in lessons:
            given = {
                subject.name: representable(subject.values[lesson]) for subject in subjects if lesson in subject.values
            }
            given["time"] = lesson.recording.question.time
            after = [Example(lesson, dict(given), after_fix=True)] if lesson.after_fix else []
            self.whole.examples[lesson] = [Example(lesson, given), *after]

    @property
    def frames(self) -> list[Frame]:
        return [self.whole, *self.listings]

    def case(self, lesson: Lesson) -> Example:
        return self.whole.examples[lesson][0]

    def fresh_name(self, label: str, frame: Frame) -> str:
        frames = self.frames if frame is self.whole else [self.whole, frame]
        taken = {"time", *(subject.name for subject in self.subjects), *(each.row for each in frames)}
        taken.update(read.name for each in frames for read in each.reads)
        label = variable_for(label)
        return next(
            name for name in (label, *(f"{label.rstrip('_')}_{n}" for n in range(2, 9999))) if name not in taken
        )

    def add_read(self, read: Read) -> None:
        read.frame.reads.append(read)
        for example in read.frame.all_examples():
            self._try(read, example)

    def share_with_rows(self) -> None:
        """What has been read about a case is known for each of its rows too."""
        for frame in self.listings:
            for row in frame.all_examples():
                row.scope.update(self.case(row.lesson).scope)

    def _try(self, read: Read, example: Example) -> None:
        lesson = example.lesson
        looks = lesson.after_fix if example.after_fix else lesson.looks
        for place, template in enumerate(read.calls):
            try:
                call = Call(template.tool, fill(template.args, example.scope, words_only=True))
            except Unknown, KeyError:
                continue
            if variables_in(call.args) and (step := lesson.recording.answered(call)):
                call = Call(call.tool, step.args)
            if look := looks.get(key_apart_from_range(self.actions, call)):
                example.made.add(read.name)
            if read.name not in example.scope:
                if made := look if example.after_fix else lesson.recording.answered(call):
                    example.scope[read.name], example.spelling[read.name] = representable(parsed(made.output)), place

    def add_listing(self, frame: Frame) -> None:
        assert frame.row and frame.rows and frame.listing
        rows = parse(frame.rows)
        for lesson in self.lessons:
            case, frame.examples[lesson] = self.case(lesson), []
            with suppress(Unknown, KeyError):
                if isinstance(found := rows.evaluate(case.scope), list):
                    frame.examples[lesson] = [
                        Example(lesson, case.scope | {frame.row: row}, row_text=str(row)) for row in found
                    ]
        self.listings.append(frame)
