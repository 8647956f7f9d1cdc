"""A caller's way in: to read a space, or to change it in one transaction."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from hardwon.embedding import Embedder
from hardwon.ledger.change import Change
from hardwon.ledger.clock import position_at
from hardwon.ledger.events import stamp
from hardwon.ledger.view import View
from hardwon.records.base import Role, reaches
from hardwon.records.node import Node
from hardwon.store.base import Store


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
    llm: Callable[[str], tuple[str, str]] | None = None
    """From a prompt to a model's name and its answer."""
    cache: dict[Any, Node] = field(default_factory=dict)
    """Actors, policies and tokens, each under a key that changes when it does."""
    tidied: dict[str, datetime] = field(default_factory=dict)
    """When this process last aged each space's receipts."""

    def may(self, role: Role) -> bool:
        return reaches(self.role, role)

    @contextmanager
    def read(self, as_of: datetime | None = None, unfinished: bool = False) -> Iterator[View]:
        with self.store.read(self.name) as session:
            yield View(self, session, position_at(session, stamp(as_of)) if as_of else None, unfinished)

    def commit[T](self, decide: Callable[[Change], T], unfinished: bool = False) -> T:
        """Lock the head, let `decide` record its events, and store them with the states that they lead to."""
        with self.store.write(self.name) as session:
            change = Change(self, session, unfinished)
            result = decide(change)
            change.flush()
        return result
