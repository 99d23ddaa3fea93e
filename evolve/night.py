"""One night on one catalog: check what is active, then split, prune, generalize, induce, draft, gate and merge.

It ends by saying what stops each cause that still has no working branch.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from evolve.draft.choose import choose_rules
from evolve.draft.drafts import Draft, draft
from evolve.explain.branches import Drafted
from evolve.explain.causes import Inquest
from evolve.explain.notes import ReadsMade, misfits, reads_made
from evolve.fixes.merge import learn_repairs
from evolve.fixes.of_causes import fixes_of_causes
from evolve.fixes.upkeep import check_repairs
from evolve.generalize.reads import generalize
from evolve.induce.rules import induce
from evolve.merge import Merger
from evolve.prune import prune
from evolve.report import NightReport
from evolve.split import WINDOW, split
from evolve.symptoms import Symptom, find_symptoms
from evolve.upkeep import check_active
from replay.moments import judged_runs
from skill_store.text.times import stamp

Progress = Callable[[str], None]


class Learned(NamedTuple):
    drafts: list[Draft]
    made: ReadsMade
    misfits: dict[str, set[str]]


def learn(task: tuple[str, Symptom, dict[str, int]]) -> Learned:
    """From one symptom's name, its lessons and each case's turn. It may run on another core or machine."""
    name, symptom, turn_of = task
    teaching = {
        turn: [lesson for lesson in symptom.lessons if turn_of[lesson.recording.id] != turn]
        for turn in sorted({WINDOW, *turn_of.values()})
    }
    survey = generalize(symptom, set(teaching[WINDOW]))
    made = reads_made(survey)
    rules = induce(survey, teaching)
    fixes = fixes_of_causes(survey, choose_rules(rules), teaching)
    return Learned(draft(name, symptom, survey, rules, fixes), made, misfits(rules.values()))


def night(merger: Merger, edits: Sequence[Path] = (), progress: Progress = lambda _: None) -> NightReport:
    catalog, cases, window, workers = merger.catalog, merger.cases, merger.window, merger.workers
    report = NightReport(as_of=stamp(window.end))
    report.checks, report.advice = check_active(catalog, cases, window, merger.settings, merger.actions, workers)
    runs = judged_runs(merger.judged)
    report.checks += check_repairs(catalog, runs, merger.settings.gate)
    report.drafts += map(merger.gate_edit, edits)

    turns = split(cases, window)
    lessons = [prune(case) for case in turns.teaching]
    symptoms, inquest = find_symptoms(lessons), Inquest(catalog, merger.settings, cases, lessons)
    names, turn_of = merger.names_for(symptoms), {case.id: turn for case, turn in turns.turn_of.items()}
    for name, symptom in zip(names, symptoms, strict=True):
        progress(f"Learning {name} from {len(symptom.lessons)} cases")
    learned = workers.map(learn, [(name, symptom, turn_of) for name, symptom in zip(names, symptoms, strict=True)])
    for symptom, (drafts, made, wrong) in zip(symptoms, learned, strict=True):
        inquest.note(made, wrong)
        for each in drafts:
            progress(f"Gating {each.skill.name}")
            chosen, gated = merger.gate(each, symptom, turns)
            report.drafts.append(merger.merge(chosen, gated, turns))
            inquest.drafts.append(Drafted(chosen.skill, gated.report, report.drafts[-1], len(symptom.lessons)))
    learn_repairs(merger, runs, report, progress)
    report.drafts += list(merger.proposed_names(report.drafts))

    catalog.retire_drafts({each.name for each in report.drafts if each.result in ("waiting", "held", "failed")})
    report.gate_cases = len(turns.held_out(WINDOW)) + sum(map(window.holds, merger.judged))
    report.learning_cases = sum(turns.turn_of[case] != WINDOW for case in turns.teaching) + len(merger.judged)
    report.merged = list(dict.fromkeys(each.name for each in report.drafts if each.result == "merged"))
    report.stopped = inquest.stopped()
    report.uncovered = {each.cause: each.cases for each in report.stopped}
    return report
