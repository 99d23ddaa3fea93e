"""Options and output that the commands share. Trace text reaches the terminal as text, never as control codes."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated, Any
from unicodedata import east_asian_width

import typer

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
MAX_CELL = 70


def group(description: str | None = None) -> typer.Typer:
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def _time(text: str) -> datetime:
    from skill_store.text.times import parse_time

    try:
        return parse_time(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error


def time_option(description: str) -> Any:
    return typer.Option(parser=_time, metavar="TIME", help=description)


Json = Annotated[bool, typer.Option("--json", help="Print JSON alone; progress goes to standard error.")]
AsOf = Annotated[datetime | None, time_option("When the window ends. Default: now.")]
Since = Annotated[datetime | None, time_option("Only cases raised at or after this time.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster, not on this machine's cores.")
]
Reason = Annotated[str, typer.Option(help="Why, for the audit record.")]


def pairs(items: Iterable[str] | None) -> dict[str, str]:
    split = [item.partition("=") for item in items or ()]
    if bad := next(("".join(parts) for parts in split if not parts[0].strip() or not parts[1]), None):
        raise typer.BadParameter(f"{bad!r} is not KEY=VALUE")
    return {key.strip(): value for key, _, value in split}


def say(text: str = "") -> None:
    print(_CONTROL.sub("\ufffd", text))


def warn(text: str) -> None:
    print(_CONTROL.sub("\ufffd", text), file=sys.stderr, flush=True)


def say_json(value: Any) -> None:
    print(json.dumps(value, default=_plain))


def _plain(value: Any) -> Any:
    from skill_store.text.times import parse_time, stamp

    return stamp(parse_time(value)) if isinstance(value, datetime) else str(value)


def cell(value: Any, limit: int = MAX_CELL) -> str:
    if isinstance(value, dict):
        value = ", ".join(f"{name}={field}" for name, field in value.items())
    text = (
        f"{value:%Y-%m-%d %H:%M}"
        if isinstance(value, datetime)
        else " ".join(str("" if value is None else value).split())
    )
    return text if len(text) <= limit else text[: limit - 1] + "…"


def say_table(headings: Sequence[str], rows: Iterable[Sequence[Any]], limit: int = MAX_CELL) -> None:
    def width(text: str) -> int:
        return len(text) if text.isascii() else sum(1 + (east_asian_width(character) in "WF") for character in text)

    lines = [list(headings), *([cell(value, limit) for value in row] for row in rows)]
    widths = [max(map(width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(text + " " * (size - width(text)) for text, size in zip(line, widths, strict=True)).rstrip())
