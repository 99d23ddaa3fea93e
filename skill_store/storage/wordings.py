"""The cause that each wording of a verdict stands for, and how far the cases' prose was read under those causes."""

from collections.abc import Mapping

from skill_store.storage.table import Table


class Wordings(Table):
    names = ("wordings", "prose_read")

    def stored(self) -> dict[str, tuple[str, str, str | None]]:
        """Each wording's cause, where that came from, and who confirmed it."""
        rows = self._rows("SELECT wording, cause, source, confirmed_by FROM wordings WHERE tenant = ?")
        return {wording: (cause, source, by) for wording, cause, source, by in rows}

    def put(self, causes: Mapping[str, str], source: str, by: str | None) -> None:
        with self.state.transaction():
            for wording, cause in causes.items():
                self._rows("INSERT OR REPLACE INTO wordings VALUES (?, ?, ?, ?, ?)", wording, cause, source, by)

    def read_up_to(self, vocabulary: str) -> int | None:
        """None if the prose has not been read under the vocabulary with this digest."""
        rows = self._rows("SELECT up_to FROM prose_read WHERE tenant = ? AND vocabulary = ?", vocabulary)
        return rows[0][0] if rows else None

    def read_under(self) -> str:
        """The digest of the vocabulary under which the prose was last read, if it ever was."""
        return "".join(digest for (digest,) in self._rows("SELECT vocabulary FROM prose_read WHERE tenant = ?"))

    def mark_read(self, vocabulary: str, up_to: int) -> None:
        self._rows("INSERT OR REPLACE INTO prose_read VALUES (?, ?, ?)", vocabulary, up_to)
