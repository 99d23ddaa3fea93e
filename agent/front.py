"""Standing in front of a team's own tools: their agent makes the calls, and each passes the guard and is recorded."""

import threading
import time
from typing import Any

from agent.agent import CALLER_MAKES_IT, Agent
from skill_store.cases.model import Run
from skill_store.errors import SkillwayError
from skill_store.live.approvals import Approval
from skill_store.live.result import Result
from skill_store.live.run import LiveRun, NeedsApproval
from skill_store.tools.calls import Call, CallFailed
from skill_store.tools.guard import LimitReached

ACTOR = "mcp"
IDLE_SECONDS = 600
"""After this long a call belongs to a new case."""
UNSTATED = "(the question was not stated)"


class Front:
    """One host's connection. A case runs from `diagnose`, or a first call, to `conclude`, or a long silence."""

    def __init__(self, agent: Agent, user: str, role: str | None) -> None:
        self._agent, self._responder, self._user, self._role = agent, agent.responder, user, role
        self._live: LiveRun | None = None
        self._last = 0.0
        self._asked: dict[str, Approval] = {}
        self._lock = threading.RLock()

    def _current(self) -> LiveRun:
        if not self._live or time.monotonic() - self._last > IDLE_SECONDS:
            self.finish()
            self._live = self._responder.open(UNSTATED, {}, self._agent.tools, user=self._user, role=self._role)
        self._last, self._live.trace.run.path = time.monotonic(), ACTOR
        self._live.guard.actions = self._agent.workspace.actions
        self._live.guard.restart()  # the host bounds its own loop
        return self._live

    def finish(self, **ending: Any) -> None:
        with self._lock:
            if (live := self._live) is not None:
                self._live, self._asked = None, {}
                live.trace.commit(status="finished", **ending)
                self._responder.shadow(live.trace, live.guard.toolbox, live.guard.context, skip=live.wrote)

    def diagnose(self, question: str, inputs: dict[str, Any]) -> Result:
        with self._lock:
            self.finish()
            live = self._responder.open(question, inputs, self._agent.tools, user=self._user, role=self._role)
            result = self._responder.attend(live, lambda: self._responder.diagnose(live))
            if result.path == "handover" and not any(
                fix.made for fix in result.fixes
            ):  # the host goes on, in a run of its own that starts from Highway's steps
                self._live, self._last = self._responder.follow(live), time.monotonic()
            return result

    def conclude(self, conclusion: dict[str, Any] | None, answer: str | None, question: str | None) -> str:
        """The agent's own conclusion. It is no verdict: someone must judge the run before it is learned from."""
        with self._lock:
            if not self._live and not question:
                raise SkillwayError("No case is open. Give the question too.")
            trace = self._current().trace
            if question and trace.case.question == UNSTATED:
                trace.restate(question)
            self.finish(**Run(conclusion=conclusion, answer=answer).data())
            return trace.case.id

    def call(self, call: Call) -> Any:
        """The tool's real output. Raises CallFailed."""
        with self._lock:
            live = self._current()
            hidden = Call(call.tool, live.trace.redactor.redact(call.args))
            approved = self._approved(live, hidden)
            try:
                step = live.make(hidden, ACTOR, approved)
            except NeedsApproval as wanted:
                self._asked[repr(live.key(hidden))] = self._responder.request_approval(
                    live, wanted.call, CALLER_MAKES_IT
                )
                return self.call(call)
            except LimitReached as reached:
                raise CallFailed(str(reached)) from reached
            if step.error:
                raise CallFailed(live.trace.redactor.restore(step.error))
            return live.trace.redactor.restore(step.output)

    def _approved(self, live: LiveRun, call: Call) -> bool:
        if not (asked := self._asked.get(key := repr(live.key(call)))):
            return False
        if (approval := self._responder.approvals.get(asked.id)).status == "pending":
            raise CallFailed(
                f"{call.tool} is not declared read-only, so it was not called. It awaits approval {approval.id}; "
                f"once a person has given that, make the same call again."
            )
        del self._asked[key]
        if approval.status != "approved":
            raise CallFailed(f"{approval.decided_by} refused this call.")
        self._responder.approvals.claim(approval, live.trace)
        return True
