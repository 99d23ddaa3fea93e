"""After the engineer has confirmed a diagnosis: offering its fix, and saying what came of it.

Confirming a cause and approving a write are two answers. Replies are stored, so they are made from redacted records.
"""

from agent.agent import Agent
from agent.chat.session import Session
from agent.chat.ticket import Ticket
from agent.chat.wording import phrase
from skill_store.live.progress import progress


class Mending:
    def __init__(self, agent: Agent, session: Session, ticket: Ticket) -> None:
        self._agent, self._session, self._ticket = agent, session, ticket

    def offer(self) -> str | None:
        """None where nothing can be fixed. A trusted fix is made at once."""
        live, responder = self._session.live, self._agent.responder
        assert live
        result, repair = responder.diagnose(live)
        if not repair or result.conclusion != self._ticket.conclusion:
            return None
        responder.repair(live, repair, result)
        return self._standing()

    def decide(self, approve: bool | None) -> str:
        """With no answer, or once someone else has decided, it only says how things stand."""
        responder = self._agent.responder
        approval = responder.approvals.get(str(self._ticket.pending))
        if approve is not None and approval.status == "pending":
            decided = responder.approvals.decide(approval.id, approve, self._session.user, "in the conversation")
            responder.resume(decided, self._agent.tools)
        return self._standing()

    def _standing(self) -> str:
        ticket, live = self._ticket, self._session.live
        assert live
        state = progress(self._agent.workspace, live.trace.case.id)
        assert state
        if approval := state.waits_for:
            ticket.waiting, ticket.pending = "fix", approval.id
            shown = (line for fix in approval.fixes for line in fix.in_full())
            return "\n".join([*shown, phrase(ticket.language, "ask fix", approval.id)])
        ticket.waiting = ticket.pending = None
        return phrase(ticket.language, "limit", state.answer) if state.status == "handed over" else state.answer
