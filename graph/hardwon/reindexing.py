"""Rebuilding a space's search index."""

from functools import partial

from hardwon.batching import batches
from hardwon.ledger import Change, Space
from hardwon.records.base import Model
from hardwon.rules import likeness, tracks
from hardwon.store.base import Entry


class Reindexed(Model):
    records: int
    model: str


def reindex(space: Space) -> Reindexed:
    """Rebuild the search index with the model that this memory was opened with. If it is interrupted, run it again."""
    dimension = space.embedder(["Prove that the model works before the old index goes."]).shape[1]

    def begin(change: Change) -> None:
        change.head.model, change.head.dimension, change.head.pending = space.embedder.name, dimension, "reindex"

    space.commit(begin)
    return Reindexed(records=rebuild(space), model=space.embedder.name)


def rebuild(space: Space) -> int:
    """Index every record afresh, then open the space again."""
    space.store.clear(space.name, index_only=True)
    count, after, taught = 0, 0, list[str]()
    while True:
        with space.read(unfinished=True) as view:
            page = view.session.find(None, "", after, 256)
        if not page:
            break
        after, records = page[-1].seq, [node for node in page if node.lane]
        entries = likeness.entries(space.embedder, [(node.id, node.record) for node in records])
        space.commit(partial(_index, entries), unfinished=True)
        count += len(records)
        taught += [node.id for node in records if "lessons" in node.state]
    for ids in batches(taught, 256):
        space.commit(partial(_learn, ids), unfinished=True)
    space.commit(lambda change: setattr(change.head, "pending", ""), unfinished=True)
    return count


def _index(entries: dict[str, list[Entry]], change: Change) -> None:
    for id in change.many(entries):
        for entry in entries[id]:
            change.index(id, entry.part, entry)


def _learn(ids: list[str], change: Change) -> None:
    for id in ids:
        tracks.learn(change, id)
