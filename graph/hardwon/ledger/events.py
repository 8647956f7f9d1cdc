"""Events, their hash chain, and the states that they project.

An event has one subject, and its patch is a JSON merge patch (RFC 7396) on that subject's state. So one `apply` serves
writing, `as_of` and `verify`, and a replay never decides anything again.
"""

import secrets
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from hashlib import sha256
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

import orjson

from hardwon.records.state import State
from hardwon.store.base import Event

Ruling = Literal[
    "promoted", "demoted", "deprecated", "accepted", "released", "retracted", "restored", "confirmed", "merged",
    "dismissed", "snoozed", "pinned", "unpinned", "checked", "crystallized", "settled", "undone",
]  # fmt: skip
"""The types of event that a curator's decision makes."""
EventType = Literal[
    Ruling, "recorded", "concluded", "erased", "policy_set", "revoked", "barred",
    # What the rules conclude
    "inherited", "validated", "superseded", "revived", "warned", "objected", "corroborated", "renewed", "compared",
    "conflicted", "joined", "overruled", "judged", "counted", "tracked", "assessed", "remarked",
    # Consolidation's
    "consolidated", "distilled", "scanned", "asked", "worded", "unworded", "assigned", "tallied", "retired",
]  # fmt: skip

_MAPPINGS = (dict, MappingProxyType)


class Body(NamedTuple):
    type: EventType
    actor: str
    patch: dict[str, Any]
    note: str | None = None
    """The id of the reason that was given, which is also the id of the decision."""


def body_of(event: Event) -> Body:
    return Body(**orjson.loads(event.body))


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
        result[key] = apply(result.get(key) or {}, value) if isinstance(value, _MAPPINGS) else value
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


def by_subject(events: Iterable[Event]) -> dict[str, list[Event]]:
    histories: dict[str, list[Event]] = {}
    for event in events:
        histories.setdefault(event.subject, []).append(event)
    return histories


def replay(events: Iterable[Event]) -> dict[str, State]:
    states: dict[str, dict[str, Any]] = {}
    for event in events:
        states[event.subject] = apply(states.get(event.subject, {}), body_of(event).patch)
    return {subject: State.of(state) for subject, state in states.items()}
