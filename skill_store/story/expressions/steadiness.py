"""In a case that has pseudonyms, a value that rests on the magnitude or spelling of one is unknown."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from skill_store.privacy.doubt import Doubt
from skill_store.story.expressions.node import Scope, Unknown
from skill_store.story.expressions.tokens import tokens

_DOUBT: ContextVar[Doubt | None] = ContextVar("doubt", default=None)
_UNCHANGED = nullcontext()


def doubting(doubt: Doubt | None) -> AbstractContextManager[None]:
    """For as long as one case is being answered."""
    return _UNCHANGED if doubt is _DOUBT.get() else _doubting(doubt)


@contextmanager
def _doubting(doubt: Doubt | None) -> Iterator[None]:
    token = _DOUBT.set(doubt)
    try:
        yield
    finally:
        _DOUBT.reset(token)


class _Seen(dict[str, Any]):
    """Keeps the variables that were read. Only those are tried with other values, so that no further call is made."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def __missing__(self, name: str) -> Any:
        return self.setdefault(name, self._scope[name])


def _literals(text: str) -> Iterator[str]:
    yield from (token.text.strip("\"'") for token in tokens(text) if token.kind in ("string", "integer"))


def steadily[T](work: Callable[[Scope], T], text: str, scope: Scope) -> T:
    """What `work` makes of the expression `text`. Raises Unknown."""
    if not (doubt := _DOUBT.get()):
        return work(scope)
    result = work(seen := _Seen(scope))  # a read that it makes may bring the case's first pseudonym

    def again(values: Scope) -> Any:
        try:
            return work(values)
        except Unknown as unknown:
            return unknown

    if doubt.pseudonyms and not doubt.is_steady(result, again, dict(seen), _literals(text)):
        raise Unknown(f"{text}: rests on the size or spelling of a redacted value")
    return result
