"""The gate: the replay that a draft must pass to enter the catalog. `decide` is the whole acceptance rule."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from itertools import islice

from replay.agreement import Ending, Tally, confidence, counted, ending, interval, outcome
from replay.recorded import Recording, on_each
from skill_store.cases.model import digest
from skill_store.catalog.remedies import general_remedy
from skill_store.catalog.version import Counterexample, GateReport
from skill_store.concurrency.workers import ALONE, Workers
from skill_store.settings import GateSettings
from skill_store.story.dispatch import Dispatcher
from skill_store.story.language import Conclude, HandOver, Step, rewrite
from skill_store.story.skill import Record, Skill, with_story

CHECKABLE = Fraction(4, 5)
EXAMPLES = 3
LATEST_REMEDIES = 100
Scored = tuple[Recording, Ending]


@dataclass
class Trial:
    """What replay found."""

    cases: int = 0
    fitting: int = 0
    unchecked: int = 0
    total: Tally = field(default_factory=Counter)
    window: Tally = field(default_factory=Counter)
    scored: list[Scored] = field(default_factory=list)
    regressions: list[Counterexample] = field(default_factory=list)
    missing: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Gated:
    skill: Skill
    """What would merge: the draft, with its unproved branches handing over."""
    parent: str | None
    """The version that was active, which it may replace."""
    report: GateReport
    spent: dict[str, str]
    """The cases whose outcome prompted a change to it, or will prompt its repair."""


def above(agree: float, total: float, threshold: float) -> bool:
    return Fraction(agree) > Fraction(str(threshold)) * Fraction(total)


def decide(trial: Trial, settings: GateSettings) -> tuple[str, list[str]]:
    bar, agree, total = f"{settings.threshold:.0%}", trial.total["agree"], counted(trial.total)
    failures: list[str] = []
    waits: list[str] = []
    for tally, which in ((trial.total, "unseen cases"), (trial.window, "cases in the window")):
        right, judged = tally["agree"], counted(tally) - tally["unrecorded"]
        if judged and not above(right, judged, settings.threshold):
            failures.append(
                f"it agrees on {right} of {judged} {which} ({right / judged:.0%}), and needs more than {bar}"
            )
            break
        if counted(tally) and not above(right, counted(tally), settings.threshold) and not waits:
            waits.append(f"{tally['unrecorded']} of {counted(tally)} {which} lack a recording of a call that it makes")
    if broken := sum(example.outcome != "unrecorded" for example in trial.regressions):
        failures.append(f"{broken} cases that the catalog has right would be wrong or handed over")
    elif trial.regressions:
        waits.append(
            f"{len(trial.regressions)} cases that the catalog has right lack a recording of a call that it makes"
        )
    if trial.fitting - trial.unchecked < CHECKABLE * trial.fitting:
        checked = trial.fitting - trial.unchecked
        waits.append(
            f"its trigger can be checked on {checked} of {trial.fitting} cases, and needs {float(CHECKABLE):.0%}"
        )
    if (answered := agree + trial.total["disagree"]) < settings.minimum:
        waits.append(f"it answers {answered} unseen cases, and needs {settings.minimum}")
    elif settings.require_lower_bound and (low := interval(agree, total)[0]) <= settings.threshold:
        waits.append(f"its interval starts at {low:.0%}, and needs more cases to clear {bar}")
    if failures or waits:
        return ("fail", failures) if failures else ("wait", waits)
    return "pass", [f"it agrees on {agree} of {total} unseen cases ({agree / total:.0%})"]


def unseen(cases: Iterable[Recording], shaping: Mapping[str, str]) -> list[Recording]:
    """Without the cases that shaped a draft, their copies, and copies of each other."""
    shaped = set(shaping.values())
    kept: dict[tuple[str, str], Recording] = {}
    for each in cases:
        if each.truth and each.id not in shaping and each.fingerprint not in shaped:
            kept.setdefault((each.fingerprint, digest(each.truth)), each)
    return list(kept.values())


def _tried(
    name: str, changed: Dispatcher, catalog: Dispatcher, each: Recording
) -> tuple[Ending | None, Counterexample | None]:
    """How the draft ends, and the regression if there is one."""
    answer = each.replay(changed)
    result = outcome(answer, each.truth)
    worse = result != "agree" and outcome(each.replay(catalog), each.truth) == "agree"
    regression = _example(each, result, answer.conclusion, answer.reason) if worse else None
    return ending(answer.attempts.get(name), each.truth), regression


def try_out(
    draft: Skill, catalog: Dispatcher, cases: Sequence[Recording], older: set[str], minimum: int, workers: Workers
) -> Trial:
    """Replay through the real dispatcher. An older case counts only while its skill or branch is short of cases."""
    trial, proved = Trial(), set[str]()
    tried = on_each(workers, partial(_tried, draft.name, catalog.including(draft), catalog), cases)
    for each, (ended, regression) in zip(cases, tried, strict=True):
        if regression:
            trial.regressions.append(regression)
        in_window, fills_branch = each.id not in older, ended and ended.branch and ended.branch not in proved
        if not (in_window or fills_branch or trial.total["agree"] + trial.total["disagree"] < minimum):
            continue
        trial.cases += 1
        if not ended:
            continue
        trial.fitting += 1
        trial.unchecked += ended.end == "unchecked"
        trial.total[ended.outcome] += 1
        trial.window[ended.outcome] += in_window
        trial.scored.append((each, ended))
        if ended.branch:
            proved.add(ended.branch)
        if ended.missing and ended.end in ("unrecorded", "unchecked"):
            trial.missing[ended.missing] += 1
    return trial


def _example(each: Recording, result: str, said: dict[str, object] | None, reason: str) -> Counterexample:
    return Counterexample(case=each.id, outcome=result, said=said, expert=each.truth, reason=reason)


def branch_records(scored: Iterable[Scored], doubts: Mapping[str, float] | None = None) -> dict[str, Record]:
    """Each branch's record. `doubts` adds to a branch's disagreements, as poor ratings do."""
    right: dict[str, list[Recording]] = defaultdict(list)
    wrong: Counter[str] = Counter()
    for each, ended in scored:
        if ended.branch and ended.outcome == "agree":
            right[ended.branch].append(each)
        elif ended.branch and ended.outcome == "disagree":
            wrong[ended.branch] += 1
    agreed = sum(map(len, right.values()))
    records = {}
    for key in sorted({*right, *wrong}):
        cases = sorted(right[key], key=lambda each: (each.question.time, each.id), reverse=True)
        given = (general_remedy(each.remedy, each.truth or {}) for each in cases if each.remedy)
        remedies = Counter(islice(given, LATEST_REMEDIES))
        records[key] = Record(
            agree=len(cases),
            disagree=wrong[key],
            confidence=confidence(
                len(cases), wrong[key] + (doubts or {}).get(key, 0), agreed / (agreed + wrong.total())
            ),
            cases=tuple(each.id for each in cases[:EXAMPLES]),
            remedy=max(remedies, key=remedies.__getitem__, default=None),
        )
    return records


def gate(
    draft: Skill,
    catalog: Dispatcher,
    window: Sequence[Recording],
    settings: GateSettings,
    older: Sequence[Recording] = (),
    shaping: Mapping[str, str] | None = None,
    learned: bool = False,
    workers: Workers = ALONE,
) -> Gated:
    """Judge a draft. `older` cases, latest first, fill the counts that the window cannot.

    In a `learned` draft an unproved branch is rewritten to hand over, and one kept from the active version keeps
    its record. A person's text is left as it is, and such a branch gets no confidence.
    """
    cases, older_ids = unseen([*window, *older], shaping or {}), {each.id for each in older}
    first = trial = try_out(replace(draft, records=None), catalog, cases, older_ids, settings.minimum, workers)
    verdict, reasons = decide(first, settings)
    parent = catalog.skills.get(draft.name)
    known = ((parent.records or {}) if learned and parent else {}) | branch_records(first.scored)
    floor = max(catalog.min_confidence, 1e-9)
    branches = draft.story.branches
    records = {b.key: known[b.key] for b in branches.values() if b.key in known and known[b.key].confidence >= floor}
    unproved = [branch for branch in branches.values() if branch.key not in records]
    skill = replace(draft, records=records)
    mistakes = [(each, ended) for each, ended in first.scored if ended.outcome in ("disagree", "error")]
    spent = [each for each, ended in first.scored if learned and verdict == "fail" and ended.outcome != "declined"]
    if verdict == "fail":
        shown = {example.case for example in first.regressions}
        spent += [each for each in cases if each.id in shown]
        spent += [each for each, _ in mistakes]
    elif verdict == "pass" and unproved:
        # The draft has passed with these branches' mistakes counted. What is left must pass by itself too.
        spent = [each for each, ended in first.scored if ended.branch and ended.branch not in records]

        def proved_only(step: Step) -> Step:
            if isinstance(step, Conclude) and branches[id(step)].key not in records:
                return HandOver(f"perhaps {step.fields['cause']}, which unseen cases have not proved")
            return step

        narrowed = with_story(draft, replace(draft.story, steps=rewrite(draft.story.steps, proved_only)))
        trial = try_out(narrowed, catalog, cases, older_ids, settings.minimum, workers)
        if (second := decide(trial, settings))[0] != "pass":
            verdict, reasons = second
        elif learned:
            skill = replace(narrowed, records=records)
    agree, total = first.total["agree"], counted(first.total)
    report = GateReport.model_validate(
        {
            "verdict": verdict,
            "reasons": reasons,
            "cases": first.cases,
            "outcomes": {name: count for name, count in first.total.items() if count},
            "agreement": agree / total if total else None,
            "interval": interval(agree, total),
            "unchecked": first.unchecked,
            "from_older": total - counted(first.window),
            "set_aside": len(window) + len(older) - len(cases),
            "counterexamples": [_example(each, e.outcome, e.conclusion, e.reason) for each, e in mistakes],
            "regressions": trial.regressions,
            "missing": first.missing,
            "branches": {
                key: (each.agree, each.disagree, each.cases) for key, each in branch_records(first.scored).items()
            },
            "unproved": sorted({branch.conclude.fields["cause"] for branch in unproved}),
        }
    )
    return Gated(skill, parent.digest if parent else None, report, {each.id: each.fingerprint for each in spent})
