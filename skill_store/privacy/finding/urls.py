"""Secrets that their place in a URL gives away. Those in a named parameter are assignments like any other."""

import re
from collections.abc import Iterator
from functools import partial

from skill_store.privacy.finding.rule import Kind, Rule, Span
from skill_store.privacy.finding.values import within

_PLACES = [
    # Up to the last @, since a password may hold one. A port and a path before an @ are no password.
    (Kind.PASSWORD, r"""://[^\s/:"']{0,100}:((?:[^\s\d"'@]|\d+[^\s\d"'/?,@])[^\s"',]{0,200}|\d+)@[\w\[]"""),
    (Kind.KEY, r"://([\w.-]{16,200})(?::[\w-]{0,20})?@"),
    (Kind.PASSWORD, r"""\w:([^\s:"']{1,200})@(?:tcp|unix)\("""),
    (Kind.PASSWORD, r"jdbc:oracle:\w+:\w+/([^\s@]{1,200})@"),
    (Kind.TOKEN, r"[?&](?i:key|sig|signature|auth)=([\w%+/=-]{0,500}[A-Za-z0-9]{12}[\w%+/=-]*)"),
    (Kind.CUSTOM, r"=([\w.+-]{1,64})%40[\w-]+\.[A-Za-z]{2}"),  # an email address
    (Kind.KEY, r"[?&]code=([\w%.~/-]+)"),
    (Kind.KEY, r"(?:hooks\.slack\.com/\w+/\w+/\w+|/webhooks/\d+)/([\w-]+)"),
]


def _at(kind: Kind, pattern: str, line: str) -> Iterator[Span]:
    for match in re.finditer(pattern, line):
        yield from (span.moved(match.start(1)) for span in within(kind, match[1]))


def _unbounded(pattern: str) -> str:
    """RE2 needs no bounds to stay quick, and would count through them."""
    return re.sub(r"\{(\d+),\d+\}", r"{\1,}", pattern)


RULES = [Rule(_unbounded(pattern), partial(_at, kind, pattern)) for kind, pattern in _PLACES]
