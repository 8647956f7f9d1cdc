"""Destroying records for good, with all that quotes them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated, get_args

from pydantic import Field

from hardwon.admin import auth, copies
from hardwon.core import decisions, reading, receipts
from hardwon.core.drafts import erasure_mark
from hardwon.credentials import MASK
from hardwon.errors import InvalidInputError
from hardwon.evidence import feedback
from hardwon.ledger import Change, Space, View, body_of
from hardwon.provenance.impact import gaps_asked_by
from hardwon.records.base import Id, LinkType, Model, Name, Words
from hardwon.records.kinds import KINDS
from hardwon.records.node import ANCESTRY, Node
from hardwon.records.state import Concern, Standing, Trustworthiness
from hardwon.search.text import words
from hardwon.store.base import ReceiptRow

_LATE_SPANS = re.compile("trace-[0-9a-f]{32}-[0-9a-f]{16}")
"""The id under which spans are stored that came after their trace's episode. They are erased with it."""
_EARLIER = "exports and backups made earlier"
_SPARED = {
    "actor": "an actor's name holds the text: erase that actor",
    "policy": "a policy, current or earlier, holds the text",
    "resource": "the name of a resource in a cost holds the text",
    "token": "an access token's details hold the text",
}
_MAY_QUOTE = [type_ for type_ in get_args(LinkType) if type_ != "used"]


class Erasure(Model):
    erased: list[str]
    receipts: int = Field(description="Receipts that were stripped of their text.")
    out_of_reach: list[str]
    dry_run: bool = False


def _vocabulary(nodes: Iterable[Node]) -> set[str]:
    return {word for node in nodes for word in words(repr(list(node.content.values())))}


def _quotations(view: View, doomed: dict[str, Node]) -> Iterator[Node]:
    """Each version of a draft that has words from these records which none of its other sources has."""
    for draft in view.walk(list(doomed), ANCESTRY, inward=True):
        if draft.state.drafted and draft.id not in doomed:
            grounds = [node for node in view.walk([draft.id], ANCESTRY, inward=False) if not node.state.drafted]
            lost = _vocabulary(node for node in grounds if node.id in doomed)
            lost -= _vocabulary(node for node in grounds if node.id not in doomed)
            versions = view.walk([draft.id], ["supersedes"], inward=True)
            yield from (version for version in versions if _vocabulary([version]) & lost)


def _reasons(view: View, doomed: dict[str, Node]) -> Iterator[Node]:
    """The objections and corroborations that speak of nothing else. One that a surviving version inherits stays."""
    for node in view.pointing_at(doomed, "about", "supports"):
        if node.kind == "objection" or node.state.corroborates:
            subjects = view.walk(node.targets("about", "supports"), ["supersedes"], inward=True)
            yield from [node] if all(each.id in doomed for each in subjects) else []


def _named(view: View, id: str) -> list[Node]:
    node = view.record(id)
    # A revision that never took its parent's place does not take its parent with it.
    stood = all(id in parent.state.successors for parent in view.many(node.targets("supersedes")).values())
    versions = reading.versions(view, id) if stood else view.walk([id], ["supersedes"], inward=True)
    parts = view.pointing_at([id], "part_of")
    return versions + [part for part in parts if _LATE_SPANS.fullmatch(part.id) and part.id.startswith(id)]


@dataclass
class _Plan:
    records: dict[str, Node]
    others: set[str]
    """Reasons, sources and actors."""
    receipts: list[ReceiptRow]
    """As they are to be once stripped."""
    spared: list[str]
    """Word of what holds the text and is not a record."""


def _plan(view: View, id: str | None, actor: str | None, text: str | None) -> _Plan:
    others: set[str] = set()
    spared: list[str] = []
    if id:
        named = _named(view, id)
    elif actor:
        named = [*reading.select(view, {"author": actor}), *gaps_asked_by(view, actor)]
        others = {node.id for node in view.find("author", view.actor_id(actor)) if node.kind == "note"}
        others |= view.many([view.actor_id(actor)]).keys()
    else:
        holding = [node for node in view.find(None) if copies.holds(node.raw, text or "")]
        named = [node for node in holding if node.kind in KINDS]
        others = {node.id for node in holding if node.kind in ("note", "source")}
        spared = sorted({_SPARED[node.kind] for node in holding if node.kind in _SPARED})
    return _with_copies(view, named, others, spared, actor, text)


def _with_copies(
    view: View, named: list[Node], others: set[str], spared: list[str], actor: str | None, text: str | None
) -> _Plan:
    records = {node.id: node for node in named}
    records |= {node.id: node for node in _quotations(view, records)}
    records |= {node.id: node for node in _reasons(view, records)}
    gaps, remarks, rows = copies.of(view, records, actor, text)
    records |= {node.id: node for node in gaps}
    others |= set(remarks)
    return _Plan(records, others | _reasons_and_sources(view, records), rows, spared)


