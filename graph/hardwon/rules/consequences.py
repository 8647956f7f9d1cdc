"""All that follows when a record is written or its standing changes.

Each rule looks at the record as it now stands and sets or withdraws its marks on others. So the rules that apply a
write also undo it on retraction, and redo it on restore or release.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import cast

from hardwon.ledger import Change
from hardwon.records.kinds import Objection
from hardwon.records.node import EVER_PINNED, RELIANCE, Node
from hardwon.records.state import Reception, Standing, Versions
from hardwon.rules import conflicts, counting, gate, judgment, provenance, rewording, tracks


def of_new(change: Change, ids: Collection[str]) -> None:
    """Versions replace their parents first, so that no new record is set against one that its batch replaces."""
    for id in ids:
        for parent in change.many(change[id].targets("supersedes")).values():
            _hand_down_dissent(change, parent, change[id])
        if change[id].state.rewords:
            rewording.hand_down_evidence(change, change[id])
            revalidate(change, id)
        # Another clone has said what standing its record inherited.
        _succeed(change, change[id], inherits=not change[id].state.written_at)
    recounted = counting.recount_unready(change, [change[id] for id in ids])
    for id in ids:
        _influence(change, change[id])
        if change[id].kind == "episode":
            judgment.judge_new(change, change[id])
            counting.count_new(change, change[id], recounted)
            _promote_on(change, change[id])
    counting.cut_long_histories(change, [change[id] for id in ids if change[id].kind == "episode"])


def of_outcome(change: Change, episode: Node) -> None:
    """One that came after its episode was written."""
    if tracks.counts(episode):
        counting.count_late(change, episode)
        _promote_on(change, episode)


def _promote_on(change: Change, episode: Node) -> None:
    if tracks.counts(episode):
        auto_promote(change, tracks.methods_used(change, episode))


def auto_promote(change: Change, methods: Iterable[Node]) -> None:
    for method in methods if change.policy.auto_promote else ():
        # A curator's demotion is not overturned by the next report.
        untouched = method.live and method.state.status == "candidate" and not method.state.promoted_at
        if untouched and method.state.verdict == "ready" and gate.evaluate(change, method).passed:
            change.update(method.id, "promoted", gate.promotion(change, method))


def of_standing(change: Change, ids: Collection[str]) -> None:
    """Carry a change in these records' standing down to all that descends from them."""
    episodes = []
    for before in change.walk(ids, RELIANCE, inward=True):
        node = provenance.inherit(change, change[before.id])
        if node.id in ids or node.state != before.state:
            revalidate(change, node.id)
            _succeed(change, node)
            _influence(change, change[node.id])
            episodes += [node] if node.kind == "episode" else []
    judgment.judge_again(change, episodes)
    drafts = versions_from(change, [node.state.distilled for node in episodes if node.state.distilled])
    used = [method for node in episodes for method in tracks.methods_used(change, node)]
    counting.recount(change, sorted({node.id for node in [*used, *drafts] if node.kind == "method"}), episodes)


def revalidate(change: Change, id: str) -> None:
    change.update(id, "validated", Standing(validation_state=provenance.validation_state(change[id].state)))


def inherit_standing(change: Change, node: Node) -> None:
    if node.state.rewords:
        rewording.hand_down_standing(change, node)
        provenance.inherit(change, change[node.id])
        revalidate(change, node.id)


def _succeed(change: Change, node: Node, inherits: bool = True) -> None:
    """A version displaces its parent while it stands, or while a later version of it does."""
    for parent in change.many(node.targets("supersedes")).values():
        withheld = node.state.proposal or node.state.retracted or node.state.quarantined
        stands = not withheld or bool(node.state.successors)
        if stands == (node.id in parent.state.successors):
            continue
        parent = change.update(
            parent.id, "superseded" if stands else "revived", Versions(successors={node.id: stands or None})
        )
        revalidate(change, parent.id)
        _influence(change, change[parent.id])
        _succeed(change, parent)
        if stands:
            _hand_down_conflicts(change, parent, node)
        if stands and inherits:
            inherit_standing(change, change[node.id])
        if stands and parent.state.pinned:
            change.update(node.id, "inherited", Standing(pinned=True))
            change.set_key(node.id, "pinned", EVER_PINNED)


def _hand_down_dissent(change: Change, parent: Node, node: Node) -> None:
    change.update(node.id, "inherited", Reception(warnings=parent.state.warnings, objections=parent.state.objections))
    revalidate(change, node.id)


def _hand_down_conflicts(change: Change, parent: Node, node: Node) -> None:
    for conflict, is_open in parent.state.conflicts.items():
        if is_open:
            conflicts.join(change, conflict, [node.id])
    if len(parent.state.successors) > 1:
        heads = [each.id for each in versions_from(change, [parent.id]) if each.live]
        if len(heads) > 1:
            conflicts.gather(change, "fork", heads)


def versions_from(change: Change, ids: Sequence[str]) -> list[Node]:
    return change.walk(ids, ["supersedes"], inward=True) if ids else []


def _influence(change: Change, node: Node) -> None:
    live = node.live or None
    for method in versions_from(change, node.targets("warns_against")):
        fresh = live and node.id not in (*method.state.warnings, *method.state.shown)
        change.update(method.id, "warned", Reception(warnings={node.id: live}))
        applies = conflicts.overlap(method.record, node.record)
        if fresh and applies and method.live and method.state.status == "promoted":
            conflicts.raise_conflict(change, "warning", [method.id, node.id])
    if node.kind == "objection":
        _object(change, node)
    for target in rewording.with_later(change, [change[node.state.corroborates]] if node.state.corroborates else []):
        change.update(target.id, "corroborated", Reception(corroborations={node.id: live}))
        revalidate(change, target.id)
    for claim in change.many(node.targets("supports")).values():
        if claim.kind == "claim":
            _renew(change, claim)
    if not live:
        return
    for other in versions_from(change, node.targets("contradicts")):
        if other.live or other.id in node.targets("contradicts"):
            conflicts.raise_conflict(change, "declared", [node.id, other.id])
    if node.kind == "claim" and "family" in node.keys:
        conflicts.compare_values(change, node)


def _object(change: Change, node: Node) -> None:
    objection = cast("Objection", node.record)
    weight = objection.severity if objection.force == "objection" else objection.force
    settled = False in node.state.conflicts.values()
    stands = node.live and not settled
    for target in versions_from(change, node.targets("about")):
        change.update(target.id, "objected", Reception(objections={node.id: weight if stands else None}))
        revalidate(change, target.id)
        if stands and weight == "challenge" and target.live and not change[node.id].state.conflicts:
            conflicts.raise_conflict(change, "challenge", [target.id, node.id])


def _renew(change: Change, claim: Node) -> None:
    """Fresh evidence renews a claim. Its own descendants and made-up records are not evidence."""
    support = (n for n in change.pointing_at([claim.id], "supports") if n.live and not n.record.provenance.synthetic)
    times = [n.state.began_at for n in support if n.state.origin != claim.state.origin]
    change.update(claim.id, "renewed", Reception(renewed_at=max(times, default=None)))
