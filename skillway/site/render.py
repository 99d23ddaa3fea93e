"""Filling in templates. Everything is escaped unless this package made it."""

import re
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup, escape

from replay.audit.timeline import Timeline
from skillway.site.observations import observation

HERE = Path(__file__).parent
_TONES = {
    "good": "active pinned merged pass agree complete correct finished approved made highway added",
    "bad": "failed fail disagree wrong incomplete withdrawn blocked error high refused against stopped removed",
    "warn": "held waiting wait awaiting paused interrupted unrecorded pending handed handover without running "
    "hands changed replaced",
}


def _when(time: datetime | str | None, seconds: bool = False) -> str:
    return str(time or "").replace("T", " ")[: 19 if seconds else 16]


def _fields(value: Any) -> str:
    return " · ".join(map(str, value.values())) if isinstance(value, dict) else str(value or "")


def _spans(text: str) -> Markup:
    """A Story's sentence, with its code spans as code."""
    return Markup(re.sub(r"`([^`]*)`", r"<code>\1</code>", str(escape(text[:1].upper() + text[1:]))))


def _badge(word: Any) -> Markup:
    tone = next((tone for tone, words in _TONES.items() if str(word).partition(" ")[0] in words.split()), "plain")
    return Markup('<span class="badge {}">{}</span>').format(tone, word) if word else Markup()


templates = Environment(
    loader=FileSystemLoader(HERE / "templates"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals.update(observation=observation)
templates.filters.update(
    when=_when, fields=_fields, spans=_spans, badge=_badge, case_url=lambda case: f"/case?id={quote(case, safe='')}"
)


def case_report(timeline: Timeline) -> str:
    """One file, which needs no other."""
    style = Markup((HERE / "static" / "site.css").read_text(encoding="utf-8"))
    return templates.get_template("report.html").render(
        timeline=timeline, case=timeline.case, style=style, standalone=True, whole=True
    )
