"""Names for what no expert has named: a finding, in the words of its reading; and a skill, in those of its tickets."""

import re
from collections.abc import Collection, Iterable

from evolve.fixes.findings import Finding
from evolve.fixes.kinds import Kind
from skill_store.text.words import STOP_WORDS, words

MAX_WORDS = 8
MAX_LISTED = 600
"""Characters of the description that may go to the list of findings."""
_FILLERS = STOP_WORDS - {"on"}
_SIGNS = {">=": "reaches", "<=": "at_most", ">": "over", "<": "under", "!=": "not"}


def _plain(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]+", text.lower()) if word not in _FILLERS][:MAX_WORDS]


def cause_of(finding: Finding) -> str:
    """Such as `airplane_mode_on`, `line_status_suspended` or `permissions_lacks_sms`. By its rarest reading."""
    history = finding.history
    first = min((ground for ground in finding.grounds if ground.reads), key=lambda ground: history.count(ground.holds))
    label = history.frame.label if first.on_row else min((r.label for r in history.looked_at(first.text)), default="")
    left, _, right = first.words.partition(" ")
    sign = next((word for sign, word in _SIGNS.items() if f" {sign} " in first.text), "")
    if first.line:
        said = f"{label} lacks {first.words}" if first.kind == "absence" else first.words.partition(" (")[0]
    elif first.kind == "relation":
        is_named = " before " in first.words or first.words.endswith((" differ", " expired"))
        return "_".join(_plain(first.words if is_named else f"{left} {sign or 'is'} {right}")) or "fault"
    elif first.kind == "value":
        said = right if first.about in finding.history.reads else first.words
    else:
        said = f"{first.words} {'unusual' if first.kind == 'absence' else 'high' if '>' in first.text else 'low'}"
    is_bare = len(_plain(said)) < 3 and not set(_plain(said)) & set(_plain(label))
    return "_".join(_plain(f"{label} {said}" if is_bare else said)) or "fault"


def _topic(kind: Kind) -> str:
    """The phrase that comes first in its tickets, which is where they say what is wrong."""
    texts = [run.case.question.text.casefold() for run in kind.runs]

    def place(phrase: str) -> int:
        return sum(text.index(phrase) if phrase in text else len(text) for text in texts)

    return min(kind.about, key=place, default=kind.probe.label.replace("_", " "))


def skill_name(kind: Kind, taken: Collection[str]) -> str:
    name = "-".join(["fix", *([word for word in words(_topic(kind)) if word.isascii()] or ["ticket"])])[:58].strip("-")
    return next(each for each in (name, *(f"{name}-{n}" for n in range(2, len(taken) + 3))) if each not in taken)


def description(kind: Kind, causes: Iterable[str]) -> str:
    """When to use it comes first, since some hosts show only the start."""
    when = " or ".join(f'"{phrase}"' for phrase in kind.about)
    names = list(dict.fromkeys(cause.replace("_", " ") for cause in causes))
    listed = [name for n, name in enumerate(names, 1) if len(", ".join(names[:n])) <= MAX_LISTED]
    more = f" and {len(names) - len(listed)} more" * (listed != names)
    return (
        f"Use when {f'a ticket mentions {when}' if when else 'someone reports a problem'}. "
        f"Proposes fixes, and checks that they worked. Looks for: {', '.join(listed)}{more}."
    )
