"""The spans of traces that may still be arriving. They are not redacted, so they are encrypted, and kept for a day."""

from contextlib import suppress
from datetime import timedelta

from skill_store.storage.state import StateError
from skill_store.storage.table import Table
from skill_store.text.times import now, stamp

KEPT = timedelta(days=1)


class RawSpans(Table):
    names, of_a_case = ("spans",), "trace_id"

    def add(self, trace_id: str, span_id: str, encrypted: bytes) -> bool:
        """Whether it is new."""
        sql = "INSERT OR IGNORE INTO spans VALUES (?, ?, ?, ?, ?) RETURNING 1"
        return bool(self._rows(sql, trace_id, span_id, stamp(now()), encrypted))

    def of(self, trace_id: str) -> list[bytes]:
        return [body for (body,) in self._rows("SELECT body FROM spans WHERE tenant = ? AND trace_id = ?", trace_id)]

    def expire(self) -> None:
        """Erase every tenant's spans whose day is over. With none due, it costs one look at an index."""
        cutoff = stamp(now() - KEPT)
        if self.state.run("SELECT 1 FROM spans WHERE received < ? LIMIT 1", cutoff):
            with suppress(StateError):  # a workspace that is full or read-only must still open
                self.state.run("DELETE FROM spans WHERE received < ?", cutoff)
                self.state.scrub(milliseconds=500)

    def erase_all(self) -> None:
        self.state.run("DELETE FROM spans")
