"""What rests on a record, and taking records back."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from pydantic import Field

from hardwon import decisions, reading, receipts
from hardwon.decisions import Decision
from hardwon.errors import InvalidInputError, NotFoundError, RefusedError
from hardwon.ledger import Change, Space, View, stamp
from hardwon.records.base import Id, Model, Name, Time, Uri, Words
from hardwon.records.node import RELIANCE, Node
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


def _roots(view: View, id: str | None, source: str | None, actor: str | None, since: Time | None) -> list[Node]:
    if sum(map(bool, (id, source, actor))) != 1:
        raise InvalidInputError("Give one of id, source and actor.")
    if id:
        return [view.record(id)]
    if actor and not view.get(view.actor_id(actor)):
        raise NotFoundError(f"No actor {actor!r} has written in this space. `groundedness` lists those who have.")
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
