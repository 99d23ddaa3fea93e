"""A call of a function, and what a function must say of itself."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from skill_store.story.expressions.node import Binding, Clue, Kind, Node, Scope, Unknown
from skill_store.story.views.gaps import Absent, AtLeast, is_error

Clues = Callable[["Call", list[Any]], Iterator[Clue]]


@dataclass(frozen=True)
class Function:
    apply: Callable[..., Any]
    """Raises ValueError where it has no answer."""
    gives: Kind | None
    takes: tuple[Kind | None, ...] = (None,)
    words: str | Callable[[Sequence[Node]], str] | None = None
    """As text, it has `{0}` for the words of the first argument, and so on."""
    denial: str | Callable[[Sequence[Node]], str] | None = None
    member: str | None = None
    """The words for one member of the list that it gives."""
    emptiness: tuple[str, str] | None = None
    """The words for that list's being empty, and for its not being so."""
    clues: Clues | None = None
    """From the arguments' values. Without it, the clues are the arguments' own."""
    clue_per_member: bool = False
    optional: int = 0
    """How many of the last arguments may be left out."""
    needs_time: bool = False
    """Whether `apply` takes the case's time after its first argument."""
    reads_errors: bool = False
    """Whether `apply` sees to an error in place of an output itself."""
    searches: bool = False
    """Whether it looks for fields that an output need not have."""


class Uncounted(Unknown):
    """A count of something that was cut off, of which only the least is known."""

    call: Call
    least: float


@dataclass(eq=False)
class Call(Node):
    name: str
    function: Function
    arguments: tuple[Node, ...]
    as_method: bool = False

    def __post_init__(self) -> None:
        takes = self.function.takes
        if not len(takes) - self.function.optional <= len(self.arguments) <= len(takes):
            wanted = len(takes) - self.as_method
            raise ValueError(f"{self.name}() takes {wanted} argument{'s' * (wanted != 1)}")
        for argument, kind in zip(self.arguments, takes, strict=False):
            if kind:
                argument.expect(kind)
        self._texts = [n for n, argument in enumerate(self.arguments) if takes[n] == "text" and not argument.kind]

    @property
    def kind(self) -> Kind | None:
        return self.function.gives

    @property
    def parts(self) -> tuple[Node, ...]:
        return self.arguments

    def _given(self, scope: Scope) -> list[Any]:
        given = [argument.evaluate(scope) for argument in self.arguments]
        for place in self._texts:
            if not isinstance(given[place], str):
                raise self.arguments[place].unknown("is not text")
        if isinstance(given[0], dict) and not self.function.reads_errors and is_error(given[0]):
            raise self.unknown("the output is an error")
        return given

    def evaluate(self, scope: Scope) -> Any:
        given = self._given(scope)
        if self.function.needs_time:
            try:
                given.insert(1, scope["time"])
            except KeyError:
                given.insert(1, None)
        try:
            return self.function.apply(*given)
        except AtLeast as partly:
            uncounted = Uncounted(f"{self.cel()}: {partly}")
            uncounted.call, uncounted.least = self, partly.least
            raise uncounted from None
        except (ValueError, ArithmeticError) as error:
            raise self.unknown(error) from None

    def lacks_field(self, scope: Scope) -> bool:
        try:
            if self.function.searches:
                self.function.apply(*self._given(scope))
        except (Unknown, ValueError) as error:
            return isinstance(error, Absent)
        return False

    def cel(self) -> str:
        texts = [argument.cel() for argument in self.arguments]
        if self.as_method:
            return f"{self.arguments[0].inside(Binding.MEMBER)}.{self.name}({', '.join(texts[1:])})"
        return f"{self.name}({', '.join(texts)})"

    def _worded(self, form: str | Callable[[Sequence[Node]], str] | None) -> str | None:
        if isinstance(form, str):
            return form.format(*(argument.words() for argument in self.arguments))
        return form(self.arguments) if form else None

    def words(self) -> str:
        return self._worded(self.function.words) or super().words()

    def denial(self) -> str:
        return self._worded(self.function.denial) or super().denial()

    def member_words(self) -> str | None:
        return self._worded(self.function.member)

    def emptiness_words(self, empty: bool) -> str | None:
        """For a call of `size`: the words for its being 0, or not, where the list's own function has some."""
        listing = self.arguments[0]
        if self.name == "size" and isinstance(listing, Call) and (forms := listing.function.emptiness):
            return listing._worded(forms[not empty])
        return None

    def free(self) -> Iterator[tuple[str, int | None]]:
        yield from super().free()
        if self.function.needs_time and self.function.gives != "a time":
            yield "time", None

    @property
    def subject(self) -> str:
        """What its clues are said to come from: the output itself, where it looks at the recent part of one."""
        first = self.arguments[0]
        return first.subject if isinstance(first, Call) and first.name in ("recent", "current") else first.cel()

    def clues(self, scope: Scope) -> Iterator[Clue]:
        if not self.function.clues:
            return super().clues(scope)
        return self.function.clues(self, self._given(scope))

    def member_clue(self, place: int, scope: Scope) -> Clue | None:
        """For one member of the list that it gives, where each has a clue of its own."""
        if not self.function.clue_per_member:
            return None
        return next((clue for n, clue in enumerate(self.clues(scope)) if n == place), None)
