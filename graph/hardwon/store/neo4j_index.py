"""Search on Neo4j.

Neo4j 5.26 cannot filter inside a vector index, so a small lane is scanned exactly and a large one has an index of its
own. Terms carry their lane's key, so one full-text index serves all lanes, and no user text reaches Lucene's parser.
Lucene only proposes: BM25 comes from our own counts, as on the embedded store.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256
from typing import Any

import numpy as np

from hardwon.embedding import Vectors
from hardwon.store import scoring
from hardwon.store.base import LEARNED, Candidate, Entry, Found
from hardwon.text import Terms

Run = Callable[..., list[Any]]
Lanes = dict[str, dict[str, int]]
"""For each lane: its entries, their total length, its records, its learned entries, and whether it has an index."""
INDEX_FROM = 400
DEPTH = 3
"""A vector index is asked for this many times the candidates wanted, since it misses some."""
_COSINE = "vector.similarity.cosine(e.vector, $vector)"


def lane_key(space: str, lane: str) -> str:
    """Safe in a label, an index name and a Lucene query."""
    return "hw" + sha256(f"{space}|{lane}".encode()).hexdigest()[:14]


def _tokens(key: str, terms: Terms) -> list[str]:
    return [f"{key}{term:08x}" for term in terms.tolist()]


def update(run: Run, space: str, lanes: Lanes, drop: Sequence[Entry], add: Sequence[Entry]) -> None:
    frequencies: Counter[str] = Counter()
    for sign, entries in ((-1, drop), (1, add)):
        for entry in entries:
            counts = lanes.setdefault(entry.lane, dict.fromkeys(("size", "length", "records", "learned", "indexed"), 0))
            counts["size"] += sign
            counts["length"] += sign * len(entry.terms)
            counts["records"] += sign * (entry.part == 0)
            counts["learned"] += sign * (entry.part == LEARNED)
            frequencies.update(dict.fromkeys(_tokens(lane_key(space, entry.lane), entry.terms), sign))
    if drop:
        query = "UNWIND $rows AS row MATCH (e:HardwonEntry {key: row[0]}) WHERE e.part = row[1] DELETE e"
        run(query, rows=[[f"{space}|{entry.id}", entry.part] for entry in drop])
    for lane in {entry.lane for entry in add}:
        key = lane_key(space, lane)
        rows = [
            [f"{space}|{e.id}", e.id, e.part, e.terms.tobytes(), " ".join(_tokens(key, e.terms)), e.vector.tolist()]
            for e in add
            if e.lane == lane
        ]
        query = f"""UNWIND $rows AS row CREATE (e:HardwonEntry:{key} {{key: row[0], id: row[1], part: row[2],
            terms: row[3], tokens: row[4], lane: $lane, lane_key: $key}})
            WITH e, row CALL db.create.setNodeVectorProperty(e, 'vector', row[5])"""
        run(query, rows=rows, lane=lane, key=key)
    query = """UNWIND $rows AS row MERGE (t:HardwonTerm {key: row[0]}) SET t.entries = coalesce(t.entries, 0) + row[1]
        WITH t WHERE t.entries = 0 DELETE t"""
    run(query, rows=[item for item in frequencies.items() if item[1]])


def create_index(run: Run, key: str, dimension: int) -> None:
    run(f"""CREATE VECTOR INDEX {key} IF NOT EXISTS FOR (e:{key}) ON e.vector OPTIONS {{indexConfig: {{
        `vector.dimensions`: {dimension}, `vector.similarity_function`: 'cosine', `vector.quantization.enabled`: false,
        `vector.hnsw.m`: 32, `vector.hnsw.ef_construction`: 200}}}}""")
    run("CALL db.awaitIndex($key, 3600)", key=key)


def _lane_query(place: int, indexed: bool, has_terms: bool) -> str:
    """A lane's rows by vector, its rows by terms, and each term's frequency."""
    lane, row = f"$lanes[{place}]", "[e.id, e.part, score, e.terms]"
    if indexed:
        near = f"CALL db.index.vector.queryNodes({lane}.key, {lane}.depth, $vector) YIELD node AS e, score"
    else:
        near = f"MATCH (e:HardwonEntry {{lane_key: {lane}.key}}) WITH e, {_COSINE} AS score"
    worded = f"""COLLECT {{
        CALL db.index.fulltext.queryNodes('hardwon_entry_terms', {lane}.query, {{limit: $count{place}}})
        YIELD node AS e WITH e, {_COSINE} AS score RETURN {row} }}"""
    return f"""[COLLECT {{ {near} RETURN {row} ORDER BY score DESC LIMIT 2 * $count{place} }},
        {worded if has_terms else "[]"},
        COLLECT {{ UNWIND {lane}.tokens AS token MATCH (t:HardwonTerm {{key: token}}) RETURN [token, t.entries] }}]"""


def search(
    run: Run, space: str, lanes: Lanes, vector: Vectors, terms: Terms, wanted: Mapping[str, int]
) -> dict[str, Found]:
    names = [name for name in wanted if lanes.get(name, {}).get("size")]
    if not names:
        return {}
    asked: list[dict[str, Any]] = []
    for name in names:
        tokens = _tokens(key := lane_key(space, name), terms)
        asked.append({"key": key, "tokens": tokens, "query": " ".join(tokens), "depth": DEPTH * wanted[name]})
    parts = (
        _lane_query(place, bool(lanes[name]["indexed"]), len(terms) > 0 and lanes[name]["size"] > 2 * wanted[name])
        for place, name in enumerate(names)
    )
    counts = {f"count{place}": wanted[name] for place, name in enumerate(names)}
    [[answers]] = run(f"RETURN [{', '.join(parts)}]", lanes=asked, vector=vector.tolist(), **counts)
    found = {}
    for name, lane, (near, worded, known) in zip(names, asked, answers, strict=True):
        rows = list({(row[0], row[1]): row for row in near + worded}.values())
        frequencies = dict(known)
        weights = scoring.term_weights((frequencies.get(t, 0) for t in lane["tokens"]), lanes[name]["size"])
        if rows:
            found[name] = _score(rows, terms, weights, lanes[name], wanted[name])
    return found


def _score(rows: list[Any], terms: Terms, weights: scoring.Floats, lane: dict[str, int], count: int) -> Found:
    ids, parts, similarities, term_bytes = zip(*rows, strict=True)
    lengths = np.array([len(each) // 4 for each in term_bytes])
    at, term = np.nonzero(np.frombuffer(b"".join(term_bytes), np.uint32)[:, None] == terms)
    counts = np.zeros((len(rows), len(terms)))
    np.add.at(counts, (np.arange(len(rows)).repeat(lengths)[at], term), 1)
    lexical = scoring.saturation(counts, lengths[:, None], max(1.0, lane["length"] / lane["size"])) @ weights
    cosine = 2 * np.array(similarities) - 1  # Neo4j maps cosine onto 0..1
    order = np.argsort(-scoring.blend(cosine, lexical))[:count].tolist()
    candidates = [Candidate(ids[i], parts[i], float(cosine[i]), float(lexical[i])) for i in order]
    return Found(candidates, lane["learned"] / max(1, lane["records"]))
