"""Rebuilding a space's search index."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched

from hardwon.errors import RefusedError
from hardwon.evidence import feedback
from hardwon.ledger import Change, Space, new_id
from hardwon.records.base import Model
from hardwon.records.node import Node
from hardwon.rules import counting, likeness, tracks
from hardwon.search import calibration
from hardwon.store.base import Entry


class Reindexed(Model):
    records: int
    model: str


def reindex(space: Space) -> Reindexed:
    """Rebuild the search index with the model that this memory was opened with. If it is interrupted, run it again."""
    return Reindexed(records=rebuild(space, "reindex"), model=space.embedder.name)


def rebuild(space: Space, work: str) -> int:
    """Index every record afresh, then open the space again. `work` is what the head says is pending until then."""
    dimension = space.embedder(["Prove that the model works before the old index goes."]).shape[1]
    measured = calibration.for_new_index(space.embedder)
    mark = new_id(work)

    def begin(change: Change) -> None:
        change.head.model, change.head.dimension, change.head.pending = space.embedder.name, dimension, mark
        change.head.signature, change.head.calibration = space.embedder.signature, measured

    def stop_rival(change: Change) -> None:
        """A run that began while this one cleared the index may have lost entries, so it must not finish either."""
        if change.head.pending not in (mark, "erase") and change.head.seq:
            change.head.pending = work

    def step(then: Callable[[Change], None]) -> None:
        def decide(change: Change) -> None:
            if change.head.pending != mark:
                raise RefusedError("Another reindex ran at the same time. If that one stops too, run it once more.")
            then(change)

        space.commit(decide, unfinished=True)

    space.commit(begin, unfinished=work != "reindex")
    space.store.clear(space.name, index_only=True)
    space.commit(stop_rival, unfinished=True)
    count, after, taught = 0, 0, list[str]()
    while page := _page(space, after):
        after, records = page[-1].seq, [node for node in page if node.lane]
        step(partial(_index, likeness.entries(space.embedder, [(node.id, node.record) for node in records])))
        count += len(records)
        if notes := [node for node in page if node.state.remark_on and not node.state.erased]:
            step(partial(_index_remarks, {n.id: feedback.entry_for(space.embedder, n.content["text"]) for n in notes}))
        taught += [node.id for node in records if node.state.lessons]
    for ids in batched(taught, 256):
        step(partial(_learn, ids))
    step(lambda change: setattr(change.head, "pending", ""))
    return count


def _page(space: Space, after: int) -> list[Node]:
    with space.read(unfinished=True) as view:
        return view.session.find(None, "", after, 256)


def _index(entries: dict[str, list[Entry]], change: Change) -> None:
    for id, node in change.many(entries).items():
        if node.lane:
            change.set_key(id, "title", change.title_key(node.record))
            counting.set_keys(change, node)
        for entry in entries[id]:
            change.index(id, entry.part, likeness.as_stored(change.calibration, entry))


def _index_remarks(entries: dict[str, Entry], change: Change) -> None:
    for id, note in change.many(entries).items():
        if id in change[note.state.remark_on].state.remarks:
            feedback.index(change, note, entries[id])


def _learn(ids: Sequence[str], change: Change) -> None:
    for id in ids:
        tracks.learn(change, id)
