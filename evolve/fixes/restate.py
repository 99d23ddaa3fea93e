"""Stating a finding as a reviewer would have it. It may come to hold less widely, and never more."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache

from evolve.fixes import scoring
from evolve.fixes.evidence import tried
from evolve.fixes.findings import Finding
from evolve.fixes.occasions import Occasions
from evolve.induce.evidence.base import Evidence
from evolve.induce.layout import Mask
from replay.gate.verdict import LUCK
from skill_store.story import views
from skill_store.story.expressions import quoted
from skill_store.text.times import parse_time
from skill_store.text.words import TOKEN, stems


def _shared_start(texts: Collection[str]) -> str:
    first, last = min(texts), max(texts)
    return first[: next((n for n, (a, b) in enumerate(zip(first, last, strict=False)) if a != b), len(first))]


def _lacking_only(finding: Finding, constants: Sequence[str]) -> Iterator[Evidence]:
    """Where the write adds one item to a line, that the item is absent; and not that some longer phrase is."""
    first, history = finding.grounds[0], finding.history
    if first.kind != "absence" or not first.line or len(finding.looked_at) != 1:
        return
    (read,) = finding.looked_at
    outputs = {views.text_of(each.scope[read.name]) for each in history.frame.all_examples() if read.name in each.scope}
    opening = re.sub(r"\W*\w*$", "", _shared_start(outputs).partition("\n")[0])
    for item in constants if opening and history.masker(opening)[0] == opening else ():
        if views.says(first.words, item) and not views.says(opening, item):
            text = f"says({read.name}, {quoted(opening)}) && !says({read.name}, {quoted(item)})"
            yield replace(tried(text, history.index, first.reads, item, first.about), kind="absence", line=first.line)


@lru_cache(4096)
def _date(text: str) -> datetime | None:
    with suppress(ValueError):
        return parse_time(text)
    return None


def _by_its_own_clock(finding: Finding) -> Iterator[Evidence]:
    """A system that shows no date near ours may keep another clock. Its dates are then compared with each other."""
    first, history = finding.grounds[0], finding.history
    if first.text != f"timestamp({first.about}) < time":
        return
    examples, near = history.layout.examples, timedelta(days=scoring.SAME_CLOCK_DAYS)
    columns = (column for column in history.index.columns if column.is_time and not column.several)
    dates = ((examples[bit].scope["time"], _date(held[0])) for column in columns for bit, held in column.values.items())
    if all(abs(now - date) > near for now, date in dates if date):
        yield from (each for each in history.in_order if each.about == first.about)


def _not_yet_made(finding: Finding, occasions: Occasions) -> Iterator[Evidence]:
    """That a field still has the value which the write's own output says it changes.

    A top-up leaves usage over the limit. With no such condition, the same finding would ask for another.
    """
    history, shown = finding.history, finding.holds & occasions.before
    if finding.read_again(occasions) & finding.fails:
        return
    reported = [{path[-1]: str(held) for path, held in views.fields(output) if path} for output in occasions.outputs]
    for column in (each for each in history.index.columns if history.looked_at(each.expression) <= finding.looked_at):
        usual = [value for (_, value), mask in column.masks.items() if not shown & ~mask]
        after = [value for fields in reported for name, value in fields.items() if name.endswith(column.path)]
        if len(usual) == 1 and not column.several and after and str(usual[0]) not in after:
            is_amount = isinstance(usual[0], str) and re.fullmatch(views.NUMBER, usual[0])
            text = (
                f"number({column.expression}) == {float(usual[0]):g}"
                if is_amount
                else f"{column.expression} == {quoted(usual[0])}"
            )
            yield tried(text, history.index, column.output.reads, column.path, column.expression)


def restated(finding: Finding, occasions: Occasions) -> Finding:
    """Its first condition is replaced only by one that holds nowhere else, and in most of the same runs."""
    first, count, known = finding.grounds[0], finding.history.count, occasions.before | occasions.without
    others = (*_lacking_only(finding, TOKEN.findall(occasions.words)), *_by_its_own_clock(finding))
    for other in (each for each in others if not each.holds & ~first.holds & known):
        if count(other.holds & occasions.before) > count(first.holds & occasions.before) / 2:
            finding = replace(finding, grounds=(other, *finding.grounds[1:]))
            break
    guard = next(filter(finding.history.is_general, _not_yet_made(finding, occasions)), None)
    return finding.narrowed(guard) if guard and guard.text not in finding.conditions else finding


def for_such_tickets(finding: Finding, occasions: Occasions, alike: Mask, others: Iterable[Finding]) -> Finding:
    """With a word of the ticket that a kindred finding depends on, if all that got this write had it, and not by luck.

    History may hold no ticket that has the fault and lacks the word, and so cannot show that the fix is needless there.
    """
    count, made, own = finding.history.count, occasions.before, stems(finding.grounds[0].words)
    kindred = {text for other in others if own & stems(other.grounds[0].words) for text in other.conditions}
    for word in (each for each in finding.history.of_tickets if each.text in kindred):
        by_luck = (count(word.holds & alike) / count(alike)) ** count(made)
        if word.text not in finding.conditions and not made & ~word.holds and by_luck <= LUCK:
            return finding.narrowed(word)
    return finding
