"""Who first said it, in what words, and through whom it passed."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from hardwon.core import reading
from hardwon.ledger import Space, View
from hardwon.records.base import Id, Model, Name, Time
from hardwon.records.kinds import KINDS
from hardwon.records.node import ANCESTRY, LIVE_LANES, Node
from hardwon.records.state import Trust, ValidationState
from hardwon.records.views import Brief, Page
from hardwon.rules import likeness, provenance


class Hop(Brief):
    recorded_at: Time
    parents: list[str]
    validation_state: ValidationState
    trust: Trust
    model: str | None = None
    contribution: str = ""
    asserted_author: str | None = Field(
        default=None, description="Who wrote it, according to the envelope that it came in."
    )
    checked_by: list[str] = []
    distance: float | None = Field(
        default=None, description="How far its meaning lies from the origin's: 1 less the cosine."
    )
    flags: list[str] = []


class Drift(Model):
    id: str
    kind: Literal["wrong_credit", "restatement"]
    detail: str


class Lineage(Model):
    id: str
    originator: str
    asserted: bool = Field(description="Someone else named the originator, and no curator has confirmed it.")
    origin: str
    fragment: str = Field(description="The origin's text, verbatim.")
    chain: list[Hop] = Field(description="The record and all its ancestors, oldest first.")
    credit: dict[str, list[str]] = Field(description="For each contributor, the records that are theirs.")
    drift: list[Drift]

    def to_mermaid(self) -> str:
        places = {hop.id: f"n{place}" for place, hop in enumerate(self.chain)}
        lines = ["flowchart TD"]
        for hop in self.chain:
            label = f"{hop.asserted_author or hop.author}: {hop.title[:60] or hop.id} ({hop.standing})"
            escaped = "".join(c if c.isalnum() or c in " .,:()-" else f"#{ord(c)};" for c in label)
            lines += [f'  {places[hop.id]}["{escaped}"]', *(f"  {places[p]} --> {places[hop.id]}" for p in hop.parents)]
        return "\n".join(lines)


def _hop(view: View, node: Node, distance: float | None) -> Hop:
    state, shown = node.state, reading.readable(view, node)
    declared = node.content.get("provenance", {}) if shown else {}
    checkers = view.many(state.corroborations).values()
    asserted = declared.get("asserted", {}).get("author")
    return Hop(
        **dict(reading.brief(view, node)),
        recorded_at=datetime.fromisoformat(state.recorded_at),
        parents=node.targets(*ANCESTRY),
        validation_state=state.validation_state,
        trust=state.trust,
        model=declared.get("model"),
        contribution=declared.get("contribution", ""),
        asserted_author=asserted if isinstance(asserted, str) else None,
        checked_by=sorted({view.name(each.state.author) for each in checkers}),
        distance=distance if shown else None,
        flags=sorted(state.flags),
    )


def _drift(view: View, chain: list[Node]) -> Iterator[Drift]:
    for node in chain:
        if node.state.credited and provenance.credits_wrongly(view, node.state) and reading.readable(view, node):
            credited, originator = view.name(node.state.credited), reading.originator(view, node)
            detail = f"credits {credited}, but its chain began with {originator}"
            yield Drift(id=node.id, kind="wrong_credit", detail=detail)
        if original := node.state.restates:
            yield Drift(id=node.id, kind="restatement", detail=f"restates {original} with no link")


def lineage(space: Space, id: Id, *, as_of: Time | None = None) -> Lineage:
    """Where a record came from: its first words, each later form, and any credit that went to the wrong actor."""
    with space.read(as_of) as view:
        node = view.record(id)
        chain = view.walk([id], ANCESTRY, inward=False)
        origin = view[node.state.origin]
        view.names(each.state.author for each in chain)
        vectors = {entry.id: entry.vector for entry in view.session.entries([each.id for each in chain], 0)}
        start = vectors.get(origin.id) if reading.readable(view, origin) else None
        distances = {} if start is None else {id: round(max(0.0, 1 - float(v @ start)), 3) for id, v in vectors.items()}
        hops = [_hop(view, each, distances.get(each.id)) for each in chain]
        originator, credit = reading.originator(view, node), dict[str, list[str]]()
        for hop in hops:
            credit.setdefault(originator if hop.id == origin.id else hop.asserted_author or hop.author, []).append(
                hop.id
            )
        return Lineage(
            id=id,
            originator=originator,
            asserted=node.state.asserted,
            origin=origin.id,
            fragment=(origin.record.text or origin.record.headline()) if reading.readable(view, origin) else "",
            chain=hops,
            credit=credit,
            drift=list(_drift(view, chain)),
        )


class Suggestion(Brief):
    likeness: float


def originals(space: Space, id: Id, *, limit: Annotated[int, Field(ge=1, le=50)] = 5) -> Page[Suggestion]:
    """The earlier records that this one may be repeating. A curator can `confirm` one as its original."""
    with space.read() as view:
        node = view.record(id)
        own = view.session.entries([id], 0) if reading.readable(view, node) else []
        near = likeness.nearest(view, own[0], LIVE_LANES, 40 * limit) if own else []
        nodes = view.many(each.id for each in near)
        earlier = [(nodes[each.id], each) for each in near if each.id in nodes and nodes[each.id].seq < node.seq]
        ranked = sorted(
            ((likeness.descent(node, other, each), other) for other, each in earlier), key=lambda pair: -pair[0]
        )
        return Page[Suggestion](
            items=[
                Suggestion(**dict(reading.brief(view, other)), likeness=round(score, 3))
                for score, other in ranked[:limit]
            ]
        )


class Groundedness(Model):
    actor: str
    records: int
    first_hand: int = Field(description="Records whose direct access is borne out.")
    flags: dict[str, int]
    score: float = Field(description="The share of its records whose declared provenance is borne out.")


def groundedness(space: Space, *, actor: Name | None = None) -> Page[Groundedness]:
    """For each actor, or one, how often the evidence supports what it says about its own sources and checks."""
    tallies: dict[str, Counter[str]] = {}
    with space.read() as view:
        for node in view.find("author", view.actor_id(actor)) if actor else view.find(None):
            if node.kind in KINDS and not node.state.erased:
                flags = [flag for flag in node.state.flags if flag != "evidence_withdrawn"]
                tally = tallies.setdefault(node.state.author, Counter())
                tally.update(["records", *flags] if flags else ["records", "clean"])
                if node.state.access == "direct":
                    tally["first_hand"] += 1
        items = []
        for id, tally in tallies.items():
            records, first_hand, clean = (tally.pop(name, 0) for name in ("records", "first_hand", "clean"))
            items.append(
                Groundedness(
                    actor=view.name(id),
                    records=records,
                    first_hand=first_hand,
                    flags=tally,
                    score=round(clean / records, 3),
                )
            )
    return Page[Groundedness](items=sorted(items, key=lambda each: (each.score, each.actor)))
