"""The packet that a recall gave, from its receipt and the ledger. Nothing is searched for or ranked again."""

from dataclasses import replace
from datetime import datetime
from typing import Any, cast

from hardwon.core import receipts
from hardwon.core.receipts import Receipt
from hardwon.curation.conflicts import describe
from hardwon.errors import RefusedError
from hardwon.ledger import Space, View
from hardwon.recall import assessment, expansion, selection
from hardwon.recall.findings import Assessment, Hit, Omitted, Reason, Unknown
from hardwon.recall.packet import Packet
from hardwon.recall.query import Query
from hardwon.recall.ranking import Scored
from hardwon.recall.selection import SECTIONS, Selection
from hardwon.records.base import Id
from hardwon.rules import conflicts


def _omitted(view: View, query: Query, receipt: Receipt) -> list[Omitted]:
    found = []
    for id, node in view.many(receipt.omitted).items():
        reason = cast("Reason", receipt.omitted[id])
        held = selection.why_held_back(view, query, Scored(node, {})) if not node.state.erased else None
        found.append(selection.omission(node, reason, held[1] if held else ""))
    return found


def _was_retracted(view: View, id: str, receipt: Receipt) -> bool:
    """By the time of the recall, which may have asked about a time before that."""
    return View(view.space, view.session, receipt.position, False)[id].state.retracted


def _sections(view: View, query: Query, receipt: Receipt, omitted: list[Omitted]) -> dict[str, list[Hit]]:
    chosen = Selection(asked=receipt.task, omitted={each.id: each for each in omitted})
    sections: dict[str, list[Hit]] = {name: [] for name in ("pinned", *SECTIONS.values())}
    for each in receipt.ranking:
        if (node := view.get(each.id)) and not node.state.erased:
            scored = Scored(node, each.parts, fits=not each.weak, restated_by=each.restated_by)
            hit = expansion.hit(view, query, scored, chosen)
            flags = [flag for flag in hit.flags if flag != "since_retracted" or _was_retracted(view, each.id, receipt)]
            sections[each.section].append(
                hit.model_copy(update={"score": each.score, "parts": each.parts, "flags": flags})
            )
    return sections


def _packet(view: View, receipt: Receipt, now: datetime) -> Packet:
    request: dict[str, Any] = receipt.request
    query = Query(receipt.task, [], request.get("context", {}), 1, now, proven_only=request.get("risk") == "high")
    query.filters["trajectory"] = request.get("trajectory")
    omitted = _omitted(view, query, receipt)
    sections = _sections(view, query, receipt, omitted)
    mentioned = view.many([*(hit.id for hits in sections.values() for hit in hits), *receipt.omitted])
    contested = [describe(view, conflict) for conflict in conflicts.open_conflicts(view, mentioned.values())]
    matched = {name: hits for name, hits in sections.items() if name != "pinned"}
    chance, unknown = receipt.confidence or 0.0, cast("Unknown | None", receipt.unknown)
    _, action, missing = assessment.advise(matched, contested, unknown == "not_retrieved", receipt.chance or chance)
    return Packet(
        task=receipt.task,
        strategy=request.get("strategy", "best"),
        unasked=receipt.unasked,
        held_out=False in receipt.lot.values(),
        **sections,
        conflicts=contested,
        omitted=omitted,
        assessment=Assessment(confidence=chance, unknown=unknown, missing_evidence=missing, next_action=action),
        notes=receipt.notes,
        receipt=receipt.id,
    )


def replay(space: Space, id: Id) -> Packet:
    """The packet that a past recall gave. Only its actor and curators see its task, and why records were held back."""
    receipt = receipts.parse(receipts.row_of(space, id))
    if receipt.position is None:
        raise RefusedError(f"Receipt {id!r} keeps only who was served what, because of its age or an erasure.")
    is_open = receipt.actor == space.actor or space.may("curator")
    as_of = datetime.fromisoformat(receipt.request["as_of"]) if "as_of" in receipt.request else None
    caller = replace(space, actor=receipt.actor) if is_open else space
    with caller.read(as_of, position=receipt.position) as view:
        if receipt.policy is not None:
            view.head = replace(view.head, policy=receipt.policy)
        packet = _packet(view, receipt, as_of or receipt.at)
    if is_open:
        return packet
    omitted = [each.model_copy(update={"detail": ""}) for each in packet.omitted]
    return packet.model_copy(update={"task": "", "omitted": omitted})
