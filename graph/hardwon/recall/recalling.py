"""Recall: find, score, check, expand, assess, record."""

from datetime import UTC, datetime
from typing import Any, Literal, Unpack

import orjson
from pydantic_core import to_jsonable_python

from hardwon import credentials
from hardwon.core import receipts
from hardwon.core.reading import Filters
from hardwon.core.receipts import RELATED
from hardwon.curation.conflicts import describe
from hardwon.ledger import Space, View, new_id, stamp
from hardwon.recall import assessment, expansion, selection
from hardwon.recall.findings import Hit
from hardwon.recall.packet import Packet
from hardwon.recall.query import PerSection, Query, Strategy
from hardwon.records.base import Context, Time, Words
from hardwon.rules import conflicts
from hardwon.search import text
from hardwon.store.base import ReceiptRow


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
    given = {"task": task, "context": context or {}, "filters": to_jsonable_python(filters)}
    asked = credentials.mask(given)
    task, context = asked["task"], asked["context"]
    [vector] = space.embedder([task])
    query = Query(
        task, vector, asked["context"], limit, as_of or datetime.now(UTC), strategy, risk == "high", rerank, filters
    )
    with space.read(as_of) as view:
        chosen = selection.select(view, query)
        sections = expansion.expand(view, query, chosen)
        mentioned = view.many([*(hit.id for hits in sections.values() for hit in hits), *chosen.omitted])
        contested = [describe(view, conflict) for conflict in conflicts.open_conflicts(view, mentioned.values())]
        packet = Packet(
            task=task,
            strategy=strategy,
            **sections,
            conflicts=contested,
            omitted=list(chosen.omitted.values()),
            assessment=assessment.assess(sections, contested, chosen),
            notes=_notes(task, asked != given, chosen),
            receipt=new_id("receipt"),
        )
        policy = view.policy
    receipts.tidy_if_due(space, policy)
    request = {"context": context, "limit": limit, "as_of": as_of, "strategy": strategy, "risk": risk, "rerank": rerank}
    _record(view, packet, sections, request | asked["filters"])
    return packet


def _notes(task: str, masked: bool, chosen: selection.Selection) -> list[str]:
    notes = []
    if masked:
        notes.append("A credential in the request was masked.")
    if len(read := text.chunks(task)[0]) < len(task.rstrip()):
        notes.append(
            f"Of the task's {len(task):,} characters, only about the first {len(read):,} were read for meaning."
        )
    if chosen.unnamed:
        notes.append(f"At least {chosen.unnamed} more matches were held back.")
    return notes


def _record(view: View, packet: Packet, sections: dict[str, list[Hit]], request: dict[str, Any]) -> None:
    ranking = [
        {"id": hit.id, "section": name, "score": hit.score, "parts": hit.parts}
        for name, hits in sections.items()
        for hit in hits
    ]
    detail = {
        "task": packet.task,
        "role": view.space.role,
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
