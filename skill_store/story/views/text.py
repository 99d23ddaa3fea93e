"""Phrases, lines and numbers in an output."""

import re
from functools import lru_cache
from typing import Any

import re2

from skill_store.story.views.documents import NESTING, text_of
from skill_store.story.views.gaps import AtLeast, is_cut_off, listing, require_whole
from skill_store.story.views.quantities import AMOUNT, Number, Share, fraction, number_at, share

NUMBER = r"-?\d+(?:\.\d+)?"
ANY_NUMBER = "{n}"
_QUOTE = "[\"'`]?"
_QUOTES = re.compile("[\"'`“”‘’]")
_SPELLED_NUMBER = _QUOTE.join(map(re.escape, ANY_NUMBER))
_TOKEN = r"""[ \t"'=:：]*([^\s"',;()\[\]{}，。]+)"""


@lru_cache(4096)
def phrase_pattern(phrase: str) -> re.Pattern[str]:
    """Whole words within one line, with any spacing between them."""
    phrase = phrase.strip()
    words = (f"({NUMBER})".join(map(re.escape, word.split(ANY_NUMBER))) for word in phrase.split())
    body = r"[^\S\n]+".join(words)
    if phrase.startswith(ANY_NUMBER):
        body = rf"(?<![\d.]){body}"
    elif first := re.match(r"[A-Za-z0-9]+", phrase):
        # The look-behind follows the first word, which lets `re` skip ahead to that word.
        body = rf"{first[0]}(?<![A-Za-z0-9]{first[0]}){body[first.end() :]}"
    return re.compile(body + (r"(?![A-Za-z0-9])" if re.search(r"[A-Za-z0-9]$", phrase) else ""))


def says(value: Any, phrase: str) -> bool:
    """Whether the phrase occurs, as whole words. `{n}` in it stands for any number."""
    return phrase_pattern(phrase).search(text_of(value)) is not None


def surely_says(value: Any, phrase: str) -> bool:
    """As `says`, but an output that was cut off cannot show that a phrase is absent."""
    if says(value, phrase):
        return True
    require_whole(value)
    return False


@lru_cache(4096)
def loose_pattern(phrase: str) -> re.Pattern[str]:
    """As a person quotes a message: in any letter case, with or without quotes, and with `...` for what varies."""
    gaps = []
    for piece in filter(str.strip, re.split(r"\.{3}|…", _QUOTES.sub("", phrase))):
        words = (_QUOTE.join(map(re.escape, word)).replace(_SPELLED_NUMBER, NUMBER) for word in piece.split())
        gaps.append(rf"{_QUOTE}[^\S\n]+{_QUOTE}".join(words))
    if not gaps:
        raise ValueError("the phrase has no word")
    start = r"(?<![A-Za-z0-9])" * bool(re.match(r"[A-Za-z0-9]", gaps[0]))
    end = r"(?![A-Za-z0-9])" * bool(re.search(r"[A-Za-z0-9]$", gaps[-1]))
    # Each gap takes the first place where its next piece fits, and never tries another: a long line stays quick.
    return re.compile(f"(?i){start}{gaps[0]}{''.join(f'(?>.{{0,200}}?{gap})' for gap in gaps[1:])}{end}")


def mentions(value: Any, phrase: str) -> bool:
    if loose_pattern(phrase).search(text_of(value)):
        return True
    require_whole(value)
    return False


def count(value: Any, phrase: str) -> float:
    """How many lines say the phrase. It is no integer, so that dividing it does not round down."""
    pattern = phrase_pattern(phrase)
    found = float(sum(pattern.search(line) is not None for line in text_of(value).split("\n")))
    if is_cut_off(value):
        raise AtLeast(found)
    return found


def numbers(value: Any, phrase: str) -> list[Number]:
    """The number at the phrase's first `{n}`, with its unit, wherever the phrase occurs."""
    if ANY_NUMBER not in phrase:
        raise ValueError("numbers() needs {n} in its phrase")
    text = text_of(value)
    matches = phrase_pattern(phrase).finditer(text)
    return listing([number_at(text, *match.span(1), stated_until=match.end()) for match in matches], value)


@lru_cache(1024)
def fraction_pattern(phrase: str) -> re.Pattern[str]:
    return re.compile(rf"""{phrase_pattern(phrase).pattern}[ \t"'=:：(]*(?P<fraction>{AMOUNT} ?/ ?{AMOUNT})(?![\w/])""")


def ratios(value: Any, phrase: str) -> list[Share]:
    """Each fraction that follows the phrase, as a number."""
    matches = fraction_pattern(phrase).finditer(text_of(value))
    return listing([share(*fraction(match["fraction"])) for match in matches], value)


def after(value: Any, phrase: str) -> str:
    """The word that follows the first occurrence of the phrase."""
    if not (match := re.search(phrase_pattern(phrase).pattern + _TOKEN, text_of(value))):
        raise ValueError(f"nothing follows {phrase!r}")
    return match.groups()[-1].rstrip(".:") or match.groups()[-1]


def capture(value: Any, pattern: str) -> str:
    """The first match of a regular expression (RE2), or its first group."""
    if not (match := regex(pattern).search(text_of(value))):
        raise ValueError(f"nothing matches {pattern!r}")
    return str(match.group(min(1, match.re.groups)) or "")


@lru_cache(1024)
def regex(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(f"not a regular expression: {error.args[0].decode()}") from error


def part(value: Any, separator: str, start: int, stop: int) -> str:
    """Some pieces of a value, counted as in a Python slice. A stop of 0 means to the end."""
    text = text_of(value) if isinstance(value, NESTING) else str(value)
    if not (pieces := text.split(separator)[start : stop or None]):
        raise ValueError("the value has too few parts")
    return separator.join(pieces)


def lines(value: Any) -> list[str]:
    """The lines that are not blank."""
    return listing([line.strip() for line in text_of(value).splitlines() if line.strip()], value)
