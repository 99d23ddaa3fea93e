"""Skillway's own case files."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic_core import to_json

from skill_store.cases.model import Case
from skill_store.errors import SkillwayError
from skill_store.importers.formats import Item, Reader, checked
from skill_store.importers.records import OPENERS, Problem
from skill_store.text.files import replacing


def write_cases(path: Path, cases: Iterable[Case]) -> None:
    """The file appears whole, or an earlier one stays as it was."""
    lines = (to_json(case.data()) + b"\n" for case in cases)
    if str(path) == "-":
        sys.stdout.buffer.writelines(lines)
        return
    with replacing(path) as partial, OPENERS.get(path.suffix.lower(), open)(partial, "wb") as file:
        for line in lines:
            file.write(line)


def case_in(item: Item) -> Case:
    if isinstance(found := checked(item), Problem):
        raise SkillwayError(str(found))
    return found[1]


def strictly(path: Path) -> Iterator[Case]:
    """The cases of a file, stopping at the first that cannot be read."""
    return map(case_in, Reader().read([path]))
