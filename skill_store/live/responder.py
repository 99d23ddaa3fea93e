"""Where a live case is answered: Highway first, then whatever comes after it, and else a person."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from skill_store.cases.model import FIX, Case
from skill_store.errors import SkillwayError
from skill_store.live import account, outcome
from skill_store.live.alerts import post, raise_alert
from skill_store.live.approvals import Approval, Approvals, as_one_call
from skill_store.live.fixes import FixReport
from skill_store.live.plan import Plan
from skill_store.live.repair import Repair
from skill_store.live.result import Result
from skill_store.live.run import CHAT, HIGHWAY, LiveRun, NeedsApproval
from skill_store.live.shadow import shadow
from skill_store.live.trace import Trace, new_case
from skill_store.story.dispatch import NO_PROBLEM, Answer, Dispatcher
from skill_store.story.evidence import evidence
from skill_store.story.replies import named_in_reply
from skill_store.story.skill import Skill
from skill_store.tools.actions import Action
from skill_store.tools.calls import Call, Context, Toolbox
from skill_store.tools.guard import Guard, LimitReached, Refused
from skill_store.workspace import Workspace, current_user

MAX_QUESTION = 100_000
Fallback = Callable[[LiveRun, Result], Result]
"""Takes over from Highway, given its hand-over."""


class Diagnosed(NamedTuple):
    result: Result
    repair: Repair | None = None
    """Where fixes are proposed. It starts once the diagnosis is stored."""


class Responder:
    """One may serve many cases, from many threads. It sees a change to the catalog on its next case."""

    def __init__(
        self,
        workspace: Workspace,
        fallback: Fallback | None = None,
        connection: Any = None,
        built_in: dict[str, Action] | None = None,
    ) -> None:
        """`connection` is kept with a paused case, so that another process can connect to the same tools."""
        self.workspace, self._fallback, self._connection = workspace, fallback, connection
        self._built_in = built_in or {}
        self.approvals = Approvals(workspace)
        self._loaded: tuple[int, Dispatcher, list[Skill]] | None = None
        self._background = ThreadPoolExecutor(1)

    def close(self) -> None:
        """Wait for shadow runs, and for posts to the webhook."""
        self._background.shutdown()

    def _catalog(self) -> tuple[Dispatcher, list[Skill]]:
        catalog = self.workspace.catalog
        generation = catalog.generation()
        if not self._loaded or self._loaded[0] != generation:
            self._loaded = (
                generation,
                Dispatcher(catalog.running(), self.workspace.settings.highway.min_confidence),
                catalog.waiting(),
            )
        return self._loaded[1:]

    @property
    def dispatcher(self) -> Dispatcher:
        return self._catalog()[0]

    def _given_in_reply(self, case: Case, reply: str) -> dict[str, str]:
        """Where Highway has just asked for one input, a reply that only names something gives it."""
        match [step.asks_for for run in case.runs[-1:] for step in run.steps[-1:]]:
            case [[str(name)]] if value := named_in_reply(reply, name, self.dispatcher.known(name)):
                return {name: value}
        return {}

    def open(
        self,
        question: str,
        inputs: dict[str, Any] | None,
        toolbox: Toolbox,
        case_id: str | None = None,
        user: str | None = None,
        role: str | None = None,
    ) -> LiveRun:
        """A run on a new case or, with `case_id`, one that follows up on a stored case."""
        if not question.strip() or len(question) > MAX_QUESTION:
            raise SkillwayError(f"A question needs some text, and at most {MAX_QUESTION:,} characters.")
        workspace, user = self.workspace, user or current_user()
        if case_id:
            case = workspace.store.case(case_id, recorded=False, shared=False)
            if any(run.status == "awaiting approval" and run.path != FIX for run in case.runs):
                raise SkillwayError(f"Case {case_id} is awaiting approval. See `skillway approvals list`.")
            trace = Trace(workspace, case, workspace.redactor(case.pseudonyms))
            case.inputs = case.inputs | trace.redactor.redact(inputs or self._given_in_reply(case, question))
            trace.add(user, user=question)
        else:
            redactor = workspace.redactor()
            trace = Trace(workspace, new_case(question, inputs, redactor), redactor)
        trace.run.asked_by = user
        return LiveRun(trace, self.guard(toolbox, Context(workspace.tenant, user, str(trace.run.trace_id), role)))

    def follow(self, live: LiveRun) -> LiveRun:
        """A further run on the same case, which starts from the calls of one that has just handed over."""
        trace = Trace(self.workspace, live.trace.case, live.trace.redactor)
        trace.run.asked_by = live.trace.run.asked_by
        trace.run.steps.extend(step for step in live.trace.run.steps if step.tool and step.answered)
        return LiveRun(
            trace, self.guard(live.guard.toolbox, replace(live.guard.context, trace_id=str(trace.run.trace_id)))
        )

    def guard(self, toolbox: Toolbox, context: Context) -> Guard:
        guard = Guard(self.workspace.actions, toolbox, self.workspace.settings.limits, context)
        guard.granted |= self._built_in
        return guard

    def ask(self, live: LiveRun) -> Result:
        return self.attend(live, lambda: self._route(live))

    def highway(self, live: LiveRun) -> Result:
        """Highway's diagnosis or hand-over, not yet stored. It proposes no fix."""
        return self._result_of(live, live.highway(self.dispatcher))

    def diagnose(self, live: LiveRun) -> Diagnosed:
        """As `highway`, with what can be done about each finding."""
        answer = live.highway(self.dispatcher)
        result = self._result_of(live, answer)
        if not (repair := Repair.after(live, answer)):
            return Diagnosed(result)
        if repair.proposed:
            return Diagnosed(replace(result, fixes=repair.reports), repair)
        obstacle = repair.obstacle()
        if result.conclusion:
            return Diagnosed(outcome.ended(result, repair.plan, obstacle, repair.has_goal))
        return Diagnosed(replace(result, answer=f"{result.answer}, and {obstacle or 'the goal holds already'}"))

    def _result_of(self, live: LiveRun, answer: Answer) -> Result:
        result = Result("handover", ruled_out=account.ruled_out(answer), left_open=account.left_open(answer))
        if answer.kept:
            skill, _, record = answer.kept[0]
            findings = list(map(account.diagnosis_of, answer.kept))
            return replace(
                result,
                path="highway",
                conclusion=answer.conclusion,
                also=answer.also,
                confidence=record.confidence,
                agree=record.agree,
                disagree=record.disagree,
                findings=findings,
                evidence=list(dict.fromkeys(line for each in findings for line in each.evidence)),
                remedy=findings[0].remedy or "\n".join(findings[0].fix) or None,
                answer=account.caveat(findings),
                probation=any(each.probation for each in findings),
                similar=[{"case": case} for case in record.cases],
                skill=skill.name,
                version=skill.digest,
            )
        result.answer, result.no_sign_of = account.why_handed_over(answer), account.no_sign_of(answer)
        result.evidence = evidence(answer.attempt) if answer.attempt else []
        if not answer.attempts and (needs := self._catalog()[0].lacking(live.question)):
            result.needs, result.answer = needs, f"a skill may fit, and needs {' and '.join(needs)}"
        return result

    def _route(self, live: LiveRun) -> Result | Diagnosed:
        run = live.trace.run
        answered = any(other.conclusion for other in live.trace.case.runs if other.id != run.id)
        if run.path == "atv" or answered:  # Highway would only repeat itself
            result = Result("handover", answer="this follows an earlier answer")
        else:
            result, repair = self.diagnose(live)
            if repair:
                return Diagnosed(result, repair)
        if result.needs and self._fallback:  # a skill that may be for another problem does not hold ATV up
            result.needs = self._catalog()[0].lacking(live.question, surely=True)
        if result.needs and not live.trace.case.runs:  # it asks once; after that ATV may try without
            live.trace.add(HIGHWAY, asks_for=result.needs)
            return result
        if result.conclusion or not self._fallback:
            return result
        return self._fallback(live, result)

    def attend(self, live: LiveRun, work: Callable[[], Result | Diagnosed]) -> Result:
        """Do some work on a case, and store how it ends: with an answer, a hand-over, or a wait for approval."""
        trace, limit, repair = live.trace, None, None
        try:
            result, repair = done if isinstance(done := work(), Diagnosed) else (done, None)
        except NeedsApproval as wanted:
            return self._pause(live, wanted.call)
        except LimitReached as reached:
            result = Result("handover", answer=(limit := trace.redactor.redact(str(reached))))
        except BaseException:
            trace.commit(status="interrupted")
            raise
        result.status = "handed over" if result.path == "handover" else "finished"
        header = {
            name: value
            for name in ("conclusion", "also", "confidence", "skill", "version")
            if (value := getattr(result, name))
        }
        if result.answer:
            header["answer"] = result.in_full()
        trace.commit(status=result.status, path=result.path, **header)
        if repair:  # with no shadow run, whose reads could come after a write
            return replace(self.repair(live, repair, result), run=str(trace.run.id))
        if limit:
            raise_alert(self.workspace, "high", trace.case.id, f"Handed to a person: {limit}")
        else:
            self.shadow(trace, live.guard.toolbox, live.guard.context, skip=live.wrote)
        return self.deliver(live, result)

    def repair(self, diagnosis: LiveRun, repair: Repair, result: Result) -> Result:
        """Start on the proposed fixes, in a run of their own, so that the diagnosis never waits for them."""
        before = diagnosis.trace
        runs = [*(run for run in before.case.runs if run.id != before.run.id), before.run]
        trace = Trace(self.workspace, before.case.model_copy(update={"runs": runs}), before.redactor)
        trace.run.asked_by, trace.run.path = before.run.asked_by, FIX
        trace.run.skill, trace.run.version = repair.skill.name, repair.skill.digest
        context = replace(diagnosis.guard.context, trace_id=str(trace.run.trace_id))
        return self._go_on_with(repair.on(LiveRun(trace, self.guard(diagnosis.guard.toolbox, context))), result)

    def _go_on_with(self, repair: Repair, first: Result | None = None, approver: str | None = None) -> Result:
        """Make what is allowed, then wait for approval or end. `first` is the diagnosis, where it was just made."""
        live, plan = repair.live, repair.plan
        try:
            repair.make_allowed(approver)
            obstacle = None if repair.proposed else repair.obstacle()
        except LimitReached as reached:
            repair.give_up(obstacle := live.trace.redactor.redact(str(reached)))
        except BaseException:
            live.trace.commit(status="interrupted")
            raise
        result = first if first and not live.wrote else outcome.diagnosed(plan)
        if not repair.proposed:
            if obstacle and live.wrote:
                raise_alert(self.workspace, "high", live.trace.case.id, f"Handed to a person: {obstacle}")
            return self._end_repair(live, outcome.ended(result, plan, obstacle, repair.has_goal))
        fixes = [item.report for item in repair.proposed]
        approval = self.request_approval(live, as_one_call(fixes), plan=repair.paused())
        if approval.status != "pending":
            return self.resume(approval, live.guard.toolbox)
        return self.deliver(
            live, replace(result, status="awaiting approval", approval=approval.id, fixes=repair.reports)
        )

    def _resume_repair(self, live: LiveRun, approval: Approval, plan: Plan) -> Result:
        if approval.status != "approved":
            obstacle = f"{approval.decided_by} refused the fix" + f": {approval.reason}" * bool(approval.reason)
            plan.abandon("it was refused")
        elif skill := self.dispatcher.skills.get(plan.skill):
            live.guard.restart()
            live.trace.run.version = skill.digest
            return self._go_on_with(Repair(live, skill, plan), approver=str(approval.decided_by))
        else:
            plan.abandon(obstacle := f"{plan.skill} is no longer active")
        return self._end_repair(live, outcome.ended(outcome.diagnosed(plan), plan, obstacle, has_goal=True))

    def _end_repair(self, live: LiveRun, result: Result) -> Result:
        live.trace.commit(status=result.status, answer=result.answer)
        return self.deliver(live, result)

    def shadow(self, trace: Trace, toolbox: Toolbox, context: Context, skip: bool = False) -> None:
        if self.workspace.settings.limits.shadow_calls and not skip and (drafts := self._catalog()[1]):
            self._background.submit(shadow, drafts, trace.apart(), self.guard(toolbox, context))

    def deliver(self, live: LiveRun, result: Result) -> Result:
        trace = live.trace
        calls = [step for step in (live.steps if trace.run.path == FIX else trace.run.steps) if step.tool]
        if result.path == "handover" and result.answer != NO_PROBLEM and not result.fixes:
            result.similar = self.workspace.solved.like(trace.case, live.steps)
            result.abnormal = self.workspace.solved.abnormal(trace.case, live.steps, result.evidence)
        steps = [
            {"tool": s.tool, "args": s.args, **({"output": s.output} if s.answered else {"error": s.error})}
            for s in calls
        ]
        said = ("conclusion", "also", "answer", "evidence", "remedy", "left_open", "abnormal")
        restore = trace.redactor.restore
        real = restore({name: getattr(result, name) for name in said} | {"steps": steps})
        real["findings"] = [account.Diagnosis(**restore(vars(each))) for each in result.findings]
        real["ruled_out"] = [account.RuledOut(**restore(vars(each))) for each in result.ruled_out]
        real["fixes"] = [FixReport(**restore(vars(each))) for each in result.fixes]
        return replace(result, **real, case=trace.case.id, run=str(trace.run.id), trace_id=str(trace.run.trace_id))

    def request_approval(self, live: LiveRun, call: Call, connection: Any = None, plan: Plan | None = None) -> Approval:
        """Pause the run. The approval comes back decided if the webhook may decide, and does so at once."""
        trace, guard = live.trace, live.guard
        paused = {
            "context": asdict(guard.context),
            "connection": connection or self._connection,
            "spent": [guard.steps, guard.tokens],
            "granted": [action.model_dump(by_alias=True) for action in guard.granted.values()],
            "inputs": trace.case.inputs,
            "skills": self._skills_with(call.tool),
        }
        trace.run.path = trace.run.path or HIGHWAY
        approval = self.approvals.request(trace, call, guard.context.user, paused, plan)
        event = {"event": "approval", "tenant": self.workspace.tenant, **asdict(approval)}
        alerts = self.workspace.settings.alerts
        if plan and alerts.webhook and not alerts.webhook_decides:  # the diagnosis does not wait for it
            self._background.submit(post, self.workspace, event)
            return approval
        reply = post(self.workspace, event)
        if not alerts.webhook_decides or reply.get("decision") not in ("approve", "refuse"):
            return approval
        actor = f"webhook:{reply.get('by', '')}".rstrip(":")
        return self.approvals.decide(approval.id, reply["decision"] == "approve", actor, str(reply.get("reason", "")))

    def _skills_with(self, tool: str) -> list[str]:
        return [name for name, skill in self.dispatcher.skills.items() if tool in skill.story.tools]

    def _pause(self, live: LiveRun, call: Call) -> Result:
        trace = live.trace
        if (approval := self.request_approval(live, call)).status != "pending":
            return self.resume(approval, live.guard.toolbox)
        result = Result(
            "atv" if trace.run.path == "atv" else "highway",
            answer=f"{call} needs approval",
            status="awaiting approval",
            approval=approval.id,
        )
        return self.deliver(live, result)

    def reopen(self, approval: Approval, toolbox: Toolbox) -> LiveRun:
        """The paused run, once its approval is decided. If the tool cannot be reached, the case stays paused."""
        paused, workspace = self.approvals.paused(approval), self.workspace
        case = workspace.store.case(approval.case_id, recorded=False, shared=False)
        case.inputs = paused["inputs"]
        redactor = workspace.redactor(case.pseudonyms)
        redactor.real.update(paused["real"])
        trace = Trace(workspace, case, redactor, next(run for run in case.runs if run.id == approval.run_id))
        guard = self.guard(toolbox, Context(**paused["context"]))
        guard.steps, guard.tokens = paused["spent"]
        guard.granted = {fields["tool"]: Action.model_validate(fields) for fields in paused["granted"]}
        if approval.status == "approved":
            try:
                for call in approval.calls:
                    guard.check(Call(call.tool, redactor.restore(call.args)))
            except Refused as refusal:
                raise SkillwayError(
                    f"The call cannot be made: {refusal}. Mend that, then approve {approval.id} again."
                ) from refusal
        self.approvals.claim(approval, trace)
        return LiveRun(trace, guard)

    def resume(self, approval: Approval, toolbox: Toolbox) -> Result:
        paused = self.approvals.paused(approval)
        live = self.reopen(approval, toolbox)
        if plan := paused.get("plan"):
            return self._resume_repair(live, approval, Plan.restored(plan))

        def go_on() -> Result | Diagnosed:
            if approval.status != "approved":
                return Result("handover", answer=f"{approval.decided_by} refused {approval.call}")
            running = self._skills_with(approval.tool)
            if live.trace.run.path == HIGHWAY and not (running and set(paused.get("skills", ())) <= set(running)):
                return Result("handover", answer=f"{approval.call} was not made: its skill is no longer active")
            live.make(approval.call, str(live.trace.run.path), approved=True)
            if live.trace.run.path == CHAT:
                return Result("chat", answer="The call was made. The conversation can go on.")
            return self._route(live)

        return self.attend(live, go_on)
