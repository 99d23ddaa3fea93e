"""Keyed pseudonyms for secrets and personal data.

Under one key a value always gets the same pseudonym, of the same length and character classes. So a token that
one call returns still matches the next call's argument, and tables and patterns still parse.
"""

import hashlib
import ipaddress
import re
import string
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import Any

import ahocorasick
import re2

from skill_store.errors import SkillwayError
from skill_store.settings import RedactionSettings
from skill_store.text.surrogates import mended
from skill_store.tools.calls import parsed

MAX_DEPTH = 190
"""All that is stored is redacted first, and JSON that is nested past 200 could not be read back."""
_PASSWORD = r"password|passwd|passphrase|pwd|密码"
_TOKEN = r"token|secret|api[_-]?key|access[_-]?key|secret[_-]?key|private[_-]?key|credentials?|cookie|密钥"
_PERSONAL = (
    r"(?:first|last|full|given|family|customer|real)[_-]?name|surname|phone(?:[_-]?number)?|mobile|ssn|dob|birthday"
    r"|date[_-]?of[_-]?birth|passport(?:[_-]?number)?|iban|card[_-]?number|address[12]|street|姓名|手机号?|电话|身份证号?"
    r"|(?:home|street|billing|shipping|postal)[_-]?address"
)
_ASSIGNED = r"""\\?["']?[ \t]*[:=：][ \t]*"""
_VALUE = r"""(?:\\?"([^"\\\n]+)|'([^'\n]+)|([^\s"'\\,;&}\])，。]+))"""
_NOT_10_OR_172 = r"(?:[1-9]|1[1-9]|[2-9]\d|1[0-689]\d|17[013-9]|2\d\d)\.\d{1,3}|172\.(?:\d|1[0-5]|3[2-9]|[4-9]\d|\d{3})"

# Each kind's value is its one group that took part in the match.
_KINDS = {
    "key_block": r"-----BEGIN [A-Z ]*PRIVATE KEY-----([^-]+)",
    "secret": r"(?i:\bbearer|authorization\W{1,4}basic) +([\w.~+/=-]{12,})|://[^\s/:@]*:([^\s/@]+)@"
    r"|\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)|\b(?:sk|rk|gh[pousr]|github_pat|glpat|xox[abprs])[-_]([\w-]{16,})"
    r"|\b(?:AKIA|ASIA)([A-Z0-9]{16})\b|\bAIza([\w-]{35})",
    "password": rf"(?i:{_PASSWORD}){_ASSIGNED}{_VALUE}|--password +{_VALUE}",
    "token": rf"(?i:{_TOKEN}){_ASSIGNED}{_VALUE}|(?i:password|token|api key) is +{_VALUE}|--(?:token|api-key) "
    rf"+{_VALUE}",
    "email": r"([\w.+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,})\b",
    "phone": r"(\+\d{1,3}(?:[ -]?\d){8,12})\b|(\(\d{3}\) ?\d{3}-\d{4})\b|\b(\d{3}-\d{2,3}-\d{4}|1[3-9]\d{9})\b",
    "card": r"\b([3-6]\d{3}(?:[ -]?\d){11,12})\b",
    "ip": rf"\b((?:{_NOT_10_OR_172})\.\d{{1,3}}\.\d{{1,3}})\b",
}
# What a tool says about a secret is evidence, not the secret.
_STATUS = re.compile(
    r"(?i)\W*(none|null|nil|true|false|yes|no|not|ok|set|unset|empty|missing|expired|invalid|valid|incorrect|wrong"
    r"|required|revoked|changed|reset|unknown|redacted|错误|过期|无效|)\W*"
)
_CODE = re.compile(
    r"[A-Za-z_.]+[(\[].*|(self|this|os|config|settings)\.[A-Za-z_.]+|\$\{?[A-Z_]+|str|string|String|password"
)
_IN_WORD = frozenset(string.ascii_letters + string.digits)


def _luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _is_sensitive(kind: str, value: str) -> bool:
    if kind in ("token", "password") and _CODE.fullmatch(value):
        return False
    match kind:
        case "token":
            return len(value) >= 6 and not re.fullmatch(r"[a-z]{1,15}([_ -][a-z]{1,15})*|[A-Z_]+|[A-Z][a-z]+", value)
        case "password":
            return not _STATUS.fullmatch(value)
        case "card":
            return _luhn(value)
        case "ip":
            try:
                return ipaddress.ip_address(value).is_global
            except ValueError:
                return False
    return True


