"""Searching by keyword, vector or graph, or a mix; and saying how far what was found covers the question."""

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from math import log
from typing import Any

from agent.knowledge.index import Index
from agent.knowledge.passages import Level, Passage, names, query_terms, searchable, tokens
from agent.references import glossary

STRATEGIES = ("keyword", "vector", "graph")
CANDIDATES = 40
MAX_TERMS = 40
COMMON = 5000
"""A word in more passages than this does not choose candidates, so long as rarer ones do."""
_RELATION = re.compile(
    r"(?i)\b(calls?|called|uses?|used|depends?|related|concludes?|which (skill|tool))\b|调用|依赖|关系|哪个技能"
)
_WEIGHTS = {"keyword": 1.0, "vector": 1.0, "graph": 0.3}
Scores = dict[int, float]


@dataclass(frozen=True)
class Hit:
    passage: Passage
    score: float
    by: dict[str, float]
    """Its score from each strategy that found it."""


@dataclass
class Found:
    query: str
    strategy: str
    hits: list[Hit]
    confidence: float
    missing: list[str] = field(default_factory=list)
    """The question's words that the best passages lack."""

    def loaded(self, budget: int) -> list[dict[str, Any]]:
        """Each hit as one line; then, best first, as an overview and in full, for as long as the budget lasts."""
        levels: dict[int, Level] = {}
        for level in ("line", "overview", "full"):
            for place, hit in enumerate(self.hits):
                cost = tokens(hit.passage.at(level)) - (tokens(hit.passage.at(levels[place])) if place in levels else 0)
                if cost <= budget and (place in levels or level == "line"):
                    budget, levels[place] = budget - cost, level
        return [described(hit, levels[place]) for place, hit in enumerate(self.hits) if place in levels]


def described(hit: Hit, level: Level) -> dict[str, Any]:
    passage = hit.passage
    where = {"source": passage.source, "title": passage.title, "text": passage.at(level), "score": hit.score}
    return {**where, "id": passage.id, "kind": passage.kind, "line": passage.line, "level": level, "by": hit.by}


def _phrase(term: str) -> str:
    return json.dumps(term, ensure_ascii=False)


