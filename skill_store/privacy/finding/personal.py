"""Personal data that is known by its look. A bare number is evidence, unless the words around it say what it is.

libphonenumber and python-stdnum judge the candidates, and are loaded at the first.
"""

import re
from collections.abc import Iterator
from functools import partial
from importlib import import_module

from skill_store.privacy.finding.rule import Kind, Rule, Span
from skill_store.privacy.finding.values import is_card, is_public_ip

_LOCAL = r"[\w.+À-ɏ-]"
_EMAIL = re.compile(rf"(?<!{_LOCAL}){_LOCAL}{{1,64}}@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.([A-Za-z]{{2,}})\b", re.ASCII)
_NOT_MAIL = ("service", "socket", "timer", "mount", "slice", "png", "jpg", "svg", "webp", "js", "css", "internal")
_STREET = r"\b\d{1,5}[A-Za-z]? (?:[A-Z][a-z]+ ){1,3}(?:Road|Rd|Street|St|Avenue|Ave|Lane|Boulevard|Blvd|Terrace)\b"
_NO_UNIT = r"(?![\d.]\d| ?(?:bytes|[KMGT]?i?B|[nmµ]?s|字节)\b)"
_INTERNATIONAL = r"\+[1-9](?:[ ().-]{0,2}\d){7,14}"
_NORTH_AMERICAN = r"\([2-9]\d\d\) ?\d{3}[ -]\d{4}\b|\b[2-9]\d\d(?:-\d{3}-|\.\d{3}\.)\d{4}\b"
_PHONE_CUE = (
    r"(?:\b(?i:phone|mobile|tel|whatsapp|(?:call|text|reach|ring) (?:me|us|him|her|them)|my number)"
    r"(?: (?:number|is|at|on|back))*[.:]? |(?:手机|电话|号码|联系|致电|用户)[^\x00-\x7f]{0,4} ?)"
)
_CHINESE_MOBILE = r"\b(1[3-9]\d{9}) ?[^\x00-\x7f]{0,4}(?:号|手机|电话|短信)"
_NATIONAL = r"\(?\d(?:[ ()-]{0,2}\d){9,11}"
_CARD = r"\b[2-6]\d{3}(?:[ -]?\d){11,12}\b"
_CARD_CUE = re.compile(r"(?i)card|visa|amex|\bpan\b|\bcc|charg|\bpa(?:y|id)|bill|refund|declin|卡")
_IBAN = r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b"
_NATIONAL_IDS = {
    "us.ssn": r"\b(\d{3}-\d\d-\d{4})\b",
    "cn.ric": r"\b([1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dXx])\b",
    "br.cpf": r"\b(\d{3}\.\d{3}\.\d{3}-\d\d)\b",
    "es.dni": r"\b(\d{8}[A-Z])\b",
    "it.codicefiscale": r"\b([A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z])\b",
    "mx.curp": r"\b([A-Z]{4}\d{6}[HM][A-Z]{5}[A-Z\d]\d)\b",
    "kr.rrn": r"\b(\d{6}-[1-4]\d{6})\b",
    "fr.nir": r"\b([12] \d\d \d\d \d\d \d{3} \d{3} \d\d)\b",
    "in_.aadhaar": r"\b([2-9]\d{3} \d{4} \d{4})\b",
}
"""By python-stdnum's name for each, in the spellings that no count or size has."""
_BRITISH_ID = r"\b([A-CEGHJ-PR-TW-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D])\b"
_ID_CUE = (
    r"(?:\b(?i:ssn|passport|aadhaar|cpf|dni|nino|pesel|bsn|national id|tax id|social security)"
    r"(?: (?:number|no\.?|is))* |(?:身份证|护照)号?码?[是为]? ?)([A-Z]{0,2}\d(?:[ .-]?\d){5,17}[A-Z]?)\b"
)
_NOT_PRIVATE = (
    r"(?:[1-9]|1[1-9]|[2-9]\d|1[0-68]\d|17[013-9]|19[013-9]|2\d\d)\.\d{1,3}"
    r"|172\.(?:\d|1[0-5]|3[2-9]|[4-9]\d|\d{3})|192\.(?:\d\d?|1[0-57-9]\d|16[0-79]|2\d\d)"
)
"""Most addresses in a log are private, and are not worth a closer look."""
_IPV4 = rf"\b(?:{_NOT_PRIVATE})\.\d{{1,3}}\.\d{{1,3}}\b"
_IPV6 = r"\b[23][0-9a-fA-F]{3}:[0-9a-fA-F]{1,4}:[0-9a-fA-F:]{2,30}"
_VERSION_CUE = re.compile(
    r"(?i)(?:version|\bver\b|\bv\b|sdk|firmware|build|release|grade[ds]?|patch|kernel|driver|\boid|section|版本)"
    r"""[\W_]*(?:(?:is|was|from|to|of|[\d.]+)\W+){0,4}$|[a-z]/$|[=~^<>]=\s?$|\w[.-]$"""
)
_NETWORK_CUE = re.compile(r"(?i)\b(?:from|ip|addr\w*|host|dns|\w*server|client|peer|ping|via|src|dst|remote)\W+$|//$")


