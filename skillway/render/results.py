"""A live answer."""

from collections.abc import Iterator

from skill_store.live.result import Result
from skill_store.story.record import counts, unproved_notice
from skill_store.tools.calls import Call
from skillway.cli.common import cell


def _section(heading: str, lines: list[str]) -> list[str]:
    return [f"{heading}:", *(f"  {line}" for line in lines)] if lines else []


def _finding_lines(result: Result) -> Iterator[str]:
    for place, finding in enumerate(result.findings):
        named = cell(finding.conclusion, 300)
        yield f"Also: {named}" if place else f"{named}  (Highway, with {result.skill})"
        yield from (f"  {line}" for line in finding.evidence)
        if finding.section:
            yield f"  Runbook section: {finding.section}"
        if finding.called:
            yield f"  Your verdicts call it {finding.called}"
        if finding.probation:
            yield f"  {unproved_notice(finding.agree, finding.disagree)}"
        else:
            yield f"  Confidence {finding.confidence:.2f}: of unseen cases, {counts(finding.agree, finding.disagree)}"
        yield from (f"  {line}" for line in _section("Proposed fix, which was not run", finding.fix))
        if finding.remedy:
            yield f"  Usual remedy: {finding.remedy}"
        for fix in (fix for fix in result.fixes if fix.conclusion == finding.conclusion):
            yield from (f"  {line}" for line in fix.lines())


def _repair_lines(result: Result) -> Iterator[str]:
    yield from _finding_lines(result)
    if result.approval:
        yield f"To make the fix: skillway approvals approve {result.approval}    # or refuse"
    elif result.path == "handover":
        yield f"Handed to a person: {result.answer}"
    elif result.resolved:
        yield "Resolved: the goal holds" + ("." if any(fix.made for fix in result.fixes) else ", with no write.")


def _call_lines(result: Result) -> Iterator[str]:
    for step in result.steps:
        call = Call(step["tool"], step["args"])
        if "error" in step:
            yield f"{call} -> failed: {step['error']}"
        elif result.path != "handover" or result.fixes:
            yield str(call)
        elif isinstance(output := step["output"], str) and len(lines := output.splitlines()) > 3:
            yield f"{call} -> {len(lines)} lines"
        else:
            yield f"{call} -> {cell(output, 160)}"


def _similar_lines(result: Result) -> Iterator[str]:
    if result.path == "highway" and result.similar:
        yield f"Past cases of this branch: {', '.join(past['case'] for past in result.similar)}"
    elif result.similar and not result.needs:
        by_evidence = "evidence" in result.similar[0]
        ruled_out = {each.conclusion["cause"] for each in result.ruled_out}
        yield f"Solved cases with {'like evidence' if by_evidence else 'a like question'}:"
        for past in result.similar:
            is_out = isinstance(past["conclusion"], dict) and past["conclusion"]["cause"] in ruled_out
            yield f"  {past['case']}: {cell(past['conclusion'], 100)}{' (a cause ruled out here)' * is_out}"
            yield f"    {past['evidence'] if by_evidence else cell(past['question'], 100)}"


def result_lines(result: Result) -> Iterator[str]:
    if result.fixes:
        yield from _repair_lines(result)
    elif result.approval:
        yield f"Awaiting approval: {result.answer}."
        yield f"Decide with `skillway approvals approve {result.approval}`, or `refuse`."
    elif len(result.needs) == 1:
        (name,) = result.needs
        yield f"Which {name} is it about? To go on, give {name}: skillway ask --case {result.case} {name.upper()}"
    elif result.needs:
        given = " ".join(f"--input {name}=…" for name in result.needs)
        yield f"To go on, give {' and '.join(result.needs)}: skillway ask --case {result.case} {given} 'Here it is'"
    elif result.path == "handover":
        yield f"Handed to a person: {result.answer}"
    elif result.path == "chat":
        yield str(result.answer)
    elif result.findings:
        yield from _finding_lines(result)
    else:
        yield f"{cell(result.conclusion, 300) or 'Answered'}  (ATV; the model's own confidence {result.confidence:.2f})"
        yield from filter(None, [result.answer])
    yield from result.notes()
    if not result.findings:
        yield from _section("Evidence", result.evidence)
        yield from _section("Abnormal in the reads", result.abnormal)
    yield from _section("Calls", list(_call_lines(result)))
    yield from _similar_lines(result)
    yield f"Case {result.case}"
