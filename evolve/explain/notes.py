"""What is kept of the learner's work on a symptom, to say later why a cause came to nothing."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress

from evolve.generalize.survey import Example, Read, Survey
from evolve.induce.rule import Rule
from replay.ranges import key_apart_from_range
from skill_store.story.expressions import Unknown, fill
from skill_store.tools.calls import Call

ReadsMade = dict[str, dict[int, str]]
"""By case, and by a look's place among the case's looks: the read that stands for it. Some looks have none."""


def _keys(survey: Survey, read: Read, example: Example) -> Iterator[Hashable]:
    for template in read.calls:
        with suppress(Unknown, KeyError):
            call = Call(template.tool, fill(template.args, example.scope, words_only=True))
            step = example.lesson.recording.answered(call)  # a secret is spelled as the case has it
            yield key_apart_from_range(survey.actions, call)
            yield from [key_apart_from_range(survey.actions, Call(call.tool, step.args))] if step else ()


def reads_made(survey: Survey) -> ReadsMade:
    """Ask before induction, which drops the reads that it has no use for."""
    made: ReadsMade = {}
    for lesson in survey.lessons:
        names = {
            key: read.name
            for frame in survey.frames
            for example in frame.examples[lesson]
            for read in frame.reads
            if read.name in example.made and not example.after_fix
            for key in _keys(survey, read, example)
        }
        made[lesson.recording.id] = {place: names[key] for place, key in enumerate(lesson.looks) if key in names}
    return made


def misfits(by_turn: Iterable[Iterable[Rule]]) -> dict[str, set[str]]:
    """For each cause, the cases in which some rule for it holds and is wrong."""
    cases: dict[str, set[str]] = defaultdict(set)
    for rule in (rule for rules in by_turn for rule in rules):
        layout = rule.index.layout
        wrong = layout.lessons(rule.holds & ~rule.ending.right & ~layout.after_fix)
        cases[rule.cause].update(lesson.recording.id for lesson in wrong)
    return dict(cases)
