"""Search on Neo4j.

A small lane is scanned exactly and a large one has a vector index of its own, which is quicker than filtering a shared
one. Terms carry their lane's key, so one full-text index serves all lanes, and no user text reaches Lucene's parser.
Lucene only proposes: BM25 comes from our own counts, as on the embedded store.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from math import isqrt
from typing import Any

import numpy as np

from hardwon.search import scoring
from hardwon.search.embedding import Vectors
from hardwon.search.scoring import Found
from hardwon.search.text import Terms
from hardwon.store.base import LEARNED, Entry
from hardwon.store.neo4j.reads import Read, Run

Lanes = dict[str, dict[str, int]]
"""For each lane: its entries, their total length, its records, its learned entries, and whether it has an index."""
INDEX_FROM = 400
# The lane's label is a parameter, or Neo4j would plan this anew for each lane of each space.
_CREATE = """UNWIND $rows AS row CREATE (e:HardwonEntry) SET e = row.properties, e:$(row.properties.lane_key)
    WITH e, row CALL db.create.setNodeVectorProperty(e, 'vector', row.vector)"""
_ROW = "[e.id, e.part, score, e.terms]"
_SCORED = "WITH e, vector.similarity.cosine(e.vector, $vector) AS score"
_SEARCH = f"""UNWIND $lanes AS lane CALL (lane) {{
    RETURN COLLECT {{
        WITH lane WHERE lane.depth > 0
        CALL db.index.vector.queryNodes(lane.key, lane.depth, $vector) YIELD node, score
        WITH collect([node, score]) AS pairs UNWIND pairs[..lane.by_vector] AS pair
        WITH pair[0] AS e, pair[1] AS score RETURN {_ROW}
    }} AS indexed, COLLECT {{
        UNWIND CASE WHEN lane.depth > 0 THEN [] ELSE [lane.key] END AS key
        MATCH (e:HardwonEntry {{lane_key: key}}) {_SCORED} ORDER BY score DESC RETURN {_ROW}
    }} AS scanned, COLLECT {{
        WITH lane WHERE lane.words <> ''
        CALL db.index.fulltext.queryNodes('hardwon_entry_terms', lane.words, {{limit: lane.by_words}})
        YIELD node AS e {_SCORED} RETURN {_ROW}
    }} AS worded, COLLECT {{
        UNWIND lane.tokens AS token OPTIONAL MATCH (t:HardwonTerm {{key: token}}) RETURN coalesce(t.entries, 0)
    }} AS frequencies
}} IN CONCURRENT TRANSACTIONS OF 1 ROW
WITH collect([lane.name, indexed + scanned[..lane.by_vector] + worded, frequencies]) AS found"""
"""Each lane's rows by vector and by terms, and each term's frequency. The server searches the lanes side by side."""


def lane_key(space: str, lane: str) -> str:
    """Safe in a label, an index name and a Lucene query."""
    return "hw" + sha256(f"{space}|{lane}".encode()).hexdigest()[:14]


def _tokens(key: str, terms: Terms) -> list[str]:
    return [f"{key}{term:08x}" for term in terms.tolist()]


def _row(space: str, entry: Entry) -> dict[str, Any]:
    key = lane_key(space, entry.lane)
    names = {"key": f"{space}|{entry.id}", "id": entry.id, "part": entry.part, "lane": entry.lane, "lane_key": key}
    words = {"terms": entry.terms.tobytes(), "tokens": " ".join(_tokens(key, entry.terms))}
    return {"properties": names | words, "vector": entry.vector.tolist()}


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
    if add:
        run(_CREATE, rows=[_row(space, entry) for entry in add])
    query = """UNWIND $rows AS row MERGE (t:HardwonTerm {key: row[0]}) SET t.entries = coalesce(t.entries, 0) + row[1]
        WITH t WHERE t.entries = 0 DELETE t"""
    run(query, rows=[item for item in frequencies.items() if item[1]])


def clear(run: Run, space: str, lanes: Iterable[str], delete: str = "DELETE n") -> None:
    for key in (lane_key(space, lane) for lane in lanes):
        run(f"MATCH (n:HardwonEntry {{lane_key: $key}}) {delete}", key=key)
        run(f"MATCH (n:HardwonTerm) WHERE n.key STARTS WITH $key {delete}", key=key)


def create_index(run: Run, key: str, dimension: int) -> None:
    run(f"""CREATE VECTOR INDEX {key} IF NOT EXISTS FOR (e:{key}) ON e.vector OPTIONS {{indexConfig: {{
        `vector.dimensions`: {dimension}, `vector.similarity_function`: 'cosine', `vector.quantization.enabled`: false,
        `vector.hnsw.m`: 32, `vector.hnsw.ef_construction`: 200}}}}""")
    run("CALL db.awaitIndex($key, 3600)", key=key)


def search(space: str, lanes: Lanes, vector: Vectors, terms: Terms, wanted: Mapping[str, int]) -> Read:
    asked = [
        _request(lane_key(space, name), terms, count, lanes[name]) | {"name": name}
        for name, count in wanted.items()
        if lanes.get(name, {}).get("size")
    ]
    return Read("found", {"lanes": asked, "vector": vector.tolist()}, _SEARCH)


def best(answer: list[Any], lanes: Lanes, terms: Terms, wanted: Mapping[str, int]) -> dict[str, Found]:
    """From the server's answer to a `search`."""
    found = {}
    for name, proposed, frequencies in answer:
        rows = [row for row in proposed if None not in row]  # a writer may delete an entry in the midst of the search
        totals = scoring.Totals(*(lanes[name][field] for field in scoring.Totals._fields))
        if rows:
            weights = scoring.term_weights(frequencies, totals.size)
            found[name] = scoring.best(_matches(rows, terms, weights, totals), wanted[name], totals, weights)
    return {name: found[name] for name in wanted if name in found}


def _request(key: str, terms: Terms, count: int, lane: dict[str, int]) -> dict[str, Any]:
    """How far to look, so as to keep 99% of the exact top ten. `bench/scale.py` measures that."""
    tokens, root = _tokens(key, terms), isqrt(lane["size"])
    # The best blend is often in the middle of both orders, so each gives more than is wanted.
    by_vector = 2 * count + min(count, 25) + root // 3
    return {
        "key": key,
        "tokens": tokens,
        "words": " ".join(tokens) if lane["size"] > by_vector else "",  # else the vectors bring the whole lane
        "by_vector": by_vector,
        "by_words": by_vector // 2,
        "depth": max(by_vector, min(14 * count, root)) if lane["indexed"] else 0,  # an index misses some
    }


def _matches(rows: list[Any], terms: Terms, weights: scoring.Floats, totals: scoring.Totals) -> Iterator[scoring.Match]:
    ids, parts, similarities, term_bytes = zip(*{(row[0], row[1]): row for row in rows}.values(), strict=True)
    lexical = scoring.lexical([np.frombuffer(each, np.uint32) for each in term_bytes], terms, weights, totals)
    cosines = (2 * similarity - 1 for similarity in similarities)  # Neo4j maps cosine onto 0..1
    return zip(ids, parts, cosines, lexical, strict=True)
