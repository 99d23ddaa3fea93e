"""A finding: what shows just before a write, never in a run that was solved without it, and no longer afterwards."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import and_, or_

from evolve.fixes import evidence, scoring
from evolve.fixes.history import History
from evolve.fixes.occasions import Occasions
from evolve.generalize.survey import Read
from evolve.induce.evidence.base import Evidence, Wanted
from evolve.induce.layout import Mask, members
from replay.moments import JudgedRun
from skill_store.story.expressions import Unknown, holds
from skill_store.story.views import says
from skill_store.text.words import stems

NO_READINGS = ("", "Error: the backend is unavailable")


@dataclass(frozen=True, eq=False)
class Finding:
    history: History
    grounds: tuple[Evidence, ...]
    """The first says what is wrong. Any other says when that matters."""
    worth: float = 0

    @cached_property
    def holds(self) -> Mask:
        return reduce(and_, (ground.holds for ground in self.grounds))

    @cached_property
    def fails(self) -> Mask:
        """Where it is known not to hold."""
        return reduce(or_, (ground.known & ~ground.holds for ground in self.grounds))

    @cached_property
    def reads(self) -> frozenset[Read]:
        return frozenset().union(*(ground.reads for ground in self.grounds))

    @cached_property
    def looked_at(self) -> frozenset[Read]:
        return self.history.looked_at(self.grounds[0].text)

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(ground.text for ground in self.grounds)

    def read_again(self, occasions: Occasions) -> Mask:
        return reduce(or_, (occasions.after.get(read, 0) for read in self.looked_at), 0)

    def narrowed(self, ground: Evidence) -> Finding:
        return replace(self, grounds=(*self.grounds, ground))


class Search:
    """For one write, in one turn."""

    def __init__(
        self, occasions: Occasions, alike: Collection[JudgedRun], kinds: Iterable[Collection[JudgedRun]]
    ) -> None:
        """`alike` are the turn's runs of the kinds that need this write. In other kinds, its fault may do no harm."""
        self.occasions, self.history = occasions, occasions.history
        self._correct = self.history.of(run for run in alike if run.is_correct)
        self._normal = occasions.without & self.history.of(run for run in alike if run.ending == "solved")
        masks = list(map(self.history.of, kinds))
        self._words = [word for word in self.history.of_tickets if any(0 != word.holds & own != own for own in masks)]
        """One that only tells the kinds apart says nothing more about a ticket."""
        self._ranked: dict[Mask, list[Finding]] = {}

    def _against(self, finding: Finding) -> Mask:
        """Where it must not hold: in a run that was solved without the write, and in the last reading after it."""
        return self._normal | finding.read_again(self.occasions) & self.history.ends

    def _is_anothers(self, finding: Finding, shown: Mask) -> bool:
        """Whether some other write nearly always came between the reading and this one, and may have removed it.

        It has not, if the finding was seen to outlast it, or is about the very thing that this write acts on.
        """
        history, usually = self.history, scoring.NEARLY_ALL * self.history.count(shown)
        return not finding.looked_at <= self.occasions.acts_on and any(
            history.count(shown & since) >= usually and not finding.holds & history.read_after[read].get(form, 0)
            for read in finding.looked_at
            for form, since in history.read_before[read].items()
        )

    def _weighed(self, finding: Finding, wanted: Mask, wrong: int) -> Finding:
        count, occasions = self.history.count, self.occasions
        first, shown, missed = finding.grounds[0], finding.holds & wanted, finding.fails & wanted
        contrast = first.known & ~first.holds & (occasions.without | finding.read_again(occasions))
        if min(count(contrast), count(shown & self._correct)) < scoring.MIN_SHAPING:
            return replace(finding, worth=0)
        # One that other faults hide takes a second round to find. One that comes and goes with them is their symptom.
        hidden = count(finding.fails & occasions.earlier, shown)
        unexplained = count(missed & self._correct) + scoring.GUESS * count(missed & ~self._correct) + hidden
        further = [scoring.cost(each, "") for each in finding.grounds[1:] if each.reads]
        cost = scoring.cost(first, occasions.words) + sum(further) + scoring.SECOND_READING * len(further)
        cost += scoring.REREAD * (len(finding.looked_at) - 1)
        return replace(finding, worth=scoring.worth(count(shown), unexplained, wrong, cost))

    def _offered(self, wanted: Mask) -> list[Evidence]:
        history, words, after = self.history, self.occasions.words, self.occasions.after
        offered: list[Evidence] = []
        for own in {wanted, wanted & self._correct}:  # a guess in a failed run must not hide what the others lacked
            offered += history.evidence(Wanted(words, own, own | self._normal))
        for read in history.frame.reads:
            restored = after.get(read, 0) & history.ends
            if history.count(restored) >= scoring.MIN_SHAPING:
                offered += history.evidence(
                    Wanted(words, wanted, wanted | self._normal | restored), (read, *read.needs)
                )
                offered += filter(history.is_general, evidence.unlike_restored(history.index, read, restored))
        shown = (each for each in offered if each.reads and history.count(each.holds & wanted) >= scoring.MIN_SHOWN)
        return self._plainest({each.text: each for each in shown}.values(), wanted)

    def _plainest(self, offered: Collection[Evidence], wanted: Mask) -> list[Evidence]:
        """What a reading is not gives way to what it is, and a fixed threshold to the limit that the system states."""
        count = self.history.count

        def is_plainer(other: Evidence, vague: Evidence) -> bool:
            if vague.kind == "absence":
                return other.kind == "value" and other.reads == vague.reads and not other.holds & ~vague.holds
            same_runs = not (other.holds ^ vague.holds) & other.known & vague.known
            return other.kind == "relation" and vague.about.startswith(other.about) and same_runs

        def gives_way(vague: Evidence) -> bool:
            if vague.line and any(says(vague.words, item) for item in self.occasions.words.split()[1:]):
                return False  # it lacks the very thing that the write adds
            enough = scoring.MOST * count(vague.holds & wanted)
            return any(is_plainer(other, vague) and count(other.holds & wanted) >= enough for other in offered)

        return [each for each in offered if each.kind in ("value", "relation") or not gives_way(each)]

    def _options(self, wanted: Mask) -> Iterator[Finding]:
        count, offered, too_wide = self.history.count, self._offered(wanted), []
        for each in offered:
            finding = Finding(self.history, (each,))
            yield self._weighed(finding, wanted, wrong := count(each.holds & self._against(finding)))
            if wrong:
                too_wide.append(self._weighed(finding, wanted, 0))
        for start in sorted(too_wide, key=lambda each: (-each.worth, each.conditions))[: scoring.STARTS]:
            shown, against = start.holds & wanted, start.holds & self._against(start)
            enough, wrong_alone = scoring.NEARLY_ALL * count(shown), count(against)
            for ground in (*self._words, *offered):
                # Where the second reading was never taken, the first is as wrong as before.
                wrong = count(against & (ground.holds | ~ground.known))
                adds = ground.holds & ~start.holds
                if adds and wrong < wrong_alone / 2 and count(shown & ground.holds) >= enough:
                    yield self._weighed(start.narrowed(ground), wanted, wrong)

    def _is_sound(self, finding: Finding, wanted: Mask) -> bool:
        """It must be this write's own, and stop holding with an error, or nothing, in place of its outputs."""
        shown, first = finding.holds & wanted, finding.grounds[0]
        scope = self.history.layout.examples[next(members(shown))].scope
        for output in () if first.on_row else NO_READINGS:
            with suppress(Unknown):
                if holds(first.text, scope | {read.name: output for read in finding.looked_at}):
                    return False
        return not self._is_anothers(finding, shown) and (not self.occasions.after or self._is_removed(finding))

    def _is_removed(self, finding: Finding) -> bool:
        """Whether it was seen to vanish. Where nobody looked again, it must at least be about what the write names."""
        if self.history.count(
            finding.fails & finding.read_again(self.occasions), finding.holds & self.occasions.before
        ):
            return True
        about = " ".join([finding.grounds[0].words, *(read.label for read in finding.looked_at)])
        return finding.looked_at <= self.occasions.acts_on or bool(stems(about) & stems(self.occasions.text))

    def findings(self, prices: Mapping[Read, float] | None = None) -> list[Finding]:
        """The best, then the best for the occasions that it leaves. Each pays the `prices` of its reads."""

        def rank(finding: Finding) -> tuple[float, tuple[str, ...]]:
            price = sum(prices.get(read, scoring.NEW_READ) for read in finding.reads) if prices else 0
            return round(price - finding.worth, 6), finding.conditions

        found, wanted = list[Finding](), self.occasions.before
        while len(found) < scoring.MAX_FINDINGS and self.history.count(wanted) >= scoring.MIN_SHOWN:
            if wanted not in self._ranked:
                self._ranked[wanted] = [each for each in self._options(wanted) if each.worth >= scoring.ENOUGH]
            ranked = sorted(self._ranked[wanted], key=rank)
            if not (best := next((each for each in ranked if self._is_sound(each, wanted)), None)):
                break
            found.append(best)
            # A write whose usual reading nobody took has no other finding for that. A hand-over has many reasons.
            wanted &= best.fails if self.occasions.after else ~best.holds
        return found
