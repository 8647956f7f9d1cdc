"""One space of a Neo4j database, as a graph that an analyst can read.

A node has its kind as a label. Its strings and its main states are native properties, and are stored nowhere else, so
`verify` sees an edit made in Cypher. Properties that start with an underscore are the store's own.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any

import numpy as np
import orjson

from hardwon.records.node import KEYS, Node
from hardwon.records.state import State
from hardwon.search.embedding import Vectors
from hardwon.search.scoring import Found
from hardwon.search.text import Terms
from hardwon.store.base import Edge, Entry, Event, Head, edges_of
from hardwon.store.neo4j import index

_NATIVE_STATE = {
    "kind",
    "recorded_at",
    "status",
    "validation_state",
    "trust",
    "quarantined",
    "retracted",
    "erased",
    "degraded",
    "outcome",
}
_BY_KEY = "UNWIND $keys AS key MATCH (n:Hardwon {_key: key})"
_NODES = "RETURN collect(properties(n))"  # the driver reads one long row faster than many short ones
_EVENT = "RETURN e.seq, e.at, e.subject, e.body, e.hash"


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()


def _properties(space: str, node: Node) -> dict[str, Any]:
    native = {
        key: value
        for key, value in node.raw.items()
        if isinstance(value, str) or (value and isinstance(value, list) and all(isinstance(v, str) for v in value))
    }
    if native.get("outcome") != node.state.outcome:  # it was overruled, and the property gives the checked one
        native.pop("outcome", None)
    return {
        **native,
        **{key: value for key, value in vars(node.state).items() if key in _NATIVE_STATE},
        **{f"_{slot}": f"{space}|{value}" for slot, value in node.slots.items()},
        "_outcome_is_state": (node.state.outcome and "outcome" not in native) or None,
        "space": space,
        "id": node.id,
        "_key": f"{space}|{node.id}",
        "_seq": node.seq,
        "_salt": node.salt,
        "_state": _json({key: value for key, value in vars(node.state).items() if key not in _NATIVE_STATE}),
        "_content": _json({key: value for key, value in node.raw.items() if key not in native}),
    }


def _node(properties: dict[str, Any]) -> Node:
    state = orjson.loads(properties["_state"])
    node = Node(
        properties.pop("id"),
        properties["_seq"],
        State.of(state),
        orjson.loads(properties["_content"]),
        properties["_salt"],
    )
    del properties["space"]
    for key, value in properties.items():
        if key in _NATIVE_STATE:
            state[key] = value
        elif key[0] != "_":
            node.raw[key] = value
        elif key[1:] in KEYS:
            node.keys[key[1:]] = value.partition("|")[2]
    if "outcome" in properties and "_outcome_is_state" not in properties:  # its author stated it, so it is content too
        node.raw["outcome"] = properties["outcome"]
    return node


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
        return [_node(each) for [row] in self._by_ids(f"{_BY_KEY} {_NODES}", ids) for each in row]

    def find(self, slot: str | None, value: str, after: int, limit: int, newest: bool = False) -> list[Node]:
        key, value = (f"_{slot}", f"{self._space}|{value}") if slot else ("space", self._space)
        side, order = ("<", "DESC") if newest else (">", "ASC")
        query = f"""MATCH (n:Hardwon) USING INDEX n:Hardwon({key}, _seq) WHERE n.{key} = $value AND n._seq {side} $after
            WITH n ORDER BY n.{key} {order}, n._seq {order} LIMIT $limit {_NODES}"""
        return [_node(each) for each in self._run(query, value=value, after=after, limit=limit)[0][0]]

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
        return [_node(each) for [row] in self._by_ids(query, ids) for each in row]

    def events(self, after: int, limit: int) -> list[Event]:
        query = f"""MATCH (e:HardwonEvent) USING INDEX e:HardwonEvent(space, seq)
            WHERE e.space = $space AND e.seq > $after
            {_EVENT} ORDER BY e.space, e.seq LIMIT $limit"""
        return [Event(*row) for row in self._run(query, space=self._space, after=after, limit=limit)]

    def histories(self, ids: Collection[str]) -> list[Event]:
        query = f"UNWIND $keys AS key MATCH (e:HardwonEvent {{subject_key: key}}) {_EVENT}"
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
                                   subject_key: $space + '|' + e[2]})"""
        self._run(query, space=self._space, head=_json(asdict(self.head)), events=[list(event) for event in events])
        for kind, group in groupby(sorted(nodes, key=lambda node: node.kind), lambda node: node.kind):
            label = "".join(filter(str.isalpha, kind.title()))
            query = f"UNWIND $rows AS row MERGE (n:Hardwon {{_key: row._key}}) SET n = row, n:{label}"
            self._run(query, rows=[_properties(self._space, node) for node in group])
        new = {event.seq for event in events}
        self._by_ids(f"{_BY_KEY} MATCH (n)-[r]->(:Hardwon) DELETE r", [n.id for n in relinked if n.seq not in new])
        for type_, edges in groupby(sorted(edges_of(relinked), key=lambda edge: edge.type), lambda edge: edge.type):
            query = f"""UNWIND $rows AS row MATCH (a:Hardwon {{_key: row[0]}}) MATCH (b:Hardwon {{_key: row[1]}})
                CREATE (a)-[:`{type_.upper().replace("`", "")}`]->(b)"""
            self._run(query, rows=[[f"{self._space}|{edge.source}", f"{self._space}|{edge.target}"] for edge in edges])

    def index(self, drop: Sequence[Entry], add: Sequence[Entry]) -> None:
        index.update(self._run, self._space, self.lanes, drop, add)
        self.save_lanes()

    def clear_index(self) -> None:
        index.clear(self._run, self._space, self.lanes)
        self.lanes = {}
        self.save_lanes()

    def save_lanes(self) -> None:
        self._run(
            "MATCH (h:HardwonHead {space: $space}) SET h.lanes = $lanes", space=self._space, lanes=_json(self.lanes)
        )
