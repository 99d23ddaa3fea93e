"""Verdicts from a sheet of tickets. `plan` reads and matches, and changes nothing; `store` carries the plan out."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from evolve.verdicts.doubts import is_barred, is_linked, weighed
from evolve.verdicts.join import Join, Match, Traces, key_of
from evolve.verdicts.links import SHEET, Link, linking
from skill_store.cases.model import Verdict
from skill_store.cases.rows import Rows
from skill_store.errors import SkillwayError, suggest
from skill_store.text.sheets import Sheet, read_sheets
from skill_store.text.times import parse_time
from skill_store.workspace import Workspace

_CAUSE = r"(root.?)?cause|rca|diagnosis|verdict|根因|(根本|问题|故障)?原因"
_REMEDY = r"(resolution|solution|fix|remedy)(.?notes?)?|解决(方案|方法|办法)|处理(结果|方式|说明)"
_CLOSED = (
    r"(date.)?(closed|resolved|solved)(.?(at|on|date|time))?|(resolution|close).?(date|time)|(解决|关闭"
    r"|完成)(时间|日期)"
)
_SLASHED = re.compile(r"(\d\d?)[/-](\d\d?)[/-](\d{4}|\d\d)\b(.*)")


@dataclass(frozen=True)
class Ticket:
    row: int
    key: str
    said: str
    remedy: str
    closed: datetime | None
    matches: list[Match]

    @property
    def linked(self) -> list[Match]:
        """The traces that make its case, the one whose id that has first."""
        sure = [match for match in self.matches if not match.doubt]
        mains = {link.main for match in self.matches if is_linked(match) for link in match.trace.links if link.linked}
        # A link whose ticket was not recorded may be another's, or wrong. It is left as it is until a person decides.
        if len(mains) > 1 or mains - {match.trace.id for match in sure}:
            return []
        return sorted(sure, key=lambda match: match.trace.id not in mains)

    @property
    def cases(self) -> list[str]:
        return [match.trace.id for match in self.linked]


@dataclass
class Plan:
    sheet: str
    columns: dict[str, str]
    """What each column that is used stands for."""
    tickets: list[Ticket] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def _column(sheet: Sheet, given: str | None, pattern: str, option: str) -> int | None:
    found = [
        place
        for place, heading in enumerate(sheet.headings)
        if (key_of(heading) == key_of(given) if given else re.fullmatch(pattern, key_of(heading)))
    ]
    if given and not found:
        raise SkillwayError(f"{sheet.name} has no column {given!r}. {suggest(given, sheet.headings)}")
    if len(found) > 1:
        names = " and ".join(repr(sheet.headings[place]) for place in found)
        raise SkillwayError(f"In {sheet.name}, {names} could both be meant. Choose one with {option}.")
    return found[0] if found else None


def _joined(sheet: Sheet, traces: Traces, on: str | None) -> tuple[int, Join]:
    """Unless it is given, the column is the one of mostly different values that matches the most traces."""
    given = _column(sheet, on, "(?!)", "--on")
    columns = {place: [row[place] for row in sheet.rows.values()] for place in range(len(sheet.headings))}
    joins = {
        place: traces.join(sheet.headings[place], cells)
        for place, cells in columns.items()
        if (place == given if on else len(set(cells) - {""}) > 0.8 * sum(map(bool, cells)))
    }
    ranked = sorted(joins, key=lambda place: joins[place].size(), reverse=True)
    if not ranked or not joins[ranked[0]].matches:
        raise SkillwayError(
            f"No column of {sheet.name} matches a case id, a trace attribute or a ticket number in a stored case. "
            f"Import the traces first, or name the column with --on."
        )

    def by_row(place: int) -> list[list[str]]:
        return [[match.trace.id for match in joins[place].matches.get(key_of(cell), ())] for cell in columns[place]]

    for rival in ranked[1:2]:
        if joins[rival].size() == joins[ranked[0]].size() and by_row(rival) != by_row(ranked[0]):
            names = f"{sheet.headings[ranked[0]]!r} and {sheet.headings[rival]!r}"
            raise SkillwayError(f"In {sheet.name}, {names} match as many cases, but not alike. Choose one with --on.")
    return ranked[0], joins[ranked[0]]


def _time(cell: str, column: Sequence[re.Match[str]]) -> datetime | None:
    """Whether the day or the month comes first is told by the column's other dates."""
    if re.fullmatch(r"[3-7]\d{4}(\.\d+)?", cell):  # a spreadsheet's count of days, in a cell that lost its format
        return datetime(1899, 12, 30, tzinfo=UTC) + timedelta(seconds=round(float(cell) * 86400))
    if match := _SLASHED.fullmatch(cell):
        day_first, month_first = (any(int(each[place]) > 12 for each in column) for place in (1, 2))
        if day_first != month_first:
            day, month = (match[1], match[2]) if day_first else (match[2], match[1])
            cell = f"{('20' + match[3])[-4:]}-{int(month):02}-{int(day):02}{match[4]}"
    return parse_time(cell) if cell else None


