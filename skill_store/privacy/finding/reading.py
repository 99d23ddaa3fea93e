"""Where a value ends, in text that may be a log, a command, a file of settings or JSON inside JSON."""

import re
from collections.abc import Iterator

from skill_store.privacy.finding.rule import SECRETS, Kind, Span
from skill_store.privacy.finding.values import is_ordinary, within

_QUOTED = re.compile(
    r"""\[?[bu]?(?:"((?:[^"\\\n]|\\.)*)|'((?:[^'\n]|'')*)|\\+"((?:(?!\\+")[^\n])*)|[`“「]([^`”」\n]*))"""
    r"|\{([^{}\n]*)\}(?=;)|<!\[CDATA\[(.*?)\]\]>"
)
_STRUCTURE = re.compile(r"""[{\[](?:\s|$|\\*["'{\[\]}]|[\w-]+: )|[=|>]""")
# A mark inside a word is part of it. One that ends the word, or starts the next field, is not.
_WORD = re.compile(
    r"""(?:(?![&;,](?:amp;)?[\w.-]{2,40}[=:]|;[A-Z][a-z]+ \w+=|\\+[nr"]|["'`](?!\w)|</)[^\s，。；、）])+"""
)
_PHRASE = re.compile(r"""(?:(?!  |[,;]? [\w.-]+[=:]|\\+[nr"]|['`](?!\w)| #)[^\n\r\t"|;<{}，。；])+""")
_HEADER = re.compile(r"""(?:=\\?"[^"\\\n]*\\?"|[^\n\r"'\\])+""")
_LEADING = {
    Kind.PERSON: re.compile(r"[^\W\d]+(?:['’-][^\W\d]+)*(?: (?:(?:de|van|von|da|al) )?[^\W\da-z][\w'’-]*){0,3}"),
    Kind.PHONE: re.compile(r"\+?\(?\d(?:[ ().-]{0,2}\d){6,14}"),
    Kind.IDENTIFIER: re.compile(r"(?:[A-Z][a-z]+ \d+, )?[A-Za-z\d./-]*[A-Za-z\d](?: [A-Z\d]{1,6}\b)*"),
    Kind.AUTHORIZATION: _HEADER,
    Kind.COOKIES: _HEADER,
    Kind.STREET: _PHRASE,
    Kind.ADDRESS: _PHRASE,
}
_LOOKED_UP = re.compile(r"(?i)not.?found|namespace")
_OPENERS = {")": "(", "]": "[", "}": "{", ">": "<"}


def _trimmed(word: str) -> str:
    """Without the punctuation of the sentence or the structure around it."""
    while word and (
        word[-1] in ".,;" or (word[-1] in _OPENERS and word.count(word[-1]) > word.count(_OPENERS[word[-1]]))
    ):
        word = word[:-1]
    return word


def reach(text: str, start: int, kind: Kind) -> int:
    """Where a value without quotes would end."""
    bare = _LEADING.get(kind, _WORD).match(text, start)
    return bare.end() if bare else start


def value_at(text: str, start: int, kind: Kind, to_line_end: bool = False) -> Iterator[Span]:
    """What to hide of the value that starts here. With `to_line_end`, it may be several words without quotes."""
    if quoted := _QUOTED.match(text, start):
        assert quoted.lastindex
        start, value = quoted.start(quoted.lastindex), quoted[quoted.lastindex]
    elif _STRUCTURE.match(text, start) or not (bare := _LEADING.get(kind, _WORD).match(text, start)):
        return
    else:
        value = _trimmed(bare[0])
        if kind in SECRETS or kind is Kind.CUSTOM:
            phrase = (_PHRASE.match(text, start, start + 200) or bare)[0].strip()
            rest = phrase[len(value) :]
            if kind is Kind.SECRET_OR_ITS_NAME and re.fullmatch(r"[a-z\d.-]+", value):
                if is_ordinary(f"x{rest}") or _LOOKED_UP.search(text, bare.end(), bare.end() + 80):
                    return  # as in `secret: db-2 not found`
            if value.isdigit() and len(value) <= 3 and rest.strip():
                return  # a count, or a status code
            if value.isalpha() and rest.strip():
                if value.lower() in ("bearer", "basic") or (to_line_end and not is_ordinary(phrase)):
                    value = phrase
                elif to_line_end:
                    return
    yield from (span.moved(start) for span in within(kind, value))
