"""Whether a value is what its name announces. What a tool says about a secret is evidence, and is not the secret."""

import ipaddress
import re
from collections.abc import Iterator
from itertools import pairwise

from skill_store.privacy.finding.rule import SECRETS, Kind, Span

_STATES = frozenset(
    """none null nil nan true false yes no not ok on off n/a na set unset empty blank absent present invalid valid
    incorrect wrong bad good weak strong short long old new stale unknown error failure success mismatch match hidden
    optional mandatory reset sent ready active inactive unavailable available unreachable timeout fine same different
    default auto manual required too must cannot could should please enter permission access authentication auth
    connection context such file files found case-sensitive
    str string int bool text varchar bytes include omit same-origin basic bearer md5 scram-sha-256
    denied expired failed changed revoked locked rotated rejected accepted updated redacted masked filtered encrypted
    hashed enabled disabled provided supplied configured verified needed used stored saved leaked compromised completed
    forgotten malformed unchanged undefined unauthorized forbidden missing pending expiring working failing
    falsch abgelaufen incorrecta incorreta 错误 过期 无效 正确 为空""".split()  # noqa: SIM905
)
"""A phrase with one of these is a remark."""
_ORDINARY = _STATES | frozenset(
    """the a an of for to in at by from with and or but if it this that my your is was are has have be being can will
    does did do still now also never always only just again correct""".split()  # noqa: SIM905
)
_REFERENCE = re.compile(
    "|".join(
        [
            r"\$[A-Z_][A-Z_\d]*|\$[a-z_.]*(?:pass|pw|token|secret|key)[a-z_]*|\$\d|\$[{(].*|%\w+%",  # a variable
            r"SKILLWAY_SECRET_\w+|(?:self|this|os|config|settings|process|var|args|request)\.[A-Za-z_.]+|password",
            r"\{\{.*|\{\w*\}|%\(?\w*\)?s|<[^<>]*>|<[a-z]+|[xX]{3,}",  # a slot or a mask
            r"""[A-Za-z_]+(?:\.[A-Za-z_]+)+[(\[](?:\D*|\d\d+\))|[A-Za-z_]+(?:\(\)|[(\[](?:["'].*)?)""",  # a call
            r"arn:.*|\w+://.*",  # where it is kept
        ]
    )
)
_NO_TOKEN = re.compile(
    r"(?:[A-Z][a-z]{1,14})+|[a-z]+(?:ed|ing)|\d+[.,][\d.,]+"
    r"|(?i:(?:[a-z]+[_-])?(?:expired|invalid|missing|mismatch|not|revoked|denied|failed|error)(?:[_-][a-z]+){0,2})"
)
_PATH = re.compile(r"(?:~|\.{0,2})(?:/[\w.@-]+)+/?|[A-Z]:\\.*")
_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_STORE_NAME = re.compile(r"(?:[a-z\d]+[.-])*(?:creds?|credentials|tls|certs?|registry|regcred|v\d)(?:[.-][a-z\d]+)*")
_PHONE = re.compile(r"\+?\(?\d(?:[ ().-]{0,2}\d){6,14}")
_PERSON = re.compile(r"[^\W\d_]+(?:[ .,'’·-]{1,2}[^\W\d_]+){0,5}\.?")
_POSTAL = re.compile(
    r"(?=.*(?:\b\d{1,5}[A-Za-z]?\b,? +[^\W\d]{2}|[^\W\d]{3}\.? \d{1,4}[a-z]?(?:,|$)))[^:/=@]*|.*[路街号区室].*"
)
_NETWORK = re.compile(r"\d+\.\d+\.\d+|\b0x")
_SCHEME = re.compile(r"[A-Za-z][\w-]{1,24} +(?=\S)")
_PARAMETER = re.compile(r"""([\w.-]+)=\\?"?([^\s;,"'\\]+)""")
_SESSION = re.compile(r"(?i)sess|sid$|auth|token|jwt|secret|key|remember|login|[cx]srf")
_WORDS = re.compile(r"[A-Z]?[a-z]+(?:[/-][A-Z]?[a-z_]+)+")
_COOKIE_ATTRIBUTES = ("path", "domain", "expires", "max-age", "samesite")


def is_ordinary(value: str) -> bool:
    """Whether it is a word such as `expired`, or a remark made with one, such as `not_found` or `too short`."""
    text = value.lower().strip(" .,:;!?()[]<>")
    if text in _ORDINARY or not any(map(str.isalnum, text)):
        return True
    words = re.split(r"[\s_-]+", text)
    if " " in text:
        return words[0].rstrip(",.:").isalpha() and not _STATES.isdisjoint(words)
    return _ORDINARY.issuperset(words) or text.startswith(("错误", "不正确", "已过期", "什么", "多少", "对的", "正确"))


