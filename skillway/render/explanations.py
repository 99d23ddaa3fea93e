"""Why a cause has no working branch, and what Highway makes of a cause or a case."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from evolve.report import Stopped
from skill_store.story.record import counts
from skillway.cli.common import cell

if TYPE_CHECKING:
    from evolve.explain.asked import CaseAccount, CauseAccount

MAX_MISSES = 10


def stopped_lines(stopped: Sequence[Stopped]) -> Iterator[str]:
    """For the night's report. Causes that are stopped by the same thing share their lines."""
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for each in stopped:
        alike[each.why, each.fix].append(f"{each.cause} ({each.cases})")
    yield from ["Causes with no working branch. `skillway explain CAUSE` shows the cases:"] if stopped else ()
    for (why, fix), causes in alike.items():
        yield f"  {', '.join(causes)}: {why}."
        yield f"    To fix: {fix}"


def _obstacle_lines(stopped: Stopped) -> Iterator[str]:
    yield f"What stops {stopped.cause} ({stopped.kind}): {stopped.why}."
    yield from (f"  {each.case}: {each.shows}" for each in stopped.examples)
    yield f"To fix: {stopped.fix}"


def cause_lines(told: CauseAccount) -> Iterator[str]:
    yield f"{told.cause} has {'a' if told.working else 'no'} working branch."
    for branch in told.branches:
        trust = f"confidence {branch.confidence:.2f}" if branch.answers else "it hands over"
        trust = "on probation, and unproved" if branch.probation else trust
        yield f"In {branch.skill} ({trust}; of unseen cases, {counts(branch.agree, branch.disagree)}):"
        yield from (f"  {label}: {text}" for label, text in (("Sign", branch.sign), ("Check", branch.check)) if text)
    if told.outcomes:
        ends = ", ".join(f"{count} {name}" for name, count in sorted(told.outcomes.items()))
        yield f"Its latest cases, replayed now: {ends}."
    yield from (f"  {each.case}: {each.shows}" for each in told.misses[:MAX_MISSES])
    if len(told.misses) > MAX_MISSES:
        yield f"  … and {len(told.misses) - MAX_MISSES} more (--json has all)"
    if told.stopped:
        yield f"As of the night of {str(told.night)[:10]}:"
        yield from _obstacle_lines(told.stopped)
    elif not told.working:
        yield "No night has found what stops it. Run `skillway evolve`, with --as-of DATE if its cases are old."


def case_lines(told: CaseAccount) -> Iterator[str]:
    yield f"Case {told.case}: {cell(told.question, 300)}"
    yield f"Verdict: {'; '.join(cell(each, 200) for each in told.verdict) or 'none'}"
    said = "; ".join(cell(each, 200) for each in told.findings) or f"hands over: {told.handed_over}"
    yield f"Highway: {said}  ({told.outcome})"
    yield from (f"  {line}" for line in (*told.evidence, *told.notes))
    yield from (f"Why not {cause}: {why}." for cause, why in told.missed.items())
    for stopped in told.stopped:
        yield from _obstacle_lines(stopped)
    if told.cannot_teach:
        yield f"No night learns from this case: {told.cannot_teach}"
