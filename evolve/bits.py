"""Sets of cases as the bits of an integer, which makes the search for conditions fast."""

from collections.abc import Iterable, Iterator

Mask = int


def mask_of(indexes: Iterable[int]) -> Mask:
    mask = 0
    for index in indexes:
        mask |= 1 << index
    return mask


def members(mask: Mask) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest
