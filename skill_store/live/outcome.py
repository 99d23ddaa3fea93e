"""How a repair stands, as the asker's Result."""

from dataclasses import replace

from skill_store.live.account import caveat
from skill_store.live.fixes import done_and_left
from skill_store.live.plan import Plan
from skill_store.live.result import Result


def diagnosed(plan: Plan) -> Result:
    """All that the repair has found, over its rounds."""
    findings = [item.diagnosis for item in plan.items]
    first = findings[0]
    return Result(
        "highway",
        conclusion=first.conclusion,
        also=[each.conclusion for each in findings[1:]],
        confidence=first.confidence,
        agree=first.agree,
        disagree=first.disagree,
        findings=findings,
        evidence=list(dict.fromkeys(line for each in findings for line in each.evidence)),
        remedy=first.remedy,
        answer=caveat(findings),
        probation=any(each.probation for each in findings),
        skill=plan.skill,
        version=plan.version,
    )


def ended(result: Result, plan: Plan, obstacle: str | None, has_goal: bool) -> Result:
    """With no obstacle, each goal has been read and holds."""
    fixes = [item.report for item in plan.items]
    if obstacle:
        answer = f"{obstacle}. {done_and_left(fixes)}"
        return replace(result, path="handover", status="handed over", answer=answer, fixes=fixes, resolved=False)
    if not has_goal:
        return replace(result, fixes=fixes)
    answer = "\n".join(filter(None, [f"The goal holds. {done_and_left(fixes)}", result.answer]))
    return replace(result, answer=answer, fixes=fixes, resolved=True)
