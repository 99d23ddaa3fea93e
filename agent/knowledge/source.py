"""Source analysis: from a stack trace or an error code to the indexed code."""

import re
from pathlib import PurePosixPath
from typing import Any

from agent.knowledge.index import Index
from agent.knowledge.passages import Passage
from agent.knowledge.search import Searcher

FRAME = re.compile(
    r"""([\w./\\-]+\.(?:py|java|kt|[jt]sx?|go|rs|c|cc|cpp|h|cs|rb|php|swift|scala|mm?))(?:", line |:line |:)(\d+)"""
)
MAX_PLACES = 6


def _frames(index: Index, trace: str) -> tuple[list[tuple[Passage, int, str]], list[str]]:
    frames = FRAME.findall(trace)
    places, outside = [], []
    for file, line in (
        reversed(frames) if "most recent call last" in trace or 'File "' in trace else frames
    ):  # innermost first
        parts = PurePosixPath(file.replace("\\", "/")).parts
        passages = index.passages(
            "kind = 'code' AND substr(source, -length(?1)) = ?1 AND line <= ?2", parts[-1], int(line)
        )
        candidates = [passage for passage in passages.values() if PurePosixPath(passage.source).name == parts[-1]]

        def fit(passage: Passage, parts: tuple[str, ...] = parts) -> tuple[int, int]:
            return sum(
                a == b for a, b in zip(reversed(parts), reversed(PurePosixPath(passage.source).parts), strict=False)
            ), passage.line

        best = max(candidates, key=fit, default=None)
        if best and int(line) <= best.line + best.text.count("\n"):
            places.append((best, int(line), "a frame of the stack trace"))
        else:
            outside.append(f"{file}:{line}")
    return places, outside


def _uses(index: Index, code: str) -> list[tuple[Passage, int, str]]:
    """Where the code stands, and where a constant that is set to it is used."""
    places, wanted, searcher = [], [code], Searcher(index)
    for name in wanted:
        word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.IGNORECASE)
        for n, _ in searcher.mentions(name):
            for passage in index.passages("n = ? AND kind = 'code'", n).values():
                for number, text in enumerate(passage.text.split("\n"), passage.line):
                    constant = re.search(rf"(\w+)\s*(?::\s*\w+\s*)?[=(]\s*[\"']?{re.escape(code)}\b", text)
                    if constant and constant[1].isupper() and name == code:
                        wanted.append(constant[1])
                        places.append((passage, number, f"defines {code}"))
                    elif word.search(text) and not constant and not re.search(r"\bimport\b", text):
                        places.append((passage, number, f"uses {name}"))
    return sorted(places, key=lambda place: place[2].startswith("defines"))


def analyse(index: Index, stack_trace: str, error_code: str) -> dict[str, Any]:
    places, outside = _frames(index, stack_trace)
    places += _uses(index, error_code) if error_code else []
    searcher = Searcher(index)
    return {
        "places": [
            {
                "id": passage.id,
                "source": passage.source,
                "line": line,
                "symbol": passage.title,
                "why": why,
                "statement": passage.text.split("\n")[line - passage.line].strip(),
                "code": passage.text[:1500],
                "called_by": sorted(
                    {
                        start
                        for start, kind, end in searcher.relations(passage.title)
                        if kind == "calls" and end == passage.title
                    }
                ),
            }
            for passage, line, why in places[:MAX_PLACES]
        ],
        "frames_outside_the_index": outside,
    }
