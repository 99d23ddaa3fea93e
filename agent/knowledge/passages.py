"""A passage: one section of a document, one row of a table, or one symbol of code."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from skill_store.text.words import STOP_WORDS, words

Level = Literal["line", "overview", "full"]
LENGTHS: dict[Level, int] = {"line": 140, "overview": 500, "full": 10**9}
CHARACTERS_PER_TOKEN = 4
_ASKING = frozenset(
    [
        "about",
        "after",
        "all",
        "also",
        "am",
        "any",
        "anything",
        "before",
        "being",
        "customer",
        "customers",
        "each",
        "else",
        "ever",
        "every",
        "few",
        "he",
        "her",
        "him",
        "his",
        "just",
        "know",
        "let",
        "may",
        "me",
        "might",
        "more",
        "much",
        "must",
        "need",
        "needs",
        "now",
        "only",
        "other",
        "over",
        "please",
        "say",
        "says",
        "shall",
        "she",
        "should",
        "some",
        "someone",
        "something",
        "such",
        "tell",
        "than",
        "thanks",
        "these",
        "they",
        "thing",
        "those",
        "too",
        "under",
        "until",
        "up",
        "user",
        "users",
        "very",
        "want",
        "wants",
        "way",
        "where",
        "whether",
        "yet",
        "s",
        "t",
        "most",
        "least",
        "another",
        "find",
        "step",
        "steps",
        "require",
        "required",
        "often",
        "usually",
        "really",
        "still",
        "again",
        "什么",
        "怎么",
        "如何",
        "为什",
        "是否",
        "可以",
        "请问",
        "一下",
        "我们",
        "客户",
        "多少",
        "哪些",
        "这个",
        "意思",
    ]
)
_PARTICLES = re.compile(
    r"(?i)\bhow (long|large|big|far|soon)\b|\bmeans?\b|什么意思|为什么|什么|怎么|如何|哪里|哪些|多久|多少|是否|可以"
    r"|请问|错误码|[的了吗呢啊吧是在和与及或把被我你他她它]"
)
_NAME = re.compile(
    r"[A-Za-z]\w*_\w+|[A-Za-z][a-z\d]*(?:[A-Z][a-z\d]+)+|[A-Z][A-Z\d]{2,}(?:-\d+)?|(?<![\w.])\d{3,6}(?![\w.]\d)",
    re.ASCII,
)


@dataclass(frozen=True)
class Passage:
    id: str
    source: str
    kind: str
    """doc, table, code, term, tool, skill, finding or external."""
    title: str
    context: str
    """The headings above it, or the class around it."""
    text: str
    line: int = 1

    def at(self, level: Level) -> str:
        text = self.text if level == "full" else " ".join(self.text.split())
        return text if len(text) <= LENGTHS[level] else text[: LENGTHS[level] - 1].rsplit(" ", 1)[0] + "…"


def tokens(text: str) -> int:
    """About what a model would count. A Chinese character is a token by itself."""
    return len(text) // CHARACTERS_PER_TOKEN + (len(text.encode()) - len(text)) // 2 + 1


def searchable(text: str) -> str:
    """The text as the keyword index takes it: names split into words, and Chinese into pairs of characters."""
    return " ".join(map(_split, re.findall(r"[A-Za-z0-9]+(?:-[A-Z][a-z]\b)?|[\u3400-\u9fff]+|[^\W\x00-\x7f]+", text)))


@lru_cache(200_000)
def _split(token: str) -> str:
    token = token.replace("-", "")
    parts = words(token) if token.isalpha() else ()
    if not token.isascii():
        return " ".join(parts) if parts and "\u3400" <= token[0] <= "\u9fff" else token.lower()
    return " ".join(dict.fromkeys([token.lower(), *(parts if min(map(len, parts), default=0) > 2 else ())]))


def query_terms(text: str) -> list[str]:
    """The words of a question that say what it is about."""
    words = searchable(_PARTICLES.sub(" ", text)).split()
    return [
        term
        for term in dict.fromkeys(words)
        if term not in STOP_WORDS and term not in _ASKING and (len(term) > 1 or term.isdigit())
    ]


def names(text: str) -> set[str]:
    """Symbols, codes and in-house names: the things that the graph links."""
    return {name.lower() for name in _NAME.findall(text)}
