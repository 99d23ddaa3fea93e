"""Totals that never fall, though what they count may be forgotten. They hold numbers only, and name no case."""

from skill_store.storage.table import Table

Series = tuple[str, str]
"""A counter's name, and the value of its label."""


class Counters(Table):
    names = ("counters",)

    def advance(self, counts: dict[Series, int]) -> dict[Series, int]:
        """Add to each total what its count has risen by since the last call, and give all the totals."""
        with self.state.transaction():
            seen = {(name, label): n for name, label, n in self._rows(_SELECT.format("seen"))}
            for series, count in (dict.fromkeys(seen, 0) | counts).items():
                if count != seen.get(series):
                    self._rows(_ADVANCE, *series, count)
            return {(name, label): n for name, label, n in self._rows(_SELECT.format("total"))}


_SELECT = "SELECT name, label, {} FROM counters WHERE tenant = ?"
_ADVANCE = """INSERT INTO counters (tenant, name, label, seen, total) VALUES (?1, ?2, ?3, ?4, ?4)
              ON CONFLICT DO UPDATE SET total = total + max(0, excluded.seen - seen), seen = excluded.seen"""
