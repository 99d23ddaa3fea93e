"""For one run by itself: where each argument came from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from skill_store.cases.model import Case, Run
from skill_store.story.views import leaves, says, text_of
from skill_store.tools.calls import parsed


@dataclass(frozen=True)
class Origin:
    step: int
    argument: str
    value: Any
    source: str | None
    """`an input`, `the conversation` or `step N`; None where the run itself shows none."""


def origins(case: Case, run: Run) -> Iterator[Origin]:
    known = [("an input", text_of(case.inputs).casefold()), ("the conversation", case.question.casefold())]
    for number, step in enumerate(run.steps, 1):
        for path, value in leaves(step.args):
            text = "" if value is None or isinstance(value, bool) else str(value).casefold()
            source = next((name for name, seen in known if len(text) > 1 and text in seen and says(seen, text)), None)
            yield Origin(number, ".".join(path), value, source)
        if step.user:
            known.append(("the conversation", step.user.casefold()))
        elif step.answered:
            known.append((f"step {number}", text_of(parsed(step.output)).casefold()))
