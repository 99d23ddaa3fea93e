"""Words, in English and Chinese, for comparing texts with no model."""

import re
from functools import lru_cache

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
