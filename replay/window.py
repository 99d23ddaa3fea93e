"""The gate's window: the cases raised or labelled in the last days."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from replay.recorded import Recording
from skill_store.cases.model import Case


@dataclass(frozen=True)
class Window:
    """Both ends belong to it."""

    end: datetime
    days: float

    @property
    def start(self) -> datetime:
        return self.end - timedelta(days=self.days)

    def holds(self, case: Case | Recording) -> bool:
        return case.latest is not None and self.start <= case.latest <= self.end

    def empty(self, first: datetime | None, last: datetime | None) -> str:
        """What to tell someone whose labelled cases, from `first` to `last`, all lie outside."""
        if not first or not last:
            return "No case has an expert's conclusion yet. Add cases with `skillway import`, or use `skillway label`."
        return (
            f"No labelled case falls in the {self.days:g} days up to {self.end:%Y-%m-%d %H:%M} UTC. "
            f"The cases cover {first:%Y-%m-%d} to {last:%Y-%m-%d}: try --as-of {last + timedelta(days=1):%Y-%m-%d}."
        )
