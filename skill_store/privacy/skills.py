"""No skill holds a secret. A draft that does is refused, and one that was merged before is handed out without it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from skill_store.errors import SkillwayError
from skill_store.privacy.environment import secrets_in, variables_in, without_secrets
from skill_store.privacy.pseudonyms import Words
from skill_store.privacy.redaction import is_distinctive
from skill_store.story.expressions import literal
from skill_store.story.expressions.tokens import STRING
from skill_store.story.language import CallStep, Ending, HandOver, Step, Story, expressions_of, rewrite, walk
from skill_store.story.skill import Skill, own_words, parse_skill, write_skill

_COMPARED = re.compile(rf"(?:(\w+) *[=!]= *)?({STRING})")
_WITHHELD = "withheld"


def _steps(story: Story) -> Iterator[Step]:
    return walk((*story.trigger, *story.steps))


def _arguments(story: Story) -> Iterator[tuple[str, Any]]:
    for step in _steps(story):
        if isinstance(step, CallStep):
            for args in (step.args, *step.or_args, *(other.args for other in step.alternatives)):
                yield from args.items()
    for fix in story.fixes:
        for write in fix.writes:
            yield from write.args.items()


def _texts(skill: Skill) -> Iterator[tuple[str, Any]]:
    """All that the skill spells out, each with the name that it is given for, if any."""
    yield "", own_words(skill)
    yield from _arguments(skill.story)
    for step in _steps(skill.story):
        yield from getattr(step, "fields", {}).items()
        if isinstance(step, Ending) and step.advice:
            yield from (("", text) for text in (step.advice.section or "", *step.advice.fix))
        if isinstance(step, Ending) and step.needs_person:
            yield "", step.needs_person
        if isinstance(step, HandOver):
            yield "", step.reason
    goals = (text for goal in skill.story.goals for text in (goal.condition, goal.when or ""))
    for expression in (*goals, *(text for step in _steps(skill.story) for text in expressions_of(step))):
        yield from ((name, text.strip("\"'")) for name, text in _COMPARED.findall(expression))


def secrets_of(skill: Skill) -> set[str]:
    return {secret for name, value in _texts(skill) for secret in secrets_in(name, value, is_template=True)}


def variables_of(story: Story) -> list[str]:
    """The environment variables that its calls need."""
    return variables_in([value for _, value in _arguments(story)])


def story_without_secrets(story: Story, pseudonyms: Collection[str] = ()) -> Story:
    """With the name of a variable for each pseudonym or secret in its calls. Raises SkillwayError where none fits."""
    escaped = [literal(name) for name in pseudonyms]

    def cleaned(tool: str, args: dict[str, Any]) -> dict[str, Any]:
        return {name: without_secrets(tool, name, value, escaped, is_template=True) for name, value in args.items()}

    def change(step: Step) -> Step:
        if isinstance(step, Ending) and step.fix:
            writes = tuple(replace(write, args=cleaned(write.tool, write.args)) for write in step.fix.writes)
            return replace(step, fix=replace(step.fix, writes=writes))
        if not isinstance(step, CallStep):
            return step
        return replace(
            step,
            args=cleaned(step.tool, step.args),
            or_args=tuple(cleaned(step.tool, args) for args in step.or_args),
            alternatives=tuple(replace(other, args=cleaned(other.tool, other.args)) for other in step.alternatives),
        )

    return replace(story, trigger=rewrite(story.trigger, change), steps=rewrite(story.steps, change))


def skill_without_secrets(skill: Skill) -> Skill:
    """Its words are generated anew, since a person's own may repeat the secret."""
    if not (secrets := secrets_of(skill)):
        return skill
    try:
        story = story_without_secrets(skill.story)
    except SkillwayError:
        story = skill.story
    written = write_skill(skill.name, skill.description, story)
    # The skill and its steps may be named after a secret, unless that is a common word.
    left = secrets_of(written) | set(filter(is_distinctive, secrets))
    spellings = left | {re.sub(r"\W+|_", joint, secret).lower() for secret in left for joint in "-_"}
    return parse_skill(Words(spellings).replaced(written.text, dict.fromkeys(spellings, _WITHHELD)))


def secret_problem(skill: Skill) -> str | None:
    """Where the skill holds a secret, and what to do about it. The secret itself is not repeated."""
    if not (secrets := secrets_of(skill)):
        return None
    lines = [n for n, line in enumerate(skill.text.split("\n"), 1) if any(secret in line for secret in secrets)]
    needed = set(variables_of(skill_without_secrets(skill).story)) - set(variables_of(skill.story))
    advice = f"Write {' and '.join(sorted(needed))} in its place, and set that in the environment." if needed else ""
    return f"{skill.name} holds a secret{f' on line {lines[-1]}' if lines else ''}. {advice or 'Take it out.'}"
