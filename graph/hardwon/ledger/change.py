"""The one write path: a hash-chained ledger of events, and the states that they project.

An event has one subject, and its patch is a JSON merge patch (RFC 7396) on that subject's state. So one `apply` serves
writing, `as_of` and `verify`, and a replay never decides anything again.
"""

import secrets
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any, TypeVar, cast

import orjson

from hardwon.embedding import Embedder, Vectors
from hardwon.errors import NotFoundError, RefusedError, UnavailableError
from hardwon.records.base import SYSTEM_PREFIX, Role
from hardwon.records.kinds import KINDS
from hardwon.records.node import Node, State
from hardwon.records.policy import Policy
from hardwon.store.base import Entry, Event, Session, Store

T = TypeVar("T")
ROLES: tuple[Role, ...] = ("reader", "agent", "curator", "admin")
END = 2**62
PAGE = 1000
_DEFAULT_POLICY = Policy()


def stamp(moment: datetime | None = None) -> str:
    """A time as text that sorts as time does."""
    return (moment or datetime.now(UTC)).isoformat(timespec="microseconds")


def canonical_json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def digest(salt: str, value: Any) -> str:
    return sha256(salt.encode() + canonical_json(value)).hexdigest()[:32]


def chain_hash(previous: str, seq: int, at: str, subject: str, body: str) -> str:
    return sha256(canonical_json([previous, seq, at, subject, body])).hexdigest()


def new_id(kind: str) -> str:
    return f"{kind}-{secrets.token_hex(6)}"


def apply(state: Mapping[str, Any], patch: Mapping[str, Any]) -> dict[str, Any]:
    """The state after an event. Null removes a key, and so does a map left empty."""
    result = dict(state)
    for key, value in patch.items():
        result[key] = apply(result.get(key) or {}, value) if isinstance(value, dict) else value
        if result[key] is None or result[key] == {}:
            del result[key]
    return result


