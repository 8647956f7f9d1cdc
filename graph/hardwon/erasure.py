"""Destroying records for good, with all that quotes them."""

import re
from collections.abc import Iterable, Iterator
from typing import get_args

import orjson
from pydantic import Field

from hardwon import decisions, reading, receipts, text
from hardwon.errors import InvalidInputError
from hardwon.ledger import Change, Space, View
from hardwon.records.base import Id, LinkType, Model, Name, Words
from hardwon.records.node import ANCESTRY, Node

_LATE_SPANS = re.compile("trace-[0-9a-f]{32}-[0-9a-f]{16}")
"""The id under which spans are stored that came after their trace's episode. They are erased with it."""
_MAY_QUOTE = [type_ for type_ in get_args(LinkType) if type_ != "used"]


class Erasure(Model):
    erased: list[str]
    receipts: int = Field(description="Receipts that were stripped of their text.")
    out_of_reach: list[str]
    dry_run: bool = False


def _vocabulary(nodes: Iterable[Node]) -> set[str]:
    return {word for node in nodes for word in text.words(repr(list(node.content.values())))}


def _quotations(view: View, doomed: dict[str, Node]) -> Iterator[Node]:
    """Each version of a draft that has words from these records which none of its other sources has."""
    for draft in view.walk(list(doomed), ANCESTRY, inward=True):
        if draft.state.get("drafted") and draft.id not in doomed:
            grounds = [node for node in view.walk([draft.id], ANCESTRY, inward=False) if not node.state.get("drafted")]
            lost = _vocabulary(node for node in grounds if node.id in doomed)
            lost -= _vocabulary(node for node in grounds if node.id not in doomed)
            versions = view.walk([draft.id], ["supersedes"], inward=True)
            yield from (version for version in versions if _vocabulary([version]) & lost)


def _reasons(view: View, doomed: dict[str, Node]) -> Iterator[Node]:
    """The objections and corroborations that speak of nothing else. One that a surviving version inherits stays."""
    for node in view.pointing_at(doomed, "about", "supports"):
        if node.kind == "objection" or "corroborates" in node.state:
            subjects = view.walk(node.targets("about", "supports"), ["supersedes"], inward=True)
            yield from [node] if all(each.id in doomed for each in subjects) else []


def _doomed(view: View, id: str | None, actor: str | None) -> dict[str, Node]:
    if id:
        node = view.record(id)
        # A revision that never took its parent's place does not take its parent with it.
        stood = all(
            id in parent.state.get("successors", ()) for parent in view.many(node.targets("supersedes")).values()
        )
        named = reading.versions(view, id) if stood else view.walk([id], ["supersedes"], inward=True)
        named += [
            part
            for part in view.pointing_at([id], "part_of")
            if _LATE_SPANS.fullmatch(part.id) and part.id.startswith(id)
        ]
    else:
        asked = {
            each.removeprefix(receipts.RELATED)
            for row in receipts.rows(view.space, actor=actor)
            for each in row.served
            if each.startswith(receipts.RELATED)
        }
        gaps = (node for node in view.many(asked).values() if node.kind == "lacuna" and node.state.get("drafted"))
        named = [*reading.select(view, {"author": actor}), *gaps]
    doomed = {node.id: node for node in named}
    doomed |= {node.id: node for node in _quotations(view, doomed)}
    return doomed | {node.id: node for node in _reasons(view, doomed)}


def _survivors(view: View, erased: list[str]) -> list[str]:
    """Word of the records that link to these, since they may quote them."""
    linking = {node.id for node in view.pointing_at(erased, *_MAY_QUOTE) if node.lane}.difference(erased)
    return [f"{len(linking)} linked records, which may quote it: {', '.join(sorted(linking)[:20])}"] * bool(linking)


def _leavings(change: Change, doomed: dict[str, Node]) -> set[str]:
    """The reasons given about these records, and the sources that nothing else names."""
    notes = {orjson.loads(event.body).get("note") for event in change.session.histories(doomed)}
    cited = {source for node in doomed.values() for source in node.targets("cites")}
    citing = (
        node for node in change.pointing_at(cited, "cites") if node.id not in doomed and not node.state.get("erased")
    )
    return {note for note in notes if note} | cited - {source for node in citing for source in node.targets("cites")}


def _clear(space: Space) -> int:
    """Destroy the whole space, and count its receipts. On Neo4j that is many transactions, so it is closed first."""
    count = sum(1 for _ in receipts.rows(space))
    space.commit(lambda change: setattr(change.head, "pending", "erase"), unfinished=True)
    space.store.clear(receipts.span_buffer(space).name, index_only=False)
    space.store.clear(space.name, index_only=False)
    return count


def _strip_receipts(space: Space, erased: list[str], actor: str | None) -> int:
    """What came of each recall is kept: it is only ids, and `impact` needs it for the other records served."""
    naming = receipts.rows(space, served=[*erased, *(receipts.RELATED + id for id in erased)])
    count = receipts.strip(space, naming, keep=["used_by"])
    return count + (receipts.strip(space, receipts.rows(space, actor=actor), actor="(erased)") if actor else 0)


def erase(
    space: Space,
    id: Id | None = None,
    *,
    reason: Words,
    actor: Name | None = None,
    everything: bool = False,
    dry_run: bool = False,
) -> Erasure:
    """Destroy a record with all its versions, an actor's records and name, or the whole space. It cannot be undone."""
    if sum(map(bool, (id, actor, everything))) != 1:
        raise InvalidInputError("Give one of id, actor and everything.")

    def decide(change: Change) -> list[str]:
        records = _doomed(change, id, actor)
        others = _leavings(change, records)
        if actor:
            others |= {node.id for node in change.find("author", change.actor_id(actor)) if node.kind == "note"}
            others |= change.many([change.actor_id(actor)]).keys()
        note = decisions.make(change, "retracted", reason, {id: {"retracted": True} for id in records}).id
        for each in [*records, *sorted(others)]:
            change.destroy(each, note)
        return list(records)

    stripped = 0
    if everything or dry_run:
        with space.read(unfinished=True) as view:
            erased = [node.id for node in reading.select(view, {})] if everything else list(_doomed(view, id, actor))
    else:
        erased = space.commit(decide)
    if not dry_run:
        stripped = _clear(space) if everything else _strip_receipts(space, erased, actor)
    with space.read(unfinished=True) as view:
        beyond = ["exports and backups made earlier", *([] if everything else _survivors(view, erased))]
    beyond += [] if dry_run else filter(None, [space.store.scrub(space.name)])
    return Erasure(erased=erased, receipts=stripped, out_of_reach=beyond, dry_run=dry_run)
