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
_EARLIER = "exports and backups made earlier"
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


def _survivors(space: Space, erased: list[str]) -> list[str]:
    """Word of the records that link to these, since they may quote them."""
    with space.read(unfinished=True) as view:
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


def _scrubbed(space: Space, erased: list[str], stripped: int, survivors: list[str]) -> Erasure:
    """Destroy what lingers in the store's files, and give the account."""
    beyond = [_EARLIER, *survivors, space.store.scrub(space.name)]
    return Erasure(erased=erased, receipts=stripped, out_of_reach=[each for each in beyond if each])


def _erase_space(space: Space, dry_run: bool) -> Erasure:
    with space.read(unfinished=True) as view:
        erased = [node.id for node in reading.select(view, {})]
    if dry_run:
        return Erasure(erased=erased, receipts=0, out_of_reach=[_EARLIER], dry_run=True)
    count = sum(1 for _ in receipts.rows(space))
    # On Neo4j this takes many transactions, so the space is closed first.
    space.commit(lambda change: setattr(change.head, "pending", "erase"), unfinished=True)
    space.store.clear(receipts.span_buffer(space).name, index_only=False)
    space.store.clear(space.name, index_only=False)
    return _scrubbed(space, erased, count, [])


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

    if everything:
        return _erase_space(space, dry_run)
    if dry_run:
        with space.read(unfinished=True) as view:
            erased = list(_doomed(view, id, actor))
        return Erasure(erased=erased, receipts=0, out_of_reach=[_EARLIER, *_survivors(space, erased)], dry_run=True)
    erased = space.commit(decide)
    return _scrubbed(space, erased, _strip_receipts(space, erased, actor), _survivors(space, erased))
