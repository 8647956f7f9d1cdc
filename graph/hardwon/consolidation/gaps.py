"""What the receipts call for: lacunae where recalls keep finding nothing, and the ageing of old receipts."""

from itertools import islice

import numpy as np

from hardwon import receipts
from hardwon.consolidation.steps import CURSOR, Step, bookmark
from hardwon.drafts import Draft
from hardwon.ledger import Space

LOOK_BACK = 2000
MISSES = 200
ALIKE = 0.6
_MISS = '"unknown":"out_of_scope"'


def plan(space: Space) -> list[Step]:
    with space.read() as view:
        state, policy = bookmark(view), view.policy
        if not view.head.seq:
            return []
    steps = []
    if (aged := receipts.age(space, policy.receipt_days, state.get("aged_until", ""))) != state.get("aged_until", ""):
        steps.append(Step("aged", then=lambda change: change.update(CURSOR, "aged", aged_until=aged)))
    since = state.get("missed_until", "")
    if newest := next(
        (
            row.at
            for row in islice(receipts.rows(space, since=since), LOOK_BACK)
            if _MISS in row.detail and row.at > since
        ),
        None,
    ):
        misses = [receipts.parse(row).task for row in islice(receipts.rows(space), LOOK_BACK) if _MISS in row.detail][
            :MISSES
        ]
        steps += _lacunae(space, misses[::-1], policy.distil_after)
        steps.append(Step("scanned", then=lambda change: change.update(CURSOR, "scanned", missed_until=newest)))
    return steps


def _lacunae(space: Space, tasks: list[str], needed: int) -> list[Step]:
    vectors, steps = space.embedder(tasks), []
    free = np.ones(len(tasks), dtype=bool)
    with space.read() as view:
        for place, vector in enumerate(vectors):
            alike = free & (vectors @ vector >= ALIKE)
            if not free[place] or alike.sum() < needed:
                continue
            free &= ~alike
            found = view.session.search(
                vector, np.zeros(0, np.uint32), dict.fromkeys(("method", "knowledge", "held", "past"), 1)
            )
            if not any(each.cosine >= ALIKE for lane in found.values() for each in lane.candidates):
                lacuna = {
                    "kind": "lacuna",
                    "missing": tasks[place][:500],
                    "evidence_of_absence": "Several like recalls found nothing.",
                }
                steps.append(Step("lacunae", Draft.of(lacuna, "lacuna", drafted=True)))
    return steps
