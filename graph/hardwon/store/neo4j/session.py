"""One space of a Neo4j database, as a graph in which kinds are labels and links are relationships."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any

import numpy as np
import orjson

from hardwon.records.node import Node
from hardwon.search.embedding import Vectors
from hardwon.search.scoring import Found
from hardwon.search.text import Terms
from hardwon.store.base import TRACKED, Edge, Entry, Event, Expected, Head, edges_of
from hardwon.store.neo4j import index
from hardwon.store.neo4j.properties import COPIES, as_json, node_of, properties_of
from hardwon.store.neo4j.reads import Read, Run, together

_BY_KEY = "UNWIND $keys AS key MATCH (n:Hardwon {_key: key})"
# The driver reads one long row faster than many short ones, and a null faster than a time.
_PROPERTIES = f"n {{.*, {', '.join(f'{name}: null' for name in COPIES)}}}"
_NODES = f"RETURN collect({_PROPERTIES})"
_MENTIONED = """UNWIND [n._key] + [id IN coalesce(n._mentions, []) | n.space + '|' + id] AS next
    WITH DISTINCT next AS key MATCH (n:Hardwon {_key: key})"""
_WITH_MENTIONS = f"{_BY_KEY} {_MENTIONED} {_MENTIONED}"  # a record's conflicts, and then their sides
_EVENT = "e.seq, e.at, e.subject, e.body, e.hash"
_ENTRY = "e.id, e.part, e.lane, e.vector, e.terms"
_HEADS = "COLLECT { MATCH (h:HardwonHead {space: $space}) RETURN [h.head, h.lanes] }"
type StoredHead = Sequence[str | None]
"""The JSON of a space's head and of its lanes."""
NO_HEAD = (None, None)


def _pattern(types: Sequence[str], inward: bool, length: str = "") -> str:
    relationship = f"-[r:{'|'.join(type_.upper() for type_ in types)}{length}]-"
    return f"<{relationship}" if inward else f"{relationship}>"


def _entries(rows: Iterable[Any]) -> list[Entry]:
    """Less any that a writer deleted while it was being read."""
    return [
        Entry(id, part, lane, np.array(vector, np.float32), np.frombuffer(terms, np.uint32))
        for id, part, lane, vector, terms in rows
        if None not in (id, part, lane, vector, terms)
    ]


def _keyed(place: int, slot: str, side: str, order: str) -> str:
    """The clauses that give the first `$limit` nodes, in that order, whose slot has one of `$values`."""
    return f"""MATCH (n:Hardwon) USING INDEX n:Hardwon(_{slot}, _seq)
        WHERE n._{slot} = $values[{place}] AND n._seq {side}
        WITH n ORDER BY n._{slot} {order}, n._seq {order} LIMIT $limit"""


