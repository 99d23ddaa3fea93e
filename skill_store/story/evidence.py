"""The lines of output that an attempt rested on. They are worked out only when someone asks."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from skill_store.story import views
from skill_store.story.expressions import Clue, conjuncts, parse, variables
from skill_store.story.expressions.clues import shown
from skill_store.story.interpreter import Attempt
from skill_store.story.language import Assert, CallStep, If, Pick
from skill_store.tools.calls import Call


def _clues(attempt: Attempt) -> Iterator[Clue]:
    for step, result in attempt.trail:
        if isinstance(step, Pick) and result is not None:
            if not attempt.branch or step.name in attempt.branch.defined:
                longest = max((str(cell) for _, cell in views.leaves(result)), key=len, default="")
                for source in variables(step.rows) or ("",):
                    yield Clue(source, f"{step.name}: {shown(result)}", re.escape(longest))
        elif isinstance(step, If | Assert) and result:
            for part in conjuncts(step.condition):
                if not attempt.branch or part in attempt.branch.conditions:
                    yield from parse(part).clues(attempt.scope)


def evidence(attempt: Attempt) -> list[str]:
    return list(dict.fromkeys(clue.text for clue in _clues(attempt)))


def marks(attempt: Attempt) -> Iterator[tuple[Call, Callable[[str], bool]]]:
    """For each call, a test of whether a line of its output is evidence."""
    clues = list(_clues(attempt))
    for step, call in attempt.trail:
        if isinstance(step, CallStep):
            if patterns := {clue.pattern for clue in clues if clue.source == step.name and clue.pattern}:
                yield call, partial(_matches, [re.compile(pattern) for pattern in patterns])


def _matches(patterns: list[re.Pattern[str]], line: str) -> bool:
    return any(pattern.search(line) or pattern.search(line.replace('"', "")) for pattern in patterns)
