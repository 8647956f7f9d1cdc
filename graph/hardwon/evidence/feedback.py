"""Feedback on a recall. It moves a record up or down for tasks like that one.

Each remark is a note that holds the task, and an entry of the record in the search index that holds the task's vector.
"""

from collections.abc import Iterable
from typing import Literal

from hardwon.core import reading, receipts
from hardwon.core.receipts import Receipt
from hardwon.errors import ForbiddenError, RefusedError
from hardwon.ledger import Change, Space, View
from hardwon.records.base import Id
from hardwon.records.node import Node
from hardwon.records.state import Reception, Remark
from hardwon.rules import likeness
from hardwon.search import text, windows
from hardwon.search.embedding import Embedder
from hardwon.store.base import LEARNED, Entry

KEPT_FOR_EACH_ACTOR = 16
KEPT = 128


def part_of(note_seq: int) -> int:
    """The part number of a remark's entry."""
    return LEARNED - note_seq


def entry_for(embedder: Embedder, task: str) -> Entry:
    gist = windows.gist(task)
    return Entry("", 0, "", embedder([gist])[0], text.hashed(text.words(gist)))


def index(change: Change, note: Node, entry: Entry) -> None:
    id, part = note.state.remark_on, part_of(note.seq)
    change.index(id, part, likeness.as_stored(change.calibration, entry._replace(id=id, part=part)))


def forget(change: Change, notes: Iterable[Node]) -> None:
    """Take remarks off their records, and out of the index."""
    for note in notes:
        if note.state.remark_on:
            change.update(note.state.remark_on, "remarked", Reception(remarks={note.id: None}))
            change.index(note.state.remark_on, part_of(note.seq), None)


def standing_remarks(view: View, record: Node) -> list[Node]:
    """Oldest first, less those of an actor who was retracted since."""
    notes = sorted(view.many(record.state.remarks).values(), key=lambda note: note.seq)
    authors = view.many(note.state.author for note in notes)
    return [note for note in notes if note.state.recorded_at > authors[note.state.author].state.disowned_until]


def _remark(change: Change, id: str, task: str, helps: bool, entry: Entry) -> None:
    change.check_vectors(entry.vector)
    earlier = sorted(change.many(change[id].state.remarks).values(), key=lambda note: note.seq)
    own = [note for note in earlier if note.state.author == change.me]
    repeated = [note for note in own if note.content.get("text") == task]
    forget(change, repeated or own[: 1 - KEPT_FOR_EACH_ACTOR] or earlier[: 1 - KEPT])
    said = Remark(remark_on=id, helps=helps, by_curator=change.space.may("curator"))
    note = change.update(change.note(task), "remarked", said)
    change.update(id, "remarked", Reception(remarks={note.id: True}))
    index(change, note, entry)


def feedback(space: Space, receipt: Id, record: Id, verdict: Literal["irrelevant", "missed"]) -> Receipt:
    """Say that a recall served something irrelevant, or missed a record. Recalls for like tasks then heed that."""
    row = receipts.row_of(space, receipt)
    if row.actor != space.actor and not space.may("curator"):
        raise ForbiddenError("Only the actor who recalled, or a curator, can give feedback on a receipt.")
    with space.read() as view:
        if not reading.readable(view, view.record(record), reveal=True):
            raise RefusedError(f"Record {record!r} is erased or quarantined, so it takes no feedback.")
    if not (task := receipts.parse(row).task):
        raise RefusedError(f"Receipt {receipt!r} no longer holds its task. Recall again, and give that receipt.")
    entry = entry_for(space.embedder, task)
    space.commit(lambda change: _remark(change, record, task, verdict == "missed", entry))
    return receipts.parse(receipts.amend(space, row, "feedback", {"record": record, "verdict": verdict}))
