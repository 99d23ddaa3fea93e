"""Sets of examples as the bits of an integer, which makes it cheap to try conditions together."""

from collections.abc import Callable, Iterable, Iterator

from evolve.generalize.survey import Example, Frame, Read
from evolve.prune import Lesson

Mask = int


def mask_of(bits: Iterable[int]) -> Mask:
    mask = 0
    for bit in bits:
        mask |= 1 << bit
    return mask


def members(mask: Mask) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class Layout:
    """One frame's examples. After each case's bits comes a spare one, so that one addition can count cases."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.examples: dict[int, Example] = {}
        self.of_lesson: dict[Lesson, Mask] = {}
        self._spares = bit = 0
        for lesson, examples in frame.examples.items():
            self.examples.update(enumerate(examples, bit))
            self.of_lesson[lesson] = ((1 << len(examples)) - 1) << bit
            bit += len(examples) + 1
            self._spares |= 1 << (bit - 1)
        self.all = sum(self.of_lesson.values())
        self.after_fix = self.where(lambda example: example.after_fix)

    def where(self, test: Callable[[Example], object]) -> Mask:
        return mask_of(bit for bit, example in self.examples.items() if test(example))

    def making(self, read: Read) -> Mask:
        return self.where(lambda example: read.name in example.made)

    def of(self, lessons: Iterable[Lesson]) -> Mask:
        """The examples of these cases, as they were before any fix."""
        return sum(self.of_lesson[lesson] for lesson in lessons) & ~self.after_fix

    def lessons(self, mask: Mask) -> list[Lesson]:
        return [lesson for lesson, own in self.of_lesson.items() if own & mask]

    def one_of_each(self, mask: Mask) -> Mask:
        """One example from each case, taken from another place each time."""
        rows = (list(members(own & mask)) for own in self.of_lesson.values())
        return mask_of(own[number % len(own)] for number, own in enumerate(rows) if own)

    def firsts(self, mask: Mask) -> Mask:
        """Each case's first example in the set: taking one from a case's bits borrows from that example."""
        stopped = mask | self._spares
        return stopped & ~(stopped - (self._spares << 1 | 1) % (1 << self._spares.bit_length())) & mask

    def cases(self, mask: Mask) -> int:
        """How many cases have an example in the set: adding all of a case's bits to any of them carries over."""
        return ((mask + self.all) & self._spares).bit_count()
