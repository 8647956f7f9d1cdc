"""The library's front door."""

import getpass
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from hardwon.admin import backup
from hardwon.consolidation.wording import Llm
from hardwon.errors import ForbiddenError, InvalidInputError
from hardwon.ledger import Space
from hardwon.operations.operation import Operation
from hardwon.records.base import ROLES, Name, Role, space_name
from hardwon.search import embedding
from hardwon.store import open_store
from hardwon.verbs import Verbs

_NAME: TypeAdapter[str] = TypeAdapter(Name)


def _checked(space: str, actor: str, role: Role) -> tuple[str, str, Role]:
    if role not in ROLES:
        raise InvalidInputError(f"role: give one of {', '.join(ROLES)}.")
    try:
        return space_name(space), _NAME.validate_python(actor), role
    except ValidationError:
        raise InvalidInputError("actor: give a name of 1 to 256 printable characters.") from None


class Memory(Verbs):
    """One actor's way into one space of a store. Threads may share it."""

    def __init__(self, space: Space, owns_store: bool = False) -> None:
        self.space, self._owns_store = space, owns_store

    @classmethod
    def open(
        cls,
        store: str | Path,
        *,
        space: str = "default",
        actor: str | None = None,
        role: Role = "admin",
        model: str | embedding.Encode | None = None,
        llm: Llm | None = None,
        create: bool = True,
    ) -> Memory:
        """Open a folder, or a neo4j:// or bolt:// address. `model` is a sentence-transformers name or a function."""
        who = _checked(space, getpass.getuser() if actor is None else actor, role)
        embedder = embedding.choose(model or os.environ.get("HARDWON_MODEL"), os.environ.get("HARDWON_MODEL_DIR"))
        return cls(Space(open_store(store, create), *who, embedder, llm=llm or Llm.from_environment()), owns_store=True)

    def acting_as(self, actor: str, role: Role | None = None, space: str | None = None) -> Memory:
        """The same open store for another actor, with this role or a lower one."""
        name, actor, role = _checked(space or self.space.name, actor, role or self.space.role)
        if not self.space.may(role):
            raise ForbiddenError(f"A memory opened as {self.space.role} cannot act as {role}. Open it with that role.")
        return Memory(replace(self.space, name=name, actor=actor, role=role))

    def call(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        return operation(self.space, arguments)

    @property
    def space_name(self) -> str:
        return self.space.name

    def restore_backup(self, path: Path, dry_run: bool = False) -> int:
        return backup.restore(self.space, path, dry_run)

    def close(self) -> None:
        if self._owns_store:
            self.space.store.close()
