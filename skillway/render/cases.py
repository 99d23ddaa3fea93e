"""A stored case, and a replay of one, line by line."""

import json
from collections.abc import Iterator
from typing import Any

from replay.agreement import outcome
from replay.notes import plain_notes
from skill_store.cases.model import Case, Step
from skill_store.cases.provenance import origins
from skill_store.live.account import why_handed_over
from skill_store.story.dispatch import Answer
from skill_store.story.evidence import evidence
from skill_store.story.language import AnyOf, Assert, CallStep, EachOf, If, NoneOf, Pick, Value
from skill_store.story.render.words import sentence
from skill_store.tools.calls import Call
from skillway.cli.common import cell


def _output(value: Any, full: bool) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1 if full else None)
    return text.replace("\n", "\n         ") if full else cell(text, 140)


def _step_lines(number: int, step: Step, full: bool) -> Iterator[str]:
    lines = [
        f"{label}: {_output(text, full)}" for label, text in (("user", step.user), ("thought", step.thought)) if text
    ]
    notes = {"approval": step.approval, "note": (step.model_extra or {}).get("note")}
    lines += [f"{name}: {_output(note, full)}" for name, note in notes.items() if note]
    if step.error and not step.tool:
        lines.append(f"error: {step.error}")
    if step.tool:
        result = (
            f"error: {step.error}"
            if step.error
            else _output(step.output, full)
            if step.answered
            else "(no output was recorded)"
        )
        lines += [str(Call(step.tool, step.args)), f"  -> {result}"]
    for n, line in enumerate(lines):
        yield f"  {'' if n else number:>2}  {line}"


def case_lines(case: Case, full: bool = False) -> Iterator[str]:
    yield f"Case {case.id}, raised {cell(case.time)} UTC"
    yield f"Question: {case.question}"
    if case.inputs:
        yield f"Inputs:   {cell(case.inputs, 300)}"
    yield f"Expert:   {cell(case.expert or case.truth, 300) or 'no conclusion yet'}"
    yield from (f"   also:  {cell(conclusion, 300)}" for conclusion in case.truths[1:] or case.also)
    for run in case.runs:
        facts = (
            run.status,
            run.path,
            run.skill and f"{run.skill}@{run.version}",
            run.sent_by and f"sent by {run.sent_by}",
            run.verdict,
            run.rating and f"rated {run.rating}",
        )
        yield f"\nRun {run.id}: {', '.join(str(fact) for fact in facts if fact)}"
        traced = [origin for origin in origins(case, run) if origin.source]
        for number, step in enumerate(run.steps, 1):
            yield from _step_lines(number, step, full)
            if sources := dict.fromkeys(
                f"{origin.argument} from {origin.source}" for origin in traced if origin.step == number
            ):
                yield f"        ({'; '.join(sources)})"
        yield from (
            f"      {label}: {cell(said, 400)}"
            for label, said in (("concluded", run.conclusion), ("answered", run.answer))
            if said
        )
    if case.recorded:
        yield f"\n{len(case.recorded)} more calls are recorded."
    for verdict in case.verdicts:
        yield (
            f"Verdict ({verdict.kind}) from {verdict.author or verdict.source}, "
            f"{cell(verdict.time or case.time)}: {cell(verdict.value, 200)}"
        )


def replay_lines(case: Case, answer: Answer) -> Iterator[str]:
    yield f"Case {case.id}: {case.question}"
    yield "\nCalls:"
    yield from (f"  {number}. {call}" for number, call in enumerate(answer.calls, 1))
    for name, attempt in answer.attempts.items():
        if attempt.end in ("not mine", "unchecked"):
            yield f"\n{name}: {attempt.end} ({attempt.reason})"
            continue
        yield f"\n{name}:"
        passed = 0
        for step, result in attempt.trail:
            if isinstance(step, If) and not result:
                passed += 1
            elif isinstance(step, If | Assert | NoneOf | AnyOf | Pick):
                yield f"  {'yes' if result else 'no ':3}  {sentence(step)}"
            elif isinstance(step, Value | EachOf):
                yield f"       {step.name} = {cell(result)}"
            else:
                yield f"       {step.name} = {result}" if isinstance(step, CallStep) else f"       {sentence(step)}"
        if passed:
            yield f"       ({passed} other conditions did not hold)"
        if lines := evidence(attempt):
            yield "  Evidence:"
            yield from (f"    {line}" for line in lines)
    yield from (f"  {note}" for note in plain_notes(answer))
    for place, (skill, finding, record) in enumerate(answer.kept):
        trust = "" if skill.records is None else f" (confidence {record.confidence:.2f}: {record.counts})"
        trust = f" (unproved, on probation: {record.counts})" if record.probation else trust
        yield ("   also: " if place else "\nHighway: ") + cell(finding.conclusion, 300) + trust
    if not answer.kept:
        yield f"\nHighway: hands over: {why_handed_over(answer)}"
    yield f"Expert:  {cell(case.truth or case.expert, 300) or 'no conclusion yet'}"
    yield from (f"   also: {cell(conclusion, 300)}" for conclusion in case.truths[1:] or case.also)
    yield f"Outcome: {outcome(answer, case.truths)}"
