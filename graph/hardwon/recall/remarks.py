"""What feedback on earlier recalls does to a record's score."""

from hardwon.evidence import feedback
from hardwon.ledger import View
from hardwon.recall.candidates import Search
from hardwon.recall.ranking import Scored
from hardwon.recall.weights import RANKING
from hardwon.records.node import Node
from hardwon.store.base import LEARNED


def remarked(searches: list[Search]) -> set[str]:
    """The records that have feedback on a task like this one, and which the search may not have found otherwise."""
    found = (each for search in searches for lane in search.found.values() for each in lane.candidates)
    return {each.id for each in found if each.part < LEARNED and each.cosine >= RANKING.like_remark}


def _heeded(view: View, notes: list[Node]) -> Node | None:
    """The latest remark of the caller or a curator, or else one on which two actors agree.

    One agent alone cannot hide a record from the others, or push one at them."""
    for note in reversed(notes):
        if note.state.by_curator or note.state.author == view.me:
            return note
    latest = {note.state.author: note for note in notes}.values()
    for_it, against = ([note for note in latest if note.state.helps == helps] for helps in (True, False))
    more, fewer = sorted((for_it, against), key=len, reverse=True)
    return more[-1] if len(more) - len(fewer) >= 2 else None


def apply(view: View, searches: list[Search], scored: Scored) -> None:
    vectors = {entry.part: entry.vector for entry in view.session.entries([scored.node.id]) if entry.part < LEARNED}
    likeness = {}
    notes = [note for note in feedback.standing_remarks(view, scored.node) if feedback.part_of(note.seq) in vectors]
    for note in notes:
        cosines = [float(vectors[feedback.part_of(note.seq)] @ search.probe.vector) for search in searches]
        likeness[note.id] = max(view.calibration.similarities(cosines))
    if not (heeded := _heeded(view, [note for note in notes if likeness[note.id] >= RANKING.like_remark])):
        return
    if heeded.state.helps:
        scored.parts["missed"] = max(RANKING.like_relevance, RANKING.missed * likeness[heeded.id] - scored.relevance)
    else:
        scored.parts["irrelevant"] = RANKING.irrelevant * likeness[heeded.id] * scored.relevance