def looks_random(value: str) -> bool:
    """Whether a long run of it changes between digits, capitals and small letters more often than words do."""
    for run in re.findall(r"[A-Za-z0-9+/]{12,}", value):
        classes = [(character.isdigit(), character.isupper()) for character in run if character.isalnum()]
        # A capital before a small letter starts a word, so that change does not count.
        changes = sum(
            one != other and (one, other) != ((False, True), (False, False)) for one, other in pairwise(classes)
        )
        if changes * 5 > len(run):
            return True
    return False


def is_public_ip(value: str) -> bool:
    try:
        address = ipaddress.ip_address(value)
    except ValueError:
        return False
    return address.is_global and not address.is_multicast


def is_card(value: str) -> bool:
    digits = value.replace(" ", "").replace("-", "")
    if not re.fullmatch(r"(?:4\d|5[1-5]|2[2-7]|3[05-8]|6[025])\d{13,14}|3[47]\d{13}", digits):
        return False
    from stdnum import luhn

    return bool(luhn.is_valid(digits))


def _fits(kind: Kind, value: str) -> bool:
    if kind in SECRETS and (_TIME.fullmatch(value) or (_PATH.fullmatch(value) and not looks_random(value))):
        return False
    match kind:
        case Kind.SECRET_OR_ITS_NAME:
            return _fits(Kind.TOKEN, value) and not _STORE_NAME.fullmatch(value.strip("[]"))
        case Kind.TOKEN:
            return len(value) >= 6 and not _NO_TOKEN.fullmatch(value)
        case Kind.KEY:
            # Marks part the words of a path or an id, which are seldom in mixed case.
            joined = value if value.islower() or value.isupper() else re.sub(r"[\W_]", "", value)
            return " " not in value and looks_random(joined) and not _UUID.fullmatch(value)
        case Kind.PIN:
            return value.isdigit() and 4 <= len(value) <= 8
        case Kind.PERSON:
            return bool(_PERSON.fullmatch(value))
        case Kind.PHONE:
            return bool(_PHONE.match(value)) and not _TIME.fullmatch(value) and not _NETWORK.search(value[:8])
        case Kind.IDENTIFIER:
            return len(value) <= 45 and sum(map(str.isdigit, value)) >= 2 and not re.search(r"\.[a-z]{2}", value)
        case Kind.CARD:
            return is_card(value)
        case Kind.ADDRESS:
            return len(value) <= 200 and bool(_POSTAL.fullmatch(value)) and not _NETWORK.search(value)
        case Kind.IP:
            return is_public_ip(value)
    return True


def within(kind: Kind, value: str) -> Iterator[Span]:
    """The parts to hide of a value whose name announces this kind."""
    if kind is Kind.COOKIES:
        yield from _cookies(value)
    elif kind is Kind.AUTHORIZATION or (kind in SECRETS and value.lower().startswith(("bearer ", "basic "))):
        yield from _credentials(value)
    elif (bare := value.strip()) and not _REFERENCE.fullmatch(bare) and _fits(kind, bare):
        # `Will Long` and `1 Church of Mary Road` are no remarks, though they have ordinary words.
        is_named = kind in (Kind.PERSON, Kind.STREET, Kind.ADDRESS) and bare.lower() not in _ORDINARY and bare.istitle()
        if is_named or not is_ordinary(bare) or (kind is Kind.PERSON and bare in ("Will", "Long", "Do", "An", "Can")):
            yield Span(start := value.index(bare), start + len(bare), kind)


def _credentials(value: str) -> Iterator[Span]:
    """What follows the scheme, which stays: one token, or parameters."""
    start = scheme.end() if (scheme := _SCHEME.match(value)) else 0
    if re.match(r"\w+=[^=\s]", value[start:]):
        for parameter in _PARAMETER.finditer(value, start):
            if re.search(r"(?i)sig|response|token|key|mac|secret|pass", parameter[1]) and parameter[1][-3:] != "ers":
                yield from (span.moved(parameter.start(2)) for span in within(Kind.TOKEN, parameter[2]))
    elif token := re.match(r"\S+", value[start:]):
        yield from (span.moved(start) for span in within(Kind.TOKEN, token[0]))


def _cookies(value: str) -> Iterator[Span]:
    """Each cookie but the likes of `lang=en`."""
    if "=" not in value:
        yield from within(Kind.TOKEN, value.partition(" ")[0])
    for cookie in _PARAMETER.finditer(value):
        name, held = cookie.groups()
        if name.lower() not in _COOKIE_ATTRIBUTES:
            kind = Kind.PASSWORD if _SESSION.search(name) else Kind.TOKEN
            if len(held) >= (4 if kind is Kind.PASSWORD else 8) and not _WORDS.fullmatch(held):
                yield from (span.moved(cookie.start(2)) for span in within(kind, held))
