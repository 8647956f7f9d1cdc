"""What each page shows. A page's function bears its template's name."""

import re
from collections.abc import Callable
from difflib import unified_diff
from typing import Any
from urllib.parse import urlencode

from hardwon import InvalidInputError, Memory, NotFoundError, Stored
from hardwon.records.kinds import PROCEDURAL

from hardwon_api import outline
from hardwon_api.console import drawings

Query = dict[str, Any]
Page = Callable[[Memory, Query], dict[str, Any]]
_EDITABLE = (
    "title",
    "text",
    "steps",
    "preconditions",
    "failure_modes",
    "failed_pattern",
    "observed_harm",
    "corrected_approach",
    "detection_method",
    "value",
    "definition",
)
_SHOWN_APART = {"id", "kind", "title", "text", "links", "provenance", "steps", "files", "metadata", "outcome"}
CAUSES = {
    "declared": "one record contradicts another",
    "challenge": "a record was challenged",
    "value": "claims give different values",
    "warning": "a warning against a promoted method",
    "fork": "rival versions of one record",
    "suspected": "their wording suggests a contradiction",
}
ROWS = 50
LONG_PAST = 1000
"""With more outcomes than this, a method's chart and history are read only when asked for."""


def url(path: str, /, **query: Any) -> str:
    return f"{path}?{urlencode({name: value for name, value in query.items() if value})}".rstrip("?")


def pairs(text: str) -> dict[str, Any]:
    found = [pair.partition("=") for pair in re.split("[,\n]", text) if pair.strip()]
    if not all(sign for _, sign, _ in found):
        raise InvalidInputError("Write a context as key=value pairs with commas between, such as database=postgres.")
    return {key.strip(): value.strip() for key, _, value in found}


def _text(value: Any) -> str:
    return "\n".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)


def editable(stored: Stored) -> dict[str, str]:
    if not stored.record or stored.kind in ("episode", "origin"):
        return {}
    return {name: _text(getattr(stored.record, name)) for name in _EDITABLE if hasattr(stored.record, name)}


def _parts(stored: Stored) -> dict[str, list[str]]:
    """A record's own fields as lines of text."""
    if not stored.record:
        return {}
    shown = outline.plain(stored)
    names = [name for name in stored.record.model_dump(exclude_defaults=True) if name not in _SHOWN_APART]
    conditions = {
        name: list(map(str, getattr(stored, name))) for name in names if name.endswith(("conditions", "limits"))
    }
    return {
        name: conditions.get(name) or [line.removeprefix("- ") for line in outline.lines(shown.get(name))]
        for name in names
    }


def _diff(old: Stored, new: Stored) -> list[str]:
    before, after = (
        [
            f"{name}: {line}"
            for name, lines in (
                {"title": [each.title], "text": each.text.splitlines(), "step": getattr(each, "steps", [])}
                | _parts(each)
            ).items()
            for line in lines
        ]
        for each in (old, new)
    )
    return [line for line in list(unified_diff(before, after, lineterm="", n=1))[2:] if not line.startswith("@@")]


def overview(memory: Memory, query: Query) -> dict[str, Any]:
    return {"status": memory.status(), "reporters": memory.reporters(), "newest": memory.page(limit=8, newest=True)}


def queue(memory: Memory, query: Query) -> dict[str, Any]:
    return {"items": memory.queue()}


def record(memory: Memory, query: Query) -> dict[str, Any]:
    stored = memory.get(query.get("id", ""))
    outcomes = stored.track.attempts + stored.track.rehearsals if stored.track else 0
    history = memory.history(stored.id) if outcomes <= LONG_PAST or "past" in query else None
    parents = [memory.get(link.to) for link in stored.links if link.type == "supersedes"]
    profile = memory.profile(stored.id) if history and stored.kind == "method" else None
    return {
        "r": stored,
        "effect": memory.effect(stored.id) if profile else None,
        "parts": _parts(stored),
        "history": history,
        "profile": profile,
        "fields": editable(stored),
        "gate": memory.gate(stored.id) if stored.kind in PROCEDURAL else None,
        "chart": drawings.chart(profile.over_time) if profile and profile.over_time else None,
        "diff": _diff(parents[0], stored) if parents else [],
        "dissent": [memory.get(id) for id in [*stored.warned_by, *stored.objections]],
        "conflicts": memory.conflicts(record=stored.id),
    }


def conflicts(memory: Memory, query: Query) -> dict[str, Any]:
    page = memory.conflicts(settled=True, limit=ROWS, after=query.get("after", 0))
    return {"conflicts": page, "more": page.cursor and url("/conflicts", after=page.cursor)}


def conflict(memory: Memory, query: Query) -> dict[str, Any]:
    found = memory.conflict(query.get("id", ""))
    sides = [memory.get(side.id) for side in found.sides]
    return {"c": found, "sides": [(side, _parts(side)) for side in sides]}


def lineage(memory: Memory, query: Query) -> dict[str, Any]:
    found, impact = memory.lineage(id := query.get("id", ""), as_of=query.get("as_of")), memory.impact(id)
    originals = [] if found.chain[1:] else memory.originals(id, limit=3).items
    return {
        "l": found,
        "graph": drawings.chain(found),
        "impact": impact,
        "originals": [each for each in originals if each.likeness > 0.6],
    }


def ideas(memory: Memory, query: Query) -> dict[str, Any]:
    placed, regions = memory.novelty(query["text"]) if "text" in query else None, memory.regions()
    return {
        "regions": regions,
        "placed": placed,
        "map": drawings.idea_map(regions, placed),
        "frontier": regions.frontier(),
    }


def recall(memory: Memory, query: Query) -> dict[str, Any]:
    if "task" not in query:
        return {"receipts": memory.receipts(limit=15)}
    options = {name: query[name] for name in ("strategy", "risk", "as_of") if name in query}
    return {"packet": memory.recall(query["task"], context=pairs(query.get("context", "")), **options)}


def receipt(memory: Memory, query: Query) -> dict[str, Any]:
    found = memory.receipt(query.get("id", ""))
    context = ", ".join(f"{key}={value}" for key, value in found.request.get("context", {}).items())
    again = url(
        "/recall",
        task=found.task,
        context=context,
        as_of=found.at.isoformat(),
        strategy=found.request.get("strategy"),
        risk=found.request.get("risk"),
    )
    return {"receipt": found, "records": {id: memory.get(id) for id in found.served}, "again": again}


def browse(memory: Memory, query: Query) -> dict[str, Any]:
    filters = {name: query[name] for name in ("kind", "status", "trust", "author", "tag") if name in query}
    if "search" not in query:
        page = memory.page(limit=ROWS, newest=True, after=query.get("after", 0), past="past" in query, **filters)
        return {"records": page.items, "more": page.cursor and url("/browse", **query | {"after": page.cursor})}
    packet = memory.recall(query["search"], limit=20, **filters)
    return {
        "records": sorted(
            [*packet.methods, *packet.warnings, *packet.knowledge, *packet.episodes], key=lambda hit: -hit.score
        )
    }


def trajectory(memory: Memory, query: Query) -> dict[str, Any]:
    page = memory.page(trajectory=query.get("id", ""), limit=2 * ROWS, after=query.get("after", 0))
    if not page:
        raise NotFoundError("No episode belongs to that trajectory.")
    return {"episodes": page, "more": page.cursor and url("/trajectory", **query | {"after": page.cursor})}


PAGES: dict[str, Page] = {"/": overview} | {
    f"/{page.__name__}": page
    for page in (queue, record, conflicts, conflict, lineage, ideas, recall, receipt, browse, trajectory)
}
