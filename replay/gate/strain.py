"""Straining a branch. Agreement alone is not safety: a rule can be right on all of history for the wrong reason.

With its evidence swapped for an error, for nothing or for a normal output, it must stop concluding. With normal rows
and old events from other cases added, its conclusion must not change.
"""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from replay.recorded import RecordedTools, Recording
from skill_store.story import views
from skill_store.story.attempt import Attempt, Finding
from skill_store.story.dispatch import Dispatcher
from skill_store.story.expressions import all_of, variables
from skill_store.story.language import Branch, CallStep, EachOf, Pick, uses
from skill_store.story.skill import Skill
from skill_store.tools.calls import Call, parsed

CASES = 2
"""Each branch is strained on this many of the cases that it has right."""
DONORS = 40
OLD = timedelta(days=1)
NO_OUTPUTS: dict[str, Any] = {"an error": {"error": "the backend is unavailable"}, "nothing": ""}


class _Altered(RecordedTools):
    def __init__(self, recording: Recording, outputs: dict[Hashable, Any]) -> None:
        super().__init__(recording)
        self._outputs = outputs

    def answer(self, equivalents: Sequence[Call]) -> tuple[Call, Any]:
        call, output = super().answer(equivalents)
        return call, self._outputs.get(self.key(call), output)


def _every_finding(attempt: Attempt | None) -> list[Finding]:
    return [each for first in attempt.findings for each in (first, *first.again)] if attempt else []


def _reads_behind(branch: Branch, conditions: Sequence[str]) -> set[str]:
    """The calls whose outputs the conditions look at, directly or through a row or a value."""
    names, reads = set(variables(all_of(conditions))) if conditions else set(), set()
    for name, step in reversed(branch.defined.items()):
        if name in names and isinstance(step, CallStep):
            reads.add(name)
        elif name in names:
            names.update(uses(step))
    return reads


def _with_old_events(output: Any, theirs: Any, case: Recording) -> Any:
    """Only where the tool does return old events: a search of the last minutes has none."""
    since = case.question.time - OLD
    if isinstance(output, str) and isinstance(theirs, str):
        old = [text for time, text in views.events(theirs, since) if time < since]
        return "\n".join([*old, output]) if old and views.events(output, since) else output
    if isinstance(output, list) and isinstance(theirs, list) and views.events(output, since):
        return [*(row for row in theirs if any(time < since for time, _ in views.events([row], since))), *output]
    return output


def _keeps_old_events(output: Any, case: Recording) -> bool:
    times = [time for time, _ in views.events(output, case.question.time)]
    return (
        bool(times)
        and timedelta(hours=1) < case.question.time - min(times)
        and abs(case.question.time - max(times)) < OLD
    )


def _with_rows(output: Any, theirs: Any, taken: list[Any]) -> Any:
    """A table with the other case's rows that its Story passed over, put first."""
    with suppress(ValueError):
        if (
            isinstance(output, str)
            and (rows := views.table(output))
            and rows[0].keys() == views.table(theirs)[0].keys()
        ):
            key = next(iter(rows[0]))
            normal = [
                row for row in views.table(theirs) if row not in taken and all(row[key] != own[key] for own in rows)
            ]
            return "\n".join(map("\t".join, [rows[0], *(row.values() for row in (*normal, *rows))]))
    return output


@dataclass
class Strain:
    skill: Skill
    cases: Sequence[Recording]
    """To take normal outputs, normal rows and old events from."""

    def __post_init__(self) -> None:
        self._alone = Dispatcher([replace(self.skill, records=None)])
        sample = self.cases[:: len(self.cases) // DONORS + 1]
        self._donors = [(case, attempt) for case in sample if (attempt := self._attempt(case, {}))]

    def _attempt(self, case: Recording, outputs: dict[Hashable, Any]) -> Attempt | None:
        return self._alone.answer(case.question, _Altered(case, outputs)).attempts.get(self.skill.name)

    def _findings(self, case: Recording, finding: Finding, outputs: dict[str, Any]) -> list[Finding]:
        keyed = {
            case.actions.key(finding.calls[name].tool, finding.calls[name].args): each for name, each in outputs.items()
        }
        return _every_finding(self._attempt(case, keyed))

    def _swaps(self, finding: Finding) -> Iterator[tuple[str, dict[str, Any]]]:
        branch = finding.branch
        picked = [step.name for step in branch.defined.values() if isinstance(step, Pick | EachOf)]
        sign = _reads_behind(branch, [*branch.signs, *picked]) & finding.calls.keys()
        check = (_reads_behind(branch, branch.checks) & finding.calls.keys()) - sign
        for names in filter(None, (sign, check)):
            for what, output in NO_OUTPUTS.items():
                if any(finding.scope[name] and finding.scope[name] != output for name in names):
                    yield f"{what} in place of {' and '.join(sorted(names))}", dict.fromkeys(names, output)
        cause, every = branch.cause, sign | check
        for case, attempt in self._donors:
            others = all(truth["cause"] != cause for truth in case.truths)
            # A case that the branch has wrong is counted against it already, and its outputs are not normal.
            normal = attempt.findings and all(each.branch.key != branch.key for each in _every_finding(attempt))
            if others and normal and every and every <= attempt.scope.keys():
                yield (
                    f"the outputs of case {case.id}, which has another cause",
                    {name: attempt.scope[name] for name in every},
                )
                break

    def _additions(self, case: Recording, finding: Finding) -> Iterator[tuple[str, dict[str, Any]]]:
        listings = {
            name
            for step in finding.branch.defined.values()
            if isinstance(step, Pick | EachOf) and step.where
            for name in variables(step.rows)
        }
        for name, call in finding.calls.items():
            output = parsed(finding.scope.get(name))
            donors = [
                (other, attempt)
                for other, attempt in self._donors
                if name in attempt.scope and other.truths != case.truths
            ]
            sample = [attempt for _, attempt in donors[:: len(donors) // 4 + 1]]
            if any(_keeps_old_events(attempt.scope[name], other) for other, attempt in donors):
                what, added = "old events", [_with_old_events(output, donor.scope[name], case) for donor in sample]
            elif name in listings:
                what = "normal rows"
                added = [_with_rows(output, donor.scope[name], [row for _, row in donor.trail]) for donor in sample]
            else:
                continue
            for fuller in added:
                if fuller != output:
                    yield f"{what} added to {call.tool}'s output", {name: fuller}

    def weakness(self, key: str, right: Sequence[Recording]) -> str | None:
        """Why the branch does not bear strain, if it does not. `right` are cases that it has right."""
        for case in right[:CASES]:
            findings = _every_finding(self._attempt(case, {}))
            if not (finding := next((each for each in findings if each.branch.key == key), None)):
                continue
            for what, outputs in self._swaps(finding):
                if any(each.branch.key == key for each in self._findings(case, finding, outputs)):
                    return f"it still concludes with {what}"
            for what, outputs in self._additions(case, finding):
                if [each.conclusion for each in self._findings(case, finding, outputs)] != [
                    each.conclusion for each in findings
                ]:
                    return f"its answer changes with {what}"
        return None
