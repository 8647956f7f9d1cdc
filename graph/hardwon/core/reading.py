"""Nodes as callers see them. This is the one place that decides who may read quarantined text."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, TypedDict, Unpack

from hardwon.ledger import Space, View, stamp
from hardwon.records import stored
from hardwon.records.base import Id, Name, Time
from hardwon.records.kinds import KINDS, Cost, Kind, Tier, tier
from hardwon.records.node import ANCESTRY, Node, once_per_node
from hardwon.records.state import Status, Trust
from hardwon.records.track import Track
from hardwon.records.views import Brief, Cursor, Limit, Page, Stored, TrackRecord
from hardwon.rules import tracks

_OWN_TO_READ = ("claim", "idea", "episode")
_SHOWN_AS_STORED = set(
    """kind version status validation_state trust outcome novelty replacement
    quarantined retracted erased degraded proposal pinned""".split()
)


class Filters(TypedDict, total=False):
    tier: Tier | None
    kind: Kind | None
    tag: Name | None
    author: Name | None
    trust: Trust | None
    status: Status | None
    trajectory: Name | None
    since: Time | None
    until: Time | None


def readable(view: View, node: Node, reveal: bool = False) -> bool:
    """`reveal` is for a curator's `get` and queue. An actor may read its own claims, ideas and episodes."""
    if node.state.erased:
        return False
    if not node.state.quarantined or (reveal and view.space.may("curator")):
        return True
    return node.kind in _OWN_TO_READ and node.state.author == view.me


def standing(node: Node) -> str:
    state = node.state
    if state.erased:
        return "erased"
    if state.retracted:
        return "retracted"
    if state.quarantined:
        return "quarantined"
    if state.proposal:
        return "proposal"
    if state.successors:
        return "superseded"
    return state.status or state.outcome or state.validation_state


def brief(view: View, node: Node) -> Brief:
    title = node.headline if readable(view, node) else ""
    return Brief(id=node.id, kind=node.kind, title=title, author=view.name(node.state.author), standing=standing(node))


def _mean_costs(view: View, track: Track) -> Cost:
    names = view.names(track.cost)
    return {names[id]: total / runs for id, (total, runs) in track.cost.items()}


def track_of(view: View, node: Node) -> TrackRecord:
    return tracks.summary(node.track).model_copy(update={"cost": _mean_costs(view, node.track)})


@once_per_node
def _state_fields(node: Node) -> dict[str, Any]:
    state = node.state
    links = (each for each in sorted(state.links.items()) if each[0] not in ("cites", "attributed_to"))
    shown = {name: value for name, value in vars(state).items() if name in _SHOWN_AS_STORED} | {
        "id": node.id,
        "recorded_at": datetime.fromisoformat(state.recorded_at),
        "position": node.position,
        "blocked": bool(node.obstacle),
        "flags": sorted([*state.flags, *(mark for mark in ("undermined", "restates") if getattr(state, mark))]),
        "links": [{"type": type_, "to": to} for type_, targets in links for to in targets],
        "superseded_by": sorted(state.successors),
        "warned_by": sorted(state.warnings),
        "objections": sorted(state.objections),
        "conflicts": sorted(id for id, is_open in state.conflicts.items() if is_open),
        "attribution": {
            "asserted": state.asserted,
            "origin": state.origin,
            "parents": node.targets(*ANCESTRY),
            "hops": state.hops or 0,
            "epistemic_position": state.position,
            "ground_truth_access": state.access,
        },
    }
    if node.kind == "method":
        shown["track"] = vars(tracks.summary(node.track))
    if node.kind == "episode":
        shown |= {"judgment": state.judgment, "prediction_error": state.surprise, "claimed": state.claimed}
    return shown


