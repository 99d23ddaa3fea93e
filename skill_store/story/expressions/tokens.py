"""CEL text as tokens."""

import re
from typing import NamedTuple

STRING = r"""(?>"{3}(?:[^\\]|\\.)*?"{3}|'{3}(?:[^\\]|\\.)*?'{3}|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_RAW = r"""(?s:"{3}.*?"{3}|'{3}.*?'{3})|"[^"\n]*"|'[^'\n]*'"""
_TOKEN = re.compile(
    rf"""(?P<space>[ \t\r\n\f]+|//[^\n]*)
    |(?P<string>[bB]?[rR](?:{_RAW})|[bB]?{STRING})
    |(?P<double>[0-9]*\.[0-9]+(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)
    |(?P<integer>(?:0[xX][0-9a-fA-F]+|[0-9]+)[uU]?)
    |(?P<name>{NAME})
    |(?P<sign>&&|\|\||[=!<>]=|[-+*/%!<>?:.,()\[\]{{}}])""",
    re.VERBOSE,
)
_ESCAPE = re.compile(
    r"\\(?:([0-3][0-7]{2})|[xX]([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))|[^\\]+", re.DOTALL
)
_ESCAPED = dict(zip("abfnrtv\\?\"'`", "\a\b\f\n\r\t\v\\?\"'`", strict=True))


class Token(NamedTuple):
    kind: str
    text: str
    at: int


def tokens(text: str) -> list[Token]:
    """The last is of the kind `end`. Raises ValueError."""
    found, at = [], 0
    while at < len(text):
        if not (match := _TOKEN.match(text, at)):
            raise ValueError("a quote is never closed" if text[at] in "\"'" else f"{text[at]!r} does not belong here")
        if match.lastgroup != "space":
            found.append(Token(str(match.lastgroup), match[0], at))
        at = match.end()
    return [*found, Token("end", "", at)]


def unquoted(token: str) -> str | bytes:
    """The value of a string token."""
    body = token.lstrip("bBrR")
    prefix = token[: -len(body)].lower()
    quotes = 3 if body[:3] in ('"""', "'''") else 1
    body = body[quotes:-quotes]
    if "r" in prefix:
        return body.encode() if "b" in prefix else body
    if "b" in prefix:
        return b"".join(
            _unescaped(match).encode("latin-1" if match[1] or match[2] else "utf-8") for match in _ESCAPE.finditer(body)
        )
    return _ESCAPE.sub(_unescaped, body)


def _unescaped(match: re.Match[str]) -> str:
    octal, *hexadecimal, letter = match.groups()
    if octal:
        return chr(int(octal, 8))
    if digits := next(filter(None, hexadecimal), None):
        if (point := int(digits, 16)) > 0x10FFFF or 0xD800 <= point <= 0xDFFF:
            raise ValueError(f"{match[0]} is not a character")
        return chr(point)
    if letter and letter not in _ESCAPED:
        raise ValueError(f"\\{letter} is not an escape, so double its backslash")
    return _ESCAPED[letter] if letter else match[0]
