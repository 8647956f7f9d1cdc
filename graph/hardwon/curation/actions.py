"""What curators decide. Each action is a function from a record to the changes that it makes."""

from collections.abc import Callable
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import Field

from hardwon.core import decisions, drafts, refusals, writing
from hardwon.core.decisions import REASON, Decision, Patches
from hardwon.core.drafts import Draft
from hardwon.core.refusals import Seen, refusal
from hardwon.errors import InvalidInputError, NotFoundError, RefusedError
from hardwon.ledger import Change, Ruling, Space, View, stamp
from hardwon.records.base import Id, Uri, Words
from hardwon.records.kinds import EPISODIC, PROCEDURAL
from hardwon.records.node import ANCESTRY, EVER_PINNED, Node
from hardwon.records.state import (
    Authorship,
    Concern,
    Dispute,
    Evidence,
    Identity,
    Reception,
    Resolution,
    Review,
    Standing,
    State,
    Trustworthiness,
    Versions,
)
from hardwon.records.views import Given
from hardwon.rules import conflicts, gate, sources

Action = Literal[
    "promote",
    "demote",
    "deprecate",
    "accept",
    "release",
    "retract",
    "confirm",
    "merge",
    "dismiss",
    "snooze",
    "pin",
    "unpin",
]
SNOOZE = timedelta(days=7)
_EVIDENCE_SEEN = Evidence(degraded=False) | Trustworthiness(flags={"evidence_withdrawn": None})
_UNPROMOTED = Standing(crystallized=False, override=None) | _EVIDENCE_SEEN


def _need(condition: object, node: Node, otherwise: str) -> None:
    if not condition:
        raise RefusedError(f"Record {node.id!r} {otherwise}.")


def _promotion(change: Change, node: Node, override: bool = False) -> Patches:
    change.record(node.id, *PROCEDURAL)
    if node.state.status == "promoted" and node.state.crystallized:  # policy promotes without crystallizing
        raise refusal(change, node, "is already promoted", "status")
    if node.state.status == "deprecated":
        raise refusal(change, node, "is deprecated. Demote it first", "status")
    _need(node.live, node, "is not live. Release or accept it first")
    failed = "; ".join(f"{c.name}: {c.detail}" for c in gate.evaluate(change, node).checks if not c.passed)
    _need(override or not failed, node, f"does not pass the gate ({failed}). Gather evidence, or promote with override")
    ruling = Standing(crystallized=True, override=REASON if failed else None)
    return {node.id: gate.promotion(change, node) | ruling | _EVIDENCE_SEEN}


def _demotion(change: Change, node: Node) -> Patches:
    if node.state.status not in ("promoted", "deprecated"):
        raise refusal(change, node, "is neither promoted nor deprecated", "status")
    patch = _UNPROMOTED | Review(declined=node.state.verdict)
    patch |= Standing(status="candidate" if node.kind in PROCEDURAL else None, replacement=None, shown=())
    if node.kind == "claim":
        patch |= Standing(reinstated_at=change.head.seq)
    return {node.id: patch}


def deprecation(change: Change, node: Node, replacement: str | None = None) -> Patches:
    _need(node.lane and node.kind != "episode", node, "is an episode or is erased. Retract a wrong episode")
    if node.state.status == "deprecated" and replacement in (None, node.state.replacement):
        raise refusal(change, node, "is already deprecated", "status")
    if replacement:
        _need(replacement != node.id and change.record(replacement).live, node, "needs another, live, replacement")
    return {node.id: _UNPROMOTED | Standing(status="deprecated", replacement=replacement)}


def _pinning(change: Change, node: Node) -> Patches:
    if node.state.pinned:
        raise refusal(change, node, "is already pinned", "pinned")
    _need(node.live, node, "is not live, so it would not be served. Release, accept or demote it first")
    _need(node.kind not in EPISODIC, node, "tells of one run. Write its lesson as a claim, and pin that")
    change.set_key(node.id, "pinned", EVER_PINNED)
    return {node.id: Standing(pinned=True)}


def _unpinning(change: Change, node: Node) -> Patches:
    if not node.state.pinned:
        raise refusal(change, node, "is not pinned", "pinned")
    return {node.id: Standing(pinned=False)}


def _acceptance(change: Change, node: Node) -> Patches:
    if not node.state.proposal:
        raise refusal(change, node, "is not a proposal", "proposal")
    _need(not node.state.quarantined, node, "is quarantined. Release it first")
    if node.state.status == "deprecated":
        raise refusal(change, node, "is deprecated. Demote it first", "status")
    for parent in change.many(node.targets("supersedes")).values():
        refusals.require_not_withdrawn(change, parent)
    return {node.id: Versions(proposal=False)}


