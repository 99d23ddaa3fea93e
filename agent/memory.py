"""An agent's memory: notes within a case, a digest of the day, and findings that someone has verified.

Each entry is private to its agent and tenant until it is shared. All text arrives here redacted.
"""

from datetime import datetime, timedelta
from typing import Any

from skill_store.errors import NotFound, SkillwayError
from skill_store.storage.memories import Memories
from skill_store.workspace import Workspace

DEFAULT_AGENT = "default"


class Memory:
    def __init__(self, workspace: Workspace, agent: str = DEFAULT_AGENT) -> None:
        self._workspace, self._memories, self.agent = workspace, Memories(workspace), agent

    def note(self, case_id: str, text: str) -> None:
        self._memories.add(self.agent, "note", case_id, text)

    def remember(self, case_id: str, text: str) -> None:
        case = self._workspace.store.case(case_id, recorded=False, shared=False)
        if not case.expert and not any(run.verdict == "correct" for run in case.runs):
            raise SkillwayError(
                f"Only a verified finding is remembered, and case {case_id} has no verdict. Label it first."
            )
        self._memories.add(self.agent, "finding", case_id, self._workspace.redactor(case.pseudonyms).redact(text))

    def entries(self, kind: str | None = None, case_id: str | None = None, limit: int = 2000) -> list[dict[str, Any]]:
        """Its own, and those shared with its tenant; latest first."""
        return self._memories.seen_by(self.agent, kind, case_id, limit)

    def share(self, entry: int, tenant: str | None, shared: bool = True) -> None:
        """With every agent of a tenant, by default its own."""
        if not self._memories.owns(self.agent, entry):
            raise NotFound(f"The agent {self.agent!r} has no memory {entry}. `skillway memory list` shows them.")
        self._workspace.share("memory", str(entry), tenant or self._workspace.tenant, shared)


def daily_digest(workspace: Workspace, end: datetime, agent: str | None = None) -> dict[str, str]:
    """For each case of the day before `end`, its last few notes. The night reads every agent's."""
    notes: dict[str, list[str]] = {}
    for case_id, text in Memories(workspace).between(end - timedelta(days=1), end, agent):
        notes.setdefault(case_id, []).append(text[:200])
    return {case_id: " | ".join(texts[-3:]) for case_id, texts in notes.items()}
