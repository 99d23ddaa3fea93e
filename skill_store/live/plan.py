"""What a repair has found, proposed and done so far. It is all that a paused repair needs to go on."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from skill_store.live.account import Diagnosis
from skill_store.live.fixes import FixReport, State
from skill_store.live.readings import Reading


@dataclass
class Item:
    """One finding, and its fix."""

    report: FixReport
    diagnosis: Diagnosis
    branch: str
    own_goal: bool = False
    """Whether its branch has a goal that counts towards the case's being resolved."""
    rows: dict[str, Any] = field(default_factory=dict)
    """The rows that the finding is about, which that goal may name."""
    other_skill: str | None = None
    """The skill that found it, if that is not the one that repairs. It is not looked at again."""
    attempt: int | None = None
    """Its number in the ledger, once it is started."""


@dataclass
class Plan:
    skill: str
    version: str
    inputs: dict[str, Any]
    guessed: bool
    """Whether the subject was a guess, so that no fix runs on trust."""
    read_at: datetime
    """When the oldest of `readings` was taken."""
    items: list[Item] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    """Those that may be used after a short wait. The ones that showed a proposed fix's finding are not here."""

    def those(self, *states: State) -> list[Item]:
        return [item for item in self.items if item.report.state in states]

    def abandon(self, why: str) -> None:
        for item in self.those("proposed"):
            item.report.state, item.report.why = "not made", why

    def stored(self) -> Any:
        return _adapter().dump_python(self, mode="json")

    @staticmethod
    def restored(fields: Any) -> Plan:
        return _adapter().validate_python(fields)


@cache
def _adapter() -> TypeAdapter[Plan]:
    return TypeAdapter(Plan)
