"""Recall: find, score, check, expand, assess, record."""

from typing import Annotated, Any, Literal, Unpack

import orjson
from pydantic import Field
from pydantic_core import to_jsonable_python

from hardwon import disputes, reading
from hardwon.ledger import Space, View, new_id, stamp
from hardwon.reading import Filters
from hardwon.recall import assessment, expansion, selection
from hardwon.recall.packet import Hit, Packet
from hardwon.recall.query import Query, Strategy
from hardwon.receipts import RELATED
from hardwon.records.base import Context, Time, Words
from hardwon.records.views import Page
from hardwon.rules import conflicts
from hardwon.store.base import ReceiptRow

PerSection = Annotated[int, Field(ge=1, le=200)]


def recall(
    space: Space,
    task: Words,
    *,
    context: Context | None = None,
    limit: PerSection = 5,
    as_of: Time | None = None,
    strategy: Strategy = "best",
    risk: Literal["normal", "high"] = "normal",
    rerank: bool = False,
    **filters: Unpack[Filters],
) -> Packet:
    """What is known about a task: methods, warnings, past episodes and knowledge, with conflicts and provenance."""
    query = Query.of(space, task, context or {}, limit, as_of, strategy, risk == "high", rerank, filters)
    with space.read(as_of) as view:
        chosen = selection.select(view, query)
        sections = expansion.expand(view, query, chosen)
        mentioned = view.many([*(hit.id for hits in sections.values() for hit in hits), *chosen.omitted])
        contested = [
            disputes.describe(view, conflict) for conflict in conflicts.open_conflicts(view, mentioned.values())
        ]
        packet = Packet(
            task=task,
            strategy=strategy,
            **sections,
            conflicts=contested,
            omitted=list(chosen.omitted.values()),
            assessment=assessment.assess(sections, contested, chosen),
            receipt=new_id("receipt"),
        )
    request = {"context": context, "limit": limit, "as_of": as_of, "strategy": strategy, "risk": risk, "rerank": rerank}
    _record(view, packet, sections, request | filters)
    return packet


def _record(view: View, packet: Packet, sections: dict[str, list[Hit]], request: dict[str, Any]) -> None:
    ranking = [
        {"id": hit.id, "section": name, "score": hit.score, "parts": hit.parts}
        for name, hits in sections.items()
        for hit in hits
    ]
    detail = {
        "task": packet.task,
        "request": to_jsonable_python({name: value for name, value in request.items() if value}),
        "position": view.head.seq,
        "ranking": ranking,
        "omitted": {each.id: each.reason for each in packet.omitted},
        "confidence": packet.assessment.confidence,
        "unknown": packet.assessment.unknown,
    }
    served = [hit.id for hits in sections.values() for hit in hits]
    named = {*(each.id for each in packet.omitted), *(side.id for each in packet.conflicts for side in each.sides)}
    ids = [*served, *(RELATED + id for id in sorted(named.difference(served)))]
    row = ReceiptRow(packet.receipt, stamp(), view.space.actor, ids, orjson.dumps(detail).decode())
    view.space.store.put_receipts(view.space.name, [row])


def check(space: Space, plan: Words, *, context: Context | None = None, limit: PerSection = 5) -> Page[Hit]:
    """The known failures that a plan resembles, as a whole or in any of its lines."""
    lines = [line for line in plan.splitlines() if line.strip()][:50]
    best: dict[str, Hit] = {}
    with space.read() as view:
        for text in dict.fromkeys([plan, *lines]):
            query = Query.of(
                space, text, context or {}, limit, None, "best", False, False, reading.Filters(kind="anti_pattern")
            )
            for hit in expansion.expand(view, query, selection.select(view, query))["warnings"]:
                best[hit.id] = max(hit, best.get(hit.id, hit), key=lambda each: each.score)
    return Page[Hit](items=sorted(best.values(), key=lambda hit: -hit.score)[:limit])