def released_with(view: View, nodes: list[Node]) -> list[Node]:
    """All that releasing these would let out. A descendant goes too, unless it cites a source that these do not."""
    cleared = {source for node in nodes for source in node.targets("cites")}
    freed = {node.id: node for node in nodes}
    for node in view.walk(list(freed), ANCESTRY, inward=True):
        if not node.state.external or cleared.issuperset(node.targets("cites")):
            freed[node.id] = node
    return [node for node in freed.values() if _awaits_release(node)]


def _releases(change: Change, nodes: list[Node]) -> Patches:
    named = {node.id for node in nodes}
    freed = (node for node in released_with(change, nodes) if node.state.external or node.id in named)
    return {node.id: Trustworthiness(released=True) for node in freed}


def _awaits_release(node: Node) -> bool:
    return node.state.quarantined and not node.state.retracted


def _release(change: Change, node: Node) -> Patches:
    if not node.state.quarantined:
        raise refusal(change, node, "is not quarantined", "released")
    return _releases(change, [node])


def _confirmation(change: Change, node: Node, original: str | None = None) -> Patches:
    if not (original := original or node.state.restates):
        _need(node.state.asserted, node, "has no asserted originator and no suggested original. Name one")
        return {node.state.origin: Authorship(confirmed=True)}
    _need(change.record(original).seq < node.seq, node, "is not later than that original")
    refusals.require_not_withdrawn(change, change[original])
    if original in node.targets("derived_from"):
        raise refusal(change, node, f"is already linked to {original!r}", "links")
    parents = [*node.targets("derived_from"), original]
    return {node.id: Identity(links={"derived_from": parents}) | Authorship(restates=None)}


def _merger(change: Change, node: Node, original: str | None = None) -> Patches:
    _need(original := original or node.state.restates, node, "has no suggested original. Name one")
    return {node.id: deprecation(change, node, original)[node.id] | Authorship(restates=None)}


def is_overdue(node: Node) -> bool:
    if not (node.live and node.record.review_by):
        return False
    return node.state.reviewed_at < stamp(node.record.review_by) <= stamp()


def require_open(view: View, conflict: Node) -> None:
    if conflict.state.resolution:
        raise refusal(view, conflict, "is not open: it was settled. To reopen it, undo that decision", "resolution")
    if not conflicts.sides(view, conflict):
        gone = next(node for node in view.many(conflict.state.members).values() if not node.live)
        raise refusal(view, gone, f"is no longer live, so conflict {conflict.id!r} is not open", "changed_at")


def _require_waiting(change: Change, node: Node) -> None:
    if node.kind == "conflict":
        require_open(change, node)
    elif not (node.concern or is_overdue(node)):
        raise refusal(change, node, "is not in the queue", "changed_at")


def _snooze(change: Change, node: Node) -> Patches:
    _require_waiting(change, node)
    return {node.id: Review(snoozed_until=stamp(change.clock + SNOOZE))}


def _dismissal(change: Change, node: Node) -> Patches:
    _require_waiting(change, node)
    if node.kind == "conflict":
        return closing(node, "dismiss")
    _need(node.lane not in ("quarantined", "held"), node, "is quarantined or proposed. Release, accept or retract it")
    patch = Review(reviewed_at=change.now, declined=node.state.verdict) | Authorship(restates=None) | _EVIDENCE_SEEN
    if node.state.degraded:
        patch |= gate.fresh_watch(change)
    if node.state.undermined:
        patch |= Trustworthiness(cleared=True)
    return {node.id: patch}


def closing(conflict: Node, resolution: Resolution, kept: str | None = None) -> dict[str, Concern]:
    closed = {id: Reception(conflicts={conflict.id: False}) for id in conflict.state.members}
    return {conflict.id: Dispute(resolution=resolution, kept=kept), **closed}


_ACTIONS: dict[str, tuple[Ruling, Callable[[Change, Node], Patches]]] = {
    "promote": ("promoted", _promotion),
    "demote": ("demoted", _demotion),
    "deprecate": ("deprecated", deprecation),
    "pin": ("pinned", _pinning),
    "unpin": ("unpinned", _unpinning),
    "accept": ("accepted", _acceptance),
    "release": ("released", _release),
    "retract": ("retracted", lambda change, node: {change.record(node.id).id: Standing(retracted=True)}),
    "confirm": ("confirmed", _confirmation),
    "merge": ("merged", _merger),
    "dismiss": ("dismissed", _dismissal),
    "snooze": ("snoozed", _snooze),
}


def require_unchanged(view: View, node: Node, seen: int | None) -> None:
    """A conflict has changed if any of its sides has."""
    for each in [node, *view.many(node.state.members).values()] if seen is not None else ():
        refusals.require_unchanged(view, each, seen)


def _also_changed(view: View, action: str, node: Node) -> list[Node]:
    """The records that a curator must also have seen, since the decision lets them out or replaces them."""
    if action == "release":
        return released_with(view, [node])
    return view.walk([node.id], ["supersedes"], inward=False) if action == "accept" else []


