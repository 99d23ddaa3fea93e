"""A conversation's case and run: opening, resuming, pausing for approval, and closing with a verdict."""

from pathlib import Path

from agent.agent import Agent
from agent.chat.ticket import Ticket
from skill_store.cases.labels import add_verdict
from skill_store.cases.model import FIX
from skill_store.errors import Conflict, NotFound
from skill_store.live.run import CHAT, LiveRun
from skill_store.live.trace import Trace, new_case
from skill_store.tools.actions import Action
from skill_store.tools.calls import Call, Context


class Session:
    def __init__(self, agent: Agent, user: str, role: str | None) -> None:
        self._agent, self._workspace, self.user, self._role = agent, agent.workspace, user, role
        self.redactor = self._workspace.redactor()
        self.live: LiveRun | None = None

    def _attach(self, trace: Trace, ticket: Ticket) -> LiveRun:
        trace.run.path, trace.run.asked_by = CHAT, self.user
        guard = self._agent.responder.guard(
            self._agent.tools, Context(self._workspace.tenant, self.user, str(trace.run.trace_id), self._role)
        )
        guard.granted |= {fields["tool"]: Action.model_validate(fields) for fields in ticket.discovered}
        self.live = LiveRun(trace, guard)
        return self.live

    def open(self, ticket: Ticket) -> LiveRun:
        return self._attach(
            Trace(self._workspace, new_case(str(ticket.description), {}, self.redactor), self.redactor), ticket
        )

    def resume(self, case_id: str) -> Ticket:
        case = self._workspace.store.case(case_id, recorded=False, shared=False)
        states = [state for run in case.runs for step in run.steps if (state := (step.model_extra or {}).get("ticket"))]
        if not states:
            raise NotFound(f"Case {case_id} has no conversation to resume.")
        ticket, last = Ticket.model_validate(states[-1]), [run for run in case.runs if run.path != FIX][-1]
        self.redactor.pseudonyms.update(case.pseudonyms)
        unfinished = last.path == CHAT and last.status in ("running", "awaiting approval")
        self._attach(Trace(self._workspace, case, self.redactor, last if unfinished or ticket.closed else None), ticket)
        return ticket

    def save(self, ticket: Ticket, reply: str) -> None:
        if live := self.live:
            trace = live.trace
            trace.case.inputs = trace.case.inputs | ticket.inputs
            trace.add("agent", note=reply, ticket=ticket.model_dump(exclude_defaults=True))
            trace.commit()

    def request_approval(self, ticket: Ticket, call: Call) -> str | None:
        """The approval's id, or None where a webhook has decided it already and the run has gone on."""
        assert self.live
        approval = self._agent.responder.request_approval(self.live, call)
        ticket.pending = approval.id
        return approval.id if approval.status == "pending" else None

    def decide(self, ticket: Ticket, approve: bool | None) -> Call | bool | None:
        """The call to make now; False if it was refused; True if someone else has made it; None while undecided."""
        assert self.live
        responder = self._agent.responder
        approval = responder.approvals.get(str(ticket.pending))
        if approval.status == "pending":
            if approve is None:
                return None
            approval = responder.approvals.decide(approval.id, approve, self.user, "in the conversation")
        try:
            self.live = responder.reopen(approval, self._agent.tools)
        except Conflict:
            self.resume(self.live.trace.case.id)
            return approval.status != "refused"
        self.live.trace.redactor.real.update(self.redactor.real)
        self.redactor = self.live.trace.redactor
        return approval.status == "approved" and approval.call

    def close(self, ticket: Ticket, summary: str, stated: bool) -> None:
        """The engineer's yes judges the run; a cause that they `stated` is an expert's conclusion."""
        assert self.live
        trace = self.live.trace
        skill, version = ticket.skill or (None, None)
        trace.commit(
            status="finished",
            conclusion=None if stated else ticket.conclusion,
            also=ticket.also,
            answer=ticket.answer,
            skill=skill,
            version=version,
        )
        kind, value = ("expert", ticket.conclusion) if stated else ("run", "correct")
        add_verdict(self._workspace, trace.case.id, kind, value, self.user, None if stated else trace.run.id)
        self._agent.memory.remember(trace.case.id, summary)

    def entry_file(self) -> Path:
        assert self.live
        return self._workspace.own_folder / "drafts" / f"action-{self.live.trace.run.id}.md"
