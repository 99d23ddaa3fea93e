"""Calls over a range of time. A recording answers a narrower range, where its rows can be told apart by time."""

import re
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from skill_store.text.times import parse_time
from skill_store.tools.actions import Actions
from skill_store.tools.calls import Args, Call, parsed

_STARTS = re.compile(r"(?i)(?:time_?|date_?)?(?:start|from|since|after|begin|earliest)(?:_?(?:time|date|ts|at))?")
_ENDS = re.compile(r"(?i)(?:time_?|date_?)?(?:end|to|until|before|stop|latest)(?:_?(?:time|date|ts|at))?")
_TIME_FIELD = re.compile(r"(?i)[@_]?(?:ts|t|time|timestamp|datetime|date|at|(?:created|logged|event)_?(?:at|time))")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?|1\d{9}(?:\d{3})?\b")
_CAPS = re.compile(r"(?i)limit|size|top|tail|count|max\w*|page_?size")
_MORE = re.compile(r"(?i)truncat|more|next|cursor|partial")


@dataclass(frozen=True)
class Range:
    start: datetime
    end: datetime
    rest: Args
    """The call's other arguments."""


def moment(value: Any) -> datetime | None:
    with suppress(ValueError):
        return parse_time(value) if _MOMENT.fullmatch(str(value)) else None
    return None


@lru_cache(4096)
def _bounds(names: tuple[str, ...]) -> tuple[str, str]:
    return next(filter(_STARTS.fullmatch, names), ""), next(filter(_ENDS.fullmatch, names), "")


def bounds(args: Args) -> tuple[str, ...]:
    """The names of the arguments that start and end the call's range, if it has one."""
    return _bounds(tuple(args)) if range_of(args) else ()


def range_of(args: Args) -> Range | None:
    first, last = _bounds(tuple(args))
    if first and last and (start := moment(args[first])) and (end := moment(args[last])):
        return Range(start, end, {name: value for name, value in args.items() if name not in (first, last)})
    return None


def key_apart_from_range(actions: Actions, call: Call) -> Hashable:
    return actions.key(call.tool, asked.rest if (asked := range_of(call.args)) else call.args)


def _time_of(row: Any) -> datetime:
    found = None
    if isinstance(row, dict) and len(names := list(filter(_TIME_FIELD.fullmatch, row))) == 1:
        found = moment(row[names[0]])
    elif isinstance(row, str) and (match := _MOMENT.match(row.lstrip("[ "))):
        found = moment(match[0])
    if not found:
        raise ValueError("a row has no one time")
    return found


def narrowed(output: Any, recorded: Range, wanted: Range) -> Any:
    """What the tool would have said of the wanted range. Raises ValueError where that cannot be known."""
    if (recorded.start, recorded.end) == (wanted.start, wanted.end):
        return output
    if not recorded.start <= wanted.start <= wanted.end <= recorded.end:
        raise ValueError("the recording does not cover the range")
    output = parsed(output)
    if isinstance(output, str):
        return "\n".join(narrowed(output.splitlines(), recorded, wanted))
    if isinstance(output, dict) and len(lists := [name for name in output if isinstance(output[name], list)]) == 1:
        rows = output[lists[0]]
        kept, rest = narrowed(rows, recorded, wanted), {k: v for k, v in output.items() if k != lists[0]}
        counts = [name for name, held in rest.items() if type(held) is int and held == len(rows)]
        for name, held in rest.items():
            if name not in counts and held and (_MORE.search(name) or not isinstance(held, str | bool)):
                raise ValueError(f"{name} may depend on the range")
        return output | dict.fromkeys(counts, len(kept)) | {lists[0]: kept}
    if not isinstance(output, list):
        raise ValueError("the output has no rows")
    if any(_CAPS.fullmatch(name) and str(cap) == str(len(output)) for name, cap in recorded.rest.items()):
        raise ValueError("the rows may have been cut short")
    timed = [(_time_of(row), row) for row in output]
    if not all(recorded.start <= time <= recorded.end for time, _ in timed):
        raise ValueError("the range is not of the rows' own time")
    return [row for time, row in timed if wanted.start <= time <= wanted.end]
