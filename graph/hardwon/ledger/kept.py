"""The nodes that recent recalls read, so that the next one need neither fetch nor parse them.

Content never changes and every change of state is an event, so a node stays good until an event names it.
"""

from collections import OrderedDict
from collections.abc import Iterable
from threading import Lock
from typing import NamedTuple

import orjson

from hardwon.records.node import Node
from hardwon.store.base import Head, Session

BUDGET = 64 * 2**20
"""About how many bytes are kept, for all spaces together. The least recently used nodes go first."""
LONGEST_GAP = 500
"""Past so many new events, reading them would cost more than starting afresh."""
_BARE_NODE = 6000  # bytes, with all that is derived from it


class _Position(NamedTuple):
    seq: int
    hash: str
    lease: object
    """What the space's nodes are kept under. A new one disowns them all."""


class KeptNodes:
    """A view uses them only while its head is the one that they were brought up to."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._positions: dict[str, _Position] = {}
        self._nodes: OrderedDict[tuple[object, str], tuple[Node, int]] = OrderedDict()
        self._size = 0

    def next_events(self, space: str, head: Head) -> tuple[int, int]:
        """The arguments for reading the events since the last look. The first is the one that was last then."""
        known = self._positions.get(space)
        is_near = known and 0 <= head.seq - known.seq < LONGEST_GAP
        return (known.seq if known and is_near else head.seq) - 1, LONGEST_GAP

    def catch_up(self, space: str, session: Session) -> None:
        head, known = session.head, self._positions.get(space)
        if not head.seq or (known and known.hash == head.hash):
            return
        events = [event for event in session.events(*self.next_events(space, head)) if event.seq <= head.seq]
        if not events or events[-1].hash != head.hash:  # Neo4j is still applying the commit
            return
        with self._lock:
            if self._positions.get(space) is not known:  # another thread was quicker
                return
            lease = known.lease if known and events[0].hash == known.hash else object()
            for event in events[1:]:
                self._drop((lease, event.subject))
            self._positions[space] = _Position(head.seq, head.hash, lease)

    def many(self, space: str, head: Head, ids: Iterable[str]) -> dict[str, Node]:
        found = {}
        with self._lock:
            lease = self._lease(space, head)
            for id in ids:
                if kept := self._nodes.get((lease, id)):
                    self._nodes.move_to_end((lease, id))
                    found[id] = kept[0]
        return found

    def keep(self, space: str, head: Head, nodes: Iterable[Node]) -> None:
        sized = [(node, _BARE_NODE + 2 * len(orjson.dumps([node.raw, vars(node.state)]))) for node in nodes]
        with self._lock:
            if not (lease := self._lease(space, head)):
                return
            for node, size in sized:
                self._drop((lease, node.id))
                self._nodes[lease, node.id] = node, size
                self._size += size
            while self._size > BUDGET:
                self._drop(next(iter(self._nodes)))

    def _lease(self, space: str, head: Head) -> object | None:
        known = self._positions.get(space)
        return known.lease if known and known.hash == head.hash else None

    def _drop(self, key: tuple[object, str]) -> None:
        if dropped := self._nodes.pop(key, None):
            self._size -= dropped[1]
