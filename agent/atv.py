"""ATV: a bounded loop of thought, action and observation, for the cases that Highway cannot answer."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from agent.knowledge.library import SEARCH
from agent.model import Model, ModelFailed
from agent.prompt import as_json, cause_name, cut, known_causes, steps_text, tools_text
from skill_store.cases.model import Conclusion, Step, digest
from skill_store.live.result import Result
from skill_store.live.run import LiveRun
from skill_store.storage.investigations import Investigations
from skill_store.story.views import text_of
from skill_store.tools.calls import Call
from skill_store.tools.guard import LimitReached
from skill_store.workspace import Workspace

ACTOR = "atv"
CHARACTERS_PER_TOKEN = 4


class Unusable(Exception):
    """A reply has the right form, and cannot be acted on."""


class Atv:
    def __init__(self, workspace: Workspace, model: Model) -> None:
        self._workspace, self._model = workspace, model
        settings = workspace.settings
        self.policy = digest([settings.model.name, settings.model.min_confidence, settings.limits.model_dump()])[:12]
        """Names the model and limits that a run was under."""

    @property
    def blocked(self) -> bool:
        return self.policy in Investigations(self._workspace).blocked()

    def __call__(self, live: LiveRun, handed_over: Result) -> Result:
        trace, rounds = live.trace, live.guard.limits.rounds
        if self.blocked:
            return replace(handed_over, answer=f"{handed_over.answer}; and an open investigation blocks ATV")
        if trace.run.path != ACTOR:
            trace.add("highway", note=f"Highway hands over: {handed_over.in_full()}")
            trace.commit(path=ACTOR, version=self.policy, model=self._model.settings.name)
        causes = known_causes(self._workspace)
        while (done := sum("round" in (step.model_extra or {}) for step in trace.run.steps)) < rounds:
            last = "This is the last round: conclude, or hand over." if done == rounds - 1 else ""
            if result := self.step(live, causes, last):
                return replace(
                    result,
                    evidence=result.evidence or handed_over.evidence,
                    ruled_out=handed_over.ruled_out if result.path == "handover" else [],
                    no_sign_of=handed_over.no_sign_of if result.path == "handover" else [],
                )
        raise LimitReached(f"the limit of {rounds} rounds was reached")

    def step(
        self,
        live: LiveRun,
        causes: dict[str, Conclusion],
        guidance: str = "",
        withheld: Callable[[Call], bool] = lambda _: False,
    ) -> Result | None:
        """One round. It gives a result if the model concludes or hands over. A `withheld` call is not made."""
        trace, guard = live.trace, live.guard
        earlier = [step.model_extra for step in trace.run.steps if step.model_extra and "round" in step.model_extra]
        if not any("assumptions" in notes for notes in earlier):
            guidance += " This is the first round: state your assumptions, and what is missing."
        elif earlier[-1].get("confidence", 1) < self._model.settings.min_confidence:
            guidance += (
                " You had little confidence in the last round: change your approach, and test another hypothesis."
            )
        conclusions = [run.conclusion for run in trace.case.runs if run.conclusion]
        actions = guard.permitted()
        inputs = {
            "case": as_json(
                {
                    "question": cut(trace.case.question, 20_000),
                    "inputs": trace.case.inputs,
                    "concluded_earlier": conclusions,
                }
            ),
            "tools": tools_text(actions),
            "known_causes": "\n".join(map(as_json, causes.values())) or "(none yet)",
            "steps": steps_text(live.steps),
            "guidance": guidance.strip() or "Go on. If the latest step is the user's, answer it.",
        }
        guard.check_tokens(sum(map(len, inputs.values())) // CHARACTERS_PER_TOKEN)
        notes: dict[str, Any] = {"round": len(earlier) + 1}
        try:
            reply, spent = self._model.think(actions, guard.seconds_left(), **inputs)
        except ModelFailed as failure:
            guard.tokens += failure.spent.tokens
            self._wasted(live, str(failure), notes | asdict(failure.spent))
            return None
        guard.tokens += spent.tokens
        notes |= asdict(spent)
        if reply.confidence is not None:
            notes["confidence"] = reply.confidence if 0 <= reply.confidence <= 1 else 0.0
        if not any("assumptions" in noted for noted in earlier):
            notes |= {"assumptions": reply.assumptions, "missing": reply.missing}
        try:
            return self._act(live, reply, causes, notes, withheld)
        except Unusable as problem:
            self._wasted(live, str(problem), notes | {"thought": reply.thought})
            return None

    def _wasted(self, live: LiveRun, problem: str, notes: dict[str, Any]) -> None:
        live.trace.add(ACTOR, error=problem, **notes)
        live.trace.commit()
        live.guard.failed(problem)

    def _act(
        self,
        live: LiveRun,
        reply: Any,
        causes: dict[str, Conclusion],
        notes: dict[str, Any],
        withheld: Callable[[Call], bool],
    ) -> Result | None:
        steps = live.steps
        if reply.action == "call":
            call = Call(reply.tool.strip()[:200], _object(reply.arguments, "arguments"), reply.thought)
            if not call.tool:
                raise Unusable("the call names no tool")
            if repeated := live.earlier(call):
                raise Unusable(f"step {steps.index(repeated) + 1} already made the call {call}")
            if withheld(call):
                live.trace.add(ACTOR, thought=reply.thought, **notes)
            else:
                live.make(call, ACTOR, **notes)
            return None
        if reply.action == "hand_over":
            live.trace.add(ACTOR, thought=reply.thought, **notes)
            return Result("handover", answer=reply.answer or reply.thought, version=self.policy)
        sources = [n for n in dict.fromkeys(reply.rests_on) if 0 < n <= len(steps) and _is_evidence(steps[n - 1])]
        if not sources:
            raise Unusable("a conclusion must rest on steps that returned an output, and a search that failed is none")
        if notes.get("confidence", -1) < self._model.settings.min_confidence:
            raise Unusable(f"a conclusion needs a confidence of {self._model.settings.min_confidence}")
        fields = {
            name: value
            for name, value in _object(reply.concerns, "concerns").items()
            if name != "cause" and value is not None
        }
        if any(isinstance(value, dict | list) for value in fields.values()):
            raise Unusable("`concerns` must be flat")
        cause = cause_name(reply.cause, causes)
        if not cause and not (reply.answer and any(step.user for step in steps)):
            raise Unusable("a conclusion needs a cause")
        live.trace.add(ACTOR, thought=reply.thought, rests_on=sources, **notes)
        cited = ((n, steps[n - 1]) for n in sources)
        evidence = [
            f"step {n}, {Call(str(s.tool), s.args)}: {' '.join(cut(text_of(s.output), 240).split())}" for n, s in cited
        ]
        return Result(
            "atv",
            {"cause": cause, **fields} if cause else None,
            reply.answer,
            notes["confidence"],
            evidence,
            version=self.policy,
        )


def _object(text: str, name: str) -> dict[str, Any]:
    try:
        value = json.loads(text.strip() or "{}")
    except ValueError, RecursionError:
        value = None
    if not isinstance(value, dict):
        raise Unusable(f"`{name}` must be a JSON object")
    return value


def _is_evidence(step: Step) -> bool:
    return step.answered and not (step.tool == SEARCH and step.output["failed"])
