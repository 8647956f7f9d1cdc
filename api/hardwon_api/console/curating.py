"""The pages on which curators decide. A page's function bears its template's name."""

from dataclasses import dataclass

from hardwon import Stored
from hardwon.core import revising
from hardwon.curation.conflicts import Conflict
from hardwon.records.conditions import canonical
from hardwon.records.kinds import PROCEDURAL

from hardwon_api.console import contents, drawings, editing
from hardwon_api.console.visit import ROWS, Values, Visit


@dataclass
class Whole:
    """A record, with how it differs from each version that it replaces."""

    stored: Stored
    diffs: list[list[str]]
    costs: list[str]
    """Of accepting it."""


def whole(visit: Visit, stored: Stored) -> Whole:
    """A proposal is set against the version in service, and not against other proposals that it is built on."""
    parents, costs = [link.to for link in stored.links if link.type == "supersedes"], []
    if stored.proposal and stored.record and not visit.as_of:
        with visit.memory.space.read() as view:
            serving = revising.in_service(view, view[stored.id])
            parents, costs = [serving.id, *parents[1:]], revising.costs_of_replacing(serving, stored.record)
    records = (visit.get(id).record for id in parents)
    return Whole(stored, [contents.diff(each, stored.record) for each in records if each and stored.record], costs)


def overview(visit: Visit) -> Values:
    memory = visit.memory
    return {"status": memory.status(), "reporters": memory.reporters(), "newest": memory.page(limit=8, newest=True)}


def queue(visit: Visit) -> Values:
    items = visit.memory.queue().items
    titled = {each.id: each for each in visit.several(id for item in items if item.ids[1:] for id in item.ids)}
    sides = {
        id: visit.memory.conflict(id).sides for item in items if item.ids[1:] for id in item.ids if id not in titled
    }
    to_approve = (item.records[0] for item in items if item.concern in ("proposal", "quarantined") and not item.ids[1:])
    return {"items": items, "titled": titled, "sides": sides, "wholes": {r.id: whole(visit, r) for r in to_approve}}


def record(visit: Visit) -> Values:
    memory, as_of, stored = visit.memory, visit.as_of, visit.believed(visit.query.get("id", ""))
    profile = memory.profile(stored.id, as_of=as_of) if stored.kind == "method" else None
    is_revisable = (
        stored.record
        and stored.kind not in ("episode", "origin")
        and not (stored.retracted or stored.superseded_by or as_of)
    )
    return {
        "r": stored,
        "shown": whole(visit, stored),
        "effect": memory.effect(stored.id) if profile and not as_of else None,
        "history": memory.history(stored.id, as_of=as_of),
        "profile": profile,
        "fields": editing.fields(stored.record) if stored.record and is_revisable and not stored.quarantined else [],
        "gate": memory.gate(stored.id, as_of=as_of) if stored.kind in PROCEDURAL else None,
        "chart": drawings.chart(profile.over_time) if profile and profile.over_time else None,
        "dissent": [*map(visit.get, [*stored.warned_by, *stored.objections])],
        "attempts": visit.slice(
            "attempts", memory.attempts(stored.id, as_of=as_of).items if stored.kind == "idea" else []
        ),
        "conflicts": memory.conflicts(record=stored.id, as_of=as_of, limit=10_000),
    }


def conflicts(visit: Visit) -> Values:
    page = visit.memory.conflicts(settled=True, limit=ROWS, as_of=visit.as_of, **visit.options("after"))
    return {"conflicts": page, "more": page.cursor and visit.again(after=page.cursor)}


def stands(visit: Visit, found: Conflict) -> list[list[Stored]]:
    """The sides, with claims of one value together. One scope serves each group."""
    groups: dict[str, list[Stored]] = {}
    for side in map(visit.get, found.records) if visit.as_of else visit.several(found.records):
        has_value = found.cause == "value" and side.record
        groups.setdefault(canonical(side.value) if has_value else side.id, []).append(side)
    return list(groups.values())


def conflict(visit: Visit) -> Values:
    found = visit.memory.conflict(visit.query.get("id", ""), as_of=visit.as_of)
    groups = stands(visit, found)
    return {"c": found, "groups": groups, "sides": visit.slice("sides", [side for group in groups for side in group])}


def policy(visit: Visit) -> Values:
    fields = editing.fields(visit.memory.policy())
    return {"fields": sorted(fields, key=lambda field: field.name != "trusted")}


PAGES = (queue, record, conflicts, conflict, policy)
