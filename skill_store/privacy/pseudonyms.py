"""What a pseudonym looks like: its value's length and character classes, so that tables and patterns still parse.

No hidden character becomes a 0 or a u. A value too short to be told from an ordinary number or word gets a tail that
starts with one of those: `12` may become `47051838`, and `Ann` `Bqsugkms`.
"""

import hashlib
import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

import ahocorasick

from skill_store.privacy.finding.rule import Kind

SHORT = 6
_PADDED = 8
_HEAD = 200
"""A longer word is sought by this much of it. The search slows with the length of a word that repeats itself."""
_IPV4 = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
_PARTS = re.compile(r"(?s)([^0uU]*?)([0uU]\w{2,6})?(@[A-Za-z0-9.-]+\.[A-Za-z]{2,})?")
_OCTETS = {1: range(1, 10), 2: range(11, 100), 3: range(193, 224)}
_OTHER_LETTERS = "ghijklmopqsvwxyz"  # none that would turn a backslash before it into an escape


def candidates(key: bytes, value: str, kind: Kind) -> Iterator[str]:
    """The value's pseudonym under this key, and then others, for the rare case in which that one is taken."""
    for attempt in count():
        noise = hashlib.shake_256(key + value.encode() + b"\0" * attempt).digest(len(value) + _PADDED)
        if kind is Kind.IP and _IPV4.fullmatch(value):
            octets = [_OCTETS[len(octet)] for octet in value.split(".")]
            yield ".".join(str(choices[byte % len(choices)]) for choices, byte in zip(octets, noise, strict=False))
            continue
        end = value.index("@") if kind is Kind.EMAIL else len(value)  # the domain may be the evidence
        hidden = "".join(map(same_class, value[:end], noise, strict=False))
        yield hidden + _tail(hidden, noise[end:], SHORT // 2 if value[end:] else SHORT) + value[end:]


def _tail(hidden: str, noise: bytes, enough: int) -> str:
    size = sum(1 if character.isascii() else SHORT // 2 for character in hidden if character.isalnum())
    if size >= enough:
        return ""
    mark = "0" if hidden[-1:].isdigit() else "U" if hidden.isupper() else "u"
    return mark + "".join(same_class(mark, byte) for byte in noise[: _PADDED - max(size, 1) - 1])


def same_class(character: str, byte: int) -> str:
    if character.isdigit():
        return "123456789"[byte % 9]  # a leading zero would also shorten a number
    if not character.isalpha():
        return character
    if not character.isupper() and not character.islower():
        return chr(0x4E00 + byte * 37)
    letters = "abcdef" if character in string.hexdigits else _OTHER_LETTERS  # hex stays hex
    return letters[byte % len(letters)].upper() if character.isupper() else letters[byte % len(letters)]


def shape(text: str) -> str:
    """Equal for a value and the part of its pseudonym that stands for it."""
    return "".join(same_class(character, 0) for character in text)


def parts(pseudonym: str) -> tuple[str, str]:
    """The characters that stand for the value's, and the end that was left as it is. The tail is in neither."""
    match = _PARTS.fullmatch(pseudonym)
    return (match[1], match[3] or "") if match and not _IPV4.fullmatch(pseudonym) else (pseudonym, "")


def texts_in(value: Any) -> list[str]:
    """The keys, texts and whole numbers of any JSON."""
    texts, pending = [], [value]
    while pending:
        if isinstance(item := pending.pop(), dict):
            pending += *item, *item.values()
        elif isinstance(item, list):
            pending += item
        elif isinstance(item, str | int):
            texts.append(str(item))
    return texts


class Words:
    """Many values, to be sought in a text all at once."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = set(words)
        sizes: dict[str, set[int]] = defaultdict(set)
        for word in self._words:
            sizes[word[:_HEAD]].add(len(word))
        self._automaton = ahocorasick.Automaton()
        for head in sizes:
            self._automaton.add_word(head, (len(head), tuple(sizes[head])))
        self._automaton.make_automaton()
        self._few = list(self._automaton) if len(self._automaton) < 10 else None

    def places(self, text: str) -> list[tuple[int, int]]:
        """Each occurrence, leftmost and then longest first. Part of a longer number is none."""
        if self._few is not None and not any(map(text.__contains__, self._few)):
            return []
        whole = (place for place in self._occurrences(text) if not _cuts_number(text, *place))
        return sorted(whole, key=lambda place: (place[0], -place[1]))

    def _occurrences(self, text: str) -> Iterator[tuple[int, int]]:
        for last, (head_size, sizes) in self._automaton.iter(text):
            start = last + 1 - head_size
            for size in sizes:
                if size == head_size or (start + size <= len(text) and text[start : start + size] in self._words):
                    yield start, start + size

    def within(self, value: Any) -> set[str]:
        """Those that occur anywhere in any JSON."""
        text = "\0".join(texts_in(value))
        return {text[start:end] for start, end in self.places(text)}

    def replaced(self, value: Any, swaps: dict[str, str]) -> Any:
        """Any JSON, with each of these words swapped."""
        if isinstance(value, dict):
            return {self.replaced(key, swaps): self.replaced(held, swaps) for key, held in value.items()}
        if isinstance(value, list):
            return type(value)(self.replaced(held, swaps) for held in value)
        if type(value) is int and str(value) in swaps:
            return like(value, swaps[str(value)])
        if not isinstance(value, str):
            return value
        pieces, done = list[str](), 0
        for start, end in self.places(value):
            if start >= done:
                pieces += value[done:start], swaps.get(value[start:end], value[start:end])
                done = end
        return "".join([*pieces, value[done:]])


def _cuts_number(text: str, start: int, end: int) -> bool:
    is_cut = text[start - 1 : start].isdigit() or text[end : end + 1].isdigit()
    return is_cut and text[start:end].replace(".", "").isdigit()


def like(original: str | int, text: str) -> str | int:
    """A number stays a number."""
    return int(text) if isinstance(original, int) and re.fullmatch(r"-?[0-9]+", text) else text
