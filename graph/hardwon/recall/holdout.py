"""Holding a method back by lot, so that `effect` can compare its tasks with and without it fairly."""

from hardwon.ledger import View
from hardwon.recall.query import Query
from hardwon.recall.selection import Selection
from hardwon.records.conditions import canonical


def draw(view: View, query: Query, chosen: Selection) -> dict[str, bool]:
    """Draws for the best method if it fits, and says whether it is served. Its own runs go with it.

    One task on one day has one lot, so asking again changes nothing. A reader reports on no work, and a method that is
    asked for by name, pinned, or needed for a high risk is always served."""
    methods = chosen.sections["methods"]
    if (
        not (view.policy.holdout and methods and view.position is None)
        or query.proven_only
        or not view.space.may("agent")
    ):
        return {}
    best = methods[0]
    if not best.fits or "named" in best.parts or best.node.state.pinned:
        return {}
    id = best.node.id
    if (
        int(view.key("lot", id, canonical(query.task), query.now.date().isoformat())[:8], 16)
        >= view.policy.holdout * 16**8
    ):
        return {id: True}
    chosen.held_back["methods"].append(methods.pop(0))  # so the warnings against it stay
    chosen.withheld = id
    runs = chosen.sections["episodes"]
    runs[:] = [each for each in runs if id not in (*each.node.targets("used"), each.node.state.distilled)]
    return {id: False}
