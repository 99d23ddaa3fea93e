"""A branch's key, on which its record hangs. A change to what is digested here orphans the records of stored skills."""

from collections.abc import Iterable, Mapping
from typing import Any

from skill_store.cases.model import digest
from skill_store.story.expressions import map_strings, parse, pieces, rename
from skill_store.story.steps import CallStep, Conclude, EachOf, Ending, Named, Read, Value


def branch_key(
    ending: Ending, conditions: tuple[str, ...], checked: bool, needed: Mapping[str, Named], inside: Iterable[str]
) -> str:
    """`needed` are the steps that the branch rests on, in order; it lies `inside` some of them."""
    if (
        isinstance(ending, Conclude)
        and not checked
        and not any(isinstance(step, Read | EachOf) for step in needed.values())
    ):
        logic = digest([ending.fields, sorted(conditions), sorted(map(repr, needed.values()))])  # as 0.1.0 had it
    else:
        names: dict[str, str] = {}
        for name, step in needed.items():
            names[name] = f"_{digest(_meaning(step, names))[:12]}"
        logic = digest(
            [_template(ending.fields, names), _conditions(conditions, names), sorted(names[name] for name in inside)]
        )
    return f"{ending.fields['cause']}#{logic[:6]}"


def _meaning(step: Named, names: Mapping[str, str]) -> list[Any]:
    """What the step gives, whatever it and the steps before it are called."""
    if isinstance(step, Read) and step.search:
        until = _conditions([step.search.until], {**names, step.name: "_found"})
        return ["search", step.tool, _template(step.args, names), _expression(step.search.rows, names), until]
    if isinstance(step, CallStep):
        return ["call", step.tool, _template(step.args, names)]
    if isinstance(step, Value):
        return ["value", _expression(step.value, names)]
    rows = [_expression(step.rows, names), _conditions([step.where] if step.where else [], names)]
    if isinstance(step, EachOf):
        return ["each_of", *rows]
    return [step.mode, *rows, *(by and _expression(by, names) for by in (step.largest, step.smallest))]


def _expression(text: str, names: Mapping[str, str]) -> str:
    return parse(rename(text, names)).anonymous


def _conditions(texts: Iterable[str], names: Mapping[str, str]) -> list[str]:
    return sorted({_expression(part.text, names) for text in texts for part in parse(text).conjuncts})


def _template(template: Any, names: Mapping[str, str]) -> Any:
    return map_strings(
        template, lambda text: [_expression(piece, names) if n % 2 else piece for n, piece in enumerate(pieces(text))]
    )
