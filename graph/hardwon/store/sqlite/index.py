"""The embedded store's search index.

The `entries` table is the truth. Writers pack its rows into segments, so that a process starts by reading a few
blobs, and each process keeps a copy that it brings up to date when the space's index version has moved.
"""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field
from threading import Lock
from zipfile import BadZipFile

from hardwon.search.embedding import Vectors
from hardwon.search.scoring import Found
from hardwon.search.text import Terms
from hardwon.store.sqlite import segment
from hardwon.store.sqlite.segment import Row, Segment

SEAL_AT = 256
MERGE_RATIO = 8
LARGEST = 200_000
_END = 2**62


def _rows(db: sqlite3.Connection, space: str, lane: str, after: int, last: int = _END) -> list[Row]:
    query = "SELECT n, id, part, vector, terms FROM entries WHERE space=? AND lane=? AND n>? AND n<=? ORDER BY n"
    return db.execute(query, (space, lane, after, last)).fetchall()


def _sealed(db: sqlite3.Connection, space: str, lane: str) -> list[tuple[int, int, int, int]]:
    query = "SELECT n, after, last, size FROM segments WHERE space=? AND lane=? ORDER BY last"
    return db.execute(query, (space, lane)).fetchall()


def _pack(db: sqlite3.Connection, space: str, lane: str, after: int, last: int) -> None:
    rows, span = _rows(db, space, lane, after, last), (space, lane, after, last)
    db.execute("DELETE FROM segments WHERE space=? AND lane=? AND last>? AND last<=?", span)
    db.execute("DELETE FROM dropped WHERE space=? AND lane=? AND entry>? AND entry<=?", span)
    if rows:
        values = (space, lane, after, rows[-1][0], len(rows), Segment.build(rows).dump())
        db.execute("INSERT INTO segments (space, lane, after, last, size, data) VALUES (?,?,?,?,?,?)", values)
    touch(db, space, lane, repacked=True)


def touch(db: sqlite3.Connection, space: str, lane: str, repacked: bool = False) -> None:
    """Tell every process that a lane has changed."""
    db.execute(
        "INSERT INTO lanes VALUES (?1, ?2, 1, 1) ON CONFLICT DO UPDATE SET version=version+1, packing=packing+?3",
        (space, lane, repacked),
    )


def seal(db: sqlite3.Connection, space: str, lane: str) -> None:
    """Pack a lane's loose rows once there are enough, taking in the segments that are not much larger."""
    sealed = _sealed(db, space, lane)
    after = sealed[-1][2] if sealed else 0
    (size,) = db.execute(
        "SELECT count(*) FROM entries WHERE space=? AND lane=? AND n>?", (space, lane, after)
    ).fetchone()
    (stale,) = db.execute(
        "SELECT count(*) FROM dropped WHERE space=? AND lane=? AND entry>?", (space, lane, after)
    ).fetchone()
    if size + stale < SEAL_AT:
        return
    while sealed and sealed[-1][3] < MERGE_RATIO * max(size, SEAL_AT) and sealed[-1][3] + size <= LARGEST:
        _, after, _, earlier = sealed.pop()
        size += earlier
    _pack(db, space, lane, after, _END)


def repack(db: sqlite3.Connection, space: str) -> None:
    """Rebuild each segment that still holds a dropped entry."""
    query = """SELECT lane, after, last FROM segments s WHERE space=? AND EXISTS
        (SELECT 1 FROM dropped d WHERE d.space=s.space AND d.lane=s.lane AND entry>s.after AND entry<=s.last)"""
    for lane, after, last in db.execute(query, (space,)).fetchall():
        _pack(db, space, lane, after, last)


@dataclass
class _Lane:
    version: int = -1
    packing: int = -1
    last_entry: int = 0
    last_drop: int = 0
    sealed: dict[int, Segment] = field(default_factory=dict)
    loose: dict[int, Row] = field(default_factory=dict)
    segments: list[Segment] = field(default_factory=list)

    def catch_up(self, db: sqlite3.Connection, space: str, lane: str, packing: int) -> None:
        if packing != self.packing:
            sealed = _sealed(db, space, lane)
            loaded = {n: self.sealed.get(n) or _load(db, space, lane, n, after, last) for n, after, last, _ in sealed}
            self.sealed = {n: each for n, each in loaded.items() if each}
            self.packing, self.loose, self.last_drop = packing, {}, 0
            self.last_entry = sealed[-1][2] if sealed else 0
        self.loose |= {row[0]: row for row in _rows(db, space, lane, self.last_entry)}
        self.last_entry = max(self.loose, default=self.last_entry)
        query = "SELECT n, entry FROM dropped WHERE space=? AND lane=? AND n>?"
        if dropped := dict(db.execute(query, (space, lane, self.last_drop))):
            self.last_drop = max(dropped)
            for each in self.sealed.values():
                each.drop(list(dropped.values()))
            for row in dropped.values():
                self.loose.pop(row, None)
        tail = [Segment.build(list(self.loose.values()))] if self.loose else []
        self.segments = [each for each in [*self.sealed.values(), *tail] if each.totals.size]


def _load(db: sqlite3.Connection, space: str, lane: str, n: int, after: int, last: int) -> Segment | None:
    try:
        with db.blobopen("segments", "data", n, readonly=True) as blob:
            return Segment.load(blob.read())
    except BadZipFile, ValueError, EOFError:  # a damaged segment loses nothing
        rows = _rows(db, space, lane, after, last)
        return Segment.build(rows) if rows else None


class Index:
    """This process's copy of the lanes that it has searched."""

    def __init__(self) -> None:
        self._lanes: dict[tuple[str, str], _Lane] = {}
        self._lock = Lock()

    def search(
        self, db: sqlite3.Connection, space: str, vector: Vectors, terms: Terms, wanted: Mapping[str, int]
    ) -> dict[str, Found]:
        found, probe = {}, segment.Probe.of(vector, terms)
        rows = db.execute("SELECT lane, version, packing FROM lanes WHERE space=?", (space,))
        versions = {lane: rest for lane, *rest in rows}
        with self._lock:
            for name in wanted:
                version, packing = versions.get(name, (0, 0))
                lane = self._lanes.get((space, name)) or self._lanes.setdefault((space, name), _Lane())
                if version > lane.version:
                    lane.catch_up(db, space, name, packing)
                    lane.version = version
                if lane.segments:
                    found[name] = segment.search(lane.segments, probe, wanted[name])
        return found
