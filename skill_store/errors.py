"""Errors that are the user's to fix. They are shown as a message, never as a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class SkillwayError(Exception):
    """Something that a person can put right, described so that they can."""


class Conflict(SkillwayError):
    """Someone else changed the thing first."""


class NotFound(SkillwayError):
    """No such case, skill or version."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the likely one, or else the choices."""
    choices = sorted(known)
    if close := get_close_matches(word, choices, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Use one of: {', '.join(choices[:20])}." if choices else "There are none yet."


def explain(error: ValidationError) -> str:
    """The first few problems of a record, as `field: cause`."""
    problems = []
    for problem in error.errors(include_url=False, include_input=False)[:3]:
        field = ".".join(map(str, problem["loc"]))
        cause = {"missing": "is required", "extra_forbidden": "is not a known field"}.get(problem["type"])
        cause = cause or problem["msg"].removeprefix("Value error, ")
        problems.append(f"{field}: {cause}" if field else cause)
    return "; ".join(problems)
