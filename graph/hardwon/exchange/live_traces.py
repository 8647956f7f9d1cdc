"""Traces that arrive over OTLP. A trace's spans come in several requests, so they wait in the store for its root."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import orjson

from hardwon.credentials import mask
from hardwon.errors import ForbiddenError, RefusedError
from hardwon.evidence.reports import conclude
from hardwon.exchange.formats import traces
from hardwon.exchange.ingestion import Ingested, ingest
from hardwon.ledger import Space, stamp
from hardwon.records.node import Node
from hardwon.store.base import SpanRow

PATIENCE = timedelta(hours=1)
"""A trace whose root has not come by then is stored as it is, when its sender next sends anything."""


class Refused(NamedTuple):
    spans: int
    problems: list[str]


def _hold(space: Space, spans: list[traces.Span]) -> list[SpanRow]:
    """Keep the spans that have not been sent before, and give those of their traces that have."""
    held = space.store.spans_of(space.name, space.actor, {span["trace"] for span in spans})
    known = {(row.trace, row.id) for row in held}
    rows = [
        SpanRow(space.actor, span["trace"], span["id"], stamp(), orjson.dumps(mask(dict(span))).decode())
        for span in spans
        if (span["trace"], span["id"]) not in known
    ]
    space.store.put_spans(space.name, rows)
    return held


def _store_late(space: Space, whole: Node, trace: list[traces.Span]) -> Ingested:
    """Spans that came after their episode was stored become a part of it. An outcome counts once, for the whole."""
    part = traces.episode(trace)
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


def _store(space: Space, ended: list[list[traces.Span]]) -> Refused:
    with space.read() as view:
        stored = view.many(traces.episode_id(trace[0]) for trace in ended)
    new = [trace for trace in ended if traces.episode_id(trace[0]) not in stored]
    episodes: list[Any] = [traces.episode(trace) for trace in new]
    problems = [(new[place], why) for place, why in ingest(space, episodes).problems.items()] if new else []
    for trace in ended:
        if whole := stored.get(traces.episode_id(trace[0])):
            problems += [(trace, why) for why in _store_late(space, whole, trace).problems.values()]
    return Refused(sum(len(trace) for trace, _ in problems), [why for _, why in problems])


def receive(space: Space, spans: list[traces.Span]) -> Refused:
    """Store each finished trace of an agent as an episode, and give the problems of those that were refused."""
    if not space.may("agent"):
        raise ForbiddenError("Sending traces takes the role agent.")
    held = _hold(space, spans)
    overdue = space.store.spans_before(space.name, space.actor, stamp(datetime.now(UTC) - PATIENCE))
    with space.read() as view:
        stored = view.many(map(traces.episode_id, spans))
    ended = {span["trace"] for span in spans if span["root"] or traces.episode_id(span) in stored}
    ended |= {row.trace for row in overdue} | {row.trace for row in held if row.body and orjson.loads(row.body)["root"]}
    waiting = [row for row in space.store.spans_of(space.name, space.actor, ended) if row.body]
    whole = traces.by_trace(orjson.loads(row.body) for row in waiting if row.body)
    agentic = {id: trace for id, trace in whole.items() if any(span["agentic"] or span["outcome"] for span in trace)}
    refused = _store(space, list(agentic.values()))
    # A root with no GenAI attribute waits on, since an agent's span may yet come under it.
    roots = {(id, span["id"]) for id, trace in whole.items() if id not in agentic for span in trace if span["root"]}
    space.store.drop_spans(space.name, [*overdue, *(row for row in waiting if (row.trace, row.id) not in roots)])
    # Their ids stay for as long again, so that an exporter's retry adds nothing.
    space.store.put_spans(space.name, [row._replace(at=stamp(), body=None) for row in waiting if row.trace in agentic])
    return refused
