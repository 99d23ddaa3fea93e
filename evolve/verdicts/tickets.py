"""Verdicts from a sheet of tickets. `plan` reads and matches, and changes nothing; `store` carries the plan out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from operator import itemgetter
from pathlib import Path

from evolve.verdicts.closings import Closings, holds_dates, read_dates
from evolve.verdicts.columns import Column, closed_columns, key_columns, named, verdict_columns
from evolve.verdicts.doubts import is_barred, is_linked, weighed
from evolve.verdicts.join import Join, Match, Traces, key_of
from evolve.verdicts.links import SHEET, Link, linking
from evolve.verdicts.states import is_state
from skill_store.cases.model import Verdict
from skill_store.cases.rows import Rows
from skill_store.errors import SkillwayError
from skill_store.text.sheets import Sheet, read_sheets
from skill_store.workspace import Workspace


@dataclass(frozen=True)
class Reading:
    """What a person says of a sheet, where it cannot be told from the sheet itself."""

    on: str | None = None
    verdict: str | None = None
    closed: str | None = None
    encoding: str | None = None
    zone: tzinfo = UTC
    day_first: bool | None = None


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


def _joined(sheet: Sheet, traces: Traces, on: str | None) -> tuple[Column, Join]:
    """Unless it is given, the column is the one of mostly different values that matches the most traces."""
    candidates = [named(sheet, on)] if on else key_columns(sheet)
    joins = [(column, traces.join(column.heading, column.cells.values())) for column in candidates]
    joins.sort(key=lambda pair: pair[1].size(), reverse=True)
    if not joins or not joins[0][1].matches:
        raise SkillwayError(
            f"No column of {sheet.name} matches a case id, a trace attribute or a ticket number in a stored case. "
            f"Import the traces first, or name the column with --on."
        )

    def by_row(column: Column, join: Join) -> list[list[str]]:
        return [[match.trace.id for match in join.matches.get(key_of(cell), ())] for cell in column.cells.values()]

    for rival in joins[1:2]:
        if rival[1].size() == joins[0][1].size() and by_row(*rival) != by_row(*joins[0]):
            names = f"{joins[0][0].heading!r} and {rival[0].heading!r}"
            raise SkillwayError(f"In {sheet.name}, {names} match as many cases, but not alike. Choose one with --on.")
    return joins[0]


def _closings(sheet: Sheet, keys: Column, join: Join, reading: Reading) -> Closings:
    raised = {row: match.trace.time for row, key in keys.cells.items() for match in join.matches.get(key_of(key), ())}
    candidates = [named(sheet, reading.closed)] if reading.closed else closed_columns(sheet)
    for column in candidates:
        if holds_dates(column, raised):
            return read_dates(column, reading.zone, reading.day_first)
        if reading.closed and any(column.cells.values()):
            example = next(filter(None, column.cells.values()))
            raise SkillwayError(f"In {sheet.name}, {column.heading!r} holds {example!r}, which is not its case's date.")
    return Closings(None)


def _plan(sheet: Sheet, traces: Traces, reading: Reading) -> Plan:
    verdicts, remedies = (named(sheet, reading.verdict), None) if reading.verdict else verdict_columns(sheet)
    keys, join = _joined(sheet, traces, reading.on)
    closings = _closings(sheet, keys, join, reading)
    used = {"ticket": keys, "verdict": verdicts, "remedy": remedies, "closed": closings.column}
    plan = Plan(sheet.name, {use: column.heading for use, column in used.items() if column})
    plan.problems += (f"{case} names {' and '.join(both)}, so it is left" for case, both in join.ambiguous.items())
    # A ticket that was reopened has several rows, and its traces may be as late as the last.
    last_closed = {key_of(keys.cells[row]): time for row, time in sorted(closings.times.items(), key=itemgetter(1))}
    overfull = set(sheet.overfull)
    for row, key in keys.cells.items():
        if row in overfull:
            plan.problems.append(
                f"{sheet.name}, row {row}: it has more cells than there are headings, so it is left. "
                "Put quotes around a cell that holds the separator."
            )
            continue
        if row in closings.problems:
            plan.problems.append(f"{sheet.name}, row {row}: {closings.problems[row]} Its verdict dates from its case.")
        remedy = remedies.cells[row] if remedies and not is_state(remedies.cells[row]) else ""
        matches = join.matches.get(key_of(key))
        matches = weighed(matches, last_closed.get(key_of(key))) if matches else []
        plan.tickets.append(Ticket(row, key, verdicts.cells[row] or remedy, remedy, closings.times.get(row), matches))
    return plan


def plan(workspace: Workspace, path: Path, reading: Reading, chosen: Mapping[str, str]) -> list[Plan]:
    """One for each sheet of the file. A sheet that holds no tickets is an error only if none does.

    `chosen` has the ticket of each case that a person links by hand.
    """
    sheets, plans, errors = read_sheets(path, reading.encoding), [], []
    columns = (column for sheet in sheets for column in key_columns(sheet, every=bool(reading.on)))
    traces = Traces(workspace.store, chosen, (cell for column in columns for cell in column.cells.values()))
    for sheet in sheets:
        try:
            plans.append(_plan(sheet, traces, reading))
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