def _survivors(space: Space, erased: list[str]) -> list[str]:
    """Word of the records that link to these, since they may quote them."""
    with space.read(unfinished=True) as view:
        linking = {node.id for node in view.pointing_at(erased, *_MAY_QUOTE) if node.lane}.difference(erased)
    return [f"{len(linking)} linked records, which may quote it: {', '.join(sorted(linking))}"] if linking else []


def _reasons_and_sources(view: View, doomed: dict[str, Node]) -> set[str]:
    """The reasons given about these records, and the sources that nothing else names."""
    notes = {body_of(event).note for event in view.session.histories(doomed, tracked=False)}
    cited = {source for node in doomed.values() for source in node.targets("cites")}
    citing = (node for node in view.pointing_at(cited, "cites") if node.id not in doomed and not node.state.erased)
    return {note for note in notes if note} | cited - {source for node in citing for source in node.targets("cites")}


def _scrubbed(space: Space, erased: list[str], stripped: int, survivors: list[str]) -> Erasure:
    """Destroy what lingers in the store's files, and give the account."""
    beyond = [_EARLIER, *survivors, space.store.scrub(space.name)]
    return Erasure(erased=erased, receipts=stripped, out_of_reach=[each for each in beyond if each])


def _erase_space(space: Space, dry_run: bool) -> Erasure:
    with space.read(unfinished=True) as view:
        erased = [node.id for node in reading.select(view, {})]
    count = sum(1 for _ in receipts.rows(space))
    if dry_run:
        return Erasure(erased=erased, receipts=count, out_of_reach=[_EARLIER], dry_run=True)
    # On Neo4j this takes many transactions, so the space is closed first.
    space.commit(lambda change: setattr(change.head, "pending", "erase"), unfinished=True)
    space.store.clear(space.name, index_only=False)
    return _scrubbed(space, erased, count, [])


def _destroy(change: Change, plan: _Plan, reason: str, by_text: bool) -> None:
    patches: dict[str, Concern] = {id: Standing(retracted=True) for id in plan.records}
    if by_text:  # a later version that is rid of the text is sound
        later = change.many(id for node in plan.records.values() for id in node.state.successors)
        clean = (node for id, node in later.items() if id not in patches and not node.state.undermined)
        patches |= {node.id: Trustworthiness(cleared=True) for node in clean}
    note = decisions.make(change, "retracted", reason, patches).id
    feedback.forget(change, change.many(plan.others).values())
    for node in plan.records.values():
        if not node.state.erased:
            change.destroy(node.id, note, {"fingerprint": erasure_mark(change, node.kind, node.written)})
    for id in sorted(plan.others):
        change.destroy(id, note)


def erase_exactly(space: Space, ids: list[str], reason: str) -> None:
    """These records and reasons, with all that quotes them but not their other versions."""

    def decide(change: Change) -> None:
        named = change.many(ids).values()
        notes = {node.id for node in named if node.kind == "note"}
        plan = _with_copies(change, [node for node in named if node.lane], notes, [], None, None)
        space.store.put_receipts(space.name, plan.receipts)
        _destroy(change, plan, reason, by_text=True)

    space.commit(decide)
    space.store.scrub(space.name)


def erase(
    space: Space,
    id: Id | None = None,
    *,
    reason: Words,
    actor: Name | None = None,
    text: Annotated[Words, Field(min_length=4)] | None = None,
    everything: bool = False,
    dry_run: bool = False,
) -> Erasure:
    """Destroy a record with all its versions, an actor's records and name, all that holds a text, or the whole space.

    It cannot be undone."""
    if sum(map(bool, (id, actor, text, everything))) != 1:
        raise InvalidInputError("Give one of id, actor, text and everything.")
    if everything:
        return _erase_space(space, dry_run)
    with space.read(unfinished=dry_run) as view:
        plan = _plan(view, id, actor, text)
    if dry_run:
        beyond = [_EARLIER, *plan.spared, *_survivors(space, list(plan.records))]
        return Erasure(erased=list(plan.records), receipts=len(plan.receipts), out_of_reach=beyond, dry_run=True)
    if text:
        reason = re.sub(re.escape(text), MASK, reason, flags=re.IGNORECASE)
    if actor:
        auth.bar(space, actor)

    def decide(change: Change) -> _Plan:
        final = plan if change.head.seq == view.head.seq else _plan(change, id, actor, text)
        # Receipts go first: once the records' words are gone, a second try could not find the copies of them.
        space.store.put_receipts(space.name, final.receipts)
        _destroy(change, final, reason, by_text=bool(text))
        return final

    done = space.commit(decide)
    copies.drop_waiting_spans(space, actor, text)
    erased = list(done.records)
    return _scrubbed(space, erased, len(done.receipts), [*done.spared, *_survivors(space, erased)])
