"""What `explain` says of one cause or one case: the catalog as it is now, and what the last night found."""

import shlex
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from evolve.explain.branches import branches_for
from evolve.explain.traces import why_it_cannot_teach
from evolve.explain.working import last_night, records_by_cause, working_causes
from evolve.prune import prune
from evolve.report import Example, Stopped
from replay.agreement import is_true, outcome
from replay.gate.submit import dispatcher
from replay.moments import judged
from replay.notes import plain_notes
from replay.recorded import Recording
from skill_store.cases.model import Case, Conclusion
from skill_store.cases.search import find_cases
from skill_store.live import account
from skill_store.story.attempt import Attempt, Look
from skill_store.story.dispatch import Answer, Dispatcher
from skill_store.story.evidence import evidence
from skill_store.story.expressions import Unknown, parse
from skill_store.story.language import Branch
from skill_store.story.record import Record
from skill_store.workspace import Workspace

LATEST = 40
"""A cause's branches are tried on this many of its cases."""


@dataclass
class BranchAccount:
    skill: str
    sign: str
    check: str
    confidence: float
    agree: int
    disagree: int
    answers: bool
    probation: bool


@dataclass
class CauseAccount:
    cause: str
    working: bool
    branches: list[BranchAccount]
    outcomes: dict[str, int]
    """Of its latest cases, replayed now. They may have shaped its branches."""
    misses: list[Example]
    """Why a working branch did not find it in each of those others."""
    stopped: Stopped | None
    """None for a cause that works, or that the last night did not meet."""
    night: str | None


@dataclass
class CaseAccount:
    case: str
    question: str
    verdict: list[Conclusion]
    outcome: str
    findings: list[Conclusion]
    evidence: list[str]
    handed_over: str | None
    notes: list[str]
    """What was ruled out, and what was left open."""
    missed: dict[str, str]
    """For each cause of its verdict that Highway did not find, why not."""
    stopped: list[Stopped]
    """Those of these causes that have no working branch."""
    cannot_teach: str | None


def _in_words(conditions: tuple[str, ...]) -> str:
    return " and ".join(parse(condition).root.inner_words() for condition in conditions)


def _absent_sign(branch: Branch, attempt: Attempt, look: Look) -> str:
    if look.row is not None:
        return f"no row that it looked at shows its sign: {_in_words(branch.signs)}"
    for sign in map(parse, branch.signs):
        with suppress(Unknown, KeyError):
            if not sign.holds(dict(attempt.scope)):
                return f"its sign is absent: {sign.root.denial()}"
    return f"its sign is absent, which is that {_in_words(branch.signs)}"


def _ways_missed(cause: str, answer: Answer, attempt: Attempt) -> Iterator[str]:
    """From the one that came nearest."""
    for finding in (each.conclusion for each in attempt.findings if each.conclusion["cause"] == cause):
        if finding in (answer.conclusion, *answer.also):
            yield f"it was found, but as {', '.join(map(str, finding.values()))}"
        yield f"it was found, and not given: {answer.reason or 'its branch may not answer, or another outranks it'}"
    yield from (
        f"its check fails: {each.why}" for each in account.ruled_out(answer) if each.conclusion["cause"] == cause
    )
    looks = [look for look in attempt.looks if look.branch.cause == cause]
    yield from (f"its sign holds, but {look.unchecked}" for look in looks if look.sign == "true" and look.unchecked)
    yield from (f"its sign could not be looked for: {look.unchecked}" for look in looks if look.sign == "unknown")
    yield from (_absent_sign(look.branch, attempt, look) for look in looks if look.sign == "false")
    if attempt.findings:
        yield f"{attempt.name} found {attempt.findings[0].conclusion['cause']}, and did not reach its branch"
    if attempt.missing:
        yield f"{attempt.name} did not reach its branch, and {attempt.missing} gave no output"
    yield f"{attempt.name} did not reach its branch, or found no suspect row for it: {account.why_handed_over(answer)}"


