"""Events, their hash chain, and the states that they project.

An event has one subject, and its patch is a JSON merge patch (RFC 7396) on that subject's state. So one `apply` serves
writing, `as_of` and `verify`, and a replay never decides anything again.
"""

import secrets
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

import orjson

from hardwon.records.node import State
from hardwon.store.base import Event


def stamp(moment: datetime | None = None) -> str:
    """A time as text that sorts as time does."""
    return (moment or datetime.now(UTC)).isoformat(timespec="microseconds")


def canonical_json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def digest(salt: str, value: Any) -> str:
    return sha256(salt.encode() + canonical_json(value)).hexdigest()[:32]


def chain_hash(previous: str, seq: int, at: str, subject: str, body: str) -> str:
    return sha256(canonical_json([previous, seq, at, subject, body])).hexdigest()


def endings(*types: str) -> tuple[str, ...]:
    """How the bodies of events of these types end, so that they can be told apart without parsing."""
    return tuple(f'"type":"{type_}"}}' for type_ in types)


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


def by_subject(events: Iterable[Event]) -> dict[str, list[Event]]:
    histories: dict[str, list[Event]] = {}
    for event in events:
        histories.setdefault(event.subject, []).append(event)
    return histories


def replay(events: Iterable[Event]) -> dict[str, State]:
    states: dict[str, Any] = {}
    for event in events:
        states[event.subject] = apply(states.get(event.subject, {}), orjson.loads(event.body)["patch"])
    return states
