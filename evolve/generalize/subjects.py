"""The subject of a case: the words of its question whose calls recur, in other cases, with other fillers."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Any

from evolve.generalize.groups import connected
from evolve.prune import Lesson
from skill_store.story.language import variable_for
from skill_store.story.question import from_question
from skill_store.story.views import leaves
from skill_store.text.words import STOP_WORDS, TOKEN
from skill_store.tools.calls import Call

SLOT = "\ue000"
"""Stands where a subject stood."""
MIN_CASES = 2
MAX_KNOWN = 60
READS_MOST = 0.9
"""A pattern is used for a subject only if it reads this share of them out of their questions."""
_HOST = re.compile(r"(?<![\w.@-])([a-z][a-z0-9-]*)\.([a-z][a-z0-9-]*(?:\.[a-z][a-z0-9-]*)*)")


@dataclass(frozen=True, eq=False)
class Subject:
    """A value that a case starts with: an input, or a word of its question."""

    name: str
    values: dict[Lesson, Any]
    pattern: str | None = None
    """Reads it out of a question, where it is shaped like an id or opens the name of a host."""
    known: tuple[str, ...] = ()
    """The values seen so far, where it is a plain word."""


@lru_cache(4096)
def mention(value: str) -> re.Pattern[str]:
    """The value as a whole word, or as part of a name such as `billing_app` or `billing.log`."""
    return re.compile(rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])")


def masked(call: Call, *values: str) -> tuple[Hashable, ...]:
    """The call's form, with these values masked in its arguments' values, and never in their names."""
    form: list[Hashable] = [call.tool]
    for path, held in leaves(call.args):
        text = str(held)
        for value in values:
            text = mention(value).sub(SLOT, text) if value in text else text
        form.append((path, text))
    return tuple(form)


def _said(lesson: Lesson) -> tuple[str, ...]:
    return lesson.recording.question.text, *lesson.recording.question.later


def _hosts(lessons: Sequence[Lesson]) -> dict[str, str]:
    """Each host in the questions whose first part is a name that calls use too, as `shop` is of `shop.example.com`.

    Its domain must go with several such names.
    """
    by_domain: dict[str, set[str]] = defaultdict(set)
    for lesson in lessons:
        passed = " ".join(str(held) for look in lesson.looks.values() for _, held in leaves(look.call.args))
        for name, domain in (found for text in _said(lesson) for found in _HOST.findall(text.lower())):
            if mention(name).search(passed.replace(f"{name}.{domain}", "")):
                by_domain[domain].add(name)
    return {f"{name}.{domain}": name for domain, names in by_domain.items() if len(names) > 1 for name in names}


def _in_host(values: dict[Lesson, str], hosts: Mapping[str, str]) -> str | None:
    """Reads a name from before one of the domains that went with these. In another domain it may be another thing."""
    names = set(values.values())
    domains = sorted({re.escape(host.partition(".")[2]) for host, name in hosts.items() if name in names})
    return rf"(?:^|[^\w.-])([a-z][a-z0-9-]*)\.(?:{'|'.join(domains)})(?:$|[^\w.-]|\.$|\.\s)" if domains else None


def _fillers(lesson: Lesson, hosts: Mapping[str, str]) -> Iterator[tuple[str, tuple[Hashable, ...]]]:
    """Each word of the question that stands in a call, with that call's form."""
    said = {token for text in _said(lesson) for token in TOKEN.findall(text) if len(token) > 1}
    said = {hosts.get(token.lower(), token) for token in said}
    words = sorted({spelling for token in said for spelling in (token, token.lower())} - STOP_WORDS)
    for look in lesson.looks.values():
        text = " ".join(str(held) for _, held in leaves(look.call.args))
        present = [word for word in words if word in text and mention(word).search(text)]
        # Other ids of the question are masked too, or a call that takes two would never recur.
        ids = [word for word in present if any(map(str.isdigit, word))]
        for word in present:
            form = masked(look.call, word)
            yield word, (*masked(look.call, word, *ids), *(n for n, part in enumerate(form) if SLOT in str(part)))


def _name(values: dict[Lesson, str]) -> str:
    """The argument that takes it whole, or else the word that comes before it in commands or questions."""
    whole: Counter[str] = Counter()
    leads: Counter[str] = Counter()
    for lesson, value in values.items():
        arguments = [leaf for look in lesson.looks.values() for leaf in leaves(look.call.args)]
        whole.update(path[-1] for path, held in arguments if str(held) == value)
        for text in (*_said(lesson), *(str(held) for _, held in arguments)):
            leads.update(re.findall(rf"([A-Za-z_]{{3,}}) ?[=:] ?['\"]?{re.escape(value)}(?![\w-])", text))
    return variable_for(next((name for names in (whole, leads) for name, _ in names.most_common(1)), "subject"))


