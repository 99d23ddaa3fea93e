"""The lines of output that an attempt rested on. They are worked out only when someone asks."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from skill_store.story import views
from skill_store.story.expressions import Scope, Stuck, evaluate, holds
from skill_store.story.interpreter import Attempt
from skill_store.story.language import GIVEN, Assert, CallStep, If, Pick
from skill_store.story.syntax import NAME, STRING, operands, variables
from skill_store.tools.calls import Call

MAX_LINE = 300
_PATH = rf"{NAME}(?:\.{NAME}\b(?!\()|\[(?:{STRING}|\d+)\])*"
_OPERAND = re.compile(
    rf"(?:says|numbers)\((?P<text>{_PATH}), *(?P<phrase>{STRING}|{_PATH})\)"
    rf"|(?P<text2>{_PATH})\.contains\((?P<phrase2>{STRING})\)"
    rf"|(?:values|differ)\((?P<holder>{_PATH}), *(?P<paths>(?:{STRING})(?:, *(?:{STRING}))?)\)"
    rf"|{STRING}|(?<![\w.])(?P<path>{_PATH})(?![\w(])"
)


def _clip(line: str, around: str = "") -> str:
    line = " ".join(line.split())
    start = max(0, min(line.find(" ".join(around.split())) - MAX_LINE // 3, len(line) - MAX_LINE))
    return "…" * bool(start) + line[start : start + MAX_LINE] + "…" * (len(line) > start + MAX_LINE)


def _shown(value: Any) -> str:
    return _clip(json.dumps(views.as_json(value), ensure_ascii=False, sort_keys=True))


def _of_condition(condition: str, scope: Scope) -> Iterator[str]:
    for match in _OPERAND.finditer(condition):
        with suppress(Stuck, KeyError):  # a name that a macro binds, or a side that was never evaluated
            if subject := match["text"] or match["text2"]:
                text = views.text_of(evaluate(subject, scope))
                phrase = str(evaluate(match["phrase"] or match["phrase2"], scope))
                if (
                    found := views.phrase_pattern(phrase).search(text)
                    if match["text"]
                    else re.search(re.escape(phrase), text)
                ):
                    line = text[text.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0]
                    yield f"{subject}: {_clip(line, found[0])}"
                else:
                    yield f"{subject}: no line says {_shown(phrase)}"
            elif match["holder"]:
                for path in evaluate(f"[{match['paths']}]", scope):
                    yield f"{match['holder']}: {path} = {_shown(views.values(evaluate(match['holder'], scope), path))}"
            elif match["path"] and match["path"] not in (*GIVEN, "true", "false", "null", "in"):
                yield f"{match['path']} = {_shown(evaluate(match['path'], scope))}"


def _true_side(condition: str, scope: Scope) -> str:
    for side in operands(condition, "||"):
        with suppress(Stuck):
            if holds(side, scope):
                return side
    return condition


def evidence(attempt: Attempt) -> list[str]:
    lines: list[str] = []
    for step, result in attempt.trail:
        if isinstance(step, Pick) and result is not None:
            if not attempt.branch or step.name in attempt.branch.defined:
                lines.append(f"{step.name}: {_shown(result)}")
        elif isinstance(step, If | Assert) and result:
            for part in operands(step.condition, "&&"):
                if not attempt.branch or part in attempt.branch.conditions:
                    lines += _of_condition(_true_side(part, attempt.scope), attempt.scope)
    return list(dict.fromkeys(lines))


def marks(attempt: Attempt) -> Iterator[tuple[Call, Callable[[str], bool]]]:
    """For each call, a test of whether a line of its output is evidence."""
    held = [step.condition for step, result in attempt.trail if isinstance(step, If | Assert) and result]
    matches = [
        match for text in (attempt.branch.conditions if attempt.branch else held) for match in _OPERAND.finditer(text)
    ]
    for step, call in attempt.trail:
        if not isinstance(step, CallStep):
            continue
        patterns = []
        for match in matches:
            subject = match["text"] or match["text2"] or match["holder"] or match["path"] or ""
            if variables(subject)[:1] == (step.name,):
                with suppress(Stuck, KeyError):
                    if phrase := match["phrase"] or match["phrase2"]:
                        patterns.append(views.phrase_pattern(str(evaluate(phrase, attempt.scope))).pattern)
                    else:
                        paths = evaluate(f"[{match['paths']}]", attempt.scope) if match["paths"] else [subject]
                        sought = re.search(rf"({STRING}|{_PATH}) in $", match.string[: match.start()])
                        value = rf"\W*{re.escape(str(evaluate(sought[1], attempt.scope)))}" if sought else ""
                        patterns += [rf'^[\s"-]*{re.escape(path.rpartition(".")[2])}"?:{value}' for path in paths]
        for pick, row in attempt.trail:
            if isinstance(pick, Pick) and row is not None and step.name in variables(pick.rows):
                cells = [str(cell) for _, cell in views.leaves(row)]
                patterns += [re.escape(max(cells, key=len))] if cells else []
        if patterns:
            yield call, partial(_matches, re.compile("|".join(patterns)))


def _matches(pattern: re.Pattern[str], line: str) -> bool:
    return bool(pattern.search(line) or pattern.search(line.replace('"', "")))
