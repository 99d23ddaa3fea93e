"""The words by which people tell two causes apart, learned from the phrases that differ in nothing else.

"cpu limit too low" beside "memory limit too low" sets cpu against memory, wherever a limit is spoken of. Only words
that the tools use count, since "low" beside "small" is likelier to be two people's way of saying one thing.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import permutations, product

MIN_FRAME = 2
"""Two phrases must share this many words."""
MAX_SLOT = 3
"""In the middle of a phrase, this many words may change. At either end, only one."""
Words = frozenset[str]


def abbreviates(one: str, other: str) -> bool:
    """Whether either is the start of the other, as `cert` is of `certificate`."""
    return one.startswith(other) or other.startswith(one)


def _slots(phrase: Sequence[str]) -> Iterator[tuple[Words, Words]]:
    """Each way to cut it into a frame, and the words that fill it."""
    for start, size in product(range(len(phrase)), range(1, MAX_SLOT + 1)):
        frame = frozenset([*phrase[:start], *phrase[start + size :]])
        if len(frame) >= MIN_FRAME and (size == 1 or 0 < start < len(phrase) - size):
            yield frame, frozenset(phrase[start : start + size])


def contrasts(phrases: Iterable[Sequence[str]], of_tools: Set[str]) -> dict[str, dict[str, set[str]]]:
    """For each word, those that are set against it, each with the words that stood around the two."""
    fillings: dict[Words, set[Words]] = defaultdict(set)
    for phrase in phrases:
        for frame, filling in _slots(phrase):
            fillings[frame].add(filling & of_tools)
    found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for frame, rivals in fillings.items():
        for one, other in permutations(rivals, 2):
            for own, theirs in product(one, other) if one.isdisjoint(other) else ():
                if not abbreviates(own, theirs):
                    found[own][theirs] |= frame
    return found
