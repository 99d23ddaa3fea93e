"""Cutting files into passages."""

import contextlib
import io
import re
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from agent.knowledge.passages import Passage
from skill_store.cases.model import digest
from skill_store.errors import SkillwayError
from skill_store.text.files import read_text
from skill_store.text.sheets import SHEETS, read_sheets

DOCUMENTS = (".md", ".markdown", ".mdx", ".txt", ".rst", ".html", ".htm", ".pdf")
CODE = tuple(
    f".{ending}"
    for ending in [
        "py",
        "java",
        "kt",
        "js",
        "jsx",
        "ts",
        "tsx",
        "go",
        "rs",
        "c",
        "h",
        "cc",
        "cpp",
        "hpp",
        "cs",
        "rb",
        "php",
        "swift",
        "scala",
        "m",
        "mm",
        "lua",
        "sh",
    ]
)
READABLE = (*DOCUMENTS, *SHEETS, *CODE)
MAX_PASSAGE = 2000
MAX_CODE_LINES = 80
Edge = tuple[str, str, str]
_MARKDOWN = MarkdownIt().disable("inline")


@dataclass
class Read:
    passages: list[Passage] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)

    def add(self, source: str, kind: str, title: str, context: str, text: str, line: int = 1) -> None:
        self.passages.append(
            Passage(digest([source, title, len(self.passages)])[:10], source, kind, title, context, text, line)
        )


def _pieces(text: str) -> Iterator[tuple[int, str]]:
    """A long section in parts, cut between lines, each with its first line's offset."""
    start, size, lines = 0, 0, text.split("\n")
    for number, line in enumerate([*lines, None]):
        if line is None or (size and size + len(line) > MAX_PASSAGE):
            whole = "\n".join(lines[start:number]).strip()
            yield from ((start, whole[at : at + 2 * MAX_PASSAGE]) for at in range(0, len(whole), 2 * MAX_PASSAGE))
            start, size = number, 0
        size += len(line or "") + 1


def sections(source: str, text: str, untitled: str, kind: str = "doc") -> Read:
    text = re.sub(r"(?s)\A---\n.*?\n---\n", lambda front: "\n" * front[0].count("\n"), text)
    parsed, lines, read = _MARKDOWN.parse(text), text.split("\n"), Read()
    headings = [(0, 0, 0, untitled)]
    headings += [
        (t.map[0], t.map[1], int(t.tag[1]), parsed[n + 1].content.strip("*` "))
        for n, t in enumerate(parsed)
        if t.type == "heading_open" and t.map
    ]
    above: list[tuple[int, str]] = []
    for (_, start, level, title), end in zip(
        headings, [*(heading[0] for heading in headings[1:]), len(lines)], strict=True
    ):
        above = [heading for heading in above if 0 < heading[0] < level]
        for offset, piece in _pieces("\n".join(lines[start:end])):
            read.add(source, kind, title, " > ".join(name for _, name in above), piece, max(1, start + offset))
        above.append((level, title))
    return read


class _Html(HTMLParser):
    """Keeps a page's text and headings, as Markdown."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        if re.fullmatch(r"h[1-6]", tag):
            self.parts.append(f"\n\n{'#' * int(tag[1])} ")
        elif tag in ("p", "div", "li", "tr", "br", "pre", "td"):
            self.parts.append(" " if tag == "td" else "\n")

    def handle_endtag(self, tag: str) -> None:
        self.parts.append("\n" * bool(re.fullmatch(r"h[1-6]", tag)))

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """To a browser, `<![` opens a comment. The base class raises at all but a few words after it."""
        return self.parse_bogus_comment(i)

    def handle_data(self, data: str) -> None:
        if not self.cdata_elem:
            self.parts.append(re.sub(r"\s+", " ", data))


def _text_of(path: Path) -> str:
    if path.suffix.lower() == ".pdf":
        from pypdf import PdfReader

        try:
            return "\n".join(
                f"# {path.stem}, page {n}\n{text}"
                for n, page in enumerate(PdfReader(path).pages, 1)
                if (text := page.extract_text())
            )
        except Exception as error:  # a damaged PDF can fail anywhere in its reader
            raise SkillwayError(f"{path}: cannot be read as a PDF: {error}") from error
    if "\0" in (text := read_text(path)):
        raise SkillwayError(f"{path}: not UTF-8 text; save it as UTF-8")
    if path.suffix.lower().startswith(".htm"):
        (page := _Html()).feed(text)
        page.close()
        return "".join(page.parts)
    return text


def read_file(path: Path, symbols: Symbols) -> Read:
    """Raises SkillwayError."""
    if path.suffix.lower() in CODE:
        return symbols.read(path, _text_of(path))
    if path.suffix.lower() not in SHEETS:
        return sections(str(path), _text_of(path), path.stem)
    read = Read()
    for sheet in read_sheets(path):
        for number, row in sheet.rows.items():
            cells = [
                f"{heading}: {cell}" if heading else cell
                for heading, cell in zip(sheet.headings, row, strict=True)
                if cell
            ]
            read.add(str(path), "table", cells[0][:80], sheet.name, "\n".join(cells), number)
    return read


class Symbols:
    """The definitions in some source files, and the relations between them, as graphify's parsers find them."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._starts: dict[Path, dict[int, str]] = defaultdict(dict)
        self._edges: dict[Path, list[Edge]] = defaultdict(list)
        if not paths:
            return
        from graphify.extract import extract

        root, quiet = Path(paths[0].anchor), io.StringIO()
        with (
            tempfile.TemporaryDirectory() as cache,
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(quiet),
            contextlib.redirect_stderr(quiet),
        ):
            graph = extract(list(paths), cache_root=Path(cache), root=root, parallel=False)
        nodes = {
            node["id"]: node for node in graph["nodes"] if node.get("file_type") == "code" and node.get("source_file")
        }
        for node in nodes.values():
            path, line = root / node["source_file"], str(node.get("source_location"))[1:]
            if line.isdigit() and node["label"] != path.name:
                self._starts[path].setdefault(int(line), node["label"].strip(".()"))
        for edge in graph["edges"]:
            if (start := nodes.get(edge["source"])) and (end := nodes.get(edge["target"])):
                relation = "has" if edge["relation"] in ("contains", "method") else edge["relation"]
                self._edges[root / start["source_file"]].append(
                    (start["label"].strip(".()"), relation, end["label"].strip(".()"))
                )

    def read(self, path: Path, text: str) -> Read:
        lines, read = text.split("\n"), Read(edges=self._edges[path])
        owners = {end: start for start, relation, end in read.edges if relation == "has"}
        starts = sorted(({1: path.name} | self._starts[path]).items())
        for (start, name), end in zip(starts, [*(line for line, _ in starts[1:]), len(lines) + 1], strict=True):
            for first in range(start, end, MAX_CODE_LINES):
                if (code := "\n".join(lines[first - 1 : min(first + MAX_CODE_LINES, end) - 1]).rstrip()).strip():
                    read.add(
                        str(path),
                        "code",
                        name,
                        f"{path.name} {owners.get(name, '')}".strip(),
                        code[: 4 * MAX_PASSAGE],
                        first,
                    )
        return read
