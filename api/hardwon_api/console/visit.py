"""One request for a page: who asks, in which space, and as of when."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from hardwon import InvalidInputError, Memory, NotFoundError, Stored
from hardwon.core import reading

ROWS = 50
TIMELESS = ("/", "/queue", "/policy", "/ideas", "/receipt")
"""The pages that take no date. A date holds on every other, and follows its links."""
Values = dict[str, Any]


def url(path: str, /, **query: Any) -> str:
    return f"{path}?{urlencode({name: value for name, value in query.items() if value})}".rstrip("?")


def pairs(text: str) -> dict[str, Any]:
    found = [pair.partition("=") for pair in re.split("[,\n]", text) if pair.strip()]
    if not all(key.strip() and sign for key, sign, _ in found):
        raise InvalidInputError("Write a context as key=value pairs with commas between, such as database=postgres.")
    return {key.strip(): value.strip() for key, _, value in found}


@dataclass
class Slice[T]:
    """A page of a list that is known whole."""

    items: Sequence[T]
    start: int
    total: int
    earlier: str | None
    later: str | None


@dataclass(frozen=True)
class Visit:
    memory: Memory
    path: str
    query: dict[str, Any]

    @property
    def as_of(self) -> Any:
        return None if self.path in TIMELESS else self.query.get("as_of")

    def link(self, path: str, /, **query: Any) -> str:
        """Every link names its space, so that a tab stays in it whatever other tabs do."""
        date = {} if path in TIMELESS else {"as_of": self.as_of}
        return url(path, **date | query | {"space": self.memory.space_name})

    def again(self, **changes: Any) -> str:
        return self.link(self.path, **self.query | changes)

    def options(self, *names: str) -> dict[str, Any]:
        return {name: self.query[name] for name in names if name in self.query}

    def slice[T](self, name: str, items: Sequence[T]) -> Slice[T]:
        given = str(self.query.get(key := f"{name}_from", 0))
        start = int(given) if given.isdecimal() and len(given) < 10 else 0
        earlier = self.again(**{key: max(0, start - ROWS)}) if start else None
        later = self.again(**{key: start + ROWS}) if items[start + ROWS :] else None
        return Slice(items[start : start + ROWS], start, len(items), earlier, later)

    def get(self, id: str) -> Stored:
        return self.memory.get(id, as_of=self.as_of)

    def several(self, ids: Iterable[str]) -> list[Stored]:
        """As they stand now, in one read."""
        with self.memory.space.read() as view:
            return [
                reading.present(view, node, reveal=True) for node in view.many(ids).values() if node.kind != "conflict"
            ]

    def believed(self, id: str) -> Stored:
        """The record as of the date. For a version that came later, it is the one that stood then."""
        try:
            return self.get(id)
        except NotFoundError:
            first = self.memory.history(id).versions[0] if self.as_of else None
            if not first or first.id == id:
                raise
        versions = self.memory.history(first.id, as_of=self.as_of).versions
        return next((v for v in reversed(versions) if not (v.superseded_by or v.proposal or v.retracted)), versions[-1])
