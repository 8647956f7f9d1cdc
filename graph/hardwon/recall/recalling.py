"""Recall: find, score, check, expand, assess, record."""

from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal, Unpack

import orjson
from pydantic_core import to_jsonable_python

from hardwon import credentials
from hardwon.core import receipts
from hardwon.core.reading import Filters
from hardwon.core.receipts import RELATED
from hardwon.curation.conflicts import describe
from hardwon.ledger import Space, View, new_id, stamp
from hardwon.recall import assessment, expansion, holdout, selection
from hardwon.recall.findings import Hit
from hardwon.recall.packet import Packet
from hardwon.recall.query import PerSection, Query, Strategy, probes
from hardwon.records.base import Context, Time, Words
from hardwon.records.views import Page
from hardwon.rules import conflicts
from hardwon.search import windows
from hardwon.shell import errors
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
    unasked: bool = False,
    **filters: Unpack[Filters],
) -> Packet:
    """What is known about a task: methods, warnings, past episodes and knowledge, with conflicts and provenance.

    `unasked` serves only what fits, for a caller that recalls on every turn."""
    given = {"task": task, "context": context or {}, "filters": to_jsonable_python(filters)}
    asked = credentials.mask(given)
    task, context = asked["task"], asked["context"]
    reading = windows.read(task)
    query = Query(
        task,
        probes(space.embedder, [*reading.windows, *_error_in(task, reading)]),
        context,
        limit,
        now=as_of or datetime.now(UTC),
        strategy=strategy,
        proven_only=risk == "high",
        rerank=rerank,
        filters=filters,
        only_fitting=unasked,
        pitfalls=not errors.error_line(task) and not any(window.pasted for window in reading.windows),
    )
    with space.read(as_of) if as_of else space.read_kept(partial(selection.first_reads, query=query)) as view:
        chosen = selection.select(view, query)
        lot = holdout.draw(view, query, chosen)
        matched = expansion.expand(view, query, chosen)
        sections = {"pinned": expansion.pinned(view, query)} | matched
        omitted = [] if unasked else list(chosen.omitted.values())
        mentioned = view.many([*(hit.id for hits in sections.values() for hit in hits), *(each.id for each in omitted)])
        contested = [describe(view, conflict) for conflict in conflicts.open_conflicts(view, mentioned.values())]
        chance = assessment.chance_of(matched, chosen)
        packet = Packet(
            task=task,
            strategy=strategy,
            unasked=unasked,
            held_out=bool(chosen.withheld),
            **sections,
            conflicts=contested,
            omitted=omitted,
            assessment=assessment.assess(matched, contested, chosen, chance),
            notes=_notes(task, asked != given, reading.unread, 0 if unasked else chosen.unnamed),
            receipt=new_id("receipt"),
        )
        policy = view.policy
    receipts.tidy_if_due(space, policy)
    request = {"context": context, "limit": limit, "as_of": as_of, "strategy": strategy, "risk": risk, "rerank": rerank}
    _record(view, packet, sections, request | asked["filters"], lot, chance)
    return packet


def _error_in(task: str, reading: windows.Reading) -> list[windows.Window]:
    """An error in the form by which runs and pitfalls are indexed: without its paths and numbers."""
    if not (error := errors.signature(task, failed=False)) or error == task.strip():
        return []
    return [windows.Window(error, pasted=any(window.pasted for window in reading.windows))]


def _notes(task: str, masked: bool, unread: int, unnamed: int) -> list[str]:
    notes = []
    if masked:
        notes.append("A credential in the request was masked.")
    if unread:
        notes.append(f"Of the task's {len(task):,} characters, about {unread:,} in its middle were not read.")
    if unnamed:
        notes.append(f"At least {unnamed} more matches were held back.")
    return notes


def _record(
    view: View,
    packet: Packet,
    sections: dict[str, list[Hit]],
    request: dict[str, Any],
    lot: dict[str, bool],
    chance: float,
) -> None:
    ranking = [
        {"id": hit.id, "section": name, "score": hit.score, "parts": hit.parts, "weak": hit.fit == "weak"}
        | ({"restated_by": hit.restated_by} if hit.restated_by else {})
        for name, hits in sections.items()
        for hit in hits
    ]
    detail = {
        "task": packet.task,
        "role": view.space.role,
        "request": to_jsonable_python({name: value for name, value in request.items() if value}),
        "unasked": packet.unasked,
        "position": view.head.seq,
        "policy": view.head.policy,
        "ranking": ranking,
        "notes": packet.notes,
        "omitted": {each.id: each.reason for each in packet.omitted},
        "confidence": packet.assessment.confidence,
        "chance": chance,
        "unknown": packet.assessment.unknown,
    }
    served = list(dict.fromkeys(hit.id for hits in sections.values() for hit in hits))
    named = {*(each.id for each in packet.omitted), *(side.id for each in packet.conflicts for side in each.sides)}
    if lot:
        detail["lot"] = lot
        named |= {"lot:", *(f"lot:{id}" for id in lot)}
    ids = [*served, *(RELATED + id for id in sorted(named.difference(served)))]
    row = ReceiptRow(packet.receipt, stamp(), view.space.actor, ids, orjson.dumps(detail).decode())
    view.space.store.put_receipts(view.space.name, [row])


def rules(space: Space, *, context: Context | None = None) -> Page[Hit]:
    """The pinned records that hold in this context."""
    asked = credentials.mask({"context": context or {}})
    with space.read() as view:
        return Page[Hit](items=expansion.pinned(view, Query("", [], asked["context"], 1)))
