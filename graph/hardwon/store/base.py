"""The port that both stores implement: nodes, edges, events, search candidates and receipts."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from importlib.resources import files
from typing import NamedTuple, Protocol

from hardwon.errors import RefusedError
from hardwon.records.node import Node
from hardwon.search.embedding import Vectors
from hardwon.search.scoring import Found
from hardwon.search.text import Terms

LEARNED = -1
"""The part number of the entry that holds what recall has learned about a method. Those below it hold feedback."""


@dataclass
class Head:
    """The end of a space's ledger, and the facts that every call needs."""

    seq: int = 0
    hash: str = ""
    at: str = ""
    salt: str = ""
    model: str = ""
    dimension: int = 0
    signature: list[float] = field(default_factory=list)  # of the embedder, where its name does not identify it
    calibration: str = ""  # of the embedder, unless it is the default one
    setbacks: list[int] = field(default_factory=list)  # the events whose time is earlier than that of the one before
    policy: str = ""
    erasures: int = 0
    pending: str = ""  # unfinished work. It starts with "erase", "reindex", or "restore" and the backup's hash


class Event(NamedTuple):
    seq: int
    at: str
    subject: str
    body: str
    hash: str

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.at)


class Entry(NamedTuple):
    """One searchable piece of a record."""

    id: str
    part: int
    lane: str
    vector: Vectors
    terms: Terms


TRACKED = '"type":"tracked"}'
"""How the body of such an event ends, since its keys are sorted. The migrations name it too."""


class Edge(NamedTuple):
    source: str
    type: str
    target: str


class ReceiptRow(NamedTuple):
    id: str
    at: str
    actor: str
    served: list[str]
    detail: str


class Expected(NamedTuple):
    """The arguments of a reader's first calls, which a distant store answers in the round trip that reads the head."""

    events: tuple[int, int]
    look_up: tuple[Collection[str], Sequence[tuple[str, str]], int]
    search: tuple[Vectors, Terms, Mapping[str, int]]


type Expect = Callable[[Session], Expected | None]
"""It is given a session with the head as last seen, and reads nothing else. A wrong guess costs only time."""


class Session(Protocol):
    """One space, within one transaction."""

    head: Head

    def nodes(self, ids: Collection[str], ahead: bool = False) -> list[Node]:
        """With `ahead`, a distant store adds the nodes that these mention, to save the round trips for them."""

    def find(self, slot: str | None, value: str, after: int, limit: int, newest: bool = False) -> list[Node]:
        """Nodes with that key (all, for None) in ledger order, past `after`; or backwards from before it."""

    def look_up(self, ids: Collection[str], keys: Sequence[tuple[str, str]], limit: int) -> list[list[Node]]:
        """In one round trip: the nodes with these ids, and then for each slot and value its first nodes."""

    def keyed(self, slot: str, values: Collection[str]) -> dict[str, str]:
        """The id of each node that has one of these keys, with its key."""

    def count(self, slot: str, value: str) -> int: ...

    def edges(self, ids: Collection[str], types: Sequence[str], inward: bool) -> list[Edge]: ...

    def walk(self, ids: Collection[str], types: Sequence[str], inward: bool) -> list[Node]:
        """These nodes and all that can be reached from them, each once."""

    def events(self, after: int, limit: int) -> list[Event]: ...

    def histories(self, ids: Collection[str], tracked: bool = True) -> list[Event]:
        """Without `tracked`, it does not even read the event that each outcome leaves on its method."""

    def position(self, at: str, after: int) -> int:
        """Of the events past a position, the latest at or before that time. 0 if there is none."""

    def entries(self, ids: Collection[str], part: int | None = None) -> list[Entry]: ...

    def latest_entries(self, keys: Sequence[tuple[str, str]], before: int, limit: int) -> list[Entry]:
        """For each slot and value, the first entry of each of its last nodes before a position."""

    def search(self, vector: Vectors, terms: Terms, wanted: Mapping[str, int]) -> dict[str, Found]:
        """The best entries of each lane that has any, by `scoring.blend`. Only a read may search."""

    def save(self, events: Sequence[Event], nodes: Sequence[Node], relinked: Sequence[Node]) -> None:
        """Append the events, write the nodes and `head`, and replace the outgoing edges of `relinked`."""

    def index(self, drop: Sequence[Entry], add: Sequence[Entry]) -> None: ...


class SpanRow(NamedTuple):
    """A span of a trace that is still arriving."""

    actor: str
    trace: str
    id: str
    at: str
    body: str | None  # None once it is in an episode


class Store(Protocol):
    def read(self, space: str, expect: Expect | None = None) -> AbstractContextManager[Session]: ...

    def write[T](self, space: str, work: Callable[[Session], T]) -> T:
        """Locks the space's head for the work, which is durable on return. It may be run again, after a rollback."""

    def clear(self, space: str, index_only: bool) -> None: ...

    def scrub(self, space: str) -> str:
        """Destroy what lingers of erased content, and say what is out of reach."""

    def put_receipts(self, space: str, rows: Sequence[ReceiptRow]) -> None: ...

    def drop_receipts(self, space: str, ids: Collection[str]) -> None: ...

    def receipt(self, space: str, id: str) -> ReceiptRow | None: ...

    def receipts(
        self, space: str, *, actor: str | None, served: Collection[str] | None, since: str, before: str, limit: int
    ) -> list[ReceiptRow]:
        """Newest first."""

    def put_spans(self, space: str, rows: Sequence[SpanRow]) -> None:
        """Each replaces any with the same actor, trace and id."""

    def drop_spans(self, space: str, rows: Sequence[SpanRow]) -> None: ...

    def spans_of(self, space: str, actor: str, traces: Collection[str]) -> list[SpanRow]: ...

    def spans_before(self, space: str, actor: str | None, before: str) -> list[SpanRow]: ...

    def close(self) -> None: ...


def migrations(dialect: str, applied: int) -> Iterable[tuple[int, list[str]]]:
    """The numbered migrations that a store still lacks, each as its statements."""
    scripts = sorted((files("hardwon_schema") / "migrations" / dialect).iterdir(), key=lambda path: path.name)
    if applied > len(scripts):
        raise RefusedError(
            f"This store has format {applied}, and this Hardwon reads up to {len(scripts)}. Upgrade Hardwon to open it."
        )
    for number, script in enumerate(scripts[applied:], applied + 1):
        yield number, [statement for statement in script.read_text("utf-8").split(";\n") if statement.strip()]


def edges_of(nodes: Iterable[Node]) -> list[Edge]:
    links = ((node.id, node.state.links) for node in nodes)
    return [Edge(id, type_, to) for id, by_type in links for type_, targets in by_type.items() for to in targets]
