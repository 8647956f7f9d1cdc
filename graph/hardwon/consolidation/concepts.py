"""Grouping claims and ideas that lie close together under a concept."""

from hardwon.consolidation.steps import Step, attach, neighbours
from hardwon.core.drafts import Draft
from hardwon.ledger import View
from hardwon.records.node import Node
from hardwon.records.state import Authorship
from hardwon.search import text

CLOSE = 0.6


def plan(view: View, node: Node) -> Step | None:
    if node.state.distilled or node.state.corroborates:
        return None
    near = neighbours(view, node, ["idea", "knowledge"], 12)
    close = [
        other
        for other, each in near
        if each.cosine >= CLOSE and other.kind in ("claim", "idea") and not other.state.corroborates
    ]
    if concept := next((id for other in close if (id := other.state.distilled) and not view[id].state.erased), None):
        return Step("linked", then=lambda change: attach(change, [node], concept, "part_of"))
    members = sorted([node, *close], key=lambda each: each.seq)
    if len(members) < view.policy.distil_after:
        return None
    [label] = text.labels([[each.record.headline() for each in members]])
    # It names the topic and asserts nothing, so it cannot serve one side of a conflict.
    record = {
        "kind": "concept",
        "title": label or "Unnamed",
        "definition": "A group of claims and ideas on this topic.",
    }
    draft = Draft.of(
        record | {"links": [{"type": "derived_from", "to": each.id} for each in members]},
        "concept",
        Authorship(drafted=True),
    )
    return Step("concepts", draft, lambda change: attach(change, members, draft.id, "part_of"))