class Searcher:
    def __init__(self, index: Index) -> None:
        self._index, self._db = index, index.db

    def _frequency(self, term: str) -> int:
        return int(
            self._db.run(
                "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)", _phrase(term), COMMON + 1
            )[0][0]
        )

    def _keyword(self, frequencies: dict[str, int], weights: dict[str, float], shelves: str) -> Scores:
        terms = [term for term, count in frequencies.items() if 0 < count <= COMMON]
        match = " OR ".join(map(_phrase, terms)) or " AND ".join(
            _phrase(term) for term, count in frequencies.items() if count
        )
        sql = """SELECT n, -bm25(words, 3, 0.7, 1) AS score FROM words JOIN passages ON n = words.rowid
                 WHERE words MATCH ? AND shelf IN (SELECT value FROM json_each(?)) ORDER BY score DESC LIMIT ?"""
        rows = self._db.run(sql, match, shelves, CANDIDATES) if match else []
        # BM25 gives nothing for a word that half the passages have, so the share of the question covered counts too.
        passages = self._index.passages("n IN (SELECT value FROM json_each(?))", json.dumps([n for n, _ in rows]))
        present = self._terms_in(list(weights), list(passages.values()))
        shares = {n: _covered(weights, matched) for n, matched in zip(passages, present, strict=True)}
        return {n: (score / rows[0][1] + shares[n] / (max(shares.values()) or 1)) / 2 for n, score in rows}

    def _vector(self, query: str, matrix: Any) -> Scores:
        from agent.knowledge.vectors import embed

        cosines = matrix[:, :-1] @ embed(self._index.workspace.settings.knowledge, [query])[0]
        best = cosines.argpartition(-min(len(cosines), CANDIDATES * 4))[-CANDIDATES * 4 :]
        return dict(zip(matrix[best, -1].view("int32").tolist(), cosines[best].tolist(), strict=True))

    def relations(self, name: str) -> list[tuple[str, str, str]]:
        sql = "SELECT DISTINCT start, relation, end FROM edges WHERE start = ?1 OR end = ?1 LIMIT 200"
        return self._db.run(sql, name)

    def mentions(self, name: str) -> list[tuple[int, int]]:
        """Passages, and whether each defines the name."""
        sql = "SELECT n, defines FROM mentions WHERE name = ? ORDER BY defines DESC LIMIT ?"
        return self._db.run(sql, name.lower(), CANDIDATES)

    def _graph(self, entities: Collection[str]) -> Scores:
        """What defines a name, what mentions it, and what defines its neighbours."""
        scores: Counter[int] = Counter()
        for name in entities:
            mentions = self.mentions(name)
            scores.update({n: 6 if defines else 3 if len(mentions) < 8 else 1 for n, defines in mentions})
            for neighbour in {end.lower() for edge in self.relations(name)[:20] for end in edge[::2]} - {name}:
                scores.update({n: 4 for n, defines in self.mentions(neighbour) if defines})
        return {n: score / max(6, *scores.values()) for n, score in scores.items()}

    def search(
        self,
        query: str,
        shelves: Sequence[str],
        strategy: str = "auto",
        count: int = 5,
        external: Sequence[Passage] = (),
    ) -> Found:
        terms = query_terms(query)[:MAX_TERMS]
        frequencies = {term: self._frequency(term) for term in terms}
        total = self._db.run("SELECT coalesce(max(n), 0) FROM passages")[0][0] + len(external)
        weights = {
            term: log(1 + (total + 1) / (frequency + 1 if frequency else 2)) for term, frequency in frequencies.items()
        }
        meanings = [entry for entry in glossary(self._index.workspace.references) if entry.named_in(query)]
        spoken = names(query) | {entry.name.lower() for entry in meanings}
        entities = {name for name in spoken if self.mentions(name) or self.relations(name)}
        symbols = "kind IN ('code', 'skill', 'tool') AND n IN (SELECT n FROM mentions WHERE name = ? AND defines)"
        entities |= {
            word
            for word in re.findall(r"[a-z][a-z0-9-]+", query.lower())[:MAX_TERMS]
            if _RELATION.search(query) and self._index.passages(symbols, word)
        }
        matrix = self._index.matrix() if strategy in ("auto", "mix", "vector") else None
        chosen = (
            self._choose(query, terms, entities, matrix is not None, any(frequencies.values()))
            if strategy == "auto"
            else STRATEGIES
            if strategy == "mix"
            else (strategy,)
        )
        aliases = {
            term: self._frequency(term)
            for entry in meanings
            for term in query_terms(" ".join((entry.name, *entry.aliases)))
        }
        # A code's row says in words what the code means, and documents are written in those words.
        for n in (n for name in sorted(entities)[:3] for n, defines in self.mentions(name)[:1] if defines):
            for row in self._index.passages("n = ? AND kind = 'table'", n).values():
                cells = " ".join(line.partition(": ")[2] for line in row.text.splitlines())
                aliases |= {term: self._frequency(term) for term in query_terms(cells)[:10]}
        raw = {
            "keyword": self._keyword(
                frequencies | aliases, dict.fromkeys(aliases, 1.0) | weights, json.dumps(list(shelves))
            )
            if "keyword" in chosen
            else {},
            # An in-house name goes with its meaning, which the model cannot know.
            "vector": self._vector(" ".join([query, *(entry.text for entry in meanings)]), matrix)
            if "vector" in chosen and matrix is not None
            else {},
            "graph": self._graph(entities) if "graph" in chosen else {},
        }
        hits = self._fused(raw, shelves, {entry.name for entry in meanings})
        for passage, present in zip(external, self._terms_in(terms, external), strict=True):
            share = _covered(weights, present)
            hits.append(Hit(passage, round(share, 3), {"external": round(share, 3)}))
        hits = sorted((hit for hit in hits if hit.score > 0), key=lambda hit: (-hit.score, hit.passage.id))[:count]
        used = [name for name in chosen if name != "vector" or matrix is not None]
        label = f"mix of {', '.join(used)}" if len(used) > 1 else "".join(used)
        known = {term for entry in meanings for term in query_terms(" ".join((entry.name, *entry.aliases)))}
        return Found(query, label, hits, *self._confidence(query, weights, hits, known))

    def _choose(
        self, query: str, terms: list[str], entities: set[str], vectors: bool, keywords: bool
    ) -> tuple[str, ...]:
        if entities and _RELATION.search(query) and len(terms) <= 5:
            return ("graph",)
        if vectors and not keywords:
            return ("vector",)
        prose = len(query.split()) > 1 or not query.isascii()
        return ("keyword", *["vector"] * (vectors and prose), *["graph"] * bool(entities))

    def _fused(self, raw: dict[str, Scores], shelves: Sequence[str], terms: set[str]) -> list[Hit]:
        numbers = json.dumps([n for scores in raw.values() for n in scores])
        where = "n IN (SELECT value FROM json_each(?)) AND shelf IN (SELECT value FROM json_each(?))"
        passages = self._index.passages(where, numbers, json.dumps(list(shelves)))
        top = max((cosine for n, cosine in raw["vector"].items() if n in passages), default=0)
        scaled = raw | {"vector": {n: max(0, 1 - (top - cosine) / 0.3) for n, cosine in raw["vector"].items()}}
        weight = sum(_WEIGHTS[name] for name, scores in raw.items() if scores)
        hits = []
        for n, passage in passages.items():
            score = 0.99 * sum(_WEIGHTS[name] * scores.get(n, 0) for name, scores in scaled.items()) / weight
            defines_a_term = passage.kind == "term" and passage.title in terms
            hits.append(
                Hit(
                    passage,
                    1.0 if defines_a_term else round(score, 3),
                    {name: round(s[n], 3) for name, s in raw.items() if n in s},
                )
            )
        return hits

    def _terms_in(self, terms: Sequence[str], passages: Sequence[Passage]) -> list[set[str]]:
        """Those of the terms that each passage has, judged by the index's own stemmer."""
        present: list[set[str]] = [set() for _ in passages]
        self._db.run("CREATE VIRTUAL TABLE IF NOT EXISTS temp.best USING fts5 (text, tokenize = 'porter unicode61')")
        self._db.run("DELETE FROM temp.best")
        texts = [searchable(f"{passage.title} {passage.context} {passage.text}") for passage in passages]
        self._db.run("INSERT INTO temp.best (rowid, text) SELECT key, value FROM json_each(?)", json.dumps(texts))
        for term in terms:
            for (place,) in self._db.run("SELECT rowid FROM temp.best WHERE best MATCH ?", _phrase(term)):
                present[place].add(term)
        return present

    def _confidence(
        self, query: str, weights: dict[str, float], hits: list[Hit], known: set[str]
    ) -> tuple[float, list[str]]:
        """How much of the question, by the rarity of its words, the best passage of each kind or two speaks of."""
        best = list({hit.passage.kind: hit.passage for hit in reversed(hits)}.values())
        present = (known if hits else set()).union(*self._terms_in(list(weights), best))
        nearby = present.union(*self._terms_in(list(weights), [hit.passage for hit in hits[:3]]))
        # A Chinese pair that straddles two words is absent though both words are there.
        characters = set("".join(term for term in nearby if not term.isascii()))
        weights = {term: weight for term, weight in weights.items() if term in nearby or not set(term) <= characters}
        share = (_covered(weights, present) + _covered(weights, nearby)) / 2
        confidence = share**0.75
        if cosine := max((hit.by.get("vector", 0) for hit in hits[:3]), default=0):
            confidence = (confidence + min(1, max(0, (cosine - 0.15) / 0.5))) / 2
        missing = [term for term in weights if term not in nearby]
        unknown_names = [name for name in names(query) if set(query_terms(name)) & set(missing)]
        return round(min(confidence, 0.5) if unknown_names else confidence, 2), missing


def _covered(weights: dict[str, float], present: set[str]) -> float:
    return sum(weight for term, weight in weights.items() if term in present) / (sum(weights.values()) or 1)
