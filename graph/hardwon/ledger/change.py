"""Writing to a space: recording events, and keeping the index in step with them."""

import secrets
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from hardwon.credentials import mask_text
from hardwon.errors import RefusedError
from hardwon.ledger.caller import Caller
from hardwon.ledger.clock import SETBACKS_KEPT, just_after, ran_ahead
from hardwon.ledger.events import EventType, apply, canonical_json, chain_hash, difference, digest, new_id, stamp
from hardwon.ledger.view import PAGE, View
from hardwon.records.base import SYSTEM_PREFIX
from hardwon.records.node import Node
from hardwon.records.state import Concern, Identity, Standing, State, merged
from hardwon.store.base import Entry, Event, Session

_NOTHING: tuple[object, ...] = ([], ())
_STANDING = {
    *("status", "retracted", "quarantined", "proposal", "successors", "undermined", "degraded", "outcome"),
    *("warnings", "objections", "conflicts", "members", "resolution", "pinned"),
}
"""A change in any of these may change a curator's mind. A further outcome does not count, or a busy method could never
be decided on."""


class Change(View):
    """A locked space. It shows its own events at once, and stores them when the transaction ends."""

    def __init__(self, space: Caller, session: Session, unfinished: bool) -> None:
        super().__init__(space, session, None, unfinished)
        self.head.salt = self.head.salt or secrets.token_hex(16)
        self.clock = datetime.now(UTC)
        self._first_seq, self._saved_head = self.head.seq, replace(self.head)
        self._unsaved: set[tuple[str | None, str]] = set()
        self._events: list[Event] = []
        self._before: dict[str, Node | None] = {}
        self._entries: dict[str, dict[int, Entry | None]] = {}

    @cached_property
    def now(self) -> str:
        """The time of this transaction's events."""
        if not self.head.at:
            return stamp(self.clock)
        if ran_ahead(self.session, self.clock):
            self.head.setbacks = [*self.head.setbacks, self.head.seq + 1][-SETBACKS_KEPT:]
            return stamp(self.clock)
        return max(stamp(self.clock), just_after(self.head.at))

    def _forget(self) -> None:
        """What a transaction has read or written stays with it."""

    def _constants(self, ids: Collection[str]) -> dict[str, Node]:
        # What this transaction wrote must not reach the shared cache: it may yet be rolled back.
        return self.many(ids) if self.head.seq > self._first_seq else super()._constants(ids)

    def create(
        self, id: str, kind: str, content: dict[str, Any], *state: Concern, keys: dict[str, str] | None = None
    ) -> Node:
        salt = secrets.token_hex(16)
        node = Node(id, self.head.seq + 1, State(), content, salt, keys or {})
        self._nodes[id], self._before[id] = node, None
        return self.update(
            id, "recorded", Identity(kind=kind, digest=digest(salt, content), recorded_at=self.now), *state
        )

    def update(self, id: str, type_: EventType, *patches: Concern, note: str | None = None) -> Node:
        """Record an event, unless it would change nothing and has no note."""
        node, asked = self[id], vars(merged(patches))
        old = vars(node.state)
        new = apply(
            old, {name: None if value is False or value in _NOTHING else value for name, value in asked.items()}
        )
        patch = difference(old, new)
        if not patch and not note:
            return node
        if old and (note or not _STANDING.isdisjoint(patch)):
            new["changed_at"] = patch["changed_at"] = self.head.seq + 1
        body = {"type": type_, "actor": self.me, "patch": patch} | ({"note": note} if note else {})
        fields = (self.head.seq + 1, self.now, id, canonical_json(body).decode())
        self._events.append(Event(*fields, chain_hash(self.head.hash, *fields)))
        self.head.seq, self.head.at, self.head.hash = fields[0], self.now, self._events[-1].hash
        return self._put(replace(node, state=State.of(new)))

    def _put(self, node: Node) -> Node:
        self._before.setdefault(node.id, self._nodes[node.id])
        self._nodes[node.id] = node
        self._unsaved.update(node.slots.items())
        return node

    def set_key(self, id: str, slot: str, value: str | None) -> None:
        keys = {key: each for key, each in (self[id].keys | {slot: value}).items() if each}
        if keys != self[id].keys:
            self._put(replace(self[id], keys=keys))

    def destroy(self, id: str, note: str | None = None, keys: dict[str, str] | None = None) -> None:
        """Leave a tombstone. Without its salt, the digest in the ledger says nothing of the content."""
        self._put(
            replace(self.update(id, "erased", Standing(erased=True), note=note), raw={}, salt="", keys=keys or {})
        )
        self.head.erasures += 1

    def actor(self, name: str) -> str:
        """The id of an actor's node, which is made on first sight."""
        if not (node := self.get(id := self.actor_id(name))):
            self.create(id, "actor", {"name": name})
        elif node.state.erased:
            raise RefusedError(f"The actor {name!r} was erased from this space. Use another name.")
        return id

    def note(self, text: str, id: str | None = None) -> str:
        """Keep a reason as erasable content, and give the id by which an event cites it."""
        author = self.actor(self.space.actor)
        content = {"text": mask_text(text)}
        return self.create(
            id or new_id(f"{SYSTEM_PREFIX}note"), "note", content, Identity(author=author, screened=True)
        ).id

    def index(self, id: str, part: int, entry: Entry | None) -> None:
        self._entries.setdefault(id, {})[part] = entry

    def entries(self, ids: Collection[str], part: int) -> dict[str, Entry]:
        found = {id: entry for id in ids if (entry := self._entries.get(id, {}).get(part))}
        return found | {entry.id: entry for entry in self.session.entries(set(ids) - found.keys(), part)}

    def find(
        self, slot: str | None, value: str = "", after: int = 0, page: int = PAGE, newest: bool = False
    ) -> Iterator[Node]:
        if slot is None or (slot, value) in self._unsaved:
            self.flush()
        return super().find(slot, value, after, page, newest)

    def keyed(self, slot: str, values: Collection[str]) -> dict[str, str]:
        self.flush()
        return super().keyed(slot, values)

    def pointing_at(self, ids: Collection[str], *types: str) -> list[Node]:
        self.flush()
        return super().pointing_at(ids, *types)

    def walk(self, ids: Collection[str], types: Sequence[str], inward: bool) -> list[Node]:
        self.flush()
        return super().walk(ids, types, inward)

    def flush(self) -> None:
        """Hand the store what has been recorded so far."""
        pairs = [(old, self[id]) for id, old in self._before.items()]
        if pairs or self.head != self._saved_head:
            relinked = [new for old, new in pairs if new.state.links != (old.state.links if old else {})]
            self.session.save(self._events, [new for _, new in pairs], relinked)
        self._flush_index(moved={new.id for old, new in pairs if old and old.index_lane != new.index_lane})
        self._saved_head = replace(self.head)
        self._events, self._before, self._entries, self._unsaved = [], {}, {}, set()

    def _flush_index(self, moved: set[str]) -> None:
        """A record's entries follow it from lane to lane."""
        known = moved | {id for id in self._entries if self._before.get(id, True)}
        stored = self.session.entries(known) if known else []
        drop = [entry for entry in stored if entry.id in moved or entry.part in self._entries[entry.id]]
        kept = [entry for entry in drop if entry.part not in self._entries.get(entry.id, ())]
        given = [entry for parts in self._entries.values() for entry in parts.values() if entry]
        add = [entry._replace(lane=lane) for entry in kept + given if (lane := self[entry.id].index_lane)]
        if drop or add:
            self.session.index(drop, add)
