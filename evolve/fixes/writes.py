"""A write's template: the call that it gives in one example, and the reads that it needs for that."""

from collections.abc import Hashable, Iterable, Sequence

from evolve.generalize.arguments import Template, find_templates
from evolve.generalize.reads import calls_for_story
from evolve.generalize.survey import Example, Frame, Read, Survey
from skill_store.story.expressions import Unknown, fill, variables
from skill_store.story.language import Write


def write_templates(survey: Survey) -> list[Template]:
    """Those that a Story can hold, the commonest first."""
    found = (each for each in find_templates(survey, lambda lesson: lesson.writes) if calls_for_story([each]))
    return sorted(found, key=lambda each: -len(each.uses))


def as_writes(templates: Sequence[Template]) -> tuple[Write, ...]:
    """With the name of a variable in place of each secret."""
    return tuple(Write(call.tool, call.args) for call in calls_for_story(templates))


def filled(template: Template, example: Example) -> Hashable | None:
    """The call's key. None where the example lacks a read that an argument comes from."""
    try:
        args = fill(template.call.args, example.scope, words_only=True)
    except Unknown, KeyError:
        return None
    return example.lesson.recording.actions.key(template.call.tool, args)


def reads_behind(expressions: Iterable[str], frame: Frame, survey: Survey) -> frozenset[Read]:
    """Those that the expressions name, and those that their arguments come from."""
    names = {name for text in expressions for name in variables(text)}
    named = (read for read in (*survey.whole.reads, *frame.reads) if read.name in names)
    return frozenset(need for read in named for need in (read, *read.needs))
