"""What the questions of a symptom share: the values that stand in them, and the words they are about."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from evolve.pool import Pool, Source
from evolve.prune import Solved
from evolve.vocabulary import TOKEN, Identifiers
from skill_store.story.interpreter import from_question
from skill_store.story.language import variable_for
from skill_store.story.views import leaves, says
from skill_store.text.words import STOP_WORDS

MAX_ABOUT = 8
MIN_QUESTIONS = 3
_ANY_TOKEN = r"[A-Za-z0-9_](?:[A-Za-z0-9_.@+-]*[A-Za-z0-9_])?"


def _escaped(text: str) -> str:
    return re.sub(r"[.+*?^$|\\()\[\]{}]", r"\\\g<0>", text)


def _shapes(value: str) -> Iterator[str]:
    """Patterns that fit a value, from narrow to wide."""
    if "@" in value:
        yield r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
    elif value.isdigit():
        yield from (rf"\b\d{{{len(value)}}}\b", rf"\b\d{{{max(len(value) - 1, 1)},}}\b")
    elif any(map(str.isdigit, value)):
        if prefix := re.match(r"#?[A-Za-z]+[-_]|#?[A-Za-z]{1,8}(?=\d)", value):
            start = r"\b" * (value[0] != "#") + prefix[0]
            yield from (rf"{start}\d+\b", rf"{start}[A-Za-z]*\d[A-Za-z0-9]*\b")
            if not prefix[0][-1].isalpha():
                yield from (rf"{start}[A-Za-z0-9]{{{len(value) - prefix.end()}}}\b", rf"{start}[\w-]*\w")
        runs = re.findall(r"[A-Za-z0-9]+|.", value)
        kinds = (r"\d+" if run.isdigit() else "[A-Za-z]+" if run.isalpha() else "[A-Za-z0-9]+" for run in runs)
        if len(runs) > 1:
            yield (
                r"\b"
                + "".join(k if run.isalnum() else _escaped(run) for run, k in zip(runs, kinds, strict=True))
                + r"\b"
            )
            yield r"\b" + "".join("[A-Za-z0-9]+" if run.isalnum() else _escaped(run) for run in runs) + r"\b"
        yield from (rf"\b[{letters}0-9]{{{len(value)}}}\b" for letters in ("A-Z", "a-f"))


def _pattern(examples: list[tuple[str, str]], identifiers: Identifiers) -> str | None:
    """The pattern that reads the most values out of their questions."""
    shapes = Counter(shape for _, value in examples for shape in _shapes(value))
    leads = Counter(
        lead[1].lower()
        for question, value in examples
        if (lead := re.search(rf"([A-Za-z]+|[\u3400-\u9fff]{{2}})\W{{0,3}}{re.escape(value)}", question))
        and lead[1] not in identifiers
    )
    candidates = [shape for shape, _ in shapes.most_common(12)]
    if before := "|".join(sorted(word for word, count in leads.most_common(5) if count > 1)):
        start = r"\b" * before.isascii()
        candidates += [rf"{start}(?i:{before})\W{{0,3}}({shape})" for shape in [*candidates, rf"\b{_ANY_TOKEN}"]]
    hits = {each: sum(from_question(each, question) == value for question, value in examples) for each in candidates}
    best = max(hits, key=hits.__getitem__, default=None)
    return best if best and hits[best] >= max(2, len(examples) / 2) else None


def _label(argument: str | int, text: str, value: str) -> str:
    """A value inside a command is named for the word before it, and not for the command."""
    before = re.search(r"([A-Za-z_]{2,})\W{1,4}$", text.partition(value)[0]) if " " in text else None
    return variable_for(before[1].lower() if before else str(argument))


def find_inputs(pool: Pool) -> list[Source]:
    """The given inputs, and the arguments and conclusion fields that stand in the question."""
    examples: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for each in pool.cases:
        said = (each.recording.case.question, *each.recording.question.later)
        for fields in (*(made.call.args for made in each.made), {k: v for k, v in each.truth.items() if k != "cause"}):
            for path, held in leaves(fields):
                for value in {str(held), *(token for token in TOKEN.findall(str(held)) if token in pool.identifiers)}:
                    question = next((text for text in said if value in text and says(text, value)), None)
                    if len(value) > 1 and not isinstance(held, bool) and question:
                        examples[_label(path[-1], str(held), value)].add((question, value))
    passed = {variable_for(path[-1]) for each in pool.cases for made in each.made for path, _ in leaves(made.call.args)}
    patterns: dict[str, str] = {}
    covered: set[tuple[str, str]] = set()
    for label, found in sorted(examples.items(), key=lambda item: (item[0] not in passed, -len(item[1]), item[0])):
        if len({value for _, value in found - covered}) > 1 and (pattern := _pattern(sorted(found), pool.identifiers)):
            patterns[label] = pattern
            covered |= found
    given = {variable_for(key) for each in pool.cases for key in each.recording.case.inputs}
    taken = {source.label for source in pool.sources.values() if not source.step}
    for label in sorted((given | set(patterns)) - taken):
        pool.input(label, patterns.get(label))
    return [source for source in pool.sources.values() if not source.step]


def question_words(text: str, identifiers: Identifiers) -> set[str]:
    latin = {token.lower() for token in TOKEN.findall(text) if token.isalpha() and token not in identifiers}
    return {word for word in latin - STOP_WORDS if len(word) > 2} | set(re.findall(r"(?=([\u3400-\u9fff]{2}))", text))


def about(own: Sequence[Solved], others: Sequence[Solved], identifiers: Identifiers) -> tuple[str, ...]:
    """A few words of which every question of the symptom has one. None, where the questions are too varied."""
    mine, theirs = (
        [question_words(each.recording.case.question, identifiers) for each in cases] for cases in (own, others)
    )
    overall, elsewhere = (Counter(word for found in questions for word in found) for questions in (mine, theirs))

    def cover(strictness: int) -> list[str]:
        chosen: list[str] = []
        remaining = mine
        while remaining:
            counts = Counter(word for found in remaining for word in found)
            usual = [word for word in counts if overall[word] >= MIN_QUESTIONS]
            if not usual or len(chosen) == MAX_ABOUT:
                return []
            chosen.append(
                max(usual, key=lambda word: (counts[word] / (1 + elsewhere[word] / overall[word]) ** strictness, word))
            )
            remaining = [found for found in remaining if chosen[-1] not in found]
        return chosen

    def admitted(words: list[str]) -> int:
        return sum(not words or not found.isdisjoint(words) for found in theirs)

    # The fewest words, unless more of them keep out clearly more of the other symptoms' questions.
    broad, narrow = cover(0), min((cover(2), cover(8), cover(32)), key=admitted)
    return tuple(sorted(narrow if admitted(narrow) < 0.92 * admitted(broad) else broad))


def fits(words: Sequence[str], each: Solved, identifiers: Identifiers) -> bool:
    return not words or not question_words(each.recording.case.question, identifiers).isdisjoint(words)
