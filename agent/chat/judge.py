"""The conversation's judgements. Each is made by rule, and by a model instead where one is set and answers."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from agent.chat.actions import findings
from agent.chat.intake import Intake, error_codes
from agent.chat.ticket import BASICS, Ticket
from agent.chat.wording import phrase
from agent.knowledge.library import SOURCE
from agent.model import Model, ModelFailed
from agent.prompt import as_json, steps_text
from skill_store.cases.model import Step
from skill_store.live.run import LiveRun
from skill_store.story.views import text_of

MAX_HYPOTHESES = 3
CLOSE = 0.45
"""A passage of another kind is part of the answer if it scores this share of the best one's score."""


def source_of(passage: dict[str, Any]) -> str:
    return f"{Path(passage['source']).name.removeprefix('workspace:')}:{passage['line']} {passage['title']}"


def gist(text: str, limit: int = 170) -> str:
    line = " ".join(text.replace("\n", "; ").split())
    return line if len(line) <= limit else f"{line[:limit].rsplit(' ', 1)[0]}…"


class Judge:
    def __init__(self, model: Model | None) -> None:
        self._model = model

    def _ask(self, name: str, ticket: Ticket, live: LiveRun, **inputs: str) -> Any:
        if not self._model:
            return None
        from agent.chat import signatures

        guard = live.guard
        shown = as_json(
            ticket.model_dump(include={*BASICS, "leads", "error_codes", "hypotheses", "found", "ruled_out"})
        )
        guard.check_tokens(sum(map(len, (shown, *inputs.values()))) // 4)
        try:
            reply, spent = self._model.predict(getattr(signatures, name), guard.seconds_left(), ticket=shown, **inputs)
            live.trace.add("model", thought=as_json(dict(reply.items())), **asdict(spent))
        except ModelFailed as failure:
            reply, spent = None, failure.spent
            live.trace.add("model", error=str(failure), **asdict(spent))
        guard.tokens += spent.tokens
        return reply

    def understand(self, ticket: Ticket, intake: Intake, live: LiveRun) -> None:
        """Fill in the basics that the rules could not."""
        if all(getattr(ticket, field) for field in BASICS):
            return
        products = {
            product.name: [feature.name for feature in features] for product, features in intake.products.items()
        }
        if reply := self._ask("Understand", ticket, live, products=as_json(products), signals=as_json(intake.signals)):
            ticket.product = ticket.product or (reply.product if reply.product in products else None)
            ticket.feature = ticket.feature or (
                reply.feature if reply.feature in products.get(ticket.product or "", ()) else None
            )
            ticket.customer = ticket.customer or (
                reply.customer if reply.customer and reply.customer in ticket.topic() else None
            )
            ticket.intent = ticket.intent or (None if reply.intent == "unsure" else reply.intent)

    def answer(self, ticket: Ticket, search: dict[str, Any], live: LiveRun) -> tuple[str, list[str]]:
        """A consultation's answer, and its sources."""
        passages = search["passages"]
        reply = self._ask("Orient", ticket, live, sources=as_json(passages))
        if (
            reply
            and reply.answer
            and (cited := [passage for passage in passages if passage["id"] in reply.passage_ids])
        ):
            return reply.answer, list(map(source_of, cited))
        best = {
            passage["kind"]: passage
            for passage in reversed(passages)
            if passage["score"] >= CLOSE * passages[0]["score"]
        }
        chosen = [passage for passage in passages if passage in best.values()]
        return "\n\n".join(passage["text"] for passage in chosen), list(map(source_of, chosen))

    def hypotheses(self, ticket: Ticket, search: dict[str, Any], live: LiveRun) -> list[str]:
        reply = self._ask("Orient", ticket, live, sources=as_json({key: search[key] for key in ("passages", "cases")}))
        if reply and reply.hypotheses:
            return list(reply.hypotheses[:MAX_HYPOTHESES])
        causes = {
            case["conclusion"]["cause"]: case["case"]
            for case in reversed(search["cases"])
            if isinstance(case["conclusion"], dict) and not ticket.looked_for  # evidence has had its say on those
        }
        # A table's row is a hypothesis only if the ticket names its code; a term's meaning is none.
        telling = (
            passage
            for passage in search["passages"]
            if passage["kind"] != "term" and (passage["kind"] != "table" or "graph" in passage["by"])
            if not (passage["kind"] == "finding" and any(cause in passage["text"] for cause in ticket.looked_for))
        )
        passages = sorted(telling, key=lambda passage: (passage["kind"] != "table", -passage["score"]))
        read = (f"{gist(passage['text'])} [{source_of(passage)}]" for passage in passages if passage["score"] >= 0.5)
        return [*(phrase(ticket.language, "like case", *pair) for pair in reversed(causes.items())), *read][
            :MAX_HYPOTHESES
        ]

    def assess(self, ticket: Ticket, step: Step, live: LiveRun) -> tuple[list[str], list[str], list[str]]:
        """What a step found, what it ruled out, and what new lead it gives."""
        codes = [
            code for code in error_codes(text_of(step.output)) if code not in ticket.error_codes and step.tool != SOURCE
        ]
        ticket.error_codes += codes
        if reply := self._ask("Assess", ticket, live, observation=steps_text([step])):
            ticket.understanding = reply.understanding[:400] or None
            leads = [lead for lead in (*codes, reply.new_lead[:200]) if lead and lead not in ticket.leads]
            return [reply.found] * bool(reply.found), [reply.ruled_out] * bool(reply.ruled_out), leads
        faults = findings(ticket, step)
        clear = (
            phrase(ticket.language, "not in source")
            if step.tool == SOURCE
            else phrase(ticket.language, "nothing wrong", step.tool)
        )
        return faults, [] if faults else [clear], codes
