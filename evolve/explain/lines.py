"""The lines that a cause's cases share and others lack, also those that stand where no rule can use them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple

from evolve.explain.notes import ReadsMade
from evolve.induce.evidence.wording import MAX_LINE, Masker
from evolve.prune import Lesson
from skill_store.story import views
from skill_store.text.words import TOKEN, is_alarming
from skill_store.tools.calls import Call, parsed

MOST, RARE = 0.7, 0.15
"""A line is telling if this share of a cause's cases have it, and no more than this share of the others."""
SAMPLE, LEAST_SAMPLE = 120, 4
"""About this many cases are compared, and at least this many of each cause."""
MAX_LINES = 4000
"""Of a longer output, the two ends are compared."""
_CLAUSE_END = re.compile(r"[;|,.]\s|\\n|[;；。]")
Place = Literal["a read", "no read", "a long line", "a fix"]
"""Where a line stood: in a look that became a read or did not, past what is read of a line, or in or after a write."""


class Sighting(NamedTuple):
    case: str
    call: Call
    line: str
    place: Place
    read: str | None


class Lines:
    def __init__(self, lessons: Sequence[Lesson], made: ReadsMade) -> None:
        self._made, by_cause = made, defaultdict[str, list[Lesson]](list)
        for lesson in lessons:
            for cause in lesson.causes:
                by_cause[cause].append(lesson)
        size = max(LEAST_SAMPLE, SAMPLE // max(1, len(by_cause)))
        self._samples = {cause: own[-size:] for cause, own in by_cause.items()}
        concerned = (str(held) for each in lessons for name, held in each.truths[0].items() if name != "cause")
        self._masker = Masker({word for text in concerned for word in TOKEN.findall(text)[-1:]})
        self._of = cache(self._sightings)

    def _outputs(self, lesson: Lesson) -> Iterator[tuple[Call, object, Place, str | None]]:
        case, reads = lesson.recording, self._made.get(lesson.recording.id, {})
        for place, look in enumerate(lesson.looks.values()):
            yield look.call, look.output, "a read" if place in reads else "no read", reads.get(place)
        for run in case.case.runs:
            write = None
            for step in (step for step in run.steps if step.tool):
                call = Call(str(step.tool), step.args)
                write = write or (call if case.actions.writes(call.tool, call.args) else None)
                if write and step.answered:
                    yield write, parsed(step.output), "a fix", None

    def _sightings(self, lesson: Lesson) -> dict[str, Sighting]:
        """By wording. One in a read counts before one that the learner could not use."""
        found: dict[str, Sighting] = {}
        for call, output, place, read in sorted(self._outputs(lesson), key=lambda each: each[2] != "a read"):
            lines = list(views.lines(output))
            for line in lines if len(lines) <= MAX_LINES else lines[: MAX_LINES // 2] + lines[-MAX_LINES // 2 :]:
                read_of_it = line[:MAX_LINE]
                for text in [line] if line == read_of_it else _CLAUSE_END.split(line)[-MAX_LINES:]:
                    where = place if text in read_of_it else "a long line"
                    found.setdefault(self._masker(text)[0], Sighting(lesson.recording.id, call, text, where, read))
        return found

    def _shared(self, cause: str) -> set[str]:
        own = self._samples[cause]
        counts = Counter(wording for lesson in own for wording in self._of(lesson))
        return {wording for wording, count in counts.items() if count >= max(2, MOST * len(own))}

    def _rare(self, wordings: set[str], *causes: str) -> list[str]:
        """Those that the cases of other causes seldom have. The alarming ones come first."""
        others = {each for own in self._samples.values() for each in own if each.causes.isdisjoint(causes)}
        counts = Counter(wording for lesson in others for wording in wordings & self._of(lesson).keys())
        rare = (each for each in wordings if counts[each] <= RARE * len(others) and (others or is_alarming(each)))
        return sorted(rare, key=lambda each: (not is_alarming(each), counts[each], each))

    def _where(self, wording: str, cause: str) -> list[Sighting]:
        return [self._of(lesson)[wording] for lesson in reversed(self._samples[cause]) if wording in self._of(lesson)]

    def telling(self, cause: str) -> list[list[Sighting]]:
        """Each line that sets the cause apart from every other, in each case that has it."""
        theirs = (self._shared(other) for other in self._samples if other != cause)
        return [self._where(each, cause) for each in self._rare(self._shared(cause).difference(*theirs), cause)]

    def twin(self, cause: str) -> tuple[str, list[Sighting]] | None:
        """Another cause with which it shares a line that the rest lack, and that line in a case of each."""
        own = self._shared(cause)
        shared = {other: self._rare(own & self._shared(other), cause, other) for other in self._samples}
        twins = [other for other in sorted(shared) if other != cause and shared[other]]
        if not (twin := max(twins, key=lambda other: len(shared[other]), default=None)):
            return None
        return twin, [self._where(shared[twin][0], each)[0] for each in (cause, twin)]