def _emails(line: str) -> Iterator[Span]:
    for match in _EMAIL.finditer(line):
        is_login = match[0].startswith("git@") or re.search(
            r"://[^\s/]*$", line[max(0, match.start() - 80) : match.start()]
        )
        if match[1] not in _NOT_MAIL and not is_login:
            after_escape = line[match.start() - 1 : match.start() + 1] in ("\\n", "\\t")
            yield Span(match.start() + after_escape, match.end(), Kind.EMAIL)


def _international_phones(line: str) -> Iterator[Span]:
    import phonenumbers

    for match in re.finditer(rf"(?<![A-Za-z\d]){_INTERNATIONAL}(?!\d){_NO_UNIT}", line):
        number = match[0]
        while len(number) > 8 and not re.fullmatch(r"\+\d+\.\d+", number):
            if phonenumbers.is_possible_number_string(number, "ZZ"):
                yield Span(match.start(), match.start() + len(number), Kind.PHONE)
                break
            number = number.rpartition(" ")[0]  # another number may follow it


def _national_phones(line: str) -> Iterator[Span]:
    pattern = rf"(?<![\d.-])({_NORTH_AMERICAN})(?![.-]\d)|{_CHINESE_MOBILE}|{_PHONE_CUE}({_NATIONAL})(?!\d){_NO_UNIT}"
    for match in re.finditer(pattern, line, re.ASCII):
        yield Span(*match.span(match.lastindex or 0), Kind.PHONE)


def _streets(line: str) -> Iterator[Span]:
    return (Span(*match.span(), Kind.STREET) for match in re.finditer(_STREET, line))


def _cards(line: str) -> Iterator[Span]:
    for match in re.finditer(rf"(?<![.-]){_CARD}{_NO_UNIT}", line, re.ASCII):
        is_grouped = re.fullmatch(r"\d{4}(?:[ -]\d{4,6}){2,3}", match[0])
        if (is_grouped or _CARD_CUE.search(line, max(0, match.start() - 60), match.end() + 40)) and is_card(match[0]):
            yield Span(*match.span(), Kind.CARD)


def _ibans(line: str) -> Iterator[Span]:
    from stdnum import iban

    for match in re.finditer(_IBAN, line, re.ASCII):
        # The last group may be the next word, such as a currency.
        for number in (match[0], match[0].rpartition(" ")[0]):
            if iban.is_valid(number, check_country=False):
                yield Span(match.start(), match.start() + len(number), Kind.IDENTIFIER)
                break


def _national_ids(validator: str | None, pattern: str, line: str) -> Iterator[Span]:
    for match in re.finditer(rf"(?<![.-]){pattern}(?![-.]\d| \d{{4}}\b)", line, re.ASCII):
        if not validator or import_module(f"stdnum.{validator}").is_valid(match[1]):
            yield Span(*match.span(1), Kind.IDENTIFIER)


def _ips(line: str) -> Iterator[Span]:
    for match in re.finditer(rf"{_IPV4}(?![.+-]\w)|{_IPV6}", line, re.ASCII):
        before = line[max(0, match.start() - 60) : match.start()]
        if not is_public_ip(match[0]) or _VERSION_CUE.search(before):
            continue
        # Small numbers are more often a version.
        is_small = "." in match[0] and (match[0][1] == "." or max(map(int, match[0].split("."))) < 32)
        if not is_small or _NETWORK_CUE.search(before) or re.match(r":\d", line[match.end() : match.end() + 2]):
            yield Span(*match.span(), Kind.IP)


RULES = [
    Rule(r"@[A-Za-z0-9.-]+\.[A-Za-z]{2}", _emails),
    Rule(rf"(?:^|[^A-Za-z\d]){_INTERNATIONAL}", _international_phones),
    Rule(rf"{_NORTH_AMERICAN}|{_CHINESE_MOBILE}|{_PHONE_CUE}\(?\d", _national_phones),
    Rule(_STREET, _streets),
    Rule(_CARD, _cards),
    Rule(_IBAN, _ibans),
    *(Rule(f"(?:^|[^.]){pattern}", partial(_national_ids, name, pattern)) for name, pattern in _NATIONAL_IDS.items()),
    *(Rule(pattern, partial(_national_ids, None, pattern)) for pattern in (_BRITISH_ID, _ID_CUE)),
    Rule(f"{_IPV4}|{_IPV6}", _ips),
]
