"""Words, in English and Chinese, for comparing texts with no model."""

import re
from functools import lru_cache

ALARM = re.compile(
    r"(?i:error|fail|fatal|warn|denied|refus|reject|forbid|unable|cannot|can't|couldn't|didn't|invalid|missing|exceed"
    r"|timed? out|expired|insufficient|unavail|unreach|unhealth|unauthori|crash|kill|exception|abnormal|mismatch|broken"
    r"|conflict|blocked|inactive|disabled|suspend|overdue|\bnot\b|\bno\b|\bdead\b|\bdown\b)|\bNot[A-Z]|\bErr"
    r"|错误|失败|异常|超时|拒绝|无法|不足|过期|无效|告警"
)
_ALL_WELL = re.compile(
    r"(?i)ok(ay)?|fine|good|green|healthy|normal|nominal|running|ready|active|alive|up|online|available|enabled|valid"
    r"|connected|current|stable|success(ful)?|succeeded|pass(ed)?|clear(ed)?|completed?|done|info|正常|成功|健康"
)
_ALL_CLEAR = re.compile(
    r"(?i)\bfalse (alarm|positive)|\bno (issue|fault|problem|action|bug|error)|\bnot an? (issue|fault|problem|bug)"
    r"|\bnothing\b|\bas (designed|intended|expected)|^(none|ok|healthy|normal|approved?|pass(ed)?|valid|compliant)$"
    r"|误报|正常"
)
TOKEN = re.compile(r"[A-Za-z0-9_](?:[A-Za-z0-9_.@+-]*[A-Za-z0-9_])?")
NAMING = re.compile(r"(?:^|\.)(?:NAME|ID|名称)$")
"""The heading of a table's column of names."""
_CODE = re.compile(r"[A-Z][A-Z_]*[-_]?\d{3,5}|[A-Za-z]{1,4}\d{1,2}")
_GREETING = re.compile(
    r"(?i)(\W|hi|hello|hey|there|team|all|folks|good (morning|afternoon|evening)|morning|anyone( here| around)?|are "
    r"you there"
    r"|(i )?(need|have) (some help|help|a (quick )?question)|quick question|can you help( me)?|你好|您好|在吗|在不在"
    r"|请问|有人吗|哈喽)*+"
)
STOP_WORDS = frozenset(
    [
        "a",
        "an",
        "and",
        "are",
        "as",
        "at",
        "be",
        "been",
        "but",
        "by",
        "can",
        "could",
        "did",
        "do",
        "does",
        "for",
        "from",
        "get",
        "had",
        "has",
        "have",
        "hi",
        "hello",
        "how",
        "i",
        "if",
        "in",
        "into",
        "is",
        "it",
        "its",
        "me",
        "my",
        "of",
        "on",
        "or",
        "our",
        "please",
        "so",
        "that",
        "the",
        "their",
        "them",
        "then",
        "there",
        "this",
        "to",
        "us",
        "was",
        "we",
        "were",
        "what",
        "when",
        "which",
        "while",
        "who",
        "why",
        "will",
        "with",
        "would",
        "you",
        "your",
    ]
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|(?=([\u3400-\u9fff]{2}))")


@lru_cache(65536)
def words(text: str) -> tuple[str, ...]:
    """The lower-case words of prose or of a name in any style. Chinese gives pairs of characters."""
    return tuple((match[0] or match[1]).lower() for match in _WORD.finditer(text))


@lru_cache(65536)
def stems(text: str) -> frozenset[str]:
    return frozenset(word.removesuffix("s")[:6] for word in words(text) if len(word) > 1 and word not in STOP_WORDS)


def is_greeting(text: str) -> bool:
    return bool(_GREETING.fullmatch(text))


def is_code(token: str) -> bool:
    """Such as E1042 or v2: it has digits, and names a kind of thing."""
    return bool(_CODE.fullmatch(token))


def looks_like_id(token: str) -> bool:
    return len(token) > 4 and any(map(str.isdigit, token))


@lru_cache(65536)
def is_alarming(text: str) -> bool:
    return bool(ALARM.search(text.replace("_", " ")))


@lru_cache(65536)
def is_reassuring(text: str) -> bool:
    """Whether a phrase, or a field with its value, says that all is well: `state ok`, `ready true`, `failed false`."""
    *field, value = words(text) or ("",)
    if value in ("false", "null", "none"):
        return is_alarming(" ".join(field))
    last = field[-1] if value == "true" and field else value
    return bool(_ALL_WELL.fullmatch(last)) and not {"not", "no"} & set(field)


def says_all_clear(cause: str) -> bool:
    """Whether a cause's name says that nothing is wrong."""
    return bool(_ALL_CLEAR.search(" ".join(words(cause))))
