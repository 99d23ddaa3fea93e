"""Which traces that name a ticket are linked to it. A wrong link gives a wrong verdict, so a doubtful one waits."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from evolve.verdicts.join import By, Match

AFTER_CLOSING = timedelta(days=2)
"""A sheet's date may lack its hour and its zone."""
LONGEST_TICKET = timedelta(days=60)


def _out_of_time(match: Match, first: Match, closed: datetime | None) -> str | None:
    raised = match.trace.time
    if not raised or (match.by is By.ID and not match.key.isdigit()):
        return None
    if closed and raised - closed > AFTER_CLOSING:
        return f"it was raised {(raised - closed).days} days after the ticket closed"
    if match.by is not By.TEXT:
        return None
    if closed and closed - raised > LONGEST_TICKET:
        return f"it was raised {(closed - raised).days} days before the ticket closed"
    if not closed and first.trace.time and (gap := abs(raised - first.trace.time)) > LONGEST_TICKET:
        return f"it was raised {gap.days} days apart from {first.trace.id}"
    return None


def _own_label(match: Match, main: Match | None) -> str | None:
    """A trace that joins another gives up its label."""
    label = match.trace.label
    return f"it has a label of its own, {label}" if label and main and label != main.trace.label else None


def is_linked(match: Match) -> bool:
    return any(link.linked and link.ticket in ("", match.key) for link in match.trace.links)


def is_barred(match: Match) -> bool:
    """Whether a person has undone this link, or the trace is another ticket's."""
    bars = (link.linked or link.ticket in ("", match.key) for link in match.trace.links)
    return not is_linked(match) and match.by is not By.PERSON and any(bars)


def weighed(matches: Sequence[Match], closed: datetime | None) -> list[Match]:
    """One ticket's matches, each with its doubt if there is one. Those that are linked already come first."""
    first = min(matches, key=lambda match: (bool(match.doubt), match.by))
    main, result = None, []
    for match in sorted(matches, key=lambda match: not is_linked(match)):
        if is_barred(match):
            other = next((link for link in match.trace.links if link.linked), None)
            doubt: str | None = f"it is linked to ticket {other.ticket}" if other else "this link was undone"
        elif match.by in (By.PERSON, By.LINK):
            doubt = None
        else:
            doubt = match.doubt or _out_of_time(match, first, closed) or _own_label(match, main)
        result.append(replace(match, doubt=doubt))
        if not main and (is_linked(match) or not doubt):
            main = match
    return result
