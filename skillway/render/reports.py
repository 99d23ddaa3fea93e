"""The gate's report and the night's."""

from collections.abc import Iterator

from evolve.report import DraftReport, NightReport
from skill_store.catalog.version import GateReport, Lineage
from skill_store.story.record import cause_of
from skillway.cli.common import cell
from skillway.render.explanations import stopped_lines

MAX_SHOWN = 5


def unproved_lines(report: GateReport) -> list[str]:
    """Why each branch that is not proved hands over. Its cause may have another branch that answers."""
    answering = {cause_of(key) for key in report.branches.keys() - report.why_unproved.keys()}
    reasons = ((cause_of(key), reason) for key, reason in report.why_unproved.items())
    lines = [f"{cause}{' (a further branch)' * (cause in answering)}: {reason}" for cause, reason in reasons]
    return lines or report.unproved


def gate_lines(report: GateReport) -> Iterator[str]:
    yield f"Gate: {report.verdict}: {'; '.join(report.reasons)}"
    outcomes = ", ".join(f"{count} {name}" for name, count in sorted(report.outcomes.items()))
    low, high = report.interval
    yield f"Replayed {report.cases} cases: {outcomes or 'none fits it'}" + (
        f"; 95% interval {low:.0%} to {high:.0%}" if report.agreement is not None else ""
    )
    for count, what in (
        (report.from_older, "older cases filled the window's counts"),
        (report.set_aside, "cases were set aside, as they shaped it or are copies"),
        (report.unchecked, "cases showed a sign, and did not record its check"),
    ):
        if count:
            yield f"{count} {what}"
    if report.missing:
        yield f"Not recorded: {', '.join(f'{tool} in {count} cases' for tool, count in report.missing.items())}"
    if report.unproved:
        yield f"{'Left out' if report.goal else 'Hands over'} until proved: {', '.join(report.unproved)}"
        yield from (f"  {line}" for line in unproved_lines(report))
    if report.goal:
        yield f"Its goal held at the end of {sum(report.goal)} unseen runs; {report.goal[0]} were marked correct"
    for key, (worked, failed) in report.fixes.items():
        yield f"Fixes {key.rpartition('#')[0]}: that worked in {worked} of {worked + failed} unseen cases"
    yield from (f"Does not fix {key.rpartition('#')[0]}: {reason}" for key, reason in report.why_no_fix.items())
    if report.doubted:
        yield f"Check the verdicts of {', '.join(report.doubted)}: their recordings show another cause"
    for label, examples in (("Counterexample", report.counterexamples), ("Regression", report.regressions)):
        for each in examples[:MAX_SHOWN]:
            yield (
                f"{label} {each.case}: said {cell(each.said or each.reason, 100)}; the expert, {cell(each.expert, 100)}"
            )
        if len(examples) > MAX_SHOWN:
            yield f"… and {len(examples) - MAX_SHOWN} more (--json has all)"


def lineage_lines(lineage: Lineage) -> Iterator[str]:
    yield (
        f"Learned from {lineage.cases} cases. Pruned {lineage.pruned} steps: "
        f"a run's {lineage.steps_before:g} calls became {lineage.steps_after:g}"
        if lineage.steps_after or not lineage.steps_before
        else f"Learned from {lineage.cases} runs, of {lineage.steps_before:g} calls each"
    )
    for each in lineage.variables:
        yield f"{each.example} became ${each.name}, from {each.origin}"


def draft_lines(draft: DraftReport) -> Iterator[str]:
    yield (
        f"{draft.name}{f'@{draft.digest}' if draft.digest else ''}: "
        f"{draft.result}{'' if draft.causes else f' ({draft.why})'}"
    )
    if draft.causes and draft.gate:
        yield f"  Concludes: {', '.join(draft.causes)}"
        yield from (f"  {line}" for line in (lineage_lines(draft.lineage) if draft.lineage else ()))
        yield from (f"  {line}" for line in gate_lines(draft.gate))
        if draft.result == "failed" and draft.lineage:
            yield "  Next: later nights learn from these cases, and gate on newer ones"
        if draft.result == "held":
            yield f"  Next: review it with `skillway skills diff {draft.name}`, then approve or reject it"


def night_lines(report: NightReport) -> Iterator[str]:
    if report.note:
        yield report.note
        return
    yield (
        f"Night of {report.as_of[:10]}: {report.learning_cases} cases to learn from, {report.gate_cases} for the gate."
    )
    for check in report.checks:
        total = check.agree + check.disagree
        score = f"it agrees on {check.agree} of its latest {total} unseen cases" if total else "no new case tests it"
        yield f"{check.name}: {'withdrawn' if check.withdrawn else 'checked'}; {score}"
        yield from (f"  Stopped, as it went wrong: {cause}" for cause in check.stopped)
        yield from (f"  Drift: {line}" for line in check.drift)
    for draft in report.drafts:
        yield ""
        yield from draft_lines(draft)
    yield ""
    yield from stopped_lines(report.stopped)
    yield from report.advice
    merged = ", ".join(report.merged) or "nothing"
    yield f"Would merge {merged}. This was a dry run." if report.dry_run else f"Merged {merged}."
