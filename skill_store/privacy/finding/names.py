"""What the name of a field, column, variable or option says of its value. Its last words decide."""

import re
from functools import lru_cache

from skill_store.privacy.finding.rule import Kind, KindOf

PASSWORD_WORDS = (
    "password|passwd|passphrase|passcode|passwort|kennwort|wachtwoord|contraseña|senha|mot.de.passe|пароль"
    "|密码|密碼|口令|パスワード|비밀번호"
)
_CHINESE_TOKENS = "密钥|秘钥|令牌"
_SECRET_KEYS = (
    "api|access|secret|private|priv|master|signing|encryption|account|auth|app|client|consumer|license|subscription"
    "|shared|admin|service|session|hmac"
)
_PERSONS = "first|last|middle|full|given|family|maiden|legal|real|customer|contact|holder|recipient|patient|passenger"
_PHONES = "phone|telephone|cellphone|mobile|tel|fax|msisdn"
_IDENTIFIERS = (
    "ssn|social_?security|national_?(?:id|insurance|identity)|nino|tax_?id|passport|aadhaar|cpf|dni|id_?card|iban|(?:id|account)_?number"
    "|drivers?_?licen[sc]e|bank_?account|dob|birthday|birth_?date|date_?of_?birth|cvv|cvc"
    "|zip|zip_?code|post_?code|postal_?code"
)
_CHINESE_IDENTIFIERS = "身份证|护照|银行卡|邮编"
_NUMBER = "(?:_?(?:number|num|no))?s?"

SECRET_STEMS = (
    rf"{PASSWORD_WORDS}|pass|pwd|[_.-]pw|psk|secret|token|credential|creds|_pat|jwt|basic.?auth"
    rf"|(?:{_SECRET_KEYS})[ _.-]?key|masterauth"
    rf"|authorization|cookie|(?:\b|_)(?:pin|otp)|{_CHINESE_TOKENS}"
)
KEY_STEMS = "key|hmac|auth|sig|signature|salt|sess(?:ion)?(?:id)?|sid"
PERSONAL_STEMS = (
    rf"(?:{_PERSONS}|sur)[ _.-]?name|{_PHONES}|{_IDENTIFIERS.replace('_?', '[ _.-]?')}|card|street|address"
    r"|line[12]|(?:ship|bill|deliver)_?to"
    rf"|姓名|手机|电话|地址|住址|{_CHINESE_IDENTIFIERS}"
)
_QUALIFIER = (
    r"\d+|v\d|base|data|value|string|hash|digest|hex|b64|base64|plain|raw|new|old|confirm|confirmation"
    r"|prod|production|live|staging|dev|test"
)
AFTER_STEM = rf"(?i:(?:[ _.-]?(?:{_QUALIFIER}|s|number|num|no|code|lines?|name|号码?))*)"
"""For triggers: each name below ends with one of the stems, and then this."""

_QUALIFIERS = re.compile(rf"(?:_(?:{_QUALIFIER}))+$")
_NOT_SENSITIVE = re.compile(
    r"(?:^|_)(?:public|pub|has|is|use|using|min|max|num|total|existing|pull)_"
    r"|(?:next|page|continuation|pagination|sync|cancel|cancellation|unexpected|eos|bos|pad)_token$"
    r"|(?:idempotency|partition|primary|foreign|sort|cache|routing|object|row|dedup|host|group|trace)_key$"
    r"|(?:proxy|cgi|uwsgi|grpc|first|second|last|render|boarding|tests?)_pass$"
)
_KINDS = [
    (Kind.PASSWORD, rf"(?:{PASSWORD_WORDS})s?|pwd|_pw|\b\w+_pass|(?:db|require|store|key|user|admin|root|ssh)pass"),
    (Kind.PASSWORD, r"_psk|masterauth|(?:jwt|client|app|api|session|cookie|webhook|signing|shared)_?secret"),
    (Kind.SECRET_OR_ITS_NAME, r"^_secrets?"),
    (
        Kind.TOKEN,
        rf"token|secrets?|credentials?|_creds|\w_pat|_jwt|basic_auth|_(?:{_SECRET_KEYS})_?keys?|apikey|_pass|{_CHINESE_TOKENS}",
    ),
    (Kind.KEY, r"_(?:key|hmac|auth|sig|signature|salt|session|sid|tokens)|sess(?:ion)?id"),
    (Kind.PIN, r"_(?:pin|otp)(?:_code)?"),
    (Kind.AUTHORIZATION, r"authorization"),
    (Kind.COOKIES, r"cookies?"),
    (Kind.PERSON, rf"_(?:card)?(?:{_PERSONS}|sur)_?name|姓名"),
    (Kind.PHONE, rf"_(?:{_PHONES}){_NUMBER}|(?:手机|电话)号?码?"),
    (Kind.IDENTIFIER, rf"_(?:{_IDENTIFIERS}){_NUMBER}|_card_?(?:number|no)|(?:{_CHINESE_IDENTIFIERS})号?码?"),
    (Kind.CARD, r"_(?:card|pan|cc)"),
    (Kind.STREET, r"_street(?:_?(?:address|name))?|_house_?number|_address_?lines?"),
    (Kind.ADDRESS, r"address(?:es)?|_(?:ship|bill|deliver)_to|地址|住址"),
    (Kind.IP, r"_(?:ip|addr)"),
]
_ENDINGS = [(kind, re.compile(f"(?:{ending})$")) for kind, ending in _KINDS]
_ADDRESS_LINE = re.compile(r"(?:^|_)address_\d$")
_ADDRESS_PART = re.compile(r"(?:lines?|street|house|number|building|apartment|apt|unit|flat|suite|detail)(?:_\d)?")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")


def snake(name: str) -> str:
    """`DBPassword`, `db.password` and `--db-password` are all `db_password`."""
    return "_".join(_WORD.findall(name[-100:])).lower().replace("b_64", "b64").replace("_v_", "_v")


def _built_in(name: str) -> Kind | None:
    words = snake(name)
    if _ADDRESS_LINE.search(words):
        return Kind.STREET
    if words in ("line_1", "line_2"):
        return Kind.ADDRESS
    words = _QUALIFIERS.sub("", words)
    if _NOT_SENSITIVE.search(words):
        return None
    if words == "pass":
        return Kind.TOKEN  # alone, it is as often a test's result
    return next((kind for kind, ending in _ENDINGS if ending.search(f"_{words}")), None)


def naming(custom: tuple[str, ...]) -> KindOf:
    """The built-in names, and a team's own."""
    endings = tuple(name.lower() for name in custom)
    return lru_cache(8192)(lambda name: Kind.CUSTOM if name.lower().endswith(endings) else _built_in(name))


def kind_within(outer: Kind, name: str) -> Kind | None:
    """What a field holds whose own name says nothing, inside one of this kind."""
    words = snake(name)
    if outer in (Kind.ADDRESS, Kind.STREET):
        return Kind.STREET if _ADDRESS_PART.fullmatch(words) else None
    if outer is Kind.CUSTOM or words in ("value", "string_value", "number", "first", "last"):
        return outer
    is_secret = outer in (Kind.PASSWORD, Kind.TOKEN, Kind.SECRET_OR_ITS_NAME, Kind.COOKIES)
    return Kind.KEY if is_secret and not words.endswith(("id", "name", "version")) else None
