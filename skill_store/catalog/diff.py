"""The difference between two versions of a skill."""

from difflib import unified_diff

from skill_store.catalog.catalog import Catalog
from skill_store.text.files import read_text


def version_diff(catalog: Catalog, name: str, old: str | None = None, new: str | None = None) -> list[str]:
    """By default, a person's edit against the active version, or else the latest version against its parent."""
    active, edit = catalog.entry(name).active, catalog.folder / name / "SKILL.md"
    if not new and edit.exists() and not catalog.stored_as(name, edit):
        after, text, parent = "working copy", read_text(edit), active
    else:
        version = catalog.version(name, new) if new else catalog.versions(name)[-1]
        after, text, parent = version.digest, catalog.stored(version).text, version.parent
    before = catalog.version(name, old or parent) if old or parent else None
    lines = catalog.stored(before).text.splitlines() if before else []
    return list(
        unified_diff(
            lines, text.splitlines(), f"{name}@{before.digest if before else 'none'}", f"{name}@{after}", lineterm=""
        )
    )
