"""What curators decide. Each action is a function from a record to the changes that it makes."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import Field

from hardwon import decisions, drafts, writing
from hardwon.decisions import REASON, Decision, Patches
from hardwon.drafts import Draft
from hardwon.errors import InvalidInputError, NotFoundError, RefusedError
from hardwon.ledger import Change, Space, stamp
from hardwon.records.base import Id, Uri, Words
from hardwon.records.kinds import PROCEDURAL
from hardwon.records.node import ANCESTRY, Node
from hardwon.records.views import Given
from hardwon.rules import gate, sources

Action = Literal[
    "promote", "demote", "deprecate", "accept", "release", "retract", "confirm", "merge", "dismiss", "snooze"
]
SNOOZE = timedelta(days=7)


def _need(condition: object, node: Node, otherwise: str) -> None:
    if not condition:
        raise RefusedError(f"Record {node.id!r} {otherwise}.")


def _promotion(change: Change, node: Node, override: bool = False) -> Patches:
    change.record(node.id, *PROCEDURAL)
    _need(node.live, node, "is not live. Restore, release, accept or demote it first, or promote its successor")
    failed = "; ".join(f"{c.name}: {c.detail}" for c in gate.evaluate(change, node).checks if not c.passed)
    _need(override or not failed, node, f"does not pass the gate ({failed}). Gather evidence, or promote with override")
    marks = {"crystallized": True, "override": REASON if failed else None, "flags": {"evidence_withdrawn": None}}
    return {node.id: gate.promotion(change, node) | marks}


_UNPROMOTED = {"crystallized": None, "override": None, "degraded": None, "flags": {"evidence_withdrawn": None}}


def _demotion(change: Change, node: Node) -> Patches:
    _need(node.state.get("status") in ("promoted", "deprecated"), node, "is neither promoted nor deprecated")
    status = "candidate" if node.kind in PROCEDURAL else None
    marks = {"status": status, "replacement": None, "shown": None, "declined": node.state.get("verdict")}
    return {node.id: _UNPROMOTED | marks}


def deprecation(change: Change, node: Node, replacement: str | None = None) -> Patches:
    _need(node.lane and node.kind != "episode", node, "is an episode or is erased. Retract a wrong episode")
    if replacement:
        _need(replacement != node.id and change.record(replacement).live, node, "needs another, live, replacement")
    return {node.id: _UNPROMOTED | {"status": "deprecated", "replacement": replacement}}


def _acceptance(change: Change, node: Node) -> Patches:
    _need(node.state.get("proposal"), node, "is not a proposal")
    return {node.id: {"proposal": None}}


def _releases(change: Change, nodes: list[Node]) -> Patches:
    """A descendant is freed too, unless it cites an outside source that these do not."""
    cleared = {source for node in nodes for source in node.targets("cites")}
    family = change.walk([node.id for node in nodes], ANCESTRY, inward=True)
    freed = (node for node in family if node.state.get("external") and cleared.issuperset(node.targets("cites")))
    return {node.id: {"released": True} for node in [*nodes, *freed]}


def _release(change: Change, node: Node) -> Patches:
    _need(node.state.get("quarantined"), node, "is not quarantined")
    return _releases(change, [node])


def _confirmation(change: Change, node: Node, original: str | None = None) -> Patches:
    if not (original := original or node.state.get("restates")):
        _need(node.state.get("asserted"), node, "has no asserted originator and no suggested original. Name one")
        return {node.state["origin"]: {"confirmed": True}}
    _need(change.record(original).seq < node.seq, node, "is not later than that original")
    parents = list(dict.fromkeys([*node.targets("derived_from"), original]))
    return {node.id: {"links": {"derived_from": parents}, "restates": None}}


def _merger(change: Change, node: Node, original: str | None = None) -> Patches:
    _need(original := original or node.state.get("restates"), node, "has no suggested original. Name one")
    return {node.id: {**deprecation(change, node, original)[node.id], "restates": None}}


def _dismissal(change: Change, node: Node) -> Patches:
    if node.kind == "conflict":
        return closing(node, "dismiss")
    _need(node.lane not in ("quarantined", "held"), node, "is quarantined or proposed. Release, accept or retract it")
    marks: dict[str, Any] = {
        "reviewed_at": change.now,
        "restates": None,
        "degraded": None,
        "flags": {"evidence_withdrawn": None},
    }
    marks |= {"track": {"alarm": None}, "promoted_at": change.head.seq} if node.state.get("degraded") else {}
    return {
        node.id: marks
        | {"cleared": node.state.get("undermined") or node.state.get("cleared"), "declined": node.state.get("verdict")}
    }


def closing(conflict: Node, resolution: str, kept: str | None = None) -> dict[str, dict[str, Any]]:
    closed = {id: {"conflicts": {conflict.id: False}} for id in conflict.state["members"]}
    return {conflict.id: {"resolution": resolution, "kept": kept}, **closed}


_ACTIONS: dict[str, tuple[str, Callable[[Change, Node], Patches]]] = {
    "promote": ("promoted", _promotion),
    "demote": ("demoted", _demotion),
    "deprecate": ("deprecated", deprecation),
    "accept": ("accepted", _acceptance),
    "release": ("released", _release),
    "retract": ("retracted", lambda change, node: {change.record(node.id).id: {"retracted": True}}),
    "confirm": ("confirmed", _confirmation),
    "merge": ("merged", _merger),
    "dismiss": ("dismissed", _dismissal),
    "snooze": ("snoozed", lambda change, node: {node.id: {"snoozed_until": stamp(datetime.now(UTC) + SNOOZE)}}),
}


def _act(change: Change, action: str, ids: list[str], reason: str, **options: Any) -> Decision:
    past, patches_for = _ACTIONS[action]
    patches: dict[str, dict[str, Any]] = {}
    for id in ids:
        node = change.get(id)
        node = node if node and node.kind == "conflict" and action in ("dismiss", "snooze") else change.record(id)
        for subject, patch in patches_for(change, node, **options).items():
            merged = patches.setdefault(subject, {})
            merged |= {
                key: merged.get(key, {}) | value if isinstance(value, dict) else value for key, value in patch.items()
            }
    return decisions.make(change, past, reason, patches)


def decide(space: Space, action: Action, ids: Annotated[list[Id], Field(min_length=1)], *, reason: Words) -> Decision:
    """One decision on a group from the queue. `dismiss` leaves things as they are; `snooze` hides them for a week."""
    return space.commit(lambda change: _act(change, action, ids, reason))


def promote(space: Space, id: Id, *, reason: Words, override: bool = False) -> Decision:
    """Promote and crystallize what passes the gate. An override shows wherever the method does."""
    return space.commit(lambda change: _act(change, "promote", [id], reason, override=override))


def demote(space: Space, id: Id, *, reason: Words) -> Decision:
    """Make a promoted or deprecated record a candidate again."""
    return decide(space, "demote", [id], reason=reason)


def deprecate(
    space: Space, id: Id, *, reason: Words, replacement: Id | None = None, anti_pattern: Given | None = None
) -> Decision:
    """Stop serving a record, name what replaces it, and optionally leave the lesson as an anti-pattern."""
    lesson = drafts.check(space, [Draft.of(anti_pattern, "anti_pattern")] if anti_pattern else [])
    if lesson and lesson[0].record.kind != "anti_pattern":
        raise InvalidInputError("anti_pattern: kind: give anti_pattern.")
    return writing.commit(
        space, lesson, lambda change: _act(change, "deprecate", [id], reason, replacement=replacement)
    )


def accept(space: Space, id: Id, *, reason: Words) -> Decision:
    """Let a proposed revision replace its parent. To reject one, retract it."""
    return decide(space, "accept", [id], reason=reason)


def confirm(space: Space, id: Id, *, reason: Words, original: Id | None = None) -> Decision:
    """Link a restatement to its original, or vouch for an asserted originator."""
    return space.commit(lambda change: _act(change, "confirm", [id], reason, original=original))


def merge(space: Space, id: Id, *, reason: Words, original: Id | None = None) -> Decision:
    """Deprecate a duplicate in favour of its original."""
    return space.commit(lambda change: _act(change, "merge", [id], reason, original=original))


def release(space: Space, id: Id | None = None, *, reason: Words, source: Uri | None = None) -> Decision:
    """Lift the quarantine of a record, or of all that cites a domain or path, with its descendants."""
    if bool(id) == bool(source):
        raise InvalidInputError("Give either id or source.")

    def by_source(change: Change) -> Decision:
        under = set(sources.sources_under(change, source or ""))
        citing = change.pointing_at(under, "cites")
        others = change.many(cited for node in citing for cited in node.targets("cites") if cited not in under)
        doubtful = {id for id, other in others.items() if not sources.trusted(change, other.content.get("uri", ""))}
        waiting = [n for n in citing if n.state.get("quarantined") and doubtful.isdisjoint(n.targets("cites"))]
        if not waiting:
            raise NotFoundError(f"No quarantined record rests on {source!r} alone. See the queue.")
        return decisions.make(change, "released", reason, _releases(change, waiting))

    return decide(space, "release", [id], reason=reason) if id else space.commit(by_source)
