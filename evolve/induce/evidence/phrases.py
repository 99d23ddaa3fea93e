"""Evidence in text: a phrase that is there, one that is lacking, and the numbers beside phrases."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from evolve.generalize.outputs import rows_of
from evolve.generalize.subjects import SLOT, mention
from evolve.induce.evidence.base import Evidence, Fixed, Offer, Output, Wanted, value_of
from evolve.induce.evidence.thresholds import Measure
from evolve.induce.evidence.wording import BREAK, Masker, contexts_in, phrases_in
from evolve.induce.layout import Mask, members
from evolve.induce.scoring import wording_cost
from skill_store.story import views
from skill_store.story.expressions import quoted
from skill_store.text.words import NAMING

AT_LIMIT = (1, 0.9)
"""A labelled fraction, such as `pods: 10/10`, is tried as full and as nearly full."""
USUALLY_THERE = 0.9
"""A phrase can be lacking only if this share of the other examples have it."""
MAX_CODES = 8
"""A number that takes no more values than this, such as an exit status, may be a code and not an amount."""
CODE = 0.3
"""The roughness of taking a number for a code."""
PAST_EVENT = 0.3
"""The roughness of quoting a dated line, of any age, from an output that also says how things stand now."""
BARE_NAME = 0.5
"""The roughness of saying only that the subject is listed."""
_CLOCK_TIME = re.compile(r"\d\d:\d\d:\d\d")
_LEVEL = re.compile(r"(?i)(?:level\W{1,3})?(?:warn(?:ing)?|err(?:or)?|fatal|crit(?:ical)?|severe)")
"""Every kind of trouble is logged at these levels, so none of them is a sign of one kind."""
_FRACTION = re.compile(r"([^\W\d][\w.-]*:) ?(\d[\d.]*[A-Za-z]*/\d[\d.]*[A-Za-z]*)(?![\w/])")


def lines_of(value: Any) -> list[str]:
    """Without comments, a table's headings or the names of rows, none of which says what is wrong."""
    if rows := rows_of(value):
        return ["\t".join(cell for name, cell in row.items() if not NAMING.search(name)) for row in rows]
    if isinstance(value, str):
        return [line for line in value.splitlines() if not line.lstrip().startswith("#")]
    texts = (
        held for path, held in views.leaves(value) if isinstance(held, str) and not (path and NAMING.search(path[-1]))
    )
    return [line for text in texts for line in text.splitlines()]


