"""Probes: the read that people repeat after a fix, and what it shows when the subject works.

Where a probe can see a cause, the rule needs it to be unhealthy now. That nothing is wrong needs positive evidence: a
healthy probe, and nothing new in the latest events.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_

from evolve.generalize.survey import Read
from evolve.induce import scoring
from evolve.induce.evidence.base import Evidence, Wanted
from evolve.induce.evidence.phrases import lines_of
from evolve.induce.evidence.wording import BREAK, Masker, phrases_in
from evolve.induce.index import Index
from evolve.induce.layout import Mask, mask_of
from evolve.induce.rule import Rule, Weighed
from evolve.induce.study import Study
from evolve.prune import Lesson
from skill_store.story import views
from skill_store.story.expressions import quoted
from skill_store.text.words import says_all_clear

MIN_FIXES = 3
NEARLY_ALL = 0.9
MAX_READINGS = 3
ROUTINE_CAUSES = 3
"""A line that shows beside this many different causes has nothing to do with any."""


@dataclass(frozen=True)
class Probe:
    read: Read
    healthy: tuple[Evidence, ...]
    """All of these hold when the subject works."""
    recorded: Mask

    @property
    def well(self) -> Mask:
        return reduce(and_, (reading.holds for reading in self.healthy))


def find_probe(index: Index, teaching: Collection[Lesson]) -> Probe | None:
    layout = index.layout
    before = layout.of(teaching)
    after = sum(layout.of_lesson[lesson] for lesson in teaching) & layout.after_fix

    def causes_after(read: Read) -> int:
        return len({lesson.truths[0]["cause"] for lesson in layout.lessons(index.made[read] & after)})

    reads = [read for read in index.frame.reads if read not in index.logs and causes_after(read) > 1]
    read = max(reads, key=lambda read: (index.made[read] & after).bit_count(), default=None)
    if not read or (fixed := index.made[read] & after).bit_count() < MIN_FIXES:
        return None
    recorded = layout.where(lambda example: read.name in example.scope)
    faulty = layout.of(lesson for lesson in teaching if not any(map(says_all_clear, lesson.causes))) & recorded
    offered = index.evidence(Wanted("", fixed, before | after, NEARLY_ALL), frozenset([*read.needs, read]))
    options = [
        each
        for each in offered
        if read in each.reads
        and each.kind != "absence"
        and (each.holds & fixed).bit_count() >= NEARLY_ALL * fixed.bit_count()
    ]
    healthy: list[Evidence] = []

    def gain(reading: Evidence) -> float:
        return (faulty & reading.known & ~reading.holds).bit_count() - scoring.wording_cost(reading, "")

    while (
        options
        and len(healthy) < MAX_READINGS
        and gain(best := max(options, key=lambda each: (gain(each), each.text))) > 0
    ):
        healthy.append(best)
        faulty &= best.holds
    return Probe(read, tuple(healthy), recorded) if healthy else None


def with_probe(rule: Rule, study: Study, probe: Probe) -> Rule:
    """Only where the probe was unhealthy in every case of the rule that recorded it."""
    whole = study.whole or study
    covered = whole.layout.of(study.layout.lessons(rule.holds & rule.ending.right & study.teaching)) & probe.recorded
    if covered.bit_count() < 2 or probe.read in rule.reads:
        return rule
    failing: list[Evidence] = []
    for reading in probe.healthy:
        failing.append(reading)
        if not (covered := covered & (reading.holds | ~reading.known)):
            return replace(rule, probe=" || ".join(each.differs or each.negation for each in failing))
    return rule


def is_all_clear(study: Study, probe: Probe | None) -> bool:
    """Whether the cause is that nothing is wrong: by its name, or as its probe was healthy and nothing was fixed."""
    if says_all_clear(study.cause) or not probe:
        return says_all_clear(study.cause)
    recorded = study.own & probe.recorded
    well = (recorded & probe.well).bit_count() >= max(MIN_FIXES, NEARLY_ALL * recorded.bit_count())
    return well and not any(lesson.after_fix for lesson in study.lessons)


def _quiet(study: Study, read: Read, signs: Collection[Rule], masker: Masker) -> Evidence:
    """That every latest event is one of the routine kinds."""
    index, layout, latest = study.index, study.layout, study.index.logs[read].latest
    causes: dict[str, set[str]] = {}
    texts: dict[str, str] = {}
    for bit, value in index.logs[read].recent.values.items():
        if not study.teaching >> bit & 1:
            continue
        for line in lines_of(value) if isinstance(value, str) else _messages(value):
            causes.setdefault(wording := masker(line)[0], set()).update(layout.examples[bit].lesson.causes)
            texts[wording] = line
    telling = [ground.evidence.words for rule in signs for ground in rule.grounds if read in ground.evidence.reads]
    routine = {
        wording
        for wording, own in causes.items()
        if (study.cause in own or len(own) >= ROUTINE_CAUSES)
        and not any(views.says(texts[wording], sign) for sign in telling)
    }
    others = "\n".join(text for wording, text in texts.items() if wording not in routine)
    phrases = sorted(_covering({wording: texts[wording] for wording in routine}, others))
    text = f"size(unusual({latest.expression}, {quoted(phrases)})) == 0"
    holds = mask_of(bit for bit, value in latest.values.items() if not views.unusual(value, phrases))
    return Evidence(text, "value", holds, latest.known, latest.reads, "", latest.expression)


def _messages(value: object) -> list[str]:
    return [max(text.splitlines(), key=len).partition(": ")[2] for _, text in views.events(value)]


def _covering(routine: dict[str, str], others: str) -> Iterator[str]:
    """A phrase for each routine wording, which no other line says. The longest, so that a new line is unlikely to."""
    left = dict(routine)
    for wording in sorted(routine, key=len):
        options = (phrase for segment in wording.split(BREAK) for phrase, _ in phrases_in(segment))
        fitting = [
            phrase
            for phrase in options
            if wording in left and views.says(left[wording], phrase) and not views.says(others, phrase)
        ]
        if fitting:
            yield (phrase := max(fitting, key=lambda each: (len(each), each)))
            left = {other: text for other, text in left.items() if not views.says(text, phrase)}


def all_clear_start(start: Rule, study: Study, probe: Probe | None, signs: Collection[Rule], masker: Masker) -> Rule:
    """The positive evidence that every such rule has. Of several logs, those that faults show in must be quiet."""
    logs = [read for read in study.index.logs if read in study.looked_at]
    telling = [read for read in logs if any(read in rule.reads for rule in signs)]
    quiet = [_quiet(study, read, signs, masker) for read in telling or logs]
    for evidence in (*quiet, *(probe.healthy if probe else ())):
        start = start.having(Weighed(evidence, 0, normal=True, contrasted=True))
    return start
