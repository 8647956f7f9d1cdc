"""What happened to records, from the ledger."""

from collections.abc import Iterable
from typing import Any, Literal

from hardwon.core.reading import present, versions
from hardwon.ledger import EventType, Space, View, body_of
from hardwon.records.base import Id, Model, Name, Time
from hardwon.records.views import Cursor, Limit, Page, Stored
from hardwon.store.base import Event

_ROUTINE: tuple[EventType, ...] = ("tracked", "counted", "inherited", "validated")


class LedgerEvent(Model):
    """An event of the ledger."""

    seq: int
    at: Time
    subject: str
    type: str
    actor: str
    reason: str | None
    decision: str | None
    change: dict[str, Any]
    hash: str


class History(Model):
    versions: list[Stored]
    events: list[LedgerEvent]


def history(
    space: Space, id: Id, *, events: Literal["decisions", "all"] = "decisions", as_of: Time | None = None
) -> History:
    """A record's versions, and what happened to them. `all` adds the store's own bookkeeping."""
    with space.read(as_of) as view:
        nodes = versions(view, view.record(id).id)
        found = view.events([node.id for node in nodes], tracked=events == "all")
        kept = [event for event in found if events == "all" or body_of(event).type not in _ROUTINE]
        return History(versions=[present(view, node) for node in nodes], events=_described(view, kept))


def timeline(
    space: Space, trajectory: Name, *, after: Cursor = 0, limit: Limit = 100, as_of: Time | None = None
) -> Page[Stored]:
    """A trajectory's episodes in the order in which they happened. A quarantined one is there without its text."""
    with space.read(as_of) as view:
        own = (node for node in view.find("family", view.key("trajectory", trajectory)) if not node.state.successors)
        ordered = enumerate(sorted(own, key=lambda node: (node.state.began_at, node.seq))[after:], after + 1)
        return Page[Stored].cut(ordered, limit, lambda each: present(view, each[1]), lambda each: each[0])


def changes(space: Space, *, after: Cursor = 0, limit: Limit = 100) -> Page[LedgerEvent]:
    """The ledger from a position on. The cursor is always set, so that a follower can poll with it."""
    with space.read() as view:
        events = view.session.events(after, limit)
        return Page[LedgerEvent](items=_described(view, events), cursor=events[-1].seq if events else after)


def _described(view: View, events: Iterable[Event]) -> list[LedgerEvent]:
    bodies = [(event, body_of(event)) for event in events]
    names = view.names(body.actor for _, body in bodies)
    notes = view.many(body.note for _, body in bodies if body.note)
    return [
        LedgerEvent(
            seq=event.seq,
            at=event.time,
            subject=event.subject,
            type=body.type,
            actor=names.get(body.actor, ""),
            reason=notes[body.note].content.get("text", "(erased)") if body.note else None,
            decision=body.note,
            change=body.patch,
            hash=event.hash,
        )
        for event, body in bodies
    ]
