"""A person's search of the records. It finds what a recall would hold back, and leaves no receipt."""

from typing import Unpack

from pydantic import Field

from hardwon.core import reading
from hardwon.ledger import Space, View
from hardwon.recall import candidates
from hardwon.recall.query import Query, probes
from hardwon.records.base import Time, Words
from hardwon.records.node import LIVE_LANES, Node, home_lane
from hardwon.records.views import Cursor, Limit, Page, Stored
from hardwon.search import windows

DEPTH = 1000
"""The most matches that are taken from one lane."""


class Matches(Page[Stored]):
    total: int = 0
    more: bool = Field(default=False, description=f"Over {DEPTH} records of one sort match. Use more exact words.")


def _ranked(view: View, query: Query, lanes: list[str]) -> tuple[list[Node], bool]:
    searches, floor = candidates.start(view, query), view.policy.relevance_floor
    candidates.search(view, searches, dict.fromkeys(lanes, DEPTH))
    by_lane = [found.candidates for search in searches for found in search.found.values()]
    matches = sorted((each for lane in by_lane for each in lane if each.blend >= floor), key=lambda e: (-e.blend, e.id))
    named = [node.id for node in candidates.named(view, query)]
    nodes = view.many(dict.fromkeys([*named, *(each.id for each in matches)]))
    return list(nodes.values()), any(len(lane) >= DEPTH and lane[-1].blend >= floor for lane in by_lane)


def search(
    space: Space,
    text: Words,
    *,
    after: Cursor = 0,
    limit: Limit = 100,
    past: bool = False,
    as_of: Time | None = None,
    **filters: Unpack[reading.Filters],
) -> Matches:
    """The records that match a text, best first, deprecated ones included. `past` adds the superseded and retracted."""
    query = Query(text, probes(space.embedder, windows.read(text).windows), {}, limit)
    live = [home_lane(kind)] if (kind := filters.get("kind")) else LIVE_LANES
    with space.read(as_of) as view:
        nodes, more = _ranked(view, query, [*live, "held", *(["past"] if past or as_of else [])])
        shown = (node for node in nodes if reading.readable(view, node) and (past or node.lane != "past"))
        found = [node for node in shown if reading.matches(view, node, filters)]
        items = [reading.present(view, node) for node in found[after : after + limit]]
    return Matches(items=items, cursor=after + limit if found[after + limit :] else None, total=len(found), more=more)
