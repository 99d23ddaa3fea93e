"""Choosing among skills: by question and inputs, then by triggers, then by evidence."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

from skill_store.cases.model import Conclusion
from skill_store.story.attempt import Attempt, Finding
from skill_store.story.expressions import conjuncts, variables
from skill_store.story.expressions.steadiness import doubting
from skill_store.story.interpreter import finish, start
from skill_store.story.language import Assert, Branch, CallStep, EachOf, If, Pick, uses
from skill_store.story.question import Question, guesses, input_value, inputs_for, is_about, is_report, lacking
from skill_store.story.reads import Reads
from skill_store.story.record import Record
from skill_store.story.shortlist import Shortlist
from skill_store.story.skill import Skill
from skill_store.tools.calls import Call, Tools

_FEW = 3
GUESSING_CALLS = 12
"""No further guess at a subject is tried once a case has made this many calls, which leaves steps for what follows."""
NO_PROBLEM = "the question reports no problem"
_UNGATED, _UNPROVED = Record.vouched_for(), Record()


class Found(NamedTuple):
    """A finding, with the skill that made it and the record of its branch."""

    skill: Skill
    finding: Finding
    record: Record


@dataclass
class Answer:
    """What Highway made of a case. With no conclusion it hands over, and `reason` says why."""

    calls: list[Call]
    attempts: dict[str, Attempt] = field(default_factory=dict)
    """By skill, for each whose question and inputs fit."""
    skill: Skill | None = None
    conclusion: Conclusion | None = None
    record: Record | None = None
    reason: str = "no skill fits the question and its inputs"
    also: list[Conclusion] = field(default_factory=list)
    kept: list[Found] = field(default_factory=list)
    """What lies behind `conclusion` and each of `also`, in that order."""
    rivals: list[str] = field(default_factory=list)
    """The skills that conclude differently, if that is why it hands over."""
    withheld: list[Found] = field(default_factory=list)
    """Findings whose branches may not answer: they are not proved, or have too little confidence."""

    @property
    def attempt(self) -> Attempt | None:
        return self.attempts[self.skill.name] if self.skill else None


class Dispatcher:
    def __init__(self, skills: Iterable[Skill], min_confidence: float = 0) -> None:
        self.skills = {skill.name: skill for skill in sorted(skills, key=lambda skill: skill.name)}
        self.min_confidence = min_confidence

    @cached_property
    def _shortlist(self) -> Shortlist:
        return Shortlist(self.skills.values())

    def _near(self, question: Question) -> Iterable[Skill]:
        """Those that may fit the question and its inputs, in order of name."""
        if len(self.skills) <= _FEW:
            return self.skills.values()
        return [self.skills[name] for name in self._shortlist.names_for(question)]

    @cached_property
    def _for_any_problem(self) -> list[Skill]:
        """Those with no `about` whose inputs a question may name."""
        skills = self.skills.values()
        return [skill for skill in skills if not skill.story.about and (skill.story.known or skill.story.from_question)]

    def _about(self, question: Question) -> list[Skill]:
        """Those that are for such a question, whatever inputs it lacks."""
        worded = [skill for skill in self._near(question) if skill.story.about and is_about(skill.story, question)]
        return [*worded, *self._for_any_problem] if is_report(question) else worded

    def including(self, skill: Skill) -> Dispatcher:
        """The same catalog, with this skill added or in place of its namesake."""
        return Dispatcher({**self.skills, skill.name: skill}.values(), self.min_confidence)

    def lacking(self, question: Question, surely: bool = False) -> list[str]:
        """The inputs to ask for: those of the skill that is for this question, and lacks the fewest.

        A skill with no `about` may be for any problem. With `surely`, it does not count.
        """
        stories = (skill.story for skill in self._about(question) if skill.story.about or not surely)
        return min((lacking(story, question) for story in stories), key=len, default=[])

    def known(self, name: str) -> tuple[str, ...]:
        """The values that skills have seen for an input."""
        return tuple(sorted({value for skill in self.skills.values() for value in skill.story.known.get(name, ())}))

    def inputs_in(self, question: Question) -> dict[str, Any]:
        """What the question gives the skills that are for it, and that lack nothing."""
        stories = [skill.story for skill in self._about(question) if not lacking(skill.story, question)]
        return {name: input_value(story, question, name) for story in stories for name in story.needs}

    def answer(self, question: Question, tools: Tools) -> Answer:
        with doubting(question.doubt):
            return self._answer(question, tools)

    def _answer(self, question: Question, tools: Tools) -> Answer:
        reads = Reads(tools)
        answer = Answer(reads.asked)
        skills = self._near(question)
        # A skill that says which questions it is about has the last word on that.
        if not is_report(question):
            skills, answer.reason = [skill for skill in skills if skill.story.about], NO_PROBLEM
        for skill in skills:
            if (scope := inputs_for(skill.story, question)) is not None:
                answer.attempts[skill.name] = start(skill.name, skill.story, scope, reads)
        if not answer.attempts:
            reads.guessing = True
            guessers = takewhile(lambda _: len(reads.asked) < GUESSING_CALLS, self._about(question))
            self._decide(answer, [skill for skill in guessers if _guessed(skill, question, reads, answer)])
            return answer
        triggered = [self.skills[name] for name, attempt in answer.attempts.items() if attempt.end == "triggered"]
        if len(triggered) > 1 and any(tools.writes(call) for skill in triggered for call in skill.story.sample_calls):
            triggered = [skill for skill in triggered if skill.proved_causes or not skill.on_probation]
        if len(triggered) > 1 and any(tools.writes(call) for skill in triggered for call in skill.story.sample_calls):
            answer.reason = f"{' and '.join(skill.name for skill in triggered)} apply alike, and one of them writes"
            return answer
        for skill in triggered:
            finish(answer.attempts[skill.name], reads)
        self._decide(answer, triggered)
        return answer

    def _decide(self, answer: Answer, triggered: list[Skill]) -> None:
        found = [_best(skill, finding) for skill in triggered for finding in answer.attempts[skill.name].findings]
        if not found:
            if triggered:
                answer.skill = triggered[0]
                answer.reason = answer.attempts[triggered[0].name].reason
            elif answer.attempts:
                unchecked = (attempt.reason for attempt in answer.attempts.values() if attempt.end == "unchecked")
                answer.reason = next(unchecked, "no skill's trigger holds")
            return
        if found[0].skill is not found[-1].skill:
            found = [each for each in found if not any(_gives_way(each, other) for other in found)]
            found = _not_outranked(found, answer.attempts)
            answer.rivals = _rivals(found)
            if answer.rivals:
                answer.reason = f"{' and '.join(answer.rivals)} conclude differently"
                return
            best = {
                each.skill.name: max(other.record.confidence for other in found if other.skill is each.skill)
                for each in found
            }
            found.sort(key=lambda each: -best[each.skill.name])
        for each in found:
            if not each.record.answers(self.min_confidence):
                answer.withheld.append(each)
            elif all(each.finding.conclusion != kept.finding.conclusion for kept in answer.kept):
                answer.kept.append(each)
        answer.skill, _, answer.record = (
            answer.kept[0] if answer.kept else max(found, key=lambda each: each.record.confidence)
        )
        if answer.kept:
            answer.conclusion, *answer.also = (each.finding.conclusion for each in answer.kept)
            answer.reason = ""
        elif confidence := answer.record.confidence:
            answer.reason = f"confidence {confidence:.2f} ({answer.record.counts}) is under {self.min_confidence}"
        else:
            answer.reason = answer.record.stopped or "this branch is not proved"


def _is_signed_by(branch: Branch, name: str) -> bool:
    """Whether its sign is in a read about this input."""
    steps = (branch.defined.get(variable) for sign in branch.signs for variable in variables(sign))
    return any(isinstance(step, CallStep) and name in uses(step) for step in steps)


def _guessed(skill: Skill, question: Question, reads: Reads, answer: Answer) -> bool:
    """Try each word that could be a new subject, until a read about one finds something. No guess leads to a write."""
    story = skill.story
    for name, guess in guesses(story, question):
        if (scope := inputs_for(story, guess)) is None or any(map(reads.tools.writes, story.sample_calls)):
            break
        if len(reads.asked) >= GUESSING_CALLS:
            break
        if (attempt := start(skill.name, story, scope, reads)).end == "triggered":
            finish(attempt, reads)
        branches = [finding.branch for finding in attempt.findings]
        # A sign that a check then rules out shows that the subject exists, and the hand-over can say so.
        branches += (
            look.branch for look in attempt.looks if look.check == "false" and _is_signed_by(look.branch, name)
        )
        steps = (step for branch in branches for step in branch.defined.values())
        if any(isinstance(step, CallStep) and name in uses(step) for step in steps):
            answer.attempts[skill.name] = attempt
            return True
    return False


def _best(skill: Skill, finding: Finding) -> Found:
    """Of the skill's branches that reached one conclusion, that with the best record."""
    best = Found(
        skill, finding, _UNGATED if skill.records is None else skill.records.get(finding.branch.key, _UNPROVED)
    )
    for other in finding.again:
        best = max(best, _best(skill, other), key=lambda way: way.record.confidence)
    return best


