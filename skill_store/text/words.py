"""Words, in English and Chinese, for comparing texts with no model."""

import re
from functools import lru_cache

ALARM = re.compile(
    r"(?i:error|fail|fatal|warn|denied|refus|reject|forbid|unable|cannot|can't|couldn't|didn't|invalid|missing|exceed"
    r"|timed? out|expired|insufficient|unavail|unreach|unhealth|unauthori|crash|kill|exception|abnormal|mismatch|broken"
    r"|conflict|blocked|inactive|disabled|suspend|overdue|\bnot\b|\bno\b|\bdead\b|\bdown\b)|\bNot[A-Z]|\bErr"
    r"|错误|失败|异常|超时|拒绝|无法|不足|过期|无效|告警"
)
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
