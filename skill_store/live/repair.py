"""A repair, in rounds: propose the fixes that are known, make those that are allowed, and look again.

A write is made only for a finding that holds, has a goal, and is approved or trusted. Each is on record before it is
sent, and nothing that was sent is sent again. The case is resolved only when every goal has been read and holds.
"""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from skill_store.cases.model import ON_TRUST
from skill_store.live.account import named
from skill_store.live.alerts import raise_alert
from skill_store.live.fixes import FAILURES, WRITTEN, FixReport, State
from skill_store.live.goals import Goals
from skill_store.live.plan import Item, Plan
from skill_store.live.proposing import NO_FIX, item_for
from skill_store.live.readings import Readings, showing
from skill_store.live.run import HIGHWAY, LiveRun
from skill_store.live.turns import turn_on
from skill_store.storage.trust import FixId, FixLedger
from skill_store.story.dispatch import Answer, Dispatcher, Found
from skill_store.story.question import inputs_for
from skill_store.story.skill import Skill
from skill_store.story.views import is_error, text_of
from skill_store.text.times import now
from skill_store.text.words import says_all_clear
from skill_store.tools.calls import Call


def repairs(skill: Skill) -> bool:
    story = skill.story
    return bool(story.goals or story.fixes or any(each.conclude.needs_person for each in story.branches.values()))


