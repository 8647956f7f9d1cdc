"""What rests on a record, and taking records back: for now, or for good."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

import orjson
from pydantic import Field

from hardwon import decisions, reading, receipts, text
from hardwon.decisions import Decision
from hardwon.errors import InvalidInputError, RefusedError
from hardwon.ledger import Change, Space, View, stamp
from hardwon.records.base import Id, Model, Name, Time, Uri, Words
from hardwon.records.node import ANCESTRY, RELIANCE, Node
from hardwon.records.views import Brief
from hardwon.rules import sources

RUN_WITHOUT_REPORT = timedelta(hours=1)


class Serving(Model):
    id: str
    at: Time
    actor: str


class Impact(Model):
    records: list[Brief] = Field(
        description="Descendants and dependent methods; for a source or actor, its records too."
    )
    promotions: list[Brief] = Field(description="Promoted methods whose evidence counts an affected episode.")
    receipts: list[Serving] = Field(description="The recalls that served any of it.")
    same_run: list[Brief] = Field(description="What those actors wrote between such a recall and its report.")


class Retraction(Impact):
    retracted: list[str]
    decision: str | None = Field(description="Pass it to `undo`. Null for a dry run.")


class Erasure(Model):
    erased: list[str]
    receipts: int = Field(description="Receipts that were stripped of their text.")
    out_of_reach: list[str]


def _roots(view: View, id: str | None, source: str | None, actor: str | None, since: Time | None) -> list[Node]:
    if sum(map(bool, (id, source, actor))) != 1:
        raise InvalidInputError("Give one of id, source and actor.")
    if id:
        return [view.record(id)]
    found: Iterable[Node] = reading.select(view, {"author": actor})
    if source:  # a later version carries the source's words, whether or not it cites them
        citing = view.pointing_at(sources.sources_under(view, source), "cites")
        found = view.walk([node.id for node in citing], ["supersedes"], inward=True)
    return [node for node in found if not since or node.state["recorded_at"] >= stamp(since)]


def _same_run(view: View, served: list[receipts.Receipt]) -> Iterator[Node]:
    ends = view.many(id for receipt in served for id in receipt.used_by)
    runs: dict[str, list[tuple[str, str]]] = {}
    for receipt in served:
        reported = (ends[id].state["recorded_at"] for id in receipt.used_by if id in ends)
        runs.setdefault(receipt.actor, []).append(
            (stamp(receipt.at), max(reported, default=stamp(receipt.at + RUN_WITHOUT_REPORT)))
        )
    for actor, spans in runs.items():
        spans.sort(reverse=True)
        for node in reading.select(view, {"author": actor}, after=view.session.position(spans[-1][0])):
            while spans and spans[-1][1] < node.state["recorded_at"]:
                spans.pop()
            if not spans:
                break
            if spans[-1][0] <= node.state["recorded_at"]:
                yield node


def _impact(view: View, roots: list[Node], named: str | None) -> Impact:
    affected = {node.id: node for node in view.walk([root.id for root in roots], RELIANCE, inward=True)}
    counted = view.many(id for node in affected.values() if node.state.get("counted") for id in node.targets("used"))
    served = [receipts.parse(row) for row in receipts.rows(view.space, served=affected)] if affected else []
    return Impact(
        records=[reading.brief(view, node) for node in affected.values() if node.id != named],
        promotions=[reading.brief(view, node) for node in counted.values() if node.state.get("status") == "promoted"],
        receipts=[Serving(id=each.id, at=each.at, actor=each.actor) for each in served],
        same_run=[reading.brief(view, node) for node in _same_run(view, served) if node.id not in affected],
    )


def impact(
    space: Space,
    id: Id | None = None,
    *,
    source: Uri | None = None,
    actor: Name | None = None,
    since: Time | None = None,
) -> Impact:
    """All that rests on a record, on a source (a URL, domain or path), or on an actor's writes since a time."""
    with space.read() as view:
        return _impact(view, _roots(view, id, source, actor, since), id)


def retract(
    space: Space,
    id: Id | None = None,
    *,
    reason: Words,
    source: Uri | None = None,
    actor: Name | None = None,
    since: Time | None = None,
    cascade: bool = False,
    dry_run: bool = False,
) -> Retraction:
    """Withdraw records and the evidence that they gave. Dependents go to review, or with `cascade` go too."""

    def survey(view: View) -> Retraction:
        roots = _roots(view, id, source, actor, since)
        doomed = view.walk([root.id for root in roots], RELIANCE, inward=True) if cascade else roots
        ids = [node.id for node in doomed if not node.state.get("retracted")]
        return Retraction(**dict(_impact(view, roots, id)), retracted=ids, decision=None)

    def decide(change: Change) -> Retraction:
        result = survey(change)
        if not result.retracted:
            return result
        decision = decisions.make(change, "retracted", reason, {id: {"retracted": True} for id in result.retracted})
        return result.model_copy(update={"decision": decision.id})

    if not dry_run:
        return space.commit(decide)
    with space.read() as view:
        return survey(view)


def restore(space: Space, id: Id, *, reason: Words) -> Decision:
    """Bring back a retracted record, with its evidence. To bring back a whole retraction, `undo` it."""

    def decide(change: Change) -> Decision:
        state = change.record(id).state
        if state.get("erased") or not state.get("retracted"):
            raise RefusedError(f"Record {id!r} is {'erased for good' if state.get('erased') else 'not retracted'}.")
        return decisions.make(change, "restored", reason, {id: {"retracted": None}})

    return space.commit(decide)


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


def _doomed(view: View, id: str | None, actor: str | None) -> dict[str, Node]:
    if id:
        node = view.record(id)
        # A revision that never took its parent's place does not take its parent with it.
        stood = all(
            id in parent.state.get("successors", ()) for parent in view.many(node.targets("supersedes")).values()
        )
        named = reading.versions(view, id) if stood else view.walk([id], ["supersedes"], inward=True)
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
    return doomed | {node.id: node for node in _quotations(view, doomed)}


def _leavings(change: Change, doomed: dict[str, Node]) -> set[str]:
    """The reasons given about these records, and the sources that nothing else names."""
    notes = {orjson.loads(event.body).get("note") for event in change.session.histories(doomed)}
    cited = {source for node in doomed.values() for source in node.targets("cites")}
    citing = (
        node for node in change.pointing_at(cited, "cites") if node.id not in doomed and not node.state.get("erased")
    )
    return {note for note in notes if note} | cited - {source for node in citing for source in node.targets("cites")}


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

    if everything or dry_run:
        with space.read(unfinished=True) as view:
            erased = [node.id for node in reading.select(view, {})] if everything else list(_doomed(view, id, actor))
    if dry_run:
        return Erasure(erased=erased, receipts=0, out_of_reach=["everything: this was a dry run"])
    if everything:
        stripped = sum(1 for _ in receipts.rows(space))
        space.store.clear(receipts.span_buffer(space).name, index_only=False)
        space.store.clear(space.name, index_only=False)
    else:
        erased = space.commit(decide)
        stripped = receipts.strip(
            space, receipts.rows(space, served=[*erased, *(receipts.RELATED + id for id in erased)])
        )
        stripped += receipts.strip(space, receipts.rows(space, actor=actor), actor="(erased)") if actor else 0
    beyond = ["exports and backups made earlier", space.store.scrub(space.name)]
    return Erasure(erased=erased, receipts=stripped, out_of_reach=[each for each in beyond if each])
