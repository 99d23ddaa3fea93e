"""Skillway's own case files."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic_core import to_json

from skill_store.cases.model import Case
from skill_store.errors import SkillwayError
from skill_store.files import replacing
from skill_store.importers.formats import Reader
from skill_store.importers.records import OPENERS, Problem


def write_cases(path: Path, cases: Iterable[Case]) -> None:
    """The file appears whole, or an earlier one stays as it was."""
    lines = (to_json(case.data()) + b"\n" for case in cases)
    if str(path) == "-":
        sys.stdout.buffer.writelines(lines)
        return
    with replacing(path) as partial, OPENERS.get(path.suffix.lower(), open)(partial, "wb") as file:
        for line in lines:
            file.write(line)


def strictly(path: Path) -> Iterator[Case]:
    """The cases of a file, stopping at the first that cannot be read."""
    for item in Reader().read([path]):
        if isinstance(item, Problem):
            raise SkillwayError(str(item))
        yield item[1]
