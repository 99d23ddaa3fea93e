"""Names, in the team's words: of a Story's steps, and of the skill, so that another agent can choose it."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from evolve.generalize.subjects import Subject
from evolve.generalize.survey import Survey
from evolve.induce.rule import Rule
from evolve.symptoms import Symptom
from skill_store.story.expressions import sample
from skill_store.story.language import EachOf, If, Named, Read, Step, Steps, renamed, variable_for
from skill_store.story.views import text_of
from skill_store.text.words import STOP_WORDS, TOKEN, looks_like_id, words

MAX_LISTED = 600
"""Characters of the description that may go to the list of causes."""
USUAL_WORDING = 3
"""A question is quoted only if this many were worded so. One person's words could be anything."""


def _call_words(step: Step) -> list[str]:
    said = words(text_of(sample(step.args))) if isinstance(step, Read) else ()
    return [word for word in said if len(word) > 3 and word not in STOP_WORDS]


def _named(steps: Steps, labels: dict[str, str], names: dict[str, str], survey: Survey) -> Steps:
    """Each step gets its label. Two that share one are told apart by a word that only one call has."""
    names = dict(names)
    result: list[Step] = []
    for step in steps:
        if isinstance(step, Named):
            frame = next((frame for frame in survey.listings if frame.row == step.name), None)
            label = variable_for(frame.label if frame else labels.get(step.name, step.name))
            alike = [
                other
                for other in steps
                if other is not step and isinstance(other, Read) and labels.get(other.name) == label
            ]
            theirs = {word for other in alike for word in _call_words(other)}
            own = [f"{label}_{word}" for word in _call_words(step) if alike and word not in theirs]
            options = (*own[-1:], label, *(f"{label.rstrip('_')}_{n}" for n in range(2, len(names) + 3)))
            name = next(option for option in options if option not in names.values())
            if frame and isinstance(step, EachOf):
                inner = _named(
                    step.then, {read.name: read.label for read in frame.reads}, names | {step.name: name}, survey
                )
                result.append(replace(renamed(step, names | {step.name: name}), then=inner))
                continue
            names[step.name] = name
        step = renamed(step, names)
        result.append(replace(step, then=_named(step.then, {}, names, survey)) if isinstance(step, If) else step)
    return tuple(result)


def with_plain_names(steps: Steps, survey: Survey) -> Steps:
    """The survey numbers its reads among all that people made. A Story has only a few of them."""
    given = {subject.name: subject.name for subject in survey.subjects}
    return _named(steps, {read.name: read.label for read in survey.whole.reads}, given, survey)


def _noun(symptom: Symptom) -> str:
    """What its questions are about: a service, an order."""
    names = [subject.name for subject in symptom.subjects if subject.name != "subject"]
    first = names[0] if names else next(iter(symptom.lessons[0].looks.values())).call.tool
    return " ".join(word for word in words(first) if word not in ("id", "name", "get") and word.isascii()) or "case"


def skill_name(symptom: Symptom, taken: Collection[str]) -> str:
    """Named for the symptom, which outlasts any list of causes."""
    name = f"diagnose-{_noun(symptom).replace(' ', '-')}"[:58].strip("-")
    return next(each for each in (name, *(f"{name}-{n}" for n in range(2, len(taken) + 3))) if each not in taken)


def _usual_questions(symptom: Symptom, subjects: Sequence[Subject]) -> list[str]:
    wordings: Counter[str] = Counter()
    for lesson in symptom.lessons:
        case = lesson.recording.case
        own = {str(each.values[lesson]).casefold(): each.name.upper() for each in subjects if lesson in each.values}
        text = TOKEN.sub(lambda token: own.get(token[0].casefold(), token[0]), case.question)  # noqa: B023
        if (
            len(text) <= 60
            and not any(map(looks_like_id, TOKEN.findall(text)))
            and not any(map(text.count, case.pseudonyms))
        ):
            wordings[text.replace('"', "'")] += 1
    return [
        text
        for text, count in sorted(wordings.items(), key=lambda item: (-item[1], item[0]))[:2]
        if count >= USUAL_WORDING
    ]


def description(symptom: Symptom, rules: Sequence[Rule]) -> str:
    """When to use it comes first, since some hosts show only the start."""
    noun, cases = _noun(symptom), Counter(cause for lesson in symptom.lessons for cause in lesson.causes)
    quoted = " or ".join(f'"{text}"' for text in _usual_questions(symptom, symptom.subjects))
    causes = [
        cause.replace("_", " ")
        for cause in sorted({rule.cause for rule in rules}, key=lambda cause: (-cases[cause], cause))
    ]
    listed = [cause for n, cause in enumerate(causes, 1) if len(", ".join(causes[:n])) <= MAX_LISTED]
    more = f" and {len(causes) - len(listed)} more" * (listed != causes)
    article, example = "an" if noun[0] in "aeio" else "a", f", as in {quoted}" * bool(quoted)
    return (
        f"Use when someone reports a problem with {article} {noun}{example}. "
        f"Looks for: {', '.join(sorted(listed))}{more}."
    )
