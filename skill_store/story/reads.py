"""From a step to its calls, and from calls to an output."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from skill_store.story.expressions import Scope, Unknown, evaluate, fill, holds
from skill_store.story.language import Alternative, CallStep, Read, Search
from skill_store.story.scope import Unread, WithRow
from skill_store.story.steps import SEARCHED
from skill_store.story.views import representable
from skill_store.tools.calls import Call, CallFailed, Tools, Unanswered, Unrecorded, parsed


class Reads:
    """The calls of one case. No read is made twice, unless a write came between."""

    def __init__(self, tools: Tools) -> None:
        self.tools = tools
        self.asked: list[Call] = []
        self.guessing = False
        """Whether the calls are about a subject that may not exist."""
        self._known: dict[Hashable, tuple[Call, Any] | Unanswered] = {}

    def get(self, equivalents: Sequence[Call]) -> tuple[Call, Any]:
        keys = list(map(self.tools.key, equivalents))
        if not self._known.keys().isdisjoint(keys):
            for key in keys:
                if isinstance(known := self._known.get(key), tuple):
                    return known
            if isinstance(failure := self._known.get(keys[0]), Unanswered) and all(key in self._known for key in keys):
                raise failure
        if writes := self.tools.writes(equivalents[0]):
            self._known.clear()
        try:
            call, output = self.tools.answer(equivalents)
        except Unanswered as error:
            if keys[0] not in self._known:
                self.asked.append(equivalents[0])
            self._known.update(dict.fromkeys(keys, error))
            raise
        self.asked.append(call)
        answer = call, representable(parsed(output))
        if not writes:
            self._known[keys[equivalents.index(call)]] = answer
        return answer

    def output_of(self, step: CallStep, scope: Scope, skill: str = "") -> tuple[Call, Any]:
        """Raises Unknown, and Unread where a call went unanswered."""
        if isinstance(step, Read) and step.search:
            return self._search(replace(step, search=None), step.search, scope, skill)
        try:
            return self._first_of(step, calls_of(step, scope, skill))
        except Unread as unread:
            if isinstance(unread.failure, Unrecorded):  # only in replay, where an alternative's own reads cost nothing
                for other in step.alternatives:
                    with suppress(Unknown):
                        return self._first_of(step, [_call(other, scope)])
            raise

    def _search(self, step: Read, search: Search, scope: Scope, skill: str) -> tuple[Call, Any]:
        if not isinstance(rows := evaluate(search.rows, scope), list):
            raise Unknown(f"{search.rows}: is not a list")
        doubt = None
        for row in rows[:SEARCHED]:
            with_row = WithRow(scope, row)
            try:
                call, output = self.output_of(step, with_row, skill)
                if holds(search.until, WithRow(with_row, output, step.name)):
                    return call, output
            except Unknown as unknown:
                doubt = doubt or unknown
        raise doubt or Unknown(f"{step.name}: none of the first {SEARCHED} of {search.rows} gives {search.until}")

    def _first_of(self, step: CallStep, calls: list[Call]) -> tuple[Call, Any]:
        if isinstance(step, Read):
            if self.tools.writes(calls[0]):
                raise Unread(calls[0], CallFailed(f"{calls[0]} is not confirmed as a read, so it was not made"))
            calls = [calls[0], *(call for call in calls[1:] if not self.tools.writes(call))]
        elif self.guessing:
            calls = [replace(call, may_fail=True) for call in calls]
        try:
            return self.get(calls)
        except Unanswered as failure:
            raise Unread(calls[0], failure) from failure


def _call(other: Alternative, scope: Scope) -> Call:
    return Call(other.tool, fill(other.args, scope, words_only=True))


def _known(scope: Scope) -> dict[str, Any]:
    """Without the reads that are put off."""
    return _known(scope.behind) | dict(scope) if isinstance(scope, WithRow) else dict(scope)


def calls_of(step: CallStep, scope: Scope, skill: str = "") -> list[Call]:
    """The step's call, then its equivalents. No read is made for the sake of an alternative: that one is left out."""
    args = fill(step.args, scope, words_only=True)
    calls = [Call(step.tool, args, f"{skill} needs {step.name}", isinstance(step, Read))]
    for changes in step.or_args:
        changed = args | fill(changes, scope, words_only=True)
        calls.append(Call(step.tool, {name: value for name, value in changed.items() if value is not None}))
    for other in step.alternatives:
        with suppress(Unknown):
            calls.append(_call(other, _known(scope)))
    return calls
