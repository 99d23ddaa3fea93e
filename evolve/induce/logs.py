"""How far back a log's events count. Lines of the last incident stay in a log long after it is over."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import timedelta

from evolve.induce.evidence.base import Output
from evolve.induce.evidence.wording import Masker
from evolve.induce.layout import Layout, mask_of
from skill_store.story import views

SPANS = {"1m": 1, "2m": 2, "5m": 5, "15m": 15, "1h": 60, "6h": 360, "24h": 1440, "48h": 2880}
MOST = 0.8
"""Of the cases whose log has an unusual line, this share have their latest within the shorter span."""
UNUSUAL = 0.25
"""A wording is unusual if no more than this share of cases have it."""


@dataclass(frozen=True)
class Log:
    recent: Output
    """Where signs are looked for. It reaches further back than most need, so that a slow reporter loses none."""
    latest: Output
    """What must be quiet for nothing to be wrong."""


def _within(output: Output, layout: Layout, span: str) -> Output:
    values = {}
    for bit, value in output.values.items():
        try:
            kept = views.recent(value, layout.examples[bit].scope["time"], timedelta(minutes=SPANS[span]))
        except ValueError:
            continue
        values[bit] = kept
    expression = f'recent({output.expression}, duration("{span}"))'
    return replace(output, expression=expression, values=values, known=mask_of(values))


def as_log(output: Output, layout: Layout, masker: Masker) -> Log:
    ages: list[dict[str, float]] = []
    for bit, value in output.values.items():
        time = layout.examples[bit].scope["time"]
        events = sorted(views.events(value, time))
        ages.append({masker(text)[0]: (time - at).total_seconds() / 60 for at, text in events})
    cases_with = Counter(wording for own in ages for wording in own)
    unusual = ([age for wording, age in own.items() if cases_with[wording] <= UNUSUAL * len(ages)] for own in ages)
    latest = sorted(min(own) for own in unusual if own) or sorted(min(own.values()) for own in ages if own)
    usual_age, spans = latest[int(MOST * (len(latest) - 1))] if latest else 0, list(SPANS)
    place = next((n for n, span in enumerate(spans[:-1]) if SPANS[span] >= usual_age), len(spans) - 2)
    return Log(_within(output, layout, spans[min(place + 2, len(spans) - 1)]), _within(output, layout, spans[place]))
