"""Standing in front of a team's own tools: their agent makes the calls, and each passes the guard and is recorded."""

import threading
import time
from collections.abc import Mapping
from typing import Any

from agent.agent import CALLER_MAKES_IT, Agent
from skill_store.cases.model import Run, Step
from skill_store.errors import SkillwayError
from skill_store.live.approvals import Approval
from skill_store.live.result import Result
from skill_store.live.run import LiveRun, NeedsApproval
from skill_store.tools.calls import Call, CallFailed, Context, Toolbox
from skill_store.tools.guard import LimitReached

ACTOR = "mcp"
IDLE_SECONDS = 600
"""After this long a call belongs to a new case."""
UNSTATED = "(the question was not stated)"


class _Turns:
    """The tools, for a thread that holds `lock`. It lets go while a read is under way, so that reads overlap."""

    def __init__(self, tools: Toolbox) -> None:
        self._tools, self._reads = tools, 0
        self.lock = threading.Condition()

    def describe(self) -> Mapping[str, dict[str, Any]]:
        return self._tools.describe()

    def call(self, call: Call, context: Context, seconds: float) -> Any:
        if not call.reads:
            return self._tools.call(call, context, seconds)
        self._reads += 1
        self.lock.release()
        try:
            return self._tools.call(call, context, seconds)
        finally:
            self.lock.acquire()
            self._reads -= 1
            self.lock.notify_all()

    def wait_for_reads(self) -> None:
        self.lock.wait_for(lambda: not self._reads)


class Front:
    """One host's connection. A case runs from `diagnose`, or a first call, to `conclude`, or a long silence."""

    def __init__(self, agent: Agent, user: str, role: str | None) -> None:
        self._agent, self._responder, self._user, self._role = agent, agent.responder, user, role
        self._live: LiveRun | None = None
        self._last = 0.0
        self._asked: dict[str, Approval] = {}
        self._turns = _Turns(agent.tools)
        self._lock = self._turns.lock

    def _current(self) -> LiveRun:
        if not self._live or time.monotonic() - self._last > IDLE_SECONDS:
            self.finish()
            self._live = self._responder.open(UNSTATED, {}, self._agent.tools, user=self._user, role=self._role)
        self._last, self._live.trace.run.path = time.monotonic(), ACTOR
        self._live.guard.actions = self._agent.workspace.actions
        self._live.guard.toolbox, self._live.guard.relays = self._turns, True
        self._live.guard.restart()  # the host bounds its own loop
        return self._live

    def finish(self, **ending: Any) -> None:
        with self._lock:
            self._turns.wait_for_reads()
            if (live := self._live) is not None:
                self._live, self._asked = None, {}
                live.trace.commit(status="finished", **ending)
                self._responder.shadow(live.trace, self._agent.tools, live.guard.context, skip=live.wrote)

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
            self._turns.wait_for_reads()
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
            if (live := self._current()).writes(Call(call.tool, live.guard.typed(call))):
                self._turns.wait_for_reads()  # so that the trace shows which reads came before it
                live = self._current()
            step = self._make(live, Call(call.tool, live.trace.redactor.redact(call.args), may_fail=True))
            if step.error:
                raise CallFailed(live.trace.redactor.restore(step.error))
            return live.trace.redactor.restore(step.output)

    def _make(self, live: LiveRun, call: Call) -> Step:
        try:
            return live.make(call, ACTOR, self._approved(live, call))
        except NeedsApproval as wanted:
            self._asked[_key(live, call)] = self._responder.request_approval(live, wanted.call, CALLER_MAKES_IT)
            return self._make(live, call)
        except LimitReached as reached:
            raise CallFailed(str(reached)) from reached

    def _approved(self, live: LiveRun, call: Call) -> bool:
        if not (asked := self._asked.get(key := _key(live, call))):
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


def _key(live: LiveRun, call: Call) -> str:
    """What an approval covers. A null may clear a field, so a call with one is another call."""
    return repr((live.key(call), sorted(name for name, value in live.guard.typed(call).items() if value is None)))
