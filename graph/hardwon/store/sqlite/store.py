"""The embedded store: a folder with the graph in one SQLite file and the receipts in another."""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from hardwon.errors import NotFoundError, UnavailableError
from hardwon.records.node import KEYS, SLOTS, Node
from hardwon.records.state import State
from hardwon.search.embedding import Vectors
from hardwon.search.scoring import Found
from hardwon.search.text import Terms
from hardwon.store.base import TRACKED, Edge, Entry, Event, Expect, Head, ReceiptRow, SpanRow, edges_of
from hardwon.store.sqlite import index
from hardwon.store.sqlite.database import Database

_NODE = f"SELECT nodes.id, seq, state, content, salt, {', '.join(KEYS)} FROM"
_EVENT = "SELECT seq, at, subject, body, hash FROM events"
_RECEIPT = "SELECT id, at, actor, served, detail FROM receipts"
_EACH = "(SELECT value FROM json_each(?))"
_DROP_RECEIPTS = f"DELETE FROM receipts WHERE space=? AND id IN {_EACH}"
_SERVINGS = "(SELECT servings.rowid FROM json_each(?5) CROSS JOIN servings(hex(?1 || '|' || value)))"
_COLUMNS = ("space", "id", "seq", "salt", *SLOTS, "state", "content")
_PUT_NODE = f"""INSERT INTO nodes ({", ".join(_COLUMNS)}) VALUES ({",".join("?" * len(_COLUMNS))})
    ON CONFLICT (space, id) DO UPDATE SET
    {", ".join(f"{column}=excluded.{column}" for column in ("salt", *SLOTS[2:], "state", "content"))}"""


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()


def _nodes(rows: Iterable[Any]) -> list[Node]:
    return [
        Node(
            id,
            seq,
            State.of(orjson.loads(state)),
            orjson.loads(content),
            salt,
            {k: v for k, v in zip(KEYS, keys, strict=True) if v},
        )
        for id, seq, state, content, salt, *keys in rows
    ]


