"""The subject's own row: of the things that a listing names, the one whose details give the subject back.

A customer has several lines, and people open each until they find the caller's number. All that they read or write from
then on is about that one, so its reads become reads about the whole case.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from evolve.fixes import scoring
from evolve.generalize.origins import direct
from evolve.generalize.survey import Example, Frame, Read, Survey
from skill_store.story.expressions import Unknown, evaluate, join_pieces, map_strings, pieces, variables
from skill_store.tools.calls import Call


@dataclass(frozen=True)
class OwnRow:
    listing: Frame
    read: Read
    """It is made for each row in turn."""
    until: str
    examples: list[Example]
    """The rows that it picked."""

    def about_case(self, read: Read) -> tuple[Call, ...]:
        """Another read's calls for that row, as far as their arguments can come from the row's details."""
        calls = []
        for call in read.calls:
            try:
                calls.append(Call(call.tool, map_strings(call.args, self._from_details)))
            except StopIteration:
                continue
        return tuple(calls)

    def _from_details(self, template: str) -> str:
        parts = list(pieces(template))
        for place in range(1, len(parts), 2):
            if self.listing.row in variables(parts[place]):
                parts[place] = next(self._fields_equal_to(parts[place]))
        return join_pieces(parts)

    def _fields_equal_to(self, expression: str) -> Iterator[str]:
        first = self.examples[0].scope[self.read.name]
        for place, _ in direct(first, self.read.name):
            try:
                if all(evaluate(place, row.scope) == evaluate(expression, row.scope) for row in self.examples):
                    yield place
            except Unknown:
                continue


def _matches(row: Example, read: Read, survey: Survey) -> Iterator[str]:
    """The conditions under which this row's details are the subject's."""
    for place, held in direct(row.scope[read.name], read.name):
        yield from (f"{place} == {each.name}" for each in survey.subjects if held == row.scope.get(each.name, ...))


def own_row(survey: Survey, listing: Frame) -> OwnRow | None:
    """Where one condition picks exactly one row in nearly every case that opened any, and often not the only one."""
    for read in (read for read in listing.reads if all(need.frame is survey.whole for need in read.needs)):
        opened = [rows for own in listing.examples.values() if (rows := [r for r in own if read.name in r.scope])]
        matching = [[(until, row) for row in rows for until in _matches(row, read, survey)] for rows in opened]
        alone = Counter(until for own in matching for until, n in Counter(u for u, _ in own).items() if n == 1)
        for until, count in alone.most_common(1):
            had_to_look = sum(len(rows) > 1 for rows in opened) >= scoring.MIN_SHAPING
            if had_to_look and count >= scoring.NEARLY_ALL * len(opened):
                return OwnRow(listing, read, until, [row for own in matching for u, row in own if u == until])
    return None
