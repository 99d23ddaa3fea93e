"""The lines of output that an attempt rested on. They are worked out only when someone asks, and call nothing."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from skill_store.story import views
from skill_store.story.attempt import Attempt, Finding
from skill_store.story.expressions import Clue, conjuncts, parse, variables
from skill_store.story.expressions.clues import clip, shown
from skill_store.story.language import Assert, Branch, EachOf, If, Pick, walk
from skill_store.tools.calls import Call

LINES_SHOWN = 8


def _of_row(step: Pick | EachOf, row: Any) -> Iterator[Clue]:
    longest = max((str(cell) for _, cell in views.leaves(row)), key=len, default="")
    for source in variables(step.rows) or ("",):
        yield Clue(source, f"{step.name}: {shown(row)}", re.escape(longest))


def _of_branch(branch: Branch, scope: Mapping[str, Any]) -> Iterator[Clue]:
    for name, step in branch.defined.items():
        if isinstance(step, Pick | EachOf) and name in scope:
            yield from _of_row(step, scope[name])
    for label, conditions in (("Sign: " if branch.checks else "", branch.signs), ("Check: ", branch.checks)):
        for condition in conditions:
            yield from (replace(clue, text=label + clue.text) for clue in parse(condition).clues(scope))
    for name in branch.conclude.advice.show if branch.conclude.advice else ():
        if name in scope:
            yield from _whole(name, scope[name])


def _whole(name: str, output: Any) -> Iterator[Clue]:
    """An output for a person to judge, without a table's rules. Of a log, its end; of anything else, its start."""
    rows = map(shown, output) if isinstance(output, list) else views.lines(output)
    lines = [row for row in rows if row.strip("-+=| ")] or ["(no output)"]
    for line in lines[-LINES_SHOWN:] if views.events(output) else lines[:LINES_SHOWN]:
        yield Clue(name, f"{name}: {clip(line)}")
    if len(lines) > LINES_SHOWN:
        yield Clue(name, f"{name}: ({len(lines) - LINES_SHOWN} more lines)")


def _so_far(attempt: Attempt) -> Iterator[Clue]:
    """For an attempt that found nothing: the rows that it picked, and the conditions that held."""
    known = dict(attempt.scope)
    loops = (step for step in walk(attempt.story.steps) if isinstance(step, EachOf))
    by_row = {id(step) for loop in loops for step in walk(loop.then)}  # only the last row's variables are still known
    for step, result in attempt.trail:
        if isinstance(step, Pick | EachOf) and result is not None:
            yield from _of_row(step, result)
        elif isinstance(step, If | Assert) and result and id(step) not in by_row:
            for part in conjuncts(step.condition):
                yield from parse(part).clues(known)
    for look in attempt.looks:
        if look.scope is not None:
            yield from _of_branch(look.branch, look.scope)
        elif look.sign == "true" and id(look.branch.conclude) not in by_row:
            yield from _of_branch(look.branch, known)


def evidence_of(findings: Sequence[Finding]) -> list[str]:
    return list(dict.fromkeys(clue.text for finding in findings for clue in _of_branch(finding.branch, finding.scope)))


def evidence(attempt: Attempt) -> list[str]:
    if attempt.findings:
        return evidence_of(attempt.findings)
    return list(dict.fromkeys(clue.text for clue in _so_far(attempt)))


def marks(attempt: Attempt) -> Iterator[tuple[Call, Callable[[str], bool]]]:
    """For each call, a test of whether a line of its output is evidence."""
    grounds = [(finding.calls, _of_branch(finding.branch, finding.scope)) for finding in attempt.findings]
    by_call: dict[str, tuple[Call, list[re.Pattern[str]]]] = {}
    for calls, clues in grounds or [(attempt.scope.calls, _so_far(attempt))]:
        for clue in clues:
            if clue.pattern and (call := calls.get(clue.source)):
                by_call.setdefault(str(call), (call, []))[1].append(re.compile(clue.pattern))
    return ((call, partial(_matches, patterns)) for call, patterns in by_call.values())


def _matches(patterns: list[re.Pattern[str]], line: str) -> bool:
    return any(pattern.search(line) or pattern.search(line.replace('"', "")) for pattern in patterns)