class SqliteSession:
    def __init__(self, db: sqlite3.Connection, space: str, index: index.Index) -> None:
        self._db, self._space, self._index = db, space, index
        row = self._run("SELECT head FROM heads WHERE space=?").fetchone()
        self.head = Head(**orjson.loads(row[0])) if row else Head()

    def _run(self, query: str, *values: Any) -> sqlite3.Cursor:
        return self._db.execute(query, (self._space, *values))

    def _run_many(self, query: str, rows: Iterable[Sequence[Any]]) -> None:
        self._db.executemany(query, ((self._space, *row) for row in rows))

    def nodes(self, ids: Collection[str], ahead: bool = False) -> list[Node]:
        return _nodes(self._run(f"{_NODE} nodes WHERE space=? AND id IN {_EACH}", _json([*ids])))

    def find(self, slot: str | None, value: str, after: int, limit: int, newest: bool = False) -> list[Node]:
        rest = "seq<?3 ORDER BY seq DESC" if newest else "seq>?3 ORDER BY seq"
        source = f"nodes INDEXED BY nodes_by_{slot} WHERE {slot}=?2 AND" if slot else "nodes WHERE"
        return _nodes(self._run(f"{_NODE} {source} space=?1 AND {rest} LIMIT ?4", value, after, limit))

    def look_up(self, ids: Collection[str], keys: Sequence[tuple[str, str]], limit: int) -> list[list[Node]]:
        return [self.nodes(ids), *(self.find(slot, value, 0, limit) for slot, value in keys)]

    def keyed(self, slot: str, values: Collection[str]) -> dict[str, str]:
        query = f"SELECT id, {slot} FROM nodes INDEXED BY nodes_by_{slot} WHERE space=? AND {slot} IN {_EACH}"
        return dict(self._run(query, _json([*values])))

    def count(self, slot: str, value: str) -> int:
        return int(self._run(f"SELECT count(*) FROM nodes WHERE space=? AND {slot}=?", value).fetchone()[0])

    def edges(self, ids: Collection[str], types: Sequence[str], inward: bool) -> list[Edge]:
        source = "INDEXED BY edges_inward WHERE space=? AND target" if inward else "WHERE space=? AND source"
        query = f"SELECT source, type, target FROM edges {source} IN {_EACH} AND type IN {_EACH}"
        return [Edge(*row) for row in self._run(query, _json([*ids]), _json(types))]

    def walk(self, ids: Collection[str], types: Sequence[str], inward: bool) -> list[Node]:
        near, far, index = ("target", "source", "INDEXED BY edges_inward") if inward else ("source", "target", "")
        query = f"""WITH RECURSIVE reached(id) AS (
                SELECT value FROM json_each(?2) UNION
                SELECT {far} FROM reached CROSS JOIN edges {index} ON space=?1 AND {near}=reached.id
                WHERE type IN (SELECT value FROM json_each(?3)))
            {_NODE} reached CROSS JOIN nodes ON space=?1 AND nodes.id=reached.id"""
        return _nodes(self._run(query, _json([*ids]), _json(types)))

    def events(self, after: int, limit: int) -> list[Event]:
        return [
            Event(*row) for row in self._run(f"{_EVENT} WHERE space=? AND seq>? ORDER BY seq LIMIT ?", after, limit)
        ]

    def histories(self, ids: Collection[str], tracked: bool = True) -> list[Event]:
        index, only = ("events_by_subject", "") if tracked else ("events_untracked", f"AND body NOT GLOB '*{TRACKED}'")
        query = f"{_EVENT} INDEXED BY {index} WHERE space=? AND subject IN {_EACH} {only}"
        return sorted(Event(*row) for row in self._run(query, _json([*ids])))

    def position(self, at: str, after: int) -> int:
        query = """SELECT seq FROM events INDEXED BY events_by_time WHERE space=? AND at<=? AND seq>?
            ORDER BY at DESC, seq DESC LIMIT 1"""
        row = self._run(query, at, after).fetchone()
        return int(row[0]) if row else 0

    def entries(self, ids: Collection[str], part: int | None = None) -> list[Entry]:
        query = f"""SELECT id, part, lane, vector, terms FROM entries INDEXED BY entries_by_id
            WHERE space=? AND id IN {_EACH} AND part=coalesce(?, part)"""
        return [
            Entry(
                id, number, lane, np.frombuffer(vector, np.float16).astype(np.float32), np.frombuffer(terms, np.uint32)
            )
            for id, number, lane, vector, terms in self._run(query, _json([*ids]), part)
        ]

    def latest_entries(self, keys: Sequence[tuple[str, str]], before: int, limit: int) -> list[Entry]:
        query = (
            "SELECT id FROM nodes INDEXED BY nodes_by_{0} WHERE space=? AND {0}=? AND seq<? ORDER BY seq DESC LIMIT ?"
        )
        rows = (row for slot, value in keys for row in self._run(query.format(slot), value, before, limit))
        return self.entries({id for (id,) in rows}, 0)

    def search(self, vector: Vectors, terms: Terms, wanted: Mapping[str, int]) -> dict[str, Found]:
        return self._index.search(self._db, self._space, vector, terms, wanted)

    def save(self, events: Sequence[Event], nodes: Sequence[Node], relinked: Sequence[Node]) -> None:
        self._run("INSERT OR REPLACE INTO heads VALUES (?, ?)", _json(self.head))
        self._run_many("INSERT INTO events VALUES (?,?,?,?,?,?)", events)
        rows = ((n.id, n.seq, n.salt, *map(n.slots.get, SLOTS), _json(vars(n.state)), _json(n.raw)) for n in nodes)
        self._run_many(_PUT_NODE, rows)
        self._run_many("DELETE FROM edges WHERE space=? AND source=?", ([node.id] for node in relinked))
        self._run_many("INSERT INTO edges VALUES (?,?,?,?)", edges_of(relinked))

    def index(self, drop: Sequence[Entry], add: Sequence[Entry]) -> None:
        which, keys = "FROM entries WHERE space=? AND id=? AND part=?", [entry[:2] for entry in drop]
        self._run_many(f"INSERT INTO dropped (space, lane, entry) SELECT space, lane, n {which}", keys)
        self._run_many(f"DELETE {which}", keys)
        self._run_many(
            "INSERT INTO entries (space, id, part, lane, vector, terms) VALUES (?,?,?,?,?,?)",
            ((*entry[:3], entry.vector.astype(np.float16).tobytes(), entry.terms.tobytes()) for entry in add),
        )
        for lane in {entry.lane for entry in [*drop, *add]}:
            index.touch(self._db, self._space, lane)
            index.seal(self._db, self._space, lane)


def _keep_out_of_git(folder: Path) -> None:
    """Only the store's own files are named, since the folder may be one that holds other things."""
    names = ["/graph.db*", "/graph.lock", "/receipts.db*", "/receipts.lock"]
    path = folder / ".gitignore"
    with suppress(OSError):  # a store that cannot be written can still be read
        if not path.exists():
            path.write_text("\n".join([*names, "/.gitignore", ""]))
        elif names[0].encode() not in path.read_bytes():
            with path.open("a") as file:
                file.write("\n".join(["", *names, ""]))


