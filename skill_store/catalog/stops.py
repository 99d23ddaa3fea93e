"""Branches that a person has stopped.

A stop is a record in the audit log, and hangs on the branch's key. So it holds in every version that has the branch,
under any skill's name, and no night can write over it.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from skill_store.errors import Conflict, NotFound, SkillwayError, suggest
from skill_store.storage.audit import RESUMED, STOPPED, AuditLog
from skill_store.story.record import Record, cause_of


class Stop(NamedTuple):
    skill: str
    actor: str
    reason: str

    def __str__(self) -> str:
        return f"{self.actor} stopped this branch" + f": {self.reason}" * bool(self.reason)


def stops(log: AuditLog) -> dict[str, Stop]:
    """By branch key."""
    latest = {event["digest"]: event for event in log.of_kinds(STOPPED, RESUMED)}
    return {
        key: Stop(event["subject"], event["actor"], event["reason"])
        for key, event in latest.items()
        if event["action"] == STOPPED
    }


def with_stops(records: dict[str, Record], stopped: dict[str, Stop]) -> dict[str, Record]:
    """A stopped branch keeps its counts, and gives no answer."""
    return records | {
        key: replace(records[key], confidence=0, vouched=False, probation=False, stopped=str(stopped[key]))
        for key in records.keys() & stopped.keys()
    }


def branch_named(wanted: str, keys: Collection[str]) -> str:
    """The one key that is this, or is this cause's."""
    found = [key for key in keys if wanted in (key, cause_of(key))]
    if not found:
        raise NotFound(f"There is no such branch as {wanted!r}. {suggest(wanted, keys)}")
    if len(found) > 1:
        raise SkillwayError(f"{wanted} has several branches. Give one of {', '.join(found)}.")
    return found[0]


def set_stopped(log: AuditLog, skill: str, key: str, stopped: bool, actor: str, reason: str) -> None:
    with log.state.transaction():
        if (key in stops(log)) == stopped:
            raise Conflict(f"The branch {key} is {'already' if stopped else 'not'} stopped.")
        log.add(actor, STOPPED if stopped else RESUMED, skill, key, reason)
