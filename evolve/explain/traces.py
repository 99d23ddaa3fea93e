"""Why no rule could be learned for a cause, as its own cases show it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from evolve.explain.lines import Lines, Sighting
from evolve.explain.notes import ReadsMade
from evolve.induce.evidence.wording import MAX_LINE
from evolve.prune import Lesson
from evolve.report import Example, Obstacle
from replay.recorded import Recording
from skill_store.story import views
from skill_store.story.views.gaps import is_cut_off
from skill_store.text.words import TOKEN
from skill_store.tools.calls import Call
from skill_store.tools.plain import changing_word
from skill_store.tools.templates import flaw

FEW = 5
"""With fewer cases than this, the lack of a rule says little about the cause."""
RECORD_IT = "Make that same call in its next cases, or add its output to past ones under `recorded`."


class _Made(NamedTuple):
    case: str
    call: Call


def _quoted(sightings: Iterable[Sighting]) -> list[Example]:
    return [Example.of(each.case, f"{each.call} showed: {each.line.strip()}") for each in sightings]


def _differing(calls: Sequence[Call]) -> list[str] | None:
    """If they are one call with a word or two changed, the arguments that hold those."""
    if len({(call.tool, *sorted(call.args)) for call in calls}) > 1:
        return None
    changed = [name for name in calls[0].args if len({str(call.args[name]) for call in calls}) > 1]
    spellings = [re.findall(r"[\w.:@-]+", " ".join(str(call.args[name]) for name in changed)) for call in calls]
    if not changed or len(set(map(len, spellings))) > 1:
        return None
    return changed if sum(len(set(column)) > 1 for column in zip(*spellings, strict=True)) <= 2 else None


def _unreachable(made: Sequence[_Made]) -> Obstacle:
    """For a look that most of the cases took, and that did not become one read."""
    examples = [Example.of(each.case, str(each.call)) for each in {str(each.call): each for each in made}.values()]
    tool = made[0].call.tool
    if names := _differing([each.call for each in made]):
        return Obstacle.of(
            "untraced argument",
            f"people called {tool} with a value in {' and '.join(map(repr, names))} that changes from case to case, "
            "and that could not be traced to the question, an input or an earlier output",
            "Record where the value comes from: add it to each case's `inputs`, or log the call that finds it.",
            examples,
        )
    if len(examples) == 1:
        return Obstacle.of(
            "too few cases",
            f"too few cases from before the window called {tool} as its cases did, so that call is no step yet",
            "Import older cases that make the call, or let a later night learn it from these.",
            examples,
        )
    return Obstacle.of(
        "mismatched commands",
        f"people looked for it with {len(examples)} different calls, and none is common enough to become a step",
        "Agree on one command and use it from now on, or write it into a skill: see `skillway skills add --help`.",
        examples,
    )


def why_it_cannot_teach(case: Recording) -> tuple[str, str]:
    """For a case with no look that can be learned from: what it lacks, and what would mend that."""
    calls = list(case.case.calls())
    if not any(step.answered for step in calls):
        if any(step.error for step in calls):
            return "every call failed", "Mend the tools, since an error is no evidence."
        if case.case.recorded:
            return "calls are `recorded`, and there is no run to show which mattered", "Import the runs too."
        return "no tool's output was logged", "Log each call with its output, and import the cases again."
    if case.actions.writes(str(calls[0].tool), calls[0].args):
        return (
            f"the first call, to {calls[0].tool}, is taken for a fix, and nothing after a fix is evidence",
            "If it only reads, say so: `skillway tools templates`.",
        )
    return (
        "the runs are unfinished, were judged wrong, or reached another conclusion",
        "Record the run that found the cause, or mark one `correct`: see `skillway label --help`.",
    )


@dataclass
class Traces:
    cause: str
    lessons: list[Lesson]
    """Its own, with no copies."""
    made: ReadsMade
    lines: Lines

    def _is_most(self, count: int) -> bool:
        return count > len(self.lessons) / 2

    def _nothing_to_learn_from(self) -> Obstacle | None:
        blind = {each.recording.id: why_it_cannot_teach(each.recording) for each in self.lessons if not each.looks}
        if not self._is_most(len(blind)):
            return None
        ((lack, fix), count), *_ = Counter(blind.values()).most_common()
        examples = [Example.of(case, why) for case, (why, _) in blind.items()]
        return Obstacle.of("nothing to learn from", f"in {count} of its cases {lack}", fix, examples)

    def _out_of_reach(self, telling: list[list[Sighting]]) -> Obstacle | None:
        """Something sets its cases apart, and no rule can get at it."""
        usable = (Counter(each.read for each in line if each.place == "a read") for line in telling)
        if any(self._is_most(count) for reads in usable for count in reads.values()):
            return None
        for line in telling:
            (place, _), *_ = Counter(each.place for each in line).most_common()
            if place == "a long line":
                return Obstacle.of(
                    "oversized output",
                    f"what sets it apart lies more than {MAX_LINE:,} characters into one line of {line[0].call.tool}'s "
                    "output, and the night reads no further",
                    "Have the tool return one event a line, or less: filter it, or ask for the latest part.",
                    _quoted(line),
                )
            if place != "a fix":
                return _unreachable([_Made(each.case, each.call) for each in line])
            if not self._is_plainly_a_fix(line[0].call):
                return Obstacle.of(
                    "taken for a fix",
                    f"what sets it apart shows only in or after a call to {line[0].call.tool} that is not confirmed "
                    "as a read, and nothing after a fix is evidence",
                    "If that call only reads, say so: `skillway tools templates`. If not, look before you fix.",
                    [Example.of(each.case, f"{each.call}, and then: {each.line.strip()}") for each in line],
                )
        return None

    def _is_plainly_a_fix(self, call: Call) -> bool:
        commands = self.lessons[0].recording.actions.commands(call.tool, call.args)
        said = any(flaw(call.args[name], syntax) or changing_word(call.args[name]) for name, syntax in commands)
        return said or bool(changing_word(call.tool))

    def _untraced_conclusion(self) -> Obstacle | None:
        unseen: dict[str, dict[str, str]] = defaultdict(dict)
        for lesson in self.lessons:
            question = lesson.recording.question
            outputs = (views.text_of(look.output) for look in lesson.looks.values())
            known = " ".join([question.text, *question.later, views.text_of(question.inputs), *outputs]).casefold()
            truth = next(truth for truth in lesson.truths if truth["cause"] == self.cause)
            for field, value in truth.items():
                if field != "cause" and "".join(TOKEN.findall(str(value))[-1:]).casefold() not in known:
                    unseen[field][lesson.recording.id] = str(value)
        for field, values in unseen.items():
            if self._is_most(len(values)) and len(set(values.values())) > 1:
                return Obstacle.of(
                    "untraced conclusion",
                    f"its verdicts give a value for {field!r} that is in no question, input or output, "
                    "and to agree is to match every field",
                    f"Write {field!r} as the tools spell it, or leave it out of the verdicts.",
                    [Example.of(case, f"{field}: {value}") for case, value in values.items()],
                )
        return None

    def _loose_looks(self) -> Iterator[_Made]:
        for lesson in reversed(self.lessons):
            for place, look in enumerate(lesson.looks.values()):
                if place not in self.made.get(lesson.recording.id, {}):
                    yield _Made(lesson.recording.id, look.call)

    def _unreachable_look(self) -> Obstacle | None:
        """The evidence may be a number, which no line's wording shows. Detours are many, so each case's last counts."""
        by_tool: dict[str, dict[str, _Made]] = defaultdict(dict)
        for made in self._loose_looks():
            by_tool[made.call.tool][made.case] = made
        usual = max(by_tool.values(), key=len, default={})
        return _unreachable(list(usual.values())) if self._is_most(len(usual)) and len(usual) > 1 else None

    def _cut_off(self) -> Obstacle | None:
        looks = ((each.recording.id, look) for each in self.lessons for look in each.looks.values())
        cut = {case: look.call for case, look in looks if is_cut_off(look.output)}
        if not self._is_most(len(cut)):
            return None
        return Obstacle.of(
            "oversized output",
            f"in {len(cut)} of its cases the output of {next(iter(cut.values())).tool} was cut off, "
            "and what is left shows no sign of it",
            "Ask the tool for less, so that it comes back whole: filter it, or ask for the latest part.",
            [Example.of(case, f"{call} was cut off") for case, call in cut.items()],
        )

    def _seldom_checked(self) -> Obstacle | None:
        """A read that people make for this cause and for no other, and that most of its cases lack."""
        own = {lesson.recording.id: lesson for lesson in self.lessons}
        theirs = {read for case, reads in self.made.items() if case not in own for read in reads.values()}
        makers: dict[str, dict[str, Call]] = defaultdict(dict)
        for case, lesson in own.items():
            for place, look in enumerate(lesson.looks.values()):
                if (read := self.made.get(case, {}).get(place)) and read not in theirs:
                    makers[read][case] = look.call
        made = max(makers.values(), key=len, default={})
        if not made or self._is_most(len(made)):
            return None
        return Obstacle.of(
            "check not recorded",
            f"only {len(made)} of its cases recorded the call to {next(iter(made.values())).tool} that people make for "
            "this cause alone, and nothing in the rest sets it apart",
            RECORD_IT,
            [Example.of(case, str(call)) for case, call in made.items()],
        )

    def _twin(self) -> Obstacle | None:
        if len(self.lessons) < FEW or not (found := self.lines.twin(self.cause)):
            return None
        twin, sightings = found
        return Obstacle.of(
            "no check",
            f"its cases show the same as those of {twin}, and no look that people took tells the two apart",
            "If they are one cause, give them one name. If not, record the look that tells them apart.",
            _quoted(sightings),
        )

    def obstacle(self) -> Obstacle | None:
        """One that more cases of the same kind would not remove."""
        if found := self._nothing_to_learn_from():
            return found
        if len(self.lessons) < 2:
            return None
        telling = self.lines.telling(self.cause)
        found = self._out_of_reach(telling) or self._untraced_conclusion()
        if found or any(line[0].place != "a fix" for line in telling):
            return found
        return self._unreachable_look() or self._cut_off() or self._seldom_checked() or self._twin()

    def no_sign(self) -> Obstacle:
        """For a cause with enough cases, no rule and no other obstacle."""
        if line := next((line for line in self.lines.telling(self.cause) if line[0].place != "a fix"), None):
            return Obstacle.of(
                "no sign",
                "its cases share a line that others lack, but no rule on it held up: it may be an old event, "
                "a normal value, or absent from too many",
                "If that line is the sign, write it into a skill: see `skillway skills add --help`.",
                _quoted(line),
            )
        tools = sorted({look.call.tool for lesson in self.lessons for look in lesson.looks.values()})
        return Obstacle.of(
            "no sign",
            f"nothing that people read with {', '.join(tools)} is abnormal in its cases and in no others",
            "Record the look that showed people the cause. If the name covers several faults, name each.",
            [Example.of(each.recording.id, each.recording.question.text) for each in reversed(self.lessons)],
        )