def _plan(sheet: Sheet, traces: Traces, on: str | None, verdict: str | None, closed: str | None) -> Plan:
    cause = _column(sheet, verdict, _CAUSE, "--verdict")
    remedy = _column(sheet, None, _REMEDY, "--verdict") if not verdict else None
    said, remedy = (remedy, None) if cause is None else (cause, remedy)
    if said is None:
        raise SkillwayError(
            f"Which column of {sheet.name} holds the verdict? Give --verdict with one of: {', '.join(sheet.headings)}."
        )
    (key, join), when = _joined(sheet, traces, on), _column(sheet, closed, _CLOSED, "--closed")
    places = {"ticket": key, "verdict": said, "remedy": remedy, "closed": when}
    plan = Plan(sheet.name, {use: sheet.headings[place] for use, place in places.items() if place is not None})
    plan.problems += (f"{case} names {' and '.join(keys)}, so it is left" for case, keys in join.ambiguous.items())
    rows = {n: ["" if place is None else row[place] for place in places.values()] for n, row in sheet.rows.items()}
    dates = list(filter(None, (_SLASHED.fullmatch(cells[3]) for cells in rows.values())))
    telling = [max(dates, key=lambda date: int(date[place])) for place in (1, 2) if dates]
    for number, (name, text, fix, time) in rows.items():
        try:
            plan.tickets.append(Ticket(number, name, text or fix, fix, _time(time, telling), []))
        except ValueError as error:
            plan.problems.append(f"{sheet.name}, row {number}: {error}")
    # A ticket that was reopened has several rows, and its traces may be as late as the last.
    closings = sorted((ticket.closed, key_of(ticket.key)) for ticket in plan.tickets if ticket.closed)
    last_closed = {name: time for time, name in closings}
    for place, ticket in enumerate(plan.tickets):
        if matches := join.matches.get(name := key_of(ticket.key)):
            plan.tickets[place] = replace(ticket, matches=weighed(matches, last_closed.get(name)))
    return plan


def plan(
    workspace: Workspace, path: Path, on: str | None, verdict: str | None, closed: str | None, chosen: Mapping[str, str]
) -> list[Plan]:
    """One for each sheet of the file. A sheet that holds no tickets is an error only if none does.

    `chosen` has the ticket of each case that a person links by hand.
    """
    traces, plans, errors = Traces(workspace.store, chosen), [], []
    for sheet in read_sheets(path):
        try:
            plans.append(_plan(sheet, traces, on, verdict, closed))
        except SkillwayError as error:
            errors.append(str(error))
    if not plans:
        raise SkillwayError(f"{path}: {' '.join(errors) or 'it has no rows'}")
    linked = {case for each in plans for ticket in each.tickets for case in ticket.cases}
    errors += (f"no row has ticket {key!r}, for {case}" for case, key in chosen.items() if case not in linked)
    return plans + [Plan("", {}, problems=errors)] * bool(errors)


def doubtful(plans: Sequence[Plan]) -> dict[str, str]:
    """Each case that is in doubt for one ticket only, and whose link nobody has undone; with that ticket."""
    matches = [match for each in plans for ticket in each.tickets for match in ticket.matches]
    named = Counter(case for case, _ in {(match.trace.id, match.key) for match in matches})
    in_doubt = (match for match in matches if match.doubt and not is_barred(match))
    return {match.trace.id: match.key for match in in_doubt if named[match.trace.id] == 1}


def store(workspace: Workspace, tickets: Sequence[Ticket], author: str) -> None:
    ids = dict.fromkeys(each for ticket in tickets for each in ticket.cases)  # a sheet's order is near the store's
    cases = {case.id: case for case in workspace.store.load(ids)}
    entries: list[tuple[str, Rows]] = []
    for ticket in (each for each in tickets if each.cases):
        for match in ticket.linked:
            known = next((link for link in match.trace.links if link.linked), None)
            if not (known and known.ticket):
                remedy = known.remedy if known else cases[match.trace.id].remedy
                link = Link(match.trace.id, key_of(ticket.key), remedy=remedy)
                entries.append((link.case, {"links": [link.row(author)]}))
        said = Verdict(kind="expert", value=ticket.said, source=SHEET, author=author, time=ticket.closed)
        traces = [cases[each] for each in ticket.cases]
        entries += linking(workspace, traces, said if said.value else None, ticket.remedy)
    workspace.inbox.append(entries)