def difference(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """The patch that turns one map into the other."""
    patch: dict[str, Any] = dict.fromkeys(old.keys() - new.keys())
    for key, value in new.items():
        if old.get(key) != value:
            patch[key] = difference(old.get(key) or {}, value) if isinstance(value, dict) else value
    return patch


def replay(events: Iterable[Event]) -> dict[str, State]:
    states: dict[str, Any] = {}
    for event in events:
        states[event.subject] = apply(states.get(event.subject, {}), orjson.loads(event.body)["patch"])
    return states


@dataclass(frozen=True)
class Space:
    """One caller's way into one space. Every operation takes it first."""

    store: Store
    name: str
    actor: str
    role: Role
    embedder: Embedder
    reach: frozenset[str] | None = None
    """The spaces that the caller's token covers. None for all."""
    llm: "Callable[[str], tuple[str, str]] | None" = None
    """From a prompt to a model's name and its answer."""
    cache: dict[Any, Node] = field(default_factory=dict)
    """Actors and policies, which change only by erasure."""

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    @contextmanager
    def read(self, as_of: datetime | None = None, unfinished: bool = False) -> Iterator["View"]:
        with self.store.read(self.name) as session:
            yield View(self, session, session.position(stamp(as_of)) if as_of else None, unfinished)

    def commit(self, decide: "Callable[[Change], T]", unfinished: bool = False) -> T:
        """Lock the head, let `decide` record its events, and store them with the states that they lead to."""
        with self.store.write(self.name) as session:
            change = Change(self, session, unfinished)
            result = decide(change)
            change.flush()
        return result


class View:
    """A space as it stands, or as it stood at a ledger position."""

    def __init__(self, space: Space, session: Session, position: int | None, unfinished: bool) -> None:
        self.space, self.session, self.head, self.position = space, session, session.head, position
        self._nodes: dict[str, Node | None] = {}
        self._policies = {"": _DEFAULT_POLICY}
        if self.head.pending.startswith("restore") and not unfinished:
            raise UnavailableError(f"Space {space.name!r} is being restored. Run the restore again to finish it.")

    @property
    def me(self) -> str:
        return self.actor_id(self.space.actor)

    def key(self, *parts: Any) -> str:
        """A digest that means nothing outside this space."""
        return digest(self.head.salt, parts)[:20]

    def actor_id(self, name: str) -> str:
        return f"{SYSTEM_PREFIX}actor:{self.key(name)}"

    @property
    def policy(self) -> Policy:
        if (id := self.head.policy) not in self._policies:
            self._policies[id] = Policy.model_validate(self._constants([id])[id].content)
        return self._policies[id]

    def names(self, actors: Iterable[str]) -> dict[str, str]:
        return {id: node.content.get("name", "(erased)") for id, node in self._constants(set(actors)).items()}

    def name(self, actor: str) -> str:
        cached = self.space.cache.get(((self.head.salt, self.head.erasures), actor))
        return str(cached.content["name"]) if cached and cached.content else self.names([actor])[actor]

    def _constants(self, ids: Collection[str]) -> dict[str, Node]:
        cache, era = self.space.cache, (self.head.salt, self.head.erasures)
        found = {id: node for id in ids if (node := cache.get((era, id)))}
        unknown = [id for id in ids if id not in found]
        if missing := {node.id: node for node in self.session.nodes(unknown)} if unknown else {}:
            if len(cache) > 10_000:
                cache.clear()
            cache.update({(era, id): node for id, node in missing.items()})
        return found | missing

    def check_model(self) -> None:
        if self.head.pending == "reindex":
            raise UnavailableError(
                "This space's search index is being rebuilt. If that has stopped, run `reindex` again."
            )
        if self.head.model not in ("", self.space.embedder.name):
            raise RefusedError(
                f"Space {self.space.name!r} was indexed with {self.head.model!r}, not {self.space.embedder.name!r}. "
                "Open it with that model, or run `reindex` to change to this one."
            )

    def check_vectors(self, vectors: Vectors) -> None:
        self.check_model()
        if self.head.dimension not in (0, vectors.shape[-1]):
            raise RefusedError(
                f"The embedder gives {vectors.shape[-1]} dimensions and this space has {self.head.dimension}. "
                "Use the model that it was indexed with, or run `reindex`."
            )

    def _admit(self, nodes: Sequence[Node]) -> list[Node]:
        """Rows from the store as this view sees them."""
        fresh = [node for node in nodes if node.id not in self._nodes]
        self._nodes.update((node.id, node) for node in fresh)
        if self.position is not None and fresh:
            events = self.session.histories([node.id for node in fresh])
            past = replay(event for event in events if event.seq <= self.position)
            for node in fresh:
                self._nodes[node.id] = _as_it_was(node, past[node.id]) if node.id in past else None
        return [seen for node in nodes if (seen := self._nodes[node.id])]

    def many(self, ids: Iterable[str]) -> dict[str, Node]:
        ids = list(ids)
        if missing := {id for id in ids if id not in self._nodes}:
            self._admit(self.session.nodes(missing))
            self._nodes.update({id: self._nodes.get(id) for id in missing})
        return {id: node for id in ids if (node := self._nodes[id])}

    def get(self, id: str) -> Node | None:
        return self.many([id]).get(id)

    def __getitem__(self, id: str) -> Node:
        return self.many([id])[id]

    def record(self, id: str, *kinds: str) -> Node:
        """The record that a caller named, which must be of one of these kinds if any are given."""
        node = self.get(id)
        if not node or (node.kind not in KINDS and node.kind not in kinds):
            raise NotFoundError(
                f"There is no record {id!r} in space {self.space.name!r}. Find ids with list or recall."
            )
        if kinds and node.kind not in kinds:
            raise RefusedError(f"Record {id!r} is of kind {node.kind}. This takes: {', '.join(kinds)}.")
        return node

    def find(
        self, slot: str | None, value: str = "", after: int = 0, page: int = PAGE, newest: bool = False
    ) -> Iterator[Node]:
        """Every node with that key, fetched a page at a time. Only the last page is kept in memory."""
        after = after or (END if newest else 0)
        while rows := self.session.find(slot, value, after, page, newest):
            yield from self._admit(rows)
            if len(rows) < page:
                return
            after = rows[-1].seq
            self._forget()

    def _forget(self) -> None:
        self._nodes.clear()

    def pointing_at(self, ids: Collection[str], *types: str) -> list[Node]:
        """The nodes that link to these, in ledger order."""
        sources = self.many({edge.source for edge in self.session.edges(ids, types, inward=True)})
        return sorted(sources.values(), key=lambda node: node.seq)

    def walk(self, ids: Collection[str], types: Sequence[str], inward: bool) -> list[Node]:
        """These nodes with all their ancestors, or inward all their descendants. Parents come first."""
        return sorted(self._admit(self.session.walk(ids, types, inward)), key=lambda node: node.seq)


def _as_it_was(node: Node, state: State) -> Node:
    """Today's erasure and quarantine still apply, and a later retraction is marked."""
    today = cast("State", {key: True for key in ("erased", "quarantined") if node.state.get(key)})
    if node.state.get("retracted") and not state.get("retracted"):
        today["flags"] = state.get("flags", {}) | {"since_retracted": True}
    return replace(node, state=state | today)


class Change(View):
    """A locked space. It shows its own events at once, and stores them when the transaction ends."""

    def __init__(self, space: Space, session: Session, unfinished: bool) -> None:
        super().__init__(space, session, None, unfinished)
        self.head.salt = self.head.salt or secrets.token_hex(16)
        earliest = stamp(datetime.fromisoformat(self.head.at) + timedelta(microseconds=1)) if self.head.at else ""
        self.now = max(stamp(), earliest)  # rises even when the clock does not
        self._first_seq, self._saved_head = self.head.seq, replace(self.head)
        self._unsaved: set[tuple[str | None, str]] = set()
        self._events: list[Event] = []
        self._before: dict[str, Node | None] = {}
        self._entries: dict[str, dict[int, Entry | None]] = {}

    def _forget(self) -> None:
        """What a transaction has read or written stays with it."""

    def _constants(self, ids: Collection[str]) -> dict[str, Node]:
        # What this transaction wrote must not reach the shared cache: it may yet be rolled back.
        return self.many(ids) if self.head.seq > self._first_seq else super()._constants(ids)

    def create(
        self, id: str, kind: str, content: dict[str, Any], keys: dict[str, str] | None = None, **state: Any
    ) -> Node:
        salt = secrets.token_hex(16)
        node = Node(id, self.head.seq + 1, {}, content, salt, keys or {})
        self._nodes[id], self._before[id] = node, None
        return self.update(id, "recorded", kind=kind, digest=digest(salt, content), recorded_at=self.now, **state)

    def update(self, id: str, type_: str, note: str | None = None, **patch: Any) -> Node:
        """Record an event, unless it would change nothing and has no note. False and None remove a key."""
        node = self[id]
        new = apply(node.state, {key: None if value is False or value == [] else value for key, value in patch.items()})
        patch = difference(node.state, new)
        if not patch and not note:
            return node
        body = {"type": type_, "actor": self.me, "patch": patch} | ({"note": note} if note else {})
        fields = (self.head.seq + 1, self.now, id, canonical_json(body).decode())
        self._events.append(Event(*fields, chain_hash(self.head.hash, *fields)))
        self.head.seq, self.head.at, self.head.hash = fields[0], self.now, self._events[-1].hash
        return self._put(replace(node, state=cast("State", new)))

    def _put(self, node: Node) -> Node:
        self._before.setdefault(node.id, self._nodes[node.id])
        self._nodes[node.id] = node
        self._unsaved.update(node.slots.items())
        return node

    def set_key(self, id: str, slot: str, value: str | None) -> None:
        keys = {key: each for key, each in (self[id].keys | {slot: value}).items() if each}
        if keys != self[id].keys:
            self._put(replace(self[id], keys=keys))

    def destroy(self, id: str, note: str | None = None) -> None:
        """Leave a tombstone. Without its salt, the digest in the ledger says nothing of the content."""
        self._put(replace(self.update(id, "erased", note, erased=True), content={}, salt="", keys={}))
        self.head.erasures += 1

    def actor(self, name: str) -> str:
        """The id of an actor's node, which is made on first sight."""
        if not (node := self.get(id := self.actor_id(name))):
            self.create(id, "actor", {"name": name})
        elif node.state.get("erased"):
            raise RefusedError(f"The actor {name!r} was erased from this space. Use another name.")
        return id

    def note(self, text: str) -> str:
        """Keep a reason as erasable content, and give the id by which an event cites it."""
        author = self.actor(self.space.actor)
        return self.create(new_id(f"{SYSTEM_PREFIX}note"), "note", {"text": text}, author=author).id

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

    def pointing_at(self, ids: Collection[str], *types: str) -> list[Node]:
        self.flush()
        return super().pointing_at(ids, *types)

    def walk(self, ids: Collection[str], types: Sequence[str], inward: bool) -> list[Node]:
        self.flush()
        return super().walk(ids, types, inward)

    def flush(self) -> None:
        """Hand the store what has been recorded so far. The index follows each record's lane."""
        pairs = [(old, self[id]) for id, old in self._before.items()]
        if pairs or self.head != self._saved_head:
            relinked = [
                new for old, new in pairs if new.state.get("links") != (old.state.get("links") if old else None)
            ]
            self.session.save(self._events, [new for _, new in pairs], relinked)
        moved = {new.id for old, new in pairs if old and old.lane != new.lane}
        known = moved | {id for id in self._entries if self._before.get(id, True)}
        drop = (
            [e for e in self.session.entries(known) if e.id in moved or e.part in self._entries[e.id]] if known else []
        )
        kept = [entry for entry in drop if entry.part not in self._entries.get(entry.id, ())]
        given = [entry for parts in self._entries.values() for entry in parts.values() if entry]
        add = [entry._replace(lane=lane) for entry in kept + given if (lane := self[entry.id].lane)]
        if drop or add:
            self.session.index(drop, add)
        self._saved_head, self._events, self._before, self._entries, self._unsaved = (
            replace(self.head),
            [],
            {},
            {},
            set(),
        )
