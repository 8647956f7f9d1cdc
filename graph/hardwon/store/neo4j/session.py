"""One space of a Neo4j database, as a graph in which kinds are labels and links are relationships."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any

import numpy as np
import orjson

from hardwon.records.node import Node
from hardwon.search.embedding import Vectors
from hardwon.search.scoring import Found
from hardwon.search.text import Terms
from hardwon.store.base import TRACKED, Edge, Entry, Event, Head, edges_of
from hardwon.store.neo4j import index
from hardwon.store.neo4j.properties import COPIES, as_json, node_of, properties_of

_BY_KEY = "UNWIND $keys AS key MATCH (n:Hardwon {_key: key})"
# The driver reads one long row faster than many short ones, and a null faster than a time.
_PROPERTIES = f"n {{.*, {', '.join(f'{name}: null' for name in COPIES)}}}"
_NODES = f"RETURN collect({_PROPERTIES})"
_EVENT = "RETURN e.seq, e.at, e.subject, e.body, e.hash"


def _pattern(types: Sequence[str], inward: bool, length: str = "") -> str:
    relationship = f"-[r:{'|'.join(type_.upper() for type_ in types)}{length}]-"
    return f"<{relationship}" if inward else f"{relationship}>"


class Neo4jSession:
    def __init__(self, run: index.Run, space: str, lock: bool) -> None:
        self._run, self._space = run, space
        # Setting a property takes the node's lock before the head is read.
        find = (
            "MERGE (h:HardwonHead {space: $space}) SET h._lock = true REMOVE h._lock"
            if lock
            else "MATCH (h:HardwonHead {space: $space})"
        )
        [[head, lanes]] = run(f"{find} RETURN h.head, h.lanes", space=space) or [[None, None]]
        self.head = Head(**orjson.loads(head or "{}"))
        self.lanes: index.Lanes = orjson.loads(lanes or "{}")

    def _by_ids(self, query: str, ids: Collection[str], **values: Any) -> list[Any]:
        return self._run(query, keys=[f"{self._space}|{id}" for id in set(ids)], **values) if ids else []

    def nodes(self, ids: Collection[str]) -> list[Node]:
        return [node_of(each) for [row] in self._by_ids(f"{_BY_KEY} {_NODES}", ids) for each in row]

    def find(self, slot: str | None, value: str, after: int, limit: int, newest: bool = False) -> list[Node]:
        key, value = (f"_{slot}", f"{self._space}|{value}") if slot else ("space", self._space)
        side, order = ("<", "DESC") if newest else (">", "ASC")
        query = f"""MATCH (n:Hardwon) USING INDEX n:Hardwon({key}, _seq) WHERE n.{key} = $value AND n._seq {side} $after
            WITH n ORDER BY n.{key} {order}, n._seq {order} LIMIT $limit {_NODES}"""
        return [node_of(each) for each in self._run(query, value=value, after=after, limit=limit)[0][0]]

    def look_up(self, ids: Collection[str], keys: Sequence[tuple[str, str]], limit: int) -> list[list[Node]]:
        keyed = (
            f"""MATCH (n:Hardwon) USING INDEX n:Hardwon(_{slot}, _seq) WHERE n._{slot} = $values[{place}] AND n._seq > 0
            WITH n ORDER BY n._{slot}, n._seq LIMIT $limit"""
            for place, (slot, _) in enumerate(keys)
        )
        lists = ", ".join(f"COLLECT {{ {match} RETURN {_PROPERTIES} }}" for match in (_BY_KEY, *keyed))
        named, values = ([f"{self._space}|{each}" for each in given] for given in (set(ids), [v for _, v in keys]))
        [row] = self._run(f"RETURN [{lists}]", keys=named, values=values, limit=limit)
        return [[*map(node_of, each)] for each in row[0]]

    def count(self, slot: str, value: str) -> int:
        query = f"""MATCH (n:Hardwon) USING INDEX n:Hardwon(_{slot}, _seq)
            WHERE n._{slot} = $value AND n._seq > 0 RETURN count(n)"""
        return int(self._run(query, value=f"{self._space}|{value}")[0][0])

    def edges(self, ids: Collection[str], types: Sequence[str], inward: bool) -> list[Edge]:
        query = (
            f"{_BY_KEY} MATCH (n){_pattern(types, inward)}() RETURN startNode(r).id, toLower(type(r)), endNode(r).id"
        )
        return [Edge(*row) for row in self._by_ids(query, ids)]

    def walk(self, ids: Collection[str], types: Sequence[str], inward: bool) -> list[Node]:
        # With the paths unused, the planner expands breadth first and visits each node once.
        pattern = _pattern(types, inward, "*0..").replace("[r", "[")
        query = f"{_BY_KEY} MATCH (n){pattern}(m) WITH DISTINCT m AS n {_NODES}"
        return [node_of(each) for [row] in self._by_ids(query, ids) for each in row]

    def events(self, after: int, limit: int) -> list[Event]:
        query = f"""MATCH (e:HardwonEvent) USING INDEX e:HardwonEvent(space, seq)
            WHERE e.space = $space AND e.seq > $after
            {_EVENT} ORDER BY e.space, e.seq LIMIT $limit"""
        return [Event(*row) for row in self._run(query, space=self._space, after=after, limit=limit)]

    def histories(self, ids: Collection[str], tracked: bool = True) -> list[Event]:
        keys = "[key, 'tracked ' + key]" if tracked else "[key]"  # no space's name holds a blank
        query = f"UNWIND $keys AS key UNWIND {keys} AS own MATCH (e:HardwonEvent {{subject_key: own}}) {_EVENT}"
        return sorted(Event(*row) for row in self._by_ids(query, ids))

    def position(self, at: str, after: int) -> int:
        query = """MATCH (e:HardwonEvent) USING INDEX e:HardwonEvent(space, at)
            WHERE e.space = $space AND e.at <= $at AND e.seq > $after
            WITH e ORDER BY e.space DESC, e.at DESC LIMIT 1
            MATCH (same:HardwonEvent {space: $space, at: e.at}) RETURN max(same.seq)"""
        return int(self._run(query, space=self._space, at=at, after=after)[0][0] or 0)

    def entries(self, ids: Collection[str], part: int | None = None) -> list[Entry]:
        query = """UNWIND $keys AS key MATCH (e:HardwonEntry {key: key}) WHERE e.part = coalesce($part, e.part)
            RETURN e.id, e.part, e.lane, e.vector, e.terms"""
        return [
            Entry(id, number, lane, np.array(vector, np.float32), np.frombuffer(terms, np.uint32))
            for id, number, lane, vector, terms in self._by_ids(query, ids, part=part)
        ]

    def search(self, vector: Vectors, terms: Terms, wanted: Mapping[str, int]) -> dict[str, Found]:
        return index.search(self._run, self._space, self.lanes, vector, terms, wanted)

    def save(self, events: Sequence[Event], nodes: Sequence[Node], relinked: Sequence[Node]) -> None:
        query = """MATCH (h:HardwonHead {space: $space}) SET h.head = $head WITH h UNWIND $events AS e
            CREATE (:HardwonEvent {space: $space, seq: e[0], at: e[1], subject: e[2], body: e[3], hash: e[4],
                                   subject_key: e[5] + $space + '|' + e[2]})"""
        rows = [[*event, "tracked " if event.body.endswith(TRACKED) else ""] for event in events]
        self._run(query, space=self._space, head=as_json(asdict(self.head)), events=rows)
        for kind, group in groupby(sorted(nodes, key=lambda node: node.kind), lambda node: node.kind):
            label = "".join(filter(str.isalpha, kind.title()))
            query = f"UNWIND $rows AS row MERGE (n:Hardwon {{_key: row._key}}) SET n = row, n:{label}"
            self._run(query, rows=[properties_of(self._space, node) for node in group])
        new = {event.seq for event in events}
        self._by_ids(f"{_BY_KEY} MATCH (n)-[r]->(:Hardwon) DELETE r", [n.id for n in relinked if n.seq not in new])
        for type_, edges in groupby(sorted(edges_of(relinked), key=lambda edge: edge.type), lambda edge: edge.type):
            query = f"""UNWIND $rows AS row MATCH (a:Hardwon {{_key: row[0]}}) MATCH (b:Hardwon {{_key: row[1]}})
                CREATE (a)-[:`{type_.upper().replace("`", "")}`]->(b)"""
            self._run(query, rows=[[f"{self._space}|{edge.source}", f"{self._space}|{edge.target}"] for edge in edges])

    def index(self, drop: Sequence[Entry], add: Sequence[Entry]) -> None:
        index.update(self._run, self._space, self.lanes, drop, add)
        self.save_lanes()

    def unindexed(self) -> list[str]:
        return [lane for lane, each in self.lanes.items() if each["size"] >= index.INDEX_FROM and not each["indexed"]]

    def mark_indexed(self, lane: str) -> None:
        if lane in self.lanes:
            self.lanes[lane]["indexed"] = 1
            self.save_lanes()

    def clear_index(self) -> None:
        index.clear(self._run, self._space, self.lanes)
        self.lanes = {}
        self.save_lanes()

    def save_lanes(self) -> None:
        self._run(
            "MATCH (h:HardwonHead {space: $space}) SET h.lanes = $lanes", space=self._space, lanes=as_json(self.lanes)
        )
