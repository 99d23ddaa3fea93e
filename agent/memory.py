"""An agent's memory: notes within a case, a digest of the day, and findings that someone has verified.

Each entry is private to its agent and tenant until it is shared. All text arrives here redacted.
"""

from datetime import datetime, timedelta
from typing import Any

from skill_store.errors import NotFound, SkillwayError
from skill_store.text.times import now, stamp
from skill_store.workspace import Workspace

DEFAULT_AGENT = "default"
_COLUMNS = "id, time, agent, kind, case_id, text"


class Memory:
    def __init__(self, workspace: Workspace, agent: str = DEFAULT_AGENT) -> None:
        self._workspace, self.agent = workspace, agent

    def _write(self, kind: str, case_id: str, text: str) -> None:
        sql = "INSERT INTO memories (tenant, agent, time, kind, case_id, text) VALUES (?, ?, ?, ?, ?, ?)"
        self._workspace.state.run(sql, self._workspace.tenant, self.agent, stamp(now()), kind, case_id, text)

    def note(self, case_id: str, text: str) -> None:
        self._write("note", case_id, text)

    def remember(self, case_id: str, text: str) -> None:
        case = self._workspace.store.case(case_id, recorded=False, shared=False)
        if not case.expert and not any(run.verdict == "correct" for run in case.runs):
            raise SkillwayError(
                f"Only a verified finding is remembered, and case {case_id} has no verdict. Label it first."
            )
        self._write("finding", case_id, self._workspace.redactor(case.pseudonyms).redact(text))

    def entries(self, kind: str | None = None, case_id: str | None = None, limit: int = 2000) -> list[dict[str, Any]]:
        """Its own, and those shared with its tenant; latest first."""
        rows = self._workspace.state.run(
            f"""SELECT {_COLUMNS} FROM memories WHERE kind = coalesce(?3, kind) AND case_id = coalesce(?4, case_id)
                  AND ((tenant, agent) = (?1, ?2)
                       OR id IN (SELECT subject FROM shares WHERE tenant = ?1 AND kind = 'memory'))
                ORDER BY id DESC LIMIT ?5""",
            *(self._workspace.tenant, self.agent, kind, case_id, limit),
        )
        return [dict(row) for row in rows]

    def share(self, entry: int, tenant: str | None, shared: bool = True) -> None:
        """With every agent of a tenant, by default its own."""
        sql = "SELECT 1 FROM memories WHERE (id, tenant, agent) = (?, ?, ?)"
        if not self._workspace.state.run(sql, entry, self._workspace.tenant, self.agent):
            raise NotFound(f"The agent {self.agent!r} has no memory {entry}. `skillway memory list` shows them.")
        self._workspace.share("memory", str(entry), tenant or self._workspace.tenant, shared)


def daily_digest(workspace: Workspace, end: datetime, agent: str | None = None) -> dict[str, str]:
    """For each case of the day before `end`, its last few notes. The night reads every agent's."""
    rows = workspace.state.run(
        "SELECT case_id, text FROM memories WHERE tenant = ? AND agent = coalesce(?, agent) AND time BETWEEN ? "
        "AND ? ORDER BY id",
        *(workspace.tenant, agent, stamp(end - timedelta(days=1)), stamp(end)),
    )
    notes: dict[str, list[str]] = {}
    for case_id, text in rows:
        notes.setdefault(case_id, []).append(text[:200])
    return {case_id: " | ".join(texts[-3:]) for case_id, texts in notes.items()}