def _same_object(one: Found, other: Found) -> bool:
    """Unless `object` tells them apart or, without it, another field that both have."""
    first, second = one.finding.conclusion, other.finding.conclusion
    shared = first.keys() & second.keys() - {"cause"}
    return all(str(first[name]) == str(second[name]) for name in (["object"] if "object" in shared else shared))


def _gives_way(one: Found, other: Found) -> bool:
    """A branch on probation, or withdrawn from it, never contests another skill's proved finding."""
    tentative = one.record.probation or (one.finding.branch.section and not one.record.confidence)
    return bool(tentative) and other.record.proved and one.skill is not other.skill and _same_object(one, other)


def _not_outranked(found: list[Found], attempts: dict[str, Attempt]) -> list[Found]:
    grounds = {name: _grounds(attempt) for name, attempt in attempts.items() if attempt.findings}
    return [
        each
        for each in found
        if not any(
            grounds[each.skill.name] < grounds[other.skill.name] and _same_object(each, other) for other in found
        )
    ]


def _rivals(found: list[Found]) -> list[str]:
    """The skills that each say something of one object that the other does not."""

    def lacks(skill: Skill, theirs: Found) -> bool:
        return all(each.finding.conclusion != theirs.finding.conclusion for each in found if each.skill is skill)

    pairs = ((one, other) for one in found for other in found if _same_object(one, other))
    return sorted({one.skill.name for one, other in pairs if lacks(one.skill, other) and lacks(other.skill, one)})


def _grounds(attempt: Attempt) -> set[str]:
    """What the attempt read and found true. One that has all of a rival's grounds and more outranks it."""
    grounds = {str(result) for _, result in attempt.trail if isinstance(result, Call)}
    for step, result in attempt.trail:
        if isinstance(step, If | Assert) and result:
            grounds.update(conjuncts(step.condition))
            grounds.update(conjuncts(step.check) if isinstance(step, If) and step.check else ())
        elif isinstance(step, Pick | EachOf) and result is not None and step.where:
            grounds.add(step.where)
    return grounds
