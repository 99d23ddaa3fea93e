"""Finding the part of the team's docs that says how to fix what was found. Nothing in it is run."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from agent.knowledge.library import READ, SEARCH
from skill_store.live.run import LiveRun
from skill_store.text.words import STOP_WORDS, words
from skill_store.tools.calls import Call

IN_HEADING = 3
"""A phrase in a section's heading counts this many times as much as one in its text."""
_NOT_DOCS = ("skill", "tool", "term", "finding")
_ASKS = re.compile(
    r"(?i)\bhow\b[^.?!]{0,30}\b(?:fix|solve|resolve|mend|repair|mitigate|recover|remediate)\b"
    r"|\bwhat(?:['’]?s| is) the (?:fix|remedy|solution|workaround)|\bwhat (?:now|next|to do)\b|\bnow what\b"
    r"|\bwhat (?:do|should|can|shall) (?:i|we) do\b|\b(?:any|a) (?:fix|workaround)\b|\bnext steps?\b"
    r"|\b(?:what does|is there|show me|check) (?:the|a|our) (?:runbook|playbook)"
    r"|^\W*(?:the )?(?:fix|remedy|runbook)\W*$"
    r"|怎么(?:修|解决|处理|办|恢复)|如何(?:修|解决|处理|恢复)|解决[办方][法案]"
)


def asks_for_fix(text: str) -> bool:
    return bool(_ASKS.search(text))


def _plain_words(text: str) -> list[str]:
    """Without times, ids and numbers, of which no document speaks."""
    without_ids = re.sub(r"[!-~]*\d[!-~]*", " ", text)
    return [word for word in words(without_ids) if word not in STOP_WORDS and len(word) > 1]


def _phrases(texts: Iterable[str]) -> set[tuple[str, str]]:
    """The pairs of neighbouring stems. None reaches across the end of a sentence or a label."""
    clauses = (clause for text in texts for clause in re.split(r"[.:;!?]\s|\n", text))
    return {pair for each in clauses for pair in pairwise(word.removesuffix("s")[:6] for word in _plain_words(each))}


def _fit(passage: dict[str, Any], cause: str, signs: Sequence[str]) -> int:
    """One shared word is chance, so only phrases count, and a heading that has all of the cause's name."""
    wanted, name = _phrases([cause, *signs]), set(_plain_words(cause))
    is_named = bool(name) and name <= set(_plain_words(passage["title"]))
    in_heading, in_text = (len(wanted & _phrases([passage[part]])) for part in ("title", "text"))
    return IN_HEADING * (in_heading + is_named) + in_text


def section_on(live: LiveRun, actor: str, cause: str, evidence: Sequence[str]) -> dict[str, Any] | None:
    """The passage, in full, that quotes the evidence or names the cause. Its searches are steps of the run."""
    signs = [line for line in evidence if not line.startswith("Check: ")]
    passages: dict[str, dict[str, Any]] = {}
    for text in filter(None, (" ".join(signs), cause)):
        query = " ".join(dict.fromkeys(_plain_words(text)))
        if query and (search := live.make(Call(SEARCH, {"query": query}, "how to fix it"), actor)).answered:
            passages |= {each["id"]: each for each in search.output["passages"] if each["kind"] not in _NOT_DOCS}
    best = max(passages.values(), key=lambda each: _fit(each, cause, signs), default=None)
    if not best or not _fit(best, cause, signs):
        return None
    if best["level"] != "full" and (whole := live.make(Call(READ, {"passage_id": best["id"]}), actor)).answered:
        return dict(whole.output)
    return dict(best)
