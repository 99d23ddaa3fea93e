"""The reference files that teams edit: intent signals, products and their features, and the glossary.

All three are Markdown with `##` headings and bullets under them. Any other text is for the reader.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from skill_store.errors import SkillwayError, suggest
from skill_store.story.views import says
from skill_store.text.files import read_text

Intent = Literal["troubleshoot", "consult", "collect evidence", "assign responsibility"]
INTENTS: tuple[Intent, ...] = get_args(Intent)
_BULLET = re.compile(r"\s*(?:[-*+•]|\d+\.)\s+(.+)")


@dataclass(frozen=True)
class Term:
    """`name (alias, alias): text`"""

    name: str
    aliases: tuple[str, ...]
    text: str
    line: int

    def named_in(self, text: str) -> int:
        """The length of the longest of its names that the text has, or 0."""
        return max(
            (len(name) for name in (self.name, *self.aliases) if says(text.casefold(), name.casefold())), default=0
        )


def listed(text: str) -> list[str]:
    return [item for piece in re.split(r"[,，、;；]", text) if (item := piece.strip(" `*\"'“”"))]


def _term(text: str, line: int) -> Term:
    head, *rest = re.split(r"[:：]", text, maxsplit=1)
    name, *aliases = listed(re.sub(r"[(（)）]", ",", head)) or [""]
    return Term(name, tuple(aliases), "".join(rest).strip(" *"), line)


def _sections(path: Path) -> Iterator[tuple[Term | None, list[tuple[int, str]]]]:
    text = (
        re.sub(r"(?s)<!--.*?-->", lambda comment: "\n" * comment[0].count("\n"), read_text(path).replace("\xa0", " "))
        if path.exists()
        else ""
    )
    heading: Term | None = None
    bullets: list[tuple[int, str]] = []
    for number, line in enumerate(text.splitlines(), 1):
        if title := re.match(r"##\s*([^#\s].*)", line):
            yield heading, bullets
            heading, bullets = _term(title[1], number), []
        elif bullet := _BULLET.match(line):
            bullets.append((number, bullet[1]))
    yield heading, bullets


def intent_signals(folder: Path) -> dict[Intent, list[str]]:
    path, signals = folder / "intent-signals.md", {}
    for heading, bullets in _sections(path):
        if heading:
            if not (intent := next((known for known in INTENTS if known == heading.name.lower()), None)):
                raise SkillwayError(
                    f"{path}:{heading.line}: {heading.name!r} is not an intent. {suggest(heading.name, INTENTS)}"
                )
            signals[intent] = [signal.casefold() for _, bullet in bullets for signal in listed(bullet)]
    return signals


def products(folder: Path) -> dict[Term, list[Term]]:
    """Each product's features. A feature's text lists the actions that suit it."""
    sections = _sections(folder / "product-features.md")
    return {heading: [_term(text, line) for line, text in bullets] for heading, bullets in sections if heading}


def glossary(folder: Path) -> list[Term]:
    terms = (_term(text, line) for _, bullets in _sections(folder / "glossary.md") for line, text in bullets)
    return [term for term in terms if term.name and term.text]
