"""Verdicts from a sheet of tickets. `plan` reads and matches, and changes nothing; `store` carries the plan out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from evolve.verdicts.join import Join, Traces, key_of
from skill_store.cases.model import Case, Step, Verdict
from skill_store.cases.rows import Rows, case_row, case_rows, verdict_row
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
    cases: list[str]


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
        place: traces.join(cells)
        for place, cells in columns.items()
        if (place == given if on else len(set(cells) - {""}) > 0.8 * sum(map(bool, cells)))
    }
    ranked = sorted(joins, key=lambda place: -len(joins[place].cases))
    if not ranked or not joins[ranked[0]].cases:
        raise SkillwayError(
            f"No column of {sheet.name} matches a case id, a trace attribute or a ticket number in a stored case. "
            f"Import the traces first, or name the column with --on."
        )

    def by_row(place: int) -> list[list[str] | None]:
        return [joins[place].cases.get(key_of(cell)) for cell in columns[place]]

    for rival in ranked[1:2]:
        if len(joins[rival].cases) == len(joins[ranked[0]].cases) and by_row(rival) != by_row(ranked[0]):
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
            cases = join.cases.get(key_of(name), [])
            plan.tickets.append(Ticket(number, name, text or fix, fix, _time(time, telling), cases))
        except ValueError as error:
            plan.problems.append(f"{sheet.name}, row {number}: {error}")
    return plan


def plan(workspace: Workspace, path: Path, on: str | None, verdict: str | None, closed: str | None) -> list[Plan]:
    """One for each sheet of the file. A sheet that holds no tickets is an error only if none does."""
    traces, plans, errors = Traces(workspace.store), [], []
    for sheet in read_sheets(path):
        try:
            plans.append(_plan(sheet, traces, on, verdict, closed))
        except SkillwayError as error:
            errors.append(str(error))
    if not plans:
        raise SkillwayError(f"{path}: {' '.join(errors) or 'it has no rows'}")
    return plans + [Plan("", {}, problems=errors)] * bool(errors)


def _taken_in(main: Case, part: Case) -> Rows:
    """A later trace's runs, as runs of the ticket's first. Its question becomes their first turn."""
    runs = [
        run.model_copy(update={"id": f"{part.id}/{run.id}", "steps": [Step(user=part.question), *run.steps]})
        for run in part.runs
        if "/" not in str(run.id)
    ]
    main.pseudonyms = sorted({*main.pseudonyms, *part.pseudonyms})
    labels = [each for each in part.verdicts if each.kind == "expert" and each.source == "person"]
    return case_rows(
        Case(id=main.id, question=main.question, time=main.time, runs=runs, recorded=part.recorded, verdicts=labels)
    )


def store(workspace: Workspace, tickets: Sequence[Ticket], author: str) -> None:
    ids = dict.fromkeys(each for ticket in tickets for each in ticket.cases)  # a sheet's order is near the store's
    cases = {case.id: case for case in workspace.store.load(ids)}
    entries: list[tuple[str, Rows]] = []
    for ticket in (each for each in tickets if each.cases):
        main, *parts = (cases[each] for each in ticket.cases)
        for part in parts:
            entries += [
                (main.id, _taken_in(main, part)),
                (part.id, {"cases": [case_row(part) | {"merged_into": main.id}]}),
            ]
        redactor = workspace.redactor(main.pseudonyms)
        said, remedy = redactor.redact([ticket.said, ticket.remedy])
        main.pseudonyms = sorted(redactor.pseudonyms)
        if remedy:
            main.remedy = remedy
        verdict = Verdict(kind="expert", value=said, source="sheet", author=author, time=ticket.closed)
        news = [verdict_row(verdict)] if said and not _stands(main, verdict) else []
        entries.append((main.id, {"cases": [case_row(main)], "verdicts": news}))
    workspace.inbox.append(entries)


def _stands(case: Case, verdict: Verdict) -> bool:
    last = next((each for each in reversed(case.verdicts) if each.source == "sheet"), None)
    return bool(last and (last.value, last.time) == (verdict.value, verdict.time))
