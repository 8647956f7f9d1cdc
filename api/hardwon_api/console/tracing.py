"""The pages on which analysts look things up. A page's function bears its template's name."""

from collections import defaultdict
from typing import Any

from hardwon import NotFoundError
from hardwon.provenance.impact import Impact, Serving

from hardwon_api.console import drawings
from hardwon_api.console.visit import ROWS, Values, Visit, pairs

_RESEMBLES_FROM = 0.6


def _impact(visit: Visit, impact: Impact) -> Values:
    told: dict[str, list[Serving]] = defaultdict(list)
    for serving in impact.receipts:
        told[serving.actor].append(serving)
    lists: dict[str, list[Any]] = {name: getattr(impact, name) for name in Impact.model_fields}
    return {"impact": {name: visit.slice(name, items) for name, items in lists.items()}, "told": told}


def lineage(visit: Visit) -> Values:
    memory, id = visit.memory, visit.believed(visit.query.get("id", "")).id
    found = memory.lineage(id, as_of=visit.as_of)
    originals = [] if found.chain[1:] or visit.as_of else memory.originals(id, limit=3).items
    return {
        "l": found,
        "generations": drawings.generations(found),
        "originals": [each for each in originals if each.likeness > _RESEMBLES_FROM],
        **_impact(visit, memory.impact(id, as_of=visit.as_of)),
    }


def source(visit: Visit) -> Values:
    if "uri" not in visit.query:
        return {}
    return _impact(visit, visit.memory.impact(source=visit.query["uri"], as_of=visit.as_of))


def ideas(visit: Visit) -> Values:
    memory = visit.memory
    placed, regions = memory.novelty(visit.query["text"]) if "text" in visit.query else None, memory.regions()
    maps = {"wide": drawings.idea_map(regions, placed, 4), "slim": drawings.idea_map(regions, placed, 2)}
    return {
        "regions": regions,
        "placed": placed,
        "maps": maps,
        "listed": visit.slice("regions", regions.regions),
        "frontier": regions.frontier(),
    }


def recall(visit: Visit) -> Values:
    """A person who tries a task owes no report on it, so the recall is a reader's."""
    if "task" not in visit.query:
        return receipts(visit)
    reader = visit.memory.acting_as(visit.memory.space.actor, "reader")
    context, options = pairs(visit.query.get("context", "")), visit.options("strategy", "risk", "as_of")
    return {"packet": reader.recall(visit.query["task"], context=context, **options)}


def receipts(visit: Visit) -> Values:
    filters = {"after": visit.as_of} | visit.options("actor", "record", "since", "after")
    page = visit.memory.receipts(limit=ROWS, **filters)
    return {"receipts": page, "more": page.cursor and visit.link("/receipts", **visit.query | {"after": page.cursor})}


def receipt(visit: Visit) -> Values:
    found = visit.memory.receipt(visit.query.get("id", ""))
    packet = None if found.position is None else visit.memory.replay(found.id)
    return {"receipt": found, "packet": packet, "served": [] if packet else visit.several(found.served)}


def browse(visit: Visit) -> Values:
    memory, options = visit.memory, visit.options("kind", "status", "trust", "author", "tag", "after", "as_of")
    options |= {"limit": ROWS, "past": "past" in visit.query}
    page = (
        memory.search(visit.query["search"], **options)
        if "search" in visit.query
        else memory.page(newest=True, **options)
    )
    return {"records": page, "more": page.cursor and visit.again(after=page.cursor)}


def trajectory(visit: Visit) -> Values:
    """A run that belongs to no trajectory has a timeline of its own."""
    if "episode" in visit.query:
        return {"episodes": [visit.get(visit.query["episode"])]}
    page = visit.memory.timeline(visit.query.get("id", ""), limit=ROWS, **visit.options("after", "as_of"))
    if not page:
        raise NotFoundError("No episode belongs to that trajectory.")
    return {"episodes": page, "more": page.cursor and visit.again(after=page.cursor)}


PAGES = (lineage, source, ideas, recall, receipts, receipt, browse, trajectory)