@once_per_node
def _content_fields(node: Node) -> dict[str, Any]:
    content = node.content
    shown = {
        "record": stored.in_full(node.kind, content) | {"id": node.id, "kind": node.kind},
        "title": content.get("title", ""),
        "text": content.get("text", ""),
        "masked": node.masked_fields,
        "synthetic": content.get("provenance", {}).get("synthetic", False),
    }
    return shown | {"judgment": content["judgment"]} if content.get("judgment") else shown


def fields(view: View, node: Node, reveal: bool = False) -> dict[str, Any]:
    """The fields of a `Stored` as plain data. Validation copies them, so a caller shares no list with the node."""
    state = node.state
    shown = _state_fields(node) | (_content_fields(node) if readable(view, node, reveal) else {})
    shown["author"] = view.name(state.author)
    shown["attribution"] = shown["attribution"] | {"originator": originator(view, node)}
    if node.kind == "method" and node.track.cost:
        shown["track"] = shown["track"] | {"cost": _mean_costs(view, node.track)}
    if state.override:
        shown["override"] = view[state.override].content.get("text", "(erased)")
    return shown


def originator(view: View, node: Node) -> str:
    """A name that only an erased or quarantined record vouches for is its text, and is withheld like the rest."""
    if node.state.asserted and not readable(view, origin := view[node.state.origin], reveal=True):
        return "(erased)" if origin.state.erased else "(withheld)"
    return view.name(node.state.originator)


def present(view: View, node: Node, reveal: bool = False) -> Stored:
    return Stored(**fields(view, node, reveal))


def get(space: Space, id: Id, *, as_of: Time | None = None) -> Stored:
    """One record, with its states and provenance."""
    with space.read(as_of) as view:
        return present(view, view.record(id), reveal=True)


def matches(view: View, node: Node, filters: Filters) -> bool:
    state, given = node.state, {name: value for name, value in filters.items() if value is not None}
    if not given:
        return True
    content = node.content if readable(view, node) else {}
    tests: dict[str, Any] = {
        "tier": lambda value: tier(node.kind) == value,
        "kind": lambda value: node.kind == value,
        "tag": lambda value: value in content.get("tags", ()),
        "author": lambda value: state.author == view.actor_id(value),
        "trust": lambda value: state.trust == value,
        "status": lambda value: state.status == value,
        "trajectory": lambda value: content.get("trajectory") == value,
        "since": lambda value: state.began_at >= stamp(value),
        "until": lambda value: state.began_at < stamp(value),
    }
    return all(tests[name](value) for name, value in given.items())


def select(
    view: View, filters: Filters, after: int = 0, page: int = 1000, newest: bool = False, past: bool = True
) -> Iterator[Node]:
    """The records that pass the filters, by the narrowest index."""
    slot, value = None, ""
    if trajectory := filters.get("trajectory"):
        slot, value = "family", view.key("trajectory", trajectory)
    elif author := filters.get("author"):
        slot, value = "author", view.actor_id(author)
    elif (status := filters.get("status")) in ("promoted", "deprecated") and view.position is None and not past:
        slot, value = "status", str(status)
    elif kind := filters.get("kind"):
        slot, value = "kind", kind
    return (n for n in view.find(slot, value, after, page, newest) if n.kind in KINDS and matches(view, n, filters))


def page(
    space: Space,
    *,
    after: Cursor = 0,
    limit: Limit = 100,
    past: bool = False,
    newest: bool = False,
    as_of: Time | None = None,
    **filters: Unpack[Filters],
) -> Page[Stored]:
    """A page of records in the order written. `past` adds the superseded and the retracted."""
    with space.read(as_of) as view:
        found = select(view, filters, after, min(1000, 2 * limit + 10), newest, past)
        nodes = (node for node in found if node.lane and (past or node.lane != "past"))
        return Page[Stored].cut(nodes, limit, lambda node: present(view, node), lambda node: node.seq)


def versions(view: View, id: str) -> list[Node]:
    """Every version of a record, forks included, oldest first."""
    return view.walk([view.walk([id], ["supersedes"], inward=False)[0].id], ["supersedes"], inward=True)
