"""Whether a repair's goals hold. Each answer is None where the goal cannot be read, and `unread` then says why."""

from typing import Any

from skill_store.live.plan import Item, Plan
from skill_store.live.readings import Readings
from skill_store.story.expressions import Unknown, holds
from skill_store.story.goals import afresh, goal_for, reached
from skill_store.story.reads import Reads
from skill_store.story.skill import Skill
from skill_store.story.views import representable
from skill_store.text.times import now
from skill_store.tools.calls import Call


class Goals:
    def __init__(self, skill: Skill, plan: Plan, question: str, readings: Readings) -> None:
        self._skill, self._plan, self._question, self._readings = skill, plan, question, readings
        self._reads: list[Reads] = []
        self.unread = ""
        try:
            self.of_ticket = goal_for(skill.story, self._scope())
        except Unknown:
            self.of_ticket = None

    @property
    def calls(self) -> list[Call]:
        """Those that were asked for."""
        return [call for reads in self._reads for call in reads.asked]

    def ticket_holds(self) -> bool | None:
        """True too where the ticket has no goal."""
        try:
            return not self.of_ticket or reached(self._skill.story, self.of_ticket, self._scope(), self._new_reads())
        except Unknown as unknown:
            self.unread = str(unknown)
            return None

    def holds_for(self, item: Item) -> bool | None:
        """Its own goal, or else the ticket's."""
        if not item.own_goal:
            return self.ticket_holds()
        branch = next((each for each in self._skill.story.branches.values() if each.key == item.branch), None)
        try:
            if not (branch and branch.conclude.fix and branch.conclude.fix.goal):
                raise Unknown(f"{self._skill.name} no longer has it")
            scope = afresh(branch.in_scope, self._scope() | representable(item.rows), self._new_reads())
            return holds(branch.conclude.fix.goal, scope)
        except Unknown as unknown:
            self.unread = str(unknown)
            return None

    def all_hold(self) -> bool | None:
        truths = [*(self.holds_for(item) for item in self._plan.items if item.own_goal), self.ticket_holds()]
        return False if False in truths else None if None in truths else True

    def _scope(self) -> dict[str, Any]:
        return {"question": representable(self._question), "time": now(), **self._plan.inputs}

    def _new_reads(self) -> Reads:
        """`Reads` remembers its outputs, and only the readings know which are too old."""
        self._reads.append(Reads(self._readings))
        return self._reads[-1]
