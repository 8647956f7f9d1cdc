"""Moving records through the validation states."""

from typing import Any

from hardwon.core import decisions, drafts, reading, refusals, writing
from hardwon.core.decisions import Decision
from hardwon.core.drafts import Draft
from hardwon.core.refusals import Seen
from hardwon.errors import RefusedError
from hardwon.ledger import Change, Space
from hardwon.records.base import Id, Provenance, Words
from hardwon.records.kinds import PROCEDURAL
from hardwon.records.state import Reception, Standing
from hardwon.records.views import Stored
from hardwon.rules import conflicts as rules
from hardwon.rules.provenance import dependence


def _object(space: Space, id: str, force: str, reason: str, provenance: Provenance | None) -> Stored:
    objection = {"kind": "objection", "force": force, "text": reason, "links": [{"type": "about", "to": id}]}
    return writing.add(space, objection | ({"provenance": provenance} if provenance else {}))


def challenge(space: Space, id: Id, *, reason: Words, provenance: Provenance | None = None) -> Stored:
    """Dispute a record. It becomes contested, and a conflict opens that only a curator can settle."""
    return _object(space, id, "challenge", reason, provenance)


def qualify(space: Space, id: Id, *, reason: Words, provenance: Provenance | None = None) -> Stored:
    """Add a caveat that is kept beside a record and blocks nothing."""
    return _object(space, id, "qualification", reason, provenance)


def corroborate(
    space: Space, id: Id, *, reason: Words, provenance: Provenance | None = None, evidence: list[Id] | None = None
) -> Stored:
    """Confirm another actor's record by a check of your own. `evidence` names records that your check rests on."""
    links = [{"type": "supports", "to": id}, *({"type": "derived_from", "to": each} for each in evidence or ())]
    claim: dict[str, Any] = {"kind": "claim", "text": reason, "links": links}
    draft = Draft.of(
        claim | ({"provenance": provenance} if provenance else {}), "corroboration", Reception(corroborates=id)
    )
    fresh = drafts.check(space, [draft])
    with space.read() as view:
        if not (target := view.record(id)).live:
            raise RefusedError(f"Record {id!r} is {reading.standing(target)}. Only a live record can be corroborated.")
        if why := dependence(view, target, draft.record):
            raise RefusedError(
                f"This does not corroborate {id!r} independently: {why}. Another actor must check it another way."
            )
    return writing.commit(space, fresh, lambda change: reading.present(change, change[draft.id]))


def crystallize(space: Space, id: Id, *, reason: Words, seen: Seen | None = None) -> Decision:
    """Vouch for a record, which marks it as verified. For a method or an anti-pattern, use `promote`."""

    def decide(change: Change) -> Decision:
        node = change.record(id)
        if node.kind in PROCEDURAL:
            raise RefusedError(f"Record {id!r} is crystallized by promotion. Use `promote`.")
        refusals.require_unchanged(change, node, seen)
        refusals.require_not_withdrawn(change, node)
        refusals.require_latest(change, node)
        if node.state.crystallized:
            raise refusals.refusal(change, node, "is already crystallized", "crystallized")
        if not node.live:
            raise RefusedError(f"Record {id!r} is {reading.standing(node)}. Only a live record can be crystallized.")
        if disputes := [c.id for c in rules.open_conflicts(change, [node]) if c.state.cause != "suspected"]:
            raise RefusedError(f"Record {id!r} is in the open conflict {disputes[0]}. Settle that first.")
        return decisions.make(change, "crystallized", reason, {id: Standing(crystallized=True)})

    return space.commit(decide)
