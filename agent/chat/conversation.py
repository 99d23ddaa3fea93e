"""The conversation's state machine.

`turn` takes one message and yields replies, one for each step that it takes by itself. The ticket is saved before
each reply, so a caller that stops reading, because the engineer has spoken, stops the work at once.
"""

import re
from collections.abc import Iterator

from agent.agent import Agent
from agent.chat.actions import lacking
from agent.chat.intake import Intake, given_inputs, intent_named, statements
from agent.chat.mending import Mending
from agent.chat.panel import panel
from agent.chat.replies import AGREES, DOES_NOT_KNOW, FIX_IT, GO_ON, NO, STOP, YES
from agent.chat.session import Session
from agent.chat.ticket import Ticket
from agent.chat.work import Work, shown
from agent.fixes import asks_for_fix
from agent.prompt import cause_name, known_causes
from skill_store.errors import SkillwayError
from skill_store.live.alerts import raise_alert
from skill_store.live.responder import MAX_QUESTION
from skill_store.live.run import NeedsApproval
from skill_store.story.replies import named_in_reply
from skill_store.text.files import write_text
from skill_store.text.reports import reports_problem
from skill_store.tools.actions import Action, Actions, register
from skill_store.tools.commands import COMMAND_NAMES
from skill_store.tools.guard import LimitReached
from skill_store.tools.sql import is_sql
from skill_store.workspace import current_user

_QUOTED = re.compile(r"""(?s)(["`])(.+)\1""")


def _agrees(text: str) -> bool:
    """It may go on to ask for the fix, as in "yes, how do I fix it?"."""
    first, *rest = re.split(r"[,.!，。！]", text, maxsplit=1)
    asks_after = bool(rest) and asks_for_fix(rest[0]) and not re.fullmatch(r"(?i)ok(ay)?|right|好的?", first)
    return bool(AGREES.fullmatch(first if asks_after else text))


def _decision(text: str) -> bool | None:
    return True if YES.fullmatch(text) else False if NO.fullmatch(text) or STOP.fullmatch(text) else None