class Repair:
    def __init__(self, live: LiveRun, skill: Skill, plan: Plan) -> None:
        self.live, self.skill, self.plan = live, skill, plan
        self._workspace = live.trace.workspace
        self._ledger, self._settings = FixLedger(self._workspace), self._workspace.settings.fixes
        self._readings = Readings(live, plan.readings)
        self._showing: dict[str, list[Call]] = {}
        """By finding, the reads in which it last showed."""
        self._goals = Goals(skill, plan, live.question.text, self._readings)
        plan.version = skill.digest

    @classmethod
    def after(cls, live: LiveRun, answer: Answer) -> Repair | None:
        """What follows a diagnosis, where its skill can fix. It may read a goal, and writes nothing."""
        skills = [found.skill for found in answer.kept] or ([answer.skill] if answer.skill else [])
        if not (skill := next(filter(repairs, skills), None)):
            return None
        story, scope = skill.story, answer.attempts[skill.name].scope
        steps = [step for call in answer.calls if not live.writes(call) and (step := live.earlier(call))]
        plan = Plan(
            skill.name,
            skill.digest,
            {name: scope[name] for name in story.needs},
            guessed=inputs_for(story, live.question) is None,
            read_at=min((step.time for step in steps if step.time), default=now()),
            readings=[(str(step.tool), step.args, step.output) for step in steps if step.answered],
        )
        repair = cls(live, skill, plan)
        repair._take_in(answer.kept, {})
        has_news = any(item.report.calls or item.report.why != NO_FIX for item in plan.items)
        return repair if story.goals or has_news else None

    def on(self, live: LiveRun) -> Repair:
        """The same repair, in a run of its own."""
        self.plan.readings = self.paused().readings
        repair = Repair(live, self.skill, self.plan)
        repair._showing = self._showing
        return repair

    @property
    def reports(self) -> list[FixReport]:
        return [item.report for item in self.plan.items]

    @property
    def proposed(self) -> list[Item]:
        return self.plan.those("proposed")

    def paused(self) -> Plan:
        """The plan, without the readings that must be taken again after a wait."""
        shown = (call for item in self.proposed for call in self._showing[named(item.report.conclusion)])
        return replace(self.plan, readings=self._readings.without([*shown, *self._goals.calls]))

    def make_allowed(self, approver: str | None = None) -> None:
        """Make what was just approved and what is trusted, as far as it is still called for, and check it."""
        if not approver and not self._ledger.trust_in(self._id(self.proposed[0])):
            return
        approved = [self._as_approved(item) for item in self.proposed if approver]
        subject = self.live.trace.redactor.restore(self.plan.inputs)
        with turn_on(self._workspace, subject, self.live.guard.seconds_left()):
            is_stale = (now() - self.plan.read_at).total_seconds() > self._settings.fresh_seconds
            self._look(afresh=is_stale)
            if is_stale:  # until then, the ticket itself says that its goal fails
                self._need_ticket_goal_to_fail()
            while self._make(partial(self._start_approved, approved, str(approver))) or self._make_trusted():
                self._confirm()

    def give_up(self, why: str) -> None:
        """Nothing more is made, and nothing that is unchecked will be checked."""
        self.plan.abandon(why)
        for item in self.plan.those("made"):
            self._end(item, "unconfirmed", why)

    def obstacle(self) -> str | None:
        """Once nothing is proposed: why the case goes to a person, or None if it need not."""
        if blocking := self.plan.those(*FAILURES) or self.plan.those("needs a person"):
            report = blocking[0].report
            if report.state == "needs a person":
                return f"only a person can fix {named(report.conclusion)}: {report.why}"
            verb = {"failed": "failed", "no effect": "had no effect", "unconfirmed": "is not confirmed"}[report.state]
            return f"the fix for {named(report.conclusion)} {verb}"
        for item in (item for item in self.plan.items if item.other_skill and item.report.calls):
            return f"{named(item.report.conclusion)} is for {item.other_skill} to fix, so ask about it alone"
        if self.skill.story.goals and not self._goals.of_ticket:
            return "the skill has no goal for this kind of ticket"
        if (holding := self._goals.all_hold()) is None:
            return f"the goal could not be checked: {self._goals.unread}"
        return None if holding else "the goal does not hold"

    @property
    def has_goal(self) -> bool:
        return bool(self._goals.of_ticket) or any(item.own_goal for item in self.plan.items)

    def _id(self, item: Item) -> FixId:
        return FixId(self.skill.name, self.skill.digest, item.branch)

    def _as_approved(self, item: Item) -> Any:
        """In real values, as a pseudonym may have been given since."""
        return self.live.trace.redactor.restore([item.report.conclusion, item.report.calls, item.report.check])

    # Looking

    def _forget_readings(self) -> None:
        self._readings.clear()
        self.plan.read_at = now()

    def _look(self, afresh: bool = False) -> list[Found]:
        """Diagnose again, as of now."""
        if afresh:
            self._forget_readings()
        question = self.live.question
        question = replace(question, inputs=question.inputs | self.plan.inputs, time=now())
        dispatcher = Dispatcher([self.skill], self._workspace.settings.highway.min_confidence)
        answer = dispatcher.answer(question, self._readings)
        self._take_in(answer.kept, _unchecked(answer, self.skill))
        return answer.kept

    def _take_in(self, found: list[Found], unchecked: Mapping[str, str]) -> None:
        """Bring the plan in line with what shows now. What was written stays as it is."""
        items = self.plan.items
        shown = [each.finding.conclusion for each in found]
        for item in items:
            if item.report.state not in WRITTEN and item.report.conclusion not in shown and not item.other_skill:
                if why := unchecked.get(item.branch):
                    _drop([item], "not made", f"its finding could not be checked again: {why}")
                else:
                    _drop([item], "not needed", "its finding no longer shows")
        for each in found:
            conclusion = each.finding.conclusion
            earlier = next((item for item in items if item.report.conclusion == conclusion), None)
            if says_all_clear(conclusion["cause"]) or (earlier and earlier.report.state in WRITTEN):
                continue
            item = item_for(each, self.live, self._goals.of_ticket, self.live.question.time)
            if each.skill.name != self.skill.name:
                item = replace(item, own_goal=False, other_skill=each.skill.name)
                if item.report.calls:
                    _drop([item], "not made", f"one skill repairs a case, and this is {each.skill.name}'s")
            self._showing[named(conclusion)] = showing(each.finding)
            items[:] = [*(other for other in items if other is not earlier), item]  # in the Story's order
        if self.plan.those("needs a person"):
            for item in self.proposed:
                item.own_goal = False
            _drop(self.proposed, "not made", "a person must act first")
        for item in self.proposed:
            if self._sent(item):
                _drop([item], "not made", "the same calls were made already")
            elif item.own_goal and (holding := self._goals.holds_for(item)) is not False:
                if holding:
                    _drop([item], "not needed", "its goal holds already")
                else:
                    item.own_goal = False
                    _drop([item], "not made", f"its goal could not be checked: {self._goals.unread}")

    def _sent(self, item: Item) -> Item | None:
        """The fix of another finding that has made the same calls."""
        return next((other for other in self.plan.items if other.report.made and _alike(other, item)), None)

    def _need_ticket_goal_to_fail(self) -> None:
        """Read the ticket's goal before a write. Unless it fails, the fixes that serve it are dropped."""
        if serving := [item for item in self.proposed if not item.own_goal]:
            if holding := self._goals.ticket_holds():
                _drop(serving, "not needed", "the goal holds already")
            elif holding is None:
                _drop(serving, "not made", f"the goal could not be checked: {self._goals.unread}")

    # Writing

    def _make(self, start: Callable[[Item], bool | None]) -> bool:
        """Send the fixes that are to be checked together, and say whether there were any.

        `start` gives True once it has started one, False to pass over it, and None to go no further.
        """
        any_made = False
        for item in self.proposed:
            if (started := start(item)) is None:
                break
            any_made |= started
            if started and (not self._send(item) or item.own_goal or self._settings.check_each):
                break
        return any_made

    def _start_approved(self, approved: list[Any], approver: str, item: Item) -> bool:
        """Only if its finding, its calls and its goal are those that the approver saw."""
        if is_approved := self._as_approved(item) in approved:
            self._start(item, approver)
        return is_approved

    def _make_trusted(self) -> bool:
        """Those at the head of the line. No person has said that the ticket is true, so its goal is read first."""
        if self.plan.guessed or not (self.proposed and self._ledger.trust_in(self._id(self.proposed[0]))):
            return False
        self._need_ticket_goal_to_fail()
        return self._make(self._start_trusted)

    def _start_trusted(self, item: Item) -> bool | None:
        with self._workspace.state.transaction():
            if not (trust := self._ledger.may_run(self._id(item), self.live.trace.case.id)):
                return None
            reason = f"this fix is trusted, up to {trust.per_hour} times an hour"
            note = {"id": ON_TRUST, "status": "approved", "reason": reason, "calls": len(item.report.calls)}
            self.live.trace.add(trust.granted_by, approval=note)
            self._start(item, trust.granted_by, trusted=True)
        return True

    def _start(self, item: Item, allowed_by: str, trusted: bool = False) -> None:
        trace, report = self.live.trace, item.report
        with self._workspace.state.transaction():
            item.attempt = self._ledger.start(self._id(item), trace.case.id, allowed_by, trusted)
            calls = ", then ".join(map(str, report.writes))
            trace.add(HIGHWAY, thought=f"Starting the fix for {named(report.conclusion)}: {calls}")
            trace.commit()
        report.state, report.allowed_by = "made", f"{'trusted' if trusted else 'approved'} by {allowed_by}"

    def _send(self, item: Item) -> bool:
        """Whether each call went through. One that failed may have taken effect all the same, and is not retried."""
        report = item.report
        if other := self._sent(item):
            report.allowed_by += f", and made once, for {named(other.report.conclusion)}"
            return True
        for call in report.writes:
            step = self.live.write(replace(call, why=f"{self.skill.name} fixes {report.conclusion['cause']}"))
            report.made += not step.refused
            if step.error or is_error(step.output):
                self._end(item, "failed", text_of(step.error or step.output))
                return False
        return True

    def _confirm(self) -> None:
        """Read the goals, and unless that settles it, diagnose again."""
        if not (made := self.plan.those("made")):
            self._stop_after_failure()
            return
        self._forget_readings()
        holding = self._goals.all_hold()
        if not holding and self._settings.settle_seconds:
            time.sleep(self._settings.settle_seconds)
            self._forget_readings()
            holding = self._goals.all_hold()
        # The ticket's goal defines its end. A probe may be blind to one of several faults, so then it looks again.
        if holding and not any(item.own_goal for item in self.plan.items):
            unmade = (item for item in self.plan.those("proposed", "not made") if not item.other_skill)
            _drop(unmade, "not needed", "the goal holds")
            standing = []
        else:
            standing = self._look()
        explained = self.plan.those("proposed", "needs a person", "not made", "failed")
        for item in made:
            found = next((each for each in standing if each.finding.conclusion == item.report.conclusion), None)
            # A sign with no check may be a log's line, which stays after its cause has gone.
            if found and (found.finding.branch.checks or not self._goals.holds_for(item)):
                self._end(item, "no effect", "its finding still holds")
        for item in self.plan.those("made", "cleared"):
            if worked := self._goals.holds_for(item):
                self._end(item, "worked", "")
            elif worked is None:
                self._end(item, "unconfirmed", f"the goal could not be checked: {self._goals.unread}")
            elif explained or self.plan.those("no effect"):
                self._end(item, "cleared", "its finding is gone")
            else:
                self._end(item, "unconfirmed", "its finding is gone, and the goal still fails")
        self._stop_after_failure()

    def _stop_after_failure(self) -> None:
        if self.plan.those(*FAILURES):
            _drop(self.proposed, "not made", "an earlier fix did not work")

    def _end(self, item: Item, state: State, why: str) -> None:
        item.report.state, item.report.why = state, why
        if item.attempt and self._ledger.finish(item.attempt, state, failed=state in FAILURES):
            message = f"{self.skill.name}'s fix for {item.report.conclusion['cause']} ended as {state}"
            raise_alert(self._workspace, "high", self.live.trace.case.id, f"{message}, so it needs approval again")


def _unchecked(answer: Answer, skill: Skill) -> dict[str, str]:
    """By branch: why it could not be looked at."""
    if not (attempt := answer.attempts.get(skill.name)):
        return {}
    if attempt.end in ("unchecked", "error"):
        return {branch.key: attempt.reason for branch in skill.story.branches.values()}
    return {look.branch.key: look.unchecked for look in attempt.looks if look.unchecked}


def _alike(one: Item, other: Item) -> bool:
    return one is not other and one.report.calls == other.report.calls


def _drop(items: Iterable[Item], state: State, why: str) -> None:
    for item in items:
        item.report.state, item.report.why = state, why
