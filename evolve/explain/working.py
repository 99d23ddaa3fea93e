"""Which causes work now, and what the last night said of the rest."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from evolve.report import NightReport
from skill_store.catalog.catalog import Catalog
from skill_store.settings import Settings
from skill_store.storage.nights import Nights
from skill_store.story.record import Record
from skill_store.workspace import Workspace

if TYPE_CHECKING:
    from skill_store.story.skill import Skill


def records_by_cause(skills: Iterable[Skill]) -> dict[str, list[tuple[Skill, Record]]]:
    """Each branch's skill and record, the most trusted first."""
    found: dict[str, list[tuple[Skill, Record]]] = defaultdict(list)
    for skill in skills:
        for branch in skill.story.branches.values():
            record = (skill.records or {}).get(branch.key, Record())
            found[branch.cause].append((skill, record))
    return {cause: sorted(own, key=lambda pair: -pair[1].confidence) for cause, own in found.items()}


def working_causes(catalog: Catalog, settings: Settings) -> set[str]:
    """Those that a live case can be answered with."""
    records, bar = records_by_cause(catalog.running()), settings.highway.min_confidence
    return {cause for cause, own in records.items() if any(record.answers(bar) for _, record in own)}


def last_night(workspace: Workspace) -> NightReport | None:
    return next((NightReport.model_validate_json(night.report) for night in Nights(workspace).latest()), None)
