"""Untrusted text inside Markdown: it stands in a code span that it cannot leave."""

import re


def inert(text: str) -> str:
    """One line with no backtick, and no dollar sign that a host would expand."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).replace("`", "'").replace("$", "＄").split())


def code(text: str) -> str:
    text = re.sub("!$", "！", inert(text))  # a host runs what follows an exclamation mark and a backtick
    return f"`{text or ' '}`"