class _Finder:
    """Finds sensitive values by their look, or by the name of the field that holds them."""

    def __init__(self, keys: tuple[str, ...], patterns: tuple[str, ...]) -> None:
        personal = "|".join([_PERSONAL, *map(re.escape, keys)])
        kinds = [
            *_KINDS.items(),
            ("password", rf"""(?i:{personal})(?:\\?["']{_ASSIGNED}|[ \t]*[:=：][ \t]*){_VALUE}"""),
        ]
        kinds += [("secret", f"({pattern})") for pattern in patterns]
        options = re2.Options()
        options.log_errors = False
        try:
            self._kinds = [(kind, re2.compile(pattern.encode(), options)) for kind, pattern in kinds]
        except re2.error as error:
            raise SkillwayError(f"settings.yaml: redaction.patterns: {error}") from error
        self._any = re2.Set.SearchSet(options)
        for _, pattern in kinds:
            self._any.Add(pattern.encode())
        self._any.Compile()
        field = re.compile(rf"(?i)(?:({_PASSWORD}|{personal})|{_TOKEN})$")
        self._field_kind = lru_cache(4096)(
            lambda name: ("password" if match[1] else "token") if (match := field.search(name)) else ""
        )

    def find(self, value: Any) -> dict[str, str]:
        """Each sensitive value within, and its kind. Raises UnicodeEncodeError at half a character."""
        found: list[tuple[str, str]] = []
        texts: set[str] = set()
        level = [value]
        for _ in range(MAX_DEPTH + 1):
            deeper: list[Any] = []
            for item in level:
                if isinstance(item, str):
                    texts.add(item)
                elif isinstance(item, dict):
                    texts.update(item)
                    deeper += item.values()
                    for name in filter(self._field_kind, item):
                        each = held if isinstance(held := item[name], list) else [held]
                        found += [(self._field_kind(name), str(one)) for one in each if type(one) in (str, int)]
                elif isinstance(item, list):
                    deeper += item
            if not (level := deeper):
                break
        else:
            raise SkillwayError(f"A value is nested past the limit of {MAX_DEPTH} levels.")
        text = "\n".join(texts).encode()
        for index in sorted(self._any.Match(text) or ()):
            kind, pattern = self._kinds[index]
            found += [(kind, next(filter(None, match.groups()), b"").decode()) for match in pattern.finditer(text)]
        return {held: kind for kind, held in found if len(held.strip()) > 1 and _is_sensitive(kind, held)}


_finder = cache(_Finder)


class Redactor:
    """Redacts the values of one case, and can restore them for as long as it lives."""

    def __init__(self, key: bytes, settings: RedactionSettings, pseudonyms: Iterable[str] = ()) -> None:
        self._key = key
        self._finder = _finder(tuple(settings.keys), tuple(settings.patterns))
        self.pseudonyms = set(pseudonyms)
        self.real: dict[str, str] = {}
        """The real value behind each pseudonym that was made here."""

    def redact(self, value: Any) -> Any:
        try:
            found = self._finder.find(value)
        except UnicodeEncodeError:
            found = self._finder.find(value := mended(value))
        for held, kind in found.items():
            if held not in self.pseudonyms:
                pseudonym = self._pseudonym(held, kind)
                self.pseudonyms.add(pseudonym)
                self.real[pseudonym] = held
        return _swap(value, {real: pseudonym for pseudonym, real in self.real.items()}) if self.real else value

    def redact_output(self, output: Any) -> Any:
        """JSON that arrived as text is parsed first, so that its field names count."""
        return self.redact(parsed(output))

    def restore(self, value: Any) -> Any:
        return _swap(value, self.real)

    def _pseudonym(self, value: str, kind: str) -> str:
        noise = hashlib.shake_256(self._key + value.encode()).digest(len(value))
        if kind == "ip":
            ranges = {1: range(1, 10), 2: range(11, 100), 3: range(193, 224)}
            octets = [ranges[len(octet)] for octet in value.split(".")]
            return ".".join(str(choices[byte % len(choices)]) for choices, byte in zip(octets, noise, strict=False))
        hidden = value.index("@") if kind == "email" else len(value)  # the domain may be the evidence
        return "".join(map(_same_class, value[:hidden], noise)) + value[hidden:]


def _same_class(character: str, byte: int) -> str:
    if character.isdigit():
        return "123456789"[byte % 9]  # no zero, so that a number keeps its length
    if not character.isalpha():
        return character
    if not character.isupper() and not character.islower():
        return chr(0x4E00 + byte * 37)
    # Hex stays hex, and no letter appears that would turn a backslash before it into an escape.
    letters = "abcdef" if character in string.hexdigits else "ghijklmopqsvwxyz"
    return letters[byte % len(letters)].upper() if character.isupper() else letters[byte % len(letters)]


def _swap(value: Any, swaps: Mapping[str, str]) -> Any:
    if not swaps:
        return value
    finder = ahocorasick.Automaton()
    for old in swaps:
        finder.add_word(old, old)
    finder.make_automaton()
    few = list(swaps) if len(swaps) < 10 else ()

    def swapped(text: str) -> str:
        """The leftmost value goes first, and of those that start together the longest."""
        parts, done = list[str](), 0
        for start, _, old in sorted((last + 1 - len(old), -len(old), old) for last, old in finder.iter(text)):
            end = start + len(old)
            # A short value is swapped only as a whole word, so that a name does not alter the words that contain it.
            if start >= done and (len(old) >= 12 or _IN_WORD.isdisjoint(text[start - 1 : start] + text[end : end + 1])):
                parts += text[done:start], swaps[old]
                done = end
        return "".join([*parts, text[done:]])

    def visit(item: Any) -> Any:
        if isinstance(item, str):
            return swapped(item) if not few or any(map(item.__contains__, few)) else item
        if isinstance(item, dict):
            # A key is swapped only where it is data, such as an address: a weak password must not rename fields.
            return {key if key.replace("_", "").isalpha() else visit(key): visit(held) for key, held in item.items()}
        if isinstance(item, list):
            return [visit(held) for held in item]
        return int(swaps[str(item)]) if type(item) is int and str(item) in swaps else item

    return visit(value)
