"""What a model is shown of a case. It is all redacted, and written as JSON, so that no output can pose as a prompt."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from skill_store.cases.model import Conclusion, Step
from skill_store.tools.actions import Action
from skill_store.workspace import Workspace

OUTPUT_CHARACTERS = 4000
ALL_OUTPUTS_CHARACTERS = 24_000
MAX_CAUSES = 100


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False).replace("[[ ##", "[ [ ##")  # DSPy's mark for a field


def cut(value: Any, limit: int) -> Any:
    """The start and the end, since a log's news comes last."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if len(text) <= limit:
        return value
    return f"{text[: limit // 2]} [… {len(text) - limit} characters cut …] {text[-limit // 2 :]}"


def steps_text(steps: Sequence[Step]) -> str:
    limit = min(OUTPUT_CHARACTERS, ALL_OUTPUTS_CHARACTERS // max(1, sum(step.answered for step in steps)))
    shown = (
        step.data(include={"user", "thought", "tool", "args", "output", "error", "note", "approval"}) for step in steps
    )
    lines = (
        as_json({"step": n, **{name: cut(value, limit) for name, value in step.items()}})
        for n, step in enumerate(shown, 1)
    )
    return "\n".join(lines) or "(none)"


def tools_text(actions: Iterable[Action]) -> str:
    return "\n".join(
        as_json(
            {
                "tool": action.tool,
                "use": action.guidance[:600],
                "needs_approval": action.effect != "read",
                "schema": action.input_schema,
            }
        )
        for action in actions
    )


def known_causes(workspace: Workspace) -> dict[str, Conclusion]:
    """The most common first, each with its latest conclusion."""
    rows = workspace.store.query(
        """SELECT cause, arg_max(conclusion, time) AS example FROM cases WHERE cause IS NOT NULL
           GROUP BY ALL ORDER BY count(*) DESC, cause LIMIT ?""",
        MAX_CAUSES,
    )
    return {row["cause"]: json.loads(row["example"]) for row in rows}


def cause_name(said: str, known: Iterable[str]) -> str:
    """A known cause however it was spelled, or else the new one in snake case."""

    def bare(name: str) -> str:
        return re.sub(r"[\W_]+", "", name).casefold()

    return next((name for name in known if bare(name) == bare(said)), re.sub(r"\W+", "_", said).strip("_").lower()[:80])
