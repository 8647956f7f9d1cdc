"""A curator's decision: a reason, the changes that it makes, and its undoing."""

from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Any

import orjson
from pydantic import Field

from hardwon import reading
from hardwon.errors import NotFoundError, RefusedError
from hardwon.ledger import PAGE, Change, Space, by_subject, difference, replay
from hardwon.records.base import Id, Model, Words
from hardwon.records.kinds import KINDS
from hardwon.records.node import Node
from hardwon.records.views import Brief
from hardwon.rules import consequences, tracks
from hardwon.store.base import Event

Patches = Mapping[str, Mapping[str, Any]]
REASON = object()
"""As a value in a patch, it stands for the id of the decision's note."""


class Decision(Model):
    id: str = Field(description="Pass it to `undo`.")
    action: str
    records: list[Brief]


def make(change: Change, action: str, reason: str, patches: Patches) -> Decision:
    """Record the changes under one reason, and carry them to all that they bear on."""
    note = change.note(reason)
    for id, patch in patches.items():
        change.update(id, action, note, **{key: note if value is REASON else value for key, value in patch.items()})
    records = [id for id in patches if change[id].kind in KINDS]
    consequences.of_standing(change, set(records))
    for id in records:
        if change[id].kind == "method":
            tracks.assess(change, id)
    return Decision(id=note, action=action, records=[reading.brief(change, change[id]) for id in records])


def _transaction(change: Change, note: Node) -> Iterator[Event]:
    """The events that were stored together with a note."""
    at = note.state["recorded_at"]
    after = change.session.position(at[:-6] + "+")  # sorts just before that instant
    while events := list(takewhile(lambda event: event.at == at, change.session.events(after, PAGE))):
        yield from events
        after = events[-1].seq


def _inverse(change: Change, event: Event, history: list[Event]) -> dict[str, Any]:
    before = replay(each for each in history if each.seq < event.seq)[event.subject]
    after = replay(each for each in history if each.seq <= event.seq)[event.subject]
    inverse, now = difference(after, before), change[event.subject].state
    watched = (
        key for key, value in inverse.items() if not isinstance(value, dict) and key not in ("degraded", "track")
    )
    if changed := [key for key in watched if now.get(key) != after.get(key)]:
        if all(now.get(key) == before.get(key) for key in changed):
            raise RefusedError(
                f"{event.subject!r} is already as it was before that decision. There is nothing to undo."
            )
        raise RefusedError(f"{event.subject!r} has changed since that decision. Undo the later decision first.")
    return inverse


def undo(space: Space, decision: Id, *, reason: Words) -> Decision:
    """Take back a decision, and retract any record that it wrote. Erasure cannot be undone."""

    def decide(change: Change) -> Decision:
        if not (note := change.get(decision)) or note.kind != "note":
            raise NotFoundError(f"There is no decision {decision!r}. `history` shows a record's decisions.")
        bodies = [(event, orjson.loads(event.body)) for event in _transaction(change, note)]
        ruled = [event for event, body in bodies if body.get("note") == decision]
        histories = by_subject(change.session.histories({event.subject for event in ruled}))
        change.many(histories)
        standing = (event for event in ruled if not change[event.subject].state.get("erased"))
        patches = {event.subject: _inverse(change, event, histories[event.subject]) for event in standing}
        if not any(patches.values()):
            raise RefusedError(
                "There is nothing to undo. Erasure is for good, and a policy is changed back by setting it."
            )
        written = (event.subject for event, body in bodies if body["patch"].get("kind") in KINDS)
        return make(change, "undone", reason, patches | {id: {"retracted": True} for id in written})

    return space.commit(decide)
