"""Traces that arrive over OTLP. A trace's spans come in several requests, so they wait in the store for its root."""

from datetime import UTC, datetime, timedelta
from typing import Any

import orjson

from hardwon import receipts
from hardwon.errors import ForbiddenError
from hardwon.exchange import otel
from hardwon.ingestion import ingest
from hardwon.ledger import Space, View, stamp
from hardwon.store.base import ReceiptRow

PATIENCE = timedelta(hours=1)
"""A trace whose root has not come by then is stored as it is, when its sender next sends anything."""


def _episode(view: View, trace: list[otel.Span]) -> dict[str, Any]:
    """Spans that came after their root become a part of its episode, with no outcome of their own to count."""
    episode = otel.episode(trace)
    if any(span["root"] for span in trace) or not view.get(episode["id"]):
        return episode
    whole = {"type": "part_of", "to": episode["id"]}
    return episode | {"id": f"{episode['id']}-{trace[0]['id']}", "outcome": "unknown", "links": [whole]}


def receive(space: Space, spans: list[otel.Span]) -> list[str]:
    """Store each finished trace of an agent as an episode, and give the problems of those that were refused."""
    if not space.may("agent"):
        raise ForbiddenError("Sending traces takes the role agent.")
    buffer = receipts.span_buffer(space)
    rows = [
        ReceiptRow(f"{s['trace']}.{s['id']}", stamp(), space.actor, [s["trace"]], orjson.dumps(s).decode())
        for s in spans
    ]
    buffer.store.put_receipts(buffer.name, rows)
    overdue = receipts.older_than(buffer, stamp(datetime.now(UTC) - PATIENCE), actor=space.actor)
    with space.read() as view:
        stored = view.many(otel.episode_id(span) for span in spans)
        ended = {span["trace"] for span in spans if span["root"] or otel.episode_id(span) in stored}
        ended |= {row.served[0] for row in overdue}
        waiting = list(receipts.rows(buffer, actor=space.actor, served=ended)) if ended else []
        whole = otel.by_trace(orjson.loads(row.detail) for row in waiting).values()
        episodes = [_episode(view, trace) for trace in whole if any(span["agentic"] for span in trace)]
    problems = ingest(space, list(episodes)).problems if episodes else {}
    buffer.store.drop_receipts(buffer.name, [row.id for row in waiting])
    return list(problems.values())
