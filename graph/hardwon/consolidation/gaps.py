"""What the receipts call for: lacunae where recalls keep finding nothing, and the ageing of old receipts."""

from itertools import compress, islice

import numpy as np

from hardwon import receipts
from hardwon.consolidation.steps import CURSOR, Step, bookmark
from hardwon.drafts import Draft
from hardwon.ledger import Space
from hardwon.store.base import ReceiptRow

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
        misses = [row for row in islice(receipts.rows(space), LOOK_BACK) if _MISS in row.detail][:MISSES]
        steps += _lacunae(space, misses[::-1], policy.distil_after)
        steps.append(Step("scanned", then=lambda change: change.update(CURSOR, "scanned", missed_until=newest)))
    return steps


def _lacuna(space: Space, task: str, misses: list[ReceiptRow]) -> Step:
    record = {"kind": "lacuna", "missing": task[:500], "evidence_of_absence": "Several like recalls found nothing."}
    draft = Draft.of(record, "lacuna", drafted=True)
    return Step(
        "lacunae",
        draft,
        lambda _: space.store.put_receipts(space.name, [receipts.related(row, draft.id) for row in misses]),
    )


def _lacunae(space: Space, misses: list[ReceiptRow], needed: int) -> list[Step]:
    tasks = [receipts.parse(row).task for row in misses]
    vectors, steps = space.embedder(tasks), []
    free = np.ones(len(tasks), dtype=bool)
    with space.read() as view:
        for place, vector in enumerate(vectors):
            alike = free & (vectors @ vector >= ALIKE)
            # Those that a lacuna came of are spent, so one that was erased or retracted does not come back.
            spent = any(receipts.RELATED + "lacuna-" in id for row in compress(misses, alike) for id in row.served)
            if not free[place] or alike.sum() < needed or spent:
                continue
            free &= ~alike
            found = view.session.search(
                vector, np.zeros(0, np.uint32), dict.fromkeys(("method", "knowledge", "held", "past"), 1)
            )
            if not any(each.cosine >= ALIKE for lane in found.values() for each in lane.candidates):
                steps.append(_lacuna(space, tasks[place], list(compress(misses, alike))))
    return steps