class SqliteStore:
    def __init__(self, folder: Path, create: bool) -> None:
        try:
            if not create and not (folder / "graph.db").exists():
                raise NotFoundError(f"There is no store at {folder}. Name one with --store, or add a record first.")
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise UnavailableError(f"Cannot use the folder {folder}: {error.strerror}. Name a writable one.") from None
        _keep_out_of_git(folder)
        self._graph = Database(folder / "graph.db", "sqlite", "FULL")
        # A receipt outlives a crash of the process, but a recall does not wait for the disk.
        try:
            self._receipts = Database(folder / "receipts.db", "sqlite_receipts", "NORMAL")
        except BaseException:
            self._graph.close()
            raise
        self._index = index.Index()

    @contextmanager
    def read(self, space: str, expect: Expect | None = None) -> Iterator[SqliteSession]:
        with self._graph.read() as db:
            yield SqliteSession(db, space, self._index)

    def write[T](self, space: str, work: Callable[[SqliteSession], T]) -> T:
        with self._graph.write() as db:
            return work(SqliteSession(db, space, self._index))

    def clear(self, space: str, index_only: bool) -> None:
        if not index_only:
            with self._receipts.write() as db:
                if db.execute("DELETE FROM receipts WHERE space=?", (space,)).rowcount:
                    db.execute("INSERT INTO servings (servings) VALUES ('optimize')")  # until then it keeps the ids
                db.execute("DELETE FROM spans WHERE space=?", (space,))
        with self._graph.write() as db:
            graph = () if index_only else ("heads", "events", "nodes", "edges")
            for table in ("entries", "dropped", "segments", *graph):
                db.execute(f"DELETE FROM {table} WHERE space=?", (space,))
            db.execute("UPDATE lanes SET version=version+1, packing=packing+1 WHERE space=?", (space,))

    def scrub(self, space: str) -> str:
        with self._graph.write() as db:
            index.repack(db, space)
        emptied = [self._graph.empty_log(), self._receipts.empty_log()]
        return "" if all(emptied) else "SQLite's write-ahead log, until a long read by another process ends"

    def put_receipts(self, space: str, rows: Sequence[ReceiptRow]) -> None:
        with self._receipts.write() as db:
            db.execute(_DROP_RECEIPTS, (space, _json([row.id for row in rows])))  # REPLACE would skip the trigger
            values = {row.id: (space, *row[:3], _json(row.served), row.detail) for row in rows}
            db.executemany("INSERT INTO receipts VALUES (NULL,?,?,?,?,?,?)", values.values())

    def drop_receipts(self, space: str, ids: Collection[str]) -> None:
        with self._receipts.write() as db:
            db.execute(_DROP_RECEIPTS, (space, _json([*ids])))

    def receipt(self, space: str, id: str) -> ReceiptRow | None:
        return next(iter(self._find_receipts("WHERE space=? AND id=?", space, id)), None)

    def receipts(
        self, space: str, *, actor: str | None, served: Collection[str] | None, since: str, before: str, limit: int
    ) -> list[ReceiptRow]:
        where = "space=?1 AND at>=?2 AND at<?3" + (" AND actor=?4" if actor else "")
        where = f"WHERE {where}" if served is None else f"NOT INDEXED WHERE {where} AND n IN {_SERVINGS}"
        return self._find_receipts(
            f"{where} ORDER BY at DESC LIMIT ?6", space, since, before, actor, _json([*(served or ())]), limit
        )

    def _find_receipts(self, where: str, *values: Any) -> list[ReceiptRow]:
        with self._receipts.connection() as db:
            rows = db.execute(f"{_RECEIPT} {where}", values)
            return [ReceiptRow(id, at, actor, orjson.loads(served), detail) for id, at, actor, served, detail in rows]

    def put_spans(self, space: str, rows: Sequence[SpanRow]) -> None:
        with self._receipts.write() as db:
            db.executemany("REPLACE INTO spans VALUES (?,?,?,?,?,?)", ((space, *row) for row in rows))

    def drop_spans(self, space: str, rows: Sequence[SpanRow]) -> None:
        with self._receipts.write() as db:
            keys = ((space, row.actor, row.trace, row.id) for row in rows)
            db.executemany("DELETE FROM spans WHERE space=? AND actor=? AND trace=? AND id=?", keys)

    def spans_of(self, space: str, actor: str, traces: Collection[str]) -> list[SpanRow]:
        return self._find_spans(f"space=? AND actor=? AND trace IN {_EACH}", space, actor, _json([*traces]))

    def spans_before(self, space: str, actor: str | None, before: str) -> list[SpanRow]:
        if actor:
            return self._find_spans("space=? AND actor=? AND at<?", space, actor, before)
        return self._find_spans("space=? AND at<?", space, before)

    def _find_spans(self, where: str, *values: str) -> list[SpanRow]:
        with self._receipts.connection() as db:
            rows = db.execute(f"SELECT actor, trace, id, at, body FROM spans WHERE {where}", values)
            return [SpanRow(*row) for row in rows]

    def close(self) -> None:
        self._graph.close()
        self._receipts.close()
        self._index = index.Index()
