"""Lacunae, where agents' recalls keep finding nothing."""

from itertools import compress, islice

import numpy as np

from hardwon.consolidation.steps import CURSOR, Step, bookmark
from hardwon.core import receipts
from hardwon.core.drafts import Draft
from hardwon.core.receipts import Receipt
from hardwon.ledger import Change, Space, View, stamp
from hardwon.records.state import Authorship, Progress
from hardwon.search import text, windows
from hardwon.store.base import ReceiptRow

LOOK_BACK = 2000
MISSES = 200
ALIKE = 0.6


def plan(space: Space) -> list[Step]:
    now = stamp()
    with space.read() as view:
        if not view.head.seq:
            return []
        since = bookmark(view).missed_until
        if since > now:  # a clock that ran ahead set it
            since = ""
        if not (new := [row for row in _misses(view, since, now) if row.at > since]):
            return []
        misses, needed = _misses(view, "", now), view.policy.distil_after
    scanned = Step("scanned", then=lambda change: change.update(CURSOR, "scanned", Progress(missed_until=new[0].at)))
    return [*_lacunae(space, misses[::-1], needed), scanned]


def _misses(view: View, since: str, before: str) -> list[ReceiptRow]:
    latest = islice(receipts.rows(view.space, before, since=since), LOOK_BACK)
    missed = (row for row in latest if receipts.found_nothing(row))
    return list(islice((row for row in missed if _may_be_quoted(view, receipts.parse(row, with_text=False))), MISSES))


def _may_be_quoted(view: View, receipt: Receipt) -> bool:
    """A lacuna puts a task before every agent, so only one whose actor could have written that itself will do."""
    if receipt.role in (None, "reader"):
        return False
    actor = view.get(view.actor_id(receipt.actor))
    if actor and (actor.state.erased or stamp(receipt.at) <= actor.state.disowned_until):
        return False
    return all(node.live for node in view.many(receipt.used_by).values())


def _lacuna(space: Space, task: str, misses: list[ReceiptRow]) -> Step:
    missing = text.excerpt(task, 500)
    record = {"kind": "lacuna", "missing": missing, "evidence_of_absence": "Several like recalls found nothing."}
    draft = Draft.of(record, "lacuna", Authorship(drafted=True))

    def then(change: Change) -> None:
        change.update(draft.id, "asked", Authorship(askers={change.actor(row.actor): True for row in misses}))
        current = (space.store.receipt(space.name, row.id) for row in misses)
        space.store.put_receipts(space.name, [receipts.related(row, draft.id) for row in current if row])

    return Step("lacunae", draft, then)


def _lacunae(space: Space, misses: list[ReceiptRow], needed: int) -> list[Step]:
    tasks = [receipts.parse(row).task for row in misses]
    vectors, steps = space.embedder([windows.gist(task) for task in tasks]), []
    free = np.ones(len(tasks), dtype=bool)
    with space.read() as view:
        view.check_vectors(vectors)
        vectors = np.array([view.calibration.without_language(each) for each in view.calibration.stored(vectors)])
        for place, vector in enumerate(vectors):
            alike = free & (vectors @ vector >= ALIKE)
            # Those that a lacuna came of are spent, so one that was erased or retracted does not come back.
            spent = any(receipts.RELATED + "lacuna-" in id for row in compress(misses, alike) for id in row.served)
            if not free[place] or alike.sum() < needed or spent:
                continue
            free &= ~alike
            found = view.search(
                vector, np.zeros(0, np.uint32), dict.fromkeys(("method", "knowledge", "held", "past"), 1)
            )
            if not any(each.cosine >= ALIKE for lane in found.values() for each in lane.candidates):
                steps.append(_lacuna(space, tasks[place], list(compress(misses, alike))))
    return steps