class Neo4jSession:
    """Its head is the one that it was given, until it has read or locked the real one."""

    def __init__(self, run: Run, space: str, head: StoredHead = NO_HEAD) -> None:
        self._run, self._space = run, space
        self._answered: list[tuple[Read, Any]] = []
        self._take(head)

    def _take(self, stored: StoredHead) -> None:
        self.stored_head = stored
        self.head = Head(**orjson.loads(stored[0] or "{}"))
        self.lanes: index.Lanes = orjson.loads(stored[1] or "{}")

    def lock_head(self) -> None:
        # Setting a property takes the node's lock before the head is read.
        query = "MERGE (h:HardwonHead {space: $space}) SET h._lock = true REMOVE h._lock RETURN h.head, h.lanes"
        self._take(self._run(query, space=self._space)[0])

    def read_head(self, expected: Expected | None = None) -> None:
        reads = []
        if expected:
            search = index.search(self._space, self.lanes, *expected.search)
            reads = [self._events(*expected.events), self._look_up(*expected.look_up), search]
        heads, *answers = together(self._run, Read(_HEADS, {"space": self._space}), *reads)
        self._take(heads[0] if heads else NO_HEAD)
        self._answered = list(zip(reads, answers, strict=True))

    def _answer(self, read: Read) -> Any:
        for place, (expected, _) in enumerate(self._answered):
            if expected == read:
                return self._answered.pop(place)[1]
        return together(self._run, read)[0]

    def _keys(self, values: Iterable[str]) -> list[str]:
        return [f"{self._space}|{value}" for value in values]

    def _by_ids(self, query: str, ids: Collection[str], **values: Any) -> list[Any]:
        return self._run(query, keys=self._keys(set(ids)), **values) if ids else []

    def nodes(self, ids: Collection[str], ahead: bool = False) -> list[Node]:
        query = f"{_WITH_MENTIONS if ahead else _BY_KEY} {_NODES}"
        return [node_of(each) for [row] in self._by_ids(query, ids) for each in row]

    def find(self, slot: str | None, value: str, after: int, limit: int, newest: bool = False) -> list[Node]:
        key, value = (f"_{slot}", f"{self._space}|{value}") if slot else ("space", self._space)
        side, order = ("<", "DESC") if newest else (">", "ASC")
        query = f"""MATCH (n:Hardwon) USING INDEX n:Hardwon({key}, _seq) WHERE n.{key} = $value AND n._seq {side} $after
            WITH n ORDER BY n.{key} {order}, n._seq {order} LIMIT $limit {_NODES}"""
        return [node_of(each) for each in self._run(query, value=value, after=after, limit=limit)[0][0]]

    def _look_up(self, ids: Collection[str], keys: Sequence[tuple[str, str]], limit: int) -> Read:
        keyed = (_keyed(place, slot, "> 0", "ASC") for place, (slot, _) in enumerate(keys))
        lists = ", ".join(f"COLLECT {{ {match} RETURN {_PROPERTIES} }}" for match in (_BY_KEY, *keyed))
        values = {"keys": self._keys(sorted(set(ids))), "values": self._keys(value for _, value in keys)}
        return Read(f"[{lists}]", values | {"limit": limit})

    def look_up(self, ids: Collection[str], keys: Sequence[tuple[str, str]], limit: int) -> list[list[Node]]:
        return [[*map(node_of, each)] for each in self._answer(self._look_up(ids, keys, limit))]

    def keyed(self, slot: str, values: Collection[str]) -> dict[str, str]:
        query = f"""UNWIND $keys AS key MATCH (n:Hardwon) USING INDEX n:Hardwon(_{slot}, _seq)
            WHERE n._{slot} = key AND n._seq > 0 RETURN collect([n.id, key])"""
        return {id: key.partition("|")[2] for [pairs] in self._by_ids(query, values) for id, key in pairs}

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

    def _events(self, after: int, limit: int) -> Read:
        query = f"""COLLECT {{ MATCH (e:HardwonEvent) USING INDEX e:HardwonEvent(space, seq)
            WHERE e.space = $space AND e.seq > $after
            WITH e ORDER BY e.space, e.seq LIMIT $events RETURN [{_EVENT}] }}"""
        return Read(query, {"space": self._space, "after": after, "events": limit})

    def events(self, after: int, limit: int) -> list[Event]:
        return [Event(*row) for row in self._answer(self._events(after, limit))]

    def histories(self, ids: Collection[str], tracked: bool = True) -> list[Event]:
        keys = "[key, 'tracked ' + key]" if tracked else "[key]"  # no space's name holds a blank
        query = f"UNWIND $keys AS key UNWIND {keys} AS own MATCH (e:HardwonEvent {{subject_key: own}}) RETURN {_EVENT}"
        return sorted(Event(*row) for row in self._by_ids(query, ids))

    def position(self, at: str, after: int) -> int:
        query = """MATCH (e:HardwonEvent) USING INDEX e:HardwonEvent(space, at)
            WHERE e.space = $space AND e.at <= $at AND e.seq > $after
            WITH e ORDER BY e.space DESC, e.at DESC LIMIT 1
            MATCH (same:HardwonEvent {space: $space, at: e.at}) RETURN max(same.seq)"""
        return int(self._run(query, space=self._space, at=at, after=after)[0][0] or 0)

    def entries(self, ids: Collection[str], part: int | None = None) -> list[Entry]:
        query = "UNWIND $keys AS key MATCH (e:HardwonEntry {key: key}) WHERE e.part = coalesce($part, e.part)"
        return _entries(self._by_ids(f"{query} RETURN {_ENTRY}", ids, part=part))

    def latest_entries(self, keys: Sequence[tuple[str, str]], before: int, limit: int) -> list[Entry]:
        latest = (
            f"{_keyed(place, slot, '< $before', 'DESC')} RETURN n._key AS key" for place, (slot, _) in enumerate(keys)
        )
        query = f"CALL () {{ {' UNION '.join(latest)} }} MATCH (e:HardwonEntry {{key: key}}) WHERE e.part = 0"
        values = self._keys(value for _, value in keys)
        return _entries(self._run(f"{query} RETURN {_ENTRY}", values=values, before=before, limit=limit))

    def search(self, vector: Vectors, terms: Terms, wanted: Mapping[str, int]) -> dict[str, Found]:
        read = index.search(self._space, self.lanes, vector, terms, wanted)
        return index.best(self._answer(read), self.lanes, terms, wanted) if read.values["lanes"] else {}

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
