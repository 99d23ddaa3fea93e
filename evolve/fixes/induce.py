"""Inducing fixes and hand-overs. The evidence is indexed once, and each turn learns from its own share of the runs."""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass

from evolve.fixes import occasions, scoring
from evolve.fixes.findings import Finding, Search
from evolve.fixes.history import History
from evolve.fixes.kinds import Kind
from evolve.fixes.occasions import Occasions
from evolve.fixes.restate import for_such_tickets, restated
from evolve.fixes.timeline import Timeline
from evolve.generalize.arguments import Template
from replay.moments import JudgedRun


@dataclass(frozen=True, eq=False)
class FixRule:
    finding: Finding
    writes: tuple[Template, ...]
    """None, where people pass such a ticket on."""
    occasions: Occasions
    """In all runs, and not only the turn's."""

    @property
    def identity(self) -> Hashable:
        return self.writes, self.finding.conditions

    @property
    def shown(self) -> set[JudgedRun]:
        """The runs in which it held, and people did as it says."""
        return self.finding.history.runs(self.finding.holds & self.occasions.before)


def _has_its_own(findings: Sequence[Finding], made: Occasions, of_leader: Sequence[Finding]) -> bool:
    """Whether a write that follows another would still be made, as a fix by itself.

    Its finding must be seen most times that it is made, must not be the other's, and must never outlast it.
    """
    count, theirs = made.history.count, {each.grounds[0].about for each in of_leader}
    usual = (each for each in findings if count(each.holds & made.before) >= scoring.MOST * count(made.before))
    return any(each.grounds[0].about not in theirs and not each.holds & each.read_again(made) for each in usual)


class Induction:
    def __init__(self, timeline: Timeline, kinds: Sequence[Kind]) -> None:
        self.timeline, self.kinds = timeline, kinds
        self.whole = History(timeline, timeline.survey.whole)
        frames = dict.fromkeys(template.frame for template in timeline.writes)
        histories = {f: self.whole if f is self.whole.frame else History(timeline, f, self.whole) for f in frames}
        self._occasions: dict[Template | None, Occasions] = {
            template: occasions.of_write(template, histories[template.frame]) for template in timeline.writes
        }
        self._occasions[None] = occasions.of_passing_on(self.whole)

    def _alike(self, template: Template | None, teaching: Collection[JudgedRun]) -> set[JudgedRun]:
        """The turn's runs of the kinds that were solved with this write. A hand-over must be right in every kind."""
        made = (own := self._occasions[template]).history.runs(own.before)
        solved = {run for run in teaching if run in made and run.ending == "solved"}
        return {
            run for kind in self.kinds if kind.runs & solved or not template for run in kind.runs if run in teaching
        }

    def _next_write(self, template: Template, teaching: Collection[JudgedRun]) -> Template | None:
        """The one that nearly always comes straight after it, in runs that were not given up."""
        forms = self.timeline.forms
        following = Counter(
            forms.get(later)
            for run in teaching
            for moment, later in zip(run.moments, run.moments[1:], strict=False)
            if moment in self.timeline.made[template] and (later.write or run.is_correct)
        )
        for form, count in following.most_common(1):
            usual = count >= max(scoring.MIN_SHOWN, scoring.NEARLY_ALL * following.total())
            if usual and isinstance(form, Template) and form.frame in (template.frame, self.whole.frame):
                return form
        return None

    def _is_same_write(self, one: Template | None, other: Template | None) -> bool:
        return one is other or bool(one and other and self.timeline.made[one] & self.timeline.made[other])

    def _found(self, teaching: Collection[JudgedRun]) -> dict[Template | None, list[Finding]]:
        """Findings are sought twice: the second time, a read is cheaper the more other findings need it."""
        kinds = [kind.runs for kind in self.kinds]
        searches = {
            template: Search(own.among(teaching), self._alike(template, teaching), kinds)
            for template, own in self._occasions.items()
        }
        found = {template: search.findings() for template, search in searches.items()}
        for template, search in searches.items():
            others = (each for other, own in found.items() if not self._is_same_write(other, template) for each in own)
            users = Counter(read for each in others for read in each.looked_at)
            prices = {read: scoring.price(count, max(users.values())) for read, count in users.items()}
            prices |= {need: 0 for read in (*users, *search.occasions.acts_on) for need in read.needs}
            prices |= dict.fromkeys(search.occasions.acts_on, 0)
            found[template] = [restated(each, search.occasions) for each in search.findings(prices)]
        every = [each for own in found.values() for each in own]
        for template, search in searches.items():
            if template:
                alike = search.history.of(self._alike(template, teaching))
                found[template] = [for_such_tickets(each, search.occasions, alike, every) for each in found[template]]
        return found

    def _with_followers(
        self, template: Template, found: Mapping[Template | None, list[Finding]], teaching: Collection[JudgedRun]
    ) -> tuple[Template, ...]:
        """A write that nearly always follows, and has no finding of its own, belongs to the one before."""
        writes = [template]
        while (following := self._next_write(writes[-1], teaching)) and following not in writes:
            if _has_its_own(found[following], self._occasions[following].among(teaching), found[template]):
                break
            writes.append(following)
        return tuple(writes)

    def rules(self, teaching: Collection[JudgedRun]) -> list[FixRule]:
        found = self._found(teaching)
        chains = [self._with_followers(each, found, teaching) for each in self.timeline.writes if found[each]]
        followers = {template for writes in chains for template in writes[1:]}
        followers = {template for writes in chains if writes[0] not in followers for template in writes[1:]}
        rules = [FixRule(finding, (), self._occasions[None]) for finding in found[None]]
        for writes in (writes for writes in chains if writes[0] not in followers):
            rules += (FixRule(finding, writes, self._occasions[writes[0]]) for finding in found[writes[0]])
        return self._one_template_each(rules)

    def _one_template_each(self, rules: Sequence[FixRule]) -> list[FixRule]:
        """Where several templates give the same calls, that with the best finding stays."""
        taken: dict[Hashable, Template] = {}
        kept = []
        for rule in sorted(rules, key=lambda rule: -round(rule.finding.worth, 6)):
            at = rule.finding.history.at
            moments = [moment for run in rule.shown for moment in run.moments if at[moment] & rule.occasions.before]
            if not rule.writes or all(taken.setdefault(moment, rule.writes[0]) is rule.writes[0] for moment in moments):
                kept.append(rule)
        return kept
