"""How well and how fast knowledge is searched.

    uv run python -m bench.retrieval DOCS [--embeddings local/Xenova/all-MiniLM-L6-v2] [--tuning]
    uv run python -m bench.retrieval --speed 100000

DOCS is the folder of tau2-bench's telecom manuals. The speed run uses synthetic passages and random vectors.
"""

import argparse
import json
import random
import tempfile
import time
from itertools import accumulate
from pathlib import Path
from statistics import median

import numpy

from agent.knowledge.index import Index
from agent.knowledge.readers import Read
from agent.knowledge.search import Searcher
from bench import retrieval_questions as questions
from skill_store.workspace import Workspace


def _index(folder: str, embeddings: str | None) -> Index:
    (Path(folder) / "settings.yaml").write_text(json.dumps({"knowledge": {"embeddings": embeddings}}))
    return Index(Workspace(folder, create=True))


def quality(docs: Path, embeddings: str | None, tuning: bool = False) -> dict[str, str]:
    asked, uncovered = (
        (questions.TUNING, questions.TUNING_UNCOVERED) if tuning else (questions.HELD_OUT, questions.HELD_OUT_UNCOVERED)
    )
    with tempfile.TemporaryDirectory() as folder:
        (index := _index(folder, embeddings)).add([docs])
        search, floor = Searcher(index).search, index.workspace.settings.knowledge.min_confidence
        found = [(search(question, ["docs"], count=3), titles) for question, titles in asked]
        unsure = sum(search(question, ["docs"]).confidence < floor for question in uncovered)
    return {
        "right section in the top "
        "three": f"{sum(any(hit.passage.title in titles for hit in each.hits) for each, titles in found)}/{len(asked)}",
        "covered questions at or over the "
        "threshold": f"{sum(each.confidence >= floor for each, _ in found)}/{len(asked)}",
        "uncovered questions under it": f"{unsure}/{len(uncovered)}",
    }


def speed(count: int, embeddings: str | None) -> dict[str, str]:
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices("bcdfghklmnprstvaeiou", k=rng.randint(4, 9))) for _ in range(50_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))

    def text(length: int) -> str:
        return " ".join(rng.choices(vocabulary, cum_weights=weights, k=length))

    with tempfile.TemporaryDirectory() as folder:
        index = _index(folder, embeddings)
        for source in range(0, count, 1000):
            read = Read()
            for _ in range(1000):
                read.add(str(source), "doc", text(4), text(3), f"{text(70)} E_{rng.randrange(9999)}")
            index.put(str(source), "docs", "", read)
        with index.db.transaction():
            for n, vector in enumerate(
                numpy.random.default_rng(0).normal(size=(count if embeddings else 0, 384)).astype("float32"), 1
            ):
                index.db.run("INSERT INTO vectors VALUES (?, ?, ?)", n, embeddings, (vector / 20).tobytes())
        search, times = Searcher(index).search, []
        for _ in range(51):
            query, start = f"{text(rng.randint(3, 12))} E_{rng.randrange(9999)}", time.perf_counter()
            strategy = search(query, ["docs"]).strategy
            times.append((time.perf_counter() - start) * 1000)
    return {
        "passages": str(count),
        "strategy": strategy,
        "median": f"{median(times[1:]):.0f} ms",
        "slowest of 50": f"{max(times[1:]):.0f} ms",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("docs", type=Path, nargs="?")
    parser.add_argument("--embeddings")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--speed", type=int, metavar="PASSAGES")
    options = parser.parse_args()
    print(
        json.dumps(
            speed(options.speed, options.embeddings)
            if options.speed
            else quality(options.docs, options.embeddings, options.tuning),
            indent=1,
        )
    )
