"""A night's report as Markdown for a pull request. Text from traces stands in code spans, so it mentions nobody."""

from collections.abc import Iterator

from evolve.report import DraftReport, NightReport
from skill_store.text.markup import code
from skillway.render.explanations import stopped_lines
from skillway.render.reports import gate_lines, lineage_lines

MAX_DIFF = 12_000


def _fenced(text: str, kind: str = "text") -> str:
    return f"````{kind}\n{text.replace('````', '')}\n````"


def _row(draft: DraftReport) -> str:
    gate = draft.gate
    agreement = (
        f"{gate.agreement:.0%} ({gate.interval[0]:.0%} to {gate.interval[1]:.0%})"
        if gate and gate.agreement is not None
        else "-"
    )
    return f"| {code(draft.name)} | {draft.result} | {agreement} | {draft.changed} |"


def _lines(report: NightReport) -> Iterator[str]:
    yield f"# Skillway: night of {report.as_of[:10]}{' (dry run)' * report.dry_run}\n"
    if report.note:
        yield report.note
        return
    yield (
        f"Merged: {', '.join(map(code, report.merged)) or 'nothing'}. Learned from {report.learning_cases} cases, "
        f"and gated on {report.gate_cases} others.\n"
    )
    if report.drafts:
        yield "| skill | result | agreement (95% interval) | past cases that end differently |\n|---|---|---|---|"
        yield from map(_row, report.drafts)
    for draft in (draft for draft in report.drafts if draft.result != "unchanged"):
        facts = [
            *(lineage_lines(draft.lineage) if draft.lineage else ()),
            *(gate_lines(draft.gate) if draft.gate else [draft.why]),
        ]
        yield f"\n## {code(draft.name)}: {draft.result}\n\n" + _fenced("\n".join(facts))
        if draft.diff:
            yield f"\n<details><summary>Diff</summary>\n\n{_fenced(draft.diff[:MAX_DIFF], 'diff')}\n\n</details>"
    yield from ["\n## Active skills\n"] if report.checks else ()
    for check in report.checks:
        drift = "".join(f" Drift: {code(line)}." for line in check.drift)
        yield (
            f"- {code(check.name)}{' was withdrawn: it' * check.withdrawn} agrees on {check.agree} of "
            f"{check.agree + check.disagree}.{drift}"
        )
    if report.stopped:
        yield "\n## Causes with no working branch\n\n" + _fenced("\n".join(list(stopped_lines(report.stopped))[1:]))
    yield from (f"\n{line}" for line in report.advice)


def night_markdown(report: NightReport) -> str:
    return "\n".join(_lines(report)) + "\n"
