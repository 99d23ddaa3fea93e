"""Responses logs that are chained by `previous_response_id`: each holds only what came since the one before."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from skill_store.importers.messages import Log

REMEMBERED = 2000
"""How many of the latest responses a later one can still continue."""


class Chains:
    def __init__(self) -> None:
        self._whole: dict[str, Log] = {}
        """The conversation up to each response."""
        self._early: dict[str, list[tuple[str, Log]]] = defaultdict(list)
        """Logs that came before the response which they follow, by its id."""

    def joined(self, place: str, log: Log) -> Iterator[tuple[str, Log]]:
        """The logs that this one makes whole, each from the start of its conversation."""
        if log.follows and log.follows not in self._whole:
            self._early[log.follows].append((place, log))
            return
        ready = [(place, log)]
        while ready:
            place, log = ready.pop()
            if before := self._whole.get(log.follows or ""):
                log = replace(log, events=before.events + log.events, id=before.id, time=before.time or log.time)
            if log.reply:
                self._whole[log.reply] = log
                ready += self._early.pop(log.reply, ())
            yield place, log
        while len(self._whole) > REMEMBERED:
            del self._whole[next(iter(self._whole))]

    def unfinished(self) -> Iterator[tuple[str, Log]]:
        """The chains whose beginning never came, each from the earliest log that did."""
        waiting = {log.reply for logs in self._early.values() for _, log in logs}
        for missing in sorted(self._early, key=lambda reply: reply in waiting):
            for place, log in self._early.pop(missing, ()):
                yield from self.joined(place, replace(log, follows=None))
