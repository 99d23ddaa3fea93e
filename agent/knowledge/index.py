"""One tenant's knowledge index, in SQLite. It holds redacted copies, and can always be made again from its sources."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent.knowledge.passages import Passage, names, searchable
from skill_store.cases.model import digest
from skill_store.errors import SkillwayError
from skill_store.storage.state import State
from skill_store.text.files import replacing
from skill_store.workspace import Workspace

if TYPE_CHECKING:
    from agent.knowledge.readers import Read

MIGRATIONS = [
    """
    CREATE TABLE sources (source TEXT PRIMARY KEY, shelf TEXT NOT NULL, state TEXT NOT NULL);
    CREATE TABLE passages (n INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, source TEXT NOT NULL,
                           kind TEXT NOT NULL, title TEXT NOT NULL, context TEXT NOT NULL, text TEXT NOT NULL,
                           line INTEGER NOT NULL, shelf TEXT NOT NULL);
    CREATE INDEX passages_by_source ON passages (source);
    CREATE VIRTUAL TABLE words USING fts5 (title, context, text, tokenize = 'porter unicode61');
    CREATE TABLE mentions (name TEXT NOT NULL, defines INTEGER NOT NULL, n INTEGER NOT NULL,
                           PRIMARY KEY (name, defines, n)) WITHOUT ROWID;
    CREATE INDEX mentions_by_passage ON mentions (n);
    CREATE TABLE edges (start TEXT NOT NULL COLLATE NOCASE, relation TEXT NOT NULL, end TEXT NOT NULL COLLATE NOCASE,
                        source TEXT NOT NULL, PRIMARY KEY (start, relation, end, source)) WITHOUT ROWID;
    CREATE INDEX edges_by_end ON edges (end);
    CREATE INDEX edges_by_source ON edges (source);
    CREATE TABLE vectors (n INTEGER PRIMARY KEY, model TEXT NOT NULL, vector BLOB NOT NULL)
    """,
]
COLUMNS = "id, source, kind, title, context, text, line"
_SKIPPED_FOLDERS = ("node_modules", "__pycache__")
_EMBEDDED_AT_ONCE = 512


@dataclass
class Added:
    files: int = 0
    passages: int = 0
    unchanged: int = 0
    removed: int = 0
    other_kinds: int = 0
    skipped: list[str] = field(default_factory=list)


def _walk(path: Path, done: Added) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    for folder, inner, files in os.walk(
        path, onerror=lambda e: done.skipped.append(f"{e.filename}: {e.strerror}") if path.is_dir() else None
    ):
        inner[:] = sorted(name for name in inner if not name.startswith(".") and name not in _SKIPPED_FOLDERS)
        yield from (Path(folder) / name for name in sorted(files) if not name.startswith((".", "~$")))


class Index:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        if stored := workspace.state.path.exists():
            workspace.own_folder.mkdir(parents=True, exist_ok=True)
        self.db = State(workspace.own_folder / "knowledge.sqlite", stored, MIGRATIONS)
        self._matrix: tuple[Path, Any] | None = None

    def add(self, paths: Sequence[Path], shelf: str = "docs") -> Added:
        """Index what is new or changed under these paths, and forget what is gone from them."""
        from agent.knowledge.readers import CODE, READABLE, Symbols, read_file

        done, states, known = Added(), {}, self.states()
        for root in (path.resolve() for path in paths):
            if not root.exists() and not self.under(root):
                raise SkillwayError(f"{root}: no such file or folder.")
            for path in _walk(root, done) if root.exists() else ():
                try:
                    if path.suffix.lower() in READABLE:
                        states[path] = f"{shelf} {(status := path.stat()).st_size} {status.st_mtime_ns}"
                    elif path == root:
                        done.skipped.append(f"{path}: not a kind of file that can be indexed")
                    else:
                        done.other_kinds += 1
                except OSError as error:
                    done.skipped.append(f"{path}: {error.strerror}")
            done.removed += self.remove([source for source in self.under(root) if Path(source) not in states])
        changed = [path for path, state in states.items() if known.get(str(path)) != state]
        done.unchanged = len(states) - len(changed)
        symbols = Symbols([path for path in changed if path.suffix.lower() in CODE])
        for path in changed:
            try:
                read = read_file(path, symbols)
            except SkillwayError as error:
                done.skipped.append(str(error))
                continue
            self.put(str(path), "code" if path.suffix.lower() in CODE else shelf, states[path], read)
            done.files, done.passages = done.files + 1, done.passages + len(read.passages)
        self.embed()
        return done

    def states(self, prefix: str = "") -> dict[str, str]:
        rows = self.db.run("SELECT source, state FROM sources WHERE source BETWEEN ?1 AND ?1 || char(1114111)", prefix)
        return dict(rows)

    def under(self, root: Path) -> list[str]:
        return [source for source in self.states(str(root)) if Path(source).is_relative_to(root)]

    def remove(self, sources: Sequence[str]) -> int:
        with self.db.transaction():
            for source in sources:
                for table, column in (("words", "rowid"), ("mentions", "n"), ("vectors", "n")):
                    self.db.run(
                        f"DELETE FROM {table} WHERE {column} IN (SELECT n FROM passages WHERE source = ?)", source
                    )
                for table in ("passages", "edges", "sources"):
                    self.db.run(f"DELETE FROM {table} WHERE source = ?", source)
        return len(sources)

    def put(self, source: str, shelf: str, state: str, read: Read) -> None:
        """Replace all that one source gave."""
        texts = self.workspace.redactor().redact(
            [[passage.title, passage.context, passage.text] for passage in read.passages]
        )
        with self.db.transaction():
            self.remove([source])
            self.db.run("INSERT INTO sources VALUES (?, ?, ?)", source, shelf, state)
            for raw, (title, context, text) in zip(read.passages, texts, strict=True):
                passage = replace(raw, title=title, context=context, text=text)
                sql = f"INSERT INTO passages ({COLUMNS}, shelf) VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING n"
                ((n,),) = self.db.run(sql, *vars(passage).values(), shelf)
                self.db.run(
                    "INSERT INTO words (rowid, title, context, text) VALUES (?, ?, ?, ?)",
                    n,
                    *map(searchable, (title, context, text)),
                )
                defined = names(title) | ({title.lower()} if passage.kind not in ("doc", "table") else set())
                for name in defined | names(text):
                    self.db.run("INSERT INTO mentions VALUES (?, ?, ?)", name, name in defined, n)
            for edge in read.edges:
                self.db.run("INSERT OR IGNORE INTO edges VALUES (?, ?, ?, ?)", *edge, source)

    def passages(self, where: str, *values: Any) -> dict[int, Passage]:
        return {
            row[0]: Passage(*row[1:])
            for row in self.db.run(f"SELECT n, {COLUMNS} FROM passages WHERE {where}", *values)
        }

    def embed(self) -> None:
        """Give each passage that lacks one a vector from the model now set."""
        if not (settings := self.workspace.settings.knowledge).embeddings:
            return
        from agent.knowledge.vectors import embed

        last = 0
        lacking = (
            "n > ? AND NOT EXISTS (SELECT 1 FROM vectors v WHERE v.n = passages.n AND model = ?) ORDER BY n LIMIT ?"
        )
        while batch := self.passages(lacking, last, settings.embeddings, _EMBEDDED_AT_ONCE):
            vectors = embed(
                settings, [f"{passage.title}. {passage.text[:2000]} {passage.context}" for passage in batch.values()]
            )
            with self.db.transaction():
                for last, vector in zip(batch, vectors, strict=True):
                    self.db.run(
                        "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", last, settings.embeddings, vector.tobytes()
                    )

    def matrix(self) -> Any:
        """Every vector with its passage's number, mapped from one file; None if there are none."""
        if not (model := self.workspace.settings.knowledge.embeddings):
            return None
        import numpy

        last = self.db.run("SELECT n, model FROM vectors ORDER BY n DESC LIMIT 1")
        if not last or last[0][1] != model:
            return None
        path = self.db.path.with_name(f"vectors-{digest([model, last[0][0]])[:12]}.npy")
        if not path.exists():
            rows = self.db.run("SELECT n, vector FROM vectors WHERE model = ?", model)
            vectors = numpy.frombuffer(b"".join(row[1] for row in rows), numpy.float32).reshape(len(rows), -1)
            for stale in path.parent.glob("vectors-*.npy"):
                stale.unlink(missing_ok=True)
            with (
                replacing(path) as partial,
                partial.open("wb") as file,
            ):  # a number's four bytes ride in the last column
                numbers = numpy.array([[row[0]] for row in rows], numpy.int32).view(numpy.float32)
                numpy.save(file, numpy.hstack([vectors, numbers]))
        if not self._matrix or self._matrix[0] != path:
            self._matrix = path, numpy.load(path, mmap_mode="r")
        return self._matrix[1]