class Phrases:
    """One output's phrases, in classes by the examples that they occur in."""

    def __init__(
        self, output: Output, masker: Masker, subject: tuple[str, Mapping[int, str]] | None, is_log: bool
    ) -> None:
        """With a `subject`, its name and its value in each example, a phrase may say that a line is about it."""
        self.output, self._subject = output, subject[0] if subject else ""
        lines: dict[str, Mask] = defaultdict(int)
        distinct: dict[tuple[Any, str], tuple[Any, Mask]] = {}
        for bit, value in output.values.items():
            key = value if isinstance(value, str) else id(value), subject[1].get(bit, "") if subject else ""
            distinct[key] = value, distinct.get(key, (None, 0))[1] | 1 << bit
        for (_, own), (value, mask) in distinct.items():
            for line in set(lines_of(value)):
                lines[mention(own).sub(SLOT, line) if own and own in line else line] |= mask
        self.lines, self._masker = lines, masker
        self.wordings: dict[str, Mask] = defaultdict(int)
        for line, mask in lines.items():
            self.wordings[masker(line)[0]] |= mask
        self._dated = {masker(line)[0] for line in lines if not is_log and _CLOCK_TIME.search(line[:30])}
        self._classes: dict[Mask, list[Evidence]] = {}
        self._phrases: dict[Mask, list[tuple[str, float, str]]] = defaultdict(list)
        for phrase, (mask, roughness, wording) in self._index().items():
            if not (is_log and _LEVEL.fullmatch(phrase)):
                self._phrases[mask].append((phrase, roughness, wording))
        self._best: dict[tuple[Mask, str], Evidence] = {}

    def _index(self) -> dict[str, tuple[Mask, float, str]]:
        segments: dict[str, tuple[Mask, str]] = {}
        for wording, mask in sorted(self.wordings.items()):
            for segment in wording.split(BREAK):
                before, first = segments.get(segment, (0, wording))
                segments[segment] = before | mask, first
        found: dict[str, tuple[Mask, float, str]] = {}
        for segment, (mask, wording) in segments.items():
            for phrase, roughness in phrases_in(segment):
                roughness += PAST_EVENT * (wording in self._dated) + BARE_NAME * (SLOT in phrase and " " not in phrase)
                before, smoothest, line = found.get(phrase, (0, roughness, wording))
                found[phrase] = (
                    (before | mask, roughness, wording) if roughness < smoothest else (before | mask, smoothest, line)
                )
        return found

    def says(self, phrase: str) -> str:
        parts = [part for piece in phrase.split(SLOT) for part in (piece and quoted(piece), self._subject)][:-1]
        return f"says({self.output.expression}, {' + '.join(filter(None, parts))})"

    def _best_of(self, mask: Mask, cause: str) -> Evidence:
        """The phrase of a class that a person would quote. Of equals, the fullest."""
        if mask not in self._classes:
            output = self.output
            self._classes[mask] = [
                Evidence(
                    phrase,
                    "relation" if SLOT in phrase else "value",
                    mask,
                    output.known,
                    output.reads,
                    phrase,
                    wording,
                    wording,
                    roughness,
                    output.on_row,
                )
                for phrase, roughness, wording in sorted(self._phrases[mask], key=lambda each: (-len(each[0]), each[0]))
            ]
        if (mask, cause) not in self._best:
            best = min(self._classes[mask], key=lambda each: round(wording_cost(each, cause), 6))
            text = self.says(best.words)
            differs = f'{self.output.expression} != "" && !{text}'
            self._best[mask, cause] = replace(best, text=text, opposite=f"!{text}", differs=differs)
        return self._best[mask, cause]

    def evidence(self, wanted: Wanted) -> Iterator[Evidence]:
        known = self.output.known
        own = known & wanted.examples
        others = known & wanted.teaching & ~own
        enough, anchor = max(1, wanted.share * own.bit_count()), None
        for mask in self._phrases if own else ():
            if (count := (mask & own).bit_count()) >= enough:
                yield self._best_of(mask, wanted.cause)
            elif not count and (mask & others).bit_count() >= max(1, USUALLY_THERE * others.bit_count()):
                # An error or an empty output lacks the phrase too, so the rest of the output must be there.
                if anchor := anchor or self._anchor(own | others):
                    present = self._best_of(mask, wanted.cause)
                    text = f"{anchor.text} && !{present.text}"
                    absent = replace(present, text=text, opposite="", kind="absence", holds=anchor.holds & ~mask)
                    yield replace(absent, lacked=present.words)

    def _anchor(self, examples: Mask) -> Evidence | None:
        always = (self._best_of(mask, "") for mask in self._phrases if mask & examples == examples)
        return min(always, key=lambda each: (each.roughness, each.text), default=None)

    def numbers(self) -> Iterator[Offer]:
        """The numbers beside phrases, as amounts and as codes."""
        found: dict[str, dict[float, Mask]] = defaultdict(lambda: defaultdict(int))
        wordings: dict[str, str] = {}
        for line, mask in self.lines.items():
            wording, numbers = self._masker(line)
            for number, contexts in zip(numbers, contexts_in(wording), strict=False):
                for context in contexts:
                    found[context][number] |= mask
                    wordings[context] = min(wording, wordings.get(context, wording))
        output = self.output
        for context, masks in sorted(found.items()):
            if len(masks) < 2:
                continue
            values: dict[int, list[float]] = defaultdict(list)
            for number, mask in masks.items():
                for bit in members(mask):
                    values[bit].append(number)
            line = wordings[context]
            yield Measure(
                output,
                f"numbers({output.expression}, {quoted(context)})",
                values,
                context,
                True,
                line=line,
                roughness=CODE,
            )
            if len(masks) <= MAX_CODES and context.endswith(views.ANY_NUMBER):
                codes = (number for number in masks if number.is_integer() and number < 1000)
                yield Fixed([self._code(context, int(number), masks[number], line) for number in codes])

    def _code(self, context: str, number: int, mask: Mask, line: str) -> Evidence:
        output, code = self.output, context.replace(views.ANY_NUMBER, str(number))
        found = Evidence(self.says(code), "value", mask, output.known, output.reads, code, line, line, CODE)
        differs = f"numbers({output.expression}, {quoted(context)}).exists(n, n != {number})"
        return replace(found, on_row=output.on_row, differs=differs)

    def fractions(self) -> Iterator[Evidence]:
        """Used against limit, where a line gives both."""
        full: dict[tuple[str, float], Mask] = defaultdict(int)
        for line, mask in self.lines.items():
            for label, fraction in _FRACTION.findall(line) if "/" in line else ():
                for level in (level for level in AT_LIMIT if (value_of("ratio(x)", fraction) or 0) >= level):
                    full[label, level] |= mask
        output = self.output
        for (label, level), mask in sorted(full.items()):
            text = f"ratios({output.expression}, {quoted(label)}).exists(n, n >= {level})"
            found = Evidence(text, "relation", mask, output.known, output.reads, f"{label} exceeded", label)
            yield replace(found, on_row=output.on_row, roughness=1 - level)
