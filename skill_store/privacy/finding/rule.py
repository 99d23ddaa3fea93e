"""What a rule is, and what it finds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple


class Kind(Enum):
    PASSWORD = auto()
    """Chosen by a person, so it may be any word."""
    TOKEN = auto()
    """A secret, unless it is a plain word or a number."""
    SECRET_OR_ITS_NAME = auto()
    KEY = auto()
    """A secret only if it looks random."""
    PIN = auto()
    AUTHORIZATION = auto()
    COOKIES = auto()
    PERSON = auto()
    EMAIL = auto()
    PHONE = auto()
    IDENTIFIER = auto()
    """The number of a passport or an account, a postcode, a date of birth."""
    CARD = auto()
    ADDRESS = auto()
    """A postal address or a network's."""
    STREET = auto()
    IP = auto()
    CUSTOM = auto()
    """Named in the settings."""


SECRETS = frozenset({Kind.PASSWORD, Kind.TOKEN, Kind.SECRET_OR_ITS_NAME, Kind.KEY, Kind.PIN})


class Span(NamedTuple):
    start: int
    end: int
    kind: Kind

    def moved(self, by: int) -> Span:
        return Span(self.start + by, self.end + by, self.kind)


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that overlap made one."""
    joined: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end, span.kind.value)):
        if not joined or span.start >= joined[-1].end:
            joined.append(span)
        elif span.end > joined[-1].end:
            joined[-1] = Span(joined[-1].start, span.end, Kind.TOKEN)
    return joined


def outside(spans: list[Span], places: list[tuple[int, int]]) -> list[Span]:
    """Those that overlap none of the places."""
    taken = {at for start, end in places for at in range(start, end)}
    return [span for span in spans if taken.isdisjoint(range(span.start, span.end))] if taken else spans


KindOf = Callable[[str], Kind | None]
"""What a field of this name holds."""


@dataclass(frozen=True)
class Rule:
    trigger: str
    """RE2, within one line. All triggers are sought in one quick pass, and `find` runs only where its own matches."""
    find: Callable[[str], Iterable[Span]]
    whole_text: bool = False
    """Whether `find` needs the lines around that one too."""
