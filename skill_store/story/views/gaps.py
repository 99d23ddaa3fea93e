"""What an output cannot show. An error shows nothing; a cut-off listing shows what is there, never what is not."""

import re
from functools import lru_cache
from typing import Any

CUT_OFF = "the listing is not whole"

_ERROR_KEYS = frozenset(["error", "Error", "isError", "is_error"])
_ERROR_DETAIL = re.compile(
    r"(?i)(?:is_?)?error(?:_?(?:code|type|message|description))?|(?:status_?)?code|status|message|msg|details?|reason"
    r"|type|content|ok|success|(?:request|trace)_?id|retry(?:able|_?after)|hint"
)
_MORE_FLAGS = {"truncated", "is_truncated", "isTruncated", "IsTruncated", "has_more", "hasMore", "partial"}
_MORE_TOKENS = {"next_cursor", "nextCursor", "next_page", "next_page_token", "nextPageToken", "next_token", "NextToken"}
_MORE = _MORE_FLAGS | _MORE_TOKENS
_CUT = r"(?:truncated|\d+ more (?:lines|rows|items|results|entries)|(?:lines|rows|items) omitted|已截断)"
_CUT_NOTE = rf"(?:[\[(<]|\.\.\.|…|--)[^\n\[(<]{{0,40}}?{_CUT}[^\n]{{0,80}}"
CUT_MARK = re.compile(rf"(?i)[ .…]{{0,8}}{_CUT_NOTE}|\W{{0,8}}(?:(?:output|results?|response|log) )?truncated\W{{0,8}}")
"""A line that says that others were left out."""
_CUT_ENDING = re.compile(r"(?i)(?:[\[(<]|\.\.\.|…) ?(?:output )?truncated[^\n\])>]{0,40}[\])>]?$")
_MARK_LENGTH = 160


class Partial[T](list[T]):
    """Some members of a list. There may be others."""


class Absent(ValueError):
    """An output is whole and no error, and has no such field."""


class AtLeast(ValueError):
    """A count of something that was cut off."""

    def __init__(self, least: float) -> None:
        super().__init__(CUT_OFF)
        self.least = least


def is_error(value: Any) -> bool:
    """Whether this is an error and its details alone. A record that has an `error` among its fields is not."""
    if not isinstance(value, dict) or _ERROR_KEYS.isdisjoint(value):
        return False
    stated = any(value.get(key) and type(value[key]) in (str, dict, bool) for key in _ERROR_KEYS)
    status = str(value.get("status", "error")).lower()
    only_details = all(_ERROR_DETAIL.fullmatch(str(key)) for key in value)
    return stated and only_details and (status == "error" or status.isdigit())


def is_cut_off(value: Any) -> bool:
    """Whether an output says that there is more: by a field, or in its first or last line."""
    if isinstance(value, str):
        first = value[:_MARK_LENGTH].partition("\n")[0]
        last = value[-_MARK_LENGTH:].rstrip().rpartition("\n")[2]
        return _say_cut_off(first, last)
    if isinstance(value, dict) and not _MORE.isdisjoint(value):
        return any(value[key] is True or (key in _MORE_TOKENS and value[key]) for key in _MORE.intersection(value))
    return isinstance(value, Partial)


@lru_cache(1024)
def _say_cut_off(first: str, last: str) -> bool:
    return bool(CUT_MARK.fullmatch(first) or CUT_MARK.fullmatch(last) or _CUT_ENDING.search(last))


def require_output(value: Any) -> None:
    if is_error(value):
        raise ValueError("the output is an error")


def require_whole(value: Any) -> None:
    """Before saying that something is not in it."""
    require_output(value)
    if is_cut_off(value):
        raise ValueError(CUT_OFF)


def no_field(name: str, output: Any) -> ValueError:
    return (ValueError if is_cut_off(output) else Absent)(f"there is no field {name!r}")


def listing[T](members: list[T], source: Any) -> list[T]:
    """What was drawn from a source is as whole as the source."""
    return Partial(members) if is_cut_off(source) else members
