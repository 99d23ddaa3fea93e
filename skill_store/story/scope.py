"""What a running Story's expressions can see."""

from collections.abc import Callable
from typing import Any

from skill_store.story.expressions import Scope, Unknown
from skill_store.tools.calls import Call, Unanswered


class Unread(Unknown):
    """A value is unknown because a call gave no output."""

    def __init__(self, call: Call, failure: Unanswered) -> None:
        super().__init__(str(failure))
        self.call, self.failure = call, failure


class Variables(dict[str, Any]):
    """As a dict, it holds what is known so far. Only `variables[name]` makes a read that was put off."""

    def __init__(self, known: Scope) -> None:
        super().__init__(known)
        self.calls: dict[str, Call] = {}
        """By name, the call that gave each output."""
        self._put_off: dict[str, Callable[[], Any] | Unknown] = {}

    def put_off(self, name: str, read: Callable[[], Any]) -> None:
        self.pop(name, None)  # an earlier row's
        self.calls.pop(name, None)
        self._put_off[name] = read

    def close(self) -> None:
        """Once a Story has ended, looking at its variables calls nothing."""
        self._put_off.clear()

    def __missing__(self, name: str) -> Any:
        if isinstance(read := self._put_off[name], Unknown):
            raise read
        try:
            self[name] = read()
        except Unknown as unknown:
            self._put_off[name] = unknown
            raise
        return self[name]


class WithRow(dict[str, Any]):
    """`row`, in front of a scope that is still read only on demand."""

    def __init__(self, scope: Scope, row: Any, name: str = "row") -> None:
        self[name], self.behind = row, scope

    def __missing__(self, name: str) -> Any:
        return self.behind[name]
