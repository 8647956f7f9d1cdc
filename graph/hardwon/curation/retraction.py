"""Taking records back, and bringing them back."""

from pydantic import Field

from hardwon.core import decisions, refusals
from hardwon.core.decisions import Decision
from hardwon.core.refusals import Seen
from hardwon.ledger import Change, Space, View, stamp
from hardwon.provenance.impact import Impact, impact_of, selected
from hardwon.records.base import Id, Name, Time, Uri, Words
from hardwon.records.node import RELIANCE
from hardwon.records.state import Admission, Concern, Standing


class Retraction(Impact):
    retracted: list[str]
    decision: str | None = Field(description="Pass it to `undo`. Null if nothing was changed.")
    dry_run: bool = False


def retract(
    space: Space,
    id: Id | None = None,
    *,
    reason: Words,
    source: Uri | None = None,
    actor: Name | None = None,
    since: Time | None = None,
    cascade: bool = False,
    dry_run: bool = False,
    seen: Seen | None = None,
) -> Retraction:
    """Withdraw records and the evidence that they gave. Dependents go to review, or with `cascade` go too."""

    def survey(view: View) -> Retraction:
        roots = selected(view, id, source, actor, since)
        doomed = view.walk([root.id for root in roots], RELIANCE, inward=True) if cascade else roots
        ids = [node.id for node in doomed if not node.state.retracted]
        for node in doomed:
            refusals.require_unchanged(view, node, seen)
        if id and not ids:
            refusals.require_not_withdrawn(view, roots[0])
        return Retraction(**dict(impact_of(view, roots, id)), retracted=ids, decision=None, dry_run=dry_run)

    def decide(change: Change) -> Retraction:
        result = survey(change)
        patches: dict[str, Concern] = {id: Standing(retracted=True) for id in result.retracted}
        if actor and not change.get(change.actor_id(actor)):
            change.actor(actor)
        if actor:  # or the next consolidation could make a lacuna of what it asked
            patches[change.actor_id(actor)] = Admission(disowned_until=stamp(change.clock))
        if not patches:
            return result
        decision = decisions.make(change, "retracted", reason, patches)
        return result.model_copy(update={"decision": decision.id})

    if not dry_run:
        return space.commit(decide)
    with space.read() as view:
        return survey(view)


def restore(space: Space, id: Id, *, reason: Words, seen: Seen | None = None) -> Decision:
    """Bring back a retracted record, with its evidence. To bring back a whole retraction, `undo` it."""

    def decide(change: Change) -> Decision:
        node = change.record(id)
        refusals.require_unchanged(change, node, seen)
        if node.state.erased:
            raise refusals.refusal(change, node, "is erased for good", "erased")
        if not node.state.retracted:
            raise refusals.refusal(change, node, "is not retracted", "retracted")
        return decisions.make(change, "restored", reason, {id: Standing(retracted=False)})

    return space.commit(decide)
