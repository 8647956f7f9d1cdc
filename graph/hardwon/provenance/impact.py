"""What rests on a record, a source or an actor."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from pydantic import Field

from hardwon.core import reading, receipts
from hardwon.errors import InvalidInputError, NotFoundError
from hardwon.ledger import Space, View, stamp
from hardwon.ledger.clock import position_at
from hardwon.records.base import Id, Model, Name, Time, Uri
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


def selected(view: View, id: str | None, source: str | None, actor: str | None, since: Time | None) -> list[Node]:
    """The records that a caller means by an id, a source or an actor."""
    if sum(map(bool, (id, source, actor))) != 1:
        raise InvalidInputError("Give one of id, source and actor.")
    if id:
        return [view.record(id)]
    if actor and not view.get(view.actor_id(actor)) and not receipts.recent(view.space, actor, 1):
        raise NotFoundError(f"No actor {actor!r} has written in this space. `groundedness` lists those who have.")
    found: Iterable[Node] = [*reading.select(view, {"author": actor}), *gaps_asked_by(view, actor)] if actor else []
    if source:  # a later version carries the source's words, whether or not it cites them
        citing = view.pointing_at(sources.sources_under(view, source), "cites")
        found = view.walk([node.id for node in citing], ["supersedes"], inward=True)
    roots = {node.id: node for node in found if not since or node.state.recorded_at >= stamp(since)}
    return [*roots.values(), *_drafts_made_only_of(view, roots)]


def gaps_asked_by(view: View, actor: str) -> list[Node]:
    """The lacunae that consolidation made of an actor's recalls. An earlier release noted that only in the receipts."""
    gaps = [node for node in view.find("kind", "lacuna") if node.state.drafted]
    unmarked = [receipts.RELATED + gap.id for gap in gaps if not gap.state.askers]
    noted = {id for row in receipts.rows(view.space, actor=actor, served=unmarked) for id in row.served}
    asker = view.actor_id(actor)
    return [gap for gap in gaps if asker in gap.state.askers or receipts.RELATED + gap.id in noted]


def _drafts_made_only_of(view: View, roots: dict[str, Node]) -> Iterator[Node]:
    for draft in view.walk(list(roots), ANCESTRY, inward=True):
        if draft.state.drafted and draft.id not in roots:
            grounds = (node for node in view.walk([draft.id], ANCESTRY, inward=False) if not node.state.drafted)
            if all(node.id in roots or node.state.retracted for node in grounds):
                yield draft


def _same_run(view: View, served: list[receipts.Receipt]) -> Iterator[Node]:
    ends = view.many(id for receipt in served for id in receipt.used_by)
    runs: dict[str, list[tuple[str, str]]] = {}
    for receipt in served:
        reported = (ends[id].state.recorded_at for id in receipt.used_by if id in ends)
        runs.setdefault(receipt.actor, []).append(
            (stamp(receipt.at), max(reported, default=stamp(receipt.at + RUN_WITHOUT_REPORT)))
        )
    for actor, spans in runs.items():
        spans.sort(reverse=True)
        for node in reading.select(view, {"author": actor}, after=position_at(view.session, spans[-1][0])):
            if node.state.recorded_at > view.head.at:  # written under a clock that ran ahead
                continue
            while spans and spans[-1][1] < node.state.recorded_at:
                spans.pop()
            if not spans:
                break
            if spans[-1][0] <= node.state.recorded_at:
                yield node


def impact_of(view: View, roots: list[Node], named: str | None, before: str = receipts.FOREVER) -> Impact:
    affected = {node.id: node for node in view.walk([root.id for root in roots], RELIANCE, inward=True)}
    counted = view.many(id for node in affected.values() if node.state.counted for id in node.targets("used"))
    served = (
        [receipts.parse(row, with_text=False) for row in receipts.rows(view.space, before, served=affected)]
        if affected
        else []
    )
    return Impact(
        records=[reading.brief(view, node) for node in affected.values() if node.id != named],
        promotions=[reading.brief(view, node) for node in counted.values() if node.state.status == "promoted"],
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
    as_of: Time | None = None,
) -> Impact:
    """All that rests on a record, on a source (a URL, domain or path), or on an actor's writes since a time."""
    with space.read(as_of) as view:
        return impact_of(
            view, selected(view, id, source, actor, since), id, stamp(as_of) if as_of else receipts.FOREVER
        )
