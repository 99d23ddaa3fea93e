"""One night on one catalog: check what is active, then split, prune, generalize, induce, draft, gate and merge."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from evolve.draft.drafts import Draft, draft
from evolve.generalize.reads import generalize
from evolve.induce.rules import induce
from evolve.merge import Merger
from evolve.prune import prune
from evolve.report import NightReport
from evolve.split import WINDOW, split
from evolve.symptoms import Symptom, find_symptoms
from evolve.upkeep import check_active
from skill_store.text.times import stamp

Progress = Callable[[str], None]


def learn(task: tuple[str, Symptom, dict[str, int]]) -> list[Draft]:
    """One symptom's drafts, from its name, its lessons and each case's turn. It may run on another core or machine."""
    name, symptom, turn_of = task
    teaching = {
        turn: [lesson for lesson in symptom.lessons if turn_of[lesson.recording.id] != turn]
        for turn in sorted({WINDOW, *turn_of.values()})
    }
    survey = generalize(symptom, set(teaching[WINDOW]))
    return draft(name, symptom, survey, induce(survey, teaching))


def night(merger: Merger, edits: Sequence[Path] = (), progress: Progress = lambda _: None) -> NightReport:
    catalog, cases, window, workers = merger.catalog, merger.cases, merger.window, merger.workers
    report = NightReport(as_of=stamp(window.end))
    report.checks, report.advice = check_active(catalog, cases, window, merger.settings, merger.actions, workers)
    report.drafts += map(merger.gate_edit, edits)

    turns = split(cases, window)
    symptoms = find_symptoms([prune(case) for case in turns.teaching])
    names, turn_of = merger.names_for(symptoms), {case.id: turn for case, turn in turns.turn_of.items()}
    for name, symptom in zip(names, symptoms, strict=True):
        progress(f"Learning {name} from {len(symptom.lessons)} cases")
    learned = workers.map(learn, [(name, symptom, turn_of) for name, symptom in zip(names, symptoms, strict=True)])
    for symptom, drafts in zip(symptoms, learned, strict=True):
        for each in drafts:
            progress(f"Gating {each.skill.name}")
            report.drafts.append(merger.merge(*merger.gate(each, symptom, turns), turns))

    catalog.retire_drafts({each.name for each in report.drafts if each.result in ("waiting", "held", "failed")})
    report.gate_cases = len(turns.held_out(WINDOW))
    report.learning_cases = sum(turns.turn_of[case] != WINDOW for case in turns.teaching)
    report.merged = list(dict.fromkeys(each.name for each in report.drafts if each.result == "merged"))
    causes, covered = Counter(case.truths[0]["cause"] for case in cases), catalog.covered_causes()
    report.uncovered = {
        cause: count
        for cause, count in sorted(causes.items(), key=lambda item: (-item[1], item[0]))
        if cause not in covered
    }
    return report
