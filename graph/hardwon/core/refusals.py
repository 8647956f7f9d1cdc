"""Refusing what the state of a record does not allow, and naming who brought that state about."""

from hardwon.errors import RefusedError
from hardwon.ledger import View, body_of
from hardwon.records.node import Node
from hardwon.records.views import Cursor
from hardwon.store.base import Event

Seen = Cursor
"""The ledger position at which a caller saw a record. If its standing has changed since, the call is refused."""


def account(view: View, event: Event) -> str:
    """Such as: promoted by ann at 2027-01-05 09:30 UTC (position 41), because "it passes"."""
    body = body_of(event)
    actor = view.names([body.actor]).get(body.actor, "the store")
    said = f"{body.type} by {actor} at {event.time:%Y-%m-%d %H:%M} UTC (position {event.seq})"
    if not body.note:
        return said
    return f'{said}, because "{view[body.note].content.get("text", "(erased)")[:200]}"'


def refusal(view: View, node: Node, problem: str, key: str) -> RefusedError:
    """The error also tells of the last event that changed this key of the node's state."""
    subject = "Conflict" if node.kind == "conflict" else "Record"
    message = f"{subject} {node.id!r} {problem}."
    for event in reversed(view.session.histories([node.id], tracked=False)[1:]):
        if key in body_of(event).patch:
            return RefusedError(f"{message} It was {account(view, event)}.")
    return RefusedError(message)


def require_unchanged(view: View, node: Node, seen: int | None) -> None:
    if seen is not None and node.position > seen:
        raise refusal(view, node, f"has changed since position {seen}. Read it again, then decide", "changed_at")


def require_not_withdrawn(view: View, node: Node) -> None:
    if node.state.erased:
        raise refusal(view, node, "is erased for good", "erased")
    if node.state.retracted:
        raise refusal(view, node, "is retracted. A curator can restore it", "retracted")


def require_latest(view: View, node: Node) -> None:
    if later := node.state.successors:
        raise refusal(view, node, f"has a later version. Decide on {', '.join(later)}", "successors")