class Conversation:
    def __init__(
        self, agent: Agent, resume: str | None = None, user: str | None = None, role: str | None = None
    ) -> None:
        self._agent, self._intake = agent, Intake(agent.workspace.references)
        self._session = Session(agent, user or current_user(), role)
        self.ticket = self._session.resume(resume) if resume else Ticket()
        self._work = Work(agent, self._session, self._intake, self.ticket)
        self._mending = Mending(agent, self._session, self.ticket)
        self._say = self._work.say

    @property
    def case(self) -> str | None:
        return self._session.live.trace.case.id if self._session.live else None

    @property
    def over(self) -> bool:
        return self.ticket.waiting == "nothing"

    def opening(self) -> str:
        """What to show before the first message: on resuming, the last reply."""
        steps = self._session.live.steps if self._session.live else []
        notes = [extra["note"] for step in steps if "ticket" in (extra := step.model_extra or {})]
        return self._shown(notes[-1] if notes else self._say("ask description"))

    def _shown(self, body: str) -> str:
        return str(self._session.redactor.restore(f"{panel(self.ticket, self._work.candidates())}\n{body}"))

    def turn(self, message: str) -> Iterator[str]:
        if len(message) > MAX_QUESTION:
            raise SkillwayError(f"A message may have {MAX_QUESTION:,} characters.")
        for body in self._bodies(self._session.redactor.redact(message.strip())):
            self._session.save(self.ticket, body)
            yield self._shown(body)

    def _bodies(self, text: str) -> Iterator[str]:
        try:
            if said := self._hear(text):
                yield said
            while self.ticket.waiting is None:
                try:
                    yield self._work.step()
                except NeedsApproval as wanted:
                    approval = self._session.request_approval(self.ticket, wanted.call)
                    self.ticket.waiting = "approval"
                    yield self._say("ask approval", wanted.call, approval) if approval else self._work.approved(None)
        except LimitReached as reached:
            self.ticket.waiting = "direction"
            raise_alert(
                self._agent.workspace,
                "high",
                self.case,
                f"Handed to a person: {self._session.redactor.redact(str(reached))}",
            )
            yield self._say("limit", reached)

    def _hear(self, text: str) -> str | None:
        """Take in a message. With `waiting` cleared, the work goes on."""
        ticket, session = self.ticket, self._session
        if any("\u3400" <= character <= "\u9fff" for character in text):
            ticket.language = "zh"
        if self.over:
            return self._say("is closed")
        if ticket.waiting == "approval":  # another process may have gone on with the run
            return self._work.approved(_decision(text), text)
        if session.live:
            session.live.trace.add(session.user, user=text)
            session.live.guard.restart()
        if ticket.waiting == "fix":
            return self._then_entries(self._mending.decide(True if FIX_IT.fullmatch(text) else _decision(text)))
        if ticket.waiting == "entry":
            return self._about_the_entry(text)
        if stop := STOP.fullmatch(text):
            ticket.waiting, ticket.pending = "direction" if ticket.description else "description", None
            if not (text := stop["rest"]):
                return self._say("stopped")
        if ticket.waiting == "confirmation" and (_agrees(text) or (ticket.can_fix and FIX_IT.fullmatch(text))):
            fix = "" if ticket.told_fix or not ticket.conclusion else self._work.how_to_fix(asks_for_fix(text))
            summary = self._close(stated=False)
            return self._then_entries(fix, (ticket.can_fix and self._mending.offer()) or summary)
        if DOES_NOT_KNOW.fullmatch(text) and ticket.waiting in ("subject", "inputs"):
            return self._work.declined()
        if DOES_NOT_KNOW.fullmatch(text) and ticket.waiting == "confirmation":
            return self._say("left unconfirmed")
        if aside := self._aside(text):
            return f"{aside}\n{self._work.question()}".strip()
        if ticket.waiting == "offer" and YES.fullmatch(text):
            return self._work.accept_offer()
        if ticket.waiting in ("confirmation", "offer", "inputs", "subject") and (no := NO.fullmatch(text)):
            said = self._work.declined()
            return self._take_in(no["rest"]) if no["rest"] else said
        if ticket.waiting == "direction" and GO_ON.fullmatch(text):
            ticket.waiting = None
            return None
        return self._take_in(text)

    def _aside(self, text: str) -> str | None:
        """The answer to a question that is asked in the middle of the work, if it is one."""
        ticket = self.ticket
        if ticket.intent in (None, "consult") or not self._session.live or statements(text)[0] or NO.fullmatch(text):
            return None
        if ticket.waiting is None or given_inputs(text, self._work.actions()):
            return None
        if asks_for_fix(text):
            return self._work.how_to_fix()
        is_question = text.endswith(("?", "？")) and not reports_problem(text)
        return self._work.aside(text) if is_question or self._intake.intent_of(text) == "consult" else None

    def _take_in(self, text: str) -> str | None:
        ticket, session = self.ticket, self._session
        stated, rest = statements(text)
        if "cause" in stated and session.live:
            cause = cause_name(stated["cause"], known_causes(self._agent.workspace))
            ticket.conclusion = {"cause": cause} | ({"object": stated["object"]} if "object" in stated else {})
            ticket.also, ticket.skill = [], None
            return self._then_entries(self._close(stated=True))
        rest = text if "cause" in stated else rest
        if ticket.waiting == "intent" and intent_named(rest):
            stated["intent"], rest = rest, ""
        first, before = (
            not ticket.description,
            (ticket.intent, ticket.product, ticket.feature, ticket.description, list(ticket.error_codes)),
        )
        self._intake.correct(ticket, stated)
        self._intake.read(ticket, rest)
        if not ticket.description:
            ticket.waiting = "description"
            return self._say("ask description")
        if not session.live:
            session.open(ticket).trace.add(session.user, user=text)
        known, asked_intent = dict(ticket.inputs), ticket.waiting == "intent"
        supplied = self._inputs(rest, first)
        if first:
            self._work.understand()
        elif supplied and ticket.conclusion and ticket.inputs != known:  # it was found for something else
            ticket.drop_proposal()
        elif rest and not supplied:
            self._work.redirect(rest)
        elif (
            before != (ticket.intent, ticket.product, ticket.feature, ticket.description, ticket.error_codes)
            and not supplied
        ):
            ticket.oriented = False
        elif ticket.waiting in ("confirmation", "offer", "more"):
            return f"{self._say('noted')} {self._work.question()}".strip()
        if asked_intent and not ticket.intent:  # the menu is shown once
            ticket.intent = "troubleshoot"
        if ticket.waiting == "subject":
            ticket.pending = None
        if not ticket.intent:
            ticket.waiting = "intent"
            return self._say("ask intent")
        ticket.waiting = None
        return None

    def _inputs(self, text: str, first: bool) -> bool:
        """Whether the message only supplied what was asked for, or corrected an input."""
        ticket, actions = self.ticket, self._work.actions()
        given = given_inputs(text, actions)
        wanted = self._wanted()
        plain = {} if first else self._plain_reply(text, wanted)
        given = plain if plain and (not given or given.keys() == plain.keys()) else given
        changed = {name for name, value in given.items() if ticket.inputs.get(name, value) != value}
        if any(map(self._work.known, changed)):  # what was seen was of another subject
            ticket.found, ticket.ruled_out, ticket.looked_for = [], [], []
        ticket.tried = [
            tool
            for tool in ticket.tried
            if not any(action.tool == tool and changed & action.inputs.keys() for action in actions)
        ]
        ticket.inputs |= given
        is_brief = bool(given) and len(text.split()) <= 4 * len(given) and text.isascii()
        return not first and (bool(plain) or len(self._wanted()) < len(wanted) or is_brief)

    def _wanted(self) -> list[str]:
        """The inputs that were asked for, and are still lacking."""
        ticket = self.ticket
        if ticket.waiting == "subject":
            return [str(ticket.pending)] * (ticket.pending not in ticket.inputs)
        own = (lacking(action, args) for action, args in self._work.candidates() if action.tool == ticket.pending)
        return next(own, []) if ticket.waiting == "inputs" else []

    def _plain_reply(self, text: str, wanted: list[str]) -> dict[str, str]:
        """What a reply that only names something is the value of: a subject that it is known as, or what was asked."""
        for name in (*wanted, *self.ticket.asked, *self.ticket.inputs):
            known = self._work.known(name)
            if (value := named_in_reply(text, name, known)) and value in known:
                return {name: value}
        # A name is likelier to be a subject than a query.
        for name in sorted(filter(str.isidentifier, wanted), key=COMMAND_NAMES.__contains__):
            if value := named_in_reply(text, name, self._work.known(name)):
                return {name: value}
            if name in COMMAND_NAMES and ((quoted := _QUOTED.fullmatch(text)) or is_sql(text)):
                return {name: quoted[2] if quoted else text}
        return {}

    def _close(self, stated: bool) -> str:
        ticket = self.ticket
        outcome = "; ".join(map(shown, [ticket.conclusion, *ticket.also])) if ticket.conclusion else ticket.answer
        summary = self._say(
            "summary", ticket.description, outcome, "; ".join(ticket.found[-5:] or ticket.sources) or "-"
        )
        self._session.close(ticket, f"{ticket.description} -> {outcome}", stated)
        ticket.closed, ticket.understanding = True, str(outcome)[:300]
        assert self._session.live
        helped = {step.tool for step in self._session.live.steps if step.answered}
        ticket.discovered = [fields for fields in ticket.discovered if fields["tool"] in helped]
        return summary

    def _then_entries(self, *said: str) -> str:
        """Once the case is closed and no fix waits, the last thing to do is to offer the new catalog entries."""
        return "\n".join([*said, "" if self.ticket.waiting == "fix" else self._next_entry()]).strip()

    def _next_entry(self) -> str:
        self.ticket.waiting = "entry" if self.ticket.discovered else "nothing"
        if not self.ticket.discovered:
            return ""
        action, path = Action.model_validate(self.ticket.discovered[0]), self._session.entry_file()
        write_text(path, action.entry())
        return self._say("ask entry", action.tool, path, action.entry())

    def _about_the_entry(self, text: str) -> str:
        path = self._session.entry_file()
        if guidance := statements(text)[0].get("guidance"):
            self.ticket.discovered[0]["guidance"] = guidance
            return self._next_entry()
        if not (yes := YES.fullmatch(text)) and not NO.fullmatch(text):
            return self._say("ask entry", self.ticket.discovered[0]["tool"], path, "")
        if yes:
            try:
                register(self._agent.workspace.actions_file, Actions.read(path).by_tool.values())
            except SkillwayError as error:
                return str(error)
        path.unlink(missing_ok=True)
        del self.ticket.discovered[0]
        return f"{self._say('appended' if yes else 'not appended')}\n{self._next_entry()}".strip()
