"""What the conversation does by itself, a step at a time: orient, try Highway, gather evidence, look for a tool."""

from itertools import zip_longest
from typing import Any

from agent.agent import Agent
from agent.chat.actions import MAX_FINDINGS, arguments, candidates, lacking
from agent.chat.discovery import discover
from agent.chat.intake import Intake, given_inputs
from agent.chat.judge import Judge, source_of
from agent.chat.session import Session
from agent.chat.ticket import Ticket, Waiting
from agent.chat.wording import phrase
from agent.fixes import asks_for_fix, section_on
from agent.knowledge.library import SEARCH
from agent.prompt import as_json, known_causes
from skill_store.cases.model import Step
from skill_store.live.account import listed
from skill_store.live.alerts import raise_alert
from skill_store.live.result import Result
from skill_store.live.run import CHAT, LiveRun
from skill_store.text.reports import reports_problem, speaks_of_trouble, states_problem
from skill_store.tools.actions import Action
from skill_store.tools.calls import Call

MAX_REORIENTATIONS = 3
MAX_EVIDENCE_ACTIONS = 5


def shown(fields: dict[str, Any]) -> str:
    return ", ".join(map(str, fields.values()))


class Work:
    def __init__(self, agent: Agent, session: Session, intake: Intake, ticket: Ticket) -> None:
        self._agent, self._session, self._intake, self._ticket = agent, session, intake, ticket
        self._judge = Judge(agent.model)

    @property
    def _case(self) -> LiveRun:
        assert self._session.live
        return self._session.live

    def say(self, key: str, *values: object) -> str:
        return phrase(self._ticket.language, key, *values)

    def _wait(self, waiting: Waiting, *lines: str | None) -> str:
        self._ticket.waiting = waiting
        if waiting in ("more", "inputs", "intent", "subject"):
            self._case.trace.add("agent", asks_for=waiting)
        return "\n".join(filter(None, lines))

    def actions(self) -> list[Action]:
        return self._case.guard.permitted() if self._session.live else []

    def candidates(self) -> list[tuple[Action, dict[str, Any]]]:
        ticket, actions = self._ticket, self.actions()
        ranked = [] if ticket.closed else candidates(ticket, actions, self._intake.feature(ticket))
        ranked = [action for action in actions if action.tool == ticket.pending] + [
            action for action in ranked if action.tool != ticket.pending
        ]
        return [(action, arguments(ticket, action, self._case.steps)) for action in ranked]

    def understand(self) -> None:
        """From the first message. A report starts the work, and the intent is left open only for a bare topic."""
        ticket, question, skills = self._ticket, self._case.question, self._agent.responder.dispatcher
        self._judge.understand(ticket, self._intake, self._case)
        text, has_subject = question.text, bool(skills.inputs_in(question))
        if ticket.intent == "consult" and "intent" not in ticket.confirmed:
            if has_subject and (states_problem(text) or asks_for_fix(text)):
                ticket.intent = "troubleshoot"
        elif not ticket.intent and not reports_problem(text):
            ticket.intent = "consult"
        elif not ticket.intent and (speaks_of_trouble(text) or has_subject or skills.lacking(question)):
            ticket.intent = "troubleshoot"

    def known(self, name: str) -> tuple[str, ...]:
        return self._agent.responder.dispatcher.known(name)

    def redirect(self, text: str) -> None:
        """A new direction from the engineer starts the counts again."""
        ticket = self._ticket
        ticket.leads.append(text)
        ticket.direction, ticket.pending, ticket.oriented = text, None, False
        ticket.reorientations = ticket.evidence_actions = 0
        ticket.drop_proposal()

    def step(self) -> str:
        ticket = self._ticket
        if ticket.intent != "consult" and (said := self._by_highway()):
            return said
        if not ticket.oriented or ticket.intent == "consult":
            return self._orient()
        if ticket.evidence_actions >= MAX_EVIDENCE_ACTIONS:
            return self._by_model(last=True) or self._run_out(self.say("evidence actions", MAX_EVIDENCE_ACTIONS))
        return (None if ticket.pending else self._by_model()) or self._by_rule()

    def _by_highway(self) -> str | None:
        """None where it has been tried with what is known, or has nothing to say."""
        ticket, responder, case = self._ticket, self._agent.responder, self._case.trace.case
        case.inputs = case.inputs | ticket.inputs
        ticket.inputs = responder.dispatcher.inputs_in(self._case.question) | ticket.inputs
        if (inputs := as_json([ticket.inputs, ticket.direction])) == ticket.highway_tried:
            return None
        ticket.highway_tried, before = inputs, len(self._case.steps)
        result = responder.diagnose(self._case).result
        if result.conclusion:
            ticket.looked_for.append(result.conclusion["cause"])
            return None if result.conclusion in ticket.rejected else self._propose(result)
        if result.needs:
            # A skill that may be for another problem does not hold a model up.
            return self._ask_for(responder.dispatcher.lacking(self._case.question, surely=bool(self._agent.atv)))
        return self._handed_over(result) if len(self._case.steps) > before else None

    def _ask_for(self, needs: list[str]) -> str | None:
        ticket = self._ticket
        if not (name := next((name for name in needs if name not in ticket.asked), None)):
            return self.say("no subject", needs[0]) if needs else None
        ticket.asked, ticket.pending = [*ticket.asked, name], name
        return self._wait("subject", self.question())

    def question(self) -> str:
        """What it is waiting to be told, if that can be asked again."""
        ticket = self._ticket
        if ticket.waiting == "confirmation":
            return self.say("ask confirm")
        if not ticket.pending or ticket.waiting == "offer":
            return ""
        if action := next((each for each in self.actions() if each.tool == ticket.pending), None):
            needs = (
                f"{name} ({purpose})" if (purpose := action.inputs.get(name, {}).get("description")) else name
                for name in lacking(action, arguments(ticket, action, self._case.steps))
            )
            return self.say("ask inputs", action.tool, "; ".join(needs))
        known = list(self.known(ticket.pending))
        return self.say("ask subject", ticket.pending, self.say("seen so far", listed(known)) if known else "")

    def _handed_over(self, result: Result) -> str:
        """What Highway's reads showed, so that nobody looks at it again."""
        ticket, case = self._ticket, self._case
        abnormal = self._agent.workspace.solved.abnormal(case.trace.case, case.steps, result.evidence)
        ticket.found = list(dict.fromkeys([*ticket.found, *result.evidence, *abnormal]))
        ticket.ruled_out = list(dict.fromkeys([*ticket.ruled_out, *map(str, result.ruled_out)]))
        ticket.looked_for += [*result.no_sign_of, *(each.conclusion["cause"] for each in result.ruled_out)]
        lines = [
            self.say("handed over", result.answer),
            *(self.say("found", line) for line in (*result.evidence, *abnormal)),
            *(self.say("ruled out", each) for each in result.ruled_out),
            *([self.say("no sign of", listed(result.no_sign_of))] if result.no_sign_of else ()),
            *(self.say("left open", note) for note in result.left_open),
        ]
        return "\n".join(lines)

    def how_to_fix(self, asked: bool = True) -> str:
        """The usual remedy, and what the docs say. Unless it was `asked` for, only the docs, if they say anything."""
        ticket, lines = self._ticket, list[str]()
        ticket.told_fix = True
        if not ticket.conclusion:
            section = section_on(self._case, CHAT, "", ticket.found[-MAX_FINDINGS:] or [str(ticket.description)])
            if not section:
                return self.say("no cause yet")
            return f"{self.say('fix unsure')} {self.say('fix', source_of(section), section['text'])}"
        causes = [each["cause"] for each in (ticket.conclusion, *ticket.also)]
        for cause, evidence in zip_longest(causes, ticket.evidence[: len(causes)], fillvalue=ticket.found):
            if section := section_on(self._case, CHAT, str(cause), evidence):
                lines.append(self.say("fix", source_of(section), section["text"]))
            elif asked and not (ticket.remedy and cause == causes[0]):
                lines.append(self.say("no fix", cause))
        return "\n".join([self.say("remedy", ticket.remedy), *lines] if ticket.remedy and asked else lines)

    def aside(self, text: str) -> str:
        """Answer a question from the sources, and leave the work as it stands."""
        if (search := self._search(text))["failed"]:
            return self.say("not covered")
        answer, sources = self._judge.answer(self._ticket, search, self._case)
        return f"{answer}\n{self.say('sources', '; '.join(sources))}"

    def _run_out(self, why: str, *before: str | None) -> str:
        return self._wait("direction", *before, self.say("run out", why))

    def _orient(self) -> str:
        ticket = self._ticket
        ticket.oriented = True
        query = " ".join(
            dict.fromkeys(
                [str(ticket.description), *ticket.leads, *(c for c in ticket.error_codes if c not in ticket.topic())]
            )
        )
        for particular in (*ticket.ids, *ticket.times, ticket.customer or ""):  # no document speaks of these
            query = query.replace(particular, " ") if particular else query
        search = self._search(query)
        if search["failed"] and ticket.direction:  # what they added may be the question, put better
            search = max(search, self._search(ticket.direction), key=lambda result: result["confidence"])
        if ticket.intent != "consult":
            ticket.hypotheses = self._judge.hypotheses(ticket, search, self._case)
            numbered = [f"  {n}. {hypothesis}" for n, hypothesis in enumerate(ticket.hypotheses, 1)]
            return "\n".join([self.say("hypotheses"), *numbered] if numbered else [self.say("no hypothesis")])
        if search["failed"]:
            return self._wait(
                "more",
                self.say(
                    "ask more", self.say("lacking", ", ".join(search["missing"][:8])) if search["missing"] else ""
                ),
            )
        ticket.answer, ticket.sources = self._judge.answer(ticket, search, self._case)
        return self._wait(
            "confirmation", ticket.answer, self.say("sources", "; ".join(ticket.sources)), self.say("ask confirm")
        )

    def _search(self, query: str) -> dict[str, Any]:
        step = self._case.make(Call(SEARCH, {"query": " ".join(query.split())}, "orientation"), CHAT)
        return (
            dict(step.output)
            if step.answered
            else {"failed": True, "confidence": 0, "missing": [], "passages": [], "cases": []}
        )

    def _propose(self, result: Result) -> str:
        ticket = self._ticket
        ticket.conclusion, ticket.also, ticket.answer = result.conclusion, result.also, result.answer
        ticket.skill = (result.skill, str(result.version)) if result.skill else None
        ticket.found = list(dict.fromkeys([*ticket.found, *result.evidence])) if result.skill else ticket.found
        ticket.evidence, ticket.remedy = [each.evidence for each in result.findings], result.remedy
        fix = self.how_to_fix(asked=False) if result.conclusion and asks_for_fix(str(ticket.description)) else None
        calls = [str(call) for each in result.fixes if each.state == "proposed" for call in each.writes]
        ticket.can_fix = bool(calls)
        heading = result.conclusion and self.say("conclusion", shown(result.conclusion))
        remedy = result.remedy and self.say("remedy", result.remedy)
        return self._wait(
            "confirmation",
            heading or None,
            *(self.say("also", shown(further)) for further in result.also),
            result.answer,
            *(f"  {line}" for line in result.evidence),
            *(
                self.say("record", each.conclusion["cause"], each.confidence, each.agree, each.disagree)
                for each in result.findings
            ),
            remedy,
            fix,
            self.say("can fix", ", ".join(calls)) if calls else None,
            self.say("ask confirm"),
        )

    def _by_model(self, last: bool = False) -> str | None:
        """One round of ATV. None leaves the choice to the rules."""
        ticket, case = self._ticket, self._case
        if not self._agent.atv or self._agent.atv.blocked:
            return None
        brief = ticket.model_dump(
            include={"intent", "direction", "hypotheses", "rejected", "stack_trace", "error_codes", "inputs"}
        )
        best = [action.tool for action, _ in self.candidates()]
        guidance = f"The ticket so far: {as_json(brief)}. Best actions first: {best}."
        guidance += (
            " No more calls are allowed: conclude, or hand over."
            if last
            else " Leave out an argument that you do not know."
        )
        before = len(case.trace.run.steps)

        def withheld(call: Call) -> bool:
            if (action := case.guard.action(call.tool)) and lacking(action, call.args) and not last:
                ticket.pending, ticket.inputs = call.tool, call.args | ticket.inputs
            return last or ticket.pending is not None

        result = self._agent.atv.step(case, known_causes(self._agent.workspace), guidance, withheld)
        both_sides = {"live-data", "source"} <= {
            action.layer for action in self.actions() if action.tool in ticket.tried
        }
        early = ticket.intent == "assign responsibility" and not both_sides and self.candidates() and not last
        if result and result.path == "atv" and result.conclusion not in ticket.rejected and not early:
            return self._propose(result)
        made = [step for step in case.trace.run.steps[before:] if step.tool and not step.refused]
        return self.report(made[-1]) if made else None

    def _by_rule(self) -> str:
        ticket = self._ticket
        if not (ranked := self.candidates()):
            return self._look_further()
        action, args = ranked[0]
        if lacking(action, args):
            ticket.pending = action.tool
            return self._wait("inputs", self.question())
        call, ticket.pending = Call(action.tool, args, f"{action.tool} fits the ticket"), None
        ticket.tried.append(action.tool)
        earlier = self._case.earlier(call)
        return self.report(earlier if earlier and earlier.answered else self._case.make(call, CHAT))

    def report(self, step: Step) -> str:
        """What an action found or ruled out, and the next step."""
        ticket = self._ticket
        ticket.tried, ticket.evidence_actions = [*ticket.tried, str(step.tool)], ticket.evidence_actions + 1
        lines = [self.say("ran", Call(str(step.tool), {name: str(value)[:60] for name, value in step.args.items()}))]
        faults, ruled_out, leads = self._judge.assess(ticket, step, self._case) if step.answered else ([], [], [])
        lines += [self.say("failed", step.error)] if step.error else []
        lines += [*(self.say("found", line) for line in faults), *(self.say("ruled out", line) for line in ruled_out)]
        ticket.found, ticket.ruled_out = ticket.found + faults, ticket.ruled_out + ruled_out
        self._agent.memory.note(
            self._case.trace.case.id, f"{step.tool}: {'; '.join(faults or ruled_out) or step.error}"
        )
        if leads:
            ticket.leads += leads
            if ticket.reorientations >= MAX_REORIENTATIONS:
                return self._run_out(self.say("reorientations", MAX_REORIENTATIONS), *lines)
            ticket.reorientations, ticket.oriented = ticket.reorientations + 1, False
        following = [action.tool for action, _ in self.candidates() if ticket.evidence_actions < MAX_EVIDENCE_ACTIONS]
        upcoming = (
            self.say("next lead", ", ".join(leads)) if leads else following[0] if following else self.say("next decide")
        )
        return "\n".join([*lines, self.say("next", upcoming)])

    def _look_further(self) -> str:
        ticket = self._ticket
        for offer in discover(ticket, self._case.guard):
            if offer.name not in ticket.offered:
                ticket.offered.append(offer.name)
                ticket.pending, reason = offer.name, ", ".join(offer.reason[:4])
                if not offer.action:
                    return self._wait("offer", self.say("offer skill", offer.name, reason))
                return self._wait(
                    "offer",
                    self.say(
                        "offer tool", offer.name, reason, self.say("says it reads") * (offer.action.effect == "read")
                    ),
                )
        if ticket.evidence_actions or ticket.looked_for:
            return self._run_out(self.say("no action"))
        raise_alert(
            self._agent.workspace,
            "normal",
            self._case.trace.case.id,
            f"Capability gap: no tool fits {ticket.direction or ticket.description!r}",
        )
        return self._run_out(self.say("no action"), self.say("gap"))

    def accept_offer(self) -> str | None:
        ticket = self._ticket
        chosen = next((offer for offer in discover(ticket, self._case.guard) if offer.name == ticket.pending), None)
        ticket.pending = ticket.waiting = None
        if chosen and chosen.action:
            self._case.guard.granted[chosen.name] = chosen.action
            ticket.discovered.append(chosen.action.model_dump(by_alias=True))
            ticket.inputs = given_inputs(ticket.topic(), [chosen.action]) | ticket.inputs
            ticket.pending = chosen.name
            self._agent.workspace.catalog.audit(
                self._session.user, "allowed a tool", f"case {self._case.trace.case.id}", None, chosen.name
            )
        elif chosen:
            text = self._session.redactor.redact(chosen.text[:1500])
            ticket.hypotheses.insert(0, f"{chosen.name}: {text}")
            return f"{chosen.name}:\n{text}"
        return None

    def declined(self) -> str | None:
        """The engineer said no: to an answer, an offer, or a request for inputs."""
        ticket = self._ticket
        waiting, ticket.waiting = ticket.waiting, None
        if waiting == "inputs":
            ticket.tried.append(str(ticket.pending))
        asked, ticket.pending = ticket.pending, None
        if waiting != "confirmation":
            return self.say("no subject", asked) if waiting == "subject" else None
        ticket.rejected += [ticket.conclusion] if ticket.conclusion else []
        ticket.ruled_out += [shown(ticket.conclusion)] if ticket.conclusion else []
        ticket.drop_proposal()
        ticket.understanding = None
        return self._wait("more", self.say("ask more", "")) if ticket.intent == "consult" else self.say("not that")

    def approved(self, answer: bool | None, said: str | None = None) -> str:
        """Go on from a call that waited for approval, if it has been decided here or elsewhere."""
        ticket, approval = self._ticket, self._agent.responder.approvals.get(str(self._ticket.pending))
        decision = self._session.decide(ticket, answer)
        if said:
            self._case.trace.add(self._session.user, user=said)
        if decision is None:
            return self.say("ask approval", approval.call, approval.id)
        ticket.pending, ticket.waiting = None, None if decision else "direction"
        if not decision:
            return f"{self.say('refused')} {self.say('stopped')}"
        ticket.highway_tried = None  # a Story that asked for this call goes on from it
        step = (
            self._case.make(decision, CHAT, approved=True)
            if isinstance(decision, Call)
            else self._case.earlier(approval.call)
        )
        return self.report(step) if step else self.say("noted")
