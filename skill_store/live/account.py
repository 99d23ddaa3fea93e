"""An answer in plain words, for whoever asked: what was found, what was ruled out, and what was left open."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from skill_store.cases.model import Conclusion
from skill_store.catalog.remedies import remedy_for
from skill_store.story.attempt import Attempt, Finding, Look
from skill_store.story.dispatch import Answer, Found
from skill_store.story.evidence import evidence_of
from skill_store.story.expressions import Unknown, fill, parse
from skill_store.story.record import unproved_notice
from skill_store.text.words import says_all_clear

MAX_NAMED = 8


@dataclass
class Diagnosis:
    """One conclusion, with its branch's record on unseen cases and the lines that it rests on."""

    conclusion: Conclusion
    confidence: float
    agree: int
    disagree: int
    evidence: list[str]
    remedy: str | None
    probation: bool = False
    """Whether its branch is unproved, and answers because a person put it on probation."""
    section: str | None = None
    """The runbook's section that applies."""
    fix: list[str] = field(default_factory=list)
    """What the skill proposes, a line at a time. Nothing of it was run."""
    called: str | None = None
    """The verdicts' name for the cause, where the section has another."""


@dataclass
class RuledOut:
    """A cause whose sign held, and whose check did not."""

    conclusion: Conclusion
    why: str

    def __str__(self) -> str:
        return f"{named(self.conclusion)}: {self.why}"


def diagnosis_of(found: Found) -> Diagnosis:
    record, conclusion = found.record, found.finding.conclusion
    remedy = record.remedy and remedy_for(record.remedy, conclusion)
    return Diagnosis(
        conclusion,
        record.confidence,
        record.agree,
        record.disagree,
        evidence_of([found.finding]),
        remedy,
        record.probation,
        found.finding.branch.section,
        list(_fix(found.finding)),
        record.called,
    )


def _fix(finding: Finding) -> Iterator[str]:
    """Someone may paste a line into a shell, so a value that is not one plain word stays a placeholder."""
    advice = finding.branch.conclude.advice
    for line in advice.fix if advice else ():
        try:
            yield str(fill(line, finding.scope, words_only=True))
        except Unknown, KeyError:
            yield line


def caveat(findings: list[Diagnosis]) -> str | None:
    """For the doors that show an answer as text: each finding's section, and whether it is unproved."""
    notes = []
    for each in findings:
        notes += [f"Runbook section: {each.section}"] if each.section else []
        notes += [f"{unproved_notice(each.agree, each.disagree)}."] if each.probation else []
    return "\n".join(notes) or None


def named(conclusion: Conclusion) -> str:
    concerns = ", ".join(str(value) for name, value in conclusion.items() if name != "cause")
    return f"{conclusion['cause']}{concerns and f' ({concerns})'}"


def _suspected(look: Look) -> Conclusion:
    try:
        return dict(fill(look.branch.conclude.fields, look.scope or {}))
    except Unknown:
        return {"cause": look.branch.cause}


def _denial(look: Look) -> str:
    """The first part of the check that was false, said as what was true."""
    for check in map(parse, look.branch.checks):
        with suppress(Unknown):
            if not check.holds(look.scope or {}):
                return check.root.denial()
    return "its check does not hold"


def _ran(answer: Answer) -> list[Attempt]:
    return [attempt for attempt in answer.attempts.values() if attempt.end not in ("not mine", "unchecked")]


def _came_to_nothing(answer: Answer, check: str) -> Iterator[tuple[Conclusion, Look]]:
    """Each suspicion whose check ended so, once, unless another branch found the same."""
    seen = [finding.conclusion for attempt in _ran(answer) for finding in attempt.findings]
    for look in (look for attempt in _ran(answer) for look in attempt.looks if look.check == check):
        if (conclusion := _suspected(look)) not in seen:
            seen.append(conclusion)
            yield conclusion, look


def ruled_out(answer: Answer) -> list[RuledOut]:
    return [RuledOut(conclusion, _denial(look)) for conclusion, look in _came_to_nothing(answer, "false")]


def listed(causes: list[str]) -> str:
    return ", ".join(causes[:MAX_NAMED]) + f" and {len(causes) - MAX_NAMED} more" * (len(causes) > MAX_NAMED)


def _causes(answer: Answer, sign: str) -> set[str]:
    looks = (look for attempt in _ran(answer) for look in attempt.looks if look.sign == sign)
    return {cause for look in looks if not says_all_clear(cause := look.branch.cause)}


def no_sign_of(answer: Answer) -> list[str]:
    """The causes that were looked for, and of which nothing showed."""
    return sorted(_causes(answer, "false") - _causes(answer, "true") - _causes(answer, "unknown"))


def left_open(answer: Answer) -> list[str]:
    """What a person may still have to look at."""
    answered = [kept.finding.conclusion for kept in answer.kept]
    notes = [
        f"perhaps {named(each.finding.conclusion)}, but "
        + (each.record.stopped or f"its branch may not answer yet ({each.record.counts})")
        for each in answer.withheld
        if each.finding.conclusion not in answered
    ]
    notes += (
        f"{named(conclusion)} could not be checked: {look.unchecked}"
        for conclusion, look in _came_to_nothing(answer, "unknown")
    )
    if unknown := sorted(_causes(answer, "unknown") - _causes(answer, "true")):
        why = next(look.unchecked for attempt in _ran(answer) for look in attempt.looks if look.sign == "unknown")
        notes.append(f"{listed(unknown)} could not be looked for" + f": {why}" * (why not in why_handed_over(answer)))
    notes += (note for attempt in _ran(answer) for note in attempt.rows_left_out())
    return list(dict.fromkeys(notes))


def why_handed_over(answer: Answer) -> str:
    """Without the notes in the Story's own terms, which the other functions here put in plain words."""
    if not (attempt := answer.attempt) or not attempt.stopped_by:
        return answer.reason
    if attempt.looks and all(look.sign == "unknown" for look in attempt.looks):  # so its last step's reason is untrue
        return f"{attempt.name} could not look: {attempt.looks[0].unchecked}"
    return attempt.stopped_by
