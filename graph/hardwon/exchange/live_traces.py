"""Traces that arrive over OTLP. A trace's spans come in several requests, so they wait in the store for its root."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson

from hardwon.credentials import mask
from hardwon.errors import ForbiddenError, RefusedError
from hardwon.evidence.reports import conclude
from hardwon.exchange.formats import otel
from hardwon.exchange.ingestion import Ingested, ingest
from hardwon.ledger import Space, stamp
from hardwon.records.node import Node
from hardwon.store.base import SpanRow

PATIENCE = timedelta(hours=1)
"""A trace whose root has not come by then is stored as it is, when its sender next sends anything."""


def _hold(space: Space, spans: list[otel.Span]) -> None:
    """Keep the spans that have not been sent before."""
    held = space.store.spans_of(space.name, space.actor, {span["trace"] for span in spans})
    known = {(row.trace, row.id) for row in held}
    rows = [
        SpanRow(space.actor, span["trace"], span["id"], stamp(), orjson.dumps(mask(dict(span))).decode())
        for span in spans
        if (span["trace"], span["id"]) not in known
    ]
    space.store.put_spans(space.name, rows)


def _store_late(space: Space, whole: Node, trace: list[otel.Span]) -> Ingested:
    """Spans that came after their episode was stored become a part of it. An outcome counts once, for the whole."""
    part = otel.episode(trace)
    replayed = any(span["root"] for span in trace) and part["cost"] == whole.content.get("cost")
    if whole.state.retracted:
        return Ingested()
    if "outcome" in part:
        with suppress(RefusedError, ForbiddenError):  # it has one already, or is another actor's
            conclude(space, part["outcome"], id=whole.id)
    if replayed:
        return Ingested()
    links = [{"type": type_, "to": whole.id} for type_ in ("part_of", "derived_from")]
    return ingest(space, [part | {"id": f"{whole.id}-{trace[0]['id']}", "outcome": "unknown", "links": links}])


def _store(space: Space, traces: list[list[otel.Span]]) -> list[str]:
    with space.read() as view:
        stored = view.many(otel.episode_id(trace[0]) for trace in traces)
    new: list[Any] = [otel.episode(trace) for trace in traces if otel.episode_id(trace[0]) not in stored]
    results = [ingest(space, new)] if new else []
    results += [_store_late(space, whole, t) for t in traces if (whole := stored.get(otel.episode_id(t[0])))]
    return [problem for result in results for problem in result.problems.values()]


def receive(space: Space, spans: list[otel.Span]) -> list[str]:
    """Store each finished trace of an agent as an episode, and give the problems of those that were refused."""
    if not space.may("agent"):
        raise ForbiddenError("Sending traces takes the role agent.")
    _hold(space, spans)
    overdue = space.store.spans_before(space.name, space.actor, stamp(datetime.now(UTC) - PATIENCE))
    with space.read() as view:
        stored = view.many(map(otel.episode_id, spans))
    ended = {span["trace"] for span in spans if span["root"] or otel.episode_id(span) in stored}
    ended |= {row.trace for row in overdue}
    waiting = [row for row in space.store.spans_of(space.name, space.actor, ended) if row.body]
    traces = otel.by_trace(orjson.loads(row.body) for row in waiting if row.body)
    agentic = {id: trace for id, trace in traces.items() if any(span["agentic"] or span["outcome"] for span in trace)}
    problems = _store(space, list(agentic.values()))
    space.store.drop_spans(space.name, [*overdue, *waiting])
    # Their ids stay for as long again, so that an exporter's retry adds nothing.
    space.store.put_spans(space.name, [row._replace(at=stamp(), body=None) for row in waiting if row.trace in agentic])
    return problems
