"""The run-time agent: a responder, the tools that it is connected to, and ATV if a model is set."""

from dataclasses import asdict
from typing import Any, Self

from agent.atv import Atv
from agent.chat.judge import source_of
from agent.chat.wording import phrase
from agent.fixes import asks_for_fix, section_on
from agent.knowledge.library import Library
from agent.memory import DEFAULT_AGENT, Memory
from agent.model import Model
from agent.toolbox import Connected, Connection
from skill_store.live.approvals import Approvals
from skill_store.live.progress import progress
from skill_store.live.responder import Responder
from skill_store.live.result import Result
from skill_store.live.run import HIGHWAY, LiveRun
from skill_store.workspace import Workspace

CALLER_MAKES_IT = "caller"
"""In place of a paused case's connection: another agent asked for the call, and will make it itself."""


class Agent:
    def __init__(self, workspace: Workspace, connection: Connection | None = None, name: str = DEFAULT_AGENT) -> None:
        connection = connection or Connection.of(workspace)
        self.workspace = workspace
        self.model = Model(workspace.settings.model) if workspace.settings.model.name else None
        self.atv = Atv(workspace, self.model) if self.model else None
        self.tools, self.memory = Connected(connection), Memory(workspace, name)
        self.library = Library(workspace, self.memory, self.tools)
        self.tools.add(self.library.toolbox)
        self.responder = Responder(workspace, self.atv, asdict(connection), self.library.actions())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.responder.close()
        self.tools.close()
        self.library.index.db.close()

    def ask(
        self,
        question: str,
        inputs: dict[str, Any] | None = None,
        case: str | None = None,
        user: str | None = None,
        role: str | None = None,
    ) -> Result:
        live = self.responder.open(question, inputs, self.tools, case, user, role)
        if not self.model and asks_for_fix(question) and any(run.skill for run in live.trace.case.runs):
            return self.responder.attend(live, lambda: self._how_to_fix(live))
        return self.responder.ask(live)

    def _how_to_fix(self, live: LiveRun) -> Result:
        """For a case that Highway has answered. It goes over its earlier reads, and makes none again."""
        state, said = progress(self.workspace, live.trace.case.id), []
        if state and not state.waits_for:
            return Result("chat", answer=state.answer)
        for finding in self.responder.highway(live).findings:
            cause = finding.conclusion["cause"]
            said += [phrase("en", "remedy", finding.remedy)] if finding.remedy else []
            if section := section_on(live, HIGHWAY, cause, finding.evidence):
                said.append(phrase("en", "fix", source_of(section), section["text"]))
            elif not finding.remedy:
                said.append(phrase("en", "no fix", cause))
        if state:
            return Result("chat", answer="\n".join([state.answer, *said]).strip())
        return Result("handover", answer="\n".join(["the fix is for a person to make.", *said]).strip())


def decide(
    workspace: Workspace,
    approval_id: str,
    approve: bool,
    actor: str,
    reason: str = "",
    connection: Connection | None = None,
) -> Result:
    """Decide a call, and go on with its case, on the tools that it was asked with."""
    approvals = Approvals(workspace)
    approval = approvals.decide_or_take_up(approval_id, approve, actor, reason)
    kept = approvals.paused(approval)["connection"]
    if kept == CALLER_MAKES_IT:
        if not approve:
            approvals.release(approval)
        return Result(
            "chat", answer=f"The agent may {'now' if approve else 'not'} make the call.", case=approval.case_id
        )
    connection = connection or (Connection(kept["mcp"], tuple(kept["python"])) if kept else None)
    with Agent(workspace, connection if approve else Connection()) as agent:
        return agent.responder.resume(approval, agent.tools)
