"""A live answer."""

from collections.abc import Iterator

from skill_store.live.result import Result
from skill_store.tools.calls import Call
from skillway.cli.common import cell


def result_lines(result: Result) -> Iterator[str]:
    if result.approval:
        yield f"Awaiting approval: {result.answer}."
        yield f"Decide with `skillway approvals approve {result.approval}`, or `refuse`."
    elif result.needs:
        given = " ".join(f"--input {name}=…" for name in result.needs)
        yield f"To go on, give {' and '.join(result.needs)}: skillway ask --case {result.case} {given} 'Here it is'"
    elif result.path == "handover":
        yield f"Handed to a person: {result.answer}"
    elif result.path == "chat":
        yield str(result.answer)
    else:
        by = f"Highway, with {result.skill}" if result.path == "highway" else "ATV"
        yield f"{cell(result.conclusion, 300) or 'Answered'}  ({by}; confidence {result.confidence:.2f})"
        yield from (f"Also: {cell(conclusion, 300)}" for conclusion in result.also)
        yield from filter(None, (result.answer, result.remedy and f"Usual remedy: {result.remedy}"))
    yield from ["Evidence:", *(f"  {line}" for line in result.evidence)] if result.evidence else ()
    yield from ["Calls:"] if result.steps else ()
    for step in result.steps:
        shown = (
            f"failed: {step['error']}"
            if "error" in step
            else cell(step["output"], 160)
            if result.path == "handover"
            else ""
        )
        yield f"  {Call(step['tool'], step['args'])}{shown and f' -> {shown}'}"
    if result.path == "highway" and result.similar:
        yield f"Past cases of this branch: {', '.join(past['case'] for past in result.similar)}"
    elif result.similar:
        yield "Similar solved cases:"
        yield from (
            f"  {past['case']}: {cell(past['question'], 60)} -> {cell(past['conclusion'], 100)}"
            for past in result.similar
        )
    yield f"Case {result.case}"
