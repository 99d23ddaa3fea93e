"""The words of tickets, and the runs whose tickets have them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from replay.moments import JudgedRun
from skill_store.story.views import says
from skill_store.text.words import STOP_WORDS, words


def _phrases(run: JudgedRun) -> Iterator[str]:
    """Single words and pairs, in lower case and in the ticket's order. None is a name that redaction made."""
    text = run.case.question.text.casefold()
    hidden = {word for name in run.case.case.pseudonyms for word in words(name)}
    said = [word if len(word) > 1 and word not in STOP_WORDS and word not in hidden else "" for word in words(text)]
    for word, following in zip(said, [*said[1:], ""], strict=True):
        yield from (
            phrase for phrase in (word, following and f"{word} {following}") if word and phrase and says(text, phrase)
        )


def phrases_of(runs: Iterable[JudgedRun]) -> dict[str, set[JudgedRun]]:
    """In the order in which they were first said."""
    found: dict[str, set[JudgedRun]] = defaultdict(set)
    for run in runs:
        for phrase in _phrases(run):
            found[phrase].add(run)
    return dict(found)
