"""A starting profile, so that a new agent does not begin empty."""

from typing import Any

from pydantic import JsonValue

from hardwon.core import writing
from hardwon.ledger import Space
from hardwon.records.views import Page, Stored

Entries = list[str | dict[str, JsonValue]]


def prime(
    space: Space, *, goals: Entries | None = None, beliefs: Entries | None = None, strategies: Entries | None = None
) -> Page[Stored]:
    """Load goals, beliefs and strategies, as sentences or fields. They are synthetic: real evidence outranks them."""
    records: list[Any] = []
    for kind, entries in (("goal", goals), ("claim", beliefs), ("method", strategies)):
        for entry in entries or ():
            fields: dict[str, Any] = {"text": entry} if isinstance(entry, str) else entry
            declared = given if isinstance(given := fields.get("provenance"), dict) else {}
            records.append(fields | {"kind": kind, "provenance": declared | {"synthetic": True}})
    return writing.add_many(space, records)
