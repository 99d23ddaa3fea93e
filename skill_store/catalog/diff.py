"""The difference between two versions of a skill."""

from contextlib import suppress
from difflib import unified_diff
from typing import NamedTuple

from skill_store.catalog.catalog import Catalog
from skill_store.catalog.rules import rule_changes
from skill_store.errors import SkillwayError
from skill_store.story.skill import parse_skill
from skill_store.text.files import read_text


class _Side(NamedTuple):
    label: str
    text: str


def _sides(catalog: Catalog, name: str, old: str | None, new: str | None) -> tuple[_Side, _Side]:
    """By default, a person's edit against the active version, or else the latest version against its parent."""
    active, edit = catalog.entry(name).active, catalog.folder / name / "SKILL.md"
    if not new and edit.exists() and not catalog.stored_as(name, edit):
        after, parent = _Side("working copy", read_text(edit)), active
    else:
        version = catalog.version(name, new) if new else catalog.versions(name)[-1]
        after, parent = _Side(version.digest, catalog.stored(version).text), version.parent
    before = catalog.version(name, old or parent) if old or parent else None
    return _Side(before.digest, catalog.stored(before).text) if before else _Side("none", ""), after


def version_diff(catalog: Catalog, name: str, old: str | None = None, new: str | None = None) -> list[str]:
    before, after = _sides(catalog, name, old, new)
    labels = f"{name}@{before.label}", f"{name}@{after.label}"
    return list(unified_diff(before.text.splitlines(), after.text.splitlines(), *labels, lineterm=""))


def rule_diff(catalog: Catalog, name: str, old: str | None = None, new: str | None = None) -> list[str]:
    """Lines to stand above the text's diff. They are comments, so that the whole still applies as a patch."""
    before, after = _sides(catalog, name, old, new)
    lines: list[str] = []
    with suppress(SkillwayError):  # a working copy that does not parse still has a diff
        if before.text and before.text != after.text:
            for change in rule_changes(parse_skill(before.text).story, parse_skill(after.text).story):
                lines.append(f"# {change.kind} {change.cause}")
                lines += [
                    f"#   {when}: {rule}" for when, rule in (("was", change.before), ("now", change.after)) if rule
                ]
            lines = lines or ["# No rule was added, changed or removed."]
    return lines