def _shapes(value: str) -> Iterator[str]:
    """Patterns that fit an id, from narrow to wide."""
    if "@" in value:
        yield r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
    elif value.isdigit():
        yield from (rf"\b\d{{{len(value)}}}\b", rf"\b\d{{{max(len(value) - 1, 1)},}}\b")
    elif any(map(str.isdigit, value)):
        if prefix := re.match(r"[A-Za-z]+[-_]|[A-Za-z]{1,8}(?=\d)", value):
            yield from (rf"\b{prefix[0]}\d+\b", rf"\b{prefix[0]}[A-Za-z]*\d[A-Za-z0-9]*\b")
            if not prefix[0][-1].isalpha():
                yield rf"\b{prefix[0]}[\w-]*\w"
        runs = re.findall(r"[A-Za-z0-9]+|.", value)
        kinds = [r"\d+" if run.isdigit() else "[A-Za-z]+" if run.isalpha() else "[A-Za-z0-9]+" for run in runs]
        if len(runs) > 1:
            yield rf"\b{''.join(k if run.isalnum() else f'[{run}]' for run, k in zip(runs, kinds, strict=True))}\b"
        yield from (rf"\b[{letters}0-9]{{{len(value)}}}\b" for letters in ("A-Z", "a-f"))


def _pattern(values: dict[Lesson, str]) -> str | None:
    shapes = Counter(shape for value in values.values() for shape in _shapes(value))
    hits = {
        shape: sum(value in (from_question(shape, text) for text in _said(case)) for case, value in values.items())
        for shape, _ in shapes.most_common(12)
    }
    best = max(hits, key=hits.__getitem__, default=None)
    return best if best and hits[best] >= READS_MOST * len(values) else None


def _from_questions(lessons: Sequence[Lesson], hosts: Mapping[str, str]) -> Iterator[dict[Lesson, str]]:
    """For each kind of subject, its value in each case. Forms that are filled alike are of one kind."""
    fillers: dict[Hashable, list[tuple[Lesson, str]]] = defaultdict(list)
    for lesson in lessons:
        for word, form in _fillers(lesson, hosts):
            fillers[form].append((lesson, word))
    recurring = [uses for uses in fillers.values() if len({word for _, word in uses}) > 1]
    kinds = connected(recurring)
    # People with other habits share no call, and still ask about the same things.
    names = [{word for _, word in kind} for kind in kinds]
    alike = (
        (a, b)
        for a, b in combinations(range(len(kinds)), 2)
        if len(names[a] & names[b]) > max(1, min(len(names[a]), len(names[b])) / 2)
    )
    for group in connected([*zip(range(len(kinds))), *alike]):
        kind = [use for number in group for use in kinds[number]]
        usual = Counter(word for _, word in kind)
        values = dict(sorted(kind, key=lambda use: usual[use[1]]))  # of a case's several, the commonest
        if len(values) >= MIN_CASES:
            yield values


def find_subjects(lessons: Sequence[Lesson]) -> list[Subject]:
    """The inputs, and then the kinds of subject that stand in questions, the commonest first."""
    inputs: dict[str, dict[Lesson, Any]] = defaultdict(dict)
    for lesson in lessons:
        for key, value in lesson.recording.question.inputs.items():
            if value is not None:
                inputs[variable_for(key)][lesson] = value
    subjects = {name: Subject(name, values) for name, values in sorted(inputs.items())}
    hosts = _hosts(lessons)
    for values in sorted(_from_questions(lessons, hosts), key=len, reverse=True):
        alike = (name for name in inputs if any(str(inputs[name].get(case)) == held for case, held in values.items()))
        if not (name := next(alike, None)):
            name = _name(values)
            name = next(each for each in (name, *(f"{name}_{n}" for n in range(2, 999))) if each not in subjects)
        pattern = _pattern(values)
        hidden = {value for lesson in values for value in lesson.recording.case.pseudonyms}
        usual = [value for value, count in Counter(values.values()).most_common() if count > 1 and value not in hidden]
        known = () if pattern else tuple(sorted(usual[:MAX_KNOWN]))
        subjects[name] = Subject(name, values | inputs.get(name, {}), pattern or _in_host(values, hosts), known)
    return list(subjects.values())
