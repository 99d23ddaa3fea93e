"""What people have rejected, rolled back or stopped. A decision is about behaviour, so it outlives any rewording."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from replay.gate.judge import Gated
from replay.gate.trial import marked
from replay.recorded import Recording
from skill_store.catalog.catalog import Catalog, Listing
from skill_store.catalog.version import Version
from skill_store.story.dispatch import Dispatcher
from skill_store.story.language import Branch, CallStep
from skill_store.story.proved import without_unproved
from skill_store.story.skill import Skill, with_story

REFUSED = ("rejected", "rolled back")
SAME_CASES = 0.9
"""Two rules behave alike if both answer this share of the cases that either does."""


@dataclass(frozen=True)
class _Replayed:
    skill: Skill
    cases: Sequence[Recording]

    @cached_property
    def reached(self) -> dict[str, set[str]]:
        """The ids of the cases that go down each branch."""
        alone = Dispatcher([replace(self.skill, records=None)])
        reached: dict[str, set[str]] = {branch.key: set() for branch in self.skill.story.branches.values()}
        for case in self.cases:
            for attempt in case.replay(alone).attempts.values():
                for mark in marked(attempt, case).marks:
                    reached[mark.branch].add(case.id)
        return reached


@dataclass(frozen=True)
class _Refused:
    branch: Branch
    source: _Replayed
    why: str


def _tools(branch: Branch) -> list[str]:
    return [step.tool for step in branch.defined.values() if isinstance(step, CallStep)]


def _looks_further(new: Branch, old: Branch) -> bool:
    more_reads = len(_tools(new)) > len(_tools(old)) or not set(_tools(new)) <= set(_tools(old))
    return more_reads or len(new.conditions) > len(old.conditions)


def _repeats(branch: Branch, draft: _Replayed, refused: _Refused) -> bool:
    """A rule that checks something more is a new one, even where history cannot tell it from the refused."""
    if branch.key == refused.branch.key:
        return True
    if branch.cause != refused.branch.cause or _looks_further(branch, refused.branch):
        return False
    mine, theirs = draft.reached[branch.key], refused.source.reached[refused.branch.key]
    return bool(mine) and len(mine & theirs) >= SAME_CASES * len(mine | theirs)


def _keys(skill: Skill) -> set[str]:
    return set(skill.story.by_key)


def _rules(skill: Skill) -> set[tuple[str, str]]:
    """Each branch's key with its fix, which the key does not cover."""
    return {(key, repr(branch.conclude.fix)) for key, branch in skill.story.by_key.items()}


def _is_akin(one: Skill, other: Skill) -> bool:
    """Whether two skills are for one symptom, whatever they are called."""
    if one.name.partition("-part-")[0] == other.name.partition("-part-")[0]:
        return True
    mine, theirs = ({branch.cause for branch in skill.story.branches.values()} for skill in (one, other))
    return one.story.needs == other.story.needs and bool(mine & theirs)


def guarded(entry: Listing, versions: Sequence[Version]) -> str | None:
    """Why the night may not change this skill by itself, if so."""
    if entry.pinned or entry.disabled:
        return f"{entry.name} is {'pinned' if entry.pinned else 'disabled'}"
    if any(version.by_person and version.status in ("active", "superseded", "withdrawn") for version in versions):
        return f"a person wrote {entry.name}"
    decided = [version.status for version in versions if version.status in ("active", *REFUSED)]
    return f"the last change to {entry.name} was {decided[-1]}" if decided and decided[-1] != "active" else None


class Refusals:
    def __init__(self, catalog: Catalog, cases: Sequence[Recording]) -> None:
        self._catalog, self._cases, self._stops = catalog, cases, catalog.stops()
        self._in_use = {key for skill in catalog.active() for key in _keys(skill)} - self._stops.keys()
        self._versions = {entry: catalog.versions(entry.name) for entry in catalog.entries()}
        found = (each for versions in self._versions.values() for version in versions for each in self._in(version))
        self._refused = list({each.branch.key: each for each in found}.values())

    def _in(self, version: Version) -> Iterator[_Refused]:
        """To refuse a version is to refuse what it added, not what it kept from its parent."""
        is_refused = version.status in REFUSED
        if not is_refused and not any(stop.skill == version.name for stop in self._stops.values()):
            return
        source = _Replayed(self._catalog.stored(version), self._cases)
        kept = _keys(self._catalog.skill(version.name, version.parent)) if version.parent else set()
        for branch in source.skill.story.branches.values():
            if branch.key in self._stops:
                yield _Refused(branch, source, str(self._stops[branch.key]))
            elif is_refused and branch.key not in kept | self._in_use:
                yield _Refused(branch, source, f"this rule was {version.status} in {version.name}@{version.digest}")

    def repeated(self, skill: Skill) -> dict[str, str]:
        """For each of a draft's branches that was refused before: how."""
        draft = _Replayed(skill, self._cases)
        return {
            branch.key: refused.why
            for branch in skill.story.branches.values()
            if branch.key not in self._in_use
            for refused in self._refused
            if _repeats(branch, draft, refused)
        }

    def _versions_refused(self) -> Iterator[Version]:
        return (version for versions in self._versions.values() for version in versions if version.status in REFUSED)

    def repeated_fixes(self, skill: Skill) -> set[str]:
        """The keys of a draft's branches whose fix was what a refused version added to them."""
        refused: set[tuple[str, str]] = set()
        for version in self._versions_refused():
            kept = _rules(self._catalog.skill(version.name, version.parent)) if version.parent else set()
            refused |= _rules(self._catalog.stored(version)) - kept
        refused = refused.difference(*map(_rules, self._catalog.active()))
        return {key for key, _ in refused & _rules(skill) if skill.story.by_key[key].conclude.fix}

    def is_new(self, skill: Skill) -> bool:
        """Whether it has a branch that no active skill has."""
        return bool(_keys(skill) - self._in_use)

    def same_as(self, skill: Skill) -> Version | None:
        """A refused version with just these branches. It may have differed from its parent only by what it dropped."""
        alike = (each for each in self._versions_refused() if _rules(self._catalog.stored(each)) == _rules(skill))
        return next(alike, None)

    def guard(self, skill: Skill) -> str | None:
        """Why this draft may only be proposed, if so."""
        for entry, versions in self._versions.items():
            why = guarded(entry, versions)
            if why and _is_akin(skill, self._catalog.stored(self._catalog.version(entry.name))):
                return why
        refused = {each.branch.cause for each in self._refused}
        added = {branch.cause for branch in skill.story.branches.values() if branch.key not in self._in_use}
        return next((f"a person turned down another rule for {cause}" for cause in sorted(refused & added)), None)


def without(gated: Gated, repeated: dict[str, str], unfixed: set[str]) -> Gated:
    """The draft, with the repeated branches handing over, and with no fix for those in `unfixed`."""
    if not repeated and not unfixed:
        return gated
    skill, report = gated.skill, gated.report
    story = without_unproved(skill.story, _keys(skill) - repeated.keys(), unfixed, "a person turned this rule down")
    records = {key: record for key, record in (skill.records or {}).items() if key not in repeated}
    causes = {branch.cause for branch in skill.story.branches.values() if branch.key in repeated}
    changes = {"unproved": sorted(causes.union(report.unproved)), "why_unproved": report.why_unproved | repeated}
    return replace(
        gated, skill=replace(with_story(skill, story), records=records), report=report.model_copy(update=changes)
    )
