"""Who is calling, on which space of which store."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from hardwon.ledger.kept import KeptNodes
from hardwon.records.base import Role, reaches
from hardwon.records.node import Node
from hardwon.search.embedding import Embedder
from hardwon.store.base import Store


@dataclass(frozen=True)
class Caller:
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
    kept: KeptNodes = field(default_factory=KeptNodes)
    tidied: dict[str, datetime] = field(default_factory=dict)
    """When this process last aged each space's receipts."""

    def may(self, role: Role) -> bool:
        return reaches(self.role, role)
