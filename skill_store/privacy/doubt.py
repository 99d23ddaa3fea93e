"""Whether a Story's expression rests on a pseudonym's magnitude or spelling.

It is worked out again with other values in each pseudonym's place: the real one where that is at hand, the lowest and
the highest of its shape, and whatever the expression itself spells out that would fit there. If its value changes with
them, other than by carrying them along, it is unknown. So no function of the language need know about pseudonyms.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from skill_store.privacy.pseudonyms import Words, parts, same_class, shape

Swaps = dict[str, str]
_WORD = re.compile(r"[^\W_]+")
_MOST_NEIGHBOURS = 20
_KEPT_END = 4


def _extreme(character: str, highest: bool) -> str:
    if character.isdigit():
        return "9" if highest else "0"
    return max(same_class(character, byte) for byte in range(16)) if highest else same_class(character, 0)


def _extremes(pseudonyms: Iterable[str], highest: bool) -> Swaps:
    """Different pseudonyms stand for different values, so they stay different."""
    taken: Swaps = {}
    for pseudonym in pseudonyms:
        hidden, end = parts(pseudonym)
        extreme = "".join(_extreme(character, highest) for character in hidden)
        if hidden.isdigit() and not highest:
            extreme = "1" + extreme[1:]  # it may be a number, which would lose its zeros
        choices = (extreme + end, extreme[:-_KEPT_END] + hidden[-_KEPT_END:] + end, pseudonym)
        taken[next((choice for choice in choices if choice not in taken), pseudonym)] = pseudonym
    return {pseudonym: choice for choice, pseudonym in taken.items()}


def _overlaid(pseudonyms: Iterable[str], word: str, place: Callable[[str, str], int]) -> Swaps:
    """The word, written into each pseudonym whose value may have held it."""
    swaps, wanted = {}, shape(word)
    for pseudonym in pseudonyms:
        hidden, end = parts(pseudonym)
        if 0 <= (at := place(shape(hidden + end), wanted)) < len(hidden):
            if (text := (hidden + end)[:at] + word + (hidden + end)[at + len(word) :]).endswith(end):
                swaps[pseudonym] = text
    return swaps


def _spelled(pseudonyms: list[str], literals: Iterable[str]) -> Iterator[Swaps]:
    words = list(dict.fromkeys(word for text in literals for word in (text, *_WORD.findall(text)) if word))
    by_shape = {shape(word): word for word in words}
    yield {name: by_shape[form] for name in pseudonyms if (form := shape("".join(parts(name)))) in by_shape}
    for word in words:
        yield _overlaid(pseudonyms, word, str.find)
        yield _overlaid(pseudonyms, word, str.rfind)


def _neighbours(pseudonyms: list[str], values: Any) -> Iterator[Swaps]:
    """A common word or a small number is hidden in one place only, so it may stand in the clear beside it."""
    forms = {name: shape(hidden) for name in pseudonyms if (hidden := "".join(parts(name))).isalnum()}
    sizes = set(map(len, forms.values()))
    words = sorted({word for word in _WORD.findall(str(values)) if len(word) in sizes}) if forms else []
    clear = ((word, shape(word)) for word in words if word not in forms)
    swaps = ({name: word for name in forms if forms[name] == form} for word, form in clear)
    return islice(filter(None, swaps), _MOST_NEIGHBOURS)


class Doubt:
    """For one case. A live run's `pseudonyms` and `real` grow as it goes."""

    def __init__(self, pseudonyms: Collection[str], real: Mapping[str, str] | None = None) -> None:
        self.pseudonyms, self._real = pseudonyms, {} if real is None else real
        self._words: tuple[int, Words] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Doubt, (self.pseudonyms, self._real)

    def is_steady(
        self, result: Any, work: Callable[[dict[str, Any]], Any], values: dict[str, Any], literals: Iterable[str]
    ) -> bool:
        """Whether `work`, which gave `result` from `values`, would give the same whatever the pseudonyms stand for."""
        if not self._words or self._words[0] != len(self.pseudonyms):
            self._words = len(self.pseudonyms), Words(self.pseudonyms)
        if not (present := sorted(self._words[1].within(values))):
            return True
        words, tried = Words(present), list[Swaps]()
        for swaps in filter(None, self._stand_ins(present, values, literals)):
            if swaps not in tried:
                if work(words.replaced(values, swaps)) != words.replaced(result, swaps):
                    return False
                tried.append(swaps)
        return True

    def _stand_ins(self, present: list[str], values: Any, literals: Iterable[str]) -> Iterator[Swaps]:
        yield {name: self._real[name] for name in present if name in self._real}
        yield _extremes(present, highest=False)
        yield _extremes(present, highest=True)
        if lost := [name for name in present if name not in self._real]:
            yield from _spelled(lost, literals)
            yield from _neighbours(lost, values)