def _act(change: Change, action: str, ids: list[str], reason: str, seen: int | None, **options: Any) -> Decision:
    past, patches_for = _ACTIONS[action]
    patches: dict[str, State] = {}
    for id in dict.fromkeys(ids):
        node = change.get(id)
        node = node if node and node.kind == "conflict" and action in ("dismiss", "snooze") else change.record(id)
        require_unchanged(change, node, seen)
        refusals.require_not_withdrawn(change, node)
        if action not in ("retract", "confirm", "release"):  # these three bear on its later versions too
            refusals.require_latest(change, node)
        for other in _also_changed(change, action, node):
            refusals.require_unchanged(change, other, seen)
        for subject, patch in patches_for(change, node, **options).items():
            patches[subject] = patches.get(subject, State()) | patch
    return decisions.make(change, past, reason, patches)


def decide(
    space: Space,
    action: Action,
    ids: Annotated[list[Id], Field(min_length=1)],
    *,
    reason: Words,
    seen: Seen | None = None,
) -> Decision:
    """One decision on a group from the queue. `dismiss` leaves things as they are; `snooze` hides them for a week."""
    return space.commit(lambda change: _act(change, action, ids, reason, seen))


def promote(space: Space, id: Id, *, reason: Words, override: bool = False, seen: Seen | None = None) -> Decision:
    """Mark a method or anti-pattern as proven. `override` does so despite the gate, and is shown with the record."""
    return space.commit(lambda change: _act(change, "promote", [id], reason, seen, override=override))


def demote(space: Space, id: Id, *, reason: Words, seen: Seen | None = None) -> Decision:
    """Make a promoted or deprecated record a candidate again."""
    return decide(space, "demote", [id], reason=reason, seen=seen)


def deprecate(
    space: Space,
    id: Id,
    *,
    reason: Words,
    replacement: Id | None = None,
    anti_pattern: Given | None = None,
    seen: Seen | None = None,
) -> Decision:
    """Stop serving a record, name what replaces it, and optionally leave the lesson as an anti-pattern."""
    lesson = drafts.check(space, [Draft.of(anti_pattern, "anti_pattern")] if anti_pattern else [])
    if lesson and lesson[0].record.kind != "anti_pattern":
        raise InvalidInputError("anti_pattern: kind: give anti_pattern.")
    return writing.commit(
        space, lesson, lambda change: _act(change, "deprecate", [id], reason, seen, replacement=replacement)
    )


def pin(space: Space, id: Id, *, reason: Words, seen: Seen | None = None) -> Decision:
    """Make a record a standing rule, which comes with every recall in its scope."""
    return decide(space, "pin", [id], reason=reason, seen=seen)


def unpin(space: Space, id: Id, *, reason: Words, seen: Seen | None = None) -> Decision:
    """Serve a pinned record only where it matches again."""
    return decide(space, "unpin", [id], reason=reason, seen=seen)


def accept(space: Space, id: Id, *, reason: Words, seen: Seen | None = None) -> Decision:
    """Let a proposed revision replace its parent. To reject one, retract it."""
    return decide(space, "accept", [id], reason=reason, seen=seen)


def confirm(space: Space, id: Id, *, reason: Words, original: Id | None = None, seen: Seen | None = None) -> Decision:
    """Agree that a record repeats an earlier one and link the two, or that the person whom it names said it."""
    return space.commit(lambda change: _act(change, "confirm", [id], reason, seen, original=original))


def merge(space: Space, id: Id, *, reason: Words, original: Id | None = None, seen: Seen | None = None) -> Decision:
    """Deprecate a duplicate in favour of its original."""
    return space.commit(lambda change: _act(change, "merge", [id], reason, seen, original=original))


def release(
    space: Space, id: Id | None = None, *, reason: Words, source: Uri | None = None, seen: Seen | None = None
) -> Decision:
    """Lift the quarantine of a record, or of all that cites a domain or path, with its descendants."""
    if bool(id) == bool(source):
        raise InvalidInputError("Give either id or source.")

    def by_source(change: Change) -> Decision:
        under = set(sources.sources_under(change, source or ""))
        citing = change.pointing_at(under, "cites")
        others = change.many(cited for node in citing for cited in node.targets("cites") if cited not in under)
        doubtful = {id for id, other in others.items() if not sources.trusted(change, other.content.get("uri", ""))}
        waiting = [n for n in citing if _awaits_release(n) and doubtful.isdisjoint(n.targets("cites"))]
        if not waiting:
            raise NotFoundError(f"No quarantined record rests on {source!r} alone. See the queue.")
        for node in waiting:
            refusals.require_unchanged(change, node, seen)
        return decisions.make(change, "released", reason, _releases(change, waiting))

    return decide(space, "release", [id], reason=reason, seen=seen) if id else space.commit(by_source)
