"""Why a cause's branch gives no answer, though a draft or a skill has one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import ceil, log

from evolve.explain.traces import RECORD_IT
from evolve.report import DraftReport, Example, Obstacle
from evolve.upkeep import WRONG_COSTS
from replay.agreement import is_true
from replay.gate.verdict import LUCK, Count
from replay.recorded import Recording
from skill_store.cases.model import Conclusion
from skill_store.catalog.version import GateReport
from skill_store.settings import Settings
from skill_store.story.dispatch import Dispatcher
from skill_store.story.language import Branch
from skill_store.story.record import Record, confidence
from skill_store.story.skill import Skill
from skill_store.tools.actions import Actions

COMMONEST = 0.7
"""A cause with this share of the cases is better helped by cases of other causes than by more of its own."""
MEND_VERDICTS = "If those verdicts are slips, correct them with `skillway label`."


def cases_text(count: int, kind: str = "") -> str:
    return " ".join(filter(None, [str(count), kind, "case" if count == 1 else "cases"]))


def branches_for(cause: str, skill: Skill) -> list[Branch]:
    return [branch for branch in skill.story.branches.values() if branch.cause == cause]


def _contradiction(case: str, said: Conclusion | None, expert: Conclusion | None) -> Example:
    rule, verdict = (", ".join(map(str, (each or {}).values())) for each in (said, expert))
    return Example.of(case, f"the rule says {rule}; the verdict, {verdict}")


def low_confidence(record: Record, every: Iterable[Record], settings: Settings) -> Obstacle:
    """A lower setting lets other branches answer too, so it is advised only if, together, they have gained by it."""
    bar = settings.highway.min_confidence
    more = next((n for n in range(1, 1000) if confidence(record.agree + n, record.disagree) >= bar), None)
    freed = [each for each in every if each.confidence >= record.confidence and not each.answers(bar)]
    right, wrong = sum(each.agree for each in freed), sum(each.disagree for each in freed)
    fix = f"It needs about {cases_text(more, 'more agreeing')}." if more else "No number of cases will reach that."
    if right > WRONG_COSTS * wrong:
        fix += (
            f" Or set highway.min_confidence to {int(record.confidence * 100) / 100}: "
            f"the branches that would then answer have had {right} right and {wrong} wrong."
        )
    why = f"its confidence is {record.confidence:.2f} ({record.counts}), and highway.min_confidence is {bar}"
    return Obstacle.of("low confidence", why, fix)


@dataclass(frozen=True)
class Drafted:
    """A learned draft, and what came of it tonight."""

    skill: Skill
    """As it was learned, with its unproved branches."""
    gate: GateReport
    report: DraftReport
    cases: int
    """Those of its symptom."""

    def proves(self, cause: str) -> bool:
        return any(branch.key not in self.gate.why_unproved for branch in branches_for(cause, self.skill))

    def not_merged(self, actions: Actions) -> Obstacle:
        """For a cause whose own branch is proved."""
        name, gate = self.skill.name, self.gate
        if self.report.result == "skipped":
            why = f"its branch is proved, but {name} was not merged: {self.report.why}"
            return Obstacle.of(
                "a person's decision", why, f"See who decided, and why: `skillway skills history {name}`."
            )
        if gate.verdict == "fail":
            wrong = [*gate.counterexamples, *gate.regressions]
            return Obstacle.of(
                "draft failed",
                f"its branch is proved, but the draft of {name} as a whole failed: {'; '.join(gate.reasons)}",
                f"{MEND_VERDICTS} If not, later nights learn from them, and gate on newer cases.",
                [_contradiction(each.case, each.said, each.expert) for each in wrong],
            )
        if tools := sorted({c.tool for c in self.skill.story.sample_calls if actions.unconfirmed(c.tool, c.args)}):
            return Obstacle.of(
                "unconfirmed tool",
                f"its branch is proved, but nobody has said which calls to {' and '.join(tools)} only read",
                "Look over `skillway tools templates`, then run `skillway tools confirm --proposed`.",
            )
        if gate.verdict == "wait":
            why = f"its branch is proved, but the draft of {name} waits: {'; '.join(gate.reasons)}"
            if gate.missing:
                fix = f"Record the calls to {' and '.join(gate.missing)} in new cases. A live agent does so by itself."
                return Obstacle.of("check not recorded", why, fix)
            return Obstacle.of("too few cases", why, "Import or label more cases of any cause that it concludes.")
        if self.report.result == "held":
            fix = f"Read `skillway skills diff {name}`, then run `skillway skills approve {name}`."
            return Obstacle.of("awaits approval", f"its branch is proved, and {name} awaits a person's approval", fix)
        return Obstacle.of(
            "no better",
            f"its branch is proved, but the new draft of {name} loses as many past cases as it gains",
            f"Add the branch to the working copy of {name} by hand, and run `skillway gate` on that.",
        )

    def count(self, cause: str) -> Count:
        """Of its best branch, on unseen cases."""
        return max(Count(*self.gate.branches.get(each.key, (0, 0))[:2]) for each in branches_for(cause, self.skill))

    def _reasons(self, cause: str) -> str:
        return "; ".join(dict.fromkeys(self.gate.why_unproved[each.key] for each in branches_for(cause, self.skill)))

    def contradicted(self, cause: str, suspects: Sequence[Recording], own: int, threshold: float) -> Obstacle | None:
        """`suspects` are the cases that its rule may have wrong."""
        alone = Dispatcher([replace(self.skill, records=None)])
        wrong = {
            case: finding.conclusion
            for case in suspects
            for attempt in case.replay(alone).attempts.values()
            for finding in attempt.findings
            if finding.conclusion["cause"] == cause and not is_true(finding.conclusion, case.truths)
        }
        count = self.count(cause)
        if not wrong or (Count(own, len(wrong)).above(threshold) and not count.disagree):
            return None
        others = sorted({case.truths[0]["cause"] for case in wrong} - {cause})
        return Obstacle.of(
            "disagreeing cases",
            f"its rule also fits {cases_text(len(wrong))} closed as {' or '.join(others)}"
            if others
            else f"its rule finds the cause, but blames the wrong thing in {cases_text(len(wrong))}",
            f"{MEND_VERDICTS} If not, record the look that tells {'those causes apart' if others else 'which it is'}.",
            [_contradiction(case.id, said, case.truth) for case, said in wrong.items()],
        )

    def unchecked(self, cause: str, own: Sequence[Recording]) -> Obstacle | None:
        alone = Dispatcher([replace(self.skill, records=None)])
        missing = {
            case.id: look.missing
            for case in own
            for attempt in case.replay(alone).attempts.values()
            if all(finding.conclusion["cause"] != cause for finding in attempt.findings)
            for look in attempt.looks
            if look.missing and look.branch.cause == cause
        }
        if len(missing) < len(own) / 2:
            return None
        return Obstacle.of(
            "check not recorded",
            f"its rule needs a call to {next(iter(missing.values())).tool} that {len(missing)} of its cases did not "
            "make, or made in another form, so they cannot prove it",
            RECORD_IT,
            [Example.of(case, f"lacks {call}") for case, call in missing.items()],
        )

    def unproved(self, cause: str, own: int) -> Obstacle:
        """For a branch that no case contradicts, and whose calls were recorded."""
        count, reasons, share = self.count(cause), self._reasons(cause), own / self.cases
        if count.agree and not count.disagree and "chance" not in reasons:
            why = f"its rule is right on past cases, but may be so by accident: {reasons}"
            return Obstacle.of(
                "fragile rule", why, "Record a look that confirms this cause, and that is normal otherwise."
            )
        if share >= COMMONEST:
            return Obstacle.of(
                "no contrast",
                f"{own} of the {self.cases} cases like it have this cause, so a guess would do as well as its rule",
                "Import cases that were looked into in the same way and had another cause, or were false alarms.",
            )
        needed = max(1, ceil(log(LUCK) / log(share)) - count.agree)
        return Obstacle.of(
            "too few cases",
            f"its rule is right on {cases_text(count.agree, 'unseen')}, which could still be luck"
            if count.agree and not count.disagree
            else "a rule was learned, but it changes with the cases that it is learned from, so none can prove it",
            f"Import or label at least {cases_text(needed, 'more')} of it.",
        )