def _why_missed(cause: str, case: Recording, answer: Answer, skills: Dispatcher) -> str:
    owners = [name for name, skill in skills.skills.items() if branches_for(cause, skill)]
    if not owners:
        return "no active skill has a branch for it"
    if attempt := next((answer.attempts[name] for name in owners if name in answer.attempts), None):
        return next(_ways_missed(cause, answer, attempt))
    if needs := Dispatcher(skills.skills[name] for name in owners).lacking(case.question):
        return f"{owners[0]} needs {' and '.join(needs)}, and the case names no single one that it knows"
    return f"{owners[0]} did not take the question" + f": {answer.reason}" * (not answer.attempts)


def _unfound(case: Recording, answer: Answer) -> list[str]:
    said = [each.finding.conclusion for each in answer.kept]
    return [truth["cause"] for truth in case.truths if not any(is_true(each, [truth]) for each in said)]


def _cannot_teach(case: Recording) -> str | None:
    if not case.truths:
        if isinstance(case.case.expert, str):
            return "its verdict is prose whose cause nobody has confirmed. See `skillway causes list`."
        if judged(case):
            writes = any(case.actions.writes(str(step.tool), step.args) for step in case.case.calls())
            label = f"it makes no write, and names no cause. Give one with `skillway label {shlex.quote(case.id)}`."
            return None if writes else label
        return f"it has no verdict. Give one with `skillway label {shlex.quote(case.id)}`."
    return None if prune(case).looks else "{}. {}".format(*why_it_cannot_teach(case))


def explain_case(workspace: Workspace, stored: Case) -> CaseAccount:
    case, skills = Recording(stored, workspace.actions), dispatcher(workspace.catalog, workspace.settings)
    answer, night = case.replay(skills), last_night(workspace)
    missed = {cause: _why_missed(cause, case, answer, skills) for cause in _unfound(case, answer)}
    blocked = missed.keys() - working_causes(workspace.catalog, workspace.settings)
    for cause in blocked - {each.cause for each in (night.stopped if night else ())}:
        missed[cause] += ", and no night has met a case of it yet"
    return CaseAccount(
        case.id,
        stored.question,
        list(case.truths),
        outcome(answer, case.truths),
        [each.finding.conclusion for each in answer.kept],
        evidence(answer.attempt) if answer.attempt else [],
        None if answer.kept else account.why_handed_over(answer),
        plain_notes(answer),
        missed,
        [each for each in (night.stopped if night else ()) if each.cause in blocked],
        _cannot_teach(case),
    )


def known_causes(workspace: Workspace) -> set[str]:
    rows = workspace.store.query("SELECT DISTINCT cause FROM cases WHERE cause IS NOT NULL")
    night = last_night(workspace)
    stopped = (each.cause for each in (night.stopped if night else ()))
    return {*(row["cause"] for row in rows), *stopped, *records_by_cause(workspace.catalog.running())}


def explain_cause(workspace: Workspace, cause: str) -> CauseAccount:
    skills, night = dispatcher(workspace.catalog, workspace.settings), last_night(workspace)
    working, branches = cause in working_causes(workspace.catalog, workspace.settings), []
    for skill in skills.skills.values():
        for branch in branches_for(cause, skill):
            record = (skill.records or {}).get(branch.key, Record())
            sign, check = _in_words(branch.signs), _in_words(branch.checks)
            standing = (record.agree, record.disagree, record.answers(skills.min_confidence), record.probation)
            branches.append(BranchAccount(skill.name, sign, check, record.confidence, *standing))
    outcomes, misses = Counter[str](), []
    for stored in workspace.store.load(row["id"] for row in find_cases(workspace.store, cause=cause, limit=LATEST)):
        case = Recording(stored, workspace.actions)
        outcomes[outcome(answer := case.replay(skills), case.truths)] += 1
        if working and cause in _unfound(case, answer):
            misses.append(Example.of(case.id, _why_missed(cause, case, answer, skills)))
    stopped = next((each for each in night.stopped if each.cause == cause), None) if night and not working else None
    return CauseAccount(cause, working, branches, dict(outcomes), misses, stopped, night.as_of if night else None)
