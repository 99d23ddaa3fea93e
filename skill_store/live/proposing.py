"""From a finding to the fix that is proposed for it, or the reason why none is."""

from datetime import datetime

from skill_store.live.account import diagnosis_of
from skill_store.live.fixes import FixReport
from skill_store.live.plan import Item
from skill_store.live.run import LiveRun
from skill_store.storage.trust import FixId, FixLedger
from skill_store.story.dispatch import Found
from skill_store.story.expressions import Unknown, fill, variables
from skill_store.story.language import CallStep, EachOf, Pick, Steps, Value, uses
from skill_store.story.record import Record
from skill_store.story.render.words import condition
from skill_store.story.views import as_json
from skill_store.tools.calls import Call
from skill_store.tools.guard import Refused

NO_FIX = "no fix is known"


def record_in_words(record: Record, live: tuple[int, int]) -> str:
    """`live` is how often it has worked and failed when Skillway made it."""
    worked, failed = (record.fix.worked, record.fix.failed) if record.fix else (0, 0)
    said = [f"worked in {worked} of {worked + failed} unseen cases"] if worked + failed else []
    said += [f"worked {live[0]} of {sum(live)} times live"] if sum(live) else []
    return (", and ".join(said) or "none yet") + "; its diagnosis is unproved, on probation" * record.probation


def item_for(found: Found, live: LiveRun, ticket_goal: str | None, asked_at: datetime) -> Item:
    """It is `proposed` if it has a fix that could be made and checked. This makes no call."""
    finding, diagnosis = found.finding, diagnosis_of(found)
    ending, branch = finding.branch.conclude, finding.branch
    report = FixReport(finding.conclusion, "not made", NO_FIX, diagnosis.evidence)
    item = Item(report, diagnosis, branch.key)
    if ending.needs_person:
        report.state, report.why = "needs a person", ending.needs_person
    if not (fix := ending.fix):
        return item
    if found.record.fix and found.record.fix.withdrawn:
        report.why = "its fix was withdrawn"
        return item
    try:
        if finding.no_fix:
            raise Unknown(finding.no_fix)
        # The call that was approved must not change as time passes.
        scope = finding.scope | {"time": asked_at}
        calls = [Call(write.tool, fill(write.args, scope, words_only=True)) for write in fix.writes]
    except (Unknown, KeyError) as unknown:
        report.why = f"an argument of its fix is unknown: {unknown}"
        return item
    report.calls = [{"tool": call.tool, "args": live.guard.typed(call)} for call in calls]
    if not (goal := fix.goal or ticket_goal):
        report.why = "the skill has no goal to check it by"
        return item
    story = found.skill.story
    reads = _reads_of(goal, branch.in_scope if fix.goal else (*story.trigger, *story.steps))
    if why := _refusal(live, calls, reads):
        report.why = why
        return item
    tally = FixLedger(live.trace.workspace).tally(FixId(found.skill.name, found.skill.digest, branch.key))
    report.state, report.why, report.record = "proposed", "", record_in_words(found.record, tally)
    report.check = f"{' and '.join(_as_read(step, found) for step in reads)} must then show that {condition(goal)}"
    item.own_goal = bool(fix.goal)
    picked = (step.name for step in branch.in_scope if isinstance(step, Pick | EachOf))
    item.rows = {name: as_json(finding.scope[name]) for name in picked if name in finding.scope}
    return item


def _reads_of(goal: str, steps: Steps) -> list[CallStep]:
    names = set(variables(goal))
    for step in reversed(steps):
        if isinstance(step, Value) and step.name in names:
            names.update(uses(step))
    return [step for step in steps if isinstance(step, CallStep) and step.name in names]


def _as_read(step: CallStep, found: Found) -> str:
    try:
        return str(Call(step.tool, fill(step.args, found.finding.scope)))
    except Unknown, KeyError:
        return step.tool


def _refusal(live: LiveRun, writes: list[Call], goal_reads: list[CallStep]) -> str | None:
    """Why the guard would stop the fix, or the look at its goal."""
    try:
        for call in writes:
            live.guard.check(live.trace.redactor.for_tool(call, from_environment=True))
    except Refused as refusal:
        return str(live.trace.redactor.redact(str(refusal)))
    permitted = {action.tool for action in live.guard.permitted()}
    lacking = (step.tool for step in goal_reads if step.tool not in permitted)
    return next((f"its goal could not be checked, as {tool} is not available" for tool in lacking), None)
