"""With a model: a full draft of a runbook, with the checks that its prose describes. The model only proposes.

It sees the runbook redacted, and no case. Its Story may make only the runbook's reads, and confirmed ones.
"""

from collections.abc import Sequence

from agent.model import Model, ModelFailed
from agent.prompt import as_json
from evolve.runbook.story import Reading
from skill_store.errors import SkillwayError
from skill_store.privacy.redaction import Redactor
from skill_store.privacy.skills import skill_without_secrets
from skill_store.story.expressions import sample
from skill_store.story.language import CallStep, Story, walk
from skill_store.story.parse import parse_story
from skill_store.story.render.yaml_text import write_story
from skill_store.story.skill import Skill, write_skill
from skill_store.tools.actions import Actions

ATTEMPTS = 3
MAX_RUNBOOK = 60_000
"""Characters."""


def _check(story: Story, reading: Reading, actions: Actions) -> None:
    if not story.branches:
        raise SkillwayError("it has no `find` or `conclude`")
    own = {actions.key(read.tool, sample(read.args)) for read in reading.reads}
    for step in walk((*story.trigger, *story.steps)):
        if isinstance(step, CallStep):
            calls = [(step.tool, step.args), *((other.tool, other.args) for other in step.alternatives)]
            for tool, args in [*calls, *((step.tool, step.args | changes) for changes in step.or_args)]:
                args = sample(args)
                if actions.key(tool, args) not in own and (
                    actions.unconfirmed(tool, args) or actions.writes(tool, args)
                ):
                    raise SkillwayError(f"the step {step.name!r} makes a call that is not among the reads")


def full_draft(
    plain: Skill,
    reading: Reading,
    guide: str,
    causes: Sequence[str],
    model: Model,
    actions: Actions,
    redactor: Redactor,
) -> Skill:
    """`plain` is the draft that needs no model. The model is told of each mistake. Raises SkillwayError."""
    from evolve.signatures import Draft

    if len(reading.text) > MAX_RUNBOOK:
        raise SkillwayError(f"the runbook is over {MAX_RUNBOOK:,} characters, too long for the model. Split it")
    reads = [{"read": read.tool, "args": read.args} for read in reading.reads]
    runbook, story, reads = redactor.redact([reading.text, write_story(plain.story), reads])
    mistake = ""
    for _ in range(ATTEMPTS):
        try:
            reply, _ = model.predict(
                Draft,
                None,
                guide=guide,
                runbook=runbook,
                reads=as_json(reads),
                causes=as_json(list(causes)),
                story=story,
                mistake=mistake,
            )
        except ModelFailed as failure:
            raise SkillwayError(str(failure)) from failure
        try:
            story = reply["full_story"]
            _check(written := parse_story(redactor.restore(story)), reading, actions)
            return skill_without_secrets(write_skill(plain.name, plain.description, written))
        except SkillwayError as error:
            mistake = redactor.redact(str(error))
    raise SkillwayError(f"the model wrote no usable Story in {ATTEMPTS} attempts: {mistake}")
