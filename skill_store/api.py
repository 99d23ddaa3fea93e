"""Skillway as a library, for people with an agent of their own."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from pydantic_core import to_jsonable_python

from skill_store.cases.model import Case, Conclusion, Run
from skill_store.errors import SkillwayError
from skill_store.live import trusting
from skill_store.live.responder import Responder
from skill_store.live.result import Result
from skill_store.live.trace import Trace, new_case
from skill_store.tools.actions import Action, register
from skill_store.tools.calls import Context, parsed
from skill_store.tools.functions import Function, Functions
from skill_store.workspace import Workspace, current_user

Tools = Mapping[str, Function] | Iterable[Function]


class Recorder:
    """One run of your agent. Each step is durable when its method returns."""

    def __init__(self, trace: Trace, actor: str, each_step: bool) -> None:
        self._trace, self._actor, self._each_step = trace, actor, each_step
        self.case, self.run = trace.case.id, str(trace.run.id)
        self.ending: dict[str, Any] = {}

    def step(
        self,
        tool: str,
        args: dict[str, Any],
        output: Any = None,
        *,
        error: str | None = None,
        thought: str | None = None,
    ) -> None:
        try:
            args, output = to_jsonable_python([args, None if error else output], fallback=str)
        except ValueError as problem:
            raise SkillwayError(f"This step of {tool} cannot be stored as JSON: {problem}") from problem
        result = {"error": error} if error else {"output": parsed(output)}
        self._add(self._actor, tool=tool, args=args, thought=thought, **result)

    def user(self, text: str) -> None:
        """A later turn of the person asking."""
        self._add("user", user=text)

    def _add(self, actor: str, **fields: Any) -> None:
        self._trace.add(actor, **fields)
        if self._each_step:
            self._trace.commit()

    def conclude(self, conclusion: Conclusion | None = None, answer: str | None = None) -> None:
        """Your agent's own conclusion. It counts as true only once someone judges the run correct."""
        self.ending = Run(conclusion=conclusion, answer=answer).data()


class Skillway:
    def __init__(self, home: str | Path | None = None, tenant: str | None = None, tools: Tools = ()) -> None:
        """`tools` are what Highway and shadow runs may call, once `allow` has put them in the action catalog."""
        self._workspace = Workspace(home, tenant, create=True)
        self._responder, self._tools = Responder(self._workspace), Functions(tools)

    def allow(self, tools: Tools, *, effect: Literal["read", "write"]) -> None:
        """Add functions to the action catalog. Reads run freely, and writes wait for approval."""
        described = Functions(tools).describe().values()
        register(
            self._workspace.actions_file,
            [Action.from_mcp(tool).model_copy(update={"effect": effect}) for tool in described],
        )

    def highway(
        self, question: str, inputs: dict[str, Any] | None = None, *, user: str | None = None, role: str | None = None
    ) -> Result:
        """Answer with no model, or hand over with the calls made so far in `steps`.

        If the skill can fix what it found, `fixes` says how, and `approval` is what to give to `decide`.
        """
        return self._responder.ask(self._responder.open(question, inputs, self._tools, user=user, role=role))

    @contextmanager
    def record(
        self,
        question: str,
        inputs: dict[str, Any] | None = None,
        *,
        case: str | Result | None = None,
        actor: str = "agent",
        each_step: bool = True,
    ) -> Iterator[Recorder]:
        """Record a run, under your own case id or on a case that Highway handed over.

        With `each_step` false, the run is committed once, at its end.
        """
        redactor = self._workspace.redactor()
        trace = Trace(
            self._workspace,
            new_case(question, inputs, redactor, case.case if isinstance(case, Result) else case),
            redactor,
        )
        recorder = Recorder(trace, actor, each_step)
        for step in case.steps if isinstance(case, Result) else ():  # the run rests on them, and will not repeat them
            trace.add("highway", **step)
        try:
            yield recorder
        except BaseException:
            trace.commit(status="interrupted")
            raise
        trace.commit(status="finished", **recorder.ending)
        self._responder.shadow(
            trace, self._tools, Context(self._workspace.tenant, current_user(), str(trace.run.trace_id))
        )

    def label(self, case: str, conclusion: Conclusion, *, by: str | None = None, remedy: str | None = None) -> None:
        """An expert's conclusion."""
        self._verdict(case, "expert", conclusion, by, None, remedy)

    def judge(
        self, case: str, verdict: Literal["correct", "wrong"], *, run: str | None = None, by: str | None = None
    ) -> None:
        self._verdict(case, "run", verdict, by, run)

    def rate(self, case: str, stars: int, *, run: str | None = None, by: str | None = None) -> None:
        self._verdict(case, "rating", stars, by, run)

    def _verdict(
        self, case: str, kind: str, value: Any, by: str | None, run: str | None, remedy: str | None = None
    ) -> None:
        from skill_store.cases.labels import add_verdict

        add_verdict(self._workspace, case, kind, value, by or current_user(), run, remedy)

    def case(self, case: str) -> Case:
        return self._workspace.store.case(case)

    def decide(self, approval: str, approve: bool, *, by: str | None = None, reason: str = "") -> Result:
        """Approve or refuse the calls that a case waits for, and go on with the case. It may then wait for more."""
        decided = self._responder.approvals.decide_or_take_up(approval, approve, by or current_user(), reason)
        return self._responder.resume(decided, self._tools)

    def trust(self, skill: str, cause: str, *, per_hour: int = 1, by: str | None = None, reason: str = "") -> None:
        """Let one fix of the skill's active version run with no approval, until it fails once."""
        trusting.trust(self._workspace, skill, cause, per_hour, by or current_user(), reason)

    def distrust(self, skill: str, cause: str, *, by: str | None = None, reason: str = "") -> None:
        trusting.distrust(self._workspace, skill, cause, by or current_user(), reason)

    def close(self) -> None:
        """Wait for shadow runs."""
        self._responder.close()
