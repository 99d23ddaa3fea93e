"""Grouping the wordings of a cause with no model: by the evidence that their cases share, helped by their words.

Groups are joined two at a time, the likeliest first. Words that tell two causes apart keep them apart, whatever the
evidence. Two causes that leave the same evidence and are not told apart are joined too, so a person confirms.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from evolve.verdicts.evidence import Floats, shares
from evolve.verdicts.judge import Group, Judge, Odds
from evolve.verdicts.wording import Wording, cause_name, name_for

MAX_SEEDS = 300
"""The commonest wordings make the groups. Each of the rest can only join one."""
FEW = 5
"""A group of fewer cases is too small to learn from."""
SURE, POSSIBLE = 2.0, 0.001
"""The log odds at which two groups are joined, and at which a person is asked."""
LEAD = 1.0
"""The log odds by which the group that takes a rare wording must lead the next."""
USUAL, RARE = 0.5, 0.2
"""A mark is a group's own if that share of its cases have it, and no more than this share of the others."""
MAX_ASKED = 2


@dataclass
class Proposal:
    name: str
    wordings: Group
    maybe: list[str] = field(default_factory=list)
    """Larger groups that may be the same cause, the likeliest first."""
    in_doubt: bool = False
    """It needs a person's word: it is small and may be another, or no verdict opens with it."""


def _cases(group: Group) -> int:
    return sum(wording.cases for wording in group)


def _largest_first(groups: Sequence[Group]) -> list[Group]:
    return sorted(groups, key=lambda group: (-_cases(group), group[0].text))


def _settled(group: Group) -> str | None:
    return next((wording.cause for wording in group if wording.cause), None)


def _seeds(wordings: Sequence[Wording]) -> list[Group]:
    """The settled causes, and the other wordings. Those with the same terms are together."""
    causes = {wording.terms: wording.cause for wording in wordings[::-1] if wording.cause}
    names = {cause: cause for cause in causes.values()}
    seeds: dict[str | frozenset[str], Group] = defaultdict(list)
    for each in wordings:
        seeds[each.cause or causes.get(each.terms) or names.get(cause_name(each.text)) or each.terms].append(each)
    return _largest_first(list(seeds.values()))


def _joined(seeds: Sequence[Group], judge: Judge, by_words_only: bool = False) -> list[Group]:
    groups, rivals = [list(seed) for seed in seeds], judge.rivals(seeds)
    is_settled, is_gone = np.array([bool(_settled(group)) for group in groups]), np.zeros(len(groups), bool)

    def scores(place: int) -> Floats:
        odds = judge.odds(groups[place], rivals)
        barred = odds.told_apart | is_gone | (is_settled & is_settled[place]) | (np.arange(len(groups)) == place)
        return np.where(barred, -np.inf, np.minimum(odds.in_all, odds.by_words) if by_words_only else odds.in_all)

    table = np.array([scores(place) for place in range(len(groups))])
    while table.max() > SURE:
        kept, gone = sorted(divmod(int(table.argmax()), len(groups)))
        groups[kept] += groups[gone]
        rivals.counts[kept] += rivals.counts[gone]
        rivals.numbers[rivals.numbers == gone] = kept
        is_settled[kept] |= is_settled[gone]
        is_gone[gone], table[gone], table[:, gone] = True, -np.inf, -np.inf
        table[kept] = table[:, kept] = scores(kept)
    return [group for group, gone in zip(groups, is_gone, strict=True) if not gone]


def _with_plain_ones_split(groups: Sequence[Group], judge: Judge) -> list[Group]:
    """The cases of a group with no mark of its own share only that nothing was found. Words alone can join those."""
    counts, result = judge.rivals(groups).counts, []
    for group, own in zip(groups, counts, strict=True):
        has_own_mark = ((shares(own) >= USUAL) & (shares(counts.sum(0) - own) <= RARE)).any()
        result += [group] if has_own_mark else _joined(_seeds(group), judge, by_words_only=True)
    return _largest_first(result)


def _only_fit(odds: Odds) -> int | None:
    fits = np.flatnonzero((odds.in_all > max(SURE, odds.in_all.max() - LEAD)) & ~odds.told_apart)
    return int(fits[0]) if len(fits) == 1 else None


def _with_rest_placed(groups: Sequence[Group], rest: Sequence[Group], judge: Judge) -> list[Group]:
    """A rare wording joins a large group, where only one fits it surely."""
    large, alone = [group for group in groups if _cases(group) >= FEW], []
    rivals, placed = judge.rivals(large), defaultdict[int, Group](list)
    for seed in rest:
        fit = _only_fit(judge.odds(seed, rivals)) if large and not _settled(seed) else None
        if fit is None or (seed[0].codes and any(map(seed[0].clashes_with, placed[fit][-MAX_SEEDS:]))):
            alone.append(seed)
        else:
            large[fit] += seed
            placed[fit] += seed if seed[0].codes else []
    return _largest_first([*groups, *alone])


def _named(groups: Sequence[Group]) -> list[Proposal]:
    proposals, taken = [], set(map(_settled, groups))
    for group in groups:
        if not (name := _settled(group)):
            name, number = (plain := name_for(group)), 1
            while name in taken:
                name = f"{plain}_{(number := number + 1)}"
            taken.add(name)
        proposals.append(Proposal(name, group))
    return proposals


def _ask(proposals: Sequence[Proposal], judge: Judge) -> None:
    """Note for each group, given the largest first, which larger ones it may be."""
    rivals = judge.rivals([each.wordings for each in proposals[:MAX_SEEDS]])
    is_large = [_cases(each.wordings) >= FEW for each in proposals]
    for place, proposal in enumerate(proposals):
        if _settled(proposal.wordings):
            continue
        odds = judge.odds(proposal.wordings, rivals)
        larger = np.argsort(-odds.in_all[:place], kind="stable")
        possible = [each for each in larger[odds.in_all[larger] > POSSIBLE] if not proposals[each].in_doubt][:MAX_ASKED]
        proposal.maybe = [proposals[rival].name for rival in possible]
        hosts = [rival for rival in possible if is_large[rival] and not odds.told_apart[rival]]
        is_aside = not any(wording.first_in for wording in proposal.wordings)
        proposal.in_doubt = is_aside or (bool(hosts) and not is_large[place])


def group(wordings: Sequence[Wording]) -> list[Proposal]:
    """Those with the most cases first. A wording that has a cause keeps it, and draws others in."""
    seeds = _seeds(sorted(wordings, key=lambda each: (-each.cases, each.text)))
    if all(map(_settled, seeds)):
        return _named(seeds)
    common, rest = seeds[:MAX_SEEDS], seeds[MAX_SEEDS:]
    judge = Judge(common, sum(len(wording.seen) for wording in wordings))
    judge.learn_from(_joined(common, judge))
    groups = _with_plain_ones_split(_joined(common, judge), judge)
    proposals = _named(_with_rest_placed(groups, rest, judge))
    _ask(proposals, judge)
    return proposals
