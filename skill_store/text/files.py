"""Reading the files that people edit, and writing files whole or not at all."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from skill_store.errors import SkillwayError

MAX_TEXT_BYTES = 8 * 2**20
MAX_YAML_DEPTH = 100


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise SkillwayError(f"{path}: larger than the limit of {limit // 2**20} MB")
        return path.read_bytes()
    except OSError as error:
        raise SkillwayError(f"{path}: {error.strerror}") from error


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path, limit)), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise SkillwayError(f"{path}: not UTF-8 text; save it as UTF-8") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


class Located(dict[str, Any]):
    """A YAML mapping that knows the line of each key, counted from 0."""

    line: int
    lines: dict[str, int]


class _Loader(yaml.CSafeLoader):
    """Plain data only. Dates and the words yes, no, on and off stay text, as in YAML 1.2."""

    def located(self, node: yaml.MappingNode) -> Located:
        mapping = Located()
        mapping.line, mapping.lines = node.start_mark.line, {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key must be plain text", problem_mark=key.start_mark)
            if key.value in mapping:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
            mapping[key.value], mapping.lines[key.value] = self.construct_object(value, deep=True), key.start_mark.line
        return mapping


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.located)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
_Loader.add_constructor(
    "tag:yaml.org,2002:bool", lambda _, node: {"true": True, "false": False}.get(node.value.lower(), node.value)
)


def yaml_documents(text: str) -> list[Any]:
    """Raises yaml.YAMLError, also for aliases and deep nesting, which let a small text become huge."""
    depth = 0
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent) or depth > MAX_YAML_DEPTH:
            problem = f"aliases, and nesting past {MAX_YAML_DEPTH} levels, are not allowed"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)  # type: ignore[arg-type]
    try:
        return list(yaml.load_all(text, _Loader))
    except (ValueError, TypeError) as error:  # a tag or number that the constructors cannot build
        raise yaml.YAMLError(str(error)) from error


def read_yaml(text: str, source: object, first_line: int = 1) -> Any:
    """One YAML document, which starts on `first_line` of `source`."""
    try:
        documents = yaml_documents(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise SkillwayError(
            f"{source}:{first_line + (mark.line if mark else 0)}: not valid YAML: {getattr(error, 'problem', error)}. "
            "Indent with spaces, and put single quotes around a value that starts with a symbol or holds ': '."
        ) from error
    documents = [document for document in documents if document is not None]
    if len(documents) > 1:
        raise SkillwayError(f"{source}:{first_line}: holds several YAML documents; remove the '---' between them")
    return documents[0] if documents else None
