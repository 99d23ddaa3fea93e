"""Synthetic cases in any number: the sandbox's investigations, repeated under fresh ids over a year."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from pydantic_core import to_json

from skill_store.cases.model import digest
from skill_store.text.times import stamp
from skillway.sandbox.history import history

DAYS = 365


def case_id(number: int) -> str:
    """In no order, as trace ids are: ids that rise with time would be easier to look up."""
    return digest(number)[:16]


def lines(count: int, end: datetime, days: float = DAYS, first: int = 0) -> Iterator[bytes]:
    """A case file, oldest first."""
    cases = (case.data(exclude={"id", "time"}) for case in history(end, 120))
    templates = [re.sub(rb"\b(shot|sku|u|req)-", rb"\1-@@", to_json(case))[1:] for case in cases]
    for n in range(first, first + count):
        time = stamp((end - timedelta(days=days * (first + count - n - 0.5) / count)).replace(microsecond=0))
        yield b'{"id":"%s","time":"%s",%s\n' % (
            case_id(n).encode(),
            time.encode(),
            templates[n % len(templates)].replace(b"@@", b"%d" % (n + 1)),
        )
