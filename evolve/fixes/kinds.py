"""Kinds of ticket: those whose runs end with the same probe, and the words that tell them from the rest."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from evolve.fixes import scoring
from evolve.fixes.timeline import Timeline
from evolve.fixes.wordings import phrases_of
from evolve.generalize.survey import Read
from replay.gate.verdict import LUCK
from replay.moments import JudgedRun
from skill_store.story.views import text_of
from skill_store.text.words import stems

Phrases = Mapping[str, set[JudgedRun]]


@dataclass(frozen=True, eq=False)
class Kind:
    probe: Read
    about: tuple[str, ...]
    """Empty, where all tickets are of one kind. The first names it best."""
    runs: frozenset[JudgedRun]


def _closing_reads(timeline: Timeline) -> dict[JudgedRun, list[Read]]:
    """For each run that wrote and was not passed on, what it chose to read after its last write."""
    closing = {}
    for lesson, (run, moment) in timeline.moments.items():
        if moment.number and not moment.write and not run.was_passed_on:
            example = timeline.survey.case(lesson)
            readings = ((read, timeline.reading(read, example)) for read in timeline.survey.whole.reads)
            closing[run] = [read for read, own in readings if own and own.taken == moment.number and not own.is_echo]
    return closing


def _probes(closing: Mapping[JudgedRun, list[Read]]) -> dict[Read, set[JudgedRun]]:
    """The fewest reads that end the runs, the commonest first."""
    probes = {}
    while usual := Counter(read for reads in closing.values() for read in reads).most_common(1):
        ((probe, count),) = usual
        if count < scoring.MIN_SHAPING:
            break
        probes[probe] = {run for run, reads in closing.items() if probe in reads}
        closing = {run: reads for run, reads in closing.items() if probe not in reads}
    return probes


def _is_telling(having: set[JudgedRun], own: set[JudgedRun], others: set[JudgedRun]) -> bool:
    """Whether a phrase is this kind's alone, and in too many of its tickets for that to be luck."""
    inside, outside = len(having & own), len(having & others)
    by_luck = (len(own) / (len(own) + len(others))) ** inside
    return outside <= (1 - scoring.NEARLY_ALL) * inside and by_luck <= LUCK


def _never_reading(probe: Read, timeline: Timeline) -> set[JudgedRun]:
    """Their tickets may be of a kind whose own probe history has yet to show."""
    reading = {run for lesson, (run, _) in timeline.moments.items() if probe.name in timeline.survey.case(lesson).scope}
    return set(timeline.runs) - reading


def _about(probe: Read, own: set[JudgedRun], others: set[JudgedRun], phrases: Phrases, timeline: Timeline) -> list[str]:
    """The fewest phrases that cover its tickets, in the probe's words if they can be.

    Then others from the complaint that opens them, in words that the tools use too.
    """
    telling = {phrase: runs for phrase, runs in phrases.items() if _is_telling(runs, own, others)}
    about, left = list[str](), set(own)
    of_probe, unprobed = _words_of(probe, timeline), _never_reading(probe, timeline)

    def merit(phrase: str) -> tuple[int, ...]:
        said, runs = stems(phrase), telling[phrase]
        return len(runs & left), -len(runs & others), -len(runs & unprobed), len(said & of_probe), said <= of_probe

    while telling and len(about) < scoring.MAX_PHRASES and telling[best := max(telling, key=merit)] & left:
        about.append(best)
        left -= telling[best]
    if len(left) > len(own) / 2:
        return []
    steps = (reading.step for run in own for reading in run.moments[-1].readings.values())
    of_tools = stems(" ".join(text_of([step.tool, step.args, step.output]) for step in steps))
    for phrase, runs in telling.items():
        texts = (run.case.question.text.casefold() for run in runs)
        opens = all(text.find(phrase) < len(text) / 2 for text in texts)
        is_new = " " in phrase and not stems(phrase) & stems(" ".join(about))
        is_as_narrow = not runs & others and runs <= set().union(*map(telling.__getitem__, about))
        if opens and is_new and is_as_narrow and stems(phrase) <= of_tools and len(about) < scoring.SYNONYMS:
            about.append(phrase)
    return about


def _words_of(probe: Read, timeline: Timeline) -> frozenset[str]:
    outputs = {text_of(each.scope.get(probe.name, "")) for each in timeline.survey.whole.all_examples()}
    return stems(" ".join([probe.label, *sorted(outputs)]))


def _only_kind(probe: Read, own: set[JudgedRun], phrases: Phrases, timeline: Timeline) -> Kind:
    """It takes any ticket, unless a few phrases mark all of its own, and none whose run never read its probe."""
    about = _about(probe, own, _never_reading(probe, timeline), phrases, timeline)
    having = frozenset[JudgedRun]().union(*(phrases[phrase] for phrase in about))
    if own <= having and len(about) <= scoring.SYNONYMS:
        return Kind(probe, tuple(about), having)
    return Kind(probe, (), frozenset(timeline.runs))


def _told_apart(probes: Mapping[Read, set[JudgedRun]], phrases: Phrases, timeline: Timeline) -> list[Kind]:
    """Two probes that the tickets' words do not tell apart are two habits of one kind, and the rarer goes."""
    if len(probes) <= 1:
        return [_only_kind(probe, own, phrases, timeline) for probe, own in probes.items()]
    every = set[JudgedRun]().union(*probes.values())
    about = {probe: _about(probe, own, every - own, phrases, timeline) for probe, own in probes.items()}
    if untold := [probe for probe in probes if not about[probe]]:
        return _told_apart({probe: own for probe, own in probes.items() if probe is not untold[-1]}, phrases, timeline)
    having = {probe: set[JudgedRun]().union(*(phrases[phrase] for phrase in own)) for probe, own in about.items()}
    kinds_of = Counter(run for own in having.values() for run in own)
    return [
        Kind(probe, tuple(about[probe]), frozenset(run for run in having[probe] if kinds_of[run] == 1))
        for probe in probes
    ]


def find_kinds(timeline: Timeline) -> list[Kind]:
    """The commonest first. It sees no verdict."""
    return _told_apart(_probes(_closing_reads(timeline)), phrases_of(timeline.runs), timeline)
