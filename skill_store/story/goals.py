"""Whether what a ticket asks for holds now."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from skill_store.story.expressions import Scope, evaluate, holds
from skill_store.story.language import CallStep, Read, Step, Story, Value
from skill_store.story.reads import Reads
from skill_store.story.scope import Variables


def goal_for(story: Story, scope: Scope) -> str | None:
    """The first of the Story's goals that is for this ticket. Raises Unknown."""
    return next((goal.condition for goal in story.goals if not goal.when or holds(goal.when, scope)), None)


def reached(story: Story, condition: str, scope: Scope, reads: Reads) -> bool:
    """Whether one of the Story's own goals holds. Raises Unknown."""
    return holds(condition, afresh((*story.trigger, *story.steps), scope, reads))


def afresh(steps: Iterable[Step], scope: Scope, reads: Reads) -> Variables:
    """The scope, in which each of these reads and values is worked out again when an expression needs it."""
    variables = Variables(scope)

    def output(step: CallStep) -> Any:
        read = step if isinstance(step, Read) else Read(step.name, step.tool, step.args)  # so that it cannot write
        variables.calls[step.name], answer = reads.output_of(read, variables, "the goal")
        return answer

    for step in steps:
        if isinstance(step, CallStep):
            variables.put_off(step.name, partial(output, step))
        elif isinstance(step, Value):
            variables.put_off(step.name, partial(evaluate, step.value, variables))
    return variables
